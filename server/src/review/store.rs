//! Review on a store, where an answer takes effect at once.

use std::sync::{Arc, Mutex};

use hil_master_data::{Author, Event, EventKind, Joined, RecordId, Result, ReviewUpdate, Stamp, Store, Trigger};
use hil_runner::comparison::PairComparison;
use hil_workbench::clusters::Clusters;
use hil_workbench::inspect::Cells;
use hil_workbench::sheet::Sheet;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Decision, ReviewBackend, ReviewTables, Signature, locked};

/// A longer list in a sentence is cut short.
const MOST_LISTED: usize = 8;

const MOST_RELATED: usize = 50;

/// The tables are read afresh once they have grown by so many rows, and by as many as they had.
const MOST_APPENDED: usize = 10_000;

pub(crate) struct StoreReview {
    store: Store,
    /// They follow the change feed, so a change costs what it touches.
    tables: Mutex<Option<(Stamp, Arc<ReviewTables>)>>,
}

impl StoreReview {
    pub fn new(store: Store) -> Self {
        Self { store, tables: Mutex::default() }
    }
}

impl ReviewBackend for StoreReview {
    fn tables(&self) -> Result<Arc<ReviewTables>> {
        let mut known = locked(&self.tables);
        known
            .take_if(|(_, tables)| tables.clusters.sheet.len() > 2 * tables.clusters.sheet.first_len() + MOST_APPENDED);
        if let Some(ReviewUpdate { stamp, changed, tables }) =
            self.store.review_update(known.as_ref().map(|(stamp, _)| *stamp))?
        {
            let [clusters, links, review] = tables.map(|table| Sheet::new(table.name, &table.schema, &table.batches));
            let tables = match known.take().zip(changed) {
                Some(((_, mut tables), ids)) => {
                    Arc::make_mut(&mut tables).update(&ids, &[clusters?, links?, review?]).map(|()| tables)?
                }
                // An entity is shown from the store itself, so its golden record and lineage are not needed here.
                None => ReviewTables::new(
                    Clusters::new(clusters?)?,
                    [Sheet::default(), Sheet::default(), links?, review?, Sheet::default()],
                )?
                .into(),
            };
            *known = Some((stamp, tables));
        }
        Ok(known.as_ref().expect("a first update has the whole tables").1.clone())
    }

    fn redirected(&self, id: &str) -> Result<String> {
        id.parse().map_or(Ok(id.to_owned()), |id| Ok(self.store.redirected(id)?.to_string()))
    }

    fn decisions(&self) -> Result<Vec<Decision>> {
        let decision = |own: hil_master_data::Decision| Decision {
            records: [own.left, own.right],
            same: own.same,
            at: Some(own.at),
            author: Author { by: own.by, reason: own.reason },
        };
        Ok(self.store.decisions()?.into_iter().sorted_by(|a, b| a.at.cmp(&b.at)).map(decision).collect())
    }

    fn decide(&self, pairs: &[[RecordId; 2]], same: Option<bool>, signature: Signature) -> Result<()> {
        let mut store = self.store.clone();
        (store.author, store.seen_at) = (signature.author, signature.seen_at);
        // In a split, the page names the record first in each pair.
        let parted = pairs.iter().map(|[first, _]| first).all_equal_value().ok().filter(|_| same == Some(false));
        store.decide(&pairs.iter().map(<[_; 2]>::each_ref).collect_vec(), same, parted).map(drop)
    }

