//! Columns between the steps of a run: in memory, spilled to disk, or worked out when they are needed.
//!
//! Internal to `hil`: nothing here is a stable interface.

mod cancellation;
mod chunk;
mod error;
mod gather;
mod memory;
mod overflow;
mod spill;
pub mod threads;

pub use cancellation::Cancellation;
pub use chunk::{Batch, Chunk, Recipe, batch_len, load_all};
pub use error::{Error, describe_io_error};
pub use gather::{Order, bytes_per_row, gather, pick, whole};
pub use memory::{CANCELLED, Memory, SharedStorage, Spilled, size};
pub use spill::{decode_all, encode_all, with_plain_text};

/// The rows in one batch.
pub const BATCH_ROWS: usize = 16_384;

/// What went wrong outside Arrow travels as its `ExternalError`.
pub type Loaded<T> = Result<T, arrow::error::ArrowError>;

/// `work` on each item in turn. A few are worked on at once, and no more results than theirs are held.
pub fn in_waves<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> impl Iterator<Item = T> {
    use rayon::prelude::*;
    let mut items = items.into_iter();
    let waves = std::iter::from_fn(move || {
        let wave: Vec<I> = items.by_ref().take(4 * rayon::current_num_threads()).collect();
        (!wave.is_empty()).then(|| wave.into_par_iter().map(&work).collect::<Vec<T>>())
    });
    waves.flatten()
}
