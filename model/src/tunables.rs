//! Every number that was chosen by measuring. `benches/accuracy.py` and `benches/teaching.py` score a change to one.

use crate::Role;

/// What a role says of a comparison before any data is seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RolePrior {
    /// Of the matches that do not conflict, the share on the first level.
    pub exact: f64,
    /// The share of matches that end at `else`.
    pub conflict: f64,
    /// The share of other pairs on each level but `else`.
    pub coincidence: f64,
}

/// Likeness is a pair's weight as a share of a good match's, so it runs up to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Tunables {
    /// In the order of [`Role::ALL`].
    pub roles: [RolePrior; 6],
    /// Each level holds this share as many matches as the one before it.
    pub level_decay: f64,
    /// A role's word on other pairs counts as so many of them.
    pub prior_non_matches: f64,
    /// Its word on matches counts as so many, and as this share of those that the data has.
    pub prior_matches: f64,
    pub prior_match_share: f64,
    /// How often the shares of matches are estimated again from the pairs that other comparisons establish.
    pub estimation_rounds: usize,
    /// All shared attributes together give at most this share of the bits that pick out one record.
    pub shared_limit: f64,
    /// Their conflicts together cost at most so many bits.
    pub shared_conflict_limit: f64,
    /// An identifying attribute gives at least this many bits more than pick out one record.
    pub identifying_margin: f64,
    /// By the roles alone, a match is evident from so many bits, which take four attributes; in a large table, more.
    pub evident_bits: f64,
    /// So many bits are enough if this share of all pairs have them, among at least so many records.
    pub dominant_bits: f64,
    pub dominant_share: f64,
    pub dominant_records: usize,

    /// A good match is one of this share of the best.
    pub good_match_share: f64,
    /// The share of a conflict's weight that likeness counts.
    pub conflict_share: f64,
    /// This share of the bits that missing values could have given, up to so many, counts against likeness.
    pub missing_share: f64,
    pub most_missing_bits: f64,
    /// Little is linked if all comparisons together cannot give this share of the bits that pick out one record.
    /// One table needs more, since no cardinality keeps its chance agreements from forming chains.
    pub one_table_information: f64,
    pub two_table_information: f64,
    /// From this likeness a pair is worth a closer look, in a sample.
    pub plausible: f32,
    /// From this one it counts as a match in the first look at the structure.
    pub likely: f32,
    /// From this one it is left out of the estimate of coincidence.
    pub sure: f32,
    /// From this one it is no rival, however many such partners a record has.
    pub near_copy: f32,

    /// Clusters are learned from where this share of the records are in groups of three or more.
    pub clustered_share: f64,
    /// Two groups join if this share of the pairs across them match.
    pub consensus: f64,
    /// A table has several partners for one record if it has this many further ones for each pair.
    pub further_partners: f64,
    /// Unrelated records are each other's best partner at this share of the rate that evenly spread ones would be.
    pub chance_mutuality: f64,
    /// At most this share of a table is taken to have partners.
    pub most_overlap: f64,

    /// The likeness of a record's neighbour of this rank, from 0, is its background.
    pub background_rank: usize,
    /// The bits of a guess: so many for a likeness of 1, less so many for a background of 1, ...
    pub likeness_bits: f64,
    pub background_bits: f64,
    /// ... plus these within one table, or those across two ...
    pub one_table_bits: f64,
    pub two_table_bits: f64,
    /// ... and so many for each halving of the chance that both records are without a partner.
    pub overlap_bits: f64,
    /// In one table, so many bits more for each point that the matches' mean likeness is under the usual one.
    pub dirtiness_bits: f64,
    pub usual_likeness: f64,
    /// The usual likeness counts as so many matches.
    pub usual_matches: f64,
    /// In one table, a guess is at most so many bits surer than the estimated weights are.
    pub underestimated_bits: f64,
    /// A pair that only its key shows to be a match counts as so many guesses, since there are few of its sort.
    pub key_match_weight: f32,

    /// How often the regression is fitted, to pairs and to clusters.
    pub pair_rounds: usize,
    pub cluster_rounds: usize,
    /// The pull of each weight towards its estimate. It grows with the matches past so many, since more guesses are
    /// no better guesses.
    pub ridge: f64,
    pub many_matches: f64,

    pub teaching: Teaching,
    pub rivalry: Rivalry,
    pub asking: Asking,
}

/// How far answers move a model. A spread is a standard deviation of the prior.
#[derive(Clone, Debug, PartialEq)]
pub struct Teaching {
    /// Of all scores together, in bits.
    pub shift_spread: f64,
    /// Of the factor on all weights, and of that on one comparison's.
    pub slope_spread: f64,
    pub comparison_spread: f64,
    /// Of the gap between a comparison's first level and its `else`, and of its levels against a missing value, in bits.
    pub step_spread: f64,
    pub missing_spread: f64,
    /// That of the gap, in a comparison that the steward plainly sees otherwise: one whose freedom makes the answers
    /// likelier by so many bits.
    pub redefined_spread: f64,
    pub redefining_bits: f64,
    /// The share of answers that are taken to be wrong.
    pub mistakes: f64,
    /// Against an answer, the model counts as no surer than so many bits.
    pub surest_bits: f64,
    /// All answers about one record count as at most so many.
    pub answers_of_a_record: f32,
    /// A check or a cardinality changes once the answers against it lead by so many.
    pub overruling_lead: usize,
    /// A change to clusters starts as if so many answers had been for it, and so many against.
    pub change_prior: (f64, f64),
}

