//! Finding records by their names, and reading a few of them as text.

use arrow::array::{ArrayRef, AsArray};
use foldhash::HashMap;
use hil_engine::rows::identities;
use hil_engine::scan::{Scan, record_hash};
use hil_lang::Diagnostic;
use hil_runner::comparison::texts;
use hil_runner::{Dataset, Session};
use hil_storage::render::as_texts;
use hil_transform::RecordId;
use hil_transform::failure::{Result, fail};
use hil_transform::relation::Hidden;
use itertools::Itertools;
use serde::Serialize;

/// The name and the value of each column.
pub type Cells = Vec<(String, Option<String>)>;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub id: RecordId,
    pub cells: Cells,
}

/// The rows of each of `wanted` that has any.
pub(super) fn rows_of<'i>(
    relation: &Dataset,
    wanted: impl IntoIterator<Item = &'i RecordId>,
) -> Result<HashMap<&'i RecordId, Vec<u32>>> {
    let (wanted, mut found) = (wanted.into_iter().unique().collect_vec(), HashMap::<_, Vec<u32>>::default());
    if !wanted.is_empty() {
        let scan = Scan::Records(wanted.iter().map(|id| record_hash((Some(&id.source), Some(&id.key)))).collect());
        for (row, record) in relation.scanner.find::<u32>(&scan, &relation.rows.identity())? {
            found.entry(wanted[record as usize]).or_default().push(row);
        }
    }
    Ok(found)
}

/// The rows in which a column has this text.
pub(super) fn rows_with(relation: &Dataset, column: usize, text: &str) -> Result<Vec<u32>> {
    let (mut found, mut rows) = (Vec::new(), 0..);
    for chunk in relation.rows.chunks(column) {
        let texts = as_texts(&chunk.load()?);
        let own = texts.as_string_view().iter().zip(&mut rows);
        found.extend(own.filter(|(cell, _)| *cell == Some(text)).map(|(_, row)| row));
    }
    Ok(found)
}

pub(super) fn values(relation: &Dataset, columns: &[usize], rows: &[u32]) -> Result<Vec<ArrayRef>> {
    relation.scanner.pick(&relation.rows.only(columns.iter().copied()), rows)
}

pub(super) fn value(relation: &Dataset, column: usize, row: u32) -> Result<ArrayRef> {
    Ok(values(relation, &[column], &[row])?.remove(0))
}

pub(super) fn ids(relation: &Dataset, rows: &[u32]) -> Result<Vec<RecordId>> {
    Ok(read(relation, &[], rows)?.into_iter().map(|record| record.id).collect())
}

pub(super) fn read(relation: &Dataset, columns: &[usize], rows: &[u32]) -> Result<Vec<Record>> {
    let hidden = [Hidden::Source, Hidden::Key].map(|hidden| relation.hidden(hidden));
    let values = values(relation, &[&hidden, columns].concat(), rows)?;
    let ids =
        identities(&values).map(|(source, key)| RecordId::new(source.unwrap_or_default(), key.unwrap_or_default()));
    let mut records = ids.map(|id| Record { id, cells: Vec::new() }).collect_vec();
    for (&column, values) in columns.iter().zip(&values[hidden.len()..]) {
        for (record, text) in records.iter_mut().zip(texts(values)) {
            record.cells.push((relation.fields[column].name.clone(), text));
        }
    }
    Ok(records)
}

/// The record of `relations` that a user's `source:key` means. With one source, its key is enough.
pub(super) fn named(session: &Session, relations: &[&Dataset], text: &str) -> Result<RecordId> {
    let sources = relations.iter().flat_map(|relation| &relation.sources.known).unique().collect_vec();
    // A source or a key may have a colon in it.
    let qualified = text.match_indices(':').map(|(place, _)| RecordId::new(&text[..place], &text[place + 1..]));
    let readings =
        qualified.chain(sources.iter().exactly_one().ok().map(|only| RecordId::new(*only, text))).collect_vec();
    let first_in = |relations: &[&Dataset]| {
        let found: Vec<_> = relations.iter().map(|relation| rows_of(relation, &readings)).try_collect()?;
        Result::Ok(readings.iter().find(|id| found.iter().any(|found| found.contains_key(id))).cloned())
    };
    if let Some(id) = first_in(relations)? {
        return Ok(id);
    }
    let loaded = session.workspace.sources();
    if let Some(id) = first_in(&loaded.iter().collect_vec())? {
        let names = relations.iter().map(|relation| &relation.name).unique().join("` or `");
        let error = Diagnostic::error(format!("{id} is read, but the rules leave it out of `{names}`"));
        return fail(error.hint("look for a `where` or a join on its way there"));
    }
    let error = Diagnostic::error(match readings.iter().find(|id| sources.contains(&&id.source)) {
        Some(id) if text.contains(':') == (id.key != text) => format!("`{}` has no key '{}'", id.source, id.key),
        _ => format!("there is no record `{text}`"),
    });
    let first =
        relations.iter().find(|relation| !relation.rows.is_empty()).map(|relation| ids(relation, &[0])).transpose()?;
    let example = first.iter().flatten().map(|id| format!(", as in `{id}`")).join("");
    let sources = if sources.len() == 1 { "the source is" } else { "the sources are" }.to_owned()
        + &format!(" `{}`", sources.iter().join("`, `"));
    fail(error.hint(format!("a record is named `source:key`{example}; {sources}")))
}
