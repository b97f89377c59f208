//! Whether swapping the two records can change a result. If not, deduplication tries a pair one way only.

use super::{Arithmetic, Comparison, Number, Operand, Relation, Score, Side, Test};

impl Test {
    pub(crate) fn is_symmetric(&self) -> bool {
        Spelling { swapped: false }.test(self) == Spelling { swapped: true }.test(self)
    }
}

impl Comparison {
    pub(crate) fn is_symmetric(&self) -> bool {
        self.subject.is_none_or(|(a, b)| a.column == b.column)
            && self.levels.iter().all(|level| level.test.is_symmetric())
    }
}

impl Score {
    pub(crate) fn is_symmetric(&self) -> bool {
        match self {
            Self::Formula(formula) => {
                Spelling { swapped: false }.number(formula) == Spelling { swapped: true }.number(formula)
            }
            Self::Model(model) => model.comparisons.iter().all(Comparison::is_symmetric),
        }
    }
}

/// Spells a node out so that two spellings are equal if only the order of commuting parts differs.
#[derive(Clone, Copy)]
struct Spelling {
    swapped: bool,
}

impl Spelling {
    fn operand(self, operand: Operand) -> String {
        format!("{}{}", (operand.side == Side::Left) != self.swapped, operand.column)
    }

    fn test(self, test: &Test) -> String {
        let tests = |tests: &[Test]| tests.iter().map(|test| self.test(test)).collect();
        match test {
            Test::Constant(value) => format!("{value:?}"),
            Test::Flag(operand) => self.operand(*operand),
            Test::Equal(a, b) => node("=", true, vec![self.operand(*a), self.operand(*b)]),
            Test::Compare(relation @ (Relation::Greater | Relation::GreaterEq), a, b) => {
                node(relation.reversed(), false, vec![self.number(b), self.number(a)])
            }
            Test::Compare(relation, a, b) => {
                node(relation, relation.reversed() == *relation, vec![self.number(a), self.number(b)])
            }
            Test::Not(test) => node("not", false, vec![self.test(test)]),
            Test::IfNull(test, truth) => node(truth, false, vec![self.test(test)]),
            Test::All(all) => node("all", true, tests(all)),
            Test::Any(any) => node("any", true, tests(any)),
            Test::Fallback(id) => format!("fallback {id} {}", self.swapped),
        }
    }

    fn number(self, number: &Number) -> String {
        match number {
            Number::Constant(value) => format!("{value:?}"),
            Number::Value(operand) => self.operand(*operand),
            Number::Score => "score".to_owned(),
            Number::Texts(measure, a, b) => node(measure, true, vec![self.operand(*a), self.operand(*b)]),
            Number::Sets(measure, _, a, b) => {
                node(measure, measure.is_symmetric(), vec![self.operand(*a), self.operand(*b)])
            }
            Number::Wording(_, a, b) => node("wording", true, vec![self.operand(*a), self.operand(*b)]),
            Number::Words(measure, _, a, b) => node(measure, false, vec![self.operand(*a), self.operand(*b)]),
            Number::Numbers(measure, a, b) => node(measure, true, vec![self.number(a), self.number(b)]),
            Number::Arithmetic(op, a, b) => {
                let commutes = !matches!(op, Arithmetic::Subtract | Arithmetic::Divide | Arithmetic::Coalesce);
                node(op, commutes, vec![self.number(a), self.number(b)])
            }
            Number::Case(branches, otherwise) => {
                let branches = branches.iter().flat_map(|(test, value)| [self.test(test), self.number(value)]);
                node("case", false, branches.chain([self.number(otherwise)]).collect())
            }
            Number::Fallback(id) => format!("fallback {id} {}", self.swapped),
        }
    }
}

fn node(name: impl std::fmt::Debug, commutes: bool, mut parts: Vec<String>) -> String {
    if commutes {
        parts.sort();
    }
    format!("{name:?}({})", parts.join(","))
}
