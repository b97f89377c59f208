//! Which id each entity has after a change.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hil_matcher::succession::{self, Inherited};

use super::Move;
use crate::RecordId;
use crate::layout::IdState;

/// The id of each of so many `records`, and the ids that are left without any. `earlier` has those from before the store.
pub(super) fn inherit(
    groups: &[Vec<u32>],
    moves: &[Move],
    records: usize,
    earlier: Option<&HashMap<RecordId, u64>>,
    last_id: &mut u64,
) -> (Vec<Option<u64>>, BTreeMap<u64, IdState>) {
    let mut group_of = vec![None; records];
    for (group, members) in groups.iter().enumerate() {
        members.iter().for_each(|&record| group_of[record as usize] = Some(group));
    }
    let heritage = |moved: &Move| {
        let id = moved.from.or_else(|| earlier?.get(&moved.id()).copied())?;
        Some((id, moved.place.and_then(|place| group_of[place as usize]), moved.is_touched))
    };
    let Inherited { ids, retired } =
        succession::inherit(groups.len(), moves.iter().filter_map(heritage).collect(), last_id);
    let retired = retired.into_iter().map(|(id, heir)| (id, heir.map_or(IdState::Removed, IdState::Merged)));
    (group_of.into_iter().map(|group| Some(ids[group?])).collect(), retired.collect())
}
