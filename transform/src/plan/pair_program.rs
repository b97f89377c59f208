//! Splitting conditions on two records into columns computed once per record, and a program over those.

use hil_matcher::blocking::{Key, KeyKind};
use hil_matcher::measure::NumericMeasure;
use hil_matcher::program::{
    self, Arithmetic, Model, Number, Operand, Program, Relation as Comparison, Score, Side, Test,
};
use hil_matcher::{Limit, LinkPlan, Ranking};
use serde::{Deserialize, Serialize};

use super::link::{self, BlockKey, Link, Scoring};
use crate::expr::{Expr, Late, Literal, Measure, Op, place_in};
use crate::types::Type;

/// A link as the matcher runs it.
pub struct PairProgram {
    pub plan: LinkPlan,
    /// The columns of its one or two tables, over those of their records.
    pub features: Vec<Vec<Expr>>,
    pub fallbacks: Fallbacks,
}

/// What the program leaves to expressions. Column `i` of each is `inputs[i]`, where `None` is the score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fallbacks {
    pub exprs: Vec<Expr>,
    pub inputs: Vec<Option<Operand>>,
}

impl Link {
    /// Unless its expressions are resolved, the program is only fit to be checked.
    pub fn program(&self) -> PairProgram {
        let mut compiler = PairCompiler::new(self);
        let keys = self.keys.iter().map(|key| compiler.key(key)).collect();
        let score = self.score.as_ref().map(|scoring| match scoring {
            Scoring::Formula(formula) => Score::Formula(compiler.number(formula)),
            Scoring::Model { comparisons, prior } => {
                let comparisons = comparisons.iter().map(|comparison| compiler.levels(comparison)).collect();
                Score::Model(Model { comparisons, prior: *prior })
            }
        });
        let rules = self.rules.iter().map(|(_, rule)| compiler.test(rule)).collect();
        let checks = self.checks.iter().map(|check| compiler.test(check)).collect();
        let program =
            Program { score, rules, checks, review: self.review.as_ref().map(|review| compiler.test(review)) };
        let ranking = self.best.as_ref().map(|best| Ranking {
            count: best.count,
            lead: best.lead,
            rivals_by: best.rivals_by.as_ref().map(|value| compiler.feature(value, Side::Right).column),
            decisions: Vec::new(),
        });
        let limit = self.cardinality.map(|cardinality| Limit { cardinality, exempt_rule: self.exempt_rule });
        let PairCompiler { features, fallbacks, .. } = compiler;
        PairProgram { plan: LinkPlan { program, keys, limit, ranking }, features, fallbacks }
    }

    /// The one record that `expr` depends on. A constant counts as the left one's.
    pub fn side(&self, expr: &Expr) -> Option<Side> {
        let slots = expr.slots();
        let side = [Side::Left, Side::Right]
            .into_iter()
            .find(|&side| slots.iter().all(|slot| self.slots[side as usize].contains(slot)));
        side.filter(|_| expr.free_variables().is_empty())
    }
}

pub(crate) struct PairCompiler<'a> {
    link: &'a Link,
    features: Vec<Vec<Expr>>,
    fallbacks: Fallbacks,
}

/// A table that is yet to be counted has nothing in it.
fn known_or_empty<T: Default>(table: &Late<T>) -> std::sync::Arc<T> {
    table.known().cloned().unwrap_or_default()
}

impl<'a> PairCompiler<'a> {
    pub fn new(link: &'a Link) -> Self {
        Self {
            link,
            features: vec![Vec::new(); if link.is_one_table { 1 } else { 2 }],
            fallbacks: Fallbacks::default(),
        }
    }

    fn side(&self, expr: &Expr) -> Option<Side> {
        self.link.side(expr)
    }

