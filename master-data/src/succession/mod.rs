//! From the entities that some records made to those that they make now: ids, and the events that tell of it.

mod golden;
mod ids;
mod ties;

use std::num::NonZeroU64;

use foldhash::HashSet;
use golden::Digests;
use hil_columns::{BATCH_ROWS, Memory};
pub(crate) use ids::Claims;
use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;
use ties::Ties;

use crate::compiled::Compiled;
use crate::corrections::Corrections;
use crate::events::{Author, now};
use crate::layout::{IdState, State, StoredRecord};
use crate::rules::Pair;
use crate::view::View;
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

/// What a store was asked to do.
pub(crate) struct Cause {
    pub trigger: Trigger,
    pub author: Author,
    /// The records of some decisions.
    pub decided: Vec<RecordId>,
    /// The one that is being split off, which has the last claim to its entity's id.
    pub parted: Option<RecordId>,
    pub claims: Claims,
}

impl Cause {
    pub fn new(trigger: Trigger, author: &Author) -> Self {
        Self { trigger, author: author.clone(), decided: Vec::new(), parted: None, claims: Claims::default() }
    }
}

/// Whole components of the accepted pairs and the decisions, before and after a change.
pub(crate) struct Succession<'a> {
    pub before: Version<'a>,
    /// The entities that its records have are not read.
    pub after: Version<'a>,
    /// These three go by places in `after`.
    pub groups: Vec<Vec<u32>>,
    pub pairs: &'a [Pair],
    pub decisions: &'a [([u32; 2], bool)],
    pub cause: &'a Cause,
}

pub(crate) struct Heirs {
    /// The id of each record in `after`.
    pub entities: Vec<Option<u64>>,
    /// The ids that have no records any more, in order.
    pub retired: Vec<u64>,
    /// The ids that are new, or have other golden values.
    pub renewed: HashSet<u64>,
    /// With those of the renewed entities among them.
    pub corrections: Corrections,
}

/// One record, before and after. A store's first change has one for each record, so it is small.
struct Move<'a> {
    name: (&'a str, &'a str),
    /// In `after`.
    place: Option<u32>,
    ids: [Option<NonZeroU64>; 2],
    /// Whether the change was about it.
    is_touched: bool,
}

