//! The steps that DataFusion has no operator for: thin nodes around the matcher and fusion.
//!
//! An operator is plain data, and holds everything that it needs but its input rows, so it can be sent to
//! another process. Each works on any partition that keeps together what belongs together: whole blocks,
//! whole components of links, or whole groups.

pub(crate) mod cluster;
pub(crate) mod fuse;
pub(crate) mod learning;
pub(crate) mod link;
pub(crate) mod unite;

use arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};

use crate::failure::Result;
use crate::relation::Rows;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Operator {
    Match(Box<link::Match>),
    /// From pairs and their two sides, the rows of the linked pairs, or else of those for review.
    Gather {
        linked: bool,
    },
    Cluster(cluster::Cluster),
    Fuse(Box<fuse::Fuse>),
    Unite(unite::Unite),
}

impl Operator {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Match(_) => "Match",
            Self::Gather { .. } => "Gather",
            Self::Cluster(_) => "Cluster",
            Self::Fuse(_) => "Fuse",
            Self::Unite(_) => "Unite",
        }
    }

    /// The columns of the result.
    pub fn run(&self, inputs: Vec<Rows>) -> Result<Vec<ArrayRef>> {
        let inputs = inputs.into_iter().map(|rows| rows.columns()).collect::<Result<Vec<_>>>()?;
        match self {
            Self::Match(operator) => operator.run(&inputs),
            Self::Gather { linked } => link::gather(*linked, &inputs),
            Self::Cluster(operator) => operator.run(&inputs),
            Self::Fuse(operator) => operator.run(&inputs[0]),
            Self::Unite(operator) => operator.run(&inputs),
        }
    }

    /// The operator after a trip through its serialised form.
    pub fn sent(&self) -> Result<Self> {
        serde_json::to_vec(self)
            .and_then(|bytes| serde_json::from_slice(&bytes))
            .map_err(crate::failure::Failure::internal)
    }
}

/// The given rows of each column.
fn take_all(columns: &[ArrayRef], rows: &arrow::array::UInt32Array) -> Result<Vec<ArrayRef>> {
    use rayon::prelude::*;
    columns.par_iter().map(|column| Ok(arrow::compute::take(column, rows, None)?)).collect()
}
