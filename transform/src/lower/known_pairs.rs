//! `decisions` and `labels`: pairs that a person has called the same, or not.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, StringViewArray};
use arrow::datatypes::Int64Type;
use foldhash::{HashMap, HashSet};
use hil_lang::Diagnostic;
use hil_lang::ast::{self, RelationRef};
use hil_storage::held::{Batch, in_waves, load_all};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_128;

use super::reference;
use crate::bind::{Binder, ItemKind};
use crate::failure::{Result, fail};
use crate::operators::cluster::KnownPair;
use crate::reading::Target;
use crate::relation::{Hidden, Relation, identities};
use crate::script::Session;

pub const PAIR_COLUMNS: [&str; 5] = ["left_source", "left_key", "right_source", "right_key", "same"];

/// The pairs that have an answer, and are about records that exist. Messages call them `what`.
pub(super) fn lower(
    session: &Session,
    what: &str,
    syntax: Option<&RelationRef>,
    records: &[&Relation],
) -> Result<Vec<KnownPair>> {
    let Some(syntax) = syntax else { return Ok(Vec::new()) };
    let (pairs, missing) = usable(&columns(session, what, syntax)?, records)?;
    if let Some(record) = missing.iter().min() {
        let warning = format!("{what} name records that do not exist, such as {record} ({} in all)", missing.len());
        session.warn(Diagnostic::warning(warning).at(syntax.span()).hint(format!("those {what} are ignored")));
    }
    Ok(pairs)
}

/// The decisions of the store that the pass is for.
pub(super) fn of_store(session: &Session, records: &Relation) -> Result<Vec<KnownPair>> {
    let decided = session.stored_decisions();
    let texts = |end: usize, part: fn(&(String, String)) -> &String| {
        Arc::new(StringViewArray::from_iter_values(decided.iter().map(|(ends, _)| part(&ends[end])))) as ArrayRef
    };
    let mut columns = [0, 1].map(|end| [texts(end, |name| &name.0), texts(end, |name| &name.1)]).concat();
    columns.push(Arc::new(decided.iter().map(|(_, same)| Some(*same)).collect::<BooleanArray>()));
    Ok(usable(&columns, &[records])?.0)
}

/// The decisions of an entity that have an answer.
pub(super) fn decided(session: &Session, entity: &ast::Entity) -> Result<Vec<([RecordHash; 2], bool)>> {
    let Some(syntax) = &entity.decisions else { return Ok(Vec::new()) };
    let columns = columns(session, "decisions", syntax)?;
    Ok(pairs(&columns).zip(columns[4].as_boolean()).filter_map(|(ends, same)| Some((ends.map(hash), same?))).collect())
}

/// For some records, the id of the entity and how many records that has.
pub(super) struct Memberships(HashMap<RecordHash, (i64, usize)>);

impl Memberships {
    pub fn find(entities: &Relation, wanted: impl Iterator<Item = RecordHash>) -> Result<Self> {
        let (wanted, source) = (wanted.collect::<HashSet<_>>(), entities.hidden(Hidden::Source));
        // A batch has whole entities, and the rows of a record are together.
        let of_batch = |batch: &Batch| {
            let (ids, identity) = (batch[0].load()?, load_all(&batch[source..][..2])?);
            let ids = ids.as_primitive::<Int64Type>().values().iter().copied();
            let records = ids.zip(identities(&identity).map(hash)).dedup().collect_vec();
            let members = records.chunk_by(|a, b| a.0 == b.0);
            let sized = members.flat_map(|own| own.iter().map(|&(id, record)| (record, (id, own.len()))));
            Result::Ok(sized.filter(|(record, _)| wanted.contains(record)).collect_vec())
        };
        let batches = if wanted.is_empty() { &[] } else { &entities.rows.batches[..] };
        Ok(Self(in_waves(batches, of_batch).flatten_ok().try_collect()?))
    }

    pub fn of(&self, record: RecordHash) -> Option<(i64, usize)> {
        self.0.get(&record).copied()
    }
}

/// As in [`PAIR_COLUMNS`].
pub(crate) fn columns(session: &Session, what: &str, syntax: &RelationRef) -> Result<Vec<ArrayRef>> {
    checked_columns(session, what, syntax).map_err(|failure| failure.at(syntax.span()))
}

fn pairs(columns: &[ArrayRef]) -> impl Iterator<Item = [Record<'_>; 2]> {
    identities(&columns[..2]).zip(identities(&columns[2..])).map(<[_; 2]>::from)
}

fn checked_columns(session: &Session, what: &str, syntax: &RelationRef) -> Result<Vec<ArrayRef>> {
    let relation = reference::lower(session, syntax)?;
    let mut binder = Binder::new(session);
    binder.add_item(&[], ItemKind::Relation(relation.clone()))?;
    let shape = format!("{what} have the columns `{}`", PAIR_COLUMNS.join("`, `"));
    let exprs = PAIR_COLUMNS.into_iter().map(|name| {
        let column = binder.items[0].column(relation.require(name).map_err(|unknown| unknown.hint(&shape))?);
        if name == "same" { binder.convert(column, Target::Bool) } else { Ok(column.into_text()) }
    });
    let columns = relation
        .rows
        .views(&exprs.collect::<Result<Vec<_>>>()?)
        .whole(session.memory(), &format!("to hold its {what}"))?;
    let named = |source: &str| pairs(&columns).flatten().any(|(named, _)| named == Some(source));
    let sources = session.sources();
    let changed = sources.iter().filter(|source| source.has_changed).map(|source| &source.relation.name);
    if let Some(source) = changed.filter(|source| named(source)).min() {
        return fail(
            Diagnostic::error(format!(
                "`{source}` has changed since these {what} were made, so their row numbers may mean other records"
            ))
            .hint(format!("restore that input, or remove the {what} about it"))
            .hint(format!("with a key column, {what} outlast changes to the input")),
        );
    }
    Ok(columns)
}

/// With the names of the records that do not exist.
fn usable(columns: &[ArrayRef], records: &[&Relation]) -> Result<(Vec<KnownPair>, Vec<String>)> {
    let pairs = || pairs(columns);
    let mut row_of: HashMap<RecordHash, Option<u32>> = pairs().flatten().map(|record| (hash(record), None)).collect();
    let mut rows = 0..;
    for records in records.iter().filter(|_| !columns[0].is_empty()) {
        for batch in &records.rows.batches {
            let identity = load_all(&batch[records.hidden(Hidden::Source)..][..2])?;
            for (record, row) in identities(&identity).zip(&mut rows) {
                row_of.entry(hash(record)).and_modify(|found| *found = found.or(Some(row)));
            }
        }
    }
    let name = |(source, key): Record| format!("{}:{}", source.unwrap_or_default(), key.unwrap_or_default());
    let missing = pairs().flatten().filter(|&record| row_of[&hash(record)].is_none()).unique().map(name).collect();
    let usable = |([a, b], same): ([Record; 2], Option<bool>)| {
        Some(KnownPair { rows: [row_of[&hash(a)]?, row_of[&hash(b)]?], names: [a, b].map(name), same: same? })
    };
    Ok((pairs().zip(columns[4].as_boolean()).filter_map(usable).collect(), missing))
}

/// A source and a key.
type Record<'a> = (Option<&'a str>, Option<&'a str>);

/// It stands for a record where there are too many for their names.
pub(super) type RecordHash = u128;

pub(super) fn hash(record: Record) -> RecordHash {
    let bytes = |text: Option<&str>| xxh3_128(text.unwrap_or_default().as_bytes());
    bytes(record.0).rotate_left(1) ^ bytes(record.1)
}
