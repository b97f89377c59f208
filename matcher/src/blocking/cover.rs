//! What must be true of any pair that meets a rule, in terms that blocks can enforce.

use itertools::Itertools;

use crate::Scorer;
use crate::measure::{NumericMeasure, SetMeasure, TextMeasure};
use crate::program::{Arithmetic, Model, Number, Operand, Relation, Score, Side, Test, bits};
use crate::scorer::weighing::{ceiling, level_ceilings, needed_bits};

/// A condition on one left and one right column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Condition {
    pub left: usize,
    pub right: usize,
    pub kind: Likeness,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Likeness {
    Equal,
    /// A distance of at most, or a similarity of at least, this.
    Texts(TextMeasure, f64),
    Sets(SetMeasure, f64),
    Numbers(NumericMeasure, f64),
}

/// Alternatives, each a set of conditions that hold together. An empty set of conditions admits any pair.
pub(super) type Cover = Vec<Vec<Condition>>;

/// Bounds are loosened by this at each step, so that rounding never loses a pair.
const SLACK: f64 = 1e-9;

/// Past this, a conjunction keeps the alternatives of one operand and forgets the other.
const MAX_ALTERNATIVES: usize = 32;

fn anything() -> Cover {
    vec![Vec::new()]
}

pub(super) fn admits_anything(cover: &Cover) -> bool {
    cover.iter().any(Vec::is_empty)
}

fn either(covers: impl IntoIterator<Item = Cover>) -> Cover {
    let mut alternatives: Cover = Vec::new();
    for alternative in covers.into_iter().flatten().sorted_by_key(Vec::len) {
        if !alternatives.iter().any(|looser| looser.iter().all(|condition| alternative.contains(condition))) {
            alternatives.push(alternative);
        }
    }
    alternatives
}

fn both(a: Cover, b: Cover) -> Cover {
    if a.len() * b.len() > MAX_ALTERNATIVES && a.len().min(b.len()) > 1 {
        return if a.len() <= b.len() { a } else { b };
    }
    either([a.iter().cartesian_product(&b).map(|(a, b)| [a.as_slice(), b].concat()).collect()])
}

fn condition(a: Operand, b: Operand, kind: Likeness) -> Cover {
    match (a.side, b.side) {
        (Side::Left, Side::Right) => vec![vec![Condition { left: a.column, right: b.column, kind }]],
        (Side::Right, Side::Left) => condition(b, a, kind),
        _ => anything(),
    }
}

/// A bound on a number: `sign * number >= limit`, so a sign of -1 bounds it from above.
#[derive(Clone, Copy)]
struct Bound {
    sign: f64,
    limit: f64,
    strict: bool,
}

impl Bound {
    fn loosely(sign: f64, limit: f64) -> Self {
        Self { sign, limit: limit - SLACK * (1.0 + limit.abs()), strict: false }
    }
}

/// The cover of every pair that a rule links or that goes to review.
pub(super) fn of_program(scorer: &Scorer) -> Cover {
    let program = scorer.program;
    either(program.rules.iter().chain(&program.review).map(|test| Deriver { scorer }.test(test)))
}

#[derive(Clone, Copy)]
struct Deriver<'a> {
    scorer: &'a Scorer<'a>,
}

