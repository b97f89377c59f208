//! `create entity`.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use hil_lang::{ast, names};
use hil_matcher::cluster::Clustering;

use super::{known_pairs, link};
use crate::bind::Binder;
use crate::failure::{Result, all, both, error, fail};
use crate::operators::Operator;
use crate::operators::cluster::{Cluster, ClusterLink};
use crate::operators::link::pair_types;
use crate::plan::Plan;
use crate::relation::{Relation, Rows};
use crate::script::{Session, StepKind};
use crate::types::{Field, Type};

pub(crate) fn lower(session: &Session, entity: &ast::Entity) -> Result<Relation> {
    let average = entity.average.as_ref().map(|least| Binder::new(session).constant_number(least)).transpose();
    let (steps, average) = both(all(entity.links.iter().map(|link| session.link(link))), average)?;
    let started = std::time::Instant::now();
    let mut relations: Vec<Arc<Relation>> = Vec::new();
    for side in steps.iter().flat_map(|step| &step.sides) {
        if !relations.iter().any(|known| known.name == side.name) {
            relations.push(side.clone());
        }
    }
    let records = Relation::outer_union(&entity.name.text, &relations)?;
    let id = entity.key.as_ref().map_or("entity_id", |key| &key.text);
    if !names::find_columns(id, records.names()).is_empty() {
        let span = entity.key.as_ref().unwrap_or(&entity.name).span;
        let hint =
            format!("give the id another name, as in `create entity {} key cluster_id from …`", entity.name.text);
        return fail(error(format!("the linked records already have a column `{id}`"), span).hint(hint));
    }

    let decisions = known_pairs::lower(session, "decisions", entity.decisions.as_ref(), &[&records])?;
    let mut inputs = vec![Plan::scan(&records.rows, 0)?, Plan::scan(&decisions, 0)?];
    let mut links = Vec::new();
    for (name, step) in entity.links.iter().zip(&steps) {
        let start = |side: &Arc<Relation>| {
            relations.iter().take_while(|known| known.name != side.name).map(|known| known.rows.len()).sum()
        };
        for side in step.sides.iter().filter(|_| step.matched.tables.len() == 2) {
            // To the clustering, these are links that link nothing, and guard those after them.
            if let Some((program, fallbacks, tables)) = link::checks_within(session, session.link_syntax(name)?, side)?
            {
                links.push(ClusterLink { starts: vec![start(side)], program, fallbacks });
                let no_pairs = Rows { types: pair_types().to_vec(), batches: Vec::new() };
                inputs.extend([Plan::scan(&no_pairs, 0)?, Plan::scan(&tables[0], 0)?]);
            }
        }
        let operator = &step.matched.operator;
        let program = operator.plan.program.for_clustering(average.is_some());
        links.push(ClusterLink {
            starts: step.sides[..step.matched.tables.len()].iter().map(start).collect(),
            program,
            fallbacks: operator.fallbacks.clone(),
        });
        inputs.extend(all([&step.matched.pairs]
            .into_iter()
            .chain(&step.matched.tables)
            .map(|rows| Plan::scan(rows, 0)))?);
    }
    let operator =
        Operator::Cluster(Cluster { clustering: Clustering { average, one_per_source: entity.one_per_source }, links });
    let rows = session.collect(session.operator(
        operator,
        inputs,
        [Type::Int].into_iter().chain(records.rows.types.clone()),
    )?)?;

    let last_id =
        rows.batches.last().and_then(|columns| columns[0].as_primitive::<Int64Type>().values().last().copied());
    session.record(
        &entity.name.text,
        StepKind::Entity { entities: last_id.unwrap_or(0) as usize },
        rows.len(),
        started,
    );
    let fields = [Field::new(id, Type::Int)].into_iter().chain(records.fields).collect();
    Ok(Relation::new(&entity.name.text, fields, records.sources, rows.batches))
}
