//! A source's key column, and identifiers that a spreadsheet has spoilt.

use arrow::array::AsArray;
use hil_columns::{Chunk, Memory};
use hil_engine::{Backend, Repeat, Rows};
use hil_lang::Diagnostic;
use hil_lang::ast::Name;
use hil_transform::expr::Expr;
use hil_transform::failure::{Result, error, fail, in_order};
use hil_transform::reading::Tally;
use hil_transform::types::{Field, Type};
use rayon::prelude::*;

use crate::dataset::Dataset;
use crate::job::Job;

/// The key column as text, once it is known to be filled and unique.
pub fn key_of(
    relation: &Dataset,
    key: &Name,
    place: &str,
    memory: &Memory,
    backend: &dyn Backend,
) -> Result<Vec<Chunk>> {
    let column = relation.require(&key.text).map_err(|unknown| unknown.at(key.span))?;
    let hint = "rows are counted from the first record; without `key`, that number is the key";
    if let Some(row) = relation.rows.first_null(column)? {
        return fail(
            error(format!("{place}: row {row} has no value in the key column `{}`", key.text), key.span).hint(hint),
        );
    }
    let keep = |text: &Expr| in_order(relation.rows.view(text).par_iter().map(|chunk| Ok(memory.keep(chunk.load()?)?)));
    let keys = relation.rows.arrange(&relation.rows.expr(column).into_text(), &keep)?;
    if let Some((value, first, second)) = first_repeat(&keys, backend)? {
        return fail(
            error(format!("{place}: rows {first} and {second} have the same key, '{value}'"), key.span).hint(hint),
        );
    }
    Ok(keys)
}

/// Whether no text occurs twice in a column.
pub fn has_no_repeat(texts: &[Chunk], job: &Job) -> std::result::Result<bool, Vec<Diagnostic>> {
    Ok(first_repeat(texts, &*job.backend(&Tally::default())).map_err(|failure| failure.0)?.is_none())
}

fn first_repeat(texts: &[Chunk], backend: &dyn Backend) -> Result<Option<Repeat>> {
    if texts.is_empty() {
        Ok(None)
    } else {
        backend.first_repeat(&Rows::of_columns(vec![Type::text()], &[texts.to_vec()]))
    }
}

/// A spreadsheet shows a long number as `7.1E+16`, and saves it so.
pub fn rounded_identifiers(relation: &Dataset, place: &str) -> Result<Vec<Diagnostic>> {
    let is_rounded = |text: &str| matches!(text.as_bytes(), [b'1'..=b'9', digits @ .., b'E', b'+', b'1' | b'2', b'0'..=b'9'] if digits.iter().all(|byte| b"0123456789.,".contains(byte)));
    let warning = |(column, field): (usize, &Field)| {
        let (mut first, mut count, mut next) = (None, 0, 1);
        for chunk in relation.rows.chunks(column).iter().filter(|_| matches!(field.ty, Type::Text(_))) {
            let rows = next..;
            next += chunk.rows();
            if !chunk.may_contain("E+")? {
                continue;
            }
            for (text, row) in chunk.load()?.as_string_view().iter().zip(rows) {
                if let Some(text) = text.filter(|text| is_rounded(text)) {
                    first.get_or_insert_with(|| (text.to_owned(), row));
                    count += 1;
                }
            }
        }
        Ok(first.map(|(text, row): (_, usize)| {
            let name = &field.name;
            Diagnostic::warning(format!(
                "{place}: `{name}` has values such as '{text}' ({count} in all, first in row {row})"
            ))
            .hint("if these are identifiers, a spreadsheet has rounded them; export the column again as text")
        }))
    };
    relation.fields.par_iter().enumerate().map(warning).filter_map(Result::transpose).collect()
}
