//! A whole store in memory, and the entries of the tree that holds it.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use hil_columns::Memory;
use hil_engine::operators::renumber::EarlierIds;
use hil_lang::Diagnostic;
use hil_runner::Job;
use itertools::Itertools;
use rayon::prelude::*;

use crate::compiled::{Compiled, numbered};
use crate::layout::{
    self, DECISION, ENTITY, EVENT, Entry, HISTORY, IdState, PAIR, RECORD, STATE, State, StoredRecord, key64,
};
use crate::rules::{Pair, Prepared};
use crate::succession::{Succession, Version};
use crate::view::{View, places};
use crate::{Decision, Error, Event, RecordId, Result, Trigger};

#[derive(Default)]
pub(crate) struct Snapshot {
    pub state: State,
    /// Sorted by source and key.
    pub records: Vec<StoredRecord>,
    /// By places in `records`, and sorted by those.
    pub pairs: Vec<Pair>,
    /// Sorted by their records.
    pub decisions: Vec<Decision>,
    pub retired: BTreeMap<u64, IdState>,
    /// Each with the id of its entity, in the order of their cursors, which count from 1.
    pub events: Vec<(u64, Box<str>)>,
    /// Of a new store: the ids that its records had in an earlier run.
    pub earlier_ids: Option<HashMap<RecordId, u64>>,
}

/// Takes entries in the order of their keys.
pub(crate) type Sink<'a> = dyn FnMut(&[u8], &[u8]) -> Result<()> + 'a;

impl View<'_> {
    pub fn decisions(&self) -> Result<Vec<Decision>> {
        let both_ways: Vec<Decision> = self.all(&[DECISION], |_, value| Ok(serde_json::from_slice(value)?))?;
        Ok(both_ways.into_iter().sorted_by(|a, b| (&a.left, &a.right).cmp(&(&b.left, &b.right))).dedup().collect())
    }
}

impl Snapshot {
    /// An empty store, which goes on from the ids of an earlier run.
    pub fn after_run((ids, last_id): EarlierIds) -> Result<Self> {
        // It keeps an entry for each id that there has been.
        const MOST_UNUSED_IDS: u64 = 10_000_000;
        let used: HashSet<u64> = ids.values().copied().collect();
        if last_id - used.len() as u64 > MOST_UNUSED_IDS {
            let problem = format!("the earlier ids go up to {last_id}, and a store can skip at most {MOST_UNUSED_IDS}");
            return Err(Diagnostic::error(problem).into());
        }
        let retired = (1..=last_id).filter(|id| !used.contains(id)).map(|id| (id, IdState::Removed)).collect();
        let state = State { last_id, entities: used.len() as u64, ..State::default() };
        Ok(Self { state, retired, earlier_ids: Some(ids), ..Self::default() })
    }

    /// All but its past.
    pub fn of_present(view: &View, memory: &Memory) -> Result<Self> {
        let sources = view.compiled.model.sources().len();
        let mut records = view.all(&[RECORD], |key, value| {
            memory.proceed()?;
            StoredRecord::read(layout::last32(key)?, value, sources)
        })?;
        view.compiled.sort(&mut records);
        let (places, mut pairs) = (places(&records), Vec::new());
        for (pair, _) in view.all(&[PAIR], layout::read_pair)?.into_iter().filter(|(_, is_left)| *is_left) {
            if !places.contains_key(&pair.left) || !places.contains_key(&pair.right) {
                return Err(Error::damaged("a pair has a record that is missing"));
            }
            pairs.push(pair.renumbered(|number| places[&number]));
        }
        pairs.par_sort_unstable_by_key(Pair::place);
        Ok(Self { state: view.state()?, records, pairs, decisions: view.decisions()?, ..Self::default() })
    }

    pub fn read(view: &View, memory: &Memory) -> Result<Self> {
        let mut snapshot = Self::of_present(view, memory)?;
        let fates = view.all(&[ENTITY], |key, value| Ok((layout::last64(key)?, IdState::read(value)?)))?;
        snapshot.retired = fates.into_iter().filter(|(_, fate)| !matches!(fate, IdState::Live(_))).collect();
        let texts = view.all(&[EVENT], |_, value| Ok(str::from_utf8(value).map_err(Error::damaged)?.into()))?;
        snapshot.events = texts.into_par_iter().map(with_id).collect::<Result<_>>()?;
        Ok(snapshot)
    }

