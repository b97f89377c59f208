//! All the entries of a tree, worked out from what a store holds: for a rewrite, or to check the tree that it has.

use hil_columns::{BATCH_ROWS, Memory, in_waves};
use hil_engine::operators::renumber::EarlierIds;
use hil_lang::Diagnostic;
use hil_learn::related::Resident;
use hil_runner::Job;
use hil_storage::store::Sorter;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;

use crate::compiled::Compiled;
use crate::layout::{
    self, CONTACT_COLUMNS, CORRECTION, ERASURE, EVENT, Entry, IdState, STATE, State, StoredRecord, key64,
};
use crate::present::Present;
use crate::related::{ContactSchema, rehoused};
use crate::rules::Pair;
use crate::succession::{Cause, Claims, Succession, Version, placed};
use crate::view::View;
use crate::{Event, Result, Trigger};

/// They are given in any order.
pub(crate) struct Entries {
    pub sorter: Sorter,
    pub events: u64,
}

impl Entries {
    pub fn new(memory: &Memory) -> Self {
        Self { sorter: Sorter::new(memory), events: 0 }
    }

    pub fn put(&mut self, (key, value): Entry) -> Result<()> {
        Ok(self.sorter.push(&key, &value)?)
    }

    pub fn add_event(&mut self, cursor: u64, json: &[u8]) -> Result<()> {
        #[derive(Deserialize)]
        struct Owner {
            entity_id: u64,
        }
        self.events += 1;
        self.sorter.push(&layout::history_key(serde_json::from_slice::<Owner>(json)?.entity_id, cursor), &[])?;
        Ok(self.sorter.push(&key64(EVENT, cursor), json)?)
    }

    /// Of what a view has, all that does not follow from its records.
    pub fn add_past(&mut self, view: &View) -> Result<()> {
        view.for_each(&[EVENT], |key, json| self.add_event(layout::last64(key)?, json))?;
        for kind in [STATE, CONTACT_COLUMNS, CORRECTION, ERASURE] {
            view.for_each(&[kind], |key, value| Ok(self.sorter.push(key, value)?))?;
        }
        for (id, into) in view.retired()? {
            self.put(into.map_or(IdState::Removed, IdState::Merged).entry(id))?;
        }
        Ok(())
    }

    pub fn add_present(
        &mut self,
        compiled: &Compiled,
        contacts: &ContactSchema,
        present: &Present,
        memory: &Memory,
    ) -> Result<()> {
        let Present { records, pairs, decisions } = present;
        self.add_keys(records, memory, |records| {
            let postings = compiled.postings(records, memory)?;
            Ok(postings.iter().map(layout::posting_key).chain(contacts.keys(compiled, records)?).collect())
        })?;
        for stored in records {
            self.put(stored.entry()?)?;
            self.put(stored.number_entry())?;
        }
        let members = present.members().map(|(id, stored)| (id, stored.number)).sorted_unstable().collect_vec();
        for own in members.chunk_by(|a, b| a.0 == b.0) {
            self.put(IdState::Live(own.iter().map(|&(_, number)| number).collect()).entry(own[0].0))?;
        }
        let by_numbers = pairs.iter().map(|pair| pair.renumbered(|place| records[place as usize].number));
        by_numbers.flat_map(|pair| layout::pair_entries(&pair)).try_for_each(|entry| self.put(entry))?;
        decisions.iter().map(layout::decision_entries).flatten_ok().try_for_each(|entry| self.put(entry?))
    }

    /// Entries with no values, for a batch of records at a time.
    pub fn add_keys(
        &mut self,
        records: &[StoredRecord],
        memory: &Memory,
        keys: impl Fn(&[StoredRecord]) -> Result<Vec<Vec<u8>>> + Sync,
    ) -> Result<()> {
        let batches = records.chunks(if memory.room().is_some() { BATCH_ROWS / 16 } else { BATCH_ROWS / 2 });
        in_waves(batches, &keys).flatten_ok().try_for_each(|key| self.put((key?, Vec::new())))
    }

    pub fn add_residents(&mut self, residents: &[Resident]) -> Result<()> {
        residents.iter().flat_map(layout::resident_entries).try_for_each(|entry| self.put(entry))
    }
}

/// A store's next generation, but for what its view holds.
pub(crate) struct Next {
    pub present: Present,
    pub residents: Vec<Resident>,
    /// With the new events.
    pub entries: Entries,
}

