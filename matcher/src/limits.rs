//! Sizes that the whole matcher keeps to.

/// Enough pairs to spread the cost of walking a program, and few enough for all that they read to stay in the cache.
pub(crate) const BATCH_PAIRS: usize = 1024;

/// More links than this mean a rule that nearly everything meets, and would exhaust memory.
pub const MAX_LINKS: usize = 100_000_000;
