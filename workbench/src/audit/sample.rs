//! Drawing the pairs of an audit: among all that are merged, and among the best of those that are not.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use hil_learn::SavedJob;
use hil_master_data::Result;
use hil_model::audit::{Stratum, allocate};
use hil_model::{Random, Status};
use itertools::Itertools;

use crate::clusters::Clusters;
use crate::inspect::StudiedLink;
use crate::sheet::Sheet;

/// Links are in strata by their scores. Each has its least score, and a guess of the share that is wrong.
const LINK_STRATA: [(f64, f64); 3] = [(0.999, 0.02), (0.9, 0.06), (f64::NEG_INFINITY, 0.25)];

/// The same guess for the pairs that are merged only through others.
const INDIRECT_WRONG: f64 = 0.12;

/// The pairs that are apart are in strata by rank. Each ends at this multiple of the merged pairs, and has a guess.
const APART_STRATA: [(f64, f64); 5] = [(0.03, 0.4), (0.1, 0.2), (0.3, 0.06), (1.0, 0.01), (3.0, 0.002)];

/// Where fewer pairs are merged, it goes by this many.
const FEWEST_MERGED: f64 = 30.0;

/// A pair that a check or a better partner has refused ranks as if its chance were no more than this, times itself.
const REFUSED_CHANCE: f64 = 0.1;

/// A smaller sample has just two strata, and half of it is from each.
const FEWEST_FOR_STRATA: usize = 30;

/// Two rows of the clusters, the lower first.
type Rows = [usize; 2];

/// A pair, and the place of its stratum.
type Sampled = (Rows, usize);

/// Some pairs that can be drawn from.
#[derive(Clone, Copy)]
enum Unit {
    Link(Rows),
    /// Those within an entity that are no link.
    Indirect(usize),
    /// Those across two entities.
    Across([usize; 2]),
}

struct Frame {
    is_merged: bool,
    wrong: f64,
    /// Each with how many pairs it has.
    units: Vec<(Unit, u64)>,
}

/// The records of each entity. Where only pairs across two tables count, they are by table.
struct Members {
    sides: Vec<[Vec<usize>; 2]>,
    is_across: bool,
}

impl Members {
    fn new(clusters: &Clusters, is_right: Option<&dyn Fn(usize) -> bool>) -> Self {
        let by_side =
            |rows: &Vec<usize>| rows.iter().partition(|&&row| !is_right.is_some_and(|is_right| is_right(row)));
        Self {
            sides: clusters.members.iter().map(by_side).map(|(a, b)| [a, b]).collect(),
            is_across: is_right.is_some(),
        }
    }

    /// Each pair of records, one of each entity, is one of a list and one of its partner.
    fn lists(&self, [a, b]: [usize; 2]) -> Vec<[&[usize]; 2]> {
        let (one, other) = (&self.sides[a], &self.sides[b]);
        match self.is_across {
            false => vec![[&one[0], &other[0]]],
            true if a == b => vec![[&one[0], &one[1]]],
            true => vec![[&one[0], &other[1]], [&one[1], &other[0]]],
        }
    }

    fn count(&self, entities: [usize; 2]) -> u64 {
        let ordered: usize = self.lists(entities).iter().map(|[a, b]| a.len() * b.len()).sum();
        let is_within = entities[0] == entities[1] && !self.is_across;
        (if is_within { (ordered - self.sides[entities[0]][0].len()) / 2 } else { ordered }) as u64
    }

    /// It may be one record twice.
    fn draw(&self, entities: [usize; 2], random: &mut Random) -> Rows {
        let lists = self.lists(entities);
        let sizes = lists.iter().map(|[a, b]| (a.len() * b.len()) as u64).collect_vec();
        let list = lists[usize::from(random.below(sizes.iter().sum()) >= sizes[0])];
        ordered(list.map(|rows| rows[random.below(rows.len() as u64) as usize]))
    }
}

fn ordered([a, b]: [usize; 2]) -> [usize; 2] {
    [a.min(b), a.max(b)]
}

