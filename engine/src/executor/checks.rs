//! What rows must satisfy for a run to go on.

use std::collections::BTreeSet;

use arrow::array::AsArray;
use hil_lang::Diagnostic;
use hil_transform::failure::{Result, fail};
use hil_transform::plan::Check;
use hil_transform::relation::SourceNames;
use itertools::Itertools;

use crate::backend::Backend;
use crate::rows::Rows;
use crate::statistics::first_null;

fn distinct_texts(rows: &Rows, columns: &[usize]) -> Result<BTreeSet<String>> {
    let mut texts = BTreeSet::new();
    for chunk in columns.iter().flat_map(|&column| rows.chunks(column)) {
        texts.extend(chunk.load()?.as_string_view().iter().flatten().unique().map(str::to_owned));
    }
    Ok(texts)
}

pub fn run(check: &Check, rows: &Rows, backend: &dyn Backend) -> Result<()> {
    let error = match check {
        Check::NotNull { column, name, relation } => first_null(rows, *column, backend)?.map(|row| {
            Diagnostic::error(format!("`{name}` is null in row {row} of `{relation}`")).hint("every record needs one")
        }),
        Check::HasSource { column, name, known } => {
            let seen = distinct_texts(rows, &[*column])?;
            (!rows.is_empty() && !seen.contains(name))
                .then(|| SourceNames::unknown(name, known.iter().chain(&seen).unique()))
        }
        Check::Unchanged { what, changed } if !changed.is_empty() => {
            distinct_texts(rows, &[0, 2])?.into_iter().find(|source| changed.contains(source)).map(|source| {
                Diagnostic::error(format!(
                    "`{source}` has changed since these {what} were made, so their row numbers may mean other records"
                ))
                .hint(format!("restore that input, or remove the {what} about it"))
                .hint(format!("with a key column, {what} outlast changes to the input"))
            })
        }
        Check::Scalar(name) if rows.len() > 1 => Some(
            Diagnostic::error(format!("`{name}` is used as a scalar, and has more than one row ({})", rows.len()))
                .hint(format!("a field that came from it through a `JOIN` is written `{name}::field`")),
        ),
        Check::Constant(condition, error) => {
            (condition.evaluate(&[], 1)?.as_boolean().true_count() == 0).then(|| error.clone())
        }
        Check::Unchanged { .. } | Check::Scalar(_) | Check::Assertion { .. } => None,
    };
    error.map_or(Ok(()), fail)
}

/// `failing` has those of `rows` that break it, as text.
pub fn assertion(error: &Diagnostic, rows: &Rows, failing: &Rows) -> Result<()> {
    let Some(first) = failing.first(1).chunks(0).pop() else { return Ok(()) };
    let (first, count) = (first.load()?, failing.len());
    let first = first.as_string_view().value(0);
    fail(error.clone().hint(format!("it fails for {count} of {} rows, first for {first:.200}", rows.len())))
}
