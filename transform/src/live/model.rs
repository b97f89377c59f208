//! All that a store keeps of its rules. Its serialised form, with that of [`Field`], is part of the store's format.

use arrow::datatypes::Fields;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::keeping::Statistics;
use crate::script::Texts;
use crate::types::{Field, arrow_fields};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    pub(super) rules: Texts,
    pub(super) params: Vec<(String, String)>,
    pub(super) entity: String,
    pub(super) sources: Vec<Shape>,
    /// The tables that do not change, word lists included, each with its rows.
    pub(super) references: Vec<(Shape, Vec<Box<RawValue>>)>,
    pub(super) statistics: Statistics,
}

/// A source and its columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub name: String,
    pub(super) columns: Vec<Field>,
}

impl Shape {
    pub fn fields(&self) -> Fields {
        arrow_fields(&self.columns)
    }
}

impl Model {
    /// Those whose records the store holds, in the order of their `load` statements.
    pub fn sources(&self) -> &[Shape] {
        &self.sources
    }

    pub fn entity(&self) -> &str {
        &self.entity
    }

    pub fn params(&self) -> &[(String, String)] {
        &self.params
    }

    pub fn is_reference(&self, name: &str) -> bool {
        self.references.iter().any(|(shape, _)| shape.name == name)
    }
}
