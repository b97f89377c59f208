//! Pairs are drawn from known parameters, and the model has to find those again.

use hil_model::{
    Estimate, Knowledge, Learned, Observations, ObservedPair, Pattern, Role, Tunables, Written, WrittenComparison,
    bits, chance, fit,
};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// A comparison with the shares of matches, and of other pairs, that are equal, close and different.
struct Attribute {
    role: Role,
    m: [f64; 3],
    u: [f64; 3],
}

/// No `m` is the one that its role starts from.
const ATTRIBUTES: [Attribute; 6] = [
    Attribute { role: Role::Stable, m: [0.90, 0.08, 0.02], u: [0.004, 0.016, 0.98] },
    Attribute { role: Role::Stable, m: [0.60, 0.35, 0.05], u: [0.002, 0.008, 0.99] },
    Attribute { role: Role::Stable, m: [0.85, 0.05, 0.10], u: [0.001, 0.019, 0.98] },
    Attribute { role: Role::Changing, m: [0.88, 0.02, 0.10], u: [0.001, 0.002, 0.997] },
    Attribute { role: Role::Changing, m: [0.50, 0.10, 0.40], u: [0.001, 0.004, 0.995] },
    Attribute { role: Role::Descriptive, m: [0.80, 0.15, 0.05], u: [0.050, 0.100, 0.85] },
];

const RECORDS: u32 = 2400;
const OTHER_PAIRS: usize = 30_000;

struct Simulation {
    seen: Observations,
    /// Of each pair.
    is_match: Vec<bool>,
}

/// `entity` says who each record is. With `split`, the records from that one on are a second table.
fn simulate(seed: u8, entity: impl Fn(u32) -> u32, split: Option<u32>) -> Simulation {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let is_allowed = |&(a, b): &(u32, u32)| a < b && split.is_none_or(|split| a < split && b >= split);
    let all = (0..RECORDS).flat_map(|a| (0..RECORDS).map(move |b| (a, b))).filter(is_allowed);
    let (matches, others): (Vec<_>, Vec<_>) = all.partition(|&(a, b)| entity(a) == entity(b));
    let share = OTHER_PAIRS as f64 / others.len() as f64;
    let others: Vec<_> = others.into_iter().filter(|_| random.random_bool(share)).collect();
    let (mut pairs, mut levels, mut is_match) = (Vec::new(), Vec::new(), Vec::new());
    for records in matches.into_iter().chain(others) {
        let same = entity(records.0) == entity(records.1);
        for attribute in &ATTRIBUTES {
            let (shares, drawn) = (if same { attribute.m } else { attribute.u }, random.random::<f64>());
            levels.push(f32::from(drawn >= shares[0]) + f32::from(drawn >= shares[0] + shares[1]));
        }
        pairs.push(ObservedPair { records, knowledge: Knowledge::Candidate, weight: 1.0, rarity: 0.0 });
        is_match.push(same);
    }
    let comparison =
        |attribute: &Attribute| WrittenComparison { role: attribute.role, by_degree: false, weights: vec![None; 3] };
    let written = Written {
        comparisons: ATTRIBUTES.iter().map(comparison).collect(),
        prior: None,
        is_start: false,
        is_ranked: false,
    };
    let sizes = split.map_or((RECORDS as usize, None), |split| (split as usize, Some((RECORDS - split) as usize)));
    Simulation {
        seen: Observations { pairs, levels, records: RECORDS as usize, ..Observations::empty(written, sizes, 1.0) },
        is_match,
    }
}

/// The first half of the records are in pairs.
fn in_pairs(record: u32) -> u32 {
    if record < RECORDS / 2 { record / 2 } else { record }
}

impl Simulation {
    fn fit(&self) -> Learned {
        fit(&self.seen, &Tunables::default())
    }

    fn scores(&self, learned: &Learned) -> Vec<f64> {
        let weight = |(weights, &level): (&Vec<f64>, &f32)| weights[level as usize];
        let sum = |pair| learned.weights.iter().zip(self.seen.levels_of(pair)).map(weight).sum::<f64>();
        (0..self.is_match.len()).map(|pair| chance(bits(learned.prior) + sum(pair))).collect()
    }

    /// The precision, the recall and the mean score of the pairs that reach a half.
    fn quality(&self, learned: &Learned) -> [f64; 3] {
        let linked: Vec<_> =
            self.scores(learned).into_iter().zip(&self.is_match).filter(|pair| pair.0 >= 0.5).collect();
        let right = linked.iter().filter(|pair| *pair.1).count() as f64;
        let (count, matches) = (linked.len() as f64, self.is_match.iter().filter(|&&same| same).count() as f64);
        [right / count, right / matches, linked.iter().map(|pair| pair.0).sum::<f64>() / count]
    }
}

#[test]
fn m_and_u_are_recovered() {
    for seed in 0..3 {
        let estimate = Estimate::new(&simulate(seed, in_pairs, None).seen, &Tunables::default());
        for (place, attribute) in ATTRIBUTES.iter().enumerate() {
            for level in 0..3 {
                let (m, u) = (estimate.m[place][level], estimate.u[place][level]);
                assert!((m - attribute.m[level]).abs() < 0.06, "seed {seed}, {place}, {level}: m is {m}");
                assert!((u - attribute.u[level]).abs() < 0.006, "seed {seed}, {place}, {level}: u is {u}");
            }
        }
    }
}