/// Which pairs are asked about.
#[derive(Clone, Debug, PartialEq)]
pub struct Asking {
    /// The share of a score's bits that is believed.
    pub modesty: f64,
    /// Two groups that are one have so many links for each record of the smaller. With fewer, the chance that they are
    /// one falls by this power of the shortfall.
    pub links_of_a_record: f64,
    pub density_power: f64,
    /// Before any answer, the share of refused pairs that are taken to be matches.
    pub refusal_error: f64,
    /// A question's worth is its uncertainty to this power, times the pairs at stake to that one.
    pub sharpness: f64,
    pub stake_power: f64,
    /// The share of answers that may be slips.
    pub slips: f64,
    /// At 0 the worthiest come first, and at 1 they are drawn in proportion to their worth.
    pub noise: f64,
    /// One question in so many is a link that is drawn at random.
    pub link_interval: usize,
    /// A question moves back so many places for each earlier one on the same entity.
    pub entity_interval: usize,
    /// At most one in so many is on a kind of pair. Before any answer, the result is taken to be wrong about this share
    /// of a kind; and a kind is left alone once it would be worth less than that share of the links.
    pub kind_interval: usize,
    pub kind_error: f64,
    pub least_kind_worth: f64,
}

/// For weights that are written as a start.
#[derive(Clone, Debug, PartialEq)]
pub struct Rivalry {
    /// The written prior is for a list in which this share of the records have a match among their candidates.
    pub usual_share: f64,
    /// That counts as so many records.
    pub prior_records: f64,
    /// The share of the estimated shift that the prior takes, and the most bits that it may rise.
    pub prior_trust: f64,
    pub most_rise: f64,
    /// A role's word on a weight that is left out counts as so many matches.
    pub prior_matches: f64,
    /// The least and the most bits of such a weight.
    pub open_weights: (f64, f64),
    /// What its `else` and its first level start from, unless the estimates say more.
    pub least_effects: (f64, f64),
}

impl Default for Rivalry {
    fn default() -> Self {
        Self {
            usual_share: 0.73,
            prior_records: 20.0,
            prior_trust: 0.85,
            most_rise: 1.5,
            prior_matches: 20.0,
            open_weights: (-9.0, 4.0),
            least_effects: (-5.0, 2.5),
        }
    }
}

impl Default for Teaching {
    fn default() -> Self {
        Self {
            shift_spread: 1.5,
            slope_spread: 0.1,
            comparison_spread: 0.25,
            step_spread: 1.4,
            missing_spread: 1.0,
            redefined_spread: 15.0,
            redefining_bits: 12.0,
            mistakes: 0.03,
            surest_bits: 7.0,
            answers_of_a_record: 3.0,
            overruling_lead: 3,
            change_prior: (0.5, 2.5),
        }
    }
}

impl Default for Asking {
    fn default() -> Self {
        Self {
            modesty: 0.8,
            links_of_a_record: 4.0,
            density_power: 0.6,
            refusal_error: 0.2,
            sharpness: 2.0,
            stake_power: 0.7,
            slips: 0.1,
            noise: 0.4,
            link_interval: 10,
            entity_interval: 10,
            kind_interval: 3,
            kind_error: 0.25,
            least_kind_worth: 0.015,
        }
    }
}

impl Default for Tunables {
    fn default() -> Self {
        let role = |exact, conflict, coincidence| RolePrior { exact, conflict, coincidence };
        Self {
            roles: Role::ALL.map(|own| match own {
                Role::Identifying => role(0.85, 0.02, 0.001),
                Role::Distinguishing => role(0.7, 0.003, 0.3),
                Role::Stable => role(0.75, 0.02, 0.005),
                Role::Changing => role(0.6, 0.25, 0.002),
                Role::Shared => role(0.6, 0.2, 0.02),
                Role::Descriptive => role(0.6, 0.15, 0.02),
            }),
            level_decay: 0.65,
            prior_non_matches: 100.0,
            prior_matches: 10.0,
            prior_match_share: 0.1,
            estimation_rounds: 2,
            shared_limit: 0.8,
            shared_conflict_limit: 5.0,
            identifying_margin: 3.0,
            evident_bits: 25.0,
            dominant_bits: 8.0,
            dominant_share: 0.2,
            dominant_records: 100,

            good_match_share: 0.25,
            conflict_share: 0.5,
            missing_share: 0.15,
            most_missing_bits: 30.0,
            one_table_information: 1.6,
            two_table_information: 0.8,
            plausible: 0.35,
            likely: 0.5,
            sure: 0.7,
            near_copy: 0.9,

            clustered_share: 0.18,
            consensus: 0.3,
            further_partners: 0.42,
            chance_mutuality: 0.68,
            most_overlap: 0.9,

            background_rank: 7,
            likeness_bits: 50.0,
            background_bits: 22.0,
            one_table_bits: -30.0,
            two_table_bits: -29.0,
            overlap_bits: 6.0,
            dirtiness_bits: 32.0,
            usual_likeness: 0.85,
            usual_matches: 30.0,
            underestimated_bits: 5.0,
            key_match_weight: 3.0,

            pair_rounds: 2,
            cluster_rounds: 5,
            ridge: 0.7,
            many_matches: 1000.0,

            teaching: Teaching::default(),
            rivalry: Rivalry::default(),
            asking: Asking::default(),
        }
    }
}

impl Tunables {
    pub(crate) fn role(&self, role: Role) -> RolePrior {
        self.roles[role as usize]
    }
}
