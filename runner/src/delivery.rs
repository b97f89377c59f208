//! Taking a run's outputs to where they go.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use hil_lang::Diagnostic;
use hil_storage::{Format, Location, Staging, WriteOptions};
use hil_transform::failure::{Result, from_storage};
use hil_transform::types::{Field, Type};

use crate::dataset::Dataset;
use crate::job::{Finished, Job, Output, Stored};

#[derive(Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a run has a few")]
pub(super) enum Destination {
    Dump,
    Table,
    Store(Location, WriteOptions),
    /// Of Pig's, and whether it may replace one.
    Folder(PathBuf, bool),
}

impl Destination {
    pub fn lines() -> Self {
        Self::Store(Location::Standard, WriteOptions { format: Some(Format::Lines), ..WriteOptions::default() })
    }
}

/// A target with its rows.
pub(super) struct Delivery {
    pub output: Output,
    pub destination: Destination,
    /// In a folder, the rows of the output are files, and these are what they hold.
    pub records: usize,
}

impl Delivery {
    pub fn new(output: Output, destination: Destination) -> Self {
        Self { records: output.batches.iter().map(|batch| hil_columns::batch_len(batch)).sum(), output, destination }
    }

    /// For standard output.
    pub fn of_text(name: &str, text: &str) -> Self {
        let lines: ArrayRef = Arc::new(StringViewArray::from_iter_values(text.lines()));
        let lines = Dataset::standalone(name, vec![Field::new("line", Type::text())], vec![vec![lines.into()]]);
        Self::new(lines.output(), Destination::lines())
    }
}

/// `page` is a report, with its path.
pub(super) fn deliver(
    outputs: impl IntoIterator<Item = Delivery>,
    page: Option<(&Path, &str)>,
    job: &Job,
    finished: &mut Finished,
) -> Result<()> {
    let mut staging = Staging::new(finished.read.access());
    for Delivery { output: Output { name, schema, batches, .. }, destination, records } in outputs {
        match destination {
            Destination::Table => finished.tables.push(Output { name, schema, batches, options: None }),
            Destination::Dump => finished.dumps.push(Output { name, schema, batches, options: None }),
            Destination::Store(location @ (Location::File(_) | Location::Url(_)), options) => {
                job.announce(&format!("writing {name}"));
                let warning = staging.stage(&location, &name, &schema, &batches, &options)?;
                finished.warnings.extend(warning.map(|warning| from_storage(&warning, Diagnostic::warning)));
                let path = if let Location::File(path) = location { path } else { location.to_string().into() };
                finished.stored.push(Stored { name, path, rows: records });
            }
            Destination::Folder(path, _) => {
                job.announce(&format!("writing {name}"));
                staging.stage_folder(&path, &batches)?;
                finished.stored.push(Stored { name, path, rows: records });
            }
            Destination::Store(_, options) => {
                finished.dumps.push(Output { name, schema, batches, options: Some(options) })
            }
        }
    }
    page.into_iter().try_for_each(|(path, text)| staging.stage_text(path, text))?;
    job.memory.proceed()?;
    Ok(staging.commit()?)
}
