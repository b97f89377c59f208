//! Rows sorted by the hashes of their key, so that each run is a block.
//!
//! Two values that collide in 64 bits would share a block. That adds candidates, and loses none.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Sizes;
use crate::program::Side;

/// The side of a pair that a row may take. In sort order, a block's rows pair only with later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Role {
    Left,
    Both,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    pub hash: u64,
    pub role: Role,
    pub row: u32,
}

/// Appends the hashes of a row, which is numbered within its side.
pub(super) type Hasher<'a> = Box<dyn Fn(Side, u32, &mut Vec<u64>) + Sync + 'a>;

/// Joins two hashes; the order matters.
#[inline]
pub(super) fn mix(first: u64, second: u64) -> u64 {
    let product = u128::from(first ^ 0x9e37_79b9_7f4a_7c15) * 0xd6e8_feb8_6659_fd93;
    let joined = u128::from(product as u64 ^ (product >> 64) as u64 ^ second) * 0xa076_1d64_78bd_642f;
    joined as u64 ^ (joined >> 64) as u64
}

/// The hashes of a row under a key of several parts: one for each choice of a hash from every part.
fn combined(parts: &[&Hasher], side: Side, row: u32, hashes: &mut Vec<u64>) {
    hashes.clear();
    hashes.push(0);
    for part in parts {
        let before = hashes.len();
        part(side, row, hashes);
        let after = hashes.len();
        for old in 0..before {
            for new in before..after {
                hashes.push(mix(hashes[old], hashes[new]));
            }
        }
        hashes.drain(..after);
    }
}

/// `mirrored` says that both sides hash alike, so that one table needs only one pass.
pub(super) fn sorted_entries(parts: &[&Hasher], mirrored: bool, sizes: Sizes) -> Vec<Entry> {
    const CHUNK: usize = 8192;
    let of_side = |side: Side, role: Role, start: usize| {
        let rows = sizes.rows(side);
        (0..rows.div_ceil(CHUNK)).into_par_iter().flat_map_iter(move |chunk| {
            let (mut entries, mut hashes) = (Vec::with_capacity(CHUNK), Vec::new());
            for row in chunk * CHUNK..rows.min((chunk + 1) * CHUNK) {
                combined(parts, side, row as u32, &mut hashes);
                entries.extend(hashes.iter().map(|&hash| Entry { hash, role, row: (start + row) as u32 }));
            }
            entries
        })
    };
    let mut entries: Vec<Entry> = if sizes.is_one_table() && mirrored {
        of_side(Side::Left, Role::Both, 0).collect()
    } else {
        of_side(Side::Left, Role::Left, 0).chain(of_side(Side::Right, Role::Right, sizes.right_start())).collect()
    };
    entries.par_sort_unstable_by_key(|entry| (entry.hash, entry.row));
    merge_roles(&mut entries);
    entries
}

/// Leaves one entry for a row in each run of sorted `entries`.
pub(super) fn merge_roles(entries: &mut Vec<Entry>) {
    entries.dedup_by(|later, earlier| {
        let same = (later.hash, later.row) == (earlier.hash, earlier.row);
        if same && later.role != earlier.role {
            earlier.role = Role::Both;
        }
        same
    });
}

/// The runs of `entries` that hold a pair, each with its number of pairs.
pub(super) fn runs(entries: &[Entry]) -> impl Iterator<Item = (&[Entry], u64)> {
    let pairs = |run: &[Entry]| {
        let among = |count: usize| (count * count.saturating_sub(1) / 2) as u64;
        let with_role = |role| run.iter().filter(|entry| entry.role == role).count();
        among(run.len()) - among(with_role(Role::Left)) - among(with_role(Role::Right))
    };
    let shared = entries.chunk_by(|a, b| a.hash == b.hash).filter(|run| run.len() > 1);
    shared.map(move |run| (run, pairs(run))).filter(|&(_, pairs)| pairs > 0)
}
