//! Which id each entity has after a change.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::Move;
use crate::layout::IdState;

/// The id of each of so many `records`, and the ids that are left without any.
///
/// Each old id follows the larger part of its records; of equal parts, the one that the change touched less. Where
/// several come to one group, the oldest stays and the others redirect to it. A group that none comes to gets a new id.
pub(super) fn inherit(
    groups: &[Vec<u32>],
    moves: &[Move],
    records: usize,
    last_id: &mut u64,
) -> (Vec<Option<u64>>, BTreeMap<u64, IdState>) {
    let mut group_of = vec![None; records];
    for (group, members) in groups.iter().enumerate() {
        members.iter().for_each(|&record| group_of[record as usize] = Some(group));
    }
    let followed =
        |moved: &Move| Some((moved.from?, moved.place.and_then(|place| group_of[place as usize]), moved.is_touched));
    let followed = moves.iter().filter_map(followed).sorted_unstable().collect_vec();

    let (mut ids, mut retired) = (vec![None; groups.len()], BTreeMap::new());
    for of_id in followed.chunk_by(|a, b| a.0 == b.0) {
        let claim = |part: &[(u64, Option<usize>, bool)]| {
            Some((part.len(), part.iter().filter(|(.., is_touched)| !is_touched).count(), Reverse(part[0].1?)))
        };
        let id = of_id[0].0;
        let fate = match of_id.chunk_by(|a, b| a.1 == b.1).filter_map(claim).max() {
            Some((.., Reverse(heir))) => {
                Some(*ids[heir].get_or_insert(id)).filter(|&heir_id| heir_id != id).map(IdState::Merged)
            }
            None => Some(IdState::Removed),
        };
        retired.extend(fate.map(|fate| (id, fate)));
    }
    for id in ids.iter_mut().filter(|id| id.is_none()) {
        *last_id += 1;
        *id = Some(*last_id);
    }
    (group_of.into_iter().map(|group| ids[group?]).collect(), retired)
}
