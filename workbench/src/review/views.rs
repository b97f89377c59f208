//! What each view of the page is sent.

use foldhash::HashSet;
use hil_master_data::{RecordId, Result};
use hil_model::{Asking, Outlook, WeakLink, weak_links};
use hil_transform::inspect::PairComparison;
use itertools::Itertools;
use serde_json::{Value, json};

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
        summary["teaching"] = self.backend.as_folder().map(|folder| teaching(folder, &decisions)).into();
        Ok(summary)
    }

    pub(super) fn queue(&self, offset: usize) -> Result<Value> {
        let (ledger, decisions) = (self.ledger()?, self.backend.decisions()?);
        let refitted = self.backend.as_folder().map(|folder| folder.teaching().questions(&ledger, &decisions));
        let refitted = refitted.transpose()?.flatten();
        let questions = refitted.as_ref().unwrap_or(&ledger.questions);
        let queue = ledger.queue(questions, &ledger.answers(&decisions));
        let pair = |pair: &&Pair| json!({"records": pair.rows.map(|row| ledger.clusters.record(row)), "score": pair.score, "rule": pair.rule});
        Ok(json!({"pending": queue.len(), "pairs": queue.iter().skip(offset).take(PAGE).map(pair).collect::<Value>()}))
    }

    /// What applying the new answers would do. It takes longer than the next question, so the page asks for it apart.
    pub(super) fn preview(&self, folder: &Folder) -> Result<Value> {
        let (ledger, decisions, teaching) = (self.ledger()?, self.backend.decisions()?, folder.teaching());
        let [_, new] = teaching.learned_and_new(&decisions);
        let actions = locked(&self.actions).grouped(&new);
        let corrects = |(own, _): &&(&[Decision], _)| {
            ledger.answers(*own).iter().any(|&(rows, same)| ledger.is_inside(rows.map(|row| row as usize)) != same)
        };
        let preview = teaching.outlook(&ledger, &decisions)?.map(|Outlook { gained, lost, is_settled }| {
            let (answers, corrections) = (actions.len(), actions.iter().filter(corrects).count());
            json!({"answers": answers, "corrections": corrections, "gained": gained, "lost": lost, "is_settled": is_settled})
        });
        Ok(json!({"preview": preview}))
    }

    pub(super) fn pair(&self, [a, b]: &[RecordId; 2]) -> Result<Value> {
        let ledger = self.ledger()?;
        let (rows, PairComparison { attributes, weights }) =
            ([ledger.row(a)?, ledger.row(b)?], self.backend.compare([a, b])?);
        let known =
            ledger.doubts.iter().chain(&ledger.links).find(|pair| pair.rows == rows || pair.rows == [rows[1], rows[0]]);
        let (score, rule) = (known.and_then(|pair| pair.score), known.and_then(|pair| pair.rule.as_ref()));
        Ok(
            json!({"records": rows.map(|row| ledger.record(row)), "attributes": attributes, "weights": weights, "score": score, "rule": rule}),
        )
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

fn teaching(folder: &Folder, decisions: &[Decision]) -> Value {
    let teaching = folder.teaching();
    json!({
        "has_rules": folder.has_rules(),
        "can_learn": teaching.job.is_some(),
        "ignored": teaching.job.as_ref().map(|job| &job.ignored),
        "is_behind": if teaching.job.is_some() { teaching.is_behind(decisions) } else { folder.is_behind() },
        "is_loading": teaching.links().is_none(),
        "fault": teaching.links().and_then(|links| links.as_ref().err()),
    })
}
