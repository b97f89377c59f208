//! From the entities that some records made to those that they make now: ids, and the events that tell of it.

mod golden;
mod ids;
mod ties;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use golden::Digests;
use hil_columns::Memory;
use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;
use ties::Ties;

use crate::compiled::Compiled;
use crate::events::now;
use crate::layout::{IdState, State, StoredRecord};
use crate::rules::{Pair, Prepared};
use crate::{Applied, Decision, Event, EventKind, RecordId, Result, Trigger};

/// An entity that changes through none of its own records names those of the change, if they are no more than this.
const MOST_NAMED: usize = 10;

/// Whole entities, with their records sorted by source and key.
#[derive(Clone, Copy)]
pub(crate) struct Version<'a> {
    pub compiled: &'a Compiled,
    pub records: &'a [StoredRecord],
}

/// A record with its source and key, and its place.
type Named<'a> = ((&'a str, &'a str), &'a StoredRecord, u32);

impl<'a> Version<'a> {
    /// Each record as it was, and as it is.
    fn since(self, before: Self) -> impl Iterator<Item = EitherOrBoth<Named<'a>>> {
        let named = |era: Self| {
            era.records.iter().zip(0..).map(move |(stored, place)| (era.compiled.name(stored), stored, place))
        };
        named(before).merge_join_by(named(self), |old, new| old.0.cmp(&new.0))
    }

    pub fn counts_since(self, before: Self) -> Applied {
        let mut counts = Applied::default();
        for both in self.since(before) {
            *match both {
                EitherOrBoth::Both(old, new) if old.1.row == new.1.row => &mut counts.unchanged,
                EitherOrBoth::Both(..) => &mut counts.replaced,
                EitherOrBoth::Left(_) => &mut counts.deleted,
                EitherOrBoth::Right(_) => &mut counts.added,
            } += 1;
        }
        counts
    }
}

/// Whole components of the accepted pairs and the decisions, before and after a change.
pub(crate) struct Succession<'a> {
    pub before: Version<'a>,
    /// The entities that its records have are not read.
    pub after: Version<'a>,
    pub prepared: &'a Prepared<'a>,
    /// By places in `after`.
    pub pairs: &'a [Pair],
    pub decisions: &'a [Decision],
    pub trigger: Trigger,
    /// The two records of a decision.
    pub decided: &'a [RecordId],
    /// Of a new store: the ids that its records had in an earlier run.
    pub earlier_ids: Option<&'a HashMap<RecordId, u64>>,
}

pub(crate) struct Heirs {
    /// The id of each record in `after`.
    pub entities: Vec<Option<u64>>,
    /// The ids that have no records any more.
    pub retired: BTreeMap<u64, IdState>,
    pub events: Vec<Event>,
}

/// One record, before and after.
struct Move<'a> {
    name: (&'a str, &'a str),
    /// In `after`.
    place: Option<u32>,
    from: Option<u64>,
    to: Option<u64>,
    /// Whether the change was about it.
    is_touched: bool,
}

impl Move<'_> {
    fn id(&self) -> RecordId {
        RecordId::new(self.name.0, self.name.1)
    }
}

/// Those decisions whose records are both in `era`, by their places.
pub(crate) fn placed(decisions: &[Decision], era: Version) -> Vec<([u32; 2], bool)> {
    let place = |id| era.compiled.place_of(era.records, id);
    decisions
        .iter()
        .filter_map(|decision| Some(([place(&decision.left)?, place(&decision.right)?], decision.same)))
        .collect()
}

impl<'a> Succession<'a> {
    pub fn resolve(&self, state: &mut State, memory: &Memory) -> Result<Heirs> {
        let decisions = placed(self.decisions, self.after);
        let groups = self.prepared.cluster(self.pairs, &decisions)?;
        let mut moves = self.moves();
        let last_before = state.last_id;
        let (entities, retired) =
            ids::inherit(&groups, &moves, self.after.records.len(), self.earlier_ids, &mut state.last_id);
        moves.iter_mut().for_each(|moved| moved.to = moved.place.and_then(|place| entities[place as usize]));

        let ties = Ties::new(self, &decisions, &moves);
        let mut events = self.events(&moves, &ties, &retired, &entities, memory)?;
        let at = now();
        for event in &mut events {
            state.cursor += 1;
            (event.cursor, event.at) = (state.cursor, at.clone());
        }
        state.records =
            (state.records + self.after.records.len() as u64).saturating_sub(self.before.records.len() as u64);
        state.entities = (state.entities + state.last_id - last_before).saturating_sub(retired.len() as u64);
        Ok(Heirs { entities, retired, events })
    }

