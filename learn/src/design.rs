//! Everything that has been decided about a rule file.

use hil_lang::ast::Expr;
use hil_lang::names::{loose, unused};
use hil_model::Learned;

use crate::entity_type::EntityType;
use crate::evidence::Evidence;
use crate::features::Features;
use crate::given::Answer;
use crate::pack::TypePack;
use crate::preferences::Preferences;
use crate::profile::Table;
use crate::schema::Attribute;
use crate::task::Task;

pub(crate) struct Source {
    pub name: String,
    /// From the output folder.
    pub path: String,
    /// The options of `load`.
    pub options: Vec<(String, String)>,
    /// Why an option that nobody asked for is there.
    pub remarks: Vec<String>,
}

/// How records are found whose whole texts are alike.
#[derive(Clone, Copy)]
pub(crate) enum Neighbours {
    /// So many for each.
    Nearest(usize),
    MinHash,
}

pub(crate) struct Design {
    pub sources: Vec<Source>,
    pub tables: Vec<Table>,
    pub task: Task,
    /// The attribute that alone says which row is meant. The pack for look-ups then has the weights.
    pub sole_text: Option<usize>,
    pub attributes: Vec<Attribute>,
    pub entity_type: EntityType,
    pub pack: TypePack,
    pub features: Features,
    /// The attribute that names sources which are each free of duplicates.
    pub origin: Option<usize>,
    pub neighbours: Option<Neighbours>,
    /// The formula of a person's name, where each comes up too often for all its pairs to be compared.
    pub common_name: Option<Expr>,
    pub evidence: Evidence,
    /// As the user gave it.
    pub threshold: Option<f64>,
    /// Decisions that are in no file, so that the rules must hold them.
    pub answers: Vec<Answer>,
    pub learned: Option<Learned>,
    /// Whether the rules make golden records.
    pub is_fused: bool,
    pub preferences: Preferences,
    /// The path of the ids that the records had in an earlier run.
    pub earlier_ids: Option<String>,
}

impl Design {
    pub fn rows(&self) -> usize {
        self.tables.iter().map(|table| table.rows).sum()
    }

    /// The score from which a pair is linked.
    pub fn threshold(&self) -> f64 {
        self.threshold.or(self.learned.as_ref().map(|learned| learned.policy.threshold)).unwrap_or(0.5)
    }

    /// The name under which a mapped record holds the row as it was written.
    pub fn written(&self) -> String {
        unused("written", |name| self.attributes.iter().any(|attribute| loose(&attribute.name) == name))
    }

    /// A name for a relation of the rules' own, which no source has.
    pub fn relation(&self, wanted: &str) -> String {
        unused(wanted, |name| self.sources.iter().any(|source| source.name == name))
    }
}
