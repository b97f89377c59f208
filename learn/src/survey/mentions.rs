//! Tables of orders, papers or visits, in which each person comes up many times beside columns about the occasion.

use std::collections::BinaryHeap;

use foldhash::HashMap;
use hil_columns::Loaded;
use hil_matcher::measure::{Text, TextMeasure};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{ANCHORS, Cleaned, ENOUGH, seed};
use crate::cells::{cell, map_rows};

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
            agreements.iter().any(|&(feature, share)| share >= STEADY && self.features[feature].column.agreement < 0.1);
        Ok(agreements
            .into_iter()
            .filter(|&(_, share)| is_steady && share < VARYING)
            .map(|(feature, _)| feature)
            .collect())
    }

    /// Some records, each with a namesake, if most have several.
    fn namesakes(&self, names: &[usize]) -> Loaded<Vec<[u32; 2]>> {
        let columns = [&self.keys].into_iter().chain(names.iter().map(|&name| &self.cells[name])).collect_vec();
        let named = || {
            let rows = map_rows(&columns, |texts, row| {
                let add = |hash: u64, texts| Some(hash.rotate_left(1) ^ xxh3_64(cell(texts, row)?.as_bytes()));
                Some((seed(&texts[0], row), texts[1..].iter().try_fold(0, add)?))
            });
            rows.filter_map_ok(|(row, mention)| mention.map(|(seed, name)| ((seed, row), name)))
        };
        let anchors = named().process_results(|rows| rows.k_smallest_relaxed(ANCHORS).collect_vec())?;
        // A name's anchors are its first rows by seed, so only a few more are needed.
        let mut firsts_of: HashMap<u64, (usize, BinaryHeap<(u64, u32)>)> = HashMap::default();
        anchors.iter().for_each(|&(_, name)| firsts_of.entry(name).or_insert((NAMESAKES, BinaryHeap::new())).0 += 1);
        for row in named() {
            let (row, name) = row?;
            firsts_of.entry(name).and_modify(|(most, firsts)| {
                firsts.push(row);
                if firsts.len() > *most {
                    firsts.pop();
                }
            });
        }
        let rows_of: HashMap<u64, _> =
            firsts_of.into_iter().map(|(name, (_, firsts))| (name, firsts.into_sorted_vec())).collect();
        let with_namesake = |(anchor, name): &((u64, u32), u64)| {
            let rows = Some(&rows_of[name]).filter(|rows| rows.len() > NAMESAKES)?;
            Some([anchor.1, rows[(rows.iter().position(|row| row == anchor)? + 1) % rows.len()].1])
        };
        let pairs = anchors.iter().filter_map(with_namesake).collect_vec();
        Ok(if 2 * pairs.len() > anchors.len() { pairs } else { Vec::new() })
    }
}
