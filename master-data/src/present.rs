//! A store's records and pairs, in memory. Under a limit, the records' values stay on disk.

use foldhash::HashMap;
use hil_columns::{BATCH_ROWS, Memory};
use hil_storage::store::Sorter;
use itertools::Itertools;
use rayon::prelude::*;

use crate::layout::{self, IdState, PAIR, RECORD, StoredRecord};
use crate::rules::{Pair, Row};
use crate::view::{View, places};
use crate::{Decision, Error, Result};

#[derive(Default)]
pub(crate) struct Present {
    /// Sorted by source and key.
    pub records: Vec<StoredRecord>,
    /// By places in `records`, and sorted by those.
    pub pairs: Vec<Pair>,
    /// Sorted by their records.
    pub decisions: Vec<Decision>,
}

/// Adds a record. Under a limit, the values of each full batch go to disk.
pub(crate) fn push_record(records: &mut Vec<StoredRecord>, stored: StoredRecord, memory: &Memory) -> Result<()> {
    memory.proceed()?;
    records.push(stored);
    if memory.room().is_some() && records.len().is_multiple_of(BATCH_ROWS) {
        let batch = records.rchunks_mut(BATCH_ROWS).next().unwrap_or_default();
        let texts = batch.iter().map(|stored| stored.row.text().map(String::from)).try_collect()?;
        batch.iter_mut().zip(Row::keep_all(texts, memory)?).for_each(|(stored, row)| stored.row = row);
    }
    Ok(())
}

/// From the numbers of their records to their places, and sorted.
pub(crate) fn by_places(mut pairs: Vec<Pair>, places: &HashMap<u32, u32>) -> Result<Vec<Pair>> {
    for pair in &mut pairs {
        if !places.contains_key(&pair.left) || !places.contains_key(&pair.right) {
            return Err(Error::damaged("a pair has a record that is missing"));
        }
        *pair = pair.renumbered(|number| places[&number]);
    }
    pairs.par_sort_unstable_by_key(Pair::place);
    Ok(pairs)
}

impl Present {
    pub fn read(view: &View, memory: &Memory) -> Result<Self> {
        let sources = view.compiled.model.sources().len();
        let mut records = Vec::with_capacity(view.state()?.records.min(u32::MAX.into()) as usize);
        view.for_each(&[RECORD], |key, value| {
            push_record(&mut records, StoredRecord::read(layout::last32(key)?, value, sources)?, memory)
        })?;
        Self::new(view, records, view.pairs()?)
    }

    /// The records of those entities that are live, with their pairs and the records at the other ends of those.
    pub fn around(view: &View, ids: &[u64]) -> Result<Self> {
        let (mut numbers, mut pairs) = (Vec::new(), Vec::new());
        for &id in ids {
            if let Some(IdState::Live(own)) = view.fate(id)? {
                numbers.extend(own);
            }
        }
        for &number in &numbers {
            pairs.extend(view.pairs_of(number)?);
        }
        numbers.extend(pairs.iter().flat_map(|pair| [pair.left, pair.right]));
        Self::new(view, view.records(numbers)?, pairs.into_iter().unique_by(Pair::place).collect())
    }

    /// `pairs` go by the numbers of their records.
    fn new(view: &View, mut records: Vec<StoredRecord>, pairs: Vec<Pair>) -> Result<Self> {
        view.compiled.sort(&mut records);
        let pairs = by_places(pairs, &places(&records))?;
        Ok(Self { records, pairs, decisions: view.decisions()? })
    }

    /// Each record that is in an entity, with its id.
    pub fn members(&self) -> impl Iterator<Item = (u64, &StoredRecord)> {
        self.records.iter().filter_map(|stored| Some((stored.entity?, stored)))
    }

    /// What is wrong with the counts and ids that the view has for these, if anything. There are so many `events`.
    pub fn flaw(&self, view: &View, events: u64) -> Result<Option<&'static str>> {
        let (state, retired) = (view.state()?, view.retired()?);
        let live = self.members().map(|(id, _)| id).sorted_unstable().dedup().collect_vec();
        let ids = live.iter().copied().merge(retired.iter().map(|&(id, _)| id));
        let leads_back = |&(id, into): &(u64, Option<u64>)| into.is_none_or(|into| (1..id).contains(&into));
        let is_within = |pair: &Pair| (pair.left.max(pair.right) as usize) < self.records.len();
        let is_held = |id: &u64| live.binary_search(id).is_ok();
        let checks = [
            ((state.records, state.entities) == (self.records.len() as u64, live.len() as u64), "its counts are wrong"),
            (state.cursor == events, "some of its events are missing"),
            (
                self.records.iter().all(|stored| stored.number < state.next_number),
                "a record has a number that is not given out",
            ),
            (ids.eq(1..=state.last_id), "an id is lost, or used twice"),
            (retired.iter().all(leads_back), "an id redirects to one that is not older"),
            (self.pairs.iter().all(is_within), "a pair has a record that is missing"),
            (view.all_corrections()?.0.keys().all(is_held), "a correction has no entity"),
        ];
        Ok(checks.into_iter().find_map(|(holds, flaw)| (!holds).then_some(flaw)))
    }
}

impl View<'_> {
    /// In the order of their sources and keys, and without holding them. Gives the place of each, by its number.
    pub fn for_each_record(
        &self,
        memory: &Memory,
        mut each: impl FnMut(StoredRecord) -> Result<()>,
    ) -> Result<HashMap<u32, u32>> {
        let (sources, mut sorter) = (self.compiled.model.sources(), Sorter::new(memory));
        self.for_each(&[RECORD], |key, value| {
            let stored = StoredRecord::read(layout::last32(key)?, value, sources.len())?;
            let rank = sources.iter().filter(|other| other.name < sources[stored.source].name).count() as u32;
            Ok(sorter.push(&[&rank.to_be_bytes(), stored.key.as_bytes()].concat(), &[key, value].concat())?)
        })?;
        let (mut sorted, mut places) = (sorter.sorted()?, HashMap::default());
        while let Some((_, entry)) = sorted.next_entry()? {
            let (key, value) = entry.split_at(1 + size_of::<u32>());
            let stored = StoredRecord::read(layout::last32(key)?, value, sources.len())?;
            places.insert(stored.number, places.len() as u32);
            each(stored)?;
        }
        Ok(places)
    }

    /// By the numbers of their records.
    pub fn pairs(&self) -> Result<Vec<Pair>> {
        let mut pairs = Vec::new();
        self.for_each(&[PAIR], |key, value| {
            let (pair, is_left) = layout::read_pair(key, value)?;
            pairs.extend(is_left.then_some(pair));
            Ok(())
        })?;
        Ok(pairs)
    }

    /// The ids that have no records, in order, each with the one that it was merged into.
    pub fn retired(&self) -> Result<Vec<(u64, Option<u64>)>> {
        let mut retired = Vec::new();
        self.for_each(&[layout::ENTITY], |key, value| {
            match IdState::read(value)? {
                IdState::Live(_) => {}
                IdState::Merged(into) => retired.push((layout::last64(key)?, Some(into))),
                IdState::Removed => retired.push((layout::last64(key)?, None)),
            }
            Ok(())
        })?;
        Ok(retired)
    }
}
