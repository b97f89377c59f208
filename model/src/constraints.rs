//! What answers imply: two records that are the same as a third are the same, and so on.

use foldhash::{HashMap, HashSet};

use crate::UnionFind;

/// Groups of members that are the same, and the groups that each is different from.
#[derive(Clone)]
pub struct Constraints {
    groups: UnionFind,
    /// By root.
    opposed: HashMap<u32, HashSet<u32>>,
}

impl Constraints {
    /// Of answers that contradict each other, "same" stands.
    pub fn new(members: usize, answers: impl Iterator<Item = ([u32; 2], bool)> + Clone) -> Self {
        let (mut groups, mut opposed) = (UnionFind::new(members), HashMap::<u32, HashSet<u32>>::default());
        answers.clone().filter(|(_, same)| *same).for_each(|([a, b], _)| groups.join(a, b));
        for (ends, _) in answers.filter(|(_, same)| !same) {
            let [a, b] = ends.map(|end| groups.root(end));
            for (own, other) in [(a, b), (b, a)].into_iter().filter(|_| a != b) {
                opposed.entry(own).or_default().insert(other);
            }
        }
        Self { groups, opposed }
    }

    pub fn root(&mut self, member: u32) -> u32 {
        self.groups.root(member)
    }

    /// Whether two members are the same, if that follows.
    pub fn implied(&mut self, ends: [u32; 2]) -> Option<bool> {
        let [a, b] = ends.map(|end| self.root(end));
        (a == b).then_some(true).or(self.opposed.get(&a).is_some_and(|others| others.contains(&b)).then_some(false))
    }

    /// Makes two members the same. Returns false, and does nothing, if either answer was implied.
    pub fn join(&mut self, ends: [u32; 2]) -> bool {
        if self.implied(ends).is_some() {
            return false;
        }
        let [a, b] = ends.map(|end| self.root(end));
        let (kept, gone) = (a.min(b), a.max(b));
        self.groups.join(a, b);
        for other in self.opposed.remove(&gone).into_iter().flatten() {
            self.opposed.entry(kept).or_default().insert(other);
            let theirs = self.opposed.entry(other).or_default();
            theirs.remove(&gone);
            theirs.insert(kept);
        }
        true
    }
}
