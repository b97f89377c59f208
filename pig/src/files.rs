//! The rows that come from outside a plan: what loaders read, and what `STREAM` gives.

use std::cell::RefCell;
use std::rc::Rc;

use hil_columns::{Batch, Memory};
use hil_lang::Diagnostic;
use hil_storage::{Location, ReadOptions, ReadSet, Table};
use hil_transform::failure::Result;

/// The files of a job.
pub trait Files {
    /// They are read only once, even if they are asked for again.
    fn tables(&self, locations: &[Location], options: &ReadOptions) -> Result<Vec<Table>>;
    /// No output may replace them.
    fn note_read(&self, locations: &[Location], options: &ReadOptions);
    fn read_set(&self) -> ReadSet;
    fn memory(&self) -> &Memory;
}

/// Takes the batches of the node's input, if it has one, and what takes its warnings.
pub(crate) type Read = dyn Fn(&dyn Files, &[Batch], &dyn Fn(Diagnostic)) -> Result<Vec<Batch>>;

/// What each [`Input::Pig`](hil_transform::plan::Input::Pig) of a plan stands for.
#[derive(Default)]
pub struct Reads(RefCell<Vec<(String, Rc<Read>)>>);

impl Reads {
    /// A script that is compiled again gets the same numbers for the same names.
    pub(crate) fn add(&self, name: String, read: Rc<Read>) -> usize {
        let mut reads = self.0.borrow_mut();
        let number = reads.iter().position(|(known, _)| *known == name).unwrap_or(reads.len());
        let replaced = number..reads.len().min(number + 1);
        reads.splice(replaced, [(name, read)]);
        number
    }

    pub fn run(
        &self,
        number: usize,
        files: &dyn Files,
        input: &[Batch],
        warn: &dyn Fn(Diagnostic),
    ) -> Result<Vec<Batch>> {
        let read = self.0.borrow()[number].1.clone();
        read(files, input, warn)
    }
}
