//! The records that some others are to be compared with, found in the index of blocks.

use std::rc::Rc;

use foldhash::HashMap;
use hil_columns::Memory;
use hil_lang::Diagnostic;
use itertools::Itertools;

use crate::Result;
use crate::layout::{BlockEntry, StoredRecord, block_start};
use crate::rules::{Candidate, MAX_BLOCK, Pair, Posting, Prepared, Reach, Role};
use crate::view::{View, places};

/// For `nearest`, a word that more records have says too little to be worth reading them.
const COMMON: usize = 1000;

/// For `window`, the most rows to pass over in search of the other side's.
const WINDOW_ROWS: usize = 1000;

/// Reads each block once.
pub(crate) struct Blocks<'a> {
    view: &'a View<'a>,
    known: HashMap<u64, Option<Rc<[BlockEntry]>>>,
}

impl<'a> Blocks<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        Self { view, known: HashMap::default() }
    }

    /// `None` if it has more than `most` records.
    pub fn entries(&mut self, block: u64, most: usize) -> Result<Option<Rc<[BlockEntry]>>> {
        if let Some(known) = self.known.get(&block) {
            return Ok(known.clone());
        }
        let (start, mut entries, mut records) = (block_start(block, None), Vec::<BlockEntry>::new(), 0);
        self.view.scan(&start, &start, |key, _| {
            let entry = BlockEntry::read(key)?;
            records += usize::from(entries.last().is_none_or(|last| last.record != entry.record));
            entries.push(entry);
            Ok(records <= most)
        })?;
        Ok(self.known.entry(block).or_insert((records <= most).then(|| entries.into())).clone())
    }

    /// Postings and candidates go by the numbers of their records.
    pub fn candidates(&mut self, postings: &[Posting]) -> Result<Vec<Candidate>> {
        let (rules, mut found) = (&self.view.compiled.rules, Vec::new());
        let groups = postings
            .iter()
            .into_group_map_by(|posting| (posting.link, posting.key, posting.record, posting.row, posting.role));
        for ((link, key, ..), postings) in groups.into_iter().sorted_by_key(|(group, _)| *group) {
            let partners = match rules.reach(link, key) {
                Reach::All { max } => {
                    postings.iter().map(|posting| self.sharing(posting, max)).flatten_ok().try_collect()?
                }
                // A batch also has the pairs in which this record is among the other's closest.
                Reach::Closest(count) => self.closest(&postings, count.saturating_mul(2))?,
                Reach::Next(count) => {
                    postings.iter().map(|posting| self.next(posting, count)).flatten_ok().try_collect()?
                }
            };
            let own = postings[0];
            found.extend(partners.into_iter().map(|entry: BlockEntry| {
                let ends = [(own.record, Some(own.row)), (entry.record, Some(entry.row))];
                Candidate { link, ends: if own.role == Role::Right { [ends[1], ends[0]] } else { ends } }
            }));
        }
        Ok(found)
    }

    fn sharing(&mut self, own: &Posting, max: Option<usize>) -> Result<Vec<BlockEntry>> {
        let entries = self.entries(own.block, max.unwrap_or(usize::MAX))?.unwrap_or_default();
        let partners = entries.iter().copied().filter(|entry| can_pair(own, entry)).collect_vec();
        let size = entries.iter().map(|entry| entry.record).dedup().count();
        if max.is_none() && size > MAX_BLOCK && !partners.is_empty() {
            let key = self.view.compiled.rules.block_name(own.link, own.key);
            let error = Diagnostic::error(format!("a block of `{key}` would have {size} records"));
            return Err(error.hint("give that key a `max` in the rules, and rebuild the store with them").into());
        }
        Ok(partners)
    }

    /// Those that share most blocks, of which a small one counts for more.
    fn closest(&mut self, postings: &[&Posting], count: usize) -> Result<Vec<BlockEntry>> {
        let mut shared: HashMap<(u32, u32), (BlockEntry, f64)> = HashMap::default();
        for own in postings {
            let entries = self.entries(own.block, COMMON)?.unwrap_or_default();
            let weight = (2.0 * COMMON as f64 / entries.len() as f64).ln().max(0.0);
            for entry in entries.iter().filter(|entry| can_pair(own, entry)) {
                shared.entry((entry.record, entry.row)).or_insert((*entry, 0.0)).1 += weight;
            }
        }
        let best = shared.into_iter().k_smallest_by(count, |a, b| b.1.1.total_cmp(&a.1.1).then(a.0.cmp(&b.0)));
        Ok(best.map(|(_, (entry, _))| entry).collect())
    }

    fn next(&self, own: &Posting, count: usize) -> Result<Vec<BlockEntry>> {
        let (mut partners, mut passed) = (Vec::new(), 0);
        self.view.scan(&block_start(own.block, None), &block_start(own.block, own.order.as_deref()), |key, _| {
            let entry = BlockEntry::read(key)?;
            if can_pair(own, &entry) {
                partners.push(entry)
            } else {
                passed += 1
            }
            Ok(partners.len() < count && passed < WINDOW_ROWS)
        })?;
        Ok(partners)
    }
}

fn can_pair(own: &Posting, entry: &BlockEntry) -> bool {
    own.record != entry.record && (own.role != entry.role || own.role == Role::Both)
}

/// Compares candidates, and gives `then` the records, prepared, and the pairs, which go by places among those.
///
/// `outsider` stands for a record that the store does not hold.
pub(crate) fn compare<T: Default>(
    view: &View,
    candidates: &[Candidate],
    outsider: Option<&StoredRecord>,
    memory: &Memory,
    then: impl FnOnce(&[StoredRecord], &Prepared, Vec<Pair>) -> Result<T>,
) -> Result<T> {
    with_records(view, candidates, outsider, memory, |records, prepared, placed| {
        then(records, prepared, prepared.link(placed)?)
    })
}

/// The same, with the candidates not yet compared.
pub(crate) fn with_records<T: Default>(
    view: &View,
    candidates: &[Candidate],
    outsider: Option<&StoredRecord>,
    memory: &Memory,
    then: impl FnOnce(&[StoredRecord], &Prepared, &[Candidate]) -> Result<T>,
) -> Result<T> {
    if candidates.is_empty() {
        return Ok(T::default());
    }
    let numbers = candidates.iter().flat_map(|candidate| candidate.ends).map(|(number, _)| number);
    let mut records =
        view.records(numbers.filter(|&number| outsider.is_none_or(|outsider| outsider.number != number)))?;
    records.extend(outsider.cloned());
    view.compiled.sort(&mut records);
    let (places, prepared) = (places(&records), view.compiled.prepare(&records, memory)?);
    let placed = |candidate: &Candidate| Candidate {
        ends: candidate.ends.map(|(number, row)| (places[&number], row)),
        ..*candidate
    };
    then(&records, &prepared, &candidates.iter().map(placed).collect_vec())
}

/// The two records of a pair, by all their rows.
pub(crate) fn again(pair: &Pair) -> Candidate {
    Candidate { link: pair.link, ends: [(pair.left, None), (pair.right, None)] }
}
