//! The pairs that the page asks about, in order.

use foldhash::HashSet;
use hil_model::{Answer, Constraints};
use hil_workbench::clusters::Pair;

use super::ReviewTables;

impl ReviewTables {
    /// One for each two entities that no decision has yet joined or parted.
    pub(super) fn open_doubts(&self, answers: &[Answer]) -> Vec<&Pair> {
        let mut is_open = self.unsettled(answers);
        self.doubts.iter().filter(|pair| !self.is_inside(pair.rows) && is_open(pair.rows)).collect()
    }

    /// The `questions` that are still open, and then the other doubtful pairs.
    pub(super) fn queue<'a>(&'a self, questions: &'a [Pair], answers: &[Answer]) -> Vec<&'a Pair> {
        let mut known = Constraints::new(self.clusters.sheet.len(), answers.iter().copied());
        let mut is_open = self.unsettled(answers);
        let doubts = self.doubts.iter().filter(|pair| !self.is_inside(pair.rows));
        let is_asked = |pair: &&Pair| match self.is_inside(pair.rows) {
            true => known.implied(pair.rows.map(|row| row as u32)).is_none(),
            false => is_open(pair.rows),
        };
        questions.iter().chain(doubts).filter(is_asked).collect()
    }

    pub(super) fn is_inside(&self, [a, b]: [usize; 2]) -> bool {
        self.clusters.entities[a] == self.clusters.entities[b]
    }

    /// Whether the entities of two rows are met for the first time, with no answer that settles them.
    fn unsettled(&self, answers: &[Answer]) -> impl FnMut([usize; 2]) -> bool {
        let entities = |rows: [usize; 2]| rows.map(|row| self.clusters.entities[row] as u32);
        let answers = answers.iter().map(|&(rows, same)| (entities(rows.map(|row| row as usize)), same));
        let (mut known, mut met) = (Constraints::new(self.clusters.members.len(), answers), HashSet::default());
        move |rows| {
            let [a, b] = entities(rows).map(|entity| known.root(entity));
            known.implied([a, b]).is_none() && met.insert((a.min(b), a.max(b)))
        }
    }
}
