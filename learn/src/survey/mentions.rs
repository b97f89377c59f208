//! Tables of orders, papers or visits, in which each person comes up many times beside columns about the occasion.

use hil_columns::Loaded;
use hil_matcher::measure::{Text, TextMeasure};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{ANCHORS, Cleaned, ENOUGH};
use crate::cells::sample;

/// Namesakes are looked for among about so many rows, or more if those have too few names.
const SAMPLED_MENTIONS: usize = 50_000;
const FEWEST_NAMES: usize = 500;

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

    /// All rows of some names, each with a hash of its name.
    fn mentions(&self, names: &[usize]) -> Loaded<Vec<(u32, u64)>> {
        let (columns, mut about) = (names.iter().map(|&name| &self.cells[name]).collect_vec(), SAMPLED_MENTIONS);
        loop {
            let found = sample(&columns, about, true, &self.scanner)?;
            if about >= self.keys.rows() || found.iter().map(|(_, name)| name).unique().nth(FEWEST_NAMES).is_some() {
                return Ok(found);
            }
            about *= 4;
        }
    }

    /// Some records, each with a namesake, if most have several.
    fn namesakes(&self, names: &[usize]) -> Loaded<Vec<[u32; 2]>> {
        let (rows, names): (Vec<_>, Vec<_>) = self.mentions(names)?.into_iter().unzip();
        let keys = self.keys.pick(&rows, &self.scanner)?;
        let seeds = keys.iter().map(|key| xxh3_64(key.unwrap_or_default().as_bytes()));
        let mentions = names.into_iter().zip(seeds.zip(rows)).sorted_unstable().collect_vec();
        let with_namesakes = mentions.chunk_by(|a, b| a.0 == b.0).flat_map(|same| {
            let pairs = same.iter().map(|&(_, mention)| mention).circular_tuple_windows();
            pairs.map(|(mention, (_, next))| (mention, (same.len() > NAMESAKES).then_some(next)))
        });
        let anchors = with_namesakes.k_smallest_relaxed(ANCHORS).collect_vec();
        let pairs = anchors.iter().filter_map(|&((_, row), namesake)| Some([row, namesake?])).collect_vec();
        Ok(if 2 * pairs.len() > anchors.len() { pairs } else { Vec::new() })
    }
}
