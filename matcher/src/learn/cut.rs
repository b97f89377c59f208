//! Where matches end among the records' best pairs, when there are no labels to say so.
//!
//! A pair that is best by chance leads its rivals by about as much as they lead each other. A match stands out.

use itertools::Itertools;
use rayon::prelude::*;

use super::pattern::Pattern;
use super::structure::{Graph, Rival};

/// The gaps between rivals that a lead is measured against.
const GAPS: usize = 4;

/// Those few gaps are noisy, so the mean over all pairs makes up this share.
const STEADYING: f32 = 0.15;

/// Rivals from this likeness, up to this many, may be further records of the same entity. Then it is their group
/// that has to lead, and by more, since some gap is always the widest.
const MEMBER: f32 = 0.5;
const MAX_MEMBERS: usize = 11;
const GROUP_HANDICAP: f32 = 0.1;

const CLEAR_LEAD: f32 = 0.6;

/// From this likeness, a pair is not doubted for having rivals.
const NEAR_COPY: f32 = 0.9;

/// Below this likeness, a pair that stands out agrees on one rare value by chance.
const COINCIDENCE: f32 = 0.35;

/// Luck lets a few pairs stand out, so `n` of them must have this much to spare, times √n.
const LUCK: f32 = 0.1;

const ROUNDS: usize = 4;

/// A pair counts for a match if `lead + slope * (likeness - usual)` is over `least`.
struct Bar {
    least: f32,
    slope: f32,
    usual: f32,
}

const IN_ONE_TABLE: Bar = Bar { least: 0.67, slope: 0.8, usual: 0.62 };
/// Two sources write things differently, so their matches are less alike.
const ACROSS_TWO: Bar = Bar { least: 0.6, slope: 0.5, usual: 0.45 };

pub(super) struct Cut {
    /// The records' best pairs, best first.
    pub winners: Vec<usize>,
    /// How many of those are matches.
    pub kept: usize,
    /// The share of the matches that stand out best together with further records, and with just one or two.
    pub grouped: f64,
    pub in_small_groups: f64,
}

/// A winner's likeness and then its rivals', from the top down.
struct Field([f32; MAX_MEMBERS + GAPS + 2]);

impl Field {
    /// `taken` has, for each record, the likeness of the match that it is in.
    fn new(likeness: f32, rivals: &[Rival], taken: &[f32]) -> Self {
        let free = rivals.iter().filter(|rival| taken[rival.record as usize] < rival.score).map(|rival| rival.score);
        let mut scores = [likeness].into_iter().chain(free);
        // Whatever is no candidate scores below the last that is.
        let rest = rivals.last().map_or(0.0, |rival| rival.score);
        Self(std::array::from_fn(|_| scores.next().unwrap_or(rest).min(likeness)))
    }

    /// The lead that chance would give to `place`. In an exponential tail, the k-th gap is 1/k of the first.
    fn chance_lead(&self, place: usize) -> f32 {
        let gaps = self.0[place + 1..].iter().tuple_windows().map(|(higher, lower)| higher - lower);
        gaps.zip(2_u8..).take(GAPS).map(|(gap, rank)| gap * f32::from(rank)).sum::<f32>() / GAPS as f32
    }

    /// From 0 to 1, and about a half by chance.
    fn lead(&self, place: usize, usual: f32) -> f32 {
        let (lead, by_chance) = (self.0[place] - self.0[place + 1], self.chance_lead(place));
        (lead + 1e-6) / (lead + by_chance + STEADYING * (usual - by_chance) + 2e-6)
    }

    /// The best lead of the pair together with some rivals, and how many those are.
    fn lead_as_group(&self, usual: f32) -> (f32, usize) {
        let members = (1..=MAX_MEMBERS).take_while(|&place| self.0[place] >= MEMBER);
        let leads = members.map(|place| (self.lead(place, usual) - GROUP_HANDICAP, place));
        leads.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, 0))
    }
}

impl Cut {
    /// `likeness` is from 0 to 1, and `ease` lowers the lead that is asked for.
    pub fn new(graph: &Graph, likeness: &[f32], pattern: Pattern, ease: f32) -> Self {
        let seen = graph.seen;
        let bar = if seen.is_one_table() { IN_ONE_TABLE } else { ACROSS_TWO };
        let winners = graph.winners(likeness, pattern);
        let sampled = (0..winners.len()).filter(|&rank| seen.pairs[winners[rank]].weight > 0.0).collect_vec();
        let rivals: Vec<_> = sampled.par_iter().map(|&rank| graph.rivals(winners[rank], likeness, pattern)).collect();
        let mut cut = Self { winners, kept: 0, grouped: 0.0, in_small_groups: 0.0 };
        let mut taken = vec![f32::NEG_INFINITY; seen.records];
        // A record that has a better match is no rival, so each round may let more pairs stand out.
        for _ in 0..ROUNDS {
            let field =
                |(&rank, rivals): (&usize, &Vec<Rival>)| Field::new(likeness[cut.winners[rank]], rivals, &taken);
            let fields = sampled.iter().zip(&rivals).map(field).collect_vec();
            let usual = fields.iter().map(|field| field.chance_lead(0)).sum::<f32>() / fields.len() as f32;
            let (mut sum, mut best, mut grouped, mut in_small_groups) = (0.0, 0.0, 0.0, 0.0);
            (cut.kept, cut.grouped, cut.in_small_groups) = (0, 0.0, 0.0);
            for (place, (&rank, field)) in sampled.iter().zip(&fields).enumerate() {
                let (likeness, alone, (together, members)) =
                    (field.0[0], field.lead(0, usual), field.lead_as_group(usual));
                let lead = match alone.max(together) {
                    lead if likeness >= NEAR_COPY => lead.max(CLEAR_LEAD),
                    _ if likeness < COINCIDENCE - ease => 0.0,
                    lead => lead,
                };
                grouped += f64::from(together > alone);
                in_small_groups += f64::from(together > alone.max(CLEAR_LEAD) && members <= 2);
                sum += lead + ease + bar.slope * (likeness - bar.usual) - bar.least;
                let spare = sum - LUCK * (place as f32 + 1.0).sqrt();
                if spare > best {
                    // A few more are counted, so that a handful of pairs makes no pattern.
                    let count = place as f64 + 6.0;
                    (best, cut.kept, cut.grouped, cut.in_small_groups) =
                        (spare, rank + 1, grouped / count, in_small_groups / count);
                }
            }
            taken.fill(f32::NEG_INFINITY);
            for &pair in &cut.winners[..cut.kept] {
                pattern.single_ends(&seen.pairs[pair]).for_each(|end| taken[end as usize] = likeness[pair]);
            }
        }
        cut
    }

    /// For data that is too little to judge by: the winners from a fixed likeness.
    pub fn at(graph: &Graph, likeness: &[f32], pattern: Pattern, least: f32) -> Self {
        let winners = graph.winners(likeness, pattern);
        let kept = winners.partition_point(|&pair| likeness[pair] >= least);
        Self { winners, kept, grouped: 1.0, in_small_groups: 1.0 }
    }

    /// Midway between the last match and the next winner.
    pub fn threshold(&self, likeness: &[f32]) -> f32 {
        let Some(&last) = self.winners[..self.kept].last() else { return f32::INFINITY };
        likeness[last].midpoint(likeness[*self.winners.get(self.kept).unwrap_or(&last)])
    }
}
