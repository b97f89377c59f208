//! What a fusion does.

use hil_fusion::resolve::Fusion;
use serde::{Deserialize, Serialize};

use crate::NodeId;
use crate::expr::Expr;
use crate::types::Type;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fuse {
    pub input: NodeId,
    /// Those that `fusion` reads, over the columns of the input.
    pub columns: Vec<Expr>,
    pub fusion: Fusion,
    /// For each resolution; `None` for one that only serves another.
    pub labels: Vec<Option<Label>>,
    /// A resolution, a place in its chain, and the taxonomy of that function.
    pub taxonomies: Vec<(usize, usize, NodeId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Report {
    /// The ids, the source and key of the group's first row, and a value for each resolution.
    Golden,
    /// The ids, then `column, value, function, source, key`.
    Lineage,
    /// Of the groups that have several records.
    MergedLineage,
    Conflicts,
    /// `column, source, accuracy, claims`.
    Accuracy,
}

impl Report {
    pub fn is_lineage(self) -> bool {
        matches!(self, Self::Lineage | Self::MergedLineage)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub column: String,
    pub functions: Vec<String>,
    /// The golden value as text, over the columns of [`Report::Golden`].
    pub value: Expr,
    pub candidate_type: Type,
}
