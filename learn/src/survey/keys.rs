//! Blocking keys of one or two columns, chosen by the plausible pairs that each adds for its cost.

use hil_columns::Loaded;
use hil_engine::scan::{KeyPart, KeyValues, Scan};
use hil_lang::ast::Expr;
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Cleaned, Survey};
use crate::cells::table;
use crate::profile::Kind;
use crate::syntax::{call, int, tuple, variable};

const MAX_KEYS: usize = 10;
const MAX_PARTS: usize = 14;
const PREFIX: usize = 3;

/// Blocks are filled in runs of batches that grow from this many, so that those that are too large drop out early.
const FIRST_BATCHES: usize = 2;

/// The unlikely pairs that all keys together may add: for each record, or in all if that is more.
const PAIRS_PER_RECORD: f64 = 4.0;
const PAIRS_IN_ALL: f64 = 150_000.0;

/// Real duplicates may be too few to choose by, so each anchor also has an imagined one, in which every column
/// survives with this chance. Together those count as this many pairs.
const SURVIVAL: f64 = 0.7;
const IMAGINED_PAIRS: f64 = 30.0;

/// An anchor and a partner.
type Rows = (u32, u32);

/// The blocks that the anchors are in, under a key of two parts.
struct AnchorBlocks {
    key: KeyValues,
    /// For each value. `None` once it is too large.
    blocks: Vec<Option<Vec<u32>>>,
}

impl AnchorBlocks {
    /// `anchors` has their hashes of each part.
    fn new(parts: (usize, usize), anchors: &[Vec<u32>]) -> Self {
        let values = anchors[parts.0].iter().copied().zip(anchors[parts.1].iter().copied());
        let values = values.filter(|&(a, b)| a != 0 && b != 0).sorted_unstable().dedup().collect_vec();
        Self { blocks: vec![Some(Vec::new()); values.len()], key: KeyValues { parts, values } }
    }

    /// Takes rows, each with the place of its value.
    fn add(&mut self, holders: impl Iterator<Item = (u32, u32)>, max: usize) {
        for (row, value) in holders {
            let block = &mut self.blocks[value as usize];
            block.iter_mut().for_each(|block| block.push(row));
            block.take_if(|block| block.len() > max);
        }
        let mut blocks = self.blocks.iter();
        self.key.values.retain(|_| blocks.next().is_some_and(Option::is_some));
        self.blocks.retain(Option::is_some);
    }

    /// `None` if the anchor has no value, or its block is too large.
    fn block(&self, anchors: &[Vec<u32>], anchor: usize) -> Option<&Vec<u32>> {
        let KeyValues { parts, values } = &self.key;
        self.blocks[values.binary_search(&(anchors[parts.0][anchor], anchors[parts.1][anchor])).ok()?].as_ref()
    }
}

fn fill(keys: &mut [AnchorBlocks], parts: &[KeyPart], cleaned: &Cleaned) -> Loaded<()> {
    let features = parts.iter().map(|part| part.column).dedup().collect_vec();
    let mut rest = table(&features.iter().map(|&feature| &cleaned.cells[feature]).collect_vec());
    let in_table = |part: &KeyPart| KeyPart { column: features.partition_point(|&other| other < part.column), ..*part };
    let (mut done, mut batches, max) = (0, FIRST_BATCHES, max_block(rest.len()));
    while !rest.batches.is_empty() {
        let taken = rest.batches.drain(..batches.min(rest.batches.len())).collect();
        let run = hil_engine::Rows { types: rest.types.clone(), batches: taken };
        let scan = Scan::Holders {
            parts: parts.iter().map(in_table).collect(),
            keys: keys.iter().map(|blocks| blocks.key.clone()).collect(),
        };
        let found: Vec<Vec<Vec<(u32, u32)>>> = cleaned.scanner.scan(&scan, &run)?;
        let starts = run.starts().map(|start| (done + start) as u32).collect_vec();
        keys.par_iter_mut().enumerate().for_each(|(key, blocks)| {
            let batches = found.iter().zip(&starts);
            let holders =
                batches.flat_map(|(found, start)| found[key].iter().map(move |&(row, value)| (start + row, value)));
            blocks.add(holders, max);
        });
        (done, batches) = (done + run.len(), 2 * batches);
    }
    Ok(())
}

pub(super) struct Trial {
    parts: Vec<KeyPart>,
    /// Places among the neighbours.
    pairs: Vec<usize>,
    /// Whether each anchor has a value, in a block that is not too large.
    usable: Vec<bool>,
}

#[derive(Clone, Debug)]
pub(crate) struct Key {
    pub formula: Expr,
    pub max: usize,
    /// The share of plausible matches that it is the first to find, if there are any.
    pub found: Option<f64>,
    /// The pairs that it adds for each record.
    pub cost: f64,
}

/// Larger blocks are skipped. A small file can afford entities of hundreds of records.
fn max_block(rows: usize) -> usize {
    if rows <= 20_000 { 500 } else { 100 }
}

fn budget(rows: usize) -> f64 {
    PAIRS_PER_RECORD.max(PAIRS_IN_ALL / rows as f64)
}

