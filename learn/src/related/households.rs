//! Which people live together, and the id that each such household keeps.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;

/// An address with more people than this is a hall, a block or an office, and each of them is a household alone.
pub const LARGEST_HOUSEHOLD: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resident {
    pub entity: u64,
    /// Its hash.
    pub address: Option<u64>,
    pub household: Option<u64>,
    /// Whether it had another address when it got that household.
    pub has_moved: bool,
}

/// Gives each its household. They must be everybody at their addresses, and come back in the order of their entities.
///
/// An id stays with those who have not moved, and else follows the larger part. No id is given out twice.
pub fn assign_households(residents: &mut [Resident], last_id: &mut u64) {
    residents.sort_unstable_by_key(|resident| (resident.address, resident.entity));
    let at_one_address = residents.chunk_by_mut(|a, b| a.address.is_some() && a.address == b.address);
    let groups =
        at_one_address.flat_map(|all| all.chunks_mut(if all.len() > LARGEST_HOUSEHOLD { 1 } else { all.len() }));
    let mut groups = groups.sorted_unstable_by_key(|group| group[0].entity).collect_vec();

    let mut claims = Vec::new();
    for (place, group) in groups.iter().enumerate() {
        for id in group.iter().filter_map(|resident| resident.household).sorted_unstable().dedup() {
            let holders = || group.iter().filter(|resident| resident.household == Some(id));
            let stayed = holders().filter(|resident| !resident.has_moved).count();
            claims.push((Reverse((stayed as u8, holders().count() as u8)), id, place));
        }
    }
    claims.sort_unstable();
    let (mut ids, mut taken) = (vec![None; groups.len()], HashSet::default());
    for (_, id, place) in claims {
        if ids[place].is_none() && taken.insert(id) {
            ids[place] = Some(id);
        }
    }
    for (group, id) in groups.iter_mut().zip(ids) {
        *last_id += u64::from(id.is_none());
        group.iter_mut().for_each(|resident| resident.household = Some(id.unwrap_or(*last_id)));
    }
    residents.sort_unstable_by_key(|resident| resident.entity);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is an address, an earlier household or 0, and whether it has moved.
    fn households(people: &[(u64, u64, bool)]) -> Vec<u64> {
        let resident = |(&(address, id, has_moved), entity): (&(u64, u64, bool), u64)| Resident {
            entity,
            address: Some(address),
            household: (id > 0).then_some(id),
            has_moved,
        };
        let mut residents = people.iter().zip(1..).map(resident).collect_vec();
        assign_households(&mut residents, &mut 100);
        residents.iter().filter_map(|resident| resident.household).collect()
    }

    #[test]
    fn an_id_stays_with_those_who_stay() {
        assert_eq!(households(&[(7, 1, true), (7, 1, true), (8, 1, false)]), [101, 101, 1]);
        assert_eq!(households(&[(7, 1, true), (7, 2, false), (7, 0, false)]), [2, 2, 2]);
        assert_eq!(households(&[(7, 1, true), (7, 1, true)]), [1, 1]);
    }

    #[test]
    fn a_crowd_is_no_household() {
        assert!(households(&[(7, 0, false); LARGEST_HOUSEHOLD]).iter().all_equal());
        assert!(households(&[(7, 0, false); LARGEST_HOUSEHOLD + 1]).iter().all_unique());
    }
}
