//! Growing the entities inside one connected component of links.

use foldhash::HashSet;
use smallvec::{SmallVec, smallvec};

use super::Edge;
use super::guard::{Guard, Verdict};
use super::jury::Hearing;
use crate::Result;

pub(super) struct Component<'a> {
    /// Strongest first.
    pub edges: &'a [Edge],
    /// Sorted.
    pub records: SmallVec<[u32; 6]>,
}

impl<'a> Component<'a> {
    pub fn new(edges: &'a [Edge]) -> Self {
        let mut records: SmallVec<[u32; 6]> = edges.iter().flat_map(|edge| [edge.records.0, edge.records.1]).collect();
        records.sort_unstable();
        records.dedup();
        records.shrink_to_fit();
        Self { edges, records }
    }

    pub fn pair_count(&self) -> usize {
        self.records.len() * (self.records.len() - 1) / 2
    }

    pub fn place(&self, record: u32) -> usize {
        self.records.partition_point(|&other| other < record)
    }

    /// The joins that `guard` allows, trying the edges in order.
    pub fn accepted(&self, guard: &Guard, hearing: &Hearing) -> Result<Vec<(u32, u32)>> {
        let mut entity_of: Vec<usize> = (0..self.records.len()).collect();
        let mut members: Vec<SmallVec<[u32; 4]>> = self.records.iter().map(|&record| smallvec![record]).collect();
        let mut accepted = Vec::new();
        // Entities only grow, so their sizes tell whether a refusal is still about the same two sets.
        let mut refused = HashSet::default();
        for edge in self.edges {
            let [a, b] = [edge.records.0, edge.records.1].map(|record| entity_of[self.place(record)]);
            if a == b {
                continue;
            }
            let (a, b) = (a.min(b), a.max(b));
            let (for_good, for_now) = ((a, b, edge.link, 0), (a, b, edge.link, members[a].len() + members[b].len()));
            if refused.contains(&for_good) || refused.contains(&for_now) {
                continue;
            }
            match edge.link.map_or(Ok(Verdict::Join), |link| guard.judge(link, &members[a], &members[b], hearing))? {
                Verdict::Join => {
                    let (larger, smaller) = if members[a].len() >= members[b].len() { (a, b) } else { (b, a) };
                    for record in std::mem::take(&mut members[smaller]) {
                        entity_of[self.place(record)] = larger;
                        members[larger].push(record);
                    }
                    accepted.push(edge.records);
                }
                Verdict::Never => drop(refused.insert(for_good)),
                Verdict::NotYet => drop(refused.insert(for_now)),
            }
        }
        Ok(accepted)
    }
}
