//! A relation that a run gives back.

use std::sync::Arc;
use std::{fmt, io};

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};
use arrow::error::ArrowError;
use hil_lang::{Diagnostic, Sources};
use hil_storage::held::{Batch, batch_len, load_all, with_plain_text};
use hil_storage::render::Renderer;
use hil_transform::Output;

use crate::{Error, Message, Result};

/// Rows with named columns. It displays as a table for a terminal.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) output: Output,
}

impl Table {
    pub(crate) fn new(output: Output) -> Self {
        Self { output }
    }

    /// The relation, as the rules name it.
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
        let warning = hil_storage::write(&mut out, schema, batches, &options.clone().unwrap_or_default())?;
        let message = |warning: hil_storage::Error| {
            Message::new(
                &Diagnostic { hints: warning.hint.into_iter().collect(), ..Diagnostic::warning(warning.message) },
                &Sources::default(),
            )
        };
        Ok(warning.map(message).into_iter().collect())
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
