//! What an upsert or a deletion does to the records themselves.

use foldhash::HashSet;
use hil_lang::Diagnostic;
use itertools::Itertools;

use crate::answers::Applied;
use crate::layout::{self, ERASURE, NUMBER, StoredRecord, key32};
use crate::rules::Row;
use crate::view::{View, no_record};
use crate::{RecordId, Result};

/// Unless it is forced, a snapshot may delete one in so many of its source's records.
const MOST_DELETED_PART: usize = 5;

/// Records as they were and as they are to be.
#[derive(Default)]
pub(crate) struct Edits {
    pub old: Vec<StoredRecord>,
    pub new: Vec<StoredRecord>,
    pub counts: Applied,
}

impl Edits {
    /// No key comes twice.
    pub fn upserting(view: &View, source: usize, rows: &[(String, String)]) -> Result<Self> {
        let (mut edits, mut next_number) = (Self::default(), view.state()?.next_number);
        let (name, has_erasures, mut skipped) =
            (&view.compiled.model.sources()[source].name, view.has_erasures()?, Vec::new());
        for ((key, row), line) in rows.iter().zip(1..) {
            let (old, row) = (view.find(source, key)?, Row::from(&**row));
            let number = match &old {
                Some(old) if old.row == row => {
                    edits.counts.unchanged += 1;
                    continue;
                }
                Some(old) => old.number,
                None if has_erasures && view.is_erased(&RecordId::new(name, key))? => {
                    skipped.push(RecordId::new(name, key));
                    continue;
                }
                None => {
                    let spent = || Diagnostic::error("the store has run out of numbers for records").hint("rebuild it");
                    next_number = next_number.checked_add(1).ok_or_else(spent)?;
                    next_number - 1
                }
            };
            let entity = old.as_ref().and_then(|old| old.entity);
            edits.new.push(StoredRecord { number, source, key: key.as_str().into(), row, entity, line: Some(line) });
            edits.old.extend(old);
        }
        (edits.counts.replaced, edits.counts.added) = (edits.old.len(), edits.new.len() - edits.old.len());
        edits.counts.skip(&skipped);
        Ok(edits)
    }

    /// Also deletes the records of the source that `rows` lack.
    pub fn keep_only(&mut self, view: &View, source: usize, rows: &[(String, String)], is_forced: bool) -> Result<()> {
        let given: HashSet<&[u8]> = rows.iter().map(|(key, _)| key.as_bytes()).collect();
        let (prefix, mut count, mut missing) = (key32(NUMBER, source as u32), 0, Vec::new());
        view.for_each(&prefix, |key, number| {
            count += 1;
            missing.extend(Some(layout::last32(number)?).filter(|_| !given.contains(&key[prefix.len()..])));
            Ok(())
        })?;
        if missing.len() * MOST_DELETED_PART > count && !is_forced {
            let name = &view.compiled.model.sources()[source].name;
            let error = format!(
                "this would delete {} of the {count} records of `{name}`, which is more than a fifth",
                missing.len()
            );
            return Err(Diagnostic::error(error)
                .hint("check that the file is whole; `--force` deletes them all the same")
                .into());
        }
        self.counts.deleted = missing.len();
        self.old.extend(view.records(missing)?);
        Ok(())
    }

    pub fn deleting(view: &View, source: usize, keys: Vec<String>) -> Result<Self> {
        let name = &view.compiled.model.sources()[source].name;
        let find = |key: String| view.find(source, &key)?.ok_or_else(|| no_record(&RecordId::new(name, key)));
        Ok(Self::removing(keys.into_iter().unique().map(find).try_collect()?))
    }

    pub fn removing(old: Vec<StoredRecord>) -> Self {
        Self { counts: Applied { deleted: old.len(), ..Applied::default() }, old, new: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.new.len() + self.counts.deleted
    }
}

impl View<'_> {
    pub fn has_erasures(&self) -> Result<bool> {
        let mut is_found = false;
        self.scan(&[ERASURE], &[ERASURE], |_, _| Ok(std::mem::replace(&mut is_found, true)))?;
        Ok(is_found)
    }

    pub fn is_erased(&self, record: &RecordId) -> Result<bool> {
        Ok(self.draft.get(&layout::erasure_key(record))?.is_some())
    }
}

impl Applied {
    /// Notes the records that were not taken, since they have been erased.
    pub(crate) fn skip(&mut self, erased: &[RecordId]) {
        let warning = match erased {
            [] => return,
            [only] => format!("{only} has been erased, and is skipped"),
            [first, others @ ..] => format!("{first} and {} more have been erased, and are skipped", others.len()),
        };
        self.skipped = erased.len();
        self.warnings.push(Diagnostic::warning(warning).hint("`hil store lift DIR SOURCE:KEY` lets a key in again"));
    }
}
