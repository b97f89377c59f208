//! What learning sees of the data: some pairs, each with its grade under every comparison.

/// How one comparison can turn out.
#[derive(Clone, Debug)]
pub(super) struct Ladder {
    /// The written weight of each level, `else` last.
    pub written: Vec<Option<f64>>,
}

impl Ladder {
    pub fn len(&self) -> usize {
        self.written.len()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Knowledge {
    Candidate,
    /// It stands for the many pairs that are not candidates.
    Random,
    /// A candidate that fails a check.
    Refused,
    Labelled(bool),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Observed {
    /// Numbered from 0 within the sample. In two tables, the left one is first.
    pub records: (u32, u32),
    pub knowledge: Knowledge,
    /// How many pairs of the sampled population it stands for. At 0 it only shows what surrounds the others.
    pub weight: f32,
    /// The bits that `by frequency` adds.
    pub rarity: f32,
}

impl Observed {
    /// Whether it is a match, if that is known.
    pub fn known(&self) -> Option<bool> {
        match self.knowledge {
            Knowledge::Candidate => None,
            Knowledge::Random | Knowledge::Refused => Some(false),
            Knowledge::Labelled(same) => Some(same),
        }
    }
}

pub(super) struct Observations {
    pub ladders: Vec<Ladder>,
    pub pairs: Vec<Observed>,
    /// For each pair, under each ladder; see [`grades`](crate::grading::grades).
    pub grades: Vec<f32>,
    pub records: usize,
    /// The records of the whole relation, and of the second if there are two.
    pub sizes: (usize, Option<usize>),
    /// The share of all pairs that the weights add up to.
    pub share: f64,
}

impl Observations {
    #[inline]
    pub fn grades(&self, pair: usize) -> &[f32] {
        &self.grades[pair * self.ladders.len()..][..self.ladders.len()]
    }

    /// Where each ladder's levels start when all are numbered straight through, and then their count.
    pub fn starts(&self) -> Vec<usize> {
        let ends = self.ladders.iter().scan(0, |end, ladder| {
            *end += ladder.len();
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    }

    pub fn is_one_table(&self) -> bool {
        self.sizes.1.is_none()
    }

    /// Whether some comparison ends at `else`.
    pub fn has_conflict(&self, pair: usize) -> bool {
        self.grades(pair).iter().zip(&self.ladders).any(|(&grade, ladder)| grade >= (ladder.len() - 1) as f32)
    }

    pub fn is_never_missing(&self, ladder: usize) -> bool {
        (0..self.pairs.len()).all(|pair| !self.grades(pair)[ladder].is_nan())
    }

    /// How many pairs these stand for.
    pub fn mass(&self, pairs: impl Iterator<Item = usize>) -> f64 {
        pairs.map(|pair| f64::from(self.pairs[pair].weight)).sum()
    }

    pub fn population(&self) -> f64 {
        self.mass(0..self.pairs.len())
    }
}

/// The one or two levels that a grade lies between, each with its share. None for a missing value.
#[inline]
pub(super) fn shares(grade: f32) -> impl Iterator<Item = (usize, f64)> {
    let level = grade as usize;
    let below = f64::from(grade - level as f32);
    [(level, 1.0 - below), (level + 1, below)].into_iter().filter(|&(_, share)| share > 0.0)
}
