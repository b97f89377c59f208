//! `group by` and `having`.

use hil_lang::Diagnostic;

use super::query::{Projection, Provenance};
use crate::bind::{Binder, builtin};
use crate::expr::{Aggregate, Direction, Expr, Op, place_in};
use crate::failure::{Failure, Result};
use crate::plan::Aggregator;
use crate::query::Query;
use crate::relation::SourceNames;
use crate::types::Type;

/// `expr` over the rows after grouping: each of `keys` becomes its column, and `other` stands in for each aggregate
/// and each remaining column.
pub(super) fn regroup(expr: &Expr, keys: &[Expr], other: &mut dyn FnMut(&Expr) -> Result<Expr>) -> Result<Expr> {
    if let Some(place) = keys.iter().position(|key| key == expr) {
        return Ok(Expr::column(place, expr.ty.clone()));
    }
    let args = match expr.op {
        Op::Column(_) | Op::Aggregate(_) => return other(expr),
        // A group has no one row for a reading to name.
        _ if expr.op.reads_text() => &expr.args[..1],
        _ => &expr.args[..],
    };
    Ok(Expr::new(
        expr.op.clone(),
        args.iter().map(|arg| regroup(arg, keys, other)).collect::<Result<Vec<_>>>()?,
        expr.ty.clone(),
    ))
}

/// The values of several columns as one `_key`.
pub(super) fn joined_key(parts: impl IntoIterator<Item = Expr>) -> Result<Expr> {
    let mut parts: Vec<Expr> = parts.into_iter().map(Expr::into_text).collect();
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    let escape = |part: Expr, special: &str| {
        builtin("replace", [part, Expr::text(special), Expr::text(&format!("\\{special}"))], Type::text())
    };
    let parts = parts.into_iter().map(|part| escape(escape(part, "\\")?, "|")).collect::<Result<Vec<_>>>()?;
    builtin("||", itertools::intersperse(parts, Expr::text("|")).collect::<Vec<_>>(), Type::text())
}

/// Groups the rows of `rows`, and rewrites `projection` to read the groups.
pub(super) fn lower(
    binder: &Binder,
    name: &str,
    rows: Query,
    keys: Vec<Expr>,
    having: Option<Expr>,
    position: Expr,
    projection: &mut Projection,
) -> Result<(Query, Provenance)> {
    let first_row = Expr::new(Op::Aggregate(Aggregate::Min), [position.clone()], position.ty.clone());
    let mut aggregates = vec![first_row];
    let mut other = |expr: &Expr| match expr.op {
        Op::Aggregate(_) => Ok(collected(keys.len() + place_in(&mut aggregates, expr.clone()), expr, &position)),
        _ => Err(ungrouped(binder, expr)),
    };
    projection.rewrite(|expr, _| regroup(expr, &keys, &mut other))?;
    let having = having.map(|having| regroup(&having, &keys, &mut other)).transpose()?;

    let inputs: Vec<Expr> =
        keys.iter().cloned().chain(aggregates.iter().map(|aggregate| input(aggregate, &position))).collect();
    let functions = aggregates.iter().zip(keys.len()..).map(|(aggregate, slot)| {
        let ty = inputs[slot].ty.clone();
        match &aggregate.op {
            Op::Aggregate(Aggregate::User(function)) => {
                Aggregator::Registered(function.clone()).of(slot, aggregate.ty.clone())
            }
            Op::Aggregate(Aggregate::Count) => Aggregator::Count.of(slot, Type::Int),
            Op::Aggregate(Aggregate::Min) => Aggregator::Min.of(slot, ty),
            Op::Aggregate(Aggregate::Max) => Aggregator::Max.of(slot, ty),
            _ => Aggregator::List.of(slot, Type::list(ty)),
        }
    });
    let rows = rows.project(&inputs).aggregate(keys.len(), functions.collect()).filter(having.into_iter().collect());

    let parts = keys
        .iter()
        .enumerate()
        .map(|(slot, key)| Expr::column(slot, key.ty.clone()).into_text().or_else(Expr::text("\\N")));
    let key = if keys.is_empty() { Expr::text("1") } else { joined_key(parts)? };
    let hidden = Some([Expr::text(name), key, Expr::null(Type::Int)]);
    Ok((
        rows,
        Provenance { hidden, sources: SourceNames::one(name), position: Some(Expr::column(keys.len(), position.ty)) },
    ))
}

/// DataFusion's ordered `array_agg` is very slow, so values are gathered with their positions and sorted after.
fn input(aggregate: &Expr, position: &Expr) -> Expr {
    let value = aggregate.args[0].clone();
    match aggregate.op {
        Op::Aggregate(Aggregate::Collect { ordered: true }) => {
            Expr::record(vec![("value".into(), value), ("position".into(), position.clone())])
        }
        _ => value,
    }
}

/// The value of `aggregate`, given the slot of what was gathered for it.
fn collected(slot: usize, aggregate: &Expr, position: &Expr) -> Expr {
    // It is closed, and so cannot hide a variable of the script's.
    const ROW: usize = usize::MAX;
    if aggregate.op != Op::Aggregate(Aggregate::Collect { ordered: true }) {
        return Expr::column(slot, aggregate.ty.clone());
    }
    let row = Expr::new(Op::Variable(ROW), [], input(aggregate, position).ty);
    let fields = [0, 1].map(|place| {
        let field = row.clone().field(place);
        let ty = Type::list(field.ty.clone());
        Expr::new(Op::Map(ROW), [Expr::column(slot, Type::list(row.ty.clone())), field], ty)
    });
    Expr::new(Op::Sort(vec![Direction::default()]), fields, aggregate.ty.clone())
}

fn ungrouped(binder: &Binder, column: &Expr) -> Failure {
    let named = binder.items.iter().flat_map(|item| item.content()).find(|(_, value)| value.slots() == column.slots());
    let name = named.map_or_else(|| "this column".to_owned(), |(name, _)| format!("`{name}`"));
    Diagnostic::error(format!("{name} can have several values in one group"))
        .hint("add it to `group by`, or put it inside an aggregate such as `max`")
        .into()
}