/// The strata, and the pairs in random order.
pub(super) fn draw(
    folder: &Path,
    clusters: &Clusters,
    studied: &[StudiedLink],
    size: usize,
    seed: u64,
) -> Result<(Vec<Stratum>, Vec<Sampled>)> {
    let is_right = right_side(folder, clusters, studied);
    let members =
        Members::new(clusters, is_right.as_ref().map(|rows| |row| rows[row]).as_ref().map(|row_of| row_of as _));
    let scored = |table: &str| {
        let pairs = clusters.pairs(&Sheet::of_folder(folder, table)?).unwrap_or_default().into_iter();
        Result::Ok(pairs.map(|pair| (ordered(pair.rows), pair.score.unwrap_or(0.5))).collect_vec())
    };
    let mut links = scored("links")?;
    links.retain(|([a, b], _)| a != b && is_right.as_ref().is_none_or(|is_right| is_right[*a] != is_right[*b]));
    let (inside, mut apart): (Vec<_>, Vec<_>) = links
        .into_iter()
        .unique_by(|link| link.0)
        .partition(|([a, b], _)| clusters.entities[*a] == clusters.entities[*b]);
    let mut frames = merged_frames(clusters, &members, &inside);
    let merged = (frames.iter().map(Frame::pairs).sum::<u64>() as f64).max(FEWEST_MERGED);

    apart.extend(if studied.is_empty() { scored("review")? } else { Vec::new() });
    for link in studied {
        let rows = link.records.iter().map(|record| clusters.rows.get(record).copied()).collect_vec();
        let most = (1.0 + APART_STRATA[APART_STRATA.len() - 1].0) * merged;
        apart.extend(link.best_candidates(2 * most as usize)?.into_iter().filter_map(|pair| {
            let chance = if pair.status == Status::Refused { REFUSED_CHANCE * pair.chance } else { pair.chance };
            Some((ordered([rows[pair.records[0] as usize]?, rows[pair.records[1] as usize]?]), chance))
        }));
    }
    frames.extend(apart_frames(clusters, &members, apart, merged));
    frames.retain(|frame| frame.pairs() > 0);
    if size < FEWEST_FOR_STRATA {
        let unite = |one: Frame, other: Frame| match one.is_merged == other.is_merged {
            true => Ok(Frame { units: [one.units, other.units].concat(), ..one }),
            false => Err((one, other)),
        };
        frames = frames.into_iter().coalesce(unite).take(size).collect();
    }
    let guess = |frame: &Frame| {
        if size < FEWEST_FOR_STRATA { (frame.pairs().min(size as u64), 0.5) } else { (frame.pairs(), frame.wrong) }
    };
    let counts = allocate(&frames.iter().map(guess).collect_vec(), size);
    let (links, mut random) = (inside.iter().map(|link| link.0).collect(), Random::new(seed));
    let mut pairs = Vec::new();
    for (place, (frame, count)) in frames.iter().zip(counts).enumerate() {
        pairs.extend(frame.draw(count, &members, &links, &mut random).into_iter().map(|rows| (rows, place)));
    }
    // Whoever stops early has still answered a random sample.
    pairs.sort_by_cached_key(|_| random.below(u64::MAX));
    let stratum = |frame: &Frame| Stratum { is_merged: frame.is_merged, pairs: frame.pairs(), answered: 0, wrong: 0 };
    Ok((frames.iter().map(stratum).collect(), pairs))
}

/// Whether each row is in the second of two tables, if only the pairs across those were compared.
fn right_side(folder: &Path, clusters: &Clusters, studied: &[StudiedLink]) -> Option<Vec<bool>> {
    let sources = match studied {
        [only] => only.records[only.split()?..].iter().map(|record| record.source.clone()).collect(),
        [] => HashSet::from_iter([SavedJob::of_folder(folder)?.second_source()?]),
        _ => return None,
    };
    let is_right = (0..clusters.sheet.len()).map(|row| sources.contains(&clusters.record(row).source)).collect_vec();
    (!is_right.iter().all_equal()).then_some(is_right)
}

fn merged_frames(clusters: &Clusters, members: &Members, links: &[(Rows, f64)]) -> Vec<Frame> {
    let mut frames = LINK_STRATA.map(|(_, wrong)| Frame { is_merged: true, wrong, units: Vec::new() });
    let mut linked = HashMap::<usize, u64>::default();
    for &(rows, score) in links {
        frames[LINK_STRATA.iter().position(|(least, _)| score >= *least).unwrap_or(0)]
            .units
            .push((Unit::Link(rows), 1));
        *linked.entry(clusters.entities[rows[0]]).or_default() += 1;
    }
    let indirect =
        |entity: usize| (Unit::Indirect(entity), members.count([entity; 2]) - linked.get(&entity).unwrap_or(&0));
    let units = (0..clusters.members.len()).map(indirect).filter(|(_, pairs)| *pairs > 0).collect();
    frames.into_iter().chain([Frame { is_merged: true, wrong: INDIRECT_WRONG, units }]).collect()
}

/// Two entities rank by their best pair. One miss between large ones is many pairs, so all of those are in the frame.
fn apart_frames(clusters: &Clusters, members: &Members, mut pairs: Vec<(Rows, f64)>, merged: f64) -> Vec<Frame> {
    pairs.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let entities = pairs.iter().map(|(rows, _)| ordered(rows.map(|row| clusters.entities[row])));
    let mut frames = APART_STRATA.map(|(_, wrong)| Frame { is_merged: false, wrong, units: Vec::new() });
    let mut before = 0;
    for entities in entities.filter(|[a, b]| a != b).unique() {
        let Some(place) = APART_STRATA.iter().position(|(end, _)| (before as f64) < end * merged) else { break };
        let count = members.count(entities);
        frames[place].units.push((Unit::Across(entities), count));
        before += count;
    }
    frames.into()
}

impl Frame {
    fn pairs(&self) -> u64 {
        self.units.iter().map(|(_, pairs)| pairs).sum()
    }

    /// Without replacement, each pair with the same chance. It must have `count` pairs.
    fn draw(&self, count: usize, members: &Members, links: &HashSet<Rows>, random: &mut Random) -> Vec<Rows> {
        let ends = self.units.iter().scan(0, |end, (_, pairs)| Some(*end + pairs).inspect(|next| *end = *next));
        let (ends, all) = (ends.collect_vec(), self.pairs());
        let one = || {
            let place = random.below(all);
            match self.units[ends.partition_point(|&end| end <= place)].0 {
                Unit::Link(rows) => rows,
                Unit::Across(entities) => members.draw(entities, random),
                Unit::Indirect(entity) => loop {
                    let rows = members.draw([entity; 2], random);
                    if rows[0] != rows[1] && !links.contains(&rows) {
                        break rows;
                    }
                },
            }
        };
        std::iter::repeat_with(one).unique().take(count).collect()
    }
}
