//! The rule file's other outputs, worked out from the entities and golden records that a store has.

use std::path::Path;

use foldhash::HashSet;
use hil_columns::Batch;
use hil_lang::Diagnostic;
use hil_lang::ast::{self, StatementKind};
use hil_runner::{Input, Job, Output, PreparedScript, Session};
use hil_transform::bind::Binder;
use hil_transform::failure::Result;
use hil_transform::lower::reference;
use hil_transform::plan::{self, Operator};
use hil_transform::{NodeId, Packs, Script};
use itertools::Itertools;

use super::compile::in_stored_rules;
use super::model::Model;
use super::outline::Outline;

/// What a store has worked out already.
pub struct Resolved {
    pub sources: Vec<(String, Input)>,
    /// The rows of the entity's relation, and of the golden records, with their hidden columns.
    pub entities: Vec<Batch>,
    pub golden: Vec<Batch>,
}

fn stores(script: &Script) -> impl Iterator<Item = &ast::Store> {
    script.outputs.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Store(store) => Some(store),
        _ => None,
    })
}

/// Those of its `store` statements that read the entities, each named after its file, unless that name is `taken`; and
/// a warning for each that needs more than the store has. `resolved` is called only if there are any.
pub fn other_outputs<E: From<Vec<Diagnostic>>>(
    model: &Model,
    taken: &[&str],
    job: &Job,
    packs: Packs,
    resolved: impl FnOnce() -> std::result::Result<Resolved, E>,
) -> std::result::Result<(Vec<Output>, Vec<Diagnostic>), E> {
    let script = model.script(packs);
    // No file is read, so each table that the store lacks is given as one with no columns.
    let is_kept = |name: &str| model.is_reference(name) || model.sources().iter().any(|source| source.name == name);
    let lacking = script.loads().filter(|load| !is_kept(&load.name.text) && !script.is_pack(load.name.span.file));
    let lacking = lacking
        .map(|load| (load.name.text.clone(), Input::Batches(arrow::datatypes::Schema::empty().into(), Vec::new())));
    let (lacking, mut warnings) = (lacking.collect_vec(), Vec::new());
    let mut run = |resolved: Option<Resolved>| -> Result<(Vec<Output>, bool)> {
        let sources = resolved.iter().flat_map(|resolved| resolved.sources.clone());
        let workspace = model.workspace(job, lacking.iter().cloned().chain(sources).collect())?;
        let prepared = PreparedScript::new(&script, &workspace.job);
        let session = prepared.session(&workspace);
        let nodes = Outline::new(&prepared, Some(model.entity()))?.compile(&session)?;
        let given = [&session.compiler.defined(model.entity())?.table.id, &nodes.golden.table.id]
            .map(|id| behind_steps(&session, id));
        let mut wanted = Vec::new();
        warnings.clear();
        for store in stores(&prepared) {
            let name = file_stem(&session, store);
            // To many file systems, `Golden.csv` is `golden.csv`.
            let is_it = |known: &str| known.eq_ignore_ascii_case(&name);
            if taken.iter().any(|known| is_it(known)) || wanted.iter().any(|(known, _): &(String, _)| is_it(known)) {
                continue;
            }
            let relation = reference::lower(&session.compiler, &store.relation).ok();
            match relation
                .and_then(|relation| Some((follows(&session, &relation.table.id, &given, &is_kept)?, relation)))
            {
                Some((true, relation)) => wanted.push((name, relation)),
                Some((false, _)) => {}
                None => warnings.push(
                    Diagnostic::warning(format!(
                        "`{name}` is not written, since it needs links or a table that the store does not keep"
                    ))
                    .hint("`hil run` can make it from the tables of this export"),
                ),
            }
        }
        let Some(Resolved { entities, golden, .. }) = resolved else { return Ok((Vec::new(), !wanted.is_empty())) };
        given.iter().zip([entities, golden]).for_each(|(id, batches)| session.executor.set_rows(id, batches));
        let output = |(name, relation)| {
            let dataset = session.dataset(relation).or_else(|failure| session.with_errors(Err(failure)))?;
            Ok(Output { name, ..dataset.output() })
        };
        Ok((wanted.into_iter().map(output).collect::<Result<_>>()?, true))
    };
    let (_, has_any) = run(None).map_err(in_stored_rules)?;
    let outputs = if has_any { run(Some(resolved()?)).map_err(in_stored_rules)?.0 } else { Vec::new() };
    Ok((outputs, warnings))
}

fn behind_steps(session: &Session, id: &NodeId) -> NodeId {
    match &session.executor.plan()[id].operator {
        Operator::Step { input, .. } => behind_steps(session, input),
        _ => id.clone(),
    }
}

/// Of a database's table, or of standard output, the name is the relation's.
fn file_stem(session: &Session, store: &ast::Store) -> String {
    let path = Binder::new(&session.compiler)
        .constant_text(&store.path)
        .ok()
        .filter(|path| path != "-" && !path.contains("://"));
    let stem = path.as_deref().and_then(|path| Path::new(path).file_name()?.to_str()?.split('.').next());
    let name = stem
        .filter(|stem| !stem.is_empty())
        .map_or_else(|| session.script.sources().excerpt(store.relation.span()), str::to_owned);
    name.replace(|c: char| !c.is_alphanumeric() && !"-_ ".contains(c), "_")
}

/// Whether a node reads the `given` ones. `None` if it needs anything else that the store cannot supply.
fn follows(session: &Session, last: &NodeId, given: &[NodeId], is_kept: &impl Fn(&str) -> bool) -> Option<bool> {
    let (plan, mut seen, mut pending) = (session.executor.plan(), HashSet::default(), vec![last]);
    while let Some(id) = pending.pop() {
        if !seen.insert(id) || given.contains(id) || plan[id].operator.is_statistic() && session.executor.has_run(id) {
            continue;
        }
        let is_in_pack = |name: &str| {
            session.script.loads().any(|load| load.name.text == name && session.script.is_pack(load.name.span.file))
        };
        match &plan[id].operator {
            Operator::Input(plan::Input::Source(name), _) if is_kept(name) || is_in_pack(name) => {}
            Operator::Input(..) | Operator::Entities(_) | Operator::Weights(_) | Operator::Questions { .. } => {
                return None;
            }
            Operator::Link { weights: Some(_), .. } => return None,
            operator => pending.extend(operator.inputs().into_iter().chain(&plan[id].facts)),
        }
    }
    Some(given.iter().any(|id| seen.contains(id)))
}
