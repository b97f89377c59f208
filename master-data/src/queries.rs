//! Reading a store: an entity, the matches of a record, the change feed.

use arrow::array::AsArray;
use arrow::datatypes::Schema;
use foldhash::HashMap;
use hil_columns::{Memory, load_all};
use hil_lang::Diagnostic;
use hil_runner::comparison::ComparisonWeight;
use hil_storage::json;
use hil_storage::render::as_texts;
use itertools::Itertools;
use serde_json::Value;

use crate::candidates::{Blocks, compare};
use crate::layout::{EVENT, StoredRecord, key64};
use crate::rules::{Fused, Pair, Prepared, Row};
use crate::view::View;
use crate::{Correction, Entity, Event, Match, Member, Origin, Reason, RecordId, Result, SourceInfo, Status, Weight};

impl View<'_> {
    pub fn status(&self) -> Result<Status> {
        let (state, model) = (self.state()?, &self.compiled.model);
        let sources = model.sources().iter().enumerate().map(|(place, source)| SourceInfo {
            name: source.name.clone(),
            key: self.compiled.rules.key_name(place).to_owned(),
            columns: source.fields().iter().map(|field| field.name().clone()).collect(),
        });
        let (entity, sources) = (model.entity().to_owned(), sources.collect());
        Ok(Status { entity, sources, records: state.records, entities: state.entities, cursor: state.cursor })
    }

    pub fn entity(&self, id: u64, memory: &Memory) -> Result<Entity> {
        let (entity_id, records) = self.members(id)?;
        let corrections = self.corrections([entity_id].into_iter())?;
        let fused =
            self.compiled.fuse(records.iter().map(|stored| (entity_id, stored)), &corrections, true, memory, Ok)?;
        let fused = fused.into_iter().next().unwrap_or_default();
        let in_force = corrections.in_force(entity_id, self.compiled.rules.golden_schema());
        let in_force = in_force.into_iter().map(|(correction, ..)| correction.clone()).collect_vec();
        Ok(Entity {
            entity_id,
            lineage: origins(&fused, &in_force)?,
            golden: self.golden(fused)?.pop().map_or(Value::Null, |(_, golden)| golden),
            members: records.iter().map(|stored| self.as_member(stored)).try_collect()?,
            decisions: self.decisions_about_any(&records)?,
            corrections: in_force,
            household_id: self.resident(entity_id)?.and_then(|resident| resident.household),
            related: self.related(entity_id, &records)?,
            history: self.history(entity_id)?,
        })
    }

    fn as_member(&self, stored: &StoredRecord) -> Result<Member> {
        let fields = self.compiled.model.sources()[stored.source].fields();
        let columns = Row::decode([&stored.row].into_iter(), &fields)?;
        let record = serde_json::from_str(&json::objects(&Schema::new(fields), columns)?.join(""))?;
        Ok(Member { id: self.compiled.id(stored), record })
    }

    fn golden(&self, fused: Fused) -> Result<Vec<(u64, Value)>> {
        if fused.ids.is_empty() {
            return Ok(Vec::new());
        }
        let objects = json::objects(self.compiled.rules.golden_schema(), fused.golden)?;
        fused.ids.into_iter().zip(objects).map(|(id, object)| Ok((id, serde_json::from_str(&object)?))).collect()
    }

    pub fn changes(&self, after: u64, limit: usize) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        self.scan(&[EVENT], &key64(EVENT, after.saturating_add(1)), |_, value| {
            let has_room = events.len() < limit;
            if has_room {
                events.push(serde_json::from_slice(value)?);
            }
            Ok(has_room)
        })?;
        Ok(events)
    }

    /// Best first; and warnings.
    pub fn search(&self, source: usize, row: &str, memory: &Memory) -> Result<(Vec<Match>, Vec<Diagnostic>)> {
        let sought = StoredRecord::outsider(source, row);
        let postings = self.compiled.postings(std::slice::from_ref(&sought), memory)?;
        if postings.is_empty() {
            let warning = match self.compiled.prepare(std::slice::from_ref(&sought), memory)?.has_rows(0) {
                true => Diagnostic::warning("these values make no blocking key, so no record was compared"),
                false => Diagnostic::warning(
                    "a `where` or a join in the rules leaves such a record out, so none was compared",
                ),
            };
            return Ok((Vec::new(), vec![warning.hint("give more of the source's columns")]));
        }
        let (candidates, rules) = (Blocks::new(self).candidates(&postings)?, &self.compiled.rules);
        let mut reasons: Vec<(u64, Reason)> =
            compare(self, &candidates, Some(&sought), memory, |records, prepared, mut pairs| {
                pairs.retain(|pair| pair.is_accepted);
                let reason = |(pair, weights): (&Pair, _)| {
                    let ends = [pair.left, pair.right].map(|place| &records[place as usize]);
                    let stored = ends[usize::from(ends[0].number == sought.number)];
                    let reason = Reason {
                        record: self.compiled.id(stored),
                        link: rules.link_name(pair.link).to_owned(),
                        rule: rules.rule_name(pair).unwrap_or_default().to_owned(),
                        score: pair.score,
                        weights,
                    };
                    stored.entity.map(|id| (id, reason))
                };
                Ok(pairs.iter().zip(weights(prepared, &pairs)?).filter_map(reason).collect())
            })?;
        let score = |reason: &Reason| reason.score.unwrap_or(f64::NEG_INFINITY);
        reasons.sort_by(|(a_id, a), (b_id, b)| {
            score(b).total_cmp(&score(a)).then((a_id, &a.record).cmp(&(b_id, &b.record)))
        });

        let ids = reasons.iter().map(|&(id, _)| id).unique().collect_vec();
        let entities: Vec<_> = ids.iter().map(|&id| self.members(id)).try_collect()?;
        let members = entities.iter().flat_map(|(id, records)| records.iter().map(|stored| (*id, stored)));
        let corrections = self.corrections(ids.iter().copied())?;
        let golden =
            self.compiled.fuse(members, &corrections, false, memory, Ok)?.into_iter().map(|fused| self.golden(fused));
        let mut golden: HashMap<u64, Value> = golden.flatten_ok().try_collect()?;
        let mut reasons = reasons.into_iter().into_group_map();
        let found = |entity_id: u64| {
            let (reasons, golden) = (reasons.remove(&entity_id)?, golden.remove(&entity_id).unwrap_or_default());
            Some(Match { entity_id, score: reasons[0].score, golden, reasons })
        };
        Ok((ids.into_iter().filter_map(found).collect(), Vec::new()))
    }
}

pub(crate) fn weights(prepared: &Prepared, pairs: &[Pair]) -> Result<Vec<Vec<Weight>>> {
    let weight = |ComparisonWeight { comparison, level, bits }| Weight { comparison, level, bits };
    Ok(prepared.accounts(pairs)?.into_iter().map(|account| account.into_iter().map(weight).collect()).collect())
}

fn origins(fused: &Fused, corrections: &[Correction]) -> Result<Vec<Origin>> {
    let mut origins = Vec::new();
    for batch in &fused.lineage {
        let columns = load_all(&batch[1..6])?.iter().map(|column| as_texts(column)).collect_vec();
        for row in 0..columns[0].len() {
            let [column, value, function, source, key] =
                std::array::from_fn(|place| columns[place].as_string_view().value(row).to_owned());
            let correction = corrections.iter().find(|correction| correction.column == column);
            let (by, reason) =
                correction.map(|correction| (correction.by.clone(), correction.reason.clone())).unwrap_or_default();
            origins.push(Origin { column, value, function, record: RecordId::new(source, key), by, reason });
        }
    }
    Ok(origins)
}
