//! Keeping the best links where a record may have only one.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::pair::{Link, strongest_first};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cardinality {
    OneToOne,
    OneToMany,
    ManyToOne,
}

impl Cardinality {
    /// Whether a left record may have only one link, and whether a right one may.
    pub fn single_sides(cardinality: Option<Self>) -> [bool; 2] {
        [Self::OneToMany, Self::ManyToOne].map(|several| cardinality.is_some_and(|given| given != several))
    }

    /// Splits `links` into those that are kept and those that tie for a record; weaker ones go.
    ///
    /// `ends` numbers a link's two records, each below `records`.
    pub fn enforce(
        self,
        mut links: Vec<Link>,
        records: usize,
        ends: impl Fn(&Link) -> (u32, u32),
    ) -> (Vec<Link>, Vec<Link>) {
        let limited = |link: &Link| {
            let (left, right) = ends(link);
            [(self != Self::OneToMany).then_some(left), (self != Self::ManyToOne).then_some(right)]
                .into_iter()
                .flatten()
        };
        links.sort_unstable_by(|a, b| strongest_first(a.score, b.score));
        let mut taken = vec![false; records];
        let (mut kept, mut tied) = (Vec::new(), Vec::new());
        for equals in links.chunk_by(|a, b| strongest_first(a.score, b.score).is_eq()) {
            let open: Vec<&Link> = equals.iter().filter(|link| limited(link).all(|end| !taken[end as usize])).collect();
            let mut claims: HashMap<u32, usize> = HashMap::default();
            for end in open.iter().flat_map(|link| limited(link)) {
                *claims.entry(end).or_default() += 1;
            }
            for link in open {
                let contested = limited(link).any(|end| claims[&end] > 1);
                // The far end of a tied link stays free for a weaker one.
                for end in limited(link).filter(|end| !contested || claims[end] > 1) {
                    taken[end as usize] = true;
                }
                if contested { &mut tied } else { &mut kept }.push(*link);
            }
        }
        (kept, tied)
    }
}