    fn key(&mut self, key: &BlockKey) -> Key {
        let part = |part: &[Expr; 2]| {
            let sides = part.clone().map(Expr::without_order_key);
            let ordered = sides[0].ty.unite(&sides[1].ty).filter(|_| matches!(key.kind, KeyKind::Window(_)));
            let column = |side: Side| {
                let value = sides[side as usize].clone();
                let texts = if value.ty.element().is_some() { Type::list(Type::text()) } else { Type::text() };
                self.feature(&value.cast(ordered.as_ref().unwrap_or(&texts)), side).column
            };
            [Side::Left, Side::Right].map(column).into()
        };
        Key { parts: key.parts.iter().map(part).collect(), kind: key.kind }
    }

    pub fn levels(&mut self, comparison: &link::Comparison) -> program::Comparison {
        let level = |level: &link::Level| program::Level {
            test: self.test(&level.condition),
            weight: level.weight,
            by_frequency: level.by_frequency,
        };
        let levels = comparison.levels.iter().map(level).collect();
        let operands = |[left, right]: &[Expr; 2]| (self.feature(left, Side::Left), self.feature(right, Side::Right));
        program::Comparison {
            subject: comparison.subject.as_ref().map(operands),
            levels,
            otherwise: comparison.otherwise,
            by_degree: comparison.by_degree,
            floors_frequency: comparison.has_role,
            frequencies: None,
            counts: None,
        }
    }

    /// The column that holds `expr` for the records of `side`.
    fn feature(&mut self, expr: &Expr, side: Side) -> Operand {
        let slots = &self.link.slots[side as usize];
        let value = expr.renumber(|slot| slots.iter().position(|&other| other == slot).unwrap_or(slot));
        Operand {
            side,
            column: place_in(&mut self.features[if self.link.is_one_table { 0 } else { side as usize }], value),
        }
    }

    fn operands(&mut self, args: &[Expr]) -> Option<(Operand, Operand)> {
        let (a, b) = (self.side(&args[0])?, self.side(&args[1])?);
        Some((self.feature(&args[0], a), self.feature(&args[1], b)))
    }

    fn test(&mut self, expr: &Expr) -> Test {
        match (&expr.op, self.side(expr)) {
            (Op::Literal(literal), _) => {
                Test::Constant(if let Literal::Bool(truth) = literal { Some(*truth) } else { None })
            }
            (_, Some(side)) => Test::Flag(self.feature(expr, side)),
            (Op::Not, _) => Test::Not(Box::new(self.test(&expr.args[0]))),
            (Op::And, _) => Test::All(expr.args.iter().map(|arg| self.test(arg)).collect()),
            (Op::Or, _) => Test::Any(expr.args.iter().map(|arg| self.test(arg)).collect()),
            (Op::Coalesce, _)
                if let [test, otherwise] = &expr.args[..]
                    && let Some(&Literal::Bool(truth)) = otherwise.as_literal() =>
            {
                Test::IfNull(Box::new(self.test(test)), truth)
            }
            (Op::Compare(comparison), _) => {
                self.comparison(*comparison, &expr.args).unwrap_or_else(|| Test::Fallback(self.fallback(expr)))
            }
            _ => Test::Fallback(self.fallback(expr)),
        }
    }

    fn comparison(&mut self, comparison: Comparison, args: &[Expr]) -> Option<Test> {
        let ty = &args[0].ty;
        // A long integer is exact only as text.
        if matches!(comparison, Comparison::Eq | Comparison::NotEq) && !ty.is_temporal() && *ty != Type::Number {
            let texts: Vec<Expr> = args.iter().cloned().map(Expr::into_text).collect();
            if let Some((a, b)) = self.operands(&texts) {
                let equal = Test::Equal(a, b);
                return Some(if comparison == Comparison::Eq { equal } else { Test::Not(Box::new(equal)) });
            }
        }
        let orders_integers =
            *ty == Type::Int && args.iter().all(|arg| arg.as_literal().is_none() && self.side(arg).is_some());
        (ty.is_numeric() && !orders_integers || ty.is_temporal())
            .then(|| Test::Compare(comparison, Box::new(self.number(&args[0])), Box::new(self.number(&args[1]))))
    }

