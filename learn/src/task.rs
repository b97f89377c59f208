//! What a job is asked to find.

use hil_lang::Diagnostic;
use serde::{Deserialize, Serialize};

/// The most candidates that are listed for a row.
const MOST_LISTED: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// The duplicates within and across the sources.
    Dedup,
    /// The matches across two sources.
    Link,
    /// For each row of the first source, its match in the second.
    Lookup(Lookup),
    /// The rules of a store of one trusted list, in which rows are looked up later. Only equal rows are one entity.
    Reference,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    /// How many candidates of each row are written.
    pub top: Option<usize>,
    /// The share of the matches that are to be right, which then sets the threshold.
    pub precision: Option<f64>,
}

impl Task {
    pub fn command(self) -> &'static str {
        match self {
            Self::Dedup => "dedup",
            Self::Link => "link",
            Self::Lookup(_) => "lookup",
            Self::Reference => "store init",
        }
    }

    /// Whether only pairs across two sources count.
    pub fn is_across(self) -> bool {
        matches!(self, Self::Link | Self::Lookup(_))
    }

    pub fn lookup(self) -> Option<Lookup> {
        if let Self::Lookup(lookup) = self { Some(lookup) } else { None }
    }

    pub(crate) fn has_reference(self) -> bool {
        matches!(self, Self::Lookup(_) | Self::Reference)
    }
}

impl Lookup {
    pub(crate) fn validate(self, threshold: Option<f64>) -> Result<(), Diagnostic> {
        let problem = match (self.top, self.precision) {
            (Some(top), _) if !(1..=MOST_LISTED).contains(&top) => {
                format!("from 1 to {MOST_LISTED} candidates can be listed for a row, and not {top}")
            }
            (_, Some(odd)) if !(odd > 0.0 && odd < 1.0) => {
                format!("a precision is above 0 and below 1, and {odd} is not")
            }
            (_, Some(_)) if threshold.is_some() => {
                "a precision sets the threshold, so give one or the other".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::error(problem))
    }
}