impl Move<'_> {
    fn id(&self) -> RecordId {
        RecordId::new(self.name.0, self.name.1)
    }

    fn from(&self) -> Option<u64> {
        self.ids[0].map(u64::from)
    }

    fn to(&self) -> Option<u64> {
        self.ids[1].map(u64::from)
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
    /// Puts the redirects and the corrections in the view, and gives `emit` each event.
    pub fn resolve(
        mut self,
        view: &mut View,
        state: &mut State,
        memory: &Memory,
        mut emit: impl FnMut(Event) -> Result<()>,
    ) -> Result<Heirs> {
        let (mut moves, groups) = (self.moves(), std::mem::take(&mut self.groups));
        let (entities, retired) =
            ids::inherit(&groups, &moves, self.after.records.len(), self.cause, &mut state.last_id);
        for moved in &mut moves {
            moved.ids[1] = moved.place.and_then(|place| NonZeroU64::new(entities[place as usize]?));
        }
        let [earlier, live] =
            [Move::from, Move::to].map(|id| moves.iter().filter_map(id).sorted_unstable().dedup().collect_vec());
        let is_live = |id: u64| live.binary_search(&id).is_ok();
        state.records =
            (state.records + self.after.records.len() as u64).saturating_sub(self.before.records.len() as u64);
        state.entities = (state.entities + live.len() as u64).saturating_sub(earlier.len() as u64);
        drop(groups);

        // An id that was merged earlier, and that an undo does not bring back, may have to lead to another entity now.
        let mut redirected = Vec::new();
        for &(id, heir) in &retired {
            let was_merged = matches!(view.fate(id)?, Some(IdState::Merged(_)));
            if !was_merged || Some(view.redirected(id, is_live)?) != heir {
                view.put(heir.map_or(IdState::Removed, IdState::Merged).entry(id));
                redirected.extend(heir.filter(|_| was_merged).map(|heir| (id, heir)));
            }
        }
        let mut before = view.corrections(earlier.iter().copied())?;
        before.0.retain(|id, _| earlier.binary_search(id).is_ok());
        let corrected = moves.iter().filter(|moved| moved.from().is_some_and(|id| before.0.contains_key(&id)));
        let heirs = corrected.filter_map(|moved| Some((moved.from()?, (moved.id(), moved.to()?)))).into_group_map();
        let corrections = view.move_corrections(&before, &heirs, is_live)?;

        let (at, mut renewed) = (now(), HashSet::default());
        let mut number = |mut event: Event| {
            state.cursor += 1;
            (event.cursor, event.at) = (state.cursor, at.clone());
            event.from.extend(redirected.iter().filter(|(_, heir)| *heir == event.entity_id).map(|(id, _)| id));
            renewed.extend((event.kind == EventKind::Made || !event.columns.is_empty()).then_some(event.entity_id));
            emit(event)
        };
        self.events(&moves, &retired, &entities, [&before, &corrections], memory, &mut number)?;
        for &(id, heir) in &redirected {
            let left = self
                .cause
                .claims
                .iter()
                .filter(|(_, claim)| **claim == Some(id))
                .map(|(record, _)| record.clone())
                .sorted()
                .collect();
            number(Event {
                left,
                into: vec![heir],
                ..Event::new(id, EventKind::Merged, self.cause.trigger, &self.cause.author)
            })?;
        }
        Ok(Heirs { entities, retired: retired.into_iter().map(|(id, _)| id).collect(), renewed, corrections })
    }

    fn moves(&self) -> Vec<Move<'a>> {
        let decided: HashSet<(&str, &str)> =
            self.cause.decided.iter().map(|id| (id.source.as_str(), id.key.as_str())).collect();
        let of = |both: EitherOrBoth<Named<'a>>| {
            let (name, (old, new)) = (both.clone().into_left().0, both.left_and_right());
            let is_touched = decided.contains(&name) || old.map(|old| &old.1.row) != new.map(|new| &new.1.row);
            Move {
                name,
                place: new.map(|new| new.2),
                ids: [old.and_then(|old| NonZeroU64::new(old.1.entity?)), None],
                is_touched,
            }
        };
        let mut moves = Vec::with_capacity(self.after.records.len());
        moves.extend(self.after.since(self.before).map(of));
        moves
    }

    /// In the order of their ids, and without cursor or time.
    fn events(
        &self,
        moves: &[Move],
        retired: &[(u64, Option<u64>)],
        entities: &[Option<u64>],
        corrections: [&Corrections; 2],
        memory: &Memory,
        mut emit: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        let Cause { trigger, author, decided, .. } = self.cause;
        let heir_of = |id: u64| retired.binary_search_by_key(&id, |&(own, _)| own).ok().map(|place| retired[place].1);
        let has_new_rules = !std::ptr::eq(self.before.compiled, self.after.compiled);
        let stirred = moves.iter().filter(|moved| has_new_rules || moved.is_touched || moved.from() != moved.to());
        let stirred: HashSet<u64> = stirred.flat_map(|moved| [moved.from(), moved.to()]).flatten().collect();

        let lasts = |id: &u64| stirred.contains(id) && heir_of(*id).is_none();
        let old =
            self.before.records.iter().filter_map(|stored| Some((stored.entity.filter(lasts)?, stored))).collect_vec();
        let lasting: HashSet<u64> = old.iter().map(|&(id, _)| id).collect();
        let new = entities.iter().zip(self.after.records);
        let new = new.filter_map(|(id, stored)| Some((id.filter(|id| lasting.contains(id))?, stored))).collect_vec();
        let (old, new) = rayon::join(
            || Digests::new(self.before.compiled, old, corrections[0], memory),
            || Digests::new(self.after.compiled, new, corrections[1], memory),
        );
        let (old, new) = (old?, new?);

        let (links, _) = self.after.compiled.rules.settle(self.pairs, self.after.records.len());
        let ties = Ties::new(&links, self.decisions, moves);
        let concerned = moves
            .iter()
            .flat_map(|moved| [moved.from(), moved.to()].into_iter().flatten().dedup().map(move |id| (id, moved)));
        let mut concerned = concerned.filter(|(id, _)| stirred.contains(id)).collect_vec();
        concerned.par_sort_by_key(|&(id, _)| id);
        let touched = moves.iter().filter(|moved| moved.is_touched).take(MOST_NAMED + 1).map(Move::id).collect_vec();
        let event = |concerned: &[(u64, &Move)]| {
            let (id, moves) = (concerned[0].0, || concerned.iter().map(|&(_, moved)| moved));
            let joined = || moves().filter(|moved| moved.from() != Some(id));
            let left = || moves().filter(|moved| moved.to() != Some(id));
            let mut into = left().filter_map(Move::to).sorted().dedup().collect_vec();
            let mut records = moves().filter(|moved| moved.is_touched).map(Move::id).collect_vec();
            let columns = new.changed_since(&old, id);
            let kind = match heir_of(id) {
                Some(Some(heir)) => {
                    into.sort_by_key(|&target| target != heir);
                    EventKind::Merged
                }
                Some(None) => EventKind::Removed,
                None if !lasting.contains(&id) => EventKind::Made,
                None if !into.is_empty() => EventKind::Split,
                None if records.is_empty() && columns.is_empty() && moves().all(|moved| moved.from() == moved.to()) => {
                    return None;
                }
                None => EventKind::Changed,
            };
            if *trigger == Trigger::Init {
                records.clear();
            } else if touched.len() <= MOST_NAMED && (!decided.is_empty() || records.is_empty()) {
                records.clone_from(&touched);
            }
            Some(Event {
                records,
                joined: joined().map(|moved| ties.joined(self.after, moved)).collect(),
                left: left().map(Move::id).collect(),
                from: joined().filter_map(Move::from).sorted().dedup().collect(),
                into,
                columns,
                ..Event::new(id, kind, *trigger, author)
            })
        };
        for entities in &concerned.chunk_by(|a, b| a.0 == b.0).chunks(BATCH_ROWS) {
            let events: Vec<Event> = entities.collect_vec().into_par_iter().filter_map(event).collect();
            events.into_iter().try_for_each(&mut emit)?;
        }
        Ok(())
    }
}
