//! Sorting by hash in two rounds, each small enough for the cache and free to run beside its like.

use rayon::prelude::*;

const BUCKETS: usize = 256;

/// Items in the order of the first byte of their hashes.
pub(crate) struct Bucketed<T> {
    items: Vec<T>,
    bounds: Box<[u32; BUCKETS + 1]>,
}

impl<T: Copy> Bucketed<T> {
    pub fn new(items: &[T], hash: impl Fn(&T) -> u64) -> Self {
        let bucket = |item: &T| (hash(item) >> 56) as usize;
        let mut bounds = Box::new([0; BUCKETS + 1]);
        items.iter().for_each(|item| bounds[bucket(item)] += 1);
        (1..=BUCKETS).for_each(|bucket| bounds[bucket] += bounds[bucket - 1]);
        let mut sorted = items.to_vec();
        for item in items {
            bounds[bucket(item)] -= 1;
            sorted[bounds[bucket(item)] as usize] = *item;
        }
        Self { items: sorted, bounds }
    }
}

/// Runs `work` on each bucket's items from all `parts`, in no order. Equal hashes are in one bucket, and buckets ascend.
pub(crate) fn map_buckets<T: Copy + Sync, U: Send>(parts: &[Bucketed<T>], work: impl Fn(Vec<T>) -> U + Sync) -> Vec<U> {
    let gathered = |bucket: usize| {
        let slices =
            parts.iter().map(|part| &part.items[part.bounds[bucket] as usize..part.bounds[bucket + 1] as usize]);
        work(slices.collect::<Vec<_>>().concat())
    };
    (0..BUCKETS).into_par_iter().map(gathered).collect()
}

/// Drops most of the items whose hash occurs only once, and no other. That is cheaper than sorting them.
pub(crate) fn drop_most_unique<T: Copy>(items: &mut Vec<T>, hash: impl Fn(&T) -> u64) {
    let mut counts = vec![0_u8; (8 * items.len()).next_power_of_two()];
    let mask = counts.len() - 1;
    for item in items.iter() {
        let count = &mut counts[hash(item) as usize & mask];
        *count = count.saturating_add(1);
    }
    let mut kept = 0;
    for place in 0..items.len() {
        items[kept] = items[place];
        kept += usize::from(counts[hash(&items[place]) as usize & mask] > 1);
    }
    items.truncate(kept);
}

/// The hashes that occur more than once, in order.
pub fn repeated(parts: Vec<Vec<u64>>) -> Vec<u64> {
    let parts: Vec<_> = parts.into_par_iter().map(|hashes| Bucketed::new(&hashes, |&hash| hash)).collect();
    map_buckets(&parts, repeats).into_iter().flatten().map(|(hash, _)| hash).collect()
}

/// The values that several holders have, in order and with their numbers of holders. Each part has hashes of both.
pub fn holder_counts(parts: Vec<Vec<(u64, u64)>>) -> Vec<(u64, i64)> {
    let parts: Vec<_> = parts.into_par_iter().map(|held| Bucketed::new(&held, |&(value, _)| value)).collect();
    let of_bucket = |mut held: Vec<(u64, u64)>| {
        held.sort_unstable();
        held.dedup();
        let runs = held.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1);
        runs.map(|run| (run[0].0, run.len() as i64)).collect::<Vec<_>>()
    };
    map_buckets(&parts, of_bucket).concat()
}

/// The hashes of one bucket that occur more than once, in order and with their counts.
pub(crate) fn repeats(mut hashes: Vec<u64>) -> Vec<(u64, u32)> {
    drop_most_unique(&mut hashes, |&hash| hash);
    hashes.sort_unstable();
    hashes.chunk_by(u64::eq).filter(|run| run.len() > 1).map(|run| (run[0], run.len() as u32)).collect()
}
