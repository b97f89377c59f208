//! Columns come back as they went in, wherever they are kept.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ListBuilder, StringArray, StringViewArray, StringViewBuilder, UInt32Array};
use arrow::compute::take;
use hil_columns::{Memory, Order, gather, whole};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn lists(cells: &[Option<String>]) -> ArrayRef {
    let mut lists = ListBuilder::new(StringViewBuilder::new());
    cells.iter().for_each(|cell| lists.append_option(cell.as_ref().map(|cell| cell.split(' ').map(Some))));
    Arc::new(lists.finish())
}

#[test]
fn a_long_text_that_is_picked_often_is_not_copied_each_time() {
    let texts: ArrayRef = Arc::new(StringArray::from(vec!["x".repeat(1 << 20)]));
    let chunks = [Memory::default().keep(texts).unwrap()];
    let picked = gather(&chunks, &[vec![0; 3000]].into(), &Memory::default())[0].load().unwrap();
    assert_eq!(picked.len(), 3000);
    assert!(picked.get_array_memory_size() < 2 << 20);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn gathering_equals_taking(
        cells in prop::collection::vec(prop::option::of("[aé ]{1,20}"), 1..1500),
        chunk_rows in 1..700_usize,
        picks in prop::collection::vec(prop::collection::vec(any::<prop::sample::Index>(), 1..40), 0..5),
    ) {
        let order: Order = picks.iter().map(|rows| rows.iter().map(|row| row.index(cells.len()) as u32).collect()).collect();
        let views: ArrayRef = Arc::new(StringViewArray::from_iter(cells.clone()));
        let packed: ArrayRef = Arc::new(StringArray::from(cells.clone()));
        for (stored, loaded) in [(views.clone(), views.clone()), (packed, views), (lists(&cells), lists(&cells))] {
            for memory in [Memory::default(), Memory::strained()] {
                let slices = (0..cells.len()).step_by(chunk_rows).map(|start| stored.slice(start, chunk_rows.min(cells.len() - start)));
                let chunks = memory.keep_all(slices).unwrap();
                prop_assert_eq!(&whole(&chunks, loaded.data_type()).unwrap(), &loaded);
                let gathered = whole(&gather(&chunks, &order, &memory), loaded.data_type()).unwrap();
                prop_assert_eq!(&gathered, &take(&loaded, &UInt32Array::from(order.concat()), None).unwrap());
            }
        }
    }
}
