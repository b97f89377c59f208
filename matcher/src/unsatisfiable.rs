//! Rules that can link nothing, whatever the data. It goes by the ranges of numbers, and errs towards silence.

use crate::measure::{NumericMeasure, SetMeasure, TextMeasure};
use crate::program::{Arithmetic, Model, Number, Program, Relation, Score, Test, bits, chance};
use crate::scorer::weighing::ceiling;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unsatisfiable {
    /// With the highest score that a pair can have, if the rule asks for more.
    NeverHolds(Option<f64>),
    /// Where it holds, this check is false.
    FailsCheck(usize),
    /// Where it holds, so does this earlier rule.
    Follows(usize),
}

/// Both ends are in it.
#[derive(Clone, Copy)]
struct Range(f64, f64);

impl Range {
    const ANY: Self = Self(f64::NEG_INFINITY, f64::INFINITY);
    const DISTANCE: Self = Self(0.0, f64::INFINITY);
    const SIMILARITY: Self = Self(0.0, 1.0);

    fn meet(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1.min(other.1))
    }

    fn span(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    fn is_empty(self) -> bool {
        self.0 > self.1
    }

    fn of_texts(measure: TextMeasure) -> Self {
        if measure.is_distance() { Self::DISTANCE } else { Self::SIMILARITY }
    }
}

/// The number that a test compares with a constant, and the values for which it holds.
fn bound(test: &Test) -> Option<(&Number, Range)> {
    let (relation, number, limit) = match test {
        Test::Compare(relation, a, b) => match (&**a, &**b) {
            (number, &Number::Constant(limit)) => (*relation, number, limit?),
            (&Number::Constant(limit), number) => (relation.reversed(), number, limit?),
            _ => return None,
        },
        _ => return None,
    };
    let range = match relation {
        Relation::Eq => Range(limit, limit),
        Relation::NotEq => return None,
        Relation::Less => Range(f64::NEG_INFINITY, limit.next_down()),
        Relation::LessEq => Range(f64::NEG_INFINITY, limit),
        Relation::Greater => Range(limit.next_up(), f64::INFINITY),
        Relation::GreaterEq => Range(limit, f64::INFINITY),
    };
    Some((number, range))
}

fn conjuncts(test: &Test) -> Vec<&Test> {
    if let Test::All(tests) = test { tests.iter().flat_map(conjuncts).collect() } else { vec![test] }
}

fn best_score(model: &Model) -> f64 {
    let is_unbounded =
        model.comparisons.iter().flat_map(|comparison| &comparison.levels).any(|level| level.by_frequency);
    // A little more, since sums in another order round otherwise.
    let most = bits(model.prior) + model.comparisons.iter().map(ceiling).sum::<f64>() + 1e-9;
    if is_unbounded { 1.0 } else { chance(most) }
}

struct Reasoner {
    score: Range,
}

impl Reasoner {
    fn range(&self, number: &Number) -> Range {
        match number {
            Number::Constant(Some(value)) => Range(*value, *value),
            Number::Score => self.score,
            Number::Texts(measure, ..) => Range::of_texts(*measure),
            Number::Sets(SetMeasure::CommonNeighbors | SetMeasure::AdamicAdar, ..)
            | Number::Numbers(NumericMeasure::Distance, ..) => Range::DISTANCE,
            Number::Sets(
                SetMeasure::MongeElkan(own) | SetMeasure::MaxSimilarity(own) | SetMeasure::AvgSimilarity(own),
                ..,
            ) => Range::of_texts(*own),
            Number::Sets(..) | Number::Wording(..) | Number::Words(..) | Number::Numbers(..) => Range::SIMILARITY,
            Number::Arithmetic(op, a, b) => {
                let (a, b) = (self.range(a), self.range(b));
                match op {
                    Arithmetic::Add => Range(a.0 + b.0, a.1 + b.1),
                    Arithmetic::Subtract => Range(a.0 - b.1, a.1 - b.0),
                    Arithmetic::Multiply if a.0 >= 0.0 && b.0 >= 0.0 && (a.1 * b.1).is_finite() => {
                        Range(a.0 * b.0, a.1 * b.1)
                    }
                    Arithmetic::Divide if b.0 > 0.0 && b.0 == b.1 => Range(a.0 / b.0, a.1 / b.0),
                    Arithmetic::Least | Arithmetic::Greatest | Arithmetic::Coalesce => a.span(b),
                    Arithmetic::Multiply | Arithmetic::Divide => Range::ANY,
                }
            }
            Number::Case(branches, otherwise) => {
                branches.iter().map(|(_, value)| self.range(value)).fold(self.range(otherwise), Range::span)
            }
            Number::Constant(None) | Number::Value(_) | Number::Fallback(_) => Range::ANY,
        }
    }

