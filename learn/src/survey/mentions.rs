//! Tables of orders, papers or visits, in which each person comes up many times beside columns about the occasion.

use foldhash::HashMap;
use hil_matcher::measure::{Text, TextMeasure};
use hil_storage::held::Loaded;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{ANCHORS, Cleaned, ENOUGH};

/// The namesakes that most records must have.
const NAMESAKES: usize = 3;

/// A column belongs to the person if this share of namesakes agree on it, and to the occasion if under that one do.
const STEADY: f64 = 0.5;
const VARYING: f64 = 0.25;

impl Cleaned<'_> {
    /// The features that change from one mention of a name to the next. There are none unless namesakes are common
    /// and agree on something else, which shows that they are mostly one person.
    pub fn incidental(&self, names: &[usize]) -> Loaded<Vec<usize>> {
        let cells = self.pick(&self.namesakes(names)?.concat())?;
        let agreement = |feature: usize| {
            let values = cells[feature].iter().tuples().filter_map(|(a, b)| a.zip(b)).collect_vec();
            let similarity = |(a, b)| TextMeasure::LevenshteinSimilarity.within(Text::new(a), Text::new(b), 0.85);
            let agreeing = values.iter().filter(|&&values| similarity(values) >= 0.85).count();
            (values.len() >= ENOUGH).then(|| (feature, agreeing as f64 / values.len() as f64))
        };
        let others =
            (0..self.features.len()).filter(|feature| !names.contains(feature) && !self.features[*feature].is_derived);
        let agreements = others.filter_map(agreement).collect_vec();
        let is_steady =
            agreements.iter().any(|&(feature, share)| share >= STEADY && self.features[feature].agreement < 0.1);
        Ok(agreements
            .into_iter()
            .filter(|&(_, share)| is_steady && share < VARYING)
            .map(|(feature, _)| feature)
            .collect())
    }

    /// Some records, each with a namesake, if most have several.
    fn namesakes(&self, names: &[usize]) -> Loaded<Vec<[u32; 2]>> {
        let seeds = self.seeds;
        let mut hashes = vec![Some(0_u64); seeds.len()];
        for &name in names {
            for (hash, own) in hashes.iter_mut().zip(self.cells[name].map(|text| Some(xxh3_64(text?.as_bytes())))?) {
                *hash = hash.zip(own).map(|(hash, own)| hash.rotate_left(1) ^ own);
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
            Some([*anchor, rows[(rows.iter().position(|row| row == anchor)? + 1) % rows.len()]])
        };
        let pairs = anchors.iter().filter_map(with_namesake).collect_vec();
        Ok(if 2 * pairs.len() > anchors.len() { pairs } else { Vec::new() })
    }
}
