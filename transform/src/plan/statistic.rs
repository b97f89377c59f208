//! What a plan takes from whole relations.

use std::sync::Arc;

use hil_fusion::Reputation;
use hil_lang::Diagnostic;
use hil_matcher::measure::{Corpus, Vocabulary, WordIndex};
use hil_matcher::program::Weights;
use serde::{Deserialize, Serialize};

use crate::reading::profile::{Kind, Verdict};

/// A store keeps these by their nodes' ids, so their serialised form is part of its format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    Convention(Verdict),
    /// `None` if there are no values to tell by.
    Kind(Option<Kind>),
    Tokens(Arc<Corpus>),
    Terms(Arc<Vocabulary>),
    Words(Arc<WordIndex>),
    /// The values that several records hold, by their hashes, since a store keeps this after their records are deleted.
    Frequency(Arc<Vec<(u64, i64)>>),
    Weights(Weights),
    Trust(Reputation),
}

/// Something that a source column may leave open: its day order, or its decimal mark.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ambiguity {
    pub source: String,
    /// Places of a column and then of fields inside it.
    pub path: Vec<usize>,
    pub column: String,
    pub is_about_dates: bool,
    /// As in [`SourceSchema`](crate::catalog::SourceSchema).
    pub points_may_group: bool,
}

impl Ambiguity {
    /// For when the result depends on it.
    pub fn error(&self) -> Diagnostic {
        self.describe(Diagnostic::error, "and the result depends on it")
    }

    /// For when that is not known.
    pub fn warning(&self) -> Diagnostic {
        self.describe(Diagnostic::warning, "so a run stops if its result depends on that")
    }

    fn describe(&self, severity: fn(String) -> Diagnostic, consequence: &str) -> Diagnostic {
        let (subject, options) = if self.is_about_dates {
            ("whether the day or the month comes first", "`with (dates: 'dmy')` or `with (dates: 'mdy')`")
        } else {
            ("whether its decimal mark is a point or a comma", "`with (decimal: '.')` or `with (decimal: ',')`")
        };
        let Self { source, column, .. } = self;
        severity(format!("the column `{column}` of `{source}` does not settle {subject}, {consequence}"))
            .hint(format!("say which on the `load`: {options}"))
    }
}
