//! The entity store. Its answers go as JSON, in the forms of the command line and of HTTP.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use hil::store::{Applied, RecordId, StoreOptions};
use hil::{Cancellation, Dedup, Job};
use pyo3::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::errors::{self, InputError};
use crate::functions::{Calls, Declared};
use crate::jobs::{Rules, Sources};
use crate::outcome::Outcome;
use crate::table::Rows;
use crate::waiting::wait;

/// JSON, and warnings.
type Answer = (String, Vec<String>);

/// A source and a key.
type Record = (String, String);

/// How a change is to be made.
#[derive(FromPyObject)]
pub struct Change {
    by: Option<String>,
    reason: Option<String>,
    dry_run: bool,
    snapshot: bool,
    force: bool,
}

impl Change {
    fn on(&self, store: &hil::Store) -> hil::Store {
        let store = self.by.iter().fold(store.dry_run(self.dry_run), |store, by| store.by(by));
        let store = self.reason.iter().fold(store, |store, reason| store.reason(reason));
        if self.snapshot { store.snapshot(self.force) } else { store }
    }
}

#[derive(FromPyObject)]
pub enum Which {
    Id(u64),
    Record(Record),
}

impl Which {
    fn id(self, store: &hil::Store) -> hil::Result<u64> {
        match self {
            Self::Id(id) => Ok(id),
            Self::Record(record) => Ok(store.entity_of(&record_id(record))?.entity_id),
        }
    }
}

fn record_id((source, key): Record) -> RecordId {
    RecordId::new(source, key)
}

#[pyclass(frozen, module = "hil._native")]
pub struct Store {
    /// `None` once it is closed.
    open: Mutex<Option<hil::Store>>,
    calls: Calls,
}

#[pymethods]
impl Store {
    /// Opens `folder`, after restoring `dump` into it if there is one.
    #[new]
    fn new(
        py: Python<'_>,
        folder: PathBuf,
        dump: Option<PathBuf>,
        functions: Vec<Declared>,
        threads: Option<NonZeroUsize>,
        memory: Option<u64>,
    ) -> PyResult<Self> {
        let calls = Calls::default();
        let options = calls.functions(functions).into_iter().fold(StoreOptions::new(), StoreOptions::function);
        let options = threads.into_iter().fold(options, StoreOptions::threads);
        let options = memory.into_iter().fold(options, StoreOptions::memory);
        let store = wait(py, &calls, |cancellation| match dump {
            Some(dump) => options.cancellation(cancellation).restore(dump, folder),
            None => options.open(folder),
        })?;
        Ok(Self { open: Mutex::new(Some(store)), calls })
    }

    #[staticmethod]
    fn create(
        py: Python<'_>,
        folder: PathBuf,
        rules: Rules,
        functions: Vec<Declared>,
        threads: Option<NonZeroUsize>,
        memory: Option<u64>,
    ) -> PyResult<(Self, Vec<String>)> {
        let calls = Calls::default();
        let functions = calls.functions(functions);
        let (store, applied) = wait(py, &calls, |cancellation| {
            let script = rules.script()?;
            let job = threads.into_iter().fold(rules.job(&script, functions), Job::threads);
            hil::Store::create(folder, memory.into_iter().fold(job, Job::memory).cancellation(cancellation))
        })?;
        Ok((Self { open: Mutex::new(Some(store)), calls }, errors::warnings(&applied.warnings)))
    }

    #[staticmethod]
    fn from_reference(
        py: Python<'_>,
        folder: PathBuf,
        reference: Sources,
        key: Option<String>,
        threads: Option<NonZeroUsize>,
    ) -> PyResult<(Self, Vec<String>)> {
        let [source] =
            <[_; 1]>::try_from(reference.each()).map_err(|_| InputError::new_err("a reference is one table"))?;
        let learner = key.into_iter().fold(reference.read_by(Dedup::reference(source)), Dedup::key);
        let (calls, learner) = (Calls::default(), threads.into_iter().fold(learner, Dedup::threads));
        let (store, applied) =
            wait(py, &calls, |cancellation| learner.cancellation(cancellation).create_store(folder))?;
        Ok((Self { open: Mutex::new(Some(store)), calls }, errors::warnings(&applied.warnings)))
    }

    fn close(&self, py: Python<'_>) {
        let store = self.open.lock().unwrap_or_else(PoisonError::into_inner).take();
        py.detach(|| drop(store));
    }

    fn upsert(
        &self,
        py: Python<'_>,
        source: &str,
        rows: Rows,
        options: Vec<(String, String)>,
        change: Change,
    ) -> PyResult<Answer> {
        let options: Vec<_> = options.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        self.change(py, &change, |store| match &rows {
            Rows::Table(table) => store.upsert(source, &table.get().0),
            Rows::Path(path) => store.upsert_file_with(source, path, &options),
        })
    }

    fn upsert_records(&self, py: Python<'_>, source: &str, records: &str, change: Change) -> PyResult<Answer> {
        let records: Vec<Value> = serde_json::from_str(records).map_err(unreadable)?;
        self.change(py, &change, |store| store.upsert_records(source, records))
    }

    fn delete(&self, py: Python<'_>, source: &str, keys: Vec<String>, change: Change) -> PyResult<Answer> {
        self.change(py, &change, |store| store.delete(source, keys))
    }

