//! The index of addresses, phones and e-mails, and the households.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use hil_columns::{Chunk, Memory};
use hil_learn::related::{
    Contact, ContactColumns, LARGEST_HOUSEHOLD, MOST_SHARING, POSSIBLE_MATCH, Resident, assign_households,
};
use hil_runner::{Job, Output};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::compiled::Compiled;
use crate::corrections::Corrections;
use crate::layout::{self, ADDRESS, CONTACT, CONTACT_COLUMNS, RESIDENT, State, StoredRecord, key64};
use crate::rules::Row;
use crate::view::View;
use crate::{Error, Related, Result};

/// Columns are judged on about so many records.
const SAMPLED: usize = 2000;

/// A value that more records have is not followed.
const MOST_READ: usize = 1000;

/// Where a store's contacts are. It is settled when the store is made or rebuilt.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ContactSchema {
    sources: Vec<ContactColumns>,
    golden: ContactColumns,
}

/// An entity, and the hash of its golden address.
pub(crate) type Home = (u64, Option<u64>);

impl ContactSchema {
    /// `records` are sorted.
    pub fn detect(compiled: &Compiled, records: &[StoredRecord]) -> Result<Self> {
        let job = Job::default();
        let detect = |rows: &Output| {
            ContactColumns::detect(rows, 0, compiled.packs, &job).map_err(|fault| Error::from(fault.errors))
        };
        let (mut schema, mut sampled) = (Self::default(), Vec::new());
        for (place, source) in compiled.model.sources().iter().enumerate() {
            let own = || records.iter().filter(move |stored| stored.source == place);
            let own = own().step_by(own().count() / SAMPLED + 1).collect_vec();
            schema
                .sources
                .push(detect(&source.table(&own.iter().map(|stored| &stored.row).collect_vec(), &job.memory)?)?);
            sampled.extend(own);
        }
        // A record that the rules now refuse leaves the store without households until it is mended.
        let alone = (1..).zip(sampled);
        if let Ok(golden) =
            compiled.fuse(alone, &Corrections::default(), false, &job.memory, |fused| Ok(Chunk::batches(&fused.golden)))
        {
            let golden = Output {
                name: "golden".to_owned(),
                schema: compiled.rules.golden_schema().clone(),
                batches: golden.concat(),
                options: None,
            };
            schema.golden = detect(&golden)?;
        }
        Ok(schema)
    }

    /// Each with the number of its record.
    pub fn contacts(&self, compiled: &Compiled, records: &[StoredRecord]) -> Result<Vec<(u32, Contact)>> {
        let mut found = Vec::new();
        for (source, (columns, shape)) in self.sources.iter().zip(compiled.model.sources()).enumerate() {
            let own = records.iter().filter(|stored| stored.source == source).collect_vec();
            if !own.is_empty() && !columns.is_empty() {
                let values = Row::decode(own.iter().map(|stored| &stored.row), &shape.fields())?;
                found.extend(
                    columns
                        .contacts(&values, &compiled.address_words)
                        .into_iter()
                        .map(|contact| (own[contact.row].number, contact)),
                );
            }
        }
        Ok(found)
    }

    pub fn keys(&self, compiled: &Compiled, records: &[StoredRecord]) -> Result<Vec<Vec<u8>>> {
        Ok(self
            .contacts(compiled, records)?
            .iter()
            .map(|(number, contact)| layout::contact_key(contact.hash, *number))
            .collect())
    }

    /// Of whole entities, in the order of their ids. There are none unless they are people.
    pub fn homes<'a>(
        &self,
        compiled: &Compiled,
        members: impl Iterator<Item = (u64, &'a StoredRecord)>,
        corrections: &Corrections,
        memory: &Memory,
    ) -> Result<Vec<Home>> {
        if !self.golden.has_households() {
            return Ok(Vec::new());
        }
        let members = members.collect_vec();
        let found = compiled.fuse(members.iter().copied(), corrections, false, memory, |fused| {
            Ok(fused.ids.into_iter().zip(self.golden.homes(&fused.golden, &compiled.address_words)).collect_vec())
        })?;
        // The rules may give an entity no golden record.
        let unknown = members.iter().map(|&(id, _)| (id, None)).sorted_unstable();
        Ok(found.into_iter().flatten().merge_by(unknown, |a, b| a.0 <= b.0).dedup_by(|a, b| a.0 == b.0).collect())
    }
}

/// `residents` and `homes` are in the order of their entities, as the result is. Those with no new home stay where they are.
pub(crate) fn rehoused(residents: Vec<Resident>, homes: &[Home], state: &mut State) -> Vec<Resident> {
    let updated =
        residents.into_iter().merge_join_by(homes, |resident, home| resident.entity.cmp(&home.0)).filter_map(|both| {
            let (earlier, home) = both.left_and_right();
            let Some(&(entity, address)) = home else { return earlier };
            let has_moved = earlier.is_some_and(|earlier| earlier.address != address);
            Some(Resident { entity, address, household: earlier.and_then(|earlier| earlier.household), has_moved })
        });
    let mut residents = updated.collect_vec();
    assign_households(&mut residents, &mut state.last_household);
    residents
}

