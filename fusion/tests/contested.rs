//! Leaving out what only chooses among rows, against working it out for every row.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringViewArray};
use hil_fusion::resolve::{Column, Function, Fusion, Resolution, TieOrder, Trace, fuse};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// An id, the key, two values and a time. Then, pending, what follows from the first value, the second, and both.
const KNOWN: usize = 5;
const INPUTS: [&[usize]; 3] = [&[2], &[3], &[2, 3]];

fn function() -> impl Strategy<Value = Function> {
    let column = || 2..KNOWN + INPUTS.len();
    let maybe = || prop::option::of(column());
    prop_oneof![
        Just(Function::Vote),
        column().prop_map(Function::Greatest),
        column().prop_map(Function::ByMeaning),
        (maybe(), maybe()).prop_map(|(context, prior)| Function::WithoutTypos { context, prior }),
        maybe().prop_map(Function::InFull),
        maybe().prop_map(Function::BestWritten),
    ]
}

fn texts(cells: impl Iterator<Item = Option<String>>) -> ArrayRef {
    Arc::new(cells.collect::<StringViewArray>())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn null_in_the_rows_that_are_not_contested_changes_no_value_and_no_lineage(
        rows in prop::collection::vec((0..12_i64, prop::array::uniform3(prop::option::weighted(0.8, "ann[ae]?"))), 1..40),
        chains in prop::array::uniform2(prop::collection::vec(function(), 1..5)),
    ) {
        let cell = |row: usize, column: usize| rows[row].1[column - 2].clone();
        let mut known: Vec<ArrayRef> = vec![
            Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.0))),
            texts((0..rows.len()).map(|row| Some(row.to_string()))),
        ];
        known.extend((2..KNOWN).map(|column| texts((0..rows.len()).map(|row| cell(row, column)))));
        let resolutions = (2..).zip(chains).map(|(column, chain)| Resolution { column, chain }).collect();
        let tie_order = TieOrder { columns: Vec::new(), key: 1 };
        let fusion = Fusion { ids: vec![0], tie_order, source: 1, content: Vec::new(), resolutions, reputation: None };
        let columns = (0..KNOWN).map(Column::Known).chain(INPUTS.map(|inputs| Column::Pending(inputs.to_vec())));
        let needed = fusion.contested_rows(&columns.collect_vec(), &known).unwrap();

        let result = |is_complete: bool| {
            let pending = INPUTS.iter().zip(&needed[KNOWN..]).map(|(inputs, needed)| {
                let value = |row: usize| inputs.iter().map(|&input| cell(row, input)).collect::<Option<String>>();
                texts((0..rows.len()).map(|row| value(row).filter(|_| is_complete || needed[row])))
            });
            let fused = fuse(&fusion, &known.iter().cloned().chain(pending).collect_vec(), Trace::Lineage).unwrap();
            (fused.values, fused.witnesses)
        };
        prop_assert_eq!(result(false), result(true));
    }
}
