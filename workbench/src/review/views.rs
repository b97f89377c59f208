//! What each view of the page is sent.

use std::sync::Arc;

use foldhash::HashSet;
use hil_master_data::{RecordId, Result};
use hil_model::{Asking, WeakLink, weak_links};
use itertools::Itertools;
use serde_json::{Value, json};

use super::teaching::Preview;
use super::{Decision, Desk, Folder, Ledger, locked};
use crate::clusters::Pair;

const PAGE: usize = 50;
const MOST_ACTIONS: usize = 500;

/// Of each group of an entity that may be two, so many records are shown, and so many links across them are cut.
const MOST_SHOWN: usize = 4;
const MOST_CUT: usize = 200;

impl Desk {
    pub(super) fn summary(&self) -> Result<Value> {
        let (ledger, decisions) = (self.ledger()?, self.backend.decisions()?);
        let mut summary = self.backend.summary(&ledger)?;
        summary["name"] = json!(self.name);
        summary["doubtful"] = json!(ledger.open_doubts(&ledger.answers(&decisions)).len());
        summary["decided"] = json!(locked(&self.actions).grouped(&decisions).len());
        summary["columns"] =
            json!(ledger.clusters.content().map(|own| &ledger.clusters.sheet.names[own]).collect_vec());
        summary["teaching"] =
            self.backend.as_folder().map(|folder| teaching(folder, &ledger, &decisions)).transpose()?.into();
        Ok(summary)
    }

    pub(super) fn queue(&self, offset: usize) -> Result<Value> {
        let (ledger, decisions) = (self.ledger()?, self.backend.decisions()?);
        let preview = self.backend.as_folder().map(|folder| folder.teaching().preview(&ledger, &decisions));
        let preview = preview.transpose()?.flatten();
        let questions = preview.as_ref().map_or(&ledger.questions, |preview| &preview.questions);
        let queue = ledger.queue(questions, &ledger.answers(&decisions));
        let pair = |pair: &&Pair| json!({"records": pair.rows.map(|row| ledger.clusters.record(row)), "score": pair.score, "rule": pair.rule});
        Ok(json!({"pending": queue.len(), "pairs": queue.iter().skip(offset).take(PAGE).map(pair).collect::<Value>()}))
    }

    pub(super) fn pair(&self, [a, b]: &[RecordId; 2]) -> Result<Value> {
        let ledger = self.ledger()?;
        let (records, comparison) =
            ([ledger.record(ledger.row(a)?), ledger.record(ledger.row(b)?)], self.backend.compare([a, b])?);
        Ok(json!({"records": records, "attributes": comparison.attributes, "weights": comparison.weights}))
    }

    pub(super) fn decisions(&self) -> Result<Value> {
        Ok(json!({"actions": self.actions_of(&*self.ledger()?, &self.backend.decisions()?, |_| true)}))
    }

    /// The latest first.
    fn actions_of(&self, ledger: &Ledger, decisions: &[Decision], is_wanted: impl Fn(&Decision) -> bool) -> Value {
        let action = |(own, action): (&[Decision], Option<u64>)| {
            let is_in_all = |record: &&RecordId| own.iter().all(|decision| decision.records.contains(record));
            let first = own[0].records.iter().find(is_in_all).unwrap_or(&own[0].records[0]);
            let second = own[0].records.iter().find(|record| *record != first).unwrap_or(first);
            let (pairs, records) = (
                own.iter().map(|decision| &decision.records).collect_vec(),
                [first, second].map(|own| ledger.named(own)),
            );
            json!({"records": records, "pairs": pairs, "same": own[0].same, "at": own[0].at, "action": action})
        };
        let actions = locked(&self.actions).grouped(decisions).into_iter().rev();
        actions.filter(|(own, _)| own.iter().any(&is_wanted)).take(MOST_ACTIONS).map(action).collect()
    }

