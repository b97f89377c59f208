//! What a run gives back.

use pyo3::prelude::*;

use crate::errors;
use crate::table::Table;

#[pyclass(frozen, module = "hil._native")]
pub struct Outcome {
    outcome: hil::Outcome,
    #[pyo3(get)]
    rules: Option<String>,
}

impl Outcome {
    /// `script` is the one that ran, unless the run wrote its own.
    pub fn new(outcome: hil::Outcome, script: Option<&hil::Script>) -> Self {
        let rules = outcome.rules_with_weights().or(script.map(hil::Script::text)).map(str::to_owned);
        Self { outcome, rules }
    }
}

#[pymethods]
impl Outcome {
    fn table(&self, name: &str) -> Option<Table> {
        self.outcome.table(name).cloned().map(Table)
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.outcome.tables().iter().map(hil::Table::name).collect()
    }

    #[getter]
    fn dumps(&self) -> Vec<Table> {
        self.outcome.dumps().iter().cloned().map(Table).collect()
    }

    #[getter]
    fn report(&self) -> Option<&str> {
        self.outcome.report()
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        errors::warnings(self.outcome.warnings())
    }
}
