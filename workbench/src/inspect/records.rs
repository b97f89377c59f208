//! Finding records by their names, and reading a few of them as text.

use arrow::array::{ArrayRef, AsArray};
use foldhash::HashMap;
use hil_columns::{Batch, batch_len, load_all};
use hil_engine::rows::identities;
use hil_lang::Diagnostic;
use hil_runner::comparison::texts;
use hil_runner::{Dataset, Session};
use hil_storage::render::as_texts;
use hil_transform::RecordId;
use hil_transform::failure::{Result, fail, in_order};
use hil_transform::relation::Hidden;
use itertools::Itertools;
use rayon::prelude::*;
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
    let wanted: HashMap<(&str, &str), &RecordId> = wanted.into_iter().map(|id| ((&*id.source, &*id.key), id)).collect();
    let batches = &relation.rows.batches[..if wanted.is_empty() { 0 } else { relation.rows.batches.len() }];
    let starts = batches.iter().scan(0, |next, batch| Some(std::mem::replace(next, *next + batch_len(batch) as u32)));
    let of_batch = |(batch, start): (&Batch, u32)| {
        let identity = load_all(&batch[relation.hidden(Hidden::Source)..][..2])?;
        let found = identities(&identity)
            .zip(start..)
            .filter_map(|((source, key), row)| Some((*wanted.get(&(source?, key?))?, row)));
        Ok(found.collect_vec())
    };
    let mut found = HashMap::<_, Vec<u32>>::default();
    for (id, row) in in_order(batches.par_iter().zip(starts.collect_vec()).map(of_batch))?.concat() {
        found.entry(id).or_default().push(row);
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

pub(super) fn values(relation: &Dataset, column: usize, rows: &[u32]) -> Result<ArrayRef> {
    if rows.is_empty() {
        return Ok(arrow::array::new_empty_array(&relation.rows.types[column].data_type()));
    }
    Ok(hil_columns::pick(&relation.rows.chunks(column), &[rows.to_vec()])?.remove(0))
}

pub(super) fn ids(relation: &Dataset, rows: &[u32]) -> Result<Vec<RecordId>> {
    let [sources, keys] = [Hidden::Source, Hidden::Key].map(|hidden| values(relation, relation.hidden(hidden), rows));
    let identity = [sources?, keys?];
    Ok(identities(&identity)
        .map(|(source, key)| RecordId::new(source.unwrap_or_default(), key.unwrap_or_default()))
        .collect())
}

pub(super) fn read(relation: &Dataset, columns: &[usize], rows: &[u32]) -> Result<Vec<Record>> {
    let mut records = ids(relation, rows)?.into_iter().map(|id| Record { id, cells: Vec::new() }).collect_vec();
    for &column in columns {
        for (record, text) in records.iter_mut().zip(texts(&values(relation, column, rows)?)) {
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
