//! Which id each entity has after a change.

use foldhash::HashMap;
use hil_matcher::succession::{self, Inherited};
use itertools::Itertools;

use super::{Cause, Move};
use crate::layout::StoredRecord;
use crate::view::View;
use crate::{Decision, EventKind, RecordId, Result, Trigger};

/// The ids that some records have a claim to, in place of those of their entities.
pub(crate) type Claims = HashMap<RecordId, Option<u64>>;

/// An id that is left without records, with the one that it was merged into.
type Retired = (u64, Option<u64>);

/// The id of each of so many `records`, and those that retire.
pub(super) fn inherit(
    groups: &[Vec<u32>],
    moves: &[Move],
    records: usize,
    cause: &Cause,
    last_id: &mut u64,
) -> (Vec<Option<u64>>, Vec<Retired>) {
    let mut group_of = vec![None; records];
    for (group, members) in groups.iter().zip(0..).map(|(members, group): (_, u32)| (group, members)) {
        members.iter().for_each(|&record| group_of[record as usize] = Some(group));
    }
    let heritage = |moved: &Move| {
        let claim = if cause.claims.is_empty() { None } else { cause.claims.get(&moved.id()) };
        let is_touched = cause.parted.as_ref().map_or(moved.is_touched, |parted| *parted == moved.id());
        let group = moved.place.and_then(|place| group_of[place as usize]);
        Some((claim.copied().unwrap_or(moved.from())?, group.map(|group| group as usize), is_touched))
    };
    let Inherited { ids, retired } =
        succession::inherit(groups.len(), moves.iter().filter_map(heritage).collect(), last_id);
    (group_of.into_iter().map(|group| Some(ids[group? as usize])).collect(), retired)
}

impl View<'_> {
    /// For the undoing of a "same": the id that each record of its entity had before that, and none for one that came later.
    pub fn ids_before(&self, decision: &Decision) -> Result<Claims> {
        let Some(id) = self.find_id(&decision.left)?.and_then(|stored| stored.entity) else {
            return Ok(Claims::default());
        };
        let (history, mut claims) = (self.history(id)?, Claims::default());
        let ends = [&decision.left, &decision.right];
        let made = history
            .iter()
            .rfind(|event| event.trigger == Trigger::Same && ends.iter().all(|end| event.records.contains(end)));
        let since =
            made.map_or(&[][..], |made| &history[history.iter().take_while(|event| event.at != made.at).count()..]);
        for event in since.iter().filter(|event| event.kind == EventKind::Merged) {
            event.left.iter().for_each(|record| _ = claims.entry(record.clone()).or_insert(Some(event.entity_id)));
        }
        for joined in since.iter().flat_map(|event| &event.joined) {
            claims.entry(joined.record.clone()).or_insert(None);
        }
        let members = self.members(id)?.1.iter().map(|stored: &StoredRecord| self.compiled.id(stored)).collect_vec();
        let claims: Claims = members.iter().filter_map(|record| claims.remove_entry(record)).collect();
        // With none of its own records left, the entity's id would be lost.
        let keeps_its_id = members.iter().any(|record| claims.get(record).is_none_or(|claim| *claim == Some(id)));
        Ok(if keeps_its_id { claims } else { Claims::default() })
    }
}