    fn entity(&self, tables: &ReviewTables, record: &RecordId) -> Result<(Value, Vec<RecordId>)> {
        let entity = self.store.entity_of(record)?;
        let (id, size) = (entity.entity_id.to_string(), entity.members.len());
        let members = entity.members.iter().map(|member| {
            let RecordId { source, key, .. } = &member.id;
            json!({"source": source, "key": key, "entity_id": id, "entity_size": size, "cells": cells(&member.record)})
        });
        let golden =
            cells(&entity.golden).map(|cells| cells.into_iter().filter(|(name, _)| name != "entity_id").collect_vec());
        let told = |event: &Event| {
            let others = event
                .from
                .iter()
                .chain(&event.into)
                .filter(|&&other| other != entity.entity_id && event.kind != EventKind::Merged);
            json!({"at": event.at, "text": sentence(event), "by": event.by, "reason": event.reason, "entities": others.unique().take(MOST_LISTED).collect_vec()})
        };
        let history: Value = entity.history.iter().map(told).collect();
        let related = |related: &hil_master_data::Related| {
            let mut shown = json!(related);
            shown["record"] = json!(
                tables
                    .clusters
                    .find_entity(&related.entity_id.to_string())
                    .map(|row| tables.named(&tables.clusters.record(row)))
            );
            shown
        };
        let related: Value = entity.related.iter().take(MOST_RELATED).map(related).collect();
        let members: Value = members.collect();
        let shown = json!({
            "entity_id": id, "golden": golden, "members": members, "lineage": entity.lineage, "history": history,
            "corrections": entity.corrections, "household_id": entity.household_id, "related": related,
        });
        Ok((shown, entity.members.into_iter().map(|member| member.id).collect()))
    }

    fn compare(&self, pair: [&RecordId; 2]) -> Result<PairComparison> {
        self.store.compare(pair)
    }

    fn summary(&self, _: &ReviewTables) -> Result<Value> {
        let status = self.store.status()?;
        Ok(json!({"kind": "store", "records": status.records, "entities": status.entities, "cursor": status.cursor}))
    }
}

fn cells(object: &Value) -> Option<Cells> {
    let text =
        |value: &Value| (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    Some(object.as_object()?.iter().map(|(name, value)| (name.clone(), text(value))).collect())
}

fn list<T: std::fmt::Display>(items: impl ExactSizeIterator<Item = T>) -> String {
    let rest = (items.len() > MOST_LISTED).then(|| format!("and {} more", items.len() - MOST_LISTED));
    items.take(MOST_LISTED).map(|item| item.to_string()).chain(rest).join(", ")
}

fn sentence(event: &Event) -> String {
    let (records, id) = (list(event.records.iter()), event.entity_id);
    let cause = match event.trigger {
        Trigger::Upsert if !records.is_empty() => format!("When {records} came in"),
        Trigger::Delete if !records.is_empty() => format!("On the deletion of {records}"),
        Trigger::Same => format!("By the decision that {} are the same", event.records.iter().join(" and ")),
        Trigger::Different if event.records.len() > 2 => format!("By a decision on {records}"),
        Trigger::Different => format!("By the decision that {} are different", event.records.iter().join(" and ")),
        Trigger::Undo => format!("When the decision on {} was undone", event.records.iter().join(" and ")),
        Trigger::Set => "By a correction".to_owned(),
        Trigger::Unset => "When a correction was taken back".to_owned(),
        Trigger::Erase => "On an erasure".to_owned(),
        Trigger::Lift => "When an erased key was let in again".to_owned(),
        Trigger::Init => "At the first load".to_owned(),
        Trigger::Rebuild => "In a rebuild".to_owned(),
        _ => "After a change to other records".to_owned(),
    };
    let effect = match event.kind {
        EventKind::Made => "was made".to_owned(),
        EventKind::Merged => format!("was merged into {}", list(event.into.iter().take(1))),
        EventKind::Split => "was split".to_owned(),
        EventKind::Removed => "was removed".to_owned(),
        _ => "changed".to_owned(),
    };
    let joined = |Joined { record, with, rule, .. }: &Joined| match with {
        Some(with) => format!(
            "{record} (with {with}, by {})",
            rule.as_ref().map_or("a decision".to_owned(), |rule| format!("the rule “{rule}”"))
        ),
        None => record.to_string(),
    };
    let left = event.left.iter().take(if event.kind == EventKind::Merged { 0 } else { usize::MAX });
    let details = [
        ("It gained", list(event.joined.iter().map(joined))),
        ("It lost", list(left)),
        ("It has new values of", list(event.columns.iter())),
    ];
    let details =
        details.into_iter().filter(|(_, items)| !items.is_empty()).map(|(label, items)| format!(" {label} {items}."));
    format!("{cause}, entity {id} {effect}.{}", { details }.join(""))
}