    /// Resolves `records` from nothing, as the heirs of its own, which `earlier` rules resolved. Gives `write` the result.
    pub fn advance<T>(
        mut self,
        [earlier, compiled]: [&Compiled; 2],
        mut records: Vec<StoredRecord>,
        trigger: Trigger,
        job: &Job,
        write: impl FnOnce(&Self, &Prepared) -> Result<T>,
    ) -> Result<(T, Vec<Event>)> {
        compiled.sort(&mut records);
        job.announce("linking");
        let prepared = compiled.prepare(&records, &job.memory)?;
        self.pairs = prepared.link_all(None)?;
        self.pairs.par_sort_unstable_by_key(Pair::place);
        job.announce("clustering");
        let succession = Succession {
            before: Version { compiled: earlier, records: &self.records },
            after: Version { compiled, records: &records },
            prepared: &prepared,
            pairs: &self.pairs,
            decisions: &self.decisions,
            trigger,
            decided: &[],
            earlier_ids: self.earlier_ids.as_ref(),
        };
        let heirs = succession.resolve(&mut self.state, &job.memory)?;
        let renewed = |((stored, entity), number): ((&StoredRecord, _), _)| StoredRecord {
            number,
            entity,
            line: None,
            ..stored.clone()
        };
        self.records = records.iter().zip(heirs.entities).zip(0..).map(renewed).collect();
        (self.state.next_number, self.state.has_drifted) = (records.len() as u32, false);
        self.state.revision = layout::REVISION;
        self.retired.extend(heirs.retired);
        let written = heirs.events.par_iter().map(|event| Ok((event.entity_id, serde_json::to_string(event)?.into())));
        self.events.extend(written.collect::<Result<Vec<_>>>()?);
        // A new store's events are as many as its entities, and nobody waits for them.
        let events = if trigger == Trigger::Init { Vec::new() } else { heirs.events };
        job.announce("writing");
        Ok((write(&self, &prepared)?, events))
    }

    /// `prepared` has its records.
    pub fn entries(&self, prepared: &Prepared, memory: &Memory, sink: &mut Sink) -> Result<()> {
        let mut put = |(key, value): Entry| {
            memory.proceed()?;
            sink(&key, &value)
        };
        let sorted = |mut entries: Vec<Entry>| {
            entries.par_sort_unstable();
            entries.into_iter()
        };
        let mut postings = numbered(prepared.postings()?, &self.records);
        postings.par_sort_unstable_by(|a, b| {
            (a.block, &a.order, a.record, a.row, a.role).cmp(&(b.block, &b.order, b.record, b.row, b.role))
        });
        postings
            .into_iter()
            .map(|posting| layout::posting_key(&posting))
            .dedup()
            .try_for_each(|key| put((key, Vec::new())))?;

        let events = || self.events.iter().zip(1..);
        events().try_for_each(|((_, text), cursor)| put((key64(EVENT, cursor), text.as_bytes().to_vec())))?;
        sorted(self.decisions.iter().map(layout::decision_entries).flatten_ok().try_collect()?)
            .try_for_each(&mut put)?;

        let members = self.records.iter().filter_map(|stored| Some((stored.entity?, stored.number)));
        let members = members.sorted_unstable().collect_vec();
        let live = members.chunk_by(|a, b| a.0 == b.0);
        let live =
            live.map(|members| IdState::Live(members.iter().map(|&(_, number)| number).collect()).entry(members[0].0));
        live.merge(self.retired.iter().map(|(&id, fate)| fate.entry(id))).try_for_each(&mut put)?;

        let mut history = events().map(|(&(id, _), cursor)| (id, cursor)).sorted_unstable();
        history.try_for_each(|(id, cursor)| put((layout::history_key(id, cursor), Vec::new())))?;
        sorted(self.records.iter().map(StoredRecord::number_entry).collect()).try_for_each(&mut put)?;
        put((vec![STATE], serde_json::to_vec(&self.state)?))?;
        let by_numbers = self.pairs.iter().map(|pair| pair.renumbered(|place| self.records[place as usize].number));
        sorted(by_numbers.flat_map(|pair| layout::pair_entries(&pair)).collect()).try_for_each(&mut put)?;
        self.records.iter().sorted_unstable_by_key(|stored| stored.number).try_for_each(|stored| put(stored.entry()))
    }

    /// What is wrong with its counts and ids, if anything.
    pub fn flaw(&self) -> Option<&'static str> {
        let State { next_number, last_id, cursor, records, entities, .. } = self.state;
        let live = self.records.iter().filter_map(|stored| stored.entity).sorted_unstable().dedup().collect_vec();
        let ids = live.iter().merge(self.retired.keys()).copied();
        let leads_back =
            |(&id, fate): (&u64, &IdState)| !matches!(fate, IdState::Merged(into) if !(1..id).contains(into));
        let is_within = |pair: &Pair| (pair.left.max(pair.right) as usize) < self.records.len();
        let checks = [
            ((records, entities) == (self.records.len() as u64, live.len() as u64), "its counts are wrong"),
            (cursor == self.events.len() as u64, "some of its events are missing"),
            (
                self.records.iter().all(|stored| stored.number < next_number),
                "a record has a number that is not given out",
            ),
            (ids.eq(1..=last_id), "an id is lost, or used twice"),
            (self.retired.iter().all(leads_back), "an id redirects to one that is not older"),
            (self.pairs.iter().all(is_within), "a pair has a record that is missing"),
        ];
        checks.into_iter().find_map(|(holds, flaw)| (!holds).then_some(flaw))
    }
}

pub(crate) fn with_id(event: Box<str>) -> Result<(u64, Box<str>)> {
    Ok((serde_json::from_str::<Event>(&event)?.entity_id, event))
}

/// What the entries with such a key are, in words.
pub(crate) fn part_of(key: &[u8]) -> &'static str {
    match key.first() {
        Some(&layout::POSTING) => "index of blocks",
        Some(&(EVENT | HISTORY)) => "history",
        Some(&DECISION) => "index of decisions",
        Some(&ENTITY) => "index of entities",
        Some(&PAIR) => "index of pairs",
        _ => "index of records",
    }
}
