//! The worst false merges and misses of a clustering, and the stage that each is due to.

use std::cmp::Reverse;
use std::fmt;

use hil_transform::RecordId;
use itertools::Itertools;
use serde::Serialize;

use crate::inspect::{PairOutcome, Traced};
use crate::text::{aligned, clipped, count, number, score};

/// So many pairs of each kind are traced through the rules, at most.
const MOST_TRACED: usize = 100_000;

/// Of each part of an entity, so many records are tried against those of another.
const MOST_PER_PART: usize = 8;

/// A labelled record.
pub struct Labelled<'a> {
    pub name: &'a str,
    pub found: usize,
    pub truth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Mapping,
    Blocking,
    Scoring,
    Check,
    Cardinality,
    Clustering,
}

/// Two parts that are wrongly together, or wrongly apart.
#[derive(Serialize)]
struct Mistake {
    /// The wrong pairs of the whole entity.
    pairs: u64,
    /// One of each part: once traced, the two that came closest to a link.
    records: [String; 2],
    stage: Option<Stage>,
    score: Option<f64>,
    #[serde(skip)]
    tried: Vec<[usize; 2]>,
    #[serde(skip)]
    values: [String; 2],
}

#[derive(Serialize)]
struct Kind {
    entities: usize,
    pairs: u64,
    /// Of the worst entities that were traced.
    entities_by_stage: std::collections::BTreeMap<Stage, usize>,
    worst: Vec<Mistake>,
}

#[derive(Serialize)]
pub struct Mistakes {
    false_merges: Kind,
    misses: Kind,
}

impl Kind {
    /// The groups of `whole` that `part` divides.
    fn new(records: &[Labelled], whole: fn(&Labelled) -> usize, part: fn(&Labelled) -> usize) -> Self {
        let order =
            (0..records.len()).sorted_by_key(|&record| (whole(&records[record]), part(&records[record]))).collect_vec();
        let mistake = |members: &[usize]| {
            let parts = members.chunk_by(|&a, &b| part(&records[a]) == part(&records[b]));
            let parts = parts.sorted_by_key(|part| Reverse(part.len())).collect_vec();
            let among = |part: &[usize]| (part.len() * (part.len() - 1) / 2) as u64;
            let [first, second] = [parts[0], parts.get(1)?].map(|part| part.iter().copied().take(MOST_PER_PART));
            let tried = first.cartesian_product(second).map(<[_; 2]>::from).collect_vec();
            let pairs = among(members) - parts.into_iter().map(among).sum::<u64>();
            let (records, values) = Default::default();
            Some(Mistake { pairs, records, stage: None, score: None, tried, values })
        };
        let all = order.chunk_by(|&a, &b| whole(&records[a]) == whole(&records[b])).filter_map(mistake);
        let mut worst = all.sorted_by_key(|mistake| (Reverse(mistake.pairs), mistake.tried[0])).collect_vec();
        let (entities, pairs, mut traced) = (worst.len(), worst.iter().map(|mistake| mistake.pairs).sum(), 0);
        worst.retain(|mistake| {
            traced += mistake.tried.len();
            traced <= MOST_TRACED
        });
        Self { entities, pairs, entities_by_stage: Default::default(), worst }
    }

    fn blame(&mut self, fates: &mut impl Iterator<Item = Traced>, stage: fn(Option<PairOutcome>) -> Stage) {
        for mistake in &mut self.worst {
            let traced = mistake.tried.iter().copied().zip(&mut *fates);
            let Some((pair, furthest)) = traced.reduce(|a, b| if b.1 > a.1 { b } else { a }) else { continue };
            let stage = stage(furthest.map(|(fate, _)| fate));
            (mistake.tried, mistake.stage, mistake.score) =
                (vec![pair], Some(stage), furthest.and_then(|(_, score)| score));
            *self.entities_by_stage.entry(stage).or_default() += 1;
        }
    }

    fn write(&self, f: &mut fmt::Formatter, title: &str, what: &str) -> fmt::Result {
        if self.entities == 0 {
            return writeln!(f, "\n{title}: none");
        }
        let entities = count(self.entities, "entity", "entities");
        writeln!(f, "\n{title}: {} in {entities} {what}", count(self.pairs as usize, "pair", "pairs"))?;
        let name = |stage: &Stage| format!("{stage:?}").to_lowercase();
        let stages =
            self.entities_by_stage.iter().map(|(stage, count)| format!("{} {}", name(stage), number(*count as u64)));
        if !self.entities_by_stage.is_empty() {
            writeln!(f, "  entities by cause: {}", { stages }.join(", "))?;
        }
        for Mistake { pairs, records, stage, score: own, values, .. } in &self.worst {
            let cause = stage.iter().map(|stage| format!("due to {}", name(stage)));
            let facts = [count(*pairs as usize, "pair", "pairs")].into_iter().chain(cause);
            writeln!(f, "\n  {}", facts.chain(own.map(|chance| format!("score {}", score(chance)))).join(", "))?;
            write!(
                f,
                "{}",
                aligned(4, records.iter().zip(values).map(|(name, value)| vec![clipped(name, 60), value.clone()]))
            )?;
        }
        Ok(())
    }
}

impl Mistakes {
    pub fn new(records: &[Labelled]) -> Self {
        Self {
            false_merges: Kind::new(records, |record| record.found, |record| record.truth),
            misses: Kind::new(records, |record| record.truth, |record| record.found),
        }
    }

    /// The pairs whose fates [`Self::blame`] needs. `id` takes a place among the records.
    pub fn pairs(&self, id: impl Fn(usize) -> RecordId) -> Vec<[RecordId; 2]> {
        let all = self.false_merges.worst.iter().chain(&self.misses.worst);
        all.flat_map(|mistake| &mistake.tried).map(|pair| pair.map(&id)).collect()
    }

    pub fn blame(&mut self, fates: Vec<Traced>) {
        let mut fates = fates.into_iter();
        self.false_merges.blame(&mut fates, |fate| {
            if fate == Some(PairOutcome::Linked) { Stage::Scoring } else { Stage::Clustering }
        });
        self.misses.blame(&mut fates, |fate| match fate {
            None => Stage::Mapping,
            Some(PairOutcome::NoSharedBlock) => Stage::Blocking,
            Some(PairOutcome::NoRuleHolds) => Stage::Scoring,
            Some(PairOutcome::FailsCheck) => Stage::Check,
            Some(PairOutcome::LostToCardinality) => Stage::Cardinality,
            Some(PairOutcome::Linked) => Stage::Clustering,
        });
    }

    /// Keeps `most` of each kind, with the names and the values of their records.
    pub fn keep_worst(&mut self, most: usize, records: &[Labelled], gist: impl Fn(usize) -> String) {
        for kind in [&mut self.false_merges, &mut self.misses] {
            kind.worst.truncate(most);
            for mistake in &mut kind.worst {
                mistake.records = mistake.tried[0].map(|record| records[record].name.to_owned());
                mistake.values = mistake.tried[0].map(&gist);
            }
        }
    }
}

impl fmt::Display for Mistakes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.false_merges.write(f, "False merges", "found")?;
        self.misses.write(f, "Misses", "of the truth")
    }
}
