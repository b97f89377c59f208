//! What a steward's decisions do to the entities of random links.

use hil_matcher::Link;
use hil_matcher::cluster::{Clustering, Decision, Evidence, cluster};
use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const RECORDS: u32 = 12;

fn entities(links: &[(u32, u32, f64)], decisions: &[Decision], one_per_source: bool) -> Option<Vec<u32>> {
    let links = links.iter().map(|&(left, right, score)| Link { left, right, score, rule: Some(0) }).collect_vec();
    let (records, sources) = ((0..RECORDS).collect_vec(), (0..RECORDS).map(|record| record % 5).collect_vec());
    let evidence = Evidence { links: &links, left_records: &records, right_records: &records, judge: None };
    cluster(Clustering { one_per_source, ..Clustering::default() }, &[evidence], decisions, &sources).ok()
}

fn pair() -> impl Strategy<Value = (u32, u32)> + Clone {
    (0..RECORDS, 1..RECORDS).prop_map(|(a, step)| (a, (a + step) % RECORDS))
}

fn links() -> impl Strategy<Value = Vec<(u32, u32, f64)>> {
    vec((pair(), 50..100_u8).prop_map(|((a, b), score)| (a, b, f64::from(score) / 100.0)), 0..24)
}

fn decision(records: (u32, u32), same: bool) -> Decision {
    Decision { records, same }
}

fn together(entities: &[u32], (a, b): (u32, u32)) -> bool {
    entities[a as usize] == entities[b as usize]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn decisions_are_obeyed_in_any_order(links in links(), decided in vec((pair(), any::<bool>()), 0..8), guard: bool) {
        let mut decisions = decided.into_iter().map(|(records, same)| decision(records, same)).collect_vec();
        let Some(found) = entities(&links, &decisions, guard) else { return Ok(()) };
        prop_assert!(decisions.iter().all(|decision| together(&found, decision.records) == decision.same));
        decisions.reverse();
        prop_assert_eq!(entities(&links, &decisions, guard), Some(found));
    }

    #[test]
    fn same_unites_two_whole_entities(links in links(), apart in vec(pair(), 0..4), same in pair(), guard: bool) {
        let mut decisions = apart.iter().map(|&records| decision(records, false)).collect_vec();
        let before = entities(&links, &decisions, guard).unwrap();
        let [kept, gone] = [same.0, same.1].map(|record| before[record as usize]);
        let united = before.iter().map(|&entity| if entity == gone { kept } else { entity }).collect_vec();
        if !apart.iter().any(|&pair| together(&united, pair)) {
            decisions.push(decision(same, true));
            let after = entities(&links, &decisions, guard).unwrap();
            prop_assert!((0..RECORDS).tuple_combinations().all(|pair| together(&after, pair) == together(&united, pair)));
        }
    }

    #[test]
    fn different_cuts_one_entity_in_two(links in links(), apart in pair(), guard: bool) {
        let [before, after] = [&[][..], &[decision(apart, false)]].map(|decisions| entities(&links, decisions, guard).unwrap());
        let parts = |entity: u32| before.iter().zip(&after).filter(|(earlier, _)| **earlier == entity).unique().count();
        let is_cut = |entity: u32| together(&before, apart) && entity == before[apart.0 as usize];
        prop_assert!(before.iter().all(|&entity| parts(entity) == 1 + usize::from(is_cut(entity))));
        // Only where a guard has refused a link can a part go on to join another entity.
        prop_assert!(guard || (0..RECORDS).tuple_combinations().all(|pair| together(&before, pair) || !together(&after, pair)));
    }
}

#[test]
fn different_cuts_where_fewest_links_hold() {
    let clique = |records: std::ops::Range<u32>| records.tuple_combinations().map(|(a, b)| (a, b, 0.9)).collect_vec();
    let sizes = |links: &[(u32, u32, f64)]| {
        entities(links, &[decision((0, 11), false)], false)
            .unwrap()
            .into_iter()
            .counts()
            .into_values()
            .sorted()
            .collect_vec()
    };
    assert_eq!(sizes(&clique(0..12)), [1, 11]);
    assert_eq!(sizes(&[clique(0..5), clique(5..12), vec![(4, 5, 0.99)]].concat()), [5, 7]);
}

#[test]
fn a_record_that_is_cut_off_joins_the_entity_that_it_was_kept_from() {
    // 0 and 5 are of one source.
    let found = entities(&[(0, 1, 0.9), (1, 5, 0.8)], &[decision((0, 1), false)], true).unwrap();
    assert!(together(&found, (1, 5)));
}
