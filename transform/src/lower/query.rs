//! `select`: the columns, and `distinct`, `order by` and `limit`.

use hil_lang::Span;
use hil_lang::ast::{self, ExprKind, Mapping, QueryBody};

use super::from::{Joined, join_all};
use super::{fuse, group};
use crate::bind::{Aggregates, Binder, Selected};
use crate::compiler::Compiler;
use crate::expr::{Direction, Expr, Op};
use crate::failure::{Result, all, both, error, fail};
use crate::plan::{Aggregator, Check, Operator, Report};
use crate::query::Query;
use crate::relation::{Hidden, Relation, SOURCE, SourceNames};
use crate::types::{Field, Type};

/// What marks the parts of an index's key among the columns of its rules.
pub const INDEX_KEY_PREFIX: &str = "![";

/// The rows of one rule of the relation `name`.
pub fn lower(compiler: &Compiler, name: &str, query: &ast::Query, index_key: &[ast::Named]) -> Result<Relation> {
    compiler.at(Span { end: query.span.start + "select".len(), ..query.span }, || match &query.body {
        QueryBody::Mapping(mapping) => self::mapping(compiler, name, query, mapping, index_key),
        QueryBody::Fuse(body) => fuse::lower(compiler, name, query, body, index_key, Report::Golden),
    })
}

/// Everything that a query takes from the rows of a plan.
pub(super) struct Projection {
    pub columns: Vec<Selected>,
    /// Each with whether it descends.
    pub order: Vec<(Expr, bool)>,
    pub distinct: bool,
    pub limit: Option<usize>,
}

/// Where the rows of a query come from.
pub(super) struct Provenance {
    /// Their `_source`, `_key` and row number; `None` makes the relation its own source.
    pub hidden: Option<[Expr; 3]>,
    pub sources: SourceNames,
    /// What orders the rows, unless the plan has kept them in order.
    pub position: Option<Expr>,
}

impl Projection {
    pub fn of(columns: Vec<Selected>) -> Self {
        Self { columns, order: Vec::new(), distinct: false, limit: None }
    }

    pub fn bind(binder: &mut Binder, query: &ast::Query, index_key: &[ast::Named]) -> Result<Self> {
        let key = all(index_key.iter().map(|ast::Named { name, value }| {
            Ok(Selected {
                name: format!("{INDEX_KEY_PREFIX}{}", name.text),
                value: binder.value(value)?,
                span: name.span,
                starred: false,
            })
        }));
        let (mut columns, key) = both(binder.select(&query.items), key)?;
        binder.preferred = named(&columns);
        let order = all(query.order_by.iter().map(|key| {
            let value = by_name_or_place(binder, &key.value, &columns)?;
            Ok((binder.order_key(value)?, key.descending))
        }));
        binder.preferred.clear();
        columns.extend(key);
        let limit = query.limit.as_ref().map(|limit| Binder::new(binder.compiler).count(limit, 0)).transpose()?;
        Ok(Self { columns, order: order?, distinct: query.distinct, limit })
    }

    /// Rewrites every expression, given the name of its column if it is one.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(&Expr, Option<&str>) -> Result<Expr>) -> Result<()> {
        for column in &mut self.columns {
            column.value = rewrite(&column.value, Some(&column.name)).map_err(|failure| failure.at(column.span))?;
        }
        for (key, _) in &mut self.order {
            *key = rewrite(key, None)?;
        }
        Ok(())
    }

    pub fn finish(self, compiler: &Compiler, name: &str, rows: Query, provenance: Provenance) -> Relation {
        let Provenance { hidden, mut sources, position } = provenance;
        if let Some(source) = self.columns.iter().find(|column| column.name == SOURCE).map(|column| &column.value)
            && hidden.as_ref().is_none_or(|passed| passed[0] != *source)
        {
            sources = source.as_text().map_or(SourceNames { known: Vec::new(), open: true }, SourceNames::one);
        }
        let fields: Vec<Field> =
            self.columns.iter().map(|column| Field::new(&column.name, column.value.ty.clone())).collect();
        let mut exprs: Vec<Expr> = self
            .columns
            .iter()
            .map(|column| column.value.clone())
            .chain(hidden.clone().into_iter().flatten())
            .collect();
        let width = exprs.len();
        let descending: Vec<bool> =
            self.order.iter().map(|(_, descending)| *descending).chain(position.as_ref().map(|_| false)).collect();
        exprs.extend(self.order.into_iter().map(|(key, _)| key).chain(position));

        let mut rows = rows.project(&exprs);
        if self.distinct {
            rows = first_of_each(rows, fields.len());
        }
        // A query with a limit has a position, and so is sorted.
        if !descending.is_empty() {
            rows = rows.sort((width..).zip(descending.into_iter().map(Direction::nulls_last)).collect(), self.limit);
        }
        let kept = rows.column_exprs();
        let table = rows.project(&kept[..width]).collect(compiler);
        let mut relation = match &hidden {
            Some(_) => Relation::new(name, fields, sources, table.id),
            None => Relation { sources, ..compiler.standalone(name, fields, &table) },
        };
        for (place, selected) in self.columns.iter().enumerate() {
            let Some(column) = Hidden::named(&selected.name).map(|hidden| relation.hidden(hidden)) else { continue };
            let mut exprs = relation.table.exprs();
            exprs[column] = exprs[place].clone().into_text();
            let table = Query::scan(&relation.table, 0).project(&exprs).collect(compiler);
            let check = Check::NotNull { column, name: selected.name.clone(), relation: name.to_owned() };
            relation.table.id = compiler.add_at(selected.span, Operator::Check(table.id, check), table.types).id;
        }
        relation
    }
}

