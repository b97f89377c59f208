//! `resolve(column, function, …)` in a fusion.

use hil_fusion::resolve::Function as Resolver;
use hil_lang::Span;
use hil_lang::ast::{self, ExprKind, Name};
use hil_lang::names::function_key;
use hil_matcher::program::Relation as Comparison;
use itertools::Itertools;

use super::aggregate::{Summary, Values};
use super::call::check_arity;
use super::population::TextKind;
use super::{Binder, Bound, builtin};
use crate::NodeId;
use crate::expr::{Aggregate, Expr, Op};
use crate::failure::{Result, all, error, fail};
use crate::reading::Target;
use crate::reading::profile::Kind;
use crate::relation::{Hidden, SourceNames};
use crate::types::Type;

/// The resolvers that look at more of a row than the value.
pub(super) const ROW_FUNCTIONS: [&str; 12] = [
    "most_complete",
    "most_recent",
    "choose",
    "choose_depending",
    "choose_where",
    "trust",
    "by_meaning",
    "without_typos",
    "without_swaps",
    "in_full",
    "best_written",
    "distinct_value",
];

/// What `resolve` needs to know of its fusion.
#[derive(Clone)]
pub struct Fusing {
    pub keep_all: bool,
    /// The names in `fuse from`.
    pub relations: Vec<String>,
    /// Which of those each row is from.
    pub place: Expr,
    pub sources: SourceNames,
    /// Those that `choose` names, where only the rows can say whether they exist.
    pub named_sources: Vec<Name>,
}

/// The functions so far, and the columns that they read, of which the value is the first.
#[derive(Clone)]
pub(super) struct Chain {
    functions: Vec<(Resolver, String, Option<NodeId>)>,
    columns: Vec<Expr>,
}

impl Chain {
    pub fn value(&self) -> &Expr {
        &self.columns[0]
    }

    /// The candidates' values of `value`, for a chain that ends in [`Resolver::Collect`].
    pub fn collected(&self, value: Expr) -> Expr {
        let ty = Type::list(value.ty.clone());
        let columns: Vec<Expr> = [value].into_iter().chain(self.columns[1..].iter().cloned()).collect();
        Expr::new(Op::Aggregate(Aggregate::Resolve(self.functions.clone())), columns, ty)
    }
}

