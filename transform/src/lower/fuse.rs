//! `fuse from … fuse by`, and its lineage, conflicts and accuracies.

use std::sync::Arc;

use hil_fusion::resolve::{Function, Fusion, Resolution, TieOrder};
use hil_lang::Diagnostic;
use hil_lang::ast::{self, FromSource, Query};
use hil_storage::held::Chunk;

use super::group::{joined_key, regroup};
use super::query::{Projection, Provenance};
use super::{from, reference};
use crate::bind::{Binder, Fusing, ItemKind, builtin};
use crate::expr::{Aggregate, Expr, Op, place_in};
use crate::failure::{Result, all, both, error, fail};
use crate::live::flow::Stage;
use crate::operators::fuse::{Fuse, Label, Report};
use crate::operators::unite::Unite;
use crate::plan::Plan;
use crate::relation::{Hidden, Relation, SourceNames};
use crate::rows::Rows;
use crate::script::Session;
use crate::types::{Field, Type};

const TRACE_COLUMNS: [&str; 5] = ["column", "value", "function", "source", "key"];

pub(crate) fn lower(
    session: &Session,
    name: &str,
    query: &Query,
    body: &ast::Fuse,
    index_key: &[ast::Named],
    report: Report,
) -> Result<Relation> {
    if matches!(report, Report::Lineage | Report::MergedLineage)
        && let Some((fields, batches)) = session.lineages.ask(query.span, report)
    {
        return Ok(Relation::standalone(name, fields, batches));
    }
    let parts = all(body.from.iter().map(|item| match &item.source {
        FromSource::Relation(relation) => reference::lower(session, relation),
        FromSource::Elements(list) => fail(error("`fuse from` takes relations", list.span)),
    }))?;
    let union = Arc::new(Relation::outer_union(
        &parts.iter().map(|part| part.name.as_str()).collect::<Vec<_>>().join(", "),
        &parts,
    )?);
    let mut binder = Binder::at(session, query.span);
    let aliases: Vec<_> = body.from.iter().filter_map(from::alias).collect();
    binder.add_item(&aliases, ItemKind::Relation(union.clone()))?;
    let place = binder.items[0].position();
    let filter = body.filter.as_ref().map(|filter| binder.condition(filter)).transpose();
    let on_order = all(body
        .on_order
        .iter()
        .map(|key| Ok((binder.value(&key.value).and_then(|value| binder.order_key(value))?, key.descending))));
    let ids = binder.values(&body.by);
    let relations = parts.iter().map(|part| part.name.clone()).collect();
    binder.fusing = Some(Fusing { keep_all: body.keep_all, relations, place: place.clone(), union: union.clone() });
    let ((filter, on_order), (ids, mut projection)) =
        both(both(filter, on_order), both(ids, Projection::bind(&mut binder, query, index_key)))?;

    let placed = (0..union.rows.types.len()).map(|column| union.rows.expr(column)).chain([Expr::int(0)]);
    let flow = union.flow.as_ref().filter(|_| parts.len() == 1).map(|flow| flow.then(Stage::Project(placed.collect())));
    let rows = Plan::scan(&with_places(&union, &parts), 0)?.following(flow).filter(filter.into_iter().collect())?;
    let hidden = |hidden| binder.items[0].column(union.hidden(hidden));
    let mut content: Vec<Expr> = binder.items[0].content().into_iter().map(|(_, column)| column).collect();
    let mut planner = Planner::default();
    // Without an id, each row that the minimum union keeps is a group of its own.
    let (ids, rows) = if ids.is_empty() {
        (vec![Expr::null(Type::Int)], minimum_union(session, rows, &union, &place)?)
    } else {
        (ids, rows)
    };
    let id_fields: Vec<Field> = ids
        .iter()
        .enumerate()
        .map(|(place, id)| Field::new(id_name(&binder, &projection, body.by.get(place), id), id.ty.clone()))
        .collect();
    projection.rewrite(|expr, column| planner.plan(expr, &ids, column))?;
    planner.follow_dependencies()?;

    if !planner.resolutions.iter().any(Resolution::compares_rows) {
        // Then the content is needed only to count nulls, if at all.
        let counts_nulls =
            planner.resolutions.iter().any(|resolution| resolution.chain.contains(&Function::MostComplete));
        let is_never_null = |column: &Expr| union.rows.view(column).iter().all(Chunk::is_never_null);
        content.retain(|column| counts_nulls && (union.flow.is_some() || !is_never_null(column)));
    }
    let source_rank = session.source_rank(hidden(Hidden::Source));
    let mut column = |expr: Expr| place_in(&mut planner.inputs, expr);
    let fusion = Fusion {
        ids: ids.iter().cloned().map(&mut column).collect(),
        tie_order: TieOrder {
            columns: on_order
                .into_iter()
                .chain([place, source_rank, hidden(Hidden::Source)].map(|key| (key, false)))
                .map(|(key, descending)| (column(key), descending))
                .collect(),
            key: column(hidden(Hidden::Key)),
        },
        source: column(hidden(Hidden::Source)),
        content: content.into_iter().map(&mut column).collect(),
        resolutions: planner.resolutions,
        reputation: None,
    };
    let id_types = || ids.iter().map(|id| id.ty.clone());
    let with_lineage = session.lineages.wanted(query.span).filter(|_| report == Report::Golden && index_key.is_empty());
    let mut operator = session.sent(Fuse { fusion, report, with_lineage, labels: planner.labels })?;
    let rows = rows.project(&planner.inputs)?;
    let (flow, rows) = (rows.flow.clone(), session.stream(rows)?);
    if let Some((keeping, site)) = binder.site("trust").filter(|_| operator.fusion.learns_trust()) {
        operator.fusion.reputation = Some(keeping.fixed(&site, || operator.reputation(&rows, session.memory()))?);
    }
    let (batches, lineage) = operator.run(&rows, session)?;
    let texts = |names: &[&str]| names.iter().map(|&name| Field::new(name, Type::text())).collect::<Vec<_>>();
    let traced = [id_fields, texts(&TRACE_COLUMNS)].concat();
    if let Some(kind) = with_lineage {
        session.lineages.offer(query.span, kind, traced.clone(), lineage);
    }
    if report == Report::Golden {
        let types = id_types().chain([Type::text(), Type::text()]).chain(planner.types).collect();
        let flow = flow.map(|flow| flow.then(Stage::Fuse(Box::new(operator))));
        let plan = Plan::scan(&Rows { types, batches }, 0)?.following(flow);
        let (hidden, sources) = if body.by.is_empty() {
            let columns = plan.column_exprs();
            ([columns[1].clone(), columns[2].clone()], union.sources.clone())
        } else {
            ([Expr::text(name), golden_key(&plan, ids.len())?], SourceNames::one(name))
        };
        return golden(session, name, plan, hidden, sources, projection);
    }

    let fields: Vec<Field> = if report == Report::Accuracy {
        [texts(&["column", "source"]), vec![Field::new("accuracy", Type::Number), Field::new("claims", Type::Int)]]
            .concat()
    } else {
        traced
    };
    Ok(Relation::standalone(name, fields, batches))
}