/// Every key that is not too dear, and the pairs of an anchor and a partner that any of them finds.
pub(super) fn try_all(cleaned: &Cleaned, anchors: &[u32], rows: usize) -> Loaded<(Vec<Trial>, Vec<Rows>)> {
    let keyed = cleaned.features.iter().enumerate().filter(|(_, feature)| {
        let is_exact =
            !matches!(feature.kind, Kind::Amount | Kind::LongText | Kind::Latitude | Kind::Longitude | Kind::Seller);
        is_exact && feature.column.agreement < 0.2
    });
    let of_anchors = cleaned.pick(anchors)?;
    let filled = |feature: usize| of_anchors[feature].iter().flatten().count();
    let parts =
        keyed.sorted_by_cached_key(|&(place, _)| std::cmp::Reverse(filled(place))).flat_map(|(feature, known)| {
            let forms = 1 + usize::from(
                matches!(known.kind, Kind::GivenName | Kind::FamilyName) && known.column.length > PREFIX as f64,
            );
            [None, Some(PREFIX)].into_iter().take(forms).map(move |letters| KeyPart { column: feature, letters })
        });
    let parts = parts.take(MAX_PARTS).sorted_by_key(|part| part.column).collect_vec();
    let of_anchors = parts.iter().map(|part| part.hashes(&of_anchors[part.column])).collect_vec();

    let singles = (0..parts.len()).filter(|&part| parts[part].letters.is_none()).map(|part| (part, part));
    let doubles = (0..parts.len()).tuple_combinations().filter(|&(a, b)| parts[a].column != parts[b].column);
    let mut keys = singles.chain(doubles).map(|parts| AnchorBlocks::new(parts, &of_anchors)).collect_vec();
    fill(&mut keys, &parts, cleaned)?;

    let try_key = |key: AnchorBlocks| {
        let (first, second) = key.key.parts;
        let block = |anchor: usize| key.block(&of_anchors, anchor);
        let is_pair = |&(a, b): &(u32, u32)| {
            cleaned.split.map_or(a != b, |split| ((a as usize) < split) != ((b as usize) < split))
        };
        let pairs = anchors
            .iter()
            .enumerate()
            .flat_map(|(anchor, &a)| block(anchor).into_iter().flatten().map(move |&b| (a, b)))
            .filter(is_pair)
            .collect_vec();
        let trial = Trial {
            parts: [parts[first], parts[second]].into_iter().dedup().collect(),
            pairs: Vec::new(),
            usable: (0..anchors.len()).map(|anchor| block(anchor).is_some()).collect(),
        };
        // A pair is seen from both its ends, and plausible ones are not counted against the budget.
        (pairs.len() as f64 <= 12.0 * budget(rows) * anchors.len() as f64).then_some((trial, pairs))
    };
    let tried: Vec<_> = keys.into_par_iter().filter_map(try_key).collect();
    let mut all = tried.iter().flat_map(|(_, pairs)| pairs).copied().collect_vec();
    all.par_sort_unstable();
    all.dedup();
    let numbered = |(trial, pairs): (Trial, Vec<(u32, u32)>)| Trial {
        pairs: pairs.iter().map(|pair| all.partition_point(|other| other < pair)).collect(),
        ..trial
    };
    Ok((tried.into_par_iter().map(numbered).collect(), all))
}

impl Survey<'_> {
    /// The most useful first.
    pub fn keys(&self) -> Vec<Key> {
        let plausible = self.neighbours.iter().map(|neighbour| neighbour.total() >= self.plausible).collect_vec();
        let real = plausible.iter().filter(|&&plausible| plausible).count() as f64;
        let survives = |anchor: usize, part: &KeyPart| {
            let attribute = self.cleaned.features[part.column].column.attributes[0];
            let luck = xxh3_64_with_seed(&(anchor as u64).to_le_bytes(), attribute as u64) as f64 / u64::MAX as f64;
            luck < SURVIVAL + if part.letters.is_some() { 0.1 } else { 0.0 }
        };
        let imagined = |trial: &Trial| {
            (0..self.anchors.len())
                .filter(|&anchor| trial.usable[anchor] && trial.parts.iter().all(|part| survives(anchor, part)))
                .collect_vec()
        };
        let imagined = self.trials.iter().map(imagined).collect_vec();
        let per_record = |pairs: usize| pairs as f64 / 2.0 / self.anchors.len() as f64;

        let (mut seen, mut imagined_seen) = (vec![false; plausible.len()], vec![false; self.anchors.len()]);
        let (mut keys, mut spare) = (Vec::new(), budget(self.rows));
        while keys.len() < MAX_KEYS {
            let offers = self.trials.iter().zip(&imagined).filter_map(|(trial, imagined)| {
                let new = || trial.pairs.iter().filter(|&&pair| !seen[pair]);
                let found = new().filter(|&&pair| plausible[pair]).count();
                let waste = per_record(new().count() - found);
                let dreamt = imagined.iter().filter(|&&anchor| !imagined_seen[anchor]).count() as f64;
                let gain =
                    (found as f64 + IMAGINED_PAIRS * dreamt / self.anchors.len() as f64) / (real + IMAGINED_PAIRS);
                (gain >= 0.002 && waste <= spare).then_some((
                    gain / (waste + budget(self.rows) / 8.0),
                    trial,
                    imagined,
                    found,
                    waste,
                ))
            });
            let Some((_, trial, imagined, found, waste)) = offers.rev().max_by(|a, b| a.0.total_cmp(&b.0)) else {
                break;
            };
            trial.pairs.iter().for_each(|&pair| seen[pair] = true);
            imagined.iter().for_each(|&anchor| imagined_seen[anchor] = true);
            spare -= waste;
            let found_share = (real >= IMAGINED_PAIRS).then(|| found as f64 / real);
            keys.push(Key {
                formula: self.formula(&trial.parts),
                max: max_block(self.rows),
                found: found_share,
                cost: waste + per_record(found),
            });
        }
        keys
    }

    fn formula(&self, parts: &[KeyPart]) -> Expr {
        tuple(parts.iter().map(|part| {
            let value = variable(self.cleaned.features[part.column].name);
            if part.letters.is_some() { call("left", [value, int(PREFIX)]) } else { value }
        }))
    }
}
