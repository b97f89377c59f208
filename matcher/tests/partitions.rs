//! Links, weights and entities against the size of a share; and the early exit against scoring in full.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use hil_matcher::blocking::{Candidates, Key, KeyKind};
use hil_matcher::cluster::{Clustering, Evidence, Linkage, cluster};
use hil_matcher::measure::TextMeasure;
use hil_matcher::program::{Comparison, Level, Model, Number, Operand, Program, Relation, Score, Test};
use hil_matcher::sample::Sampler;
use hil_matcher::{Identities, Link, NoFallback, Pair, Records, Scorer, Table, Tables, link};
use hil_model::{Role, Tunables, Written, WrittenComparison};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const LINKED: f64 = 0.6;

/// Rows of three columns. A few hundred make several tiles of pairs.
fn table() -> impl Strategy<Value = Vec<ArrayRef>> {
    let cell = || prop::option::weighted(0.85, "[abc]{2,4}");
    prop::collection::vec([cell(), cell(), cell()], 0..400).prop_map(|rows| {
        let column = |column: usize| {
            Arc::new(rows.iter().map(|row| row[column].as_deref()).collect::<StringViewArray>()) as ArrayRef
        };
        (0..3).map(column).collect()
    })
}

fn compared(relation: Relation, value: Number, limit: f64) -> Test {
    Test::Compare(relation, Box::new(value), Box::new(Number::Constant(Some(limit))))
}

fn program(weights: [f64; 12]) -> Program {
    let comparison = |(column, weights): (usize, &[f64])| {
        let (a, b) = (Operand::left(column), Operand::right(column));
        let close = compared(Relation::LessEq, Number::Texts(TextMeasure::Levenshtein, a, b), 1.0);
        // The last level of the first column holds one way round only, and even where its own values are missing.
        let other = if column == 0 { Test::Equal(Operand::left(1), Operand::right(2)) } else { close.clone() };
        let level = |(test, &weight): (Test, &f64)| Level { by_frequency: test == Test::Equal(a, b), test, weight };
        let levels = [Test::Equal(a, b), close, other].into_iter().zip(weights).map(level).collect();
        Comparison {
            subject: Some((a, b)),
            levels,
            otherwise: weights[3],
            by_degree: false,
            floors_frequency: false,
            frequencies: None,
            counts: None,
        }
    };
    let edits = Number::Texts(TextMeasure::Levenshtein, Operand::left(2), Operand::right(2));
    Program {
        score: Some(Score::Model(Model {
            comparisons: weights.chunks(4).enumerate().map(comparison).collect(),
            prior: 0.02,
        })),
        rules: vec![compared(Relation::GreaterEq, Number::Score, LINKED)],
        checks: vec![compared(Relation::LessEq, edits, 2.0)],
        review: None,
    }
}

fn tables<'a>(left: &'a Vec<ArrayRef>, right: &'a Option<Vec<ArrayRef>>) -> Tables<'a> {
    Tables::new(left, right.as_ref().map(|right| right as &dyn Table), &NoFallback)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(4), max_shrink_iters: 50, ..ProptestConfig::default() })]

    #[test]
    fn no_result_depends_on_the_size_of_a_partition(left in table(), right in prop::option::of(table()), partition_rows in 1..200_usize) {
        let rows = left[0].len() + right.as_ref().map_or(0, |right| right[0].len());
        let (identities, seeds) = (Identities::distinct(rows), Vec::from_iter((0..rows as u64).map(|row| row.wrapping_mul(0x9e37_79b9_7f4a_7c15))));
        let key = |parts, kind| Key { parts, kind };
        let exact = KeyKind::Exact { max: None };
        let keys = [key(vec![(0, 0)], exact), key(vec![(1, 2)], exact), key(vec![(2, 2)], KeyKind::Window(30))];
        let results = |partition_rows| {
            let tables = tables(&left, &right).in_partitions_of(partition_rows);
            let program = program([4.0, 1.0, 0.5, -3.0].repeat(3).try_into().unwrap()).with_frequencies(&tables).unwrap();
            let candidates = Candidates::new(&keys, &program, &tables, identities.records()).unwrap();
            let comparison = WrittenComparison { role: Role::Stable, by_degree: false, weights: vec![None; 4] };
            let written = Written { comparisons: vec![comparison; 3], prior: None, is_start: false, is_ranked: false };
            let observed = Sampler::new(&program, &tables, &candidates, &seeds).unwrap().observe(&written, &[]).unwrap();
            let learned = hil_model::fit(&observed, &Tunables::default());
            let linked = link(&program, &tables, candidates, None).unwrap();
            let (left_records, rest) = identities.records().split_at(left[0].len());
            let right_records = if right.is_some() { rest } else { left_records };
            let evidence = [Evidence { links: &linked.links, left_records, right_records, judge: Some((&program, &tables)) }];
            let entities = cluster(Clustering { linkage: Linkage::Average(0.4), ..Clustering::default() }, &evidence, &[], identities.sources()).unwrap();
            (learned, linked.candidates, entities, linked.links)
        };
        prop_assert_eq!(results(partition_rows), results(usize::MAX));
    }

    #[test]
    fn the_early_exit_loses_no_link(left in table(), right in prop::option::of(table()), weights in prop::array::uniform12(-5.0..6.0)) {
        let tables = tables(&left, &right);
        let program = Program { checks: Vec::new(), ..program(weights) }.with_frequencies(&tables).unwrap();
        let (lefts, rights) = (left[0].len() as u32, right.as_ref().unwrap_or(&left)[0].len() as u32);
        let identities = Identities::distinct((lefts + if right.is_some() { rights } else { 0 }) as usize);
        let everyone = [Key { parts: Vec::new(), kind: KeyKind::Exact { max: None } }];
        let candidates = Candidates::new(&everyone, &program, &tables, identities.records()).unwrap();

        let partners = |a: u32| (if right.is_some() { 0 } else { a + 1 }..rights).map(move |b| Pair::new(a, b));
        let mut pairs: Vec<Pair> = (0..lefts).flat_map(partners).collect();
        Scorer::new(&program, Records::of(&left, right.as_deref()), &NoFallback).unwrap().score(&mut pairs).unwrap();
        let expected = pairs.into_iter().filter(|pair| pair.score >= LINKED);
        let expected = expected.map(|Pair { left, right, score }| Link { left, right, score, rule: Some(0) });
        prop_assert_eq!(link(&program, &tables, candidates, None).unwrap().links, expected.collect::<Vec<_>>());
    }
}
