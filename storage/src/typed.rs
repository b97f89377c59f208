//! Files that have their own schema: Parquet and Avro.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::BatchCoalescer;
use arrow::datatypes::{Field, Schema, SchemaRef};
use itertools::{Itertools, izip};

use crate::guard::guarded;
use crate::held::{Batch, Memory};
use crate::output::loaded;
use crate::{BATCH_ROWS, Error, Format, Location, Nulls, Result, Table, avro, import, parquet};

/// A file's rows, in the types that it gives them.
pub struct Typed {
    pub schema: SchemaRef,
    pub batches: Box<dyn Iterator<Item = Result<RecordBatch>>>,
}

impl Typed {
    pub fn open(location: &Location, format: Format) -> Result<Self> {
        let open = if format == Format::Avro { avro::open } else { parquet::open };
        let (name, file) = (if format == Format::Avro { "Avro" } else { "Parquet" }, location.to_string());
        let Self { schema, mut batches } = guarded(name, || open(location)).map_err(|error| error.in_file(&file))?;
        let next =
            move || guarded(name, || batches.next().transpose()).map_err(|error| error.in_file(&file)).transpose();
        Ok(Self { schema, batches: Box::new(std::iter::from_fn(next)) })
    }

    pub(crate) fn table(self, nulls: &Nulls, memory: &Memory) -> Result<Table> {
        let names = self.schema.fields().iter().map(|field| field.name().clone()).collect_vec();
        let nulls = nulls.for_columns(&names)?;
        let imported = |batch: RecordBatch| -> Result<Vec<ArrayRef>> {
            let column = |(values, name, nulls): (_, _, &Vec<String>)| {
                import(values, nulls)
                    .map_err(|cause| Error::new(format!("the column `{name}` cannot be used: {}", Error::from(cause))))
            };
            izip!(batch.columns(), &names, &nulls).map(column).collect()
        };
        let empty = imported(RecordBatch::new_empty(self.schema))?;
        let fields = names.iter().zip(empty).map(|(name, values)| Field::new(name, values.data_type().clone(), true));
        let schema = Arc::new(Schema::new(fields.collect_vec()));
        let batches = self.batches.map(|batch| Ok::<_, Error>(memory.keep_all(imported(batch?)?)?));
        Ok(Table::new(schema, batches.try_collect()?))
    }
}

/// Gives `each` the rows in runs of one length, so that a file is the same however its batches were cut.
pub(crate) fn in_runs(
    schema: &SchemaRef,
    batches: &[Batch],
    mut each: impl FnMut(RecordBatch) -> Result<()>,
) -> Result<()> {
    let mut runs = BatchCoalescer::new(schema.clone(), BATCH_ROWS);
    for batch in batches.iter().map(Some).chain([None]) {
        match batch {
            Some(batch) => runs.push_batch(RecordBatch::try_new(schema.clone(), loaded(batch)?)?)?,
            None => runs.finish_buffered_batch()?,
        }
        std::iter::from_fn(|| runs.next_completed_batch()).try_for_each(&mut each)?;
    }
    Ok(())
}
