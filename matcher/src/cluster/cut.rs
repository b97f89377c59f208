//! The minimum cut of an undirected graph, by the shortest augmenting paths of Edmonds and Karp.

use std::collections::VecDeque;

/// Arcs come in twos, so that `arc ^ 1` is the way back.
pub(super) struct Network {
    arcs_of: Vec<Vec<usize>>,
    heads: Vec<usize>,
    room: Vec<u64>,
}

impl Network {
    pub fn new(nodes: usize, edges: impl IntoIterator<Item = ([usize; 2], u64)>) -> Self {
        let mut network = Self { arcs_of: vec![Vec::new(); nodes], heads: Vec::new(), room: Vec::new() };
        for ([a, b], capacity) in edges {
            for (tail, head) in [(a, b), (b, a)] {
                network.arcs_of[tail].push(network.heads.len());
                network.heads.push(head);
                network.room.push(capacity);
            }
        }
        network
    }

    /// Of the cheapest cuts, the smallest side that has `source`, and the smallest that has `sinks`.
    pub fn cut(mut self, source: usize, sinks: &[usize]) -> [Vec<usize>; 2] {
        let mut is_sink = vec![false; self.arcs_of.len()];
        sinks.iter().for_each(|&sink| is_sink[sink] = true);
        loop {
            let (reached, came_by) = self.search(&[source], |arc| self.room[arc] > 0, |node| is_sink[node]);
            let Some(&sink) = reached.last().filter(|&&node| is_sink[node]) else {
                return [reached, self.search(sinks, |arc| self.room[arc ^ 1] > 0, |_| false).0];
            };
            let path: Vec<usize> = std::iter::successors(came_by[sink], |arc| came_by[self.heads[arc ^ 1]]).collect();
            let flow = path.iter().map(|&arc| self.room[arc]).min().unwrap_or(0);
            for arc in path {
                self.room[arc] -= flow;
                self.room[arc ^ 1] += flow;
            }
        }
    }

    /// The nodes in the order that they are reached, up to the first goal; and the arc that each was reached by.
    fn search(
        &self,
        starts: &[usize],
        is_open: impl Fn(usize) -> bool,
        is_goal: impl Fn(usize) -> bool,
    ) -> (Vec<usize>, Vec<Option<usize>>) {
        let (mut reached, mut came_by) = (starts.to_vec(), vec![None; self.arcs_of.len()]);
        let mut is_reached = vec![false; self.arcs_of.len()];
        starts.iter().for_each(|&start| is_reached[start] = true);
        let mut pending = VecDeque::from(reached.clone());
        while let Some(node) = pending.pop_front() {
            for &arc in self.arcs_of[node].iter().filter(|&&arc| is_open(arc)) {
                let head = self.heads[arc];
                if !std::mem::replace(&mut is_reached[head], true) {
                    came_by[head] = Some(arc);
                    reached.push(head);
                    if is_goal(head) {
                        return (reached, came_by);
                    }
                    pending.push_back(head);
                }
            }
        }
        (reached, came_by)
    }
}
