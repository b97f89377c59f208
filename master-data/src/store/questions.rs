//! What can be asked of a store.

use std::io::{self, Write};
use std::path::Path;
use std::sync::PoisonError;

use hil_lang::Diagnostic;
use hil_runner::comparison::PairComparison;
use hil_runner::{Output, Stored};
use hil_storage::{Access, Staging, Table};

use super::{Rows, Store};
use crate::snapshot::Snapshot;
use crate::view::View;
use crate::{Candidate, Decision, Entity, Error, Event, Match, RecordId, Result, Status, dump, export, verify};

impl Store {
    pub fn status(&self) -> Result<Status> {
        self.read(|view| view.status())
    }

    pub fn get(&self, id: u64) -> Result<Entity> {
        self.read(|view| view.entity(id, &self.job.memory))
    }

    pub fn entity_of(&self, record: &RecordId) -> Result<Entity> {
        self.read(|view| view.entity(view.member(record)?.1, &self.job.memory))
    }

    pub fn search(&self, source: &str, record: &Table) -> Result<(Vec<Match>, Vec<Diagnostic>)> {
        self.with_row(source, record, |view, source, row| view.search(source, row, &self.job.memory))
    }

    /// The best `count` entities for a record, whether or not a rule would link it to them.
    pub fn look_up(&self, source: &str, record: &Table, count: usize) -> Result<Vec<Candidate>> {
        self.with_row(source, record, |view, source, row| view.look_up(source, row, count, &self.job.memory))
    }

    fn with_row<T: Send>(
        &self,
        source: &str,
        record: &Table,
        ask: impl FnOnce(&View, usize, &str) -> Result<T> + Send,
    ) -> Result<T> {
        self.read(|view| {
            let source = view.compiled.source(source)?;
            match &self.conform(&view, source, Rows::Table(record, "the search"), false)?.0[..] {
                [(_, row)] => ask(&view, source, row),
                _ => Err(Diagnostic::error("a search is for one record, with at least one column").into()),
            }
        })
    }

    /// The records of a source that are in an entity, and the entity of each.
    pub fn rows_of(&self, source: &str) -> Result<(Output, Vec<u64>)> {
        self.read(|view| view.rows_of(view.compiled.source(source)?, &self.job.memory))
    }

    pub fn golden_columns(&self) -> Result<Vec<String>> {
        self.read(|view| {
            Ok(view.compiled.rules.golden_schema().fields().iter().map(|field| field.name().clone()).collect())
        })
    }

    pub fn compare(&self, [a, b]: [&RecordId; 2]) -> Result<PairComparison> {
        self.read(|view| {
            let mut records = [view.member(a)?.0, view.member(b)?.0];
            view.compiled.sort(&mut records);
            let places = if view.compiled.id(&records[0]) == *a { [0, 1] } else { [1, 0] };
            Ok(view.compiled.prepare(&records, &self.job.memory)?.compare(places)?)
        })
    }

    pub fn decisions(&self) -> Result<Vec<Decision>> {
        self.read(|view| view.decisions())
    }

    pub fn changes(&self, after: u64, limit: usize) -> Result<Vec<Event>> {
        self.read(|view| view.changes(after, limit))
    }

    pub fn tables(&self) -> Result<Vec<Output>> {
        self.read(|view| {
            self.job.announce("reading");
            let snapshot = Snapshot::of_present(&view, &self.job.memory)?;
            self.job.announce("fusing");
            export::tables(view.compiled, &snapshot, &self.job.memory)
        })
    }

    /// The files, and warnings.
    pub fn export(&self, folder: &Path, extension: &str) -> Result<(Vec<Stored>, Vec<Diagnostic>)> {
        let tables = self.tables()?;
        self.shared.pool.run(|| export::write(&tables, folder, extension, &self.job))
    }

    pub fn dump(&self, file: &Path) -> Result<()> {
        self.shared.folder.lock().unwrap_or_else(PoisonError::into_inner).refuse_own(file).map_err(Error::of_file)?;
        dump::check_replaceable(file)?;
        self.dump_with(|write| {
            let mut staging = Staging::new(Access::private());
            staging.stage_with(file, write).and_then(|()| staging.commit()).map_err(Error::of_file)
        })
    }

    pub fn dump_to(&self, mut out: impl Write + Send) -> Result<()> {
        self.dump_with(|write| write(&mut out).map_err(|cause| Error::of_file(cause.into())))
    }

    fn dump_with(
        &self,
        deliver: impl FnOnce(&dyn Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> + Send,
    ) -> Result<()> {
        self.read(|view| {
            self.job.announce("reading");
            let snapshot = Snapshot::read(&view, &self.job.memory)?;
            self.job.announce("writing");
            deliver(&|out| dump::write(&mut io::BufWriter::new(out), &view.compiled.model, &snapshot, &self.job.memory))
        })
    }

    pub fn verify(&self) -> Result<Status> {
        self.read(|view| verify::verify(&view, &self.job).and_then(|()| view.status()))
    }
}
