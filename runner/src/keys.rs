//! A source's key column, and identifiers that a spreadsheet has spoilt.

use hil_columns::Chunk;
use hil_engine::scan::{Rounded, Scan};
use hil_engine::statistics::first_null;
use hil_engine::{Backend, Repeat, Rows};
use hil_lang::Diagnostic;
use hil_lang::ast::Name;
use hil_transform::expr::Expr;
use hil_transform::failure::{Result, error, fail};
use hil_transform::reading::Tally;
use hil_transform::types::Type;
use itertools::Itertools;

use crate::dataset::Dataset;
use crate::job::Job;

/// The key column as text, once it is known to be filled and unique.
pub fn key_of(relation: &Dataset, key: &Name, place: &str, backend: &dyn Backend) -> Result<Vec<Chunk>> {
    let column = relation.require(&key.text).map_err(|unknown| unknown.at(key.span))?;
    let hint = "rows are counted from the first record; without `key`, that number is the key";
    if let Some(row) = first_null(&relation.rows, column, backend)? {
        return fail(
            error(format!("{place}: row {row} has no value in the key column `{}`", key.text), key.span).hint(hint),
        );
    }
    let keep = |text: &Expr| Result::Ok(backend.store(&relation.rows.views(std::slice::from_ref(text)))?.chunks(0));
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

/// A warning for each column that has any.
pub fn rounded_identifiers(relation: &Dataset, place: &str, backend: &dyn Backend) -> Result<Vec<Diagnostic>> {
    let columns = relation.fields.iter().positions(|field| field.ty.is_text()).collect_vec();
    let texts = relation.rows.only(columns.iter().copied());
    let batches: Vec<Vec<Option<Rounded>>> = backend.scanner().scan(&Scan::Rounded, &texts)?;
    let warning = |(own, &column): (usize, &usize)| {
        let found = batches
            .iter()
            .zip(texts.starts())
            .filter_map(|(batch, start)| Some((batch[own].as_ref()?, start)))
            .collect_vec();
        let (&(Rounded { first, place: row, .. }, start), name) = (found.first()?, &relation.fields[column].name);
        let (count, row) = (found.iter().map(|(rounded, _)| rounded.count).sum::<usize>(), start + row + 1);
        let warning = format!("{place}: `{name}` has values such as '{first}' ({count} in all, first in row {row})");
        Some(
            Diagnostic::warning(warning)
                .hint("if these are identifiers, a spreadsheet has rounded them; export the column again as text"),
        )
    };
    Ok(columns.iter().enumerate().filter_map(warning).collect())
}
