//! The records that some others are to be compared with, found in the index of blocks.

use std::rc::Rc;

use foldhash::HashMap;
use hil_lang::Diagnostic;
use hil_storage::held::Memory;
use hil_transform::live::{Candidate, MAX_BLOCK, Pair, Posting, Prepared, Reach, Role};
use itertools::Itertools;

use crate::Result;
use crate::layout::{Held, Seat, block_start};
use crate::view::{View, places};

/// For `nearest`, a word that more records have says too little to be worth reading them.
const COMMON: usize = 1000;

/// For `window`, the most rows to pass over in search of the other side's.
const WINDOW_ROWS: usize = 1000;

/// Reads each block once.
pub(crate) struct Blocks<'a> {
    view: &'a View<'a>,
    known: HashMap<u64, Option<Rc<[Seat]>>>,
}

impl<'a> Blocks<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        Self { view, known: HashMap::default() }
    }

    /// `None` if it has more than `most` records.
    pub fn seats(&mut self, block: u64, most: usize) -> Result<Option<Rc<[Seat]>>> {
        if let Some(known) = self.known.get(&block) {
            return Ok(known.clone());
        }
        let (start, mut seats, mut records) = (block_start(block, None), Vec::<Seat>::new(), 0);
        self.view.scan(&start, &start, |key, _| {
            let seat = Seat::read(key)?;
            records += usize::from(seats.last().is_none_or(|last| last.record != seat.record));
            seats.push(seat);
            Ok(records <= most)
        })?;
        Ok(self.known.entry(block).or_insert((records <= most).then(|| seats.into())).clone())
    }

    /// Postings and candidates go by the numbers of their records.
    pub fn candidates(&mut self, postings: &[Posting]) -> Result<Vec<Candidate>> {
        let (rules, mut found) = (&self.view.compiled.rules, Vec::new());
        let groups = postings.iter().into_group_map_by(|own| (own.link, own.key, own.record, own.row, own.role));
        for ((link, key, ..), postings) in groups.into_iter().sorted_by_key(|(group, _)| *group) {
            let partners = match rules.reach(link, key) {
                Reach::All { max } => postings.iter().map(|own| self.sharing(own, max)).flatten_ok().try_collect()?,
                // A batch also has the pairs in which this record is among the other's closest.
                Reach::Closest(count) => self.closest(&postings, count.saturating_mul(2))?,
                Reach::Next(count) => postings.iter().map(|own| self.next(own, count)).flatten_ok().try_collect()?,
            };
            let own = postings[0];
            found.extend(partners.into_iter().map(|seat: Seat| {
                let ends = [(own.record, Some(own.row)), (seat.record, Some(seat.row))];
                Candidate { link, ends: if own.role == Role::Right { [ends[1], ends[0]] } else { ends } }
            }));
        }
        Ok(found)
    }

    fn sharing(&mut self, own: &Posting, max: Option<usize>) -> Result<Vec<Seat>> {
        let seats = self.seats(own.block, max.unwrap_or(usize::MAX))?.unwrap_or_default();
        let partners = seats.iter().copied().filter(|seat| can_pair(own, seat)).collect_vec();
        let size = seats.iter().map(|seat| seat.record).dedup().count();
        if max.is_none() && size > MAX_BLOCK && !partners.is_empty() {
            let key = self.view.compiled.rules.block_name(own.link, own.key);
            let error = Diagnostic::error(format!("a block of `{key}` would have {size} records"));
            return Err(error.hint("give that key a `max` in the rules, and rebuild the store with them").into());
        }
        Ok(partners)
    }

    /// Those that share most blocks, of which a small one counts for more.
    fn closest(&mut self, postings: &[&Posting], count: usize) -> Result<Vec<Seat>> {
        let mut shared: HashMap<(u32, u32), (Seat, f64)> = HashMap::default();
        for own in postings {
            let seats = self.seats(own.block, COMMON)?.unwrap_or_default();
            let weight = (2.0 * COMMON as f64 / seats.len() as f64).ln().max(0.0);
            for seat in seats.iter().filter(|seat| can_pair(own, seat)) {
                shared.entry((seat.record, seat.row)).or_insert((*seat, 0.0)).1 += weight;
            }
        }
        let best = shared.into_iter().k_smallest_by(count, |a, b| b.1.1.total_cmp(&a.1.1).then(a.0.cmp(&b.0)));
        Ok(best.map(|(_, (seat, _))| seat).collect())
    }

    fn next(&self, own: &Posting, count: usize) -> Result<Vec<Seat>> {
        let (mut partners, mut passed) = (Vec::new(), 0);
        self.view.scan(&block_start(own.block, None), &block_start(own.block, own.order.as_deref()), |key, _| {
            let seat = Seat::read(key)?;
            if can_pair(own, &seat) {
                partners.push(seat)
            } else {
                passed += 1
            }
            Ok(partners.len() < count && passed < WINDOW_ROWS)
        })?;
        Ok(partners)
    }
}

fn can_pair(own: &Posting, seat: &Seat) -> bool {
    own.record != seat.record && (own.role != seat.role || own.role == Role::Both)
}

/// Compares candidates, and gives `then` the records, prepared, and the pairs, which go by places among those.
///
/// `outsider` stands for a record that the store does not hold.
pub(crate) fn compare<T: Default>(
    view: &View,
    candidates: &[Candidate],
    outsider: Option<&Held>,
    memory: &Memory,
    then: impl FnOnce(&[Held], &Prepared, Vec<Pair>) -> Result<T>,
) -> Result<T> {
    if candidates.is_empty() {
        return Ok(T::default());
    }
    let numbers = candidates.iter().flat_map(|candidate| candidate.ends).map(|(number, _)| number);
    let mut records = view.records(numbers.filter(|&number| outsider.is_none_or(|own| own.number != number)))?;
    records.extend(outsider.cloned());
    view.compiled.sort(&mut records);
    let (places, prepared) = (places(&records), view.compiled.prepare(&records, memory)?);
    let placed = |own: &Candidate| Candidate { ends: own.ends.map(|(number, row)| (places[&number], row)), ..*own };
    then(&records, &prepared, prepared.link(&candidates.iter().map(placed).collect_vec())?)
}

/// The two records of a pair, by all their rows.
pub(crate) fn again(pair: &Pair) -> Candidate {
    Candidate { link: pair.link, ends: [(pair.left, None), (pair.right, None)] }
}
