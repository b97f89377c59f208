//! Functions that make one value of many. Each serves a list, a group and `resolve` alike.

use std::ops::RangeInclusive;
use std::sync::Arc;

use hil_fusion::combine::Statistic;
use hil_fusion::resolve::Function as Resolver;
use hil_lang::{Diagnostic, ast};

use super::call::find;
use super::resolve::Chain;
use super::{Aggregates, Binder};
use crate::NodeId;
use crate::expr::{Aggregate, Expr, Late, Op};
use crate::failure::{Result, error, fail};
use crate::functions::Shape;
use crate::plan::Operator;
use crate::reading::Target;
use crate::types::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Summary {
    First,
    Min,
    Max,
    Longest,
    Shortest,
    Vote,
    Random,
    Escalate,
    MostAbstract,
    MostSpecific,
    Count,
    Statistic(Statistic),
    Concat,
    Group,
    CommonAncestor,
}

const SUMMARIES: &[(&[&str], Summary)] = &[
    (&["coalesce", "first"], Summary::First),
    (&["any"], Summary::First),
    (&["min"], Summary::Min),
    (&["max"], Summary::Max),
    (&["longest"], Summary::Longest),
    (&["shortest"], Summary::Shortest),
    (&["vote"], Summary::Vote),
    (&["random"], Summary::Random),
    (&["escalate"], Summary::Escalate),
    (&["most_abstract"], Summary::MostAbstract),
    (&["most_specific"], Summary::MostSpecific),
    (&["count"], Summary::Count),
    (&["sum"], Summary::Statistic(Statistic::Sum)),
    (&["avg", "mean"], Summary::Statistic(Statistic::Mean)),
    (&["median"], Summary::Statistic(Statistic::Median)),
    (&["var", "variance"], Summary::Statistic(Statistic::Variance)),
    (&["stddev"], Summary::Statistic(Statistic::StandardDeviation)),
    (&["concat"], Summary::Concat),
    (&["group"], Summary::Group),
    (&["common_ancestor"], Summary::CommonAncestor),
];

impl Summary {
    pub fn named(name: &str) -> Option<Self> {
        find(SUMMARIES, name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        SUMMARIES.iter().map(|(names, _)| names[0])
    }

    /// Counting the values themselves.
    pub fn arity(self) -> RangeInclusive<usize> {
        match self {
            Self::MostAbstract | Self::MostSpecific | Self::CommonAncestor => 2..=2,
            Self::Concat => 1..=2,
            _ => 1..=1,
        }
    }

    /// With several arguments, these names mean functions of one row.
    pub fn applies_to(self, arguments: &[ast::Expr]) -> bool {
        match self {
            Self::First | Self::Min | Self::Max => arguments.len() < 2,
            Self::Concat => matches!(arguments, [] | [_] | [_, ast::Expr { kind: ast::ExprKind::Text(_), .. }]),
            _ => true,
        }
    }
}

/// Where the many values are.
pub(super) enum Values {
    List(Expr),
    /// This value on each row of a group.
    Group(Expr),
    /// The candidates that a chain of resolvers has left.
    Candidates(Chain),
}

impl Binder<'_> {
    pub(super) fn grouped(&self, value: Expr, name: &str) -> Result<Values> {
        if value.ty == Type::Null {
            return Ok(Values::List(value.cast(&Type::list(Type::Null))));
        }
        if self.aggregates == Aggregates::Refused || value.has_aggregate() || !value.free_variables().is_empty() {
            let hint = match self.fusing {
                Some(_) => format!("in a fusion, write `resolve(column, {name})`"),
                None => "over the rows of a group it works only in `select`, `having` and `order by`, and not inside another".to_owned(),
            };
            return fail(
                Diagnostic::error(format!("`{name}` cannot go over rows here, and this is not a list")).hint(hint),
            );
        }
        Ok(Values::Group(value))
    }

    /// The list of what `of` makes of each value.
    pub(super) fn gather(
        &mut self,
        values: &Values,
        ordered: bool,
        of: impl FnOnce(&mut Self, Expr) -> Result<Expr>,
    ) -> Result<Expr> {
        match values {
            Values::List(list) => self.map(list.clone(), of),
            Values::Group(value) => {
                let value = of(self, value.clone())?;
                let ty = Type::list(value.ty.clone());
                Ok(Expr::new(Op::Aggregate(Aggregate::Collect { ordered }), [value], ty))
            }
            Values::Candidates(chain) => Ok(chain.collected(of(self, chain.value().clone())?)),
        }
    }

    pub(super) fn distinct_values(&mut self, values: &Values) -> Result<Expr> {
        let list = self.gather(values, true, |_, value| Ok(value))?;
        Ok(Expr::new(Op::Distinct, [list.clone()], list.ty))
    }