    /// What `number` can be where all of `given` hold; `None` if they do not speak of it, so that it may be null.
    fn narrowed(&self, number: &Number, given: &[&Test]) -> Option<Range> {
        let bounds = given.iter().filter_map(|test| bound(test)).filter(|(bounded, _)| *bounded == number);
        bounds.map(|(_, range)| range).reduce(Range::meet).map(|range| range.meet(self.range(number)))
    }

    /// Whether `test` is false, and not just null, wherever all of `given` hold.
    fn refutes(&self, given: &[&Test], test: &Test) -> bool {
        match test {
            Test::Constant(truth) => *truth == Some(false),
            Test::All(tests) => tests.iter().any(|test| self.refutes(given, test)),
            Test::Any(tests) => tests.iter().all(|test| self.refutes(given, test)),
            Test::Not(test) => self.implies(given, test),
            _ if given.iter().any(|own| matches!(own, Test::Not(own) if **own == *test)) => true,
            _ => bound(test).is_some_and(|(number, range)| {
                self.narrowed(number, given).is_some_and(|known| known.meet(range).is_empty())
            }),
        }
    }

    fn implies(&self, given: &[&Test], test: &Test) -> bool {
        match test {
            _ if given.contains(&test) => true,
            Test::Constant(truth) => *truth == Some(true),
            Test::All(tests) => tests.iter().all(|test| self.implies(given, test)),
            Test::Any(tests) => tests.iter().any(|test| self.implies(given, test)),
            _ => bound(test).is_some_and(|(number, range)| {
                self.narrowed(number, given).is_some_and(|known| range.0 <= known.0 && known.1 <= range.1)
            }),
        }
    }

    fn never_holds(&self, test: &Test) -> bool {
        let given = conjuncts(test);
        given.iter().any(|test| match test {
            Test::Constant(truth) => *truth != Some(true),
            Test::Any(tests) => tests.iter().all(|test| self.never_holds(test)),
            Test::Compare(_, a, b) if [a, b].iter().any(|side| ***side == Number::Constant(None)) => true,
            _ => self.refutes(&given, test),
        })
    }
}

impl Program {
    /// For each rule. `has_weights` says whether those of a model are final.
    pub fn unsatisfiable(&self, has_weights: bool) -> Vec<Option<Unsatisfiable>> {
        let score = match &self.score {
            None => Range(1.0, 1.0),
            Some(Score::Formula(formula)) => Reasoner { score: Range::ANY }.range(formula),
            Some(Score::Model(model)) => Range(0.0, if has_weights { best_score(model) } else { 1.0 }),
        };
        let reasoner = Reasoner { score };
        let cause = |(place, rule): (usize, &Test)| {
            let given = conjuncts(rule);
            if reasoner.never_holds(rule) {
                let mut bounds = given.iter().filter_map(|test| bound(test));
                let asks_too_much = bounds.any(|(number, range)| *number == Number::Score && range.0 > score.1);
                return Some(Unsatisfiable::NeverHolds(asks_too_much.then_some(score.1)));
            }
            let check = self.checks.iter().position(|check| reasoner.refutes(&given, check));
            let earlier = || self.rules[..place].iter().position(|earlier| reasoner.implies(&given, earlier));
            check.map(Unsatisfiable::FailsCheck).or_else(|| earlier().map(Unsatisfiable::Follows))
        };
        self.rules.iter().enumerate().map(cause).collect()
    }
}
