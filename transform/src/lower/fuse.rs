//! `fuse from … fuse by`, and its lineage, conflicts and accuracies.

use std::sync::Arc;

use hil_fusion::resolve::{Function, Fusion, Resolution, TieOrder};
use hil_lang::Diagnostic;
use hil_lang::ast::{self, FromSource};
use itertools::Itertools;

use super::group::{joined_key, regroup};
use super::query::{Projection, Provenance};
use super::{from, reference};
use crate::NodeId;
use crate::bind::{Binder, Fusing, ItemKind, builtin};
use crate::compiler::Compiler;
use crate::expr::{Aggregate, Expr, Op, place_in};
use crate::failure::{Result, all, both, error, fail};
use crate::plan::{Check, Fuse, Label, Operator, Report, TableRef};
use crate::query::Query;
use crate::relation::{Hidden, Relation, SourceNames, align_relations};
use crate::types::{Field, Type};

const TRACE_COLUMNS: [&str; 5] = ["column", "value", "function", "source", "key"];

/// The relations in `fuse from`.
pub fn inputs(compiler: &Compiler, body: &ast::Fuse) -> Result<Vec<Arc<Relation>>> {
    all(body.from.iter().map(|item| match &item.source {
        FromSource::Relation(relation) => reference::lower(compiler, relation),
        FromSource::Elements(list) => fail(error("`fuse from` takes relations", list.span)),
    }))
}

pub fn lower(
    compiler: &Compiler,
    name: &str,
    query: &ast::Query,
    body: &ast::Fuse,
    index_key: &[ast::Named],
    report: Report,
) -> Result<Relation> {
    if report.is_lineage() {
        compiler.lineages.borrow_mut().insert(query.span, report);
    }
    let parts = inputs(compiler, body)?;
    let relations = parts.iter().map(|part| part.name.clone()).collect_vec();
    let union = Arc::new(compiler.outer_union(&relations.join(", "), &parts)?);
    let mut binder = Binder::at(compiler, query.span);
    let aliases: Vec<_> = body.from.iter().filter_map(from::alias).collect();
    binder.add_item(&aliases, ItemKind::Relation(union.clone()))?;
    let place = binder.items[0].position();
    let filter = body.filter.as_ref().map(|filter| binder.condition(filter)).transpose();
    let on_order = all(body
        .on_order
        .iter()
        .map(|key| Ok((binder.value(&key.value).and_then(|value| binder.order_key(value))?, key.descending))));
    let ids = binder.values(&body.by);
    let (sources, named_sources) = (union.sources.clone(), Vec::new());
    binder.fusing = Some(Fusing { keep_all: body.keep_all, relations, place: place.clone(), sources, named_sources });
    let ((filter, on_order), (ids, mut projection)) =
        both(both(filter, on_order), both(ids, Projection::bind(&mut binder, query, index_key)))?;

    let mut placed = with_places(compiler, &union, &parts)?;
    for name in binder.fusing.iter().flat_map(|fusing| &fusing.named_sources) {
        let (column, known) = (union.hidden(Hidden::Source), union.sources.known.clone());
        let check = Check::HasSource { column, name: name.text.clone(), known };
        placed = compiler.add_at(name.span, Operator::Check(placed.id, check), placed.types);
    }
    let rows = Query::scan(&placed, 0).filter(filter.into_iter().collect());
    let hidden = |hidden| binder.items[0].column(union.hidden(hidden));
    let mut content: Vec<Expr> = binder.items[0].content().into_iter().map(|(_, column)| column).collect();
    let mut planner = Planner::default();
    // Without an id, each row that the minimum union keeps is a group of its own.
    let (ids, rows) = if ids.is_empty() {
        (vec![Expr::null(Type::Int)], minimum_union(compiler, rows, &union, &place))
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
        let plan = compiler.plan.borrow();
        let may_be_null =
            |column: &Expr| plan.origins(&union.table.id, column.clone()).iter().any(|(_, made)| made.op != Op::Record);
        content.retain(|column| counts_nulls && may_be_null(column));
    }
    let source_rank = compiler.source_rank(hidden(Hidden::Source));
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
    let (learns_trust, mut paths) = (fusion.learns_trust(), Vec::new());
    let Planner { inputs, labels, taxonomies, types, .. } = planner;
    let columns = inputs.iter().map(|input| input.over_paths(&mut paths)).collect();
    let fuse = Fuse { input: rows.project(&paths).stream(compiler).id, columns, fusion, labels, taxonomies };
    let types = ids.iter().map(|id| id.ty.clone()).chain([Type::text(), Type::text()]).chain(types).collect();
    let fused = compiler.add(Operator::Fuse(fuse.into()), types);
    if learns_trust {
        binder.note_offset("trust", Some(&compiler.add(Operator::Trust(fused.id.clone()), Vec::new()).id));
    }
    let texts = |names: &[&str]| names.iter().map(|&name| Field::new(name, Type::text())).collect_vec();
    let fields = match report {
        Report::Golden if body.by.is_empty() => {
            return Ok(golden(
                compiler,
                name,
                &fused,
                [1, 2].map(|column| fused.expr(column)),
                union.sources.clone(),
                projection,
            ));
        }
        Report::Golden => {
            let identity = [Expr::text(name), golden_key(&fused, ids.len())?];
            return Ok(golden(compiler, name, &fused, identity, SourceNames::one(name), projection));
        }
        Report::Accuracy => {
            [texts(&["column", "source"]), vec![Field::new("accuracy", Type::Number), Field::new("claims", Type::Int)]]
                .concat()
        }
        _ => [id_fields, texts(&TRACE_COLUMNS)].concat(),
    };
    let traced = compiler.add(Operator::Trace(fused.id, report), fields.iter().map(|field| field.ty.clone()).collect());
    Ok(compiler.standalone(name, fields, &traced))
}

