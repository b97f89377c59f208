//! Choosing the pairs to learn from.
//!
//! Where the candidates are many, some records are anchors, chosen by a hash of their keys. All candidates of an
//! anchor are taken, so duplicates stay together; and all of its close partners', so that clusters and rivals show.

use foldhash::HashMap;
use hil_model::{
    Estimate, Knowledge, Label, Observations, ObservedPair, Role, Tunables, Weights, Written, WrittenComparison,
};
use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::blocking::{Key, KeyKind, Pool, pair};
use crate::limits::BATCH_PAIRS;
use crate::pair::swapped;
use crate::program::{Comparison, Model, Node, Number, Program, Score, Side, Test};
use crate::scorer::levels::degrees;
use crate::{Pair, Result, Scorer, Tables};

/// A link with no keys learns from all pairs up to this many, and else from each record's nearest neighbours.
const ALL_PAIRS_UP_TO: u64 = 20_000;
const NEIGHBOURS: usize = 15;

/// Up to this many candidates, all are used.
const ALL_UP_TO: u64 = 300_000;

/// Past that, the anchors have about this many.
const ANCHORED_PAIRS: f64 = 100_000.0;

const RANDOM_PAIRS: usize = 30_000;

/// The candidates of at most so many labelled rows are added to a sample.
const SURROUNDED_ROWS: usize = 1_000;

const ANCHOR: u8 = 0;
const PARTNER: u8 = 1;
const OTHER: u8 = 2;

/// Two rows, numbered straight through both sides, the lower first.
type Rows = (u32, u32);

/// Keys to find likely matches by, for a link that has none: its own blocks follow from the weights.
pub fn keys_to_learn_by(program: &Program, tables: &Tables) -> Vec<Key> {
    let compared = program.nodes().into_iter().filter_map(|node| match node {
        Node::Test(&Test::Equal(a, b))
        | Node::Number(
            &(Number::Texts(_, a, b) | Number::Wording(_, a, b) | Number::Sets(_, _, a, b) | Number::Words(_, _, a, b)),
        ) => Some((a, b)),
        _ => None,
    });
    let across = compared.filter(|(a, b)| (a.side, b.side) == (Side::Left, Side::Right));
    let alike = across.filter(|(a, b)| a.column == b.column || !tables.sizes.is_one_table());
    let parts = alike.map(|(a, b)| (a.column, b.column)).unique().collect_vec();
    vec![if parts.is_empty() || tables.sizes.possible_pairs() <= ALL_PAIRS_UP_TO {
        Key { parts: Vec::new(), kind: KeyKind::Exact { max: Some(usize::MAX) } }
    } else {
        Key { parts, kind: KeyKind::Nearest(NEIGHBOURS) }
    }]
}

pub struct Sampler<'a> {
    program: &'a Program,
    model: &'a Model,
    tables: &'a Tables<'a>,
    candidates: &'a dyn Pool,
    seeds: &'a [u64],
}

impl<'a> Sampler<'a> {
    /// `None` if the program has no `compare`. `seeds` has a hash of each row's key.
    pub fn new(
        program: &'a Program,
        tables: &'a Tables<'a>,
        candidates: &'a dyn Pool,
        seeds: &'a [u64],
    ) -> Option<Self> {
        let Some(Score::Model(model)) = &program.score else { return None };
        Some(Self { program, model, tables, candidates, seeds })
    }

