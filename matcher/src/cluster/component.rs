//! Growing the entities inside one connected component of links.

use foldhash::HashSet;
use smallvec::{SmallVec, smallvec};

use super::Edge;
use super::guard::{Guard, Verdict};
use crate::Result;

pub(super) struct Component {
    /// Sorted; a record's place here names it in the other two fields.
    records: Vec<u32>,
    entity_of: Vec<usize>,
    members: Vec<SmallVec<[u32; 4]>>,
}

impl Component {
    pub fn new(edges: &[Edge]) -> Self {
        let mut records: Vec<u32> = edges.iter().flat_map(|edge| [edge.records.0, edge.records.1]).collect();
        records.sort_unstable();
        records.dedup();
        Self {
            entity_of: (0..records.len()).collect(),
            members: records.iter().map(|&record| smallvec![record]).collect(),
            records,
        }
    }

    /// The joins that `guard` allows, trying `edges` in order.
    pub fn accepted(mut self, edges: &[Edge], guard: &Guard) -> Result<Vec<(u32, u32)>> {
        let mut accepted = Vec::new();
        // Entities only grow, so their sizes tell whether a refusal is still about the same two sets.
        let mut refused = HashSet::default();
        for edge in edges {
            let [a, b] = [edge.records.0, edge.records.1].map(|record| self.entity_of[self.place(record)]);
            if a == b {
                continue;
            }
            let (a, b) = (a.min(b), a.max(b));
            let (for_good, for_now) =
                ((a, b, edge.link, 0), (a, b, edge.link, self.members[a].len() + self.members[b].len()));
            if refused.contains(&for_good) || refused.contains(&for_now) {
                continue;
            }
            match edge
                .link
                .map_or(Ok(Verdict::Join), |link| guard.judge(link.into(), &self.members[a], &self.members[b]))?
            {
                Verdict::Join => {
                    self.join(a, b);
                    accepted.push(edge.records);
                }
                Verdict::Never => drop(refused.insert(for_good)),
                Verdict::NotYet => drop(refused.insert(for_now)),
            }
        }
        Ok(accepted)
    }

    fn place(&self, record: u32) -> usize {
        self.records.partition_point(|&other| other < record)
    }

    fn join(&mut self, a: usize, b: usize) {
        let (larger, smaller) = if self.members[a].len() >= self.members[b].len() { (a, b) } else { (b, a) };
        for record in std::mem::take(&mut self.members[smaller]) {
            let place = self.place(record);
            self.entity_of[place] = larger;
            self.members[larger].push(record);
        }
    }
}