/// The rows of `union`, with the place in `parts` of the relation that each is from.
fn with_places(compiler: &Compiler, union: &Relation, parts: &[Arc<Relation>]) -> Result<TableRef> {
    let (.., columns) = align_relations(&union.name, parts)?;
    let placed = itertools::izip!(parts, columns, 0..)
        .map(|(part, columns, place)| compiler.view(&part.table, [columns, vec![Expr::int(place)]].concat()));
    Ok(compiler.union(&placed.collect_vec(), [&union.table.types[..], &[Type::Int]].concat()))
}

/// The rows that are neither duplicates nor subsumed, in the slots that they had.
fn minimum_union(compiler: &Compiler, rows: Query, union: &Relation, place: &Expr) -> Query {
    let (all, content) = (rows.column_exprs(), union.content());
    // The place travels as the row's number, which a fusion has no other use for.
    let hidden = [all[union.hidden(Hidden::Source)].clone(), all[union.hidden(Hidden::Key)].clone(), place.clone()];
    let inputs: Vec<Expr> = content.iter().map(|&column| all[column].clone()).chain(hidden).collect();
    let rows = rows.project(&inputs).stream(compiler);
    let unite = Operator::Unite { inputs: vec![(rows.id, Vec::new())], operator: hil_fusion::union::Operator::Minimum };
    let kept = compiler.add(unite, rows.types);
    let restored = all.iter().enumerate().map(|(slot, column)| {
        let shown = union.fields.get(slot).and_then(|field| Hidden::named(&field.name));
        let wanted = shown.map_or(column, |hidden| &all[union.hidden(hidden)]);
        let found = inputs.iter().position(|input| input == wanted);
        found.map_or_else(|| Expr::null(column.ty.clone()), |found| kept.expr(found))
    });
    Query::scan(&kept, 0).project(&restored.collect_vec())
}

/// A row without an id stays alone, and is known by the record that it was.
fn golden_key(fused: &TableRef, ids: usize) -> Result<Expr> {
    let alone = builtin("||", [fused.expr(ids), Expr::text(":"), fused.expr(ids + 1)], Type::text())?;
    Ok(joined_key((0..ids).map(|id| fused.expr(id)))?.or_else(alone))
}

fn golden(
    compiler: &Compiler,
    name: &str,
    fused: &TableRef,
    [source, key]: [Expr; 2],
    sources: SourceNames,
    projection: Projection,
) -> Relation {
    // Few readers need the key, so it is worked out only on demand.
    let numbered = compiler.numbered(fused);
    let keyed = compiler.view(&numbered, [numbered.exprs(), vec![key]].concat());
    let hidden = Some([source, keyed.expr(numbered.types.len()), Expr::null(Type::Int)]);
    let is_in_order = !projection.distinct && projection.order.is_empty() && projection.limit.is_none();
    let position = (!is_in_order).then(|| Expr::column(fused.types.len(), Type::Int));
    projection.finish(compiler, name, Query::scan(&keyed, 0), Provenance { hidden, sources, position })
}

/// As in the golden record, unless the report has a column of that name itself.
fn id_name(binder: &Binder, projection: &Projection, syntax: Option<&ast::Expr>, id: &Expr) -> String {
    let selected = projection.columns.iter().map(|column| (column.name.clone(), column.value.clone()));
    let own = selected.chain(binder.items[0].content()).find(|(_, column)| column == id).map(|(name, _)| name);
    let name = own.unwrap_or_else(|| syntax.map_or("id".to_owned(), |syntax| binder.compiler.script.text_of(syntax)));
    if TRACE_COLUMNS.contains(&name.as_str()) { format!("{name}_id") } else { name }
}

/// Collects the resolutions that the columns of a `select` ask for.
#[derive(Default)]
struct Planner {
    inputs: Vec<Expr>,
    resolutions: Vec<Resolution>,
    labels: Vec<Option<Label>>,
    types: Vec<Type>,
    taxonomies: Vec<(usize, usize, NodeId)>,
}

impl Planner {
    /// `expr` over the columns of [`Report::Golden`]. A column outside `resolve` is coalesced.
    fn plan(&mut self, expr: &Expr, ids: &[Expr], column: Option<&str>) -> Result<Expr> {
        let (first, mut own) = (self.resolutions.len(), Vec::new());
        let planned = regroup(expr, ids, &mut |node| {
            let coalesce = || {
                Expr::new(
                    Op::Aggregate(Aggregate::Resolve(vec![(Function::Coalesce, "coalesce".to_owned(), None)])),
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
            let taxonomies =
                chain.iter().enumerate().filter_map(|(step, (.., taxonomy))| Some((step, taxonomy.clone()?)));
            self.taxonomies.extend(taxonomies.map(|(step, taxonomy)| (self.resolutions.len(), step, taxonomy)));
            let (chain, functions): (Vec<_>, _) =
                chain.into_iter().map(|(function, name, _)| (function.reading(|arg| columns[arg]), name)).unzip();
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
