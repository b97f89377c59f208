//! Columns between the steps of a run: in memory, spilled to disk, or worked out when they are needed.

mod cancellation;
mod chunk;
mod gather;
mod memory;
mod spill;

pub use cancellation::Cancellation;
pub use chunk::{Batch, Chunk, batch_len, load_all};
pub use gather::{Order, bytes_per_row, gather, pick, whole};
pub use memory::{CANCELLED, Memory, size};
pub use spill::with_plain_text;

/// What went wrong outside Arrow travels as its `ExternalError`.
pub type Loaded<T> = Result<T, arrow::error::ArrowError>;
