//! A table of clusters, of true entities or of labelled pairs.

use std::path::Path;

use foldhash::{HashMap, HashMapExt};
use hil::arrow::array::{AsArray, RecordBatch};
use hil::arrow::compute::{cast, concat_batches};
use hil::arrow::datatypes::DataType;
use hil_lang::names::find_columns;
use hil_storage::render::Renderer;
use hil_transform::RecordId;
use hil_workbench::text::gist;

use crate::cli::Fault;

/// The first row of a key, and a number for its entity.
pub struct Place {
    pub row: usize,
    pub entity: usize,
}

pub struct File<'a> {
    path: &'a Path,
    rows: RecordBatch,
}

impl<'a> File<'a> {
    pub fn new(outcome: &hil::Outcome, name: &str, path: &'a Path) -> Result<Self, Fault> {
        let table = outcome.table(name).ok_or_else(|| Fault::Other(format!("{} was not read", path.display())))?;
        Ok(Self {
            path,
            rows: concat_batches(&table.schema(), &table.batches()?)
                .map_err(|error| Fault::Other(error.to_string()))?,
        })
    }

    pub fn fault(&self, problem: impl std::fmt::Display) -> Fault {
        Fault::Other(format!("{}: {problem}", self.path.display()))
    }

    fn place(&self, name: &str) -> Option<usize> {
        find_columns(name, self.rows.schema_ref().fields().iter().map(|field| field.name().as_str())).first().copied()
    }

    pub fn has(&self, name: &str) -> bool {
        self.place(name).is_some()
    }

    /// The first of `names` that is a column, as text.
    pub fn cells_of(&self, names: &[&str]) -> Result<Vec<Option<String>>, Fault> {
        let place = names.iter().find_map(|name| self.place(name));
        let place = place.ok_or_else(|| self.fault(format_args!("there is no column `{}`", names.join("` or `"))))?;
        let texts = cast(self.rows.column(place), &DataType::Utf8).map_err(|error| self.fault(error))?;
        Ok(texts.as_string::<i32>().iter().map(|text| text.map(str::to_owned)).collect())
    }

    /// The same, where no cell may be empty.
    pub fn column(&self, names: &[&str]) -> Result<Vec<String>, Fault> {
        let name = names.iter().find(|name| self.has(name)).unwrap_or(&"");
        let cell = |(text, row): (Option<String>, usize)| {
            text.ok_or_else(|| self.fault(format_args!("row {row} has no `{name}`")))
        };
        self.cells_of(names)?.into_iter().zip(1..).map(cell).collect()
    }

    /// Each `source:key`, if the file has both.
    pub fn qualified_keys(&self) -> Option<Vec<String>> {
        let (sources, keys) = (self.column(&["_source"]).ok()?, self.column(&["_key"]).ok()?);
        Some(sources.iter().zip(keys).map(|(source, key)| format!("{source}:{key}")).collect())
    }

    /// The name and the value of each filled cell of a row.
    fn cells(&self, row: usize) -> Vec<(&str, String)> {
        let columns = self.rows.schema_ref().fields().iter().zip(self.rows.columns());
        let text = |column| Some(Renderer::new(column).text(row, &mut String::new())?.to_owned());
        columns.filter_map(|(field, column)| Some((field.name().as_str(), text(column.as_ref())?))).collect()
    }

    pub fn record(&self, row: usize) -> Option<RecordId> {
        let cells = self.cells(row);
        let [source, key] = ["_source", "_key"].map(|wanted| cells.iter().find(|(name, _)| *name == wanted));
        Some(RecordId::new(&source?.1, &key?.1))
    }

    pub fn gist(&self, row: usize) -> String {
        let cells = self.cells(row);
        let key = ["_key", "id"].iter().find_map(|key| Some(cells.iter().find(|(name, _)| name == key)?.1.clone()));
        let own =
            cells.iter().filter(|(name, text)| !["entity_id", "_source"].contains(name) && Some(text) != key.as_ref());
        gist(own.map(|(_, text)| text.as_str()))
    }

    pub fn entities(&self, keys: Vec<String>, entities: Vec<String>) -> Result<HashMap<String, Place>, Fault> {
        let (mut numbers, mut by_key) = (HashMap::new(), HashMap::new());
        for (row, (key, entity)) in keys.into_iter().zip(entities).enumerate() {
            let next = numbers.len();
            let number = *numbers.entry(entity).or_insert(next);
            if by_key.entry(key.clone()).or_insert(Place { row, entity: number }).entity != number {
                return Err(self.fault(format_args!("the key '{key}' is in two entities; where sources share keys, the truth names records as `source:key`")));
            }
        }
        Ok(by_key)
    }
}
