//! Rows in memory: what a run gives back, and what a caller gives it.

use std::sync::Arc;
use std::{fmt, io};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use arrow::error::ArrowError;
use hil_columns::{Batch, batch_len, load_all, with_plain_text};
use hil_lang::{Diagnostic, Sources};
use hil_runner::Output;
use hil_storage::render::Renderer;
use hil_storage::{Escaping, WriteOptions, json};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Message, Result};

/// Rows with named columns. It displays as a table for a terminal.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) output: Output,
    /// Unless its `store` has options of its own.
    pub(crate) escaping: Escaping,
    /// The columns that some of the records it was made from leave out.
    pub(crate) partial_columns: Vec<String>,
}

impl Table {
    pub(crate) fn new(output: Output) -> Self {
        Self { output, escaping: Escaping::default(), partial_columns: Vec::new() }
    }

    /// A table of Arrow batches, of any types. Blank text and NaN count as null. Messages call it `name`.
    ///
    /// # Errors
    /// If a batch does not have the types of `schema`, or a value cannot be converted.
    pub fn from_batches(name: &str, schema: SchemaRef, batches: impl IntoIterator<Item = RecordBatch>) -> Result<Self> {
        let table = hil_runner::imported(name, &schema, &Vec::from_iter(batches));
        table.map(Self::new).map_err(|errors| Error::new(&errors, &Sources::default()))
    }

    /// A table of structs, maps or anything else that serialises as an object. They are read as JSON Lines would be.
    ///
    /// ```
    /// #[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    /// struct City {
    ///     name: String,
    ///     people: Option<u32>,
    /// }
    /// let cities = [City { name: "Leeds".into(), people: Some(812_000) }, City { name: "Ys".into(), people: None }];
    /// assert_eq!(hil::Table::from_records("cities", &cities)?.records::<City>()?, cities);
    /// # Ok::<(), hil::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a record is not an object, or is nested too deeply.
    pub fn from_records<T: Serialize>(name: &str, records: impl IntoIterator<Item = T>) -> Result<Self> {
        let table = json::serialised(records).map_err(|error| Error::of_file(error.in_file(format!("`{name}`"))))?;
        let output = Output { name: name.to_owned(), schema: table.schema, batches: table.batches, options: None };
        Ok(Self { partial_columns: table.partial_columns, ..Self::new(output) })
    }

    /// Each row, deserialised from an object of its columns. Dates are text in ISO 8601, and the cells of a CSV file are text.
    ///
    /// # Errors
    /// If a row does not fit `T`.
    pub fn records<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let mut records = Vec::with_capacity(self.row_count());
        for batch in &self.output.batches {
            let columns = load_all(batch).map_err(|cause| Error::of_file(cause.into()))?;
            for object in json::objects(&self.output.schema, columns).map_err(Error::of_file)? {
                records.push(serde_json::from_str(&object).map_err(|cause| {
                    let (name, row, cause) = (self.name(), records.len() + 1, cause.to_string());
                    let cause = cause.split(" at line ").next().unwrap_or_default();
                    Error::plain(Diagnostic::error(format!("`{name}`, row {row}: {cause}")))
                })?);
            }
        }
        Ok(records)
    }

    pub(crate) fn rows(&self) -> hil_storage::Table {
        let table = hil_storage::Table::new(self.output.schema.clone(), self.output.batches.clone());
        hil_storage::Table { partial_columns: self.partial_columns.clone(), ..table }
    }

    /// The relation, as the rules name it, or the name that it was given.
    pub fn name(&self) -> &str {
        &self.output.name
    }

    /// How many rows there are.
    pub fn row_count(&self) -> usize {
        self.output.batches.iter().map(|batch| batch_len(batch)).sum()
    }

    /// The columns are `Utf8`, `Int64`, `Float64`, `Boolean`, `Date32`, timestamps in microseconds, lists or structs.
    pub fn schema(&self) -> SchemaRef {
        let field =
            |field: &FieldRef| Field::new(field.name(), with_plain_text(field.data_type(), &DataType::Utf8), true);
        Arc::new(Schema::new(self.output.schema.fields().iter().map(field).collect::<Vec<_>>()))
    }

    /// The rows, with the columns of [`Self::schema`].
    ///
    /// # Errors
    /// If one column of one batch holds more text than `Utf8` can.
    pub fn batches(&self) -> Result<Vec<RecordBatch>> {
        let schema = self.schema();
        let convert = |batch: &Batch| {
            let columns = load_all(batch)?;
            let columns = columns.iter().zip(schema.fields()).map(|(column, field)| cast(column, field.data_type()));
            let options = RecordBatchOptions::new().with_row_count(Some(batch_len(batch)));
            RecordBatch::try_new_with_options(schema.clone(), columns.collect::<std::result::Result<_, _>>()?, &options)
        };
        let batches: std::result::Result<_, ArrowError> = self.output.batches.iter().map(convert).collect();
        batches
            .map_err(|cause| Error::plain(Diagnostic::error(format!("`{}` cannot be converted: {cause}", self.name()))))
    }

    /// Whether a `store` into `-` gave this table, and so chose its format.
    pub fn is_stored(&self) -> bool {
        self.output.options.is_some()
    }

    /// Writes CSV with a header, or what the options of its `store` say. Returns any warnings.
    ///
    /// # Errors
    /// Those of `out`.
    pub fn write(&self, mut out: impl io::Write) -> io::Result<Vec<Message>> {
        let Output { schema, batches, options, .. } = &self.output;
        let options = options.clone().unwrap_or(WriteOptions { escaping: self.escaping, ..WriteOptions::default() });
        hil_storage::write(&mut out, schema, batches, &options).map(|()| Vec::new())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // A control character in a cell must not drive the terminal.
        let visible = |text: &str| {
            text.chars()
                .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
                .collect::<String>()
        };
        let batches: Vec<_> = self
            .output
            .batches
            .iter()
            .map(|batch| load_all(batch))
            .collect::<std::result::Result<_, _>>()
            .map_err(|_| fmt::Error)?;
        let column = |(place, field): (usize, &FieldRef)| {
            let cells = batches.iter().flat_map(|columns| {
                let (renderer, mut scratch) = (Renderer::new(&columns[place]), String::new());
                (0..columns[place].len()).map(move |row| renderer.text(row, &mut scratch).map(visible))
            });
            (visible(field.name()), Arc::new(cells.collect::<StringArray>()) as ArrayRef)
        };
        let Ok(texts) = RecordBatch::try_from_iter(self.output.schema.fields().iter().enumerate().map(column)) else {
            return Ok(());
        };
        arrow::util::pretty::pretty_format_batches_with_schema(texts.schema(), &[texts]).map_err(|_| fmt::Error)?.fmt(f)
    }
}