impl View<'_> {
    pub fn contact_schema(&self) -> Result<ContactSchema> {
        Ok(self.json(&[CONTACT_COLUMNS])?.unwrap_or_default())
    }

    pub fn homes<'a>(
        &self,
        members: impl Iterator<Item = (u64, &'a StoredRecord)>,
        corrections: &Corrections,
        memory: &Memory,
    ) -> Result<Vec<Home>> {
        self.contact_schema()?.homes(self.compiled, members, corrections, memory)
    }

    pub fn resident(&self, id: u64) -> Result<Option<Resident>> {
        let key = key64(RESIDENT, id);
        self.draft.get(&key)?.map(|value| layout::read_resident(&key, &value)).transpose()
    }

    pub fn residents(&self) -> Result<Vec<Resident>> {
        self.all(&[RESIDENT], layout::read_resident)
    }

    /// In place: only those at the addresses that somebody comes to or leaves are read.
    pub fn rehouse(&mut self, homes: &[Home], retired: &[u64], state: &mut State) -> Result<()> {
        let mut before: BTreeMap<u64, Resident> = BTreeMap::new();
        for id in homes.iter().map(|&(id, _)| id).chain(retired.iter().copied()) {
            before.extend(self.resident(id)?.map(|resident| (id, resident)));
        }
        let changed: HashSet<u64> = before.keys().copied().collect();
        let addresses =
            before.values().map(|resident| resident.address).chain(homes.iter().map(|&(_, address)| address));
        for address in addresses.flatten().unique().collect_vec() {
            // Past so many others it is a crowd before and after, and the rest of that does not change.
            let (prefix, mut others) = (key64(ADDRESS, address), Vec::new());
            self.scan(&prefix, &prefix, |key, _| {
                others.extend(Some(layout::last64(key)?).filter(|id| !changed.contains(id)));
                Ok(others.len() <= LARGEST_HOUSEHOLD)
            })?;
            for id in others {
                before.extend(self.resident(id)?.map(|resident| (id, resident)));
            }
        }
        let staying =
            before.values().filter(|resident| retired.binary_search(&resident.entity).is_err()).copied().collect();
        let after = rehoused(staying, homes, state);
        let old: HashMap<_, _> = before.values().flat_map(layout::resident_entries).collect();
        let new: HashMap<_, _> = after.iter().flat_map(layout::resident_entries).collect();
        old.keys().filter(|key| !new.contains_key(*key)).for_each(|key| self.draft.remove(key.clone()));
        new.into_iter().filter(|(key, value)| old.get(key) != Some(value)).for_each(|entry| self.put(entry));
        Ok(())
    }

    /// The numbers of the records that have a contact, up to one more than `most`.
    pub fn holders(&self, contact: &Contact, most: usize) -> Result<Vec<u32>> {
        let (prefix, mut numbers) = (key64(CONTACT, contact.hash), Vec::new());
        self.scan(&prefix, &prefix, |key, _| {
            numbers.push(layout::last32(key)?);
            Ok(numbers.len() <= most)
        })?;
        Ok(numbers)
    }

    /// Of an entity with these records, in the order of the others' ids.
    pub fn related(&self, id: u64, records: &[StoredRecord]) -> Result<Vec<Related>> {
        let (contacts, mut related) = (self.contact_schema()?.contacts(self.compiled, records)?, Vec::new());
        for (_, contact) in contacts.iter().unique_by(|(_, contact)| contact.hash) {
            let holders = Some(self.holders(contact, MOST_READ)?).filter(|holders| holders.len() <= MOST_READ);
            let entities = self
                .records(holders.into_iter().flatten())?
                .into_iter()
                .filter_map(|stored| stored.entity)
                .unique()
                .collect_vec();
            let others = entities.iter().filter(|&&other| other != id && entities.len() <= MOST_SHARING);
            let (reason, value) = (contact.kind.name(), &contact.written);
            related.extend(others.map(|&entity_id| Related {
                entity_id,
                reason: reason.to_owned(),
                value: Some(value.clone()),
                score: None,
            }));
        }
        let mut parted = vec![id];
        for decision in self.decisions_about_any(records)?.iter().filter(|decision| !decision.same) {
            for end in [&decision.left, &decision.right] {
                parted.extend(self.find_id(end)?.and_then(|stored| stored.entity));
            }
        }
        for stored in records {
            for pair in self.pairs_of(stored.number)? {
                let other = self.record(pair.other(stored.number))?.entity.filter(|other| !parted.contains(other));
                related.extend(other.map(|entity_id| Related {
                    entity_id,
                    reason: POSSIBLE_MATCH.to_owned(),
                    value: None,
                    score: pair.score,
                }));
            }
        }
        let score = |related: &Related| related.score.unwrap_or(0.0);
        related.sort_by(|a, b| {
            (a.entity_id, &a.reason, &a.value)
                .cmp(&(b.entity_id, &b.reason, &b.value))
                .then(score(b).total_cmp(&score(a)))
        });
        related.dedup_by(|a, b| (a.entity_id, &a.reason, &a.value) == (b.entity_id, &b.reason, &b.value));
        Ok(related)
    }
}
