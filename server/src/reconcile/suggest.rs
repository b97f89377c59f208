//! Completing what a person has begun to type.

use axum::extract::{Query, State};
use hil_master_data::Result;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::catalog::{Catalog, Entry, Term, normalized};
use super::{Params, Shared};
use crate::http::{Answer, answer};

const PAGE: usize = 10;
const MOST_SKIPPED: usize = 1000;

#[derive(Deserialize)]
pub(super) struct Typed {
    #[serde(default)]
    prefix: String,
    /// How many to skip.
    #[serde(default)]
    cursor: usize,
}

pub(super) async fn entities(State(service): Shared, typed: Params<Typed>) -> Answer {
    let Query(typed) = typed?;
    answer(service, move |service| typed.entities(&service.catalog)).await
}

pub(super) async fn properties(State(service): Shared, typed: Params<Typed>) -> Answer {
    let Query(typed) = typed?;
    answer(service, move |service| Ok(typed.among(service.catalog.properties()?))).await
}

pub(super) async fn types(State(service): Shared, typed: Params<Typed>) -> Answer {
    let Query(typed) = typed?;
    answer(service, move |service| Ok(typed.among(service.catalog.types()?))).await
}

impl Typed {
    fn among(&self, terms: Vec<Term>) -> Value {
        let prefix = normalized(&self.prefix);
        let fitting = terms.into_iter().filter_map(|term| Some((normalized(&term.id).find(&prefix)?, term)));
        let in_order = fitting.sorted_by_key(|&(start, _)| start > 0).map(|(_, term)| term);
        json!({"result": in_order.skip(self.cursor).take(PAGE).collect_vec()})
    }

    /// The one with that id, then those whose names start so, and then those with a later word that does.
    fn entities(&self, catalog: &Catalog) -> Result<Value> {
        let (names, prefix) = (catalog.names(true)?, normalized(&self.prefix));
        let (from, word) =
            (&names.sorted[names.sorted.partition_point(|(name, _)| **name < *prefix)..], format!(" {prefix}"));
        let starting = from.iter().take_while(|(name, _)| name.starts_with(&prefix));
        let fitting = starting.chain(names.sorted.iter().filter(|(name, _)| name.contains(&word)));
        let entities =
            fitting.map(|&(_, entity)| entity).unique().take(MOST_SKIPPED + PAGE).map(|entity| catalog.get(entity));
        let all = [catalog.find(self.prefix.trim())].into_iter().chain(entities).flatten_ok();
        let shown = |entry: Entry| {
            let mut shown = json!(entry);
            shown["notable"] = json!(entry.types);
            shown
        };
        let page = all.process_results(|all| {
            all.unique_by(|entry| entry.id.clone()).skip(self.cursor).take(PAGE).map(shown).collect_vec()
        })?;
        Ok(json!({"result": page}))
    }
}
