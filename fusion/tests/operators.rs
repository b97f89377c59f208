//! Each union operator against a naive version written from its definition.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use hil_fusion::union::{Argument, Operator, unite};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const WIDTH: usize = 5;
type Row = [Option<i64>; WIDTH];

#[derive(Clone, Debug)]
struct Table {
    columns: Vec<usize>,
    rows: Vec<Row>,
}

fn tables(count: std::ops::Range<usize>, rows: usize) -> impl Strategy<Value = Vec<Table>> {
    let row = prop::array::uniform5(prop::option::weighted(0.8, 0..3_i64));
    let table = (prop::sample::subsequence(Vec::from_iter(0..WIDTH), 1..=WIDTH), prop::collection::vec(row, 0..rows))
        .prop_map(|(columns, rows)| {
            let rows = rows
                .into_iter()
                .map(|row| std::array::from_fn(|column| row[column].filter(|_| columns.contains(&column))))
                .collect();
            Table { columns, rows }
        });
    prop::collection::vec(table, count)
}

fn run(operator: &Operator, tables: &[Table]) -> hil_fusion::Result<Vec<Row>> {
    let rows = || tables.iter().flat_map(|table| &table.rows);
    let columns = (0..WIDTH)
        .map(|column| Arc::new(rows().map(|row| row[column]).collect::<Int64Array>()) as ArrayRef)
        .collect_vec();
    let mut end = 0;
    let arguments = tables.iter().map(|table| {
        end += table.rows.len() as u32;
        Argument { rows: end - table.rows.len() as u32..end, columns: table.columns.clone() }
    });
    let united = unite(operator, &columns, &arguments.collect_vec())?.columns;
    let values = united.iter().map(|column| column.as_primitive::<Int64Type>().iter().collect_vec()).collect_vec();
    Ok((0..values[0].len()).map(|row| std::array::from_fn(|column| values[column][row])).sorted().collect())
}

fn distinct(tables: &[Table]) -> Vec<Row> {
    tables.iter().flat_map(|table| table.rows.clone()).sorted().dedup().collect()
}

fn minimum(rows: impl IntoIterator<Item = Row>) -> Vec<Row> {
    let rows = BTreeSet::from_iter(rows);
    let subsumes = |a: &Row, b: &Row| a != b && a.iter().zip(b).all(|(a, b)| b.is_none() || a == b);
    rows.iter().filter(|row| !rows.iter().any(|other| subsumes(other, row))).copied().collect()
}

fn coalesce<'a>(rows: impl IntoIterator<Item = &'a Row> + Clone) -> Row {
    std::array::from_fn(|column| rows.clone().into_iter().find_map(|row| row[column]))
}

fn complement(a: &Row, b: &Row) -> bool {
    let any = |holds: fn(Option<i64>, Option<i64>) -> bool| a.iter().zip(b).any(|(&a, &b)| holds(a, b));
    !any(|a, b| a.is_some() && b.is_some() && a != b)
        && any(|a, b| a.is_some() && a == b)
        && any(|a, b| a.is_some() && b.is_none())
        && any(|a, b| a.is_none() && b.is_some())
}

fn naive_complement_union(rows: &[Row]) -> Vec<Row> {
    let fits = |set: &[&Row], row: &Row| set.iter().all(|member| complement(member, row));
    let mut sets: Vec<Vec<&Row>> = vec![Vec::new()];
    for row in rows {
        sets.extend(sets.iter().filter(|set| fits(set, row)).map(|set| [set, &[row][..]].concat()).collect_vec());
    }
    minimum(
        sets.iter()
            .filter(|set| !set.is_empty() && !rows.iter().any(|row| fits(set, row)))
            .map(|set| coalesce(set.iter().copied())),
    )
}

fn naive_full_disjunction(tables: &[Table]) -> Vec<Row> {
    let shared =
        |a: &Table, b: &Table| a.columns.iter().copied().filter(|column| b.columns.contains(column)).collect_vec();
    let choices = tables
        .iter()
        .map(|table| table.rows.iter().map(move |row| Some((table, row))).chain([None]))
        .multi_cartesian_product();
    let combinations = choices.map(|choice| choice.into_iter().flatten().collect_vec()).filter(|members| {
        let mut reached = vec![0];
        while let Some(next) = (0..members.len()).find(|new| {
            !reached.contains(new) && reached.iter().any(|&old| !shared(members[old].0, members[*new].0).is_empty())
        }) {
            reached.push(next);
        }
        let agree = |(a, b): (&(&Table, &Row), &(&Table, &Row))| {
            shared(a.0, b.0).into_iter().all(|column| a.1[column].is_some() && a.1[column] == b.1[column])
        };
        reached.len() == members.len() && members.iter().tuple_combinations().all(agree)
    });
    minimum(combinations.map(|members| coalesce(members.iter().map(|member| member.1))))
}

fn naive_merge(left: &[Row], right: &[Row], prioritized: bool) -> Vec<Row> {
    let partners = |row: &Row, others: &[Row]| {
        others.iter().filter(|other| row[0].is_some() && row[0] == other[0]).copied().collect_vec()
    };
    let filled = |row: &Row, others: &[Row]| {
        partners(row, others).into_iter().pad_using(1, |_| *row).map(|other| coalesce([row, &other])).collect_vec()
    };
    let from_right =
        right.iter().filter(|row| !prioritized || partners(row, left).is_empty()).flat_map(|row| filled(row, left));
    left.iter().flat_map(|row| filled(row, right)).chain(from_right).sorted().dedup().collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

    #[test]
    fn minimum_union(tables in tables(1..4, 80)) {
        prop_assert_eq!(run(&Operator::Minimum, &tables).unwrap(), minimum(distinct(&tables)));
    }

    #[test]
    fn complement_union(tables in tables(1..4, 40)) {
        prop_assert_eq!(run(&Operator::Complement, &tables).unwrap(), naive_complement_union(&distinct(&tables)));
    }

    #[test]
    fn full_disjunction(tables in tables(1..6, 6)) {
        prop_assert_eq!(run(&Operator::FullDisjunction, &tables).unwrap(), naive_full_disjunction(&tables));
    }

    #[test]
    fn merges(tables in tables(2..4, 10), prioritized: bool) {
        let expected = tables.iter().fold(Vec::new(), |merged, table| naive_merge(&merged, &table.rows, prioritized));
        prop_assert_eq!(run(&Operator::Merge { on: vec![0], prioritized }, &tables).unwrap(), expected);
    }
}

#[test]
fn rows_that_combine_in_too_many_ways_are_named() {
    // One shared value, and thirty choices for each other column.
    let table = |column: usize| {
        let row =
            |value| std::array::from_fn(|place| if place == 0 { Some(0) } else { (place == column).then_some(value) });
        Table { columns: vec![0, column], rows: (0..30).map(row).collect() }
    };
    for operator in [Operator::Complement, Operator::FullDisjunction] {
        let error = run(&operator, &(1..WIDTH).map(table).collect_vec()).unwrap_err();
        assert!(matches!(&error, hil_fusion::Error::TooManyCombinations { rows } if rows.len() > 1), "{error:?}");
    }
}
