//! What can be asked of a store.

use std::io::{self, Write};
use std::path::Path;

use hil_columns::Memory;
use hil_lang::Diagnostic;
use hil_runner::comparison::PairComparison;
use hil_runner::{Output, Stored};
use hil_storage::{Access, Staging, Table};
use itertools::Itertools;

use super::{Rows, Store};
use crate::present::Present;
use crate::view::View;
use crate::{Candidate, Decision, Entity, Error, Event, Match, RecordId, Result, Status, dump, export, verify};

/// Past so many events, it is quicker to read all entities than those that have changed.
const MOST_FOLLOWED: u64 = 5_000;

/// Says which state of a store some tables show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    model: u64,
    cursor: u64,
}

pub struct ReviewUpdate {
    pub stamp: Stamp,
    /// The ids, live or not, that the tables are about. `None` if they are the whole store's.
    pub changed: Option<Vec<u64>>,
    /// `clusters`, `links` and `review`.
    pub tables: [Output; 3],
}

impl Store {
    pub fn status(&self) -> Result<Status> {
        self.peek(|view| view.status())
    }

    /// A few records need no limit.
    fn small_memory(&self) -> Memory {
        Memory::default().until(self.job.memory.cancellation())
    }

    pub fn get(&self, id: u64) -> Result<Entity> {
        self.read(|view| view.entity(id, &self.small_memory()))
    }

    pub fn entity_of(&self, record: &RecordId) -> Result<Entity> {
        self.read(|view| view.entity(view.member(record)?.1, &self.small_memory()))
    }

    /// From `source:key`.
    pub fn parse_record(&self, text: &str) -> Result<RecordId> {
        self.peek(|view| view.compiled.parse_record(text))
    }

    /// An entity's id, from that or from `source:key` of one of its records.
    pub fn parse_id(&self, text: &str) -> Result<u64> {
        text.parse().or_else(|_| self.peek(|view| Ok(view.member(&view.compiled.parse_record(text)?)?.1)))
    }

    /// The same, but a record that has been deleted stands for the entity that it was last in.
    pub fn id_to_erase(&self, text: &str) -> Result<u64> {
        self.parse_id(text).or_else(|error| {
            let record = self.parse_record(text)?;
            self.peek(|view| view.last_entities(&[record.clone()].into()))?.remove(&record).ok_or(error)
        })
    }

    /// The id that it is, or has been merged into.
    pub fn redirected(&self, id: u64) -> Result<u64> {
        self.peek(|view| view.redirected(id, |_| false))
    }

    /// What its files take, unless another process has them.
    pub fn bytes_on_disk(&self) -> Option<u64> {
        self.shared.handle.size()
    }

    pub fn search(&self, source: &str, record: Rows) -> Result<(Vec<Match>, Vec<Diagnostic>)> {
        self.with_row(source, record, |view, source, row| view.search(source, row, &self.small_memory()))
    }

    /// The best `count` entities for a record, whether or not a rule would link it to them.
    pub fn look_up(&self, source: &str, record: &Table, count: usize) -> Result<Vec<Candidate>> {
        self.with_row(source, Rows::Table(record, "the search"), |view, source, row| {
            view.look_up(source, row, count, &self.small_memory())
        })
    }

    fn with_row<T: Send>(
        &self,
        source: &str,
        record: Rows,
        ask: impl FnOnce(&View, usize, &str) -> Result<T> + Send,
    ) -> Result<T> {
        self.read(|view| {
            let source = view.compiled.source(source)?;
            match &self.conform(&view, source, record, false)?.0[..] {
                [(_, row)] => ask(&view, source, row),
                _ => Err(Diagnostic::error("a search is for one record, with at least one column").into()),
            }
        })
    }

    /// The records of a source that are in an entity, and the entity of each.
    pub fn rows_of(&self, source: &str) -> Result<(Output, Vec<u64>)> {
        self.read_all(|view, job| view.rows_of(view.compiled.source(source)?, &job.memory))
    }

    pub fn golden_columns(&self) -> Result<Vec<String>> {
        self.peek(|view| {
            Ok(view.compiled.rules.golden_schema().fields().iter().map(|field| field.name().clone()).collect())
        })
    }

