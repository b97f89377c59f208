//! Which pairs to ask a steward about.
//!
//! An answer is worth the pairs of records that it is likely to put right, and what it teaches about all the others.
//! Both are greatest where the result is least sure. Chance has a say too, since a model can be sure and wrong.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::pool::{Answer, Boundary, Pool, Status};
use crate::tunables::Asking;
use crate::{Constraints, Kinds, Random, bits, chance};

/// At most `most` pairs of the pool, the most useful first. None follows from the `answers`.
///
/// As far as there are enough of them, no answers to these can contradict each other.
pub fn questions(pool: &Pool, kinds: &Kinds, answers: &[Answer], most: usize, tunables: &Asking) -> Vec<usize> {
    let mut known = Constraints::new(pool.records.len(), answers.iter().copied());
    let mut supposed = known.clone();
    let entities = |ends: [u32; 2]| {
        let [a, b] = ends.map(|end| pool.records[end as usize].entity);
        (a.min(b), a.max(b))
    };
    let settled: HashSet<_> = answers.iter().map(|&(ends, _)| entities(ends)).filter(|(a, b)| a != b).collect();
    let mut is_open = |pair: usize| {
        let ends = pool.pairs[pair].records;
        !settled.contains(&entities(ends)) && known.implied(ends).is_none()
    };
    let mut boundaries = [pool.between_entities(), pool.inside_entities()].concat();
    boundaries.retain(|boundary| is_open(boundary.pair));
    let mut of_kinds = kinds.questions(pool, answers, &mut is_open, tunables).into_iter();
    let refusals = refusal_error(pool, answers, tunables);
    let drawn = |salt: u64, noise: f64, worth: &dyn Fn(&Boundary) -> f64| {
        // The largest of these keys are a sample without replacement, weighted by worth.
        let key = |boundary: &Boundary| {
            worth(boundary).ln() - noise * (-Random::new(pool.seed(boundary.pair) ^ salt).uniform().ln()).ln()
        };
        let keyed = boundaries.iter().map(|boundary| (key(boundary), boundary.pair)).filter(|(key, _)| key.is_finite());
        keyed.k_largest_relaxed_by(4 * most, |a, b| a.0.total_cmp(&b.0)).map(|(_, pair)| pair)
    };
    let mut doubtful = drawn(0, tunables.noise, &|boundary| {
        let risk = risk(pool, boundary, refusals, tunables);
        // Where the steward is likelier to slip than the result is to be wrong, little should hang on the answer.
        let stake = boundary.stake().powf(if risk > tunables.slips { tunables.stake_power } else { -1.0 });
        (risk * (1.0 - risk)).powf(tunables.sharpness) * stake
    });
    let mut linked = drawn(1, 1.0, &|boundary| f64::from(boundary.is_inside));
    let mixed = (1..).map_while(|place| {
        let of_kind = (place % tunables.kind_interval == 0).then(|| of_kinds.next()).flatten();
        let link = || (place % tunables.link_interval == 0).then(|| linked.next()).flatten();
        of_kind.or_else(link).or_else(|| doubtful.next()).or_else(|| linked.next())
    });
    // Many questions on one entity would teach little, and all the same way.
    let mut mentions = HashMap::<u64, usize>::default();
    let turn = |(place, pair): (usize, usize)| {
        let earlier = pool.entities(pair).into_iter().dedup().map(|entity| {
            let count = mentions.entry(entity).or_default();
            std::mem::replace(count, *count + 1)
        });
        (place + tunables.entity_interval * earlier.max().unwrap_or(0), pair)
    };
    let mixed =
        mixed.unique().enumerate().map(turn).sorted_by_key(|&(turn, _)| turn).map(|(_, pair)| pair).collect_vec();
    let mut asked =
        mixed.iter().copied().filter(|&pair| supposed.join(pool.pairs[pair].records)).take(most).collect_vec();
    if asked.len() < most {
        let doubt = |&pair: &usize| ((pool.pairs[pair].score - 0.5).abs().to_bits(), pool.seed(pair));
        let rest =
            mixed.into_iter().chain((0..pool.pairs.len()).filter(|&pair| is_open(pair)).sorted_by_cached_key(doubt));
        asked = asked.into_iter().chain(rest).unique().take(most).collect();
    }
    asked
}

/// The place where an entity is likeliest to be wrong.
pub struct WeakLink {
    /// The best link between the two groups.
    pub pair: usize,
    pub groups: [Vec<u32>; 2],
}

/// Of the `most` entities that are expected to have most wrong pairs, unless an answer has settled it.
pub fn weak_links(pool: &Pool, answers: &[Answer], most: usize, tunables: &Asking) -> Vec<WeakLink> {
    let mut known = Constraints::new(pool.records.len(), answers.iter().copied());
    let risky = pool.inside_entities().into_iter().map(|boundary| (risk(pool, &boundary, 0.0, tunables), boundary));
    let costs = risky
        .filter(|(risk, _)| *risk > tunables.slips)
        .map(|(risk, boundary)| (risk * boundary.stake(), boundary.pair));
    let worst =
        costs.sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, pair)| pair).unique_by(|&pair| pool.entities(pair));
    let open = worst.filter(|&pair| known.implied(pool.pairs[pair].records).is_none()).take(most).collect_vec();
    pool.groups(open.iter().copied()).into_iter().zip(open).map(|(groups, pair)| WeakLink { pair, groups }).collect()
}

/// The chance that the result is wrong about the two groups.
fn risk(pool: &Pool, boundary: &Boundary, refusal_error: f64, tunables: &Asking) -> f64 {
    let best = &pool.pairs[boundary.pair];
    let score = chance(tunables.modesty * bits(best.score.clamp(1e-9, 1.0 - 1e-9)));
    // Each record of the smaller group should have links with several of the larger.
    let expected = boundary.stake().min(tunables.links_of_a_record * boundary.sizes[0].min(boundary.sizes[1]) as f64);
    let density = (boundary.links.max(1) as f64 / expected).min(1.0);
    let same = score * density.powf(tunables.density_power);
    match best.status {
        _ if boundary.is_inside => 1.0 - same,
        Status::Refused => same * refusal_error,
        _ => same,
    }
}

/// The share of refused pairs that are matches, going by the answers.
fn refusal_error(pool: &Pool, answers: &[Answer], tunables: &Asking) -> f64 {
    let ordered = |[a, b]: [u32; 2]| (a.min(b), a.max(b));
    let refused = pool.pairs.iter().filter(|pair| pair.status == Status::Refused && pair.score >= 0.5);
    let refused: HashSet<_> = refused.map(|pair| ordered(pair.records)).collect();
    let answers = answers.iter().filter(|(ends, _)| refused.contains(&ordered(*ends))).collect_vec();
    let same = answers.iter().filter(|(_, same)| *same).count() as f64;
    (same + 3.0 * tunables.refusal_error) / (answers.len() as f64 + 3.0)
}
