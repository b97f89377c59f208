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
}

/// A link's cardinality, with its exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub cardinality: Cardinality,
    /// The links of this rule are all kept, and take their records before any other can.
    pub exempt_rule: Option<u32>,
}

impl Limit {
    /// Splits `links` into those that are kept and those that tie for a record; weaker ones go.
    ///
    /// `ends` numbers a link's two records, each below `records`.
    pub fn enforce(
        self,
        mut links: Vec<Link>,
        records: usize,
        ends: impl Fn(&Link) -> (u32, u32),
    ) -> (Vec<Link>, Vec<Link>) {
        let [is_left_single, is_right_single] = Cardinality::single_sides(Some(self.cardinality));
        let limited = |link: &Link| {
            let (left, right) = ends(link);
            [is_left_single.then_some(left), is_right_single.then_some(right)].into_iter().flatten()
        };
        let is_exempt = |link: &mut Link| link.rule.is_some() && link.rule == self.exempt_rule;
        let (mut kept, mut tied): (Vec<_>, _) = (links.extract_if(.., is_exempt).collect(), Vec::new());
        links.sort_unstable_by(|a, b| strongest_first(a.score, b.score));
        let mut taken = vec![false; records];
        kept.iter().flat_map(limited).for_each(|end| taken[end as usize] = true);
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
