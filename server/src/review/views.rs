//! What each view of the page is sent.

use foldhash::HashSet;
use hil_lang::Diagnostic;
use hil_master_data::{Error, ErrorKind, RecordId, Result};
use hil_model::{Asking, Outlook, WeakLink, weak_links};
use hil_runner::comparison::PairComparison;
use hil_workbench::clusters::Pair;
use itertools::Itertools;
use serde_json::{Value, json};

use super::search::as_id;
use super::{Decision, Folder, Review, ReviewTables, locked};

const PAGE: usize = 50;
const MOST_ACTIONS: usize = 500;

/// Of each group of an entity that may be two, so many records are shown, and so many links across them are cut.
const MOST_SHOWN: usize = 4;
const MOST_CUT: usize = 200;

impl Review {
    pub(super) fn summary(&self) -> Result<Value> {
        let (tables, decisions) = (self.tables()?, self.backend.decisions()?);
        let mut summary = self.backend.summary(&tables)?;
        summary["name"] = json!(self.name);
        summary["doubtful"] = json!(tables.open_doubts(&tables.answers(&decisions)).len());
        summary["decided"] = json!(locked(&self.actions).grouped(&decisions).len());
        summary["columns"] =
            json!(tables.clusters.content().map(|column| &tables.clusters.sheet.names[column]).collect_vec());
        summary["teaching"] = self.backend.as_folder().map(|folder| teaching(folder, &decisions)).into();
        Ok(summary)
    }

    pub(super) fn queue(&self, offset: usize) -> Result<Value> {
        let (tables, decisions) = (self.tables()?, self.backend.decisions()?);
        let refitted = self.backend.as_folder().map(|folder| folder.teaching().questions(&tables, &decisions));
        let refitted = refitted.transpose()?.flatten();
        let questions = refitted.as_ref().unwrap_or(&tables.questions);
        let queue = tables.queue(questions, &tables.answers(&decisions));
        let pair = |pair: &&Pair| json!({"records": pair.rows.map(|row| tables.clusters.record(row)), "score": pair.score, "rule": pair.rule});
        Ok(json!({"pending": queue.len(), "pairs": queue.iter().skip(offset).take(PAGE).map(pair).collect::<Value>()}))
    }

    /// What applying the new answers would do. It takes longer than the next question, so the page asks for it apart.
    pub(super) fn preview(&self, folder: &Folder) -> Result<Value> {
        let (tables, decisions, teaching) = (self.tables()?, self.backend.decisions()?, folder.teaching());
        let [_, new] = teaching.learned_and_new(&decisions);
        let actions = locked(&self.actions).grouped(&new);
        let corrects = |(group, _): &&(&[Decision], _)| {
            tables.answers(*group).iter().any(|&(rows, same)| tables.is_inside(rows.map(|row| row as usize)) != same)
        };
        let preview = teaching.outlook(&tables, &decisions)?.map(|Outlook { gained, lost, is_settled }| {
            let (answers, corrections) = (actions.len(), actions.iter().filter(corrects).count());
            json!({"answers": answers, "corrections": corrections, "gained": gained, "lost": lost, "is_settled": is_settled})
        });
        Ok(json!({"preview": preview}))
    }

    pub(super) fn pair(&self, [a, b]: &[RecordId; 2]) -> Result<Value> {
        let tables = self.tables()?;
        let (rows, PairComparison { attributes, weights }) =
            ([tables.row(a)?, tables.row(b)?], self.backend.compare([a, b])?);
        let known =
            tables.doubts.iter().chain(&tables.links).find(|pair| pair.rows == rows || pair.rows == [rows[1], rows[0]]);
        let (score, rule) = (known.and_then(|pair| pair.score), known.and_then(|pair| pair.rule.as_ref()));
        let entity = |record: &RecordId| tables.clusters.rows.get(record).map(|&row| tables.clusters.entities[row]);
        let ends = [a, b].map(entity);
        let is_between = |Decision { records: [x, y], .. }: &Decision| {
            [entity(x), entity(y)] == ends || [entity(y), entity(x)] == ends
        };
        let actions = self.actions_of(&tables, &self.backend.decisions()?, is_between);
        Ok(json!({
            "records": rows.map(|row| tables.record(row)), "attributes": attributes, "weights": weights, "score": score, "rule": rule,
            "actions": actions,
        }))
    }

    pub(super) fn decisions(&self) -> Result<Value> {
        Ok(json!({"actions": self.actions_of(&*self.tables()?, &self.backend.decisions()?, |_| true)}))
    }