    /// The resolver of a summary that picks, given the number of the column for its [`Self::pick_key`]; and any taxonomy.
    pub(super) fn picker(
        &mut self,
        summary: Summary,
        extra: &[ast::Expr],
        key: usize,
    ) -> Result<Option<(Resolver, Option<NodeId>)>> {
        let resolver = match summary {
            Summary::First => Resolver::Coalesce,
            Summary::Min | Summary::Shortest => Resolver::Least(key),
            Summary::Max | Summary::Longest => Resolver::Greatest(key),
            Summary::Vote => Resolver::Vote,
            Summary::Random => Resolver::Random,
            Summary::Escalate => Resolver::Escalate,
            Summary::MostAbstract => Resolver::MostAbstract(Arc::default()),
            Summary::MostSpecific => Resolver::MostSpecific(Arc::default()),
            _ => return Ok(None),
        };
        Ok(Some((resolver, extra.first().map(|taxonomy| self.taxonomy(taxonomy)).transpose()?)))
    }

    /// What a summary that picks the least or greatest goes by.
    pub(super) fn pick_key(&mut self, summary: Summary, value: Expr) -> Result<Expr> {
        match summary {
            Summary::Longest | Summary::Shortest if value.ty.element().is_some() => {
                self.call_builtin_named("size", vec![value])
            }
            Summary::Longest | Summary::Shortest => self.call_builtin_named("length", vec![value.into_text()]),
            _ => self.order_key(value),
        }
    }

    /// `extra` are the arguments after the values.
    pub(super) fn summarise(&mut self, summary: Summary, values: &Values, extra: &[ast::Expr]) -> Result<Expr> {
        let as_text = |_: &mut Self, value: Expr| Ok(value.into_text());
        match (summary, values) {
            (Summary::Count, Values::Group(value)) => {
                return Ok(Expr::new(Op::Aggregate(Aggregate::Count), [value.clone()], Type::Int));
            }
            (Summary::Min | Summary::Max, Values::Group(value)) if value.ty.is_numeric() || value.ty.is_temporal() => {
                let aggregate = if summary == Summary::Min { Aggregate::Min } else { Aggregate::Max };
                return Ok(Expr::new(Op::Aggregate(aggregate), [value.clone()], value.ty.clone()));
            }
            _ => {}
        }
        if let Some((resolver, taxonomy)) = self.picker(summary, extra, 1)? {
            let mut lists = vec![
                self.gather(values, true, |_, value| Ok(if extra.is_empty() { value } else { value.into_text() }))?,
            ];
            if matches!(resolver, Resolver::Least(_) | Resolver::Greatest(_)) {
                lists.push(self.gather(values, true, |binder, value| binder.pick_key(summary, value))?);
            }
            let ty = lists[0].ty.element().cloned().unwrap_or(Type::Null);
            return Ok(Expr::new(Op::Pick(resolver, taxonomy), lists, ty));
        }
        match summary {
            Summary::Statistic(statistic) => {
                let (is_sum, mut given) = (statistic == Statistic::Sum, Type::Null);
                let numbers = self.gather(values, false, |binder, value| {
                    given = value.ty.clone();
                    if is_sum { binder.numeric(value) } else { binder.convert(value, Target::Number) }
                })?;
                let result = match given {
                    Type::Int if is_sum => Expr::new(Op::ExactSum, [numbers], Type::Int),
                    Type::Text(_) if is_sum => Expr::new(Op::ExactSum, [numbers], Type::Number),
                    _ => Expr::new(Op::Statistic(statistic), [numbers], Type::Number),
                };
                if !given.is_text() {
                    return Ok(result);
                }
                let amounts = self.gather(values, false, |_, value| Ok(value))?;
                Ok(Expr::new(Op::InOneCurrency(self.compiler.options.tally.clone()), [result, amounts], Type::Number))
            }
            Summary::Count => {
                let list = self.gather(values, false, |_, value| Ok(value))?;
                let present = self.map(list.clone(), |_, value| Ok(value.null_test().negated()))?;
                let ty = list.ty.clone();
                Ok(self
                    .call_builtin_named("size", vec![Expr::new(Op::Keep, [list, present], ty)])?
                    .or_else(Expr::int(0)))
            }
            Summary::Concat => {
                let arguments = [vec![self.distinct_values(values)?], self.values(extra)?].concat();
                self.call_builtin_named("join", arguments)
            }
            Summary::CommonAncestor => {
                let (taxonomy, texts) = (self.taxonomy(&extra[0])?, self.gather(values, false, as_text)?);
                Ok(Expr::new(
                    Op::CommonAncestor(Late::Pending(taxonomy)),
                    [self.fit(texts, Shape::Texts)?],
                    Type::text(),
                ))
            }
            _ => self.distinct_values(values),
        }
    }

    fn taxonomy(&mut self, syntax: &ast::Expr) -> Result<NodeId> {
        let relation = self.relation_argument(syntax)?;
        let columns = match (relation.find("child")?, relation.find("parent")?, &relation.content()[..]) {
            (Some(child), Some(parent), _) | (_, _, &[child, parent]) => [child, parent],
            _ => {
                return fail(error(format!("`{}` needs the columns `child` and `parent`", relation.name), syntax.span));
            }
        };
        let edges =
            self.compiler.view(&relation.table, columns.map(|column| relation.table.expr(column).into_text()).into());
        Ok(self.compiler.add_at(syntax.span, Operator::Taxonomy(edges.id), Vec::new()).id)
    }
}
