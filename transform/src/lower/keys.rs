//! A source's key column, and identifiers that a spreadsheet has spoilt.

use crate::cluster::Remote;
use crate::expr::Expr;
use crate::failure::{Result, error, fail, in_order};
use crate::reading::Tally;
use crate::relation::{Hidden, Relation};
use crate::rows::Rows;
use crate::script::{Job, Session};
use crate::types::{Field, Type};
use arrow::array::AsArray;
use hil_lang::Diagnostic;
use hil_lang::ast::Name;
use hil_storage::held::{Chunk, Memory};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

pub(super) fn set_key(session: &Session, relation: &mut Relation, key: &Name, place: &str) -> Result<()> {
    // An empty JSON array names no columns.
    if relation.fields.is_empty() {
        return Ok(());
    }
    let (keys, target) =
        (key_of(relation, key, place, session.memory(), session.remote())?, relation.hidden(Hidden::Key));
    relation.rows.batches.iter_mut().zip(keys).for_each(|(columns, keys)| columns[target] = keys);
    Ok(())
}

/// The key column as text, once it is known to be filled and unique.
pub(crate) fn key_of(
    relation: &Relation,
    key: &Name,
    place: &str,
    memory: &Memory,
    remote: Option<&Remote>,
) -> Result<Vec<Chunk>> {
    let column = relation.require(&key.text).map_err(|unknown| unknown.at(key.span))?;
    let hint = "rows are counted from the first record; without `key`, that number is the key";
    if let Some(row) = relation.first_null(column)? {
        return fail(
            error(format!("{place}: row {row} has no value in the key column `{}`", key.text), key.span).hint(hint),
        );
    }
    let keep = |text: &Expr| in_order(relation.rows.view(text).par_iter().map(|chunk| Ok(memory.keep(chunk.load()?)?)));
    let keys = relation.rows.arrange(&relation.rows.expr(column).into_text(), &keep)?;
    if let Some((value, first, second)) = first_repeat(&keys, remote)? {
        return fail(
            error(format!("{place}: rows {first} and {second} have the same key, '{value}'"), key.span).hint(hint),
        );
    }
    Ok(keys)
}

/// Whether no text occurs twice in a column.
pub fn has_no_repeat(texts: &[Chunk], job: &Job) -> std::result::Result<bool, Vec<Diagnostic>> {
    Ok(first_repeat(texts, job.remote(&Tally::default()).as_ref()).map_err(|failure| failure.0)?.is_none())
}

/// The first value to occur again, with the numbers of its first two rows.
fn first_repeat(chunks: &[Chunk], remote: Option<&Remote>) -> Result<Option<(String, usize, usize)>> {
    if let Some(remote) = remote.filter(|_| !chunks.is_empty()) {
        return remote.first_repeat(&Rows::of_columns(vec![Type::text()], &[chunks.to_vec()]));
    }
    let hash = |text: &str| xxh3_64(text.as_bytes());
    let hashes = |chunk: &Chunk| Ok(chunk.load()?.as_string_view().iter().flatten().map(hash).collect());
    let repeated = hil_matcher::repeated(chunks.par_iter().map(hashes).collect::<Result<_>>()?);
    let (mut rows, mut next) = (foldhash::HashMap::default(), 1..);
    for chunk in chunks.iter().filter(|_| !repeated.is_empty()) {
        for (text, row) in chunk.load()?.as_string_view().iter().flatten().zip(&mut next) {
            if repeated.binary_search(&hash(text)).is_ok()
                && let Some(first) = rows.insert(text.to_owned(), row)
            {
                return Ok(Some((text.to_owned(), first, row)));
            }
        }
    }
    Ok(None)
}

/// A spreadsheet shows a long number as `7.1E+16`, and saves it so.
pub(crate) fn rounded_identifiers(relation: &Relation, place: &str) -> Result<Vec<Diagnostic>> {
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
