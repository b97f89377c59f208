//! A store's tree, with and without a draft over it, against a map.

use std::collections::BTreeMap;

use hil_columns::Memory;
use hil_storage::store::{Draft, Handle, ModelFile, Removal};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn key() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(0..4_u8, 1..5)
}

/// Some are larger than a page.
fn value() -> impl Strategy<Value = Vec<u8>> {
    (any::<u8>(), prop_oneof![8 => 0..300_usize, 1 => 1000..5000_usize]).prop_map(|(byte, length)| vec![byte; length])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

    #[test]
    fn it_holds_what_a_map_would(
        mut map in prop::collection::btree_map(key(), value(), 0..150),
        drafts in prop::collection::vec((prop::collection::vec((key(), prop::option::of(value())), 0..120), key(), 1..40_usize), 1..6),
    ) {
        let path = tempfile::tempdir().unwrap();
        let (store, model) = (Handle::create(path.path(), 0, &Memory::default()).unwrap(), ModelFile::new(b"model".into()));
        store.writer().unwrap().replace(model.into(), Removal::AtOnce, &mut |put| map.iter().try_for_each(|(key, value)| put(key, value))).unwrap();
        for (changes, start, most) in drafts {
            let tree = store.snapshot().unwrap();
            let mut draft = Draft::new(&tree);
            for (key, value) in changes {
                match value {
                    Some(value) => (draft.put(key.clone(), value.clone()), map.insert(key, value)),
                    None => (draft.remove(key.clone()), map.remove(&key)),
                };
            }
            prop_assert_eq!(draft.get(&start).unwrap(), map.get(&start).cloned());
            let mut found = Vec::new();
            draft.scan(&start[..1], &start, |key, value| {
                found.push((key.to_vec(), value.to_vec()));
                found.len() < most
            }).unwrap();
            let expected = map.clone().split_off(&start).into_iter().filter(|(key, _)| key[0] == start[0]).take(most);
            prop_assert_eq!(found, expected.collect::<Vec<_>>());
            store.writer().unwrap().apply(&draft.into_changes()).unwrap();
        }
        drop(store);
        let store = Handle::open(path.path(), 0, &Memory::default()).unwrap();
        let (tree, mut found) = (store.snapshot().unwrap(), BTreeMap::new());
        tree.scan(&[], |key, value| found.insert(key.to_vec(), value.to_vec()).is_none()).unwrap();
        prop_assert_eq!(&tree.model.bytes, b"model");
        prop_assert_eq!(found, map);
    }
}