    pub fn observe(&self, written: &Written, labels: &[Label]) -> Result<Observations> {
        let (sizes, records) = (self.tables.sizes, self.candidates.records());
        let count = self.candidates.upper_count();
        let share = if count <= ALL_UP_TO {
            1.0
        } else {
            (ANCHORED_PAIRS / 2.0 / count as f64).max(20.0 / records.len() as f64).min(1.0)
        };
        // A starting point is fitted to left records, each with all of its candidates.
        let (eligible, ends) = if written.is_start { (sizes.left, 1.0) } else { (self.seeds.len(), 2.0) };
        let is_anchor = |row: usize| row < eligible && self.seeds[row] as f64 <= share * u64::MAX as f64;
        let mut ranks = (0..self.seeds.len()).map(|row| if is_anchor(row) { ANCHOR } else { OTHER }).collect_vec();
        let share = ranks.iter().filter(|&&rank| rank == ANCHOR).count() as f64 / eligible.max(1) as f64;
        let mut seen = Observations::empty(written.clone(), (sizes.left, sizes.right), share);
        if sizes.is_one_table() {
            seen.equal_pairs = self.model.comparisons.iter().map(equal_pairs).collect();
        }
        let mut known: HashMap<Rows, bool> =
            labels.iter().map(|&Label { rows: (a, b), same }| ((a.min(b), a.max(b)), same)).collect();
        // An answer is judged with all that surrounds its records, though that does not count towards the sample.
        known
            .keys()
            .flat_map(|&(a, b)| [a, b])
            .sorted_unstable()
            .take(SURROUNDED_ROWS)
            .for_each(|row| ranks[row as usize] = ANCHOR);
        let anchored = self.candidates.around(&ranks, ANCHOR)?;
        let anchors = |(a, b): Rows| [a, b].iter().filter(|&&row| is_anchor(row as usize)).count() as f32 / ends;
        self.add(&mut seen, anchored, Knowledge::Candidate, anchors, &mut known)?;
        let random = self.random_pairs()?;
        let counted: f64 = seen.pairs.iter().map(|pair| f64::from(pair.weight)).sum();
        let each = (share * sizes.possible_pairs() as f64 - counted).max(0.0) / random.len() as f64;
        self.add(&mut seen, random, Knowledge::Random, |_| each as f32, &mut known)?;

        if share < 1.0 && !written.is_start {
            let tunables = Tunables::default();
            let likeness = Estimate::rough(&seen, &tunables).likeness;
            for (place, pair) in seen.pairs.iter().enumerate() {
                if pair.knowledge == Knowledge::Candidate && likeness[place] >= tunables.plausible {
                    for row in [pair.records.0, pair.records.1] {
                        ranks[row as usize] = ranks[row as usize].min(PARTNER);
                    }
                }
            }
            self.add(&mut seen, self.candidates.around(&ranks, PARTNER)?, Knowledge::Candidate, |_| 0.0, &mut known)?;
        }
        self.add(&mut seen, known.keys().copied().collect(), Knowledge::Candidate, |_| 0.0, &mut known)?;

        let mut used = self.tables.no_rows();
        let ends = seen.pairs.iter().flat_map(|pair| [pair.records.0, pair.records.1]);
        ends.for_each(|row| used.insert(records[row as usize]));
        seen.records = used.len();
        let used = used.numbered();
        let number = |row: u32| used.number(records[row as usize]);
        seen.pairs.par_iter_mut().for_each(|pair| pair.records = (number(pair.records.0), number(pair.records.1)));
        Ok(seen)
    }

    /// Pairs that are not candidates: each row with those that follow it in the order of their seeds.
    fn random_pairs(&self) -> Result<Vec<Rows>> {
        let (sizes, records) = (self.tables.sizes, self.candidates.records());
        let lowest = |rows: std::ops::Range<usize>| {
            // Turned, so that the anchors are not the ones chosen.
            let order = |&row: &u32| (self.seeds[row as usize].rotate_left(32), records[row as usize]);
            rows.map(|row| row as u32).k_smallest_relaxed_by_key(RANDOM_PAIRS / 3, order).collect_vec()
        };
        let (left, right) = (lowest(0..sizes.rows(Side::Left)), lowest(sizes.right_start()..records.len()));
        let (longer, shorter) = if left.len() >= right.len() { (&left, &right) } else { (&right, &left) };
        let first = usize::from(sizes.is_one_table());
        let pairs = (first..shorter.len()).flat_map(|step| {
            longer.iter().enumerate().map(move |(place, &row)| (row, shorter[(place + step) % shorter.len()]))
        });
        let distinct = pairs.take(RANDOM_PAIRS).map(|(a, b)| (a.min(b), a.max(b))).unique();
        self.candidates.without_candidates(distinct.collect())
    }

