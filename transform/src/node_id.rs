//! The name of a node in a plan.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Such as `Same/terms 2`: the relation or link that the node was made for, what it does, and its number among those.
///
/// No layout or comment of a rule file changes it. A store keeps statistics by their ids, so those are part of its format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeId(Arc<str>);

impl NodeId {
    pub(crate) fn new(owner: &str, operator: &str, number: usize) -> Self {
        Self(format!("{owner}/{operator} {number}").into())
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