fn named(columns: &[Selected]) -> Vec<(String, Expr)> {
    columns.iter().map(|column| (column.name.clone(), column.value.clone())).collect()
}

/// An expression, or the number of a column of the `select`.
fn by_name_or_place(binder: &mut Binder, syntax: &ast::Expr, columns: &[Selected]) -> Result<Expr> {
    let ExprKind::Int(number) = syntax.kind else { return binder.value(syntax) };
    let column = usize::try_from(number - 1).ok().and_then(|place| columns.get(place));
    Ok(column.ok_or_else(|| error(format!("the `select` has no column {number}"), syntax.span))?.value.clone())
}

/// Of the rows that agree on the first `keys` columns, the one that comes first by the last column.
fn first_of_each(rows: Query, keys: usize) -> Query {
    let first = Aggregator::FirstBy(rows.slots().last().unwrap_or_default());
    let others = rows.slots().zip(rows.column_exprs()).skip(keys);
    let aggregates: Vec<_> = others.map(|(slot, column)| first.clone().of(slot, column.ty)).collect();
    rows.aggregate(keys, aggregates)
}

fn mapping(
    compiler: &Compiler,
    name: &str,
    query: &ast::Query,
    mapping: &Mapping,
    index_key: &[ast::Named],
) -> Result<Relation> {
    let mut binder = Binder::at(compiler, query.span);
    let joined = super::from::bind(&mut binder, mapping)?;
    binder.aggregates = if mapping.group_by.is_empty() { Aggregates::OverAll } else { Aggregates::OverGroup };
    let (Joined { steps, conditions }, mut projection) = both(joined, Projection::bind(&mut binder, query, index_key))?;
    binder.fallbacks = named(&projection.columns);
    let having = mapping.having.as_ref().map(|having| binder.condition(having)).transpose()?;
    binder.aggregates = Aggregates::Refused;
    let keys =
        all(mapping.group_by.iter().map(|key| match by_name_or_place(&mut binder, key, &projection.columns)? {
            value if value.has_aggregate() => fail(error("an aggregate cannot be grouped by", key.span)),
            value => Ok(value),
        }))?;

    let rows = join_all(&mut binder, steps, conditions)?;
    let mut positions: Vec<Expr> = binder.items.iter().map(|item| item.position()).collect();
    let position = match positions.len() {
        0 => Expr::int(1),
        1 => positions.remove(0),
        _ => Expr::new(Op::SortKey, positions, Type::Bytes),
    };
    let values =
        projection.columns.iter().map(|column| &column.value).chain(projection.order.iter().map(|(key, _)| key));
    if !keys.is_empty() || having.is_some() || values.into_iter().any(Expr::has_aggregate) {
        let (rows, provenance) = group::lower(&binder, name, rows, keys, having, position, &mut projection)?;
        return Ok(projection.finish(compiler, name, rows, provenance));
    }

    // Where an outer join leaves the first relation's row out, the next one's stands in.
    let is_outer = mapping.from.iter().any(|item| matches!(item.join, ast::JoinKind::Right | ast::JoinKind::Full));
    let owners: Vec<_> = binder
        .items
        .iter()
        .filter(|item| item.relation().is_some())
        .take(if is_outer { usize::MAX } else { 1 })
        .collect();
    let hidden = |hidden| owners.iter().filter_map(|item| item.hidden(hidden)).reduce(Expr::or_else);
    let hidden =
        Hidden::ALL.into_iter().map(hidden).collect::<Option<Vec<_>>>().and_then(|hidden| hidden.try_into().ok());
    let mut sources = if owners.is_empty() { SourceNames::one(name) } else { SourceNames::default() };
    owners.iter().filter_map(|item| item.relation()).for_each(|relation| sources.merge(&relation.sources));
    let own_source = projection.columns.iter().find(|column| column.name == SOURCE).map(|column| column.value.clone());
    let own_source = own_source.or_else(|| owners.first()?.hidden(Hidden::Source));
    for column in projection
        .columns
        .iter_mut()
        .filter(|column| column.name != SOURCE && binder.row_of(&column.value).first() != own_source.as_ref())
    {
        column.value.ty.detach();
    }
    // Unnesting keeps rows in order, and a join does not.
    let is_in_order =
        binder.items.iter().map(|item| item.relation().is_some()).eq((0..binder.items.len()).map(|place| place == 0))
            && !owners.is_empty()
            && !query.distinct
            && query.order_by.is_empty()
            && query.limit.is_none();
    Ok(projection.finish(
        compiler,
        name,
        rows,
        Provenance { hidden, sources, position: (!is_in_order).then_some(position) },
    ))
}
