//! The scored pairs of a result that are worth a person's look, and the places where its entities may be wrong.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use crate::{UnionFind, mix};

/// In the tree of an entity's strongest links, another link supports at most so many of those between its records.
const LONGEST_PATH: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Pool {
    pub records: Vec<PoolRecord>,
    pub pairs: Vec<PoolPair>,
}

#[derive(Clone, Copy, Debug)]
pub struct PoolRecord {
    pub entity: u64,
    /// How many records that entity has.
    pub size: usize,
    /// A hash of its key.
    pub seed: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct PoolPair {
    pub records: [u32; 2],
    /// The chance of a match.
    pub score: f64,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Status {
    Linked,
    /// It scores enough, but fails a check or has lost to a better partner.
    Refused,
    Unlinked,
}

/// Two groups of records, which are one entity or two, and the best pair across them.
#[derive(Clone, Copy, Debug)]
pub struct Boundary {
    /// Its place in the pool.
    pub pair: usize,
    pub is_inside: bool,
    /// Of the group of each of that pair's records.
    pub sizes: [usize; 2],
    /// How many pairs across the groups are links.
    pub links: usize,
}

impl Boundary {
    /// How many pairs of records are right or wrong with it.
    pub fn stake(&self) -> f64 {
        self.sizes[0] as f64 * self.sizes[1] as f64
    }
}

impl Pool {
    pub fn entities(&self, pair: usize) -> [u64; 2] {
        self.pairs[pair].records.map(|record| self.records[record as usize].entity)
    }

    /// The same for a pair in any pool, and either way round.
    pub fn seed(&self, pair: usize) -> u64 {
        let [a, b] = self.pairs[pair].records.map(|record| self.records[record as usize].seed);
        mix(mix(a.min(b)) ^ a.max(b))
    }

    /// Marks the pairs that lose to a better link, where the left or the right records each have a `single` partner.
    pub fn refuse_beaten(&mut self, single: [bool; 2]) {
        if single == [false; 2] {
            return;
        }
        let mut best = vec![f64::NEG_INFINITY; self.records.len()];
        let ends = |pair: &PoolPair| pair.records.into_iter().zip(single).filter(|end| end.1).map(|end| end.0 as usize);
        for link in self.pairs.iter().filter(|pair| pair.status == Status::Linked) {
            ends(link).for_each(|end| best[end] = best[end].max(link.score));
        }
        for pair in self.pairs.iter_mut().filter(|pair| ends(pair).any(|end| best[end] > pair.score)) {
            pair.status = Status::Refused;
        }
    }

    /// The best first.
    fn ranked(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        let order = |&pair: &usize| Reverse((self.pairs[pair].score.max(0.0).to_bits(), self.seed(pair)));
        (0..self.pairs.len()).filter(|&pair| is_wanted(pair)).sorted_by_cached_key(order).collect()
    }

    /// One for each two entities that have a pair across them.
    pub fn between_entities(&self) -> Vec<Boundary> {
        let (mut found, mut places) = (Vec::new(), HashMap::default());
        for pair in self.ranked(|pair| !self.entities(pair).iter().all_equal()) {
            let ([a, b], PoolPair { records, status, .. }) = (self.entities(pair), self.pairs[pair]);
            let place = *places.entry((a.min(b), a.max(b))).or_insert_with(|| {
                let sizes = records.map(|record| self.records[record as usize].size);
                found.push(Boundary { pair, is_inside: false, sizes, links: 0 });
                found.len() - 1
            });
            found[place].links += usize::from(status == Status::Linked);
        }
        found
    }

    /// For each of some [inner boundaries](Self::inside_entities), by its pair, the records of its two groups.
    pub(crate) fn groups(&self, pairs: impl Iterator<Item = usize>) -> Vec<[Vec<u32>; 2]> {
        let tree = Forest::spanning(self, &self.links_inside());
        let side = |start: u32, pair: usize| {
            let (mut found, mut pending) = (Vec::new(), vec![(start as usize, pair)]);
            while let Some((record, came_by)) = pending.pop() {
                found.push(record as u32);
                pending.extend(tree.branches[record].iter().filter(|(_, link)| *link != came_by));
            }
            found
        };
        pairs.map(|pair| self.pairs[pair].records.map(|end| side(end, pair))).collect()
    }

    fn links_inside(&self) -> Vec<usize> {
        self.ranked(|pair| self.pairs[pair].status == Status::Linked && self.entities(pair).iter().all_equal())
    }

    /// One for each link in the tree of each entity's strongest links: the two groups that its loss would leave.
    pub fn inside_entities(&self) -> Vec<Boundary> {
        let links = self.links_inside();
        let tree = Forest::spanning(self, &links);
        let mut above = vec![0; self.records.len()];
        for &link in &links {
            let [mut a, mut b] = self.pairs[link].records.map(|record| record as usize);
            for _ in 0..LONGEST_PATH {
                if tree.depths[a] < tree.depths[b] {
                    (a, b) = (b, a);
                }
                let Some((parent, _)) = tree.parents[a].filter(|_| a != b) else { break };
                above[a] += 1;
                a = parent;
            }
        }
        let boundary = |(record, parent): (usize, &Option<(usize, usize)>)| {
            let ((_, pair), links) = ((*parent)?, above[record]);
            let (own, whole) = (tree.sizes[record], tree.sizes[tree.roots[record]]);
            let sizes = self.pairs[pair].records.map(|end| if end as usize == record { own } else { whole - own });
            Some(Boundary { pair, is_inside: true, sizes, links })
        };
        tree.parents.iter().enumerate().filter_map(boundary).collect()
    }
}

/// By record.
struct Forest {
    /// Each with the link to it.
    branches: Vec<Vec<(usize, usize)>>,
    parents: Vec<Option<(usize, usize)>>,
    depths: Vec<usize>,
    roots: Vec<usize>,
    /// Of its subtree.
    sizes: Vec<usize>,
}

impl Forest {
    /// By Kruskal's method, from `links` in their order.
    fn spanning(pool: &Pool, links: &[usize]) -> Self {
        let count = pool.records.len();
        let (mut joined, mut branches) = (UnionFind::new(count), vec![Vec::new(); count]);
        for &link in links {
            let [a, b] = pool.pairs[link].records;
            if joined.root(a) != joined.root(b) {
                joined.join(a, b);
                branches[a as usize].push((b as usize, link));
                branches[b as usize].push((a as usize, link));
            }
        }
        let roots = (0..count as u32).map(|record| joined.root(record) as usize).collect_vec();
        let (mut parents, mut depths, mut sizes) = (vec![None; count], vec![0; count], vec![1; count]);
        let (mut order, mut next) = ((0..count).filter(|&record| roots[record] == record).collect_vec(), 0);
        while let Some(&record) = order.get(next) {
            next += 1;
            let parent = parents[record].map(|(parent, _)| parent);
            for &(child, link) in branches[record].iter().filter(|(other, _)| Some(*other) != parent) {
                (parents[child], depths[child]) = (Some((record, link)), depths[record] + 1);
                order.push(child);
            }
        }
        for &record in order.iter().rev() {
            parents[record].into_iter().for_each(|(parent, _)| sizes[parent] += sizes[record]);
        }
        Self { branches, parents, depths, roots, sizes }
    }
}

/// Two records of a pool, and whether they are the same.
pub type Answer = ([u32; 2], bool);