    /// The latest first.
    fn actions_of(
        &self,
        tables: &ReviewTables,
        decisions: &[Decision],
        is_wanted: impl Fn(&Decision) -> bool,
    ) -> Value {
        let action = |(group, action): (&[Decision], Option<u64>)| {
            let is_in_all = |record: &&RecordId| group.iter().all(|decision| decision.records.contains(record));
            let first = group[0].records.iter().find(is_in_all).unwrap_or(&group[0].records[0]);
            let second = group[0].records.iter().find(|record| *record != first).unwrap_or(first);
            let (pairs, records) = (
                group.iter().map(|decision| &decision.records).collect_vec(),
                [first, second].map(|row| tables.named(row)),
            );
            json!({"records": records, "pairs": pairs, "same": group[0].same, "at": group[0].at, "action": action, "by": group[0].author.by, "reason": group[0].author.reason})
        };
        let actions = locked(&self.actions).grouped(decisions).into_iter().rev();
        actions.filter(|(group, _)| group.iter().any(&is_wanted)).take(MOST_ACTIONS).map(action).collect()
    }

    pub(super) fn search(&self, query: &str) -> Result<Value> {
        let tables = self.tables()?;
        let by_id = tables.clusters.find_entity(&self.backend.redirected(&as_id(query))?);
        let rows =
            by_id.into_iter().chain(tables.search(query)).unique_by(|&row| tables.clusters.entities[row]).collect_vec();
        Ok(
            json!({"records": rows.iter().take(PAGE).map(|&row| tables.record(row)).collect::<Value>(), "more": rows.len() > PAGE}),
        )
    }

    /// Of an entity with this id, or that it has been merged into.
    pub(super) fn first_record(&self, id: &str) -> Result<RecordId> {
        let (tables, missing) = (self.tables()?, Diagnostic::error(format!("there is no entity {id}")));
        let row = tables.clusters.find_entity(&self.backend.redirected(id)?);
        Ok(tables.clusters.record(row.ok_or(Error::new(ErrorKind::NotFound, missing))?))
    }

    pub(super) fn entity(&self, record: &RecordId) -> Result<Value> {
        let (tables, decisions) = (self.tables()?, self.backend.decisions()?);
        let (mut entity, members) = self.backend.entity(&tables, record)?;
        let rows: HashSet<usize> =
            members.iter().filter_map(|record| tables.clusters.rows.get(record).copied()).collect();
        let links = tables.links.iter().filter(|pair| pair.rows.iter().all(|row| rows.contains(row)));
        let links = links.sorted_by(|a, b| a.score.unwrap_or(1.0).total_cmp(&b.score.unwrap_or(1.0))).collect_vec();
        let link = |pair: &&Pair| json!({"records": pair.rows.map(|row| tables.clusters.record(row)), "score": pair.score, "rule": pair.rule});
        (entity["links"], entity["link_count"]) = (links.iter().take(PAGE).map(link).collect(), json!(links.len()));
        let members: HashSet<&RecordId> = members.iter().collect();
        entity["actions"] = self
            .actions_of(&tables, &decisions, |decision| decision.records.iter().any(|record| members.contains(record)));
        Ok(entity)
    }

    /// The entities that are likeliest to be two.
    pub(super) fn suspects(&self) -> Result<Value> {
        let tables = self.tables()?;
        let (pool, answers) = (tables.pool_of_links(), tables.answers(&self.backend.decisions()?));
        let found = weak_links(&pool, &answers, PAGE, &Asking::default());
        let links_of = tables.links.iter().into_group_map_by(|link| tables.clusters.entities[link.rows[0]]);
        let suspect = |WeakLink { pair, groups }: &WeakLink| {
            let (best, sides) = (
                &tables.links[*pair],
                groups.each_ref().map(|rows| rows.iter().map(|&row| row as usize).collect::<HashSet<_>>()),
            );
            let is_across = |link: &&Pair| sides.iter().all(|side| link.rows.iter().any(|row| side.contains(row)));
            let across =
                links_of[&tables.clusters.entities[best.rows[0]]].iter().copied().filter(is_across).collect_vec();
            let ids = |link: &&Pair| link.rows.map(|row| tables.clusters.record(row));
            let group = |rows: &Vec<u32>| json!({"size": rows.len(), "records": rows.iter().take(MOST_SHOWN).map(|&row| tables.record(row as usize)).collect_vec()});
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
