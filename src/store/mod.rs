//! Master data that changes: records, their entities with stable ids, and the stewards' decisions, in a folder.
//!
//! ```
//! use hil::store::{EventKind, RecordId};
//! use hil::{Script, Store, Table};
//! use serde_json::json;
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! let rules = Script::parse(
//!     "load crm from 'crm.csv' key id;
//!      create link Same from crm a, crm b block by email match using by_email: a.email = b.email;
//!      create entity Person from Same;
//!      insert into Golden select entity_id, resolve(name, longest) fuse from Person fuse by (entity_id);",
//! )?;
//! let first = Table::from_records("crm", [json!({"id": "c1", "name": "A. Quill", "email": "ada@example.org"})])?;
//! let (store, _) = Store::create(folder, rules.job().input_table("crm", &first))?;
//!
//! let found = store.search("crm", &json!({"email": "ada@example.org"}))?;
//! assert_eq!(found.matches[0].entity_id, 1);
//!
//! let applied = store.upsert_records("crm", [json!({"id": "c2", "name": "Ada Quill", "email": "ada@example.org"})])?;
//! assert_eq!(applied.events[0].kind, EventKind::Changed);
//! assert_eq!(store.entity_of(&RecordId::new("crm", "c1"))?.golden["name"], "Ada Quill");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod applied;
mod found;
mod options;
mod reading;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub use applied::Applied;
pub use found::Found;
use hil_lang::Sources;
pub use hil_master_data::{
    Correction, Decision, Entity, Event, EventKind, Joined, Match, Member, Origin, Reason, Receipt, RecordId, Related,
    SourceInfo, Status, Trigger, Weight,
};
use hil_master_data::{Missing, Rows};
use hil_runner::{Finished, Progress};
pub use options::StoreOptions;
use serde::Serialize;

use crate::packs::PACKS;
use crate::{Cancellation, Error, Job, Message, Outcome, Result, Table};

/// An open store. Its clones are handles to the same one, for any thread; the last to be dropped closes it.
///
/// A change is whole or absent, and is on disk when its call returns. Changes take turns, and reads go on meanwhile.
/// Every call can fail with [`ErrorKind::Storage`](crate::ErrorKind::Storage), and one that names something that the
/// store lacks fails with [`ErrorKind::NotFound`](crate::ErrorKind::NotFound).
#[derive(Clone)]
pub struct Store {
    inner: hil_master_data::Store,
    missing: Missing,
    has_related: bool,
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}

impl Store {
    fn new(inner: hil_master_data::Store) -> Self {
        Self { inner, missing: Missing::Keep, has_related: false }
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut store = self.clone();
        change(&mut store);
        store
    }

    /// Makes a store from a job's rules, and loads their inputs. It keeps the job's functions and threads.
    ///
    /// # Errors
    /// If `folder` has anything in it, a source has no key, or the rules cannot be kept up one record at a time.
    pub fn create(folder: impl AsRef<Path>, job: Job) -> Result<(Self, Applied)> {
        Self::create_with(folder.as_ref(), &job.script.inner, &job.inner)
    }

    pub(crate) fn create_with(
        folder: &Path,
        script: &hil_transform::Script,
        job: &hil_runner::Job,
    ) -> Result<(Self, Applied)> {
        let created = hil_master_data::Store::create(folder, script, job, PACKS);
        created.map(|(store, applied)| (Self::new(store), Applied::new(applied))).map_err(Error::of_store)
    }

    /// As [`StoreOptions::open`], with no options.
    ///
    /// # Errors
    /// If there is no store in `folder`, it is open already and not served, or a later version wrote it.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        StoreOptions::new().open(folder)
    }

    /// A handle whose calls end with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) once `cancellation` is used.
    #[must_use]
    pub fn with_cancellation(&self, cancellation: &Cancellation) -> Self {
        self.with(|store| store.inner.job.memory = store.inner.job.memory.clone().until(cancellation))
    }

    /// A handle whose longer calls tell `listener` each stage that they turn to. It must not call the store.
    #[must_use]
    pub fn with_activity(&self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.with(|store| store.inner.job.activity = Some(Progress(Arc::new(listener))))
    }

    /// A handle whose changes are recorded as made by this person or program.
    #[must_use]
    pub fn by(&self, name: impl Into<String>) -> Self {
        self.with(|store| store.inner.author.by = Some(name.into()))
    }

    /// A handle whose changes are recorded with this reason.
    #[must_use]
    pub fn reason(&self, reason: impl Into<String>) -> Self {
        self.with(|store| store.inner.author.reason = Some(reason.into()))
    }

    /// A handle whose changes give what they would do, and do nothing.
    #[must_use]
    pub fn dry_run(&self, is_dry_run: bool) -> Self {
        self.with(|store| store.inner.is_dry_run = is_dry_run)
    }

    /// A handle whose upserts also delete the source's records that they are not given. They refuse to delete more than
    /// a fifth of them, unless that is forced.
    #[must_use]
    pub fn snapshot(&self, force: bool) -> Self {
        self.with(|store| store.missing = if force { Missing::DeleteAny } else { Missing::Delete })
    }

    /// A handle whose decisions fail with [`ErrorKind::Conflict`](crate::ErrorKind::Conflict) if one of their records has
    /// been replaced since the store had this [cursor](Status::cursor).
    #[must_use]
    pub fn seen_at(&self, cursor: u64) -> Self {
        self.with(|store| store.inner.seen_at = Some(cursor))
    }

    /// A handle whose [tables](Self::tables) and exports also have `related` and, for people, `households`.
    #[must_use]
    pub fn related(&self, is_wanted: bool) -> Self {
        self.with(|store| store.has_related = is_wanted)
    }

    /// Adds records to a source. One whose key is known replaces that record whole.
    ///
    /// # Errors
    /// If a key is null or comes twice, or a column is not one of the source's. Nothing has then been changed.
    pub fn upsert(&self, source: &str, records: &Table) -> Result<Applied> {
        Applied::of(self.inner.upsert(
            source,
            Rows::Table(&records.rows(), &format!("`{}`", records.name())),
            self.missing,
        ))
    }

    /// As [`Self::upsert`], with what [`Table::from_records`] takes.
    ///
    /// # Errors
    /// Those of both.
    pub fn upsert_records<T: Serialize>(&self, source: &str, records: impl IntoIterator<Item = T>) -> Result<Applied> {
        self.upsert(source, &Table::from_records(source, records)?)
    }

    /// As [`Self::upsert`], with whatever `load` can read. The options of the source's `load` apply to a file of its kind.
    ///
    /// # Errors
    /// Also if a row cannot be read.
    pub fn upsert_file(&self, source: &str, path: impl AsRef<Path>) -> Result<Applied> {
        Applied::of(self.inner.upsert(source, Rows::File(path.as_ref()), self.missing))
    }

    /// Removes records. An entity that they held together falls apart.
    ///
    /// # Errors
    /// If a key is unknown. Nothing has then been changed.
    pub fn delete(&self, source: &str, keys: impl IntoIterator<Item = impl Into<String>>) -> Result<Applied> {
        Applied::of(self.inner.delete(source, keys.into_iter().map(Into::into).collect()))
    }

    /// Records that two records are the `same`, or are not. That outranks every rule.
    ///
    /// # Errors
    /// [`ErrorKind::Conflict`](crate::ErrorKind::Conflict), naming the decisions that it contradicts.
    pub fn decide(&self, a: &RecordId, b: &RecordId, same: bool) -> Result<Applied> {
        Applied::of(self.inner.decide(&[[a, b]], Some(same), None))
    }

    /// Takes back the decision on two records, even if they have been deleted.
    ///
    /// # Errors
    /// If there is none.
    pub fn undo(&self, a: &RecordId, b: &RecordId) -> Result<Applied> {
        Applied::of(self.inner.decide(&[[a, b]], None, None))
    }

    /// Decides that a record is different from each of the others in its entity, which keep the id.
    ///
    /// # Errors
    /// If it is alone, or that contradicts a decision.
    pub fn split(&self, record: &RecordId) -> Result<Applied> {
        Applied::of(self.inner.split(record))
    }

    /// Overrides golden values, each given as a column and a text. An empty text leaves the column empty. Matching is not affected.
    ///
    /// # Errors
    /// If the golden record has no such column, or one cannot hold its value.
    pub fn set(
        &self,
        id: u64,
        values: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Applied> {
        let values: Vec<_> = values.into_iter().map(|(column, value)| (column.into(), value.into())).collect();
        Applied::of(self.inner.set(id, &values))
    }

    /// Leaves corrected columns to the rules again.
    ///
    /// # Errors
    /// If one has no correction.
    pub fn unset(&self, id: u64, columns: impl IntoIterator<Item = impl Into<String>>) -> Result<Applied> {
        Applied::of(self.inner.unset(id, &columns.into_iter().map(Into::into).collect::<Vec<_>>()))
    }

    /// Removes an entity's records, corrections, decisions and reasons from every file of the store, which it rewrites.
    /// Later upserts skip its keys, until those are [lifted](Self::lift).
    ///
    /// # Errors
    /// If it has been erased already, or the disk has no room for a second copy of the store.
    pub fn erase(&self, id: u64) -> Result<(Receipt, Applied)> {
        self.inner.erase(id).map(|(receipt, applied)| (receipt, Applied::new(applied))).map_err(Error::of_store)
    }

    /// As [`Self::parse_id`], but a record that has been deleted stands for the entity that it was last in.
    ///
    /// # Errors
    /// If the store has never had such a record.
    pub fn id_to_erase(&self, text: &str) -> Result<u64> {
        self.inner.id_to_erase(text).map_err(Error::of_store)
    }

    /// Lets upserts take the keys of erased records again.
    ///
    /// # Errors
    /// If one has not been erased. Nothing has then been changed.
    pub fn lift(&self, records: &[RecordId]) -> Result<Applied> {
        Applied::of(self.inner.lift(records))
    }

    /// The record that `source:key` names, where either may have a colon in it. It need not be in the store.
    ///
    /// # Errors
    /// If the text has no colon.
    pub fn parse_record(&self, text: &str) -> Result<RecordId> {
        self.inner.parse_record(text).map_err(Error::of_store)
    }

    /// An entity's id, from its digits or from `source:key` of one of its records.
    ///
    /// # Errors
    /// If the text is neither, or there is no such record.
    pub fn parse_id(&self, text: &str) -> Result<u64> {
        self.inner.parse_id(text).map_err(Error::of_store)
    }

    /// The entity that has this id, or that it has been merged into.
    ///
    /// # Errors
    /// If the id was never given out, or its entity has no records left.
    pub fn get(&self, id: u64) -> Result<Entity> {
        self.inner.get(id).map_err(Error::of_store)
    }

    /// The entity that a record is in.
    ///
    /// # Errors
    /// If there is no such record, or the rules leave it out.
    pub fn entity_of(&self, record: &RecordId) -> Result<Entity> {
        self.inner.entity_of(record).map_err(Error::of_store)
    }

    /// The entities with a record that a rule would link to this one of `source`. It needs no key, and is not stored.
    ///
    /// # Errors
    /// If it is not an object of that source's columns.
    pub fn search<T: Serialize + ?Sized>(&self, source: &str, record: &T) -> Result<Found> {
        let record = Table::from_records(source, [record])?.rows();
        let (matches, warnings) =
            self.inner.search(source, Rows::Table(&record, "the search")).map_err(Error::of_store)?;
        Ok(Found {
            matches,
            warnings: warnings.iter().map(|warning| Message::new(warning, &Sources::default())).collect(),
        })
    }

    /// The change feed: up to `limit` events after the cursor `after`, oldest first. From 0 it has every entity.
    ///
    /// # Errors
    /// Only those of any call.
    pub fn changes(&self, after: u64, limit: usize) -> Result<Vec<Event>> {
        self.inner.changes(after, limit).map_err(Error::of_store)
    }

    /// Every decision, in the order of their records.
    ///
    /// # Errors
    /// Only those of any call.
    pub fn decisions(&self) -> Result<Vec<Decision>> {
        self.inner.decisions().map_err(Error::of_store)
    }

    /// Its sources, its counts and its latest cursor.
    ///
    /// # Errors
    /// Only those of any call.
    pub fn status(&self) -> Result<Status> {
        self.inner.status().map_err(Error::of_store)
    }

    /// `golden`, `clusters`, `links`, `review`, `lineage` and `decisions`, and the rules' other outputs that follow from the
    /// entities, as of one moment, from [`Outcome::table`].
    ///
    /// # Errors
    /// Only those of any call.
    pub fn tables(&self) -> Result<Outcome> {
        let (tables, warnings) = self.inner.tables(self.has_related).map_err(Error::of_store)?;
        Ok(Outcome::new(Finished { tables, warnings, ..Finished::default() }, &Sources::default(), None, Vec::new()))
    }

    /// A handle whose [exports](Self::export) and [`Self::upsert_file_with`] are as [`Job::escape_formulas`] says.
    #[must_use]
    pub fn escape_formulas(&self, escapes: bool) -> Self {
        self.with(|store| store.inner.job.escaping = crate::job::escaping(escapes))
    }

    /// Writes the same [tables](Self::tables) to files in `folder`, in the format of an `extension` such as `csv`.
    ///
    /// # Errors
    /// If a file cannot be written, or one that is in the way is not from an earlier export. None has then been replaced.
    pub fn export(&self, folder: impl AsRef<Path>, extension: &str) -> Result<Outcome> {
        let (stored, warnings) =
            self.inner.export(folder.as_ref(), extension, self.has_related).map_err(Error::of_store)?;
        Ok(Outcome::new(Finished { stored, warnings, ..Finished::default() }, &Sources::default(), None, Vec::new()))
    }

    /// Writes the whole store to a file for [`StoreOptions::restore`], compressed if its name ends in `.gz` or `.zst`.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn dump(&self, file: impl AsRef<Path>) -> Result<()> {
        self.inner.dump(file.as_ref()).map(drop).map_err(Error::of_store)
    }

    /// As [`Self::dump`], to any writer, and not compressed.
    ///
    /// # Errors
    /// Those of `out`.
    pub fn dump_to(&self, out: impl std::io::Write + Send) -> Result<()> {
        self.inner.dump_to(out).map(drop).map_err(Error::of_store)
    }

    /// For the command line, which says what the dump has, whatever has changed since.
    pub(crate) fn dump_with_status(&self, file: &Path) -> Result<Status> {
        let dumped = if file == Path::new("-") { self.inner.dump_to(std::io::stdout()) } else { self.inner.dump(file) };
        dumped.map_err(Error::of_store)
    }

    /// Resolves all records again, with fresh statistics. Ids, history and decisions are kept.
    ///
    /// # Errors
    /// If the rules fail on the records as they are now. The store is then as it was.
    pub fn rebuild(&self) -> Result<Applied> {
        Applied::of(self.inner.rebuild(None))
    }

    /// As [`Self::rebuild`], by new rules. Sources keep their records, and a new one is read. The job's input
    /// for a source is upserted, and gives it that input's columns. Params that the job leaves out stay as they were.
    ///
    /// The job's functions join the store's, and its listener and cancellation are the ones that count.
    ///
    /// # Errors
    /// Also if the rules drop a source that has records, or change its key.
    pub fn rebuild_with(&self, job: Job) -> Result<Applied> {
        let (Job { script, inner, .. }, mut store) = (job, self.inner.clone());
        let functions = [store.job.functions, inner.functions].concat();
        store.job = hil_runner::Job { functions, threads: inner.threads.or(store.job.threads), ..inner };
        Applied::of(store.rebuild(Some(&script.inner)))
    }

    /// Checks the indexes, ids and entities against a fresh resolution of the records.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`](crate::ErrorKind::Storage), with the first thing that differs.
    pub fn verify(&self) -> Result<Status> {
        self.inner.verify().map_err(Error::of_store)
    }
}
