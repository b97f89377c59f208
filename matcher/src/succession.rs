//! Which id each entity has, given those that its records had before.

use std::cmp::Reverse;

/// A record that had an id, with the place of the entity that it is in now, and whether a change was about it.
pub type Heritage = (u64, Option<usize>, bool);

pub struct Inherited {
    /// Of each entity.
    pub ids: Vec<u64>,
    /// The ids that no entity has any more, each with the one that it was merged into, if any.
    pub retired: Vec<(u64, Option<u64>)>,
}

/// Each old id follows the larger part of its records; of equal parts, the one that the change touched less. Where
/// several come to one entity, the oldest stays. An entity that none comes to gets the id after `last_id`.
pub fn inherit(entities: usize, mut records: Vec<Heritage>, last_id: &mut u64) -> Inherited {
    records.sort_unstable();
    let (mut ids, mut retired) = (vec![None; entities], Vec::new());
    for of_id in records.chunk_by(|a, b| a.0 == b.0) {
        let claim = |part: &[Heritage]| {
            Some((part.len(), part.iter().filter(|(.., is_touched)| !is_touched).count(), Reverse(part[0].1?)))
        };
        let (id, heir) = (of_id[0].0, of_id.chunk_by(|a, b| a.1 == b.1).filter_map(claim).max());
        let kept = heir.map(|(.., Reverse(heir))| *ids[heir].get_or_insert(id));
        retired.extend((kept != Some(id)).then_some((id, kept)));
    }
    let mut new_id = || {
        *last_id += 1;
        *last_id
    };
    Inherited { ids: ids.into_iter().map(|id| id.unwrap_or_else(&mut new_id)).collect(), retired }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_id_is_kept_or_retired_and_none_is_reused(records in prop::collection::vec((1..8_u64, prop::option::of(0..6_usize), any::<bool>()), 0..20)) {
            let Inherited { ids, retired } = inherit(6, records.clone(), &mut 10);
            prop_assert!(ids.iter().all_unique());
            for (entity, &id) in ids.iter().enumerate() {
                prop_assert!(id > 10 || records.iter().any(|record| (record.0, record.1) == (id, Some(entity))));
            }
            for (id, ..) in records {
                prop_assert_ne!(ids.contains(&id), retired.iter().any(|(retired, _)| *retired == id));
            }
        }
    }
}
