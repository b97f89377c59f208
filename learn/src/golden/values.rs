//! What the table `values` lists of each entity.

use hil_lang::ast::Expr;

use super::Golden;
use crate::profile::Kind;
use crate::syntax::{call, field, formula, list, variable};

pub(crate) struct Listed {
    pub attribute: String,
    /// A list of texts, over the written row `w`.
    pub values: Expr,
    /// Of one of them, `v`. Null for one that is not to be listed.
    pub meaning: Expr,
}

impl Golden<'_> {
    /// `meaning` is a template.
    pub(super) fn list(&mut self, attribute: &str, values: Vec<Expr>, meaning: &str) {
        if !values.is_empty() {
            self.list_all(attribute, list(values), meaning);
        }
    }

    pub(super) fn list_all(&mut self, attribute: &str, values: Expr, meaning: &str) {
        self.listed.push(Listed { attribute: attribute.to_owned(), values, meaning: formula(meaning, &variable("v")) });
    }

    /// The records' keys, and any other ids that the sources give them.
    pub(super) fn list_ids(&mut self) {
        self.list("source_id", vec![field("w", "_key")], "join([w._source, $x], ':')");
        for (place, attribute) in self.design.attributes.iter().enumerate() {
            if matches!(attribute.kind, Kind::Id | Kind::Identifier)
                && self.sources_of(place).all(|column| !column.is_nested())
            {
                self.list(&attribute.name, vec![call("text", [self.before_filling(place)])], "lower(trim($x))");
            }
        }
    }
}