/// The rows of `union`, with the place in `parts` of the relation that each is from.
fn with_places(union: &Relation, parts: &[Arc<Relation>]) -> Rows {
    let places = parts.iter().zip(0..).flat_map(|(part, place)| part.rows.view(&Expr::int(place))).collect();
    union.rows.clone().beside(Rows::of_columns(vec![Type::Int], &[places]))
}

/// The rows that are neither duplicates nor subsumed, in the slots that they had.
fn minimum_union(session: &Session, rows: Plan, union: &Relation, place: &Expr) -> Result<Plan> {
    let (all, content) = (rows.column_exprs(), union.content());
    // The place travels as the row's number, which a fusion has no other use for.
    let hidden = [all[union.hidden(Hidden::Source)].clone(), all[union.hidden(Hidden::Key)].clone(), place.clone()];
    let inputs: Vec<Expr> = content.iter().map(|&column| all[column].clone()).chain(hidden).collect();
    let operator = Unite { operator: hil_fusion::union::Operator::Minimum, arguments: Vec::new() };
    let rows = session.stream(rows.project(&inputs)?)?;
    let kept = Plan::scan(&Rows { batches: operator.run(&rows, session)?, ..rows }, 0)?;
    let restored = all.iter().enumerate().map(|(slot, column)| {
        let shown = union
            .fields
            .get(slot)
            .and_then(|field| Hidden::named(&field.name))
            .map(|hidden| &all[union.hidden(hidden)]);
        let found = inputs.iter().position(|input| input == shown.unwrap_or(column));
        found.map_or_else(|| Expr::null(column.ty.clone()), |found| Expr::column(found, inputs[found].ty.clone()))
    });
    kept.project(&restored.collect::<Vec<_>>())
}

/// A row without an id stays alone, and is known by the record that it was.
fn golden_key(plan: &Plan, ids: usize) -> Result<Expr> {
    let columns = plan.column_exprs();
    let alone = builtin("||", [columns[ids].clone(), Expr::text(":"), columns[ids + 1].clone()], Type::text())?;
    Ok(joined_key(columns[..ids].to_vec())?.or_else(alone))
}

