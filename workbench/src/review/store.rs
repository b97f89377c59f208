//! Review on a store, where an answer takes effect at once.

use hil_master_data::{Event, EventKind, Joined, RecordId, Result, Store, Trigger};
use hil_runner::comparison::PairComparison;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Decision, ReviewBackend, ReviewTables};
use crate::clusters::Clusters;
use crate::inspect::Cells;
use crate::sheet::Sheet;

/// A longer list in a sentence is cut short.
const MOST_LISTED: usize = 8;

impl ReviewBackend for Store {
    fn version(&self) -> Result<u128> {
        Ok(self.status()?.cursor.into())
    }

    fn tables(&self) -> Result<ReviewTables> {
        let tables = self.tables()?;
        let sheet = |name: &str| match tables.iter().find(|table| table.name == name) {
            Some(table) => Sheet::new(name.to_owned(), &table.schema, &table.batches),
            None => Ok(Sheet::default()),
        };
        // An entity is shown from the store itself, so its golden record and lineage are not needed here.
        ReviewTables::new(
            Clusters::new(sheet("clusters")?)?,
            [Sheet::default(), Sheet::default(), sheet("links")?, sheet("review")?, Sheet::default()],
        )
    }

    fn decisions(&self) -> Result<Vec<Decision>> {
        let all = Store::decisions(self)?.into_iter().sorted_by(|a, b| a.at.cmp(&b.at));
        Ok(all
            .map(|decision| Decision {
                records: [decision.left, decision.right],
                same: decision.same,
                at: Some(decision.at),
            })
            .collect())
    }

    fn decide(&self, _: &ReviewTables, pairs: &[[RecordId; 2]], same: Option<bool>) -> Result<()> {
        self.decide_all(&pairs.iter().map(<[_; 2]>::each_ref).collect_vec(), same).map(drop)
    }

    fn entity(&self, _: &ReviewTables, record: &RecordId) -> Result<(Value, Vec<RecordId>)> {
        let entity = self.entity_of(record)?;
        let (id, size) = (entity.entity_id.to_string(), entity.members.len());
        let members = entity.members.iter().map(|member| {
            let RecordId { source, key, .. } = &member.id;
            json!({"source": source, "key": key, "entity_id": id, "entity_size": size, "cells": cells(&member.record)})
        });
        let golden =
            cells(&entity.golden).map(|cells| cells.into_iter().filter(|(name, _)| name != "entity_id").collect_vec());
        let history: Value =
            entity.history.iter().map(|event| json!({"at": event.at, "text": sentence(event)})).collect();
        let members: Value = members.collect();
        let shown = json!({"entity_id": id, "golden": golden, "members": members, "lineage": entity.lineage, "history": history});
        Ok((shown, entity.members.into_iter().map(|member| member.id).collect()))
    }

    fn compare(&self, pair: [&RecordId; 2]) -> Result<PairComparison> {
        Store::compare(self, pair)
    }

    fn summary(&self, _: &ReviewTables) -> Result<Value> {
        let status = self.status()?;
        Ok(json!({"kind": "store", "records": status.records, "entities": status.entities}))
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
        Trigger::Different => format!("By the decision that {} are different", event.records.iter().join(" and ")),
        Trigger::Undo => format!("When the decision on {} was undone", event.records.iter().join(" and ")),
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