    /// With no verdict, it undoes the decision.
    fn decide(&self, py: Python<'_>, a: Record, b: Record, same: Option<bool>, change: Change) -> PyResult<Answer> {
        let (a, b) = (record_id(a), record_id(b));
        self.change(py, &change, |store| same.map_or_else(|| store.undo(&a, &b), |same| store.decide(&a, &b, same)))
    }

    fn split(&self, py: Python<'_>, record: Record, change: Change) -> PyResult<Answer> {
        self.change(py, &change, |store| store.split(&record_id(record)))
    }

    fn set(&self, py: Python<'_>, which: Which, values: Vec<(String, String)>, change: Change) -> PyResult<Answer> {
        self.change(py, &change, |store| store.set(which.id(store)?, values))
    }

    fn unset(&self, py: Python<'_>, which: Which, columns: Vec<String>, change: Change) -> PyResult<Answer> {
        self.change(py, &change, |store| store.unset(which.id(store)?, columns))
    }

    fn erase(&self, py: Python<'_>, which: Which, change: Change) -> PyResult<Answer> {
        let (receipt, applied) = self.call(py, |store, _| {
            let id = match &which {
                Which::Record((source, key)) => store.id_to_erase(&format!("{source}:{key}"))?,
                Which::Id(id) => *id,
            };
            change.on(store).erase(id)
        })?;
        Ok((json!(receipt).to_string(), errors::warnings(&applied.warnings)))
    }

    fn lift(&self, py: Python<'_>, record: Record, change: Change) -> PyResult<Answer> {
        self.change(py, &change, |store| store.lift(&[record_id(record)]))
    }

    fn rebuild(&self, py: Python<'_>, rules: Option<Rules>, change: Change) -> PyResult<Answer> {
        let Some(rules) = rules else { return self.change(py, &change, hil::Store::rebuild) };
        let applied = self.call(py, |store, cancellation| {
            change.on(store).rebuild_with(rules.job(&rules.script()?, Vec::new()).cancellation(cancellation))
        })?;
        Ok(changed(&applied, &change))
    }

    fn get(&self, py: Python<'_>, which: Which) -> PyResult<Answer> {
        self.ask(py, |store| match which {
            Which::Id(id) => store.get(id),
            Which::Record(record) => store.entity_of(&record_id(record)),
        })
    }

    fn search(&self, py: Python<'_>, source: &str, record: &str) -> PyResult<Answer> {
        let record: Value = serde_json::from_str(record).map_err(unreadable)?;
        let found = self.call(py, |store, _| store.search(source, &record))?;
        Ok((json!(found.matches).to_string(), errors::warnings(&found.warnings)))
    }

    fn changes(&self, py: Python<'_>, after: u64, limit: usize) -> PyResult<Answer> {
        self.ask(py, |store| store.changes(after, limit))
    }

    fn decisions(&self, py: Python<'_>) -> PyResult<Answer> {
        self.ask(py, hil::Store::decisions)
    }

    fn status(&self, py: Python<'_>) -> PyResult<Answer> {
        self.ask(py, hil::Store::status)
    }

    fn verify(&self, py: Python<'_>) -> PyResult<Answer> {
        self.ask(py, hil::Store::verify)
    }

    fn tables(&self, py: Python<'_>, related: bool) -> PyResult<Outcome> {
        Ok(Outcome::new(self.call(py, |store, _| store.related(related).tables())?, None))
    }

    fn export(&self, py: Python<'_>, folder: PathBuf, extension: &str, related: bool) -> PyResult<Vec<String>> {
        Ok(errors::warnings(self.call(py, |store, _| store.related(related).export(folder, extension))?.warnings()))
    }

    fn dump(&self, py: Python<'_>, file: PathBuf) -> PyResult<()> {
        self.call(py, |store, _| store.dump(file))
    }
}

impl Store {
    fn call<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&hil::Store, &Cancellation) -> hil::Result<T> + Send,
    ) -> PyResult<T> {
        let store = self.open.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let store = store.ok_or_else(|| InputError::new_err("the store is closed"))?;
        wait(py, &self.calls, move |cancellation| work(&store.with_cancellation(cancellation), cancellation))
    }

    fn ask<T: Serialize>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&hil::Store) -> hil::Result<T> + Send,
    ) -> PyResult<Answer> {
        self.call(py, |store, _| Ok((json!(question(store)?).to_string(), Vec::new())))
    }

    fn change(
        &self,
        py: Python<'_>,
        change: &Change,
        work: impl FnOnce(&hil::Store) -> hil::Result<Applied> + Send,
    ) -> PyResult<Answer> {
        self.call(py, |store, _| Ok(changed(&work(&change.on(store))?, change)))
    }
}

fn changed(applied: &Applied, change: &Change) -> Answer {
    let Applied { added, replaced, unchanged, deleted, skipped, events, warnings, .. } = applied;
    let summary = json!({
        "added": added, "replaced": replaced, "unchanged": unchanged, "deleted": deleted, "skipped": skipped,
        "events": events, "dry_run": change.dry_run,
    });
    (summary.to_string(), errors::warnings(warnings))
}

fn unreadable(cause: serde_json::Error) -> PyErr {
    InputError::new_err(format!("the records cannot be read: {cause}"))
}