fn golden(
    session: &Session,
    name: &str,
    plan: Plan,
    [source, key]: [Expr; 2],
    sources: SourceNames,
    projection: Projection,
) -> Result<Relation> {
    let hidden = Some([source, key, Expr::null(Type::Int)]);
    let is_in_order = !projection.distinct && projection.order.is_empty() && projection.limit.is_none();
    let position = (!is_in_order).then(|| Expr::column(plan.column_exprs().len(), Type::Int));
    let flow = plan.flow.as_ref().map(|flow| flow.then(Stage::Number));
    let rows = session.collect(plan)?.numbered();
    projection.finish(session, name, Plan::scan(&rows, 0)?.following(flow), Provenance { hidden, sources, position })
}

/// As in the golden record, unless the report has a column of that name itself.
fn id_name(binder: &Binder, projection: &Projection, syntax: Option<&ast::Expr>, id: &Expr) -> String {
    let selected = projection.columns.iter().map(|column| (column.name.clone(), column.value.clone()));
    let own = selected.chain(binder.items[0].content()).find(|(_, column)| column == id).map(|(name, _)| name);
    let name = own.unwrap_or_else(|| {
        syntax.map_or("id".to_owned(), |syntax| binder.session.script.sources().excerpt(syntax.span))
    });
    if TRACE_COLUMNS.contains(&name.as_str()) { format!("{name}_id") } else { name }
}

/// Collects the resolutions that the columns of a `select` ask for.
#[derive(Default)]
struct Planner {
    inputs: Vec<Expr>,
    resolutions: Vec<Resolution>,
    labels: Vec<Option<Label>>,
    types: Vec<Type>,
}

impl Planner {
    /// `expr` over the columns of [`Report::Golden`]. A column outside `resolve` is coalesced.
    fn plan(&mut self, expr: &Expr, ids: &[Expr], column: Option<&str>) -> Result<Expr> {
        let (first, mut own) = (self.resolutions.len(), Vec::new());
        let planned = regroup(expr, ids, &mut |node| {
            let coalesce = || {
                Expr::new(
                    Op::Aggregate(Aggregate::Resolve(vec![(Function::Coalesce, "coalesce".to_owned())])),
                    [node.clone()],
                    node.ty.clone(),
                )
            };
            let place = place_in(&mut own, if matches!(node.op, Op::Column(_)) { coalesce() } else { node.clone() });
            Ok(Expr::column(ids.len() + 2 + first + place, node.ty.clone()))
        })?;
        for resolve in own {
            let Op::Aggregate(Aggregate::Resolve(chain)) = resolve.op else { continue };
            let columns: Vec<usize> = resolve.args.iter().map(|arg| place_in(&mut self.inputs, arg.clone())).collect();
            let (chain, functions): (Vec<_>, _) =
                chain.into_iter().map(|(function, name)| (function.reading(|arg| columns[arg]), name)).unzip();
            let label = |column: &str| Label {
                column: column.to_owned(),
                functions,
                value: planned.clone().into_text(),
                candidate_type: resolve.args[0].ty.clone(),
            };
            self.labels.push(column.map(label));
            self.resolutions.push(Resolution { column: columns[0], chain });
            self.types.push(resolve.ty);
        }
        Ok(planned)
    }

    /// Turns the column that each `choose_depending` names into the resolution of that column.
    fn follow_dependencies(&mut self) -> Result<()> {
        for place in 0..self.resolutions.len() {
            for step in 0..self.resolutions[place].chain.len() {
                let Function::SameRowAs(column) = self.resolutions[place].chain[step] else { continue };
                let picks =
                    |other: &usize| !matches!(self.resolutions[*other].chain.last(), Some(Function::Collect { .. }));
                let leader = (0..self.resolutions.len())
                    .filter(picks)
                    .find(|&other| other != place && self.resolutions[other].column == column);
                let leader = leader.unwrap_or_else(|| {
                    self.resolutions.push(Resolution { column, chain: vec![Function::Coalesce] });
                    self.labels.push(None);
                    self.types.push(self.inputs[column].ty.clone());
                    self.resolutions.len() - 1
                });
                self.resolutions[place].chain[step] = Function::SameRowAs(leader);
            }
        }
        let Err(stuck) = hil_fusion::resolve::evaluation_order(&self.resolutions) else { return Ok(()) };
        let names: Vec<&str> =
            stuck.into_iter().filter_map(|place| Some(self.labels[place].as_ref()?.column.as_str())).collect();
        fail(
            Diagnostic::error(format!("`choose_depending` goes round in a cycle among `{}`", names.join("`, `")))
                .hint("one of them must choose for itself"),
        )
    }
}
