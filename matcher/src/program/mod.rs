//! The part of a link that needs both records: a small program over columns computed per record.

mod symmetry;
mod walk;

use std::sync::Arc;

use hil_model::Learned;
pub use hil_model::{bits, chance};
use serde::{Deserialize, Serialize};
pub(crate) use walk::Node;

use crate::Frequencies;
use crate::measure::{Corpus, NumericMeasure, SetMeasure, TextMeasure, Vocabulary, WordIndex, WordMeasure};
pub use crate::operand::{Operand, Side};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub score: Option<Score>,
    pub rules: Vec<Test>,
    pub checks: Vec<Test>,
    pub review: Option<Test>,
}

impl Program {
    #[must_use]
    pub fn with_weights(&self, learned: &Learned) -> Self {
        let mut program = self.clone();
        if let Some(Score::Model(model)) = &mut program.score {
            model.prior = learned.prior;
            for (comparison, weights) in model.comparisons.iter_mut().zip(&learned.weights) {
                comparison.set_weights(weights);
            }
        }
        program
    }
}

/// True, false or null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Test {
    Constant(Option<bool>),
    Flag(Operand),
    /// Of two text columns.
    Equal(Operand, Operand),
    Compare(Relation, Box<Number>, Box<Number>),
    Not(Box<Test>),
    /// A test, and what stands in for its null.
    IfNull(Box<Test>, bool),
    All(Vec<Test>),
    Any(Vec<Test>),
    /// Left to the caller's [`Fallback`](crate::Fallback), by number.
    Fallback(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Number {
    Constant(Option<f64>),
    Value(Operand),
    Score,
    Texts(TextMeasure, Operand, Operand),
    Sets(SetMeasure, #[serde(with = "crate::shared::optional")] Option<Arc<Corpus>>, Operand, Operand),
    /// `text_similarity`.
    Wording(#[serde(with = "crate::shared")] Arc<Vocabulary>, Operand, Operand),
    Words(WordMeasure, #[serde(with = "crate::shared::optional")] Option<Arc<WordIndex>>, Operand, Operand),
    Numbers(NumericMeasure, Box<Number>, Box<Number>),
    Arithmetic(Arithmetic, Box<Number>, Box<Number>),
    Case(Vec<(Test, Number)>, Box<Number>),
    Fallback(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Relation {
    Eq,
    NotEq,
    Less,
    LessEq,
    Greater,
    GreaterEq,
}

impl Relation {
    /// The relation that holds with the operands swapped.
    #[must_use]
    pub fn reversed(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessEq => Self::GreaterEq,
            Self::Greater => Self::Less,
            Self::GreaterEq => Self::LessEq,
            Self::Eq | Self::NotEq => self,
        }
    }

    pub fn holds(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::NotEq => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessEq => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterEq => order.is_ge(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Least,
    Greatest,
    Coalesce,
}

impl Arithmetic {
    /// NaN stands for null, which the last three skip.
    pub fn apply(self, a: f64, b: f64) -> f64 {
        let result = match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Least => a.min(b),
            Self::Greatest => a.max(b),
            Self::Coalesce if a.is_nan() => b,
            Self::Coalesce => a,
        };
        if result.is_finite() { result } else { f64::NAN }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Score {
    Formula(Number),
    Model(Model),
}

/// The decision rule of Fellegi and Sunter (1969).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub comparisons: Vec<Comparison>,
    pub prior: f64,
}

/// All that a model takes from data. A store keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    prior: f64,
    /// For each comparison, the weights of its levels and then of `else`, and its frequencies.
    comparisons: Vec<(Vec<f64>, Option<Arc<Frequencies>>)>,
}

impl Model {
    pub fn weights(&self) -> Weights {
        let own = |comparison: &Comparison| {
            (
                (0..=comparison.levels.len()).map(|level| comparison.weight(level)).collect(),
                comparison.frequencies.clone(),
            )
        };
        Weights { prior: self.prior, comparisons: self.comparisons.iter().map(own).collect() }
    }

    #[must_use]
    pub fn with(mut self, weights: &Weights) -> Self {
        for (comparison, (weights, frequencies)) in self.comparisons.iter_mut().zip(&weights.comparisons) {
            comparison.set_weights(weights);
            comparison.frequencies.clone_from(frequencies);
        }
        Self { prior: weights.prior, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The text columns that the comparison is named after, for missing values and frequencies.
    pub subject: Option<(Operand, Operand)>,
    pub levels: Vec<Level>,
    /// The weight of `else`.
    pub otherwise: f64,
    /// Whether a value between two thresholds on one measure gets a weight between theirs.
    pub by_degree: bool,
    /// Whether a common value only loses its weight, and never counts against a match.
    pub floors_frequency: bool,
    /// Of the subject's values, if a level goes by frequency; see [`Program::with_frequencies`].
    pub frequencies: Option<Arc<Frequencies>>,
    /// Where those have only their totals: for each column of the subject, one with the counts that are over 1.
    pub counts: Option<(Operand, Operand)>,
}

impl Comparison {
    /// The weight of a level, where the one after the last is `else`.
    pub fn weight(&self, level: usize) -> f64 {
        self.levels.get(level).map_or(self.otherwise, |level| level.weight)
    }

    pub(crate) fn set_weights(&mut self, weights: &[f64]) {
        let slots = self.levels.iter_mut().map(|level| &mut level.weight).chain([&mut self.otherwise]);
        slots.zip(weights).for_each(|(slot, weight)| *slot = *weight);
    }

    /// The least that `by frequency` can make of `weight`.
    pub(crate) fn floor(&self, weight: f64) -> f64 {
        if self.floors_frequency { weight.min(0.0) } else { f64::NEG_INFINITY }
    }

    /// The measure of a level, with its threshold and that of the level before, if its weight rises towards that one's.
    pub fn slope(&self, level: usize) -> Option<(&Number, f64, f64)> {
        let before = self.levels.get(level.checked_sub(1)?).filter(|_| self.by_degree)?;
        let (measure, upper) = match &before.test {
            Test::Any(alternatives) => alternatives.first()?.threshold()?,
            test => test.threshold()?,
        };
        let (own, lower) = self.levels.get(level).map_or(Some((measure, 0.0)), Level::threshold)?;
        (own == measure && lower < upper).then_some((measure, lower, upper))
    }

    /// The most that a level can weigh, frequency aside.
    pub(crate) fn ceiling(&self, level: usize) -> f64 {
        self.weight(level).max(self.weight(level - usize::from(self.slope(level).is_some())))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Level {
    pub test: Test,
    /// In bits.
    pub weight: f64,
    pub by_frequency: bool,
}

impl Level {
    pub(crate) fn threshold(&self) -> Option<(&Number, f64)> {
        self.test.threshold()
    }
}

impl Test {
    /// The parts of `measure >= threshold`.
    fn threshold(&self) -> Option<(&Number, f64)> {
        match self {
            Self::Compare(Relation::GreaterEq, measure, threshold) => match **threshold {
                Number::Constant(threshold) => Some((measure, threshold?)),
                _ => None,
            },
            _ => None,
        }
    }
}

/// The score under which none of `tests` can hold.
pub fn score_floor<'a>(tests: impl IntoIterator<Item = &'a Test>) -> f64 {
    fn floor(test: &Test) -> f64 {
        match test {
            Test::Compare(relation, a, b) => match (relation, &**a, &**b) {
                (Relation::Greater | Relation::GreaterEq, Number::Score, &Number::Constant(Some(floor)))
                | (Relation::Less | Relation::LessEq, &Number::Constant(Some(floor)), Number::Score) => floor,
                _ => f64::NEG_INFINITY,
            },
            Test::All(tests) => tests.iter().map(floor).fold(f64::NEG_INFINITY, f64::max),
            Test::Any(tests) => tests.iter().map(floor).fold(f64::INFINITY, f64::min),
            _ => f64::NEG_INFINITY,
        }
    }
    tests.into_iter().map(floor).fold(f64::INFINITY, f64::min)
}