impl Binder<'_> {
    pub(super) fn resolve(&mut self, arguments: &[ast::Expr], span: Span) -> Result<Expr> {
        let Some(fusing) = self.fusing.clone() else {
            return fail(
                error("`resolve` works only in the `select` of a fusion", span).hint("write `fuse from … fuse by (…)`"),
            );
        };
        check_arity("resolve", arguments.len(), 1..=usize::MAX)?;
        let value = self.value(&arguments[0])?;
        if value.has_aggregate() || !value.free_variables().is_empty() {
            return fail(error("this `resolve` cannot be inside another, or inside a loop over a list", span));
        }
        let is_identity = [Hidden::Source, Hidden::Key]
            .into_iter()
            .any(|hidden| self.items[0].hidden(hidden).as_ref() == Some(&value));
        let collect = Resolver::Collect { keep_all: fusing.keep_all || is_identity };
        let mut chain = Chain { functions: Vec::new(), columns: vec![value] };
        for (place, syntax) in arguments.iter().enumerate().skip(1) {
            let (name, extra) = match &syntax.kind {
                ExprKind::Name(text) => (Name { text: text.clone(), span: syntax.span }, &[][..]),
                ExprKind::Call { name, arguments, distinct: false } => (name.clone(), &arguments[..]),
                _ => {
                    return fail(error(
                        "expected a resolution function, such as `vote` or `most_recent(updated)`",
                        syntax.span,
                    ));
                }
            };
            let combined = self
                .link_of_chain(&mut chain, &name, extra, &fusing, &collect)
                .map_err(|failure| failure.at(syntax.span))?;
            let ends = combined.is_some() || matches!(chain.functions.last(), Some((Resolver::Escalate, ..)));
            if let Some(next) = arguments.get(place + 1).filter(|_| ends) {
                return fail(error(
                    format!("nothing can follow `{}`, which leaves no candidates to choose from", name.text),
                    next.span,
                ));
            }
            if let Some(combined) = combined {
                return Ok(combined);
            }
        }
        if chain.functions.is_empty() {
            chain.functions.push((Resolver::Coalesce, "coalesce".to_owned(), None));
        }
        let ty = chain.value().ty.clone();
        Ok(Expr::new(Op::Aggregate(Aggregate::Resolve(chain.functions)), chain.columns, ty))
    }

    /// Adds a function to the chain. If it combines the candidates, returns its result.
    fn link_of_chain(
        &mut self,
        chain: &mut Chain,
        name: &Name,
        extra: &[ast::Expr],
        fusing: &Fusing,
        collect: &Resolver,
    ) -> Result<Option<Expr>> {
        let key = function_key(&name.text);
        let label = super::function_names()
            .into_iter()
            .find(|known| function_key(known) == key)
            .unwrap_or(&name.text)
            .to_owned();
        if let Some(function) = self.user_function(name) {
            chain.functions.push((collect.clone(), function.name.text.clone(), None));
            let candidates = Bound::Value(chain.collected(chain.value().clone()));
            let arguments =
                all([Ok(candidates)].into_iter().chain(extra.iter().map(|argument| self.argument(argument))))?;
            return self.expand(function, arguments, name.span).map(Some);
        }
        if let Some(function) = self.registered(name).filter(|function| function.takes_many()) {
            check_arity(function.name(), extra.len(), 0..=0)?;
            chain.functions.push((collect.clone(), function.name().to_owned(), None));
            return self.registered_summary(function, &Values::Candidates(chain.clone())).map(Some);
        }
        if let Some(resolver) = self.meaning_function(name, extra, &mut chain.columns)? {
            chain.functions.push((resolver, label, None));
            return Ok(None);
        }
        let column = chain.columns.len();
        let ((resolver, reads), taxonomy) = match Summary::named(&name.text) {
            Some(summary) => {
                check_arity(&label, extra.len(), summary.arity().start() - 1..=summary.arity().end() - 1)?;
                let Some((resolver, taxonomy)) = self.picker(summary, extra, column)? else {
                    chain.functions.push((collect.clone(), label, None));
                    return self.summarise(summary, &Values::Candidates(chain.clone()), extra).map(Some);
                };
                if !extra.is_empty() {
                    chain.columns[0] = chain.value().clone().into_text();
                }
                let is_keyed = matches!(resolver, Resolver::Least(_) | Resolver::Greatest(_));
                ((resolver, is_keyed.then(|| self.pick_key(summary, chain.value().clone())).transpose()?), taxonomy)
            }
            None => (self.row_function(name, extra, chain.value(), column, fusing)?, None),
        };
        chain.functions.push((resolver, label, taxonomy));
        chain.columns.extend(reads);
        Ok(None)
    }

    /// `None` unless it is one of those that go by what values mean. What it reads is added to `columns`.
    fn meaning_function(
        &mut self,
        name: &Name,
        extra: &[ast::Expr],
        columns: &mut Vec<Expr>,
    ) -> Result<Option<Resolver>> {
        let arity = |allowed| check_arity(&name.text, extra.len(), allowed);
        let mut read = |value: Expr| {
            columns.push(value);
            columns.len() - 1
        };
        let lower = |binder: &mut Self, value: Expr| binder.call_builtin_named("lower", vec![value.into_text()]);
        Ok(Some(match function_key(&name.text).as_str() {
            "bymeaning" => {
                arity(1..=1)?;
                Resolver::ByMeaning(read(self.value(&extra[0])?.into_text()))
            }
            "withouttypos" => {
                arity(0..=2)?;
                let (mut numbers, mut texts): (Vec<_>, Vec<_>) =
                    self.values(extra)?.into_iter().partition(|value| value.ty.is_numeric());
                if numbers.len() > 1 || texts.len() > 1 {
                    return fail(error("`without_typos` takes one text and one number at most", name.span));
                }
                let context = texts.pop().map(|text| lower(self, text)).transpose()?;
                Resolver::WithoutTypos { context: context.map(&mut read), prior: numbers.pop().map(read) }
            }
            "withoutswaps" => {
                arity(2..=3)?;
                let [first, second] = [0, 1].map(|place| self.value(&extra[place]).and_then(|text| lower(self, text)));
                let pair = builtin("||", [first?, Expr::text("\t"), second?], Type::text())?;
                let prior =
                    extra.get(2).map(|prior| self.value(prior).and_then(|prior| self.convert(prior, Target::Number)));
                Resolver::WithoutSwaps { pair: read(pair), prior: prior.transpose()?.map(read) }
            }
            "infull" => {
                arity(0..=1)?;
                let forms = self
                    .values(extra)?
                    .pop()
                    .map(|forms| self.call_builtin_named("join", vec![forms, Expr::text(" ")]));
                Resolver::InFull(forms.transpose()?.map(read))
            }
            "bestwritten" => {
                arity(0..=1)?;
                Resolver::BestWritten(self.values(extra)?.pop().map(Expr::into_text).map(read))
            }
            "distinctvalue" => {
                arity(0..=2)?;
                let is_own = extra.first().map_or(Ok(Expr::bool(true)), |condition| self.condition(condition))?;
                let priority = match extra.get(1) {
                    None => 0,
                    Some(ast::Expr { kind: ExprKind::Int(priority), .. }) => *priority,
                    Some(other) => return fail(error("a priority is a whole number, such as 1", other.span)),
                };
                let is_own = read(Expr::new(Op::Case, [is_own, Expr::int(1), Expr::null(Type::Int)], Type::Int));
                Resolver::DistinctValue { is_own, priority }
            }
            _ => return Ok(None),
        }))
    }

    /// Another of [`ROW_FUNCTIONS`], with what it reads as the chain's `column`.
    fn row_function(
        &mut self,
        name: &Name,
        extra: &[ast::Expr],
        value: &Expr,
        column: usize,
        fusing: &Fusing,
    ) -> Result<(Resolver, Option<Expr>)> {
        let arity = |allowed| check_arity(&name.text, extra.len(), allowed);
        match function_key(&name.text).as_str() {
            "mostcomplete" => arity(0..=0).map(|()| (Resolver::MostComplete, None)),
            "mostrecent" => {
                arity(1..=1)?;
                let time = self.value(&extra[0])?;
                Ok((Resolver::Greatest(column), Some(self.order_key(time)?)))
            }
            "choose" => {
                arity(1..=usize::MAX)?;
                let tests = all(extra.iter().map(|source| self.is_from(source, fusing)))?;
                let ranks = tests
                    .into_iter()
                    .zip(0..)
                    .flat_map(|(test, rank)| [test, Expr::int(rank)])
                    .chain([Expr::null(Type::Int)]);
                Ok((Resolver::Least(column), Some(Expr::new(Op::Case, ranks.collect::<Vec<_>>(), Type::Int))))
            }
            "choosedepending" => {
                arity(1..=2)?;
                let mut values = self.values(extra)?;
                let other = values.remove(values.len() - 1);
                let Some(wanted) = values.pop() else { return Ok((Resolver::SameRowAs(column), Some(other))) };
                let has_it = self.compare(Comparison::Eq, other, wanted)?;
                Ok((Resolver::Greatest(column), Some(has_it.or_else(Expr::bool(false)))))
            }
            "choosewhere" => {
                arity(1..=1)?;
                Ok((Resolver::Greatest(column), Some(self.condition(&extra[0])?.or_else(Expr::bool(false)))))
            }
            "trust" => {
                arity(0..=0)?;
                let written = value.clone().into_text();
                // Only the source knows its day-month order, so dates are brought to one spelling here.
                let as_date = |binder: &mut Self| {
                    Result::Ok(
                        binder.convert(value.clone(), Target::Timestamp(None))?.into_text().or_else(written.clone()),
                    )
                };
                let claim = match value.ty.is_text().then(|| self.kind(value)).transpose()? {
                    Some(TextKind::Known(Some(Kind::Dates))) => as_date(self)?,
                    Some(TextKind::Pending(kind)) => {
                        Expr::new(Op::IfDates(kind), [as_date(self)?, written], Type::text())
                    }
                    _ => written,
                };
                Ok((Resolver::Trust(column), Some(claim)))
            }
            _ => {
                let known = self
                    .compiler
                    .script
                    .function_names()
                    .chain(Summary::names().chain(ROW_FUNCTIONS).map(|name| name as &str));
                fail(
                    error(format!("there is no resolution function `{}`", name.text), name.span)
                        .suggest(&name.text, known),
                )
            }
        }
    }

    /// Whether a row is from a source, or from a relation in `fuse from`.
    fn is_from(&mut self, syntax: &ast::Expr, fusing: &Fusing) -> Result<Expr> {
        let name = if let ExprKind::Name(name) = &syntax.kind { name.clone() } else { self.constant_text(syntax)? };
        let is_known = fusing.sources.known.contains(&name);
        if let Some(place) = fusing.relations.iter().position(|relation| *relation == name).filter(|_| !is_known) {
            return Ok(fusing.place.clone().compare(Comparison::Eq, Expr::int(place as i64)));
        }
        if !is_known && !fusing.sources.open {
            return fail(SourceNames::unknown(&name, fusing.sources.known.iter().unique()).at(syntax.span));
        }
        if let Some(fusing) = self.fusing.as_mut().filter(|_| !is_known) {
            fusing.named_sources.push(Name { text: name.clone(), span: syntax.span });
        }
        let source = self.items[0].hidden(Hidden::Source).unwrap_or_else(|| Expr::null(Type::text()));
        Ok(source.compare(Comparison::Eq, Expr::text(&name)))
    }
}