impl Deriver<'_> {
    fn test(self, test: &Test) -> Cover {
        match test {
            Test::Constant(Some(false) | None) => Vec::new(),
            Test::Equal(a, b) => condition(*a, *b, Likeness::Equal),
            Test::All(tests) => tests.iter().map(|test| self.test(test)).fold(anything(), both),
            Test::Any(tests) => either(tests.iter().map(|test| self.test(test))),
            Test::Compare(relation, a, b) => match (&**a, &**b) {
                (_, &Number::Constant(Some(limit))) => self.compared(a, *relation, limit),
                (&Number::Constant(Some(limit)), _) => self.compared(b, relation.reversed(), limit),
                (&Number::Value(a), &Number::Value(b)) if *relation == Relation::Eq => {
                    condition(a, b, Likeness::Numbers(NumericMeasure::Distance, 0.0))
                }
                _ => anything(),
            },
            _ => anything(),
        }
    }

    fn compared(self, number: &Number, relation: Relation, limit: f64) -> Cover {
        let strict = matches!(relation, Relation::Less | Relation::Greater);
        let bounded = |sign: f64| self.number(number, Bound { sign, limit: sign * limit, strict });
        match relation {
            Relation::Greater | Relation::GreaterEq => bounded(1.0),
            Relation::Less | Relation::LessEq => bounded(-1.0),
            Relation::Eq => both(bounded(1.0), bounded(-1.0)),
            Relation::NotEq => anything(),
        }
    }

    /// The cover of the pairs for which `number` is not null and meets `bound`.
    fn number(self, number: &Number, bound: Bound) -> Cover {
        if self.highest(number, bound.sign) < bound.limit {
            return Vec::new();
        }
        let from_below = bound.sign > 0.0;
        let above_zero = from_below && (bound.limit > 0.0 || bound.strict && bound.limit == 0.0);
        match number {
            &Number::Texts(measure, a, b) if measure.is_distance() && !from_below => {
                // Distances come in steps of a half at the finest.
                let most = if bound.strict { (-2.0 * bound.limit).ceil() / 2.0 - 0.5 } else { -bound.limit };
                condition(a, b, if most < 1.0 { Likeness::Equal } else { Likeness::Texts(measure, most) })
            }
            &Number::Texts(measure, a, b) if !measure.is_distance() && above_zero => {
                condition(a, b, Likeness::Texts(measure, bound.limit))
            }
            &Number::Sets(measure, _, a, b) if above_zero => condition(a, b, Likeness::Sets(measure, bound.limit)),
            Number::Numbers(measure, a, b) => match (measure, &**a, &**b) {
                (NumericMeasure::Distance, &Number::Value(a), &Number::Value(b)) if !from_below => {
                    condition(a, b, Likeness::Numbers(*measure, -bound.limit))
                }
                (NumericMeasure::Similarity, &Number::Value(a), &Number::Value(b))
                    if from_below && bound.limit > 0.0 =>
                {
                    condition(a, b, Likeness::Numbers(*measure, bound.limit))
                }
                _ => anything(),
            },
            Number::Arithmetic(op, a, b) => self.arithmetic(*op, a, b, bound),
            Number::Case(branches, otherwise) => {
                let taken = branches.iter().map(|(test, value)| both(self.test(test), self.number(value, bound)));
                either(taken.chain([self.number(otherwise, bound)]))
            }
            // The higher of two directions may hold one way round while the rest of its rule holds the other.
            Number::Score if !self.scorer.has_two_way_score() => match &self.scorer.program.score {
                Some(Score::Formula(formula)) => self.number(formula, bound),
                Some(Score::Model(model)) if from_below => self.model(model, bound.limit),
                _ => anything(),
            },
            _ => anything(),
        }
    }

    fn arithmetic(self, op: Arithmetic, a: &Number, b: &Number, bound: Bound) -> Cover {
        let scaled = |number: &Number, factor: f64| {
            self.number(number, Bound::loosely(bound.sign * factor.signum(), bound.limit / factor.abs()))
        };
        match (op, a, b) {
            (Arithmetic::Add, ..) => self.sum([(a, bound.sign), (b, bound.sign)], bound.limit),
            (Arithmetic::Subtract, ..) => self.sum([(a, bound.sign), (b, -bound.sign)], bound.limit),
            (Arithmetic::Multiply, &Number::Constant(Some(factor)), other)
            | (Arithmetic::Multiply, other, &Number::Constant(Some(factor)))
                if factor != 0.0 =>
            {
                scaled(other, factor)
            }
            (Arithmetic::Divide, _, &Number::Constant(Some(divisor))) if divisor != 0.0 => scaled(a, 1.0 / divisor),
            // The result is one of the operands.
            (Arithmetic::Least | Arithmetic::Greatest | Arithmetic::Coalesce, ..) => {
                either([self.number(a, bound), self.number(b, bound)])
            }
            _ => anything(),
        }
    }

    /// Each term must supply what the other cannot. If that says nothing, one must still supply its fair share.
    fn sum(self, [(a, a_sign), (b, b_sign)]: [(&Number, f64); 2], limit: f64) -> Cover {
        let (a_most, b_most) = (self.highest(a, a_sign), self.highest(b, b_sign));
        let term = |number, sign, limit: f64| {
            if limit.is_finite() { self.number(number, Bound::loosely(sign, limit)) } else { anything() }
        };
        let needed = both(term(a, a_sign, limit - b_most), term(b, b_sign, limit - a_most));
        if !admits_anything(&needed) {
            return needed;
        }
        let a_share = limit * a_most / (a_most + b_most);
        either([term(a, a_sign, a_share), term(b, b_sign, limit - a_share)])
    }

    fn model(self, model: &Model, score: f64) -> Cover {
        let needed = needed_bits(score) - bits(model.prior);
        let ceilings = model.comparisons.iter().map(ceiling).collect_vec();
        let unconditional = |place: usize| {
            let comparison = &model.comparisons[place];
            comparison.ceiling(comparison.levels.len()).max(0.0)
        };
        let levels_from = |place: usize, least: f64| {
            let comparison = &model.comparisons[place];
            let levels = comparison.levels.iter().zip(level_ceilings(comparison));
            either(levels.filter(|&(_, most)| most >= least).map(|(level, _)| self.test(&level.test)))
        };
        // Give up the weakest comparisons while a pair could not pass on them alone; one of the rest must then agree.
        let mut spare = needed - (0..ceilings.len()).map(unconditional).sum::<f64>();
        if spare <= 0.0 {
            return anything();
        }
        let covers = (0..ceilings.len()).map(|place| (levels_from(place, unconditional(place) + SLACK), place));
        let gain = |place: usize| ceilings[place] - unconditional(place);
        let weakest_first = covers
            .sorted_by(|a, b| admits_anything(&b.0).cmp(&admits_anything(&a.0)).then(gain(a.1).total_cmp(&gain(b.1))));
        either(weakest_first.filter_map(|(cover, place)| {
            if gain(place) >= spare {
                return Some(cover);
            }
            spare -= gain(place);
            None
        }))
    }

    /// An upper bound on `sign * number`.
    fn highest(self, number: &Number, sign: f64) -> f64 {
        let between = |low: f64, high: f64| if sign > 0.0 { high } else { -low };
        let scaled = |number, factor: f64| self.highest(number, sign * factor.signum()) * factor.abs();
        match number {
            Number::Constant(value) => value.map_or(f64::NEG_INFINITY, |value| sign * value),
            Number::Texts(measure, ..) if measure.is_distance() => between(0.0, f64::INFINITY),
            Number::Sets(measure, ..) if measure.is_count() => between(0.0, f64::INFINITY),
            Number::Numbers(NumericMeasure::Distance, ..) => between(0.0, f64::INFINITY),
            Number::Texts(..) | Number::Sets(..) | Number::Wording(..) | Number::Words(..) | Number::Numbers(..) => {
                between(0.0, 1.0)
            }
            Number::Arithmetic(op, a, b) => match (op, &**a, &**b) {
                (Arithmetic::Add, ..) => self.highest(a, sign) + self.highest(b, sign),
                (Arithmetic::Subtract, ..) => self.highest(a, sign) + self.highest(b, -sign),
                (Arithmetic::Multiply, &Number::Constant(Some(factor)), other)
                | (Arithmetic::Multiply, other, &Number::Constant(Some(factor)))
                    if factor != 0.0 =>
                {
                    scaled(other, factor)
                }
                (Arithmetic::Divide, _, &Number::Constant(Some(divisor))) if divisor != 0.0 => {
                    scaled(a, 1.0 / divisor) + SLACK
                }
                (Arithmetic::Multiply | Arithmetic::Divide, ..) => f64::INFINITY,
                _ => self.highest(a, sign).max(self.highest(b, sign)),
            },
            Number::Case(branches, otherwise) => branches
                .iter()
                .map(|(_, value)| self.highest(value, sign))
                .fold(self.highest(otherwise, sign), f64::max),
            Number::Value(_) | Number::Score | Number::Fallback(_) => f64::INFINITY,
        }
    }
}
