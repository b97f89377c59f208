//! Why fusion can stop.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Some of the rows that combine in too many ways.
    #[error("some rows combine in too many ways")]
    TooManyCombinations { rows: Vec<u32> },
    /// Values of which each is a child of the next, and the last is the first.
    #[error("the taxonomy has a cycle: {}", .0.join(" -> "))]
    Cycle(Vec<String>),
    #[error(transparent)]
    Arrow(#[from] arrow::error::ArrowError),
}