    pub(super) fn search(&self, query: &str) -> Result<Value> {
        let ledger = self.ledger()?;
        let rows = ledger.search(query);
        Ok(
            json!({"records": rows.iter().take(PAGE).map(|&row| ledger.record(row)).collect::<Value>(), "more": rows.len() > PAGE}),
        )
    }

    pub(super) fn entity(&self, record: &RecordId) -> Result<Value> {
        let (ledger, decisions) = (self.ledger()?, self.backend.decisions()?);
        let (mut entity, members) = self.backend.entity(&ledger, record)?;
        let rows: HashSet<usize> =
            members.iter().filter_map(|record| ledger.clusters.rows.get(record).copied()).collect();
        let links = ledger.links.iter().filter(|pair| pair.rows.iter().all(|row| rows.contains(row)));
        let links = links.sorted_by(|a, b| a.score.unwrap_or(1.0).total_cmp(&b.score.unwrap_or(1.0))).collect_vec();
        let link = |pair: &&Pair| json!({"records": pair.rows.map(|row| ledger.clusters.record(row)), "score": pair.score, "rule": pair.rule});
        (entity["links"], entity["link_count"]) = (links.iter().take(PAGE).map(link).collect(), json!(links.len()));
        let members: HashSet<&RecordId> = members.iter().collect();
        entity["actions"] =
            self.actions_of(&ledger, &decisions, |own| own.records.iter().any(|own| members.contains(own)));
        Ok(entity)
    }

    /// The entities that are likeliest to be two.
    pub(super) fn suspects(&self) -> Result<Value> {
        let ledger = self.ledger()?;
        let (pool, answers) = (ledger.pool_of_links(), ledger.answers(&self.backend.decisions()?));
        let found = weak_links(&pool, &answers, PAGE, &Asking::default());
        let links_of = ledger.links.iter().into_group_map_by(|link| ledger.clusters.entities[link.rows[0]]);
        let suspect = |WeakLink { pair, groups }: &WeakLink| {
            let (best, sides) = (
                &ledger.links[*pair],
                groups.each_ref().map(|rows| rows.iter().map(|&row| row as usize).collect::<HashSet<_>>()),
            );
            let is_across = |link: &&Pair| sides.iter().all(|side| link.rows.iter().any(|row| side.contains(row)));
            let across =
                links_of[&ledger.clusters.entities[best.rows[0]]].iter().copied().filter(is_across).collect_vec();
            let ids = |link: &&Pair| link.rows.map(|row| ledger.clusters.record(row));
            let group = |rows: &Vec<u32>| json!({"size": rows.len(), "records": rows.iter().take(MOST_SHOWN).map(|&row| ledger.record(row as usize)).collect_vec()});
            let cut = [&best].into_iter().chain(&across).map(ids).unique().take(MOST_CUT).collect_vec();
            json!({"groups": groups.each_ref().map(group), "score": best.score, "links": across.len(), "pairs": cut})
        };
        Ok(json!({"suspects": found.iter().map(suspect).collect::<Value>()}))
    }
}

fn teaching(folder: &Folder, ledger: &Arc<Ledger>, decisions: &[Decision]) -> Result<Value> {
    let teaching = folder.teaching();
    let preview = teaching.preview(ledger, decisions)?.map(|preview| {
        let Preview { answers, outlook, .. } = &*preview;
        json!({
            "answers": answers, "corrections": outlook.corrections, "gained": outlook.gained, "lost": outlook.lost,
            "is_settled": outlook.is_settled,
        })
    });
    Ok(json!({
        "has_rules": folder.has_rules(),
        "ignored": teaching.ignored,
        "can_learn": teaching.can_learn(),
        "is_behind": folder.is_behind() && !teaching.can_learn() || teaching.is_behind(decisions),
        "is_loading": teaching.links().is_none(),
        "fault": teaching.links().and_then(|links| links.as_ref().err()),
        "preview": preview,
    }))
}
