//! The intervals of an audit hold the truth as often as they say.

use hil_model::Random;
use hil_model::audit::{Interval, Stratum, allocate, estimate};

#[test]
fn about_95_in_100_intervals_hold_the_truth() {
    // Whether it is merged, its pairs, and how many in 1,000 of those are wrong.
    let population = [(true, 9_000, 10), (true, 1_000, 300), (false, 500, 500), (false, 5_000, 40)];
    let (right, missed) = (10_000.0 - 90.0 - 300.0, 250.0 + 200.0);
    let (truth, mut random, mut held) = ([right / 10_000.0, right / (right + missed)], Random::new(1), [0, 0]);
    for _ in 0..60 {
        let strata = population.map(|(is_merged, pairs, wrong)| Stratum {
            is_merged,
            pairs,
            answered: 50,
            wrong: (0..50).filter(|_| random.below(1000) < wrong).count(),
        });
        for (place, Interval { low, high, .. }) in estimate(&strata).into_iter().enumerate() {
            assert!(high - low < 0.2, "{low} to {high}");
            held[place] += usize::from((low..=high).contains(&truth[place]));
        }
    }
    assert!(held.iter().all(|&count| count >= 54), "{held:?}");
}

#[test]
fn a_stratum_without_answers_may_be_all_wrong_or_all_right() {
    let stratum = |answered| Stratum { is_merged: true, pairs: 10, answered, wrong: 0 };
    assert_eq!(estimate(&[stratum(0)]), [Interval::UNKNOWN; 2]);
    assert_eq!(estimate(&[stratum(10), stratum(0)])[0], Interval { estimate: Some(1.0), low: 0.5, high: 1.0 });
}

#[test]
fn the_sample_goes_where_the_doubt_is_but_skips_no_stratum() {
    let counts = allocate(&[(3, 0.5), (1_000, 0.3), (1_000, 0.000_001)], 100);
    assert_eq!(counts, [3, 86, 11]);
}
