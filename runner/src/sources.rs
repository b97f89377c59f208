//! The sources of a job, each read once: a compiler asks for their columns, and an executor for their rows.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use hil_columns::{Batch, Memory};
use hil_engine::{Inputs, Rows, Step, StepKind};
use hil_lang::Diagnostic;
use hil_pig::{Files, Reads};
use hil_storage::{Location, ReadOptions, ReadSet, Table};
use hil_transform::catalog::{Catalog, SourceRequest, SourceSchema};
use hil_transform::failure::{Failure, Result};
use hil_transform::plan::Input;
use hil_transform::reading::Tally;

use crate::file_cache::FileCache;
use crate::job::Job;
use crate::source::Source;

#[derive(Default)]
pub(crate) struct Sources {
    job: Job,
    by_name: RefCell<BTreeMap<String, Result<Rc<Source>>>>,
    /// Pig's loaders may need the data for its schema.
    pig_files: RefCell<FileCache>,
    pub pig_reads: Reads,
    /// Of [`Input::Decisions`].
    pub decisions: RefCell<Vec<Batch>>,
    read: RefCell<ReadSet>,
    /// One for each that has been read, but for the word lists of packs.
    pub steps: RefCell<Vec<Step>>,
}

impl Sources {
    pub fn new(job: &Job) -> Self {
        Self { job: job.clone(), ..Self::default() }
    }

    /// In the order of their names.
    pub fn all(&self) -> Vec<Rc<Source>> {
        self.by_name.borrow().values().flatten().cloned().collect()
    }

    pub fn has_read(&self, name: &str) -> bool {
        self.by_name.borrow().contains_key(name)
    }

    /// For when a Pig script may have changed its files.
    pub fn forget_pig_files(&self) {
        self.pig_files.take();
    }

    fn read(&self, request: &SourceRequest) -> Result<Rc<Source>> {
        let (started, name) = (Instant::now(), request.name.clone());
        self.job.announce(&name);
        let backend = self.job.backend(&Tally::default());
        let source =
            Source::read(request, &self.job, &*backend, |locations, options| self.note_read(locations, options))?;
        if request.path.as_ref().is_none_or(|path| path.embedded.is_none()) {
            let rows = source.dataset.rows.len();
            self.steps.borrow_mut().push(Step { name, kind: StepKind::Source, rows, elapsed: started.elapsed() });
        }
        Ok(Rc::new(source))
    }
}

impl Catalog for Sources {
    fn open(&self, request: &SourceRequest) -> Result<Rc<SourceSchema>> {
        let mut by_name = self.by_name.borrow_mut();
        Ok(by_name.entry(request.name.clone()).or_insert_with(|| self.read(request)).clone()?.schema.clone())
    }
}

impl Files for Sources {
    fn tables(&self, locations: &[Location], options: &ReadOptions) -> Result<Vec<Table>> {
        self.pig_files.borrow().tables(locations, options, || self.job.read(locations, options))
    }

    fn note_read(&self, locations: &[Location], options: &ReadOptions) {
        self.read.borrow_mut().add(locations, options);
    }

    /// What this job has read so far, and those before it.
    fn read_set(&self) -> ReadSet {
        let mut read = self.job.protected.clone();
        read.extend(&self.read.borrow());
        read
    }

    fn memory(&self) -> &Memory {
        &self.job.memory
    }
}

impl Inputs for Sources {
    fn rows(&self, input: &Input, given: &[Rows], warn: &dyn Fn(Diagnostic)) -> Result<Vec<Batch>> {
        match input {
            Input::Source(name) => match self.by_name.borrow().get(name) {
                Some(Ok(source)) => Ok(source.dataset.rows.batches.clone()),
                _ => Err(Failure::internal(format!("`{name}` has not been read"))),
            },
            Input::Pig(number) => {
                self.pig_reads.run(*number, self, given.first().map_or(&[], |rows| &rows.batches), warn)
            }
            Input::Decisions => Ok(self.decisions.borrow().clone()),
        }
    }
}
