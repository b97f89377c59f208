//! What a node can do. Columns go by their positions.

use std::sync::Arc;

use hil_fusion::union;
use hil_lang::{Diagnostic, Span};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::fusion::{Fuse, Report};
use super::link::{Entities, Link, Pairs, Weights};
use super::relational::{Aggregated, Join, Pipeline};
use super::statistic::Ambiguity;
use crate::NodeId;
use crate::expr::{Direction, Expr, Resolving};
use crate::failure::Result;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    /// Rows that the caller supplies, given those of some other nodes.
    Input(Input, Vec<NodeId>),
    OneRow,
    /// Passes on its input under a name. `hints` are added to its errors.
    Step {
        input: NodeId,
        name: String,
        reported: Reported,
        hints: Vec<String>,
    },
    /// Passes on its input, or fails.
    Check(NodeId, Check),

    /// Unless it `is_stored`, a value is worked out each time that it is read.
    Project {
        input: NodeId,
        exprs: Vec<Expr>,
        is_stored: bool,
    },
    Pipeline {
        input: NodeId,
        pipeline: Pipeline,
    },
    /// Adds a column that numbers the rows from 1.
    Number(NodeId),
    Union(Vec<NodeId>),
    Join {
        sides: [NodeId; 2],
        join: Join,
        right_at: Option<Span>,
    },
    /// Groups by the first `keys` columns.
    Aggregate {
        input: NodeId,
        keys: usize,
        aggregates: Vec<Aggregated>,
    },
    /// Ties keep their order.
    Sort {
        input: NodeId,
        keys: Vec<(usize, Direction)>,
        limit: Option<usize>,
    },
    /// The first rows, as many as a constant says.
    Limit(NodeId, Expr),
    /// Adds the rank of rows that are in the order of `key`.
    Rank {
        input: NodeId,
        key: Expr,
        is_dense: bool,
    },
    /// As [`Compiler::fetch`](crate::compiler::Compiler::fetch).
    Fetch {
        table: NodeId,
        numbers: NodeId,
    },
    /// Pig's groups, in the order of their keys: the group, and a bag for each input.
    ///
    /// An input has its keys, the group and a tuple, and comes with whether a group needs a row of it.
    Bags(Vec<(NodeId, bool)>),
    /// The inputs have the same columns, and end in the hidden ones. Each comes with the columns that are its own.
    Unite {
        inputs: Vec<(NodeId, Vec<usize>)>,
        operator: union::Operator,
    },

    /// The one or two tables of a link, with what all links over them share: ids, dictionaries, counts and candidates.
    ///
    /// In a join every row is a record of its own, and the tables have no hidden columns.
    Records {
        sides: Vec<NodeId>,
        is_join: bool,
    },
    Link {
        link: Box<Link>,
        weights: Option<NodeId>,
    },
    /// For some pairs of a link: their rows of `sides`, which line up with its tables, the score and the rule's place.
    ///
    /// The best candidates also have their rank, their lead and the status of their left record.
    Pairs {
        link: NodeId,
        pairs: Pairs,
        sides: [NodeId; 2],
    },
    /// The entity and then the columns of each record, in batches of whole entities.
    Entities(Box<Entities>),
    /// The same rows, with the ids that `earlier` gives their records. That has ids, sources and keys.
    Renumber {
        entities: NodeId,
        earlier: NodeId,
    },
    /// The pairs whose answers would do most: two sources and keys, the score and the rule's name.
    Questions {
        entities: NodeId,
        links: Vec<NodeId>,
        decisions: Option<NodeId>,
    },
    /// Gives [`Report::Golden`].
    Fuse(Box<Fuse>),
    /// Another report of a fusion.
    Trace(NodeId, Report),

    /// From a column of keys and one of values.
    SideTable(NodeId),
    /// A side table of sets, from a key, an entry, and the rank of its source, its source and its key.
    Index(NodeId),
    /// From children and their parents.
    Taxonomy(NodeId),

    /// Which way a source column is read.
    Convention(NodeId, Arc<Ambiguity>),
    /// What a text mostly holds. Unless it `is_from_a_column`, all values must be of one kind.
    Kind {
        input: NodeId,
        is_from_a_column: bool,
    },
    /// Of lists of tokens. Two inputs under one relation's name count once if they are equal.
    Corpus(Vec<(Option<String>, NodeId)>),
    /// The same of texts.
    Vocabulary(Vec<(Option<String>, NodeId)>),
    WordIndex(Vec<(Option<String>, NodeId)>),
    /// How many records hold each value, from values, sources and keys.
    Counts(NodeId),
    Weights(Box<Weights>),
    /// How accurate the sources of a fusion are. The fusion learns that itself, unless this has a value already.
    Trust(NodeId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Input {
    /// With the hidden columns.
    Source(String),
    /// What Pig's loaders and `STREAM` give, by the number that its compiler has for it.
    Pig(usize),
    /// Those that a store has for its entity, in [`PAIR_COLUMNS`](crate::PAIR_COLUMNS).
    Decisions,
}

/// What the summary of a run says of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reported {
    Never,
    Source,
    Relation,
    Link,
    Entity,
    /// Its rows are the pairs for review of the link that has its name.
    Review,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Check {
    /// A column that stands for `_source` or `_key`.
    NotNull { column: usize, name: String, relation: String },
    /// If there are any rows, one is of the source `name`.
    HasSource { column: usize, name: String, known: Vec<String> },
    /// No pair, in [`PAIR_COLUMNS`](crate::PAIR_COLUMNS), names one of the `changed` sources.
    Unchanged { what: String, changed: Vec<String> },
    /// Pig's `ASSERT`. `failing` has the rows that break it, as text.
    Assertion { failing: NodeId, error: Diagnostic },
    /// Pig uses the relation as a value.
    Scalar(String),
    /// A constant that only the data settles is true.
    Constant(Expr, Diagnostic),
}

impl Operator {
    /// For ids. Those of statistics are part of a store's format.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Input(..) | Self::OneRow => "input",
            Self::Step { .. } => "step",
            Self::Check(..) => "check",
            Self::Project { .. } | Self::Pipeline { .. } | Self::Number(_) | Self::Union(_) => "rows",
            Self::Join { .. } | Self::Fetch { .. } => "join",
            Self::Aggregate { .. } | Self::Bags(_) | Self::Unite { .. } => "groups",
            Self::Sort { .. } | Self::Limit(..) | Self::Rank { .. } => "order",
            Self::Records { .. } => "records",
            Self::Link { .. } => "link",
            Self::Pairs { .. } | Self::Questions { .. } => "pairs",
            Self::Entities(_) | Self::Renumber { .. } => "entities",
            Self::Fuse(_) => "fusion",
            Self::Trace(..) => "trace",
            Self::SideTable(_) | Self::Index(_) | Self::Taxonomy(_) => "table",
            Self::Convention(_, ambiguity) if ambiguity.is_about_dates => "dates",
            Self::Convention(..) => "decimal",
            Self::Kind { .. } => "kind",
            Self::Corpus(_) => "tokens",
            Self::Vocabulary(_) => "terms",
            Self::WordIndex(_) => "words",
            Self::Counts(_) => "frequency",
            Self::Weights(_) => "weights",
            Self::Trust(_) => "trust",
        }
    }

    pub fn is_statistic(&self) -> bool {
        use Operator::{Convention, Corpus, Counts, Kind, Trust, Vocabulary, Weights, WordIndex};
        matches!(
            self,
            Convention(..) | Kind { .. } | Corpus(_) | Vocabulary(_) | WordIndex(_) | Counts(_) | Weights(_) | Trust(_)
        )
    }

    /// Without the nodes that its expressions name.
    pub fn inputs(&self) -> Vec<&NodeId> {
        match self {
            Self::OneRow => Vec::new(),
            Self::Check(input, Check::Assertion { failing, .. }) => vec![input, failing],
            Self::Step { input, .. }
            | Self::Check(input, _)
            | Self::Project { input, .. }
            | Self::Pipeline { input, .. }
            | Self::Number(input)
            | Self::Aggregate { input, .. }
            | Self::Sort { input, .. }
            | Self::Limit(input, _)
            | Self::Rank { input, .. }
            | Self::Trace(input, _)
            | Self::SideTable(input)
            | Self::Index(input)
            | Self::Taxonomy(input)
            | Self::Convention(input, _)
            | Self::Kind { input, .. }
            | Self::Trust(input)
            | Self::Counts(input) => vec![input],
            Self::Input(_, inputs) | Self::Union(inputs) | Self::Records { sides: inputs, .. } => {
                inputs.iter().collect()
            }
            Self::Join { sides, .. } => sides.iter().collect(),
            Self::Renumber { entities, earlier } => vec![entities, earlier],
            Self::Fetch { table, numbers } => vec![table, numbers],
            Self::Bags(inputs) => inputs.iter().map(|(input, _)| input).collect(),
            Self::Unite { inputs, .. } => inputs.iter().map(|(input, _)| input).collect(),
            Self::Corpus(inputs) | Self::Vocabulary(inputs) | Self::WordIndex(inputs) => {
                inputs.iter().map(|(_, input)| input).collect()
            }
            Self::Link { link, weights } => {
                let decisions = link.best.iter().flat_map(|best| &best.decisions).map(|decisions| &decisions.table);
                [&link.records].into_iter().chain(weights).chain(decisions).collect()
            }
            Self::Weights(weights) => {
                [&weights.link.records].into_iter().chain(weights.labels.iter().map(|labels| &labels.table)).collect()
            }
            Self::Pairs { link, sides, .. } => [link].into_iter().chain(sides).collect(),
            Self::Entities(entities) => entities.inputs().collect(),
            Self::Questions { entities, links, decisions } => {
                [entities].into_iter().chain(links).chain(decisions).collect()
            }
            Self::Fuse(fuse) => [&fuse.input].into_iter().chain(fuse.taxonomies.iter().map(|(.., id)| id)).collect(),
        }
    }

    fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Check(_, Check::Constant(expr, _)) | Self::Limit(_, expr) | Self::Rank { key: expr, .. } => {
                vec![expr]
            }
            Self::Project { exprs, .. } => exprs.iter_mut().collect(),
            Self::Pipeline { pipeline, .. } => pipeline.exprs_mut().collect(),
            Self::Join { join, .. } => join.condition.iter_mut().collect(),
            Self::Link { link, .. } => link.exprs_mut().collect(),
            Self::Weights(weights) => weights.link.exprs_mut().collect(),
            Self::Entities(entities) => {
                let guards = entities.links.iter_mut().flat_map(|link| &mut link.guards);
                guards.flat_map(|(_, guard)| guard.exprs_mut()).collect()
            }
            Self::Fuse(fuse) => {
                fuse.columns.iter_mut().chain(fuse.labels.iter_mut().flatten().map(|label| &mut label.value)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn facts(&mut self) -> Vec<NodeId> {
        let exprs = self.exprs_mut();
        exprs.iter().flat_map(|expr| expr.nodes()).flat_map(|node| node.op.facts()).unique().cloned().collect()
    }

    /// With every expression [resolved](Expr::resolve).
    pub fn resolve(mut self, resolving: &mut Resolving) -> Result<Self> {
        self.exprs_mut().into_iter().try_for_each(|expr| expr.resolve(resolving).map(drop))?;
        Ok(self)
    }
}