impl Next {
    pub fn into_entries(mut self, view: &View, compiled: &Compiled, memory: &Memory) -> Result<Entries> {
        self.entries.add_past(view)?;
        self.entries.add_present(compiled, &view.contact_schema()?, &self.present, memory)?;
        self.entries.add_residents(&self.residents).map(|()| self.entries)
    }
}

/// Has an empty store go on from the ids of an earlier run. Gives each record's claim.
pub(crate) fn after_run(view: &mut View, (ids, last_id): EarlierIds) -> Result<Claims> {
    // It keeps an entry for each id that there has been.
    const MOST_UNUSED_IDS: u64 = 10_000_000;
    let used: foldhash::HashSet<u64> = ids.values().copied().collect();
    if last_id - used.len() as u64 > MOST_UNUSED_IDS {
        let problem = format!("the earlier ids go up to {last_id}, and a store can skip at most {MOST_UNUSED_IDS}");
        return Err(Diagnostic::error(problem).into());
    }
    (1..=last_id).filter(|id| !used.contains(id)).for_each(|id| view.put(IdState::Removed.entry(id)));
    view.put_json(vec![STATE], &State { last_id, ..State::default() })?;
    Ok(ids.into_iter().map(|(record, id)| (record, Some(id))).collect())
}

/// Resolves `records` from nothing, as the heirs of those `before`, which the view's rules resolved.
pub(crate) fn advance(
    view: &mut View,
    before: Present,
    compiled: &Compiled,
    mut records: Vec<StoredRecord>,
    cause: &Cause,
    job: &Job,
) -> Result<(Next, Vec<Event>)> {
    let (Present { records: earlier, decisions, .. }, memory) = (before, &job.memory);
    compiled.sort(&mut records);
    job.announce("linking");
    let (prepared, after) = (compiled.prepare(&records, memory)?, Version { compiled, records: &records });
    let mut pairs = prepared.link_all(None)?;
    pairs.par_sort_unstable_by_key(Pair::place);
    job.announce("clustering");
    let placed = placed(&decisions, after);
    let groups = prepared.cluster(&pairs, &placed)?;
    drop(prepared);

    let before = Version { compiled: view.compiled, records: &earlier };
    let (mut state, mut entries, mut events) = (view.state()?, Entries::new(memory), Vec::new());
    let succession = Succession { before, after, groups, pairs: &pairs, decisions: &placed, cause };
    let heirs = succession.resolve(view, &mut state, memory, |event| {
        entries.add_event(event.cursor, &serde_json::to_vec(&event)?)?;
        // A new store's events are as many as its entities, and nobody waits for them.
        events.extend((cause.trigger != Trigger::Init).then_some(event));
        Ok(())
    })?;
    drop(earlier);
    for ((stored, entity), number) in records.iter_mut().zip(heirs.entities).zip(0..) {
        (stored.number, stored.entity, stored.line) = (number, entity, None);
    }
    (state.next_number, state.has_drifted, state.revision) = (records.len() as u32, false, layout::REVISION);

    let (present, is_afresh) = (
        Present { records, pairs, decisions },
        cause.trigger == Trigger::Init || !std::ptr::eq(view.compiled, compiled),
    );
    if is_afresh {
        view.put_json(vec![CONTACT_COLUMNS], &ContactSchema::detect(compiled, &present.records)?)?;
    }
    let renewed = present.members().filter(|(id, _)| is_afresh || heirs.renewed.contains(id));
    let homes = view.contact_schema()?.homes(compiled, renewed, &heirs.corrections, memory)?;
    let mut residents = if is_afresh && homes.is_empty() { Vec::new() } else { view.residents()? };
    residents.retain(|resident| heirs.retired.binary_search(&resident.entity).is_err());
    let residents = rehoused(residents, &homes, &mut state);
    view.put_json(vec![STATE], &state)?;
    Ok((Next { present, residents, entries }, events))
}

/// For a store from before there were contacts and households: adds them to its view, and gives the residents.
pub(crate) fn introduce_contacts(view: &mut View, present: &Present, memory: &Memory) -> Result<Vec<Resident>> {
    let (contacts, mut state) = (ContactSchema::detect(view.compiled, &present.records)?, view.state()?);
    let homes = match contacts.homes(view.compiled, present.members(), &Default::default(), memory) {
        // A record that the rules now refuse must not keep its owner from mending or dumping the store.
        Err(error) if error.kind == crate::ErrorKind::Input => Vec::new(),
        homes => homes?,
    };
    let residents = rehoused(Vec::new(), &homes, &mut state);
    view.put_json(vec![CONTACT_COLUMNS], &contacts)?;
    view.put_json(vec![STATE], &state).map(|()| residents)
}