#[test]
fn the_matches_are_found_and_their_scores_are_probabilities() {
    for seed in 0..3 {
        let simulation = simulate(seed, in_pairs, None);
        let [precision, recall, score] = simulation.quality(&simulation.fit());
        assert!(precision > 0.98 && recall > 0.85, "seed {seed}: {precision}, {recall}");
        assert!((score - precision).abs() < 0.05, "seed {seed}: {score} against {precision}");
    }
}

#[test]
fn the_pattern_is_recovered() {
    let half = RECORDS / 2;
    let with_split = |entity: &dyn Fn(u32) -> u32| simulate(1, entity, Some(half)).fit().policy.pattern;
    assert_eq!(simulate(1, in_pairs, None).fit().policy.pattern, Pattern::Pairs);
    assert_eq!(simulate(1, |record| record / 6, None).fit().policy.pattern, Pattern::Clusters);
    assert_eq!(with_split(&|record| record % half), Pattern::Pairs);
    assert_eq!(with_split(&|record| if record < half { record } else { (record - half) / 3 }), Pattern::OneToMany);
    assert_eq!(with_split(&|record| if record < half { record / 3 } else { record - half }), Pattern::ManyToOne);
}

#[test]
fn where_nothing_matches_nothing_is_linked() {
    let simulation = simulate(2, |record| record, None);
    assert!(simulation.scores(&simulation.fit()).into_iter().all(|score| score < 0.5));
}

#[test]
fn equal_pairs_that_the_sample_lacks_still_count_as_coincidences() {
    let mut seen = simulate(6, in_pairs, None).seen;
    let mut u_with = |equal_pairs| {
        seen.equal_pairs[2] = equal_pairs;
        Estimate::new(&seen, &Tunables::default()).u[2][0]
    };
    // The sample has about 510 equal matches, and 30 other equal pairs.
    assert_eq!(u_with(Some(600.0)), u_with(None));
    let u = u_with(Some(3540.0));
    assert!((u - 3030.0 / 33_000.0).abs() < 0.005, "{u}");
}

#[test]
fn two_equal_values_make_a_match_among_thousands_but_not_among_billions() {
    let mut seen = simulate(7, in_pairs, None).seen;
    for first in (RECORDS / 2..RECORDS).step_by(2).take(100) {
        seen.pairs.push(ObservedPair { records: (first, first + 1), ..seen.pairs[0] });
        seen.levels.extend([0.0, f32::NAN, 0.0, f32::NAN, f32::NAN, f32::NAN]);
    }
    let mut score_among = |records| {
        seen.sizes.0 = records;
        let learned = fit(&seen, &Tunables::default());
        chance(bits(learned.prior) + learned.weights[0][0] + learned.weights[2][0])
    };
    let scores = [score_among(RECORDS as usize), score_among(1 << 31)];
    assert!(scores[0] > 0.5 && scores[1] < 0.5, "{scores:?}");
}

#[test]
fn written_weights_stay() {
    let mut simulation = simulate(3, in_pairs, None);
    simulation.seen.written.comparisons[1].weights[2] = Some(-0.25);
    simulation.seen.written.prior = Some(0.001);
    let learned = simulation.fit();
    assert_eq!((learned.weights[1][2], learned.prior), (-0.25, 0.001));
    assert!(learned.weights.iter().all(|weights| weights.is_sorted_by(|a, b| a >= b)), "{learned:?}");
}

#[test]
fn answers_correct_a_weight() {
    let mut simulation = simulate(4, in_pairs, None);
    let before = simulation.fit().weights[4][2];
    let conflicts = |&pair: &usize| simulation.is_match[pair] && simulation.seen.levels_of(pair)[4] > 1.5;
    let refused: Vec<usize> = (0..simulation.is_match.len()).filter(conflicts).take(60).collect();
    simulation.seen.answers = refused.into_iter().map(|pair| (pair, false)).collect();
    let after = simulation.fit().weights[4][2];
    assert!(after < before - 1.0, "{before} became {after}");
}

#[test]
fn a_few_wrong_answers_do_little_harm() {
    let mut simulation = simulate(5, in_pairs, None);
    let [precision, recall, _] = simulation.quality(&simulation.fit());
    let matches = (0..simulation.is_match.len()).filter(|&pair| simulation.is_match[pair]).take(50);
    let others = (0..simulation.is_match.len()).rev().filter(|&pair| !simulation.is_match[pair]).take(50);
    let answers = matches.chain(others).enumerate();
    simulation.seen.answers =
        answers.map(|(place, pair)| (pair, simulation.is_match[pair] != (place % 20 == 0))).collect();
    let after = simulation.quality(&simulation.fit());
    assert!(after[0] > precision - 0.02 && after[1] > recall - 0.02, "{precision} and {recall} became {after:?}");
}