    fn moves(&self) -> Vec<Move<'a>> {
        let of = |both: EitherOrBoth<Named<'a>>| {
            let (name, (old, new)) = (both.clone().into_left().0, both.left_and_right());
            let is_decided = self.decided.iter().any(|id| (id.source.as_str(), id.key.as_str()) == name);
            let is_touched = is_decided || old.map(|old| &old.1.row) != new.map(|new| &new.1.row);
            Move { name, place: new.map(|new| new.2), from: old.and_then(|old| old.1.entity), to: None, is_touched }
        };
        self.after.since(self.before).map(of).collect()
    }

    /// In the order of their ids, and without cursor or time.
    fn events(
        &self,
        moves: &[Move],
        ties: &Ties,
        retired: &BTreeMap<u64, IdState>,
        entities: &[Option<u64>],
        memory: &Memory,
    ) -> Result<Vec<Event>> {
        let has_new_rules = !std::ptr::eq(self.before.compiled, self.after.compiled);
        let stirred = moves.iter().filter(|moved| has_new_rules || moved.is_touched || moved.from != moved.to);
        let stirred: HashSet<u64> = stirred.flat_map(|moved| [moved.from, moved.to]).flatten().collect();

        let lasts = |id: &u64| stirred.contains(id) && !retired.contains_key(id);
        let old =
            self.before.records.iter().filter_map(|stored| Some((stored.entity.filter(lasts)?, stored))).collect_vec();
        let lasting: HashSet<u64> = old.iter().map(|&(id, _)| id).collect();
        let new = entities.iter().zip(self.after.records);
        let new = new.filter_map(|(id, stored)| Some((id.filter(|id| lasting.contains(id))?, stored))).collect_vec();
        let (old, new) = rayon::join(
            || Digests::new(self.before.compiled, old, memory),
            || Digests::new(self.after.compiled, new, memory),
        );
        let (old, new) = (old?, new?);

        let concerned = moves
            .iter()
            .flat_map(|moved| [moved.from, moved.to].into_iter().flatten().dedup().map(move |id| (id, moved)));
        let mut concerned = concerned.filter(|(id, _)| stirred.contains(id)).collect_vec();
        concerned.par_sort_by_key(|&(id, _)| id);
        let touched = moves.iter().filter(|moved| moved.is_touched).take(MOST_NAMED + 1).map(Move::id).collect_vec();
        let event = |concerned: &[(u64, &Move)]| {
            let (id, moves) = (concerned[0].0, || concerned.iter().map(|&(_, moved)| moved));
            let joined = || moves().filter(|moved| moved.from != Some(id));
            let left = || moves().filter(|moved| moved.to != Some(id));
            let mut into = left().filter_map(|moved| moved.to).sorted().dedup().collect_vec();
            let mut records = moves().filter(|moved| moved.is_touched).map(Move::id).collect_vec();
            let columns = new.changed_since(&old, id);
            let kind = match retired.get(&id) {
                Some(IdState::Merged(heir)) => {
                    into.sort_by_key(|target| target != heir);
                    EventKind::Merged
                }
                Some(_) => EventKind::Removed,
                None if !lasting.contains(&id) => EventKind::Made,
                None if !into.is_empty() => EventKind::Split,
                None if records.is_empty() && columns.is_empty() && moves().all(|moved| moved.from == moved.to) => {
                    return None;
                }
                None => EventKind::Changed,
            };
            if self.trigger == Trigger::Init {
                records.clear();
            } else if !self.decided.is_empty() || records.is_empty() && touched.len() <= MOST_NAMED {
                records.clone_from(&touched);
            }
            Some(Event {
                cursor: 0,
                at: String::new(),
                entity_id: id,
                kind,
                trigger: self.trigger,
                records,
                joined: joined().map(|moved| ties.joined(self.after, moved)).collect(),
                left: left().map(Move::id).collect(),
                from: joined().filter_map(|moved| moved.from).sorted().dedup().collect(),
                into,
                columns,
            })
        };
        Ok(concerned.par_chunk_by(|a, b| a.0 == b.0).filter_map(event).collect())
    }
}
