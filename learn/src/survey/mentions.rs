//! Tables of orders, papers or visits, in which each person comes up many times beside columns about the occasion.

use foldhash::HashMap;
use hil_matcher::measure::{Text, TextMeasure};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{ANCHORS, Cleaned};
use crate::profile::texts;

/// The namesakes that most records must have.
const NAMESAKES: usize = 3;

/// Fewer pairs than this show nothing.
const ENOUGH: usize = 20;

/// A column belongs to the person if this share of namesakes agree on it, and to the occasion if under that one do.
const STEADY: f64 = 0.5;
const VARYING: f64 = 0.25;

impl Cleaned<'_> {
    /// The features that change from one mention of a name to the next. There are none unless namesakes are common
    /// and agree on something else, which shows that they are mostly one person.
    pub fn incidental(&self, names: &[usize]) -> Vec<usize> {
        let namesakes = self.namesakes(names);
        let agreement = |feature: usize| {
            let cells = &self.cells[feature];
            let values = namesakes.iter().filter_map(|&(a, b)| cells.get(a).zip(cells.get(b))).collect_vec();
            let similarity = |(a, b)| TextMeasure::LevenshteinSimilarity.within(Text::new(a), Text::new(b), 0.85);
            let agreeing = values.iter().filter(|&&values| similarity(values) >= 0.85).count();
            (values.len() >= ENOUGH).then(|| (feature, agreeing as f64 / values.len() as f64))
        };
        let others =
            (0..self.features.len()).filter(|feature| !names.contains(feature) && !self.features[*feature].is_derived);
        let agreements = others.filter_map(agreement).collect_vec();
        let is_steady =
            agreements.iter().any(|&(feature, share)| share >= STEADY && self.features[feature].agreement < 0.1);
        agreements.into_iter().filter(|&(_, share)| is_steady && share < VARYING).map(|(feature, _)| feature).collect()
    }

    /// Some records, each with a namesake, if most have several.
    fn namesakes(&self, names: &[usize]) -> Vec<(u32, u32)> {
        let seeds = self.seeds().collect_vec();
        let mut hashes = vec![Some(0_u64); seeds.len()];
        for &name in names {
            for (hash, text) in hashes.iter_mut().zip(texts(&self.cells[name].chunks)) {
                *hash = hash.zip(text).map(|(hash, text)| hash.rotate_left(1) ^ xxh3_64(text.as_bytes()));
            }
        }
        let named = || (0_u32..).zip(&hashes).filter_map(|(row, hash)| Some((row, (*hash)?)));
        let anchors = named().k_smallest_relaxed_by_key(ANCHORS, |&(row, _)| seeds[row as usize]).collect_vec();
        let mut rows_of: HashMap<u64, Vec<u32>> = anchors.iter().map(|&(_, name)| (name, Vec::new())).collect();
        for (row, name) in named() {
            rows_of.entry(name).and_modify(|rows| rows.push(row));
        }
        rows_of.values_mut().for_each(|rows| rows.sort_by_key(|&row| seeds[row as usize]));
        let with_namesake = |(anchor, name): &(u32, u64)| {
            let rows = Some(&rows_of[name]).filter(|rows| rows.len() > NAMESAKES)?;
            Some((*anchor, rows[(rows.iter().position(|row| row == anchor)? + 1) % rows.len()]))
        };
        let pairs = anchors.iter().filter_map(with_namesake).collect_vec();
        if 2 * pairs.len() > anchors.len() { pairs } else { Vec::new() }
    }
}
