//! Files and tables whose columns have types of their own.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::BatchCoalescer;
use arrow::datatypes::{Field, Schema, SchemaRef};
use hil_columns::{BATCH_ROWS, Batch, Memory};
use hil_locations::loaded;
use indexmap::IndexMap;
use itertools::{Itertools, izip};

use crate::guard::guarded;
use crate::{Error, Location, Nulls, Result, Table, import};

/// The key of a field's metadata that says that a Hive table is partitioned by it.
pub const PARTITION: &str = "hil.partition";

/// Cells that were read as null: for each column, how many and the first.
#[derive(Clone, Default)]
pub(crate) struct Misfits(Rc<RefCell<IndexMap<String, (u64, String)>>>);

impl Misfits {
    #[cfg(feature = "hadoop")]
    pub fn note(&self, column: &str, cell: &[u8]) {
        let first = || (0, String::from_utf8_lossy(cell).escape_debug().take(60).collect());
        self.0.borrow_mut().entry(column.to_owned()).or_insert_with(first).0 += 1;
    }
}

/// Rows in the types that their source gives them.
pub struct Typed {
    pub schema: SchemaRef,
    pub(crate) batches: Box<dyn Iterator<Item = Result<RecordBatch>>>,
    pub(crate) misfits: Misfits,
}

impl Iterator for Typed {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.batches.next()
    }
}

impl Typed {
    pub(crate) fn new(schema: SchemaRef, batches: impl Iterator<Item = Result<RecordBatch>> + 'static) -> Self {
        Self { schema, batches: Box::new(batches), misfits: Misfits::default() }
    }

    /// Its errors name `location`, and a decoder's panic is one of them.
    pub(crate) fn guarded(name: &'static str, location: &Location, open: &dyn Fn() -> Result<Self>) -> Result<Self> {
        let file = location.to_string();
        let Self { schema, mut batches, misfits } = guarded(name, open).map_err(|error| error.in_file(&file))?;
        let next =
            move || guarded(name, || batches.next().transpose()).map_err(|error| error.in_file(&file)).transpose();
        Ok(Self { misfits, ..Self::new(schema, std::iter::from_fn(next)) })
    }

    /// About the rows that have been read so far.
    pub fn warnings(&self) -> Vec<Error> {
        let warning = |(column, (count, first)): (&String, &(u64, String))| {
            let values = if *count == 1 { "1 value".to_owned() } else { format!("{count} values") };
            Error::new(format!("`{column}`: {values} read as null, for not being of its type, such as '{first}'"))
        };
        self.misfits.0.borrow().iter().map(warning).collect()
    }

    pub(crate) fn table(mut self, nulls: &Nulls, memory: &Memory) -> Result<Table> {
        let names = self.schema.fields().iter().map(|field| field.name().clone()).collect_vec();
        let nulls = nulls.for_columns(&names)?;
        let imported = |batch: RecordBatch| -> Result<Vec<ArrayRef>> {
            let column = |(values, name, nulls): (_, _, &Vec<String>)| {
                import(values, nulls)
                    .map_err(|cause| Error::new(format!("the column `{name}` cannot be used: {}", Error::from(cause))))
            };
            izip!(batch.columns(), &names, &nulls).map(column).collect()
        };
        let empty = imported(RecordBatch::new_empty(self.schema.clone()))?;
        let fields = names.iter().zip(empty).map(|(name, values)| Field::new(name, values.data_type().clone(), true));
        let schema = Arc::new(Schema::new(fields.collect_vec()));
        let batches = self.by_ref().map(|batch| Ok::<_, Error>(memory.keep_all(imported(batch?)?)?)).try_collect()?;
        Ok(Table { warnings: self.warnings(), ..Table::new(schema, batches) })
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
