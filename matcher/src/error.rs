//! Why matching can stop.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the block `{value}` holds {size} records")]
    BlockTooLarge { key: usize, value: String, size: usize },
    #[error("there are {pairs} pairs to compare")]
    TooManyPairs { pairs: u64 },
    #[error("the blocks hold over two billion places for records")]
    TooManyBlocks,
    #[error("more than {} pairs are linked", crate::MAX_LINKS)]
    TooManyLinks,
    /// The position of a `different` decision whose records other decisions join.
    #[error("decision {0} contradicts the others")]
    Contradiction(usize),
    #[error("column {0} has a type that the pair program does not expect")]
    ColumnType(usize),
    #[error(transparent)]
    Arrow(#[from] arrow::error::ArrowError),
    #[error(transparent)]
    Fallback(Box<dyn std::error::Error + Send + Sync>),
}