    pub fn compare(&self, [a, b]: [&RecordId; 2]) -> Result<PairComparison> {
        self.read(|view| {
            let mut records = [view.member(a)?.0, view.member(b)?.0];
            view.compiled.sort(&mut records);
            let places = if view.compiled.id(&records[0]) == *a { [0, 1] } else { [1, 0] };
            Ok(view.compiled.prepare(&records, &self.small_memory())?.compare(places)?)
        })
    }

    pub fn decisions(&self) -> Result<Vec<Decision>> {
        self.peek(|view| view.decisions())
    }

    pub fn changes(&self, after: u64, limit: usize) -> Result<Vec<Event>> {
        self.peek(|view| view.changes(after, limit))
    }

    /// `None` if nothing has changed `since`.
    pub fn review_update(&self, since: Option<Stamp>) -> Result<Option<ReviewUpdate>> {
        let (snapshot, compiled) = self.snapshot()?;
        let (view, memory) = (View::new(&compiled, &snapshot), Memory::default());
        let stamp = Stamp { model: snapshot.model.checksum, cursor: view.state()?.cursor };
        let changed =
            match since.filter(|since| since.model == stamp.model && stamp.cursor <= since.cursor + MOST_FOLLOWED) {
                Some(since) if since == stamp => return Ok(None),
                Some(since) => Some(
                    view.changes(since.cursor, usize::MAX)?
                        .iter()
                        .map(|event| event.entity_id)
                        .sorted()
                        .dedup()
                        .collect_vec(),
                ),
                None => None,
            };
        let tables = super::Pool::new(&self.job)?.run(|| {
            let present =
                changed.as_ref().map_or_else(|| Present::read(&view, &memory), |ids| Present::around(&view, ids));
            let is_wanted = |id| changed.as_ref().is_none_or(|ids| ids.binary_search(&id).is_ok());
            export::for_review(&compiled, &present?, is_wanted, &memory)
        })?;
        Ok(Some(ReviewUpdate { stamp, changed, tables }))
    }

    /// And warnings.
    pub fn tables(&self, with_related: bool) -> Result<(Vec<Output>, Vec<Diagnostic>)> {
        self.read_all(|view, job| export::tables(&view, with_related, job))
    }

    /// The files, and warnings.
    pub fn export(&self, folder: &Path, extension: &str, with_related: bool) -> Result<(Vec<Stored>, Vec<Diagnostic>)> {
        self.read_all(|view, job| {
            let (tables, warnings) =
                export::tables(&view, with_related || export::has_related(folder, extension), job)?;
            let (stored, of_files) = export::write(&tables, folder, extension, job)?;
            Ok((stored, [warnings, of_files].concat()))
        })
    }

    /// Gives the status of what it has written.
    pub fn dump(&self, file: &Path) -> Result<Status> {
        hil_storage::store::refuse_own(self.shared.handle.path(), file).map_err(Error::of_file)?;
        dump::check_replaceable(file)?;
        self.dump_with(|write| {
            let (mut staging, mut outcome) = (Staging::new(Access::private()), Ok(()));
            let staged = staging.stage_with(file, |out| {
                outcome = write(out);
                outcome
                    .as_ref()
                    .map_err(|error| io::Error::other(error.diagnostics.iter().map(|own| &own.message).join(", ")))
                    .copied()
            });
            match outcome {
                // That of the file is told with its name.
                Err(error) if error.kind != crate::ErrorKind::Input => Err(error),
                _ => staged.and_then(|()| staging.commit()).map_err(Error::of_file),
            }
        })
    }

    pub fn dump_to(&self, mut out: impl Write + Send) -> Result<Status> {
        self.dump_with(|write| write(&mut out))
    }

    fn dump_with(
        &self,
        deliver: impl FnOnce(&dyn Fn(&mut dyn Write) -> Result<()>) -> Result<()> + Send,
    ) -> Result<Status> {
        self.read_all(|view, job| {
            job.announce("writing");
            deliver(&|out| dump::write(&mut io::BufWriter::with_capacity(1 << 16, out), &view, &job.memory))?;
            view.status()
        })
    }

    pub fn verify(&self) -> Result<Status> {
        self.read_all(|view, job| verify::verify(&view, job).and_then(|()| view.status()))
    }
}