    /// Of a number or a date.
    fn number(&mut self, expr: &Expr) -> Number {
        let as_number = || expr.clone().cast(&Type::Number);
        match (&expr.op, self.side(expr)) {
            (Op::Literal(Literal::Int(value)), _) => Number::Constant(Some(*value as f64)),
            (Op::Literal(Literal::Number(value)), _) => Number::Constant(Some(*value)),
            (Op::Literal(_), _) => Number::Constant(None),
            (Op::Cast, _) | (Op::ExactCast, None) if expr.args[0].ty == Type::Int && expr.ty == Type::Number => {
                self.number(&expr.args[0])
            }
            (_, Some(side)) => Number::Value(self.feature(&as_number(), side)),
            _ => self.of_both(expr).unwrap_or_else(|| Number::Fallback(self.fallback(&as_number()))),
        }
    }

    fn of_both(&mut self, expr: &Expr) -> Option<Number> {
        let args = &expr.args;
        let mut boxed = |arg: &Expr| Box::new(self.number(arg));
        Some(match &expr.op {
            Op::Column(_) => Number::Score,
            // The matcher works in floating point, which would round a long integer.
            Op::Arithmetic(op) if expr.ty == Type::Int => {
                let [a, b] = [&args[0], &args[1]].map(|arg| match arg.op {
                    Op::Literal(_) => boxed(arg),
                    _ => boxed(&Expr::new(Op::ExactCast, [arg.clone()], Type::Number)),
                });
                Number::Arithmetic(*op, a, b)
            }
            Op::Arithmetic(op) => Number::Arithmetic(*op, boxed(&args[0]), boxed(&args[1])),
            Op::Measure(Measure::Numbers(measure)) => Number::Numbers(*measure, boxed(&args[0]), boxed(&args[1])),
            Op::Call(function) if function.name() == "abs" => match *boxed(&args[0]) {
                Number::Arithmetic(Arithmetic::Subtract, a, b) => Number::Numbers(NumericMeasure::Distance, a, b),
                other => {
                    Number::Numbers(NumericMeasure::Distance, Box::new(other), Box::new(Number::Constant(Some(0.0))))
                }
            },
            Op::Coalesce => {
                *args.iter().map(boxed).reduce(|a, b| Box::new(Number::Arithmetic(Arithmetic::Coalesce, a, b)))?
            }
            Op::Case => {
                let otherwise = boxed(args.last()?);
                Number::Case(
                    args.chunks_exact(2).map(|branch| (self.test(&branch[0]), self.number(&branch[1]))).collect(),
                    otherwise,
                )
            }
            Op::Measure(Measure::Texts(measure)) => self.operands(args).map(|(a, b)| Number::Texts(*measure, a, b))?,
            Op::Measure(Measure::Sets(measure, corpus)) => {
                self.operands(args).map(|(a, b)| Number::Sets(*measure, corpus.as_ref().map(known_or_empty), a, b))?
            }
            Op::Measure(Measure::Wording(vocabulary)) => {
                self.operands(args).map(|(a, b)| Number::Wording(known_or_empty(vocabulary), a, b))?
            }
            Op::Measure(Measure::Words(measure, index)) => {
                self.operands(args).map(|(a, b)| Number::Words(*measure, index.as_ref().map(known_or_empty), a, b))?
            }
            _ => return None,
        })
    }

    /// Even here, each part that depends on one record is worked out once for that record.
    fn fallback(&mut self, expr: &Expr) -> usize {
        let rest = expr.replace(&mut |node| {
            let input = match self.side(node) {
                _ if node.slots().is_empty() => return None,
                Some(side) => Some(self.feature(node, side)),
                None if matches!(node.op, Op::Column(_)) => None,
                None => return None,
            };
            Some(Expr::column(place_in(&mut self.fallbacks.inputs, input), node.ty.clone()))
        });
        place_in(&mut self.fallbacks.exprs, rest)
    }
}