    /// Appends pairs in the order of their records, and takes their labels out of `known`.
    fn add(
        &self,
        seen: &mut Observations,
        mut rows: Vec<Rows>,
        knowledge: Knowledge,
        weight: impl Fn(Rows) -> f32,
        known: &mut HashMap<Rows, bool>,
    ) -> Result<()> {
        let (records, right_start) = (self.candidates.records(), self.tables.sizes.right_start() as u32);
        let ends = |&(a, b): &Rows| (records[a as usize], records[b as usize]);
        rows.par_sort_by_cached_key(|rows| Some(ends(rows)).map(|(a, b)| (a.min(b), a.max(b), *rows)));
        let pairs = rows.into_iter().filter_map(|rows| pair(rows, records, self.tables.sizes)).collect_vec();
        let batches =
            self.tables.map_pairs(self.program, &pairs, |scorer, pairs| compare(self.model, scorer, pairs))?;
        for (pairs, Compared { degrees, rarities, refused }) in pairs.chunks(BATCH_PAIRS).zip(batches) {
            seen.levels.extend(degrees);
            for ((pair, rarity), refused) in pairs.iter().zip(rarities).zip(refused) {
                let (a, b) = (pair.left, pair.right + right_start);
                seen.answers.extend(known.remove(&(a.min(b), a.max(b))).map(|same| (seen.pairs.len(), same)));
                let is_refused = refused != 0 && knowledge == Knowledge::Candidate;
                let knowledge = if is_refused { Knowledge::Refused(refused) } else { knowledge };
                seen.pairs.push(ObservedPair {
                    records: (a, b),
                    knowledge,
                    weight: weight((a, b)),
                    rarity: rarity as f32,
                });
            }
        }
        Ok(())
    }
}

/// How many pairs of one table are on the first level, if that is equality and the values have been counted.
fn equal_pairs(comparison: &Comparison) -> Option<f64> {
    let (a, b) = comparison.subject?;
    let is_equality = a.column == b.column && comparison.levels.first()?.test == Test::Equal(a, b);
    comparison
        .frequencies
        .as_ref()
        .filter(|_| is_equality)
        .map(|counted| (counted.squares - counted.total) as f64 / 2.0)
}

/// The weights of a program's `compare`, if it has one, and the comparison vector of each of `pairs`.
pub fn observe_pairs(program: &Program, tables: &Tables, pairs: &[Pair]) -> Result<Option<(Weights, Observations)>> {
    let Some(Score::Model(model)) = &program.score else { return Ok(None) };
    let of_comparison =
        |comparison: &Comparison| (0..=comparison.levels.len()).map(|level| comparison.weight(level)).collect_vec();
    let weights = Weights { levels: model.comparisons.iter().map(of_comparison).collect(), prior: model.prior };
    let open = |comparison: &Comparison| WrittenComparison {
        role: Role::default(),
        by_degree: comparison.by_degree,
        weights: vec![None; comparison.levels.len() + 1],
    };
    let written = Written {
        comparisons: model.comparisons.iter().map(open).collect(),
        prior: None,
        is_start: false,
        is_ranked: false,
    };
    let mut seen = Observations::empty(written, (tables.sizes.left, tables.sizes.right), 1.0);
    seen.records = tables.sizes.total_rows();
    let batches = tables.map_pairs(program, pairs, |scorer, pairs| compare(model, scorer, pairs))?;
    for (pairs, Compared { degrees, rarities, refused }) in pairs.chunks(BATCH_PAIRS).zip(batches) {
        seen.levels.extend(degrees);
        seen.pairs.extend(izip!(pairs, rarities, refused).map(|(pair, rarity, refused)| ObservedPair {
            records: tables.rows_of(pair).into(),
            knowledge: if refused == 0 { Knowledge::Candidate } else { Knowledge::Refused(refused) },
            weight: 1.0,
            rarity: rarity as f32,
        }));
    }
    Ok(Some((weights, seen)))
}

fn compare(model: &Model, scorer: &Scorer, pairs: &[Pair]) -> Result<Compared> {
    let width = model.comparisons.len();
    let (mut all, mut rarities) = (vec![0.0; pairs.len() * width], vec![0.0; pairs.len()]);
    for (place, comparison) in model.comparisons.iter().enumerate() {
        let mut found = degrees(comparison, scorer, pairs)?;
        if scorer.weighing().is_some_and(|weighing| weighing.is_two_way(place)) {
            let backwards = degrees(comparison, scorer, &swapped(pairs))?;
            found.iter_mut().zip(backwards).for_each(|(degree, backwards)| *degree = degree.min(backwards));
        }
        if let Some(weighing) = scorer.weighing() {
            weighing.add_rarities(place, comparison, scorer, pairs, &found, &mut rarities);
        }
        all[place..].iter_mut().step_by(width).zip(found).for_each(|(slot, degree)| *slot = degree as f32);
    }
    Ok(Compared { degrees: all, rarities, refused: scorer.failed_checks(pairs)? })
}

struct Compared {
    degrees: Vec<f32>,
    rarities: Vec<f64>,
    refused: Vec<u32>,
}
