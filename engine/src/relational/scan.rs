//! Rows as the input of a plan. They are loaded a batch at a time.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion_common::Result;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_plan::ExecutionPlan;
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::streaming::{PartitionStream, StreamingTableExec};
use hil_columns::{Batch, load_all};
use hil_transform::types::Type;

use crate::rows::Rows;

pub(super) fn column_name(column: usize) -> String {
    format!("c{column}")
}

pub(super) fn schema(types: &[Type]) -> SchemaRef {
    let fields = types.iter().enumerate().map(|(column, ty)| Field::new(column_name(column), ty.data_type(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// A partition for each thread, as far as there are batches.
pub(super) fn scan(rows: &Rows, threads: usize) -> Result<Arc<dyn ExecutionPlan>> {
    let schema = schema(&rows.types);
    let partition = |batches: &[Batch]| -> Arc<dyn PartitionStream> {
        Arc::new(Partition { schema: schema.clone(), batches: batches.to_vec() })
    };
    let partitions = match rows.batches.len().div_ceil(threads) {
        0 => vec![partition(&[])],
        length => rows.batches.chunks(length).map(partition).collect(),
    };
    Ok(Arc::new(StreamingTableExec::try_new(schema.clone(), partitions, None, [], false, None)?))
}

#[derive(Debug)]
struct Partition {
    schema: SchemaRef,
    batches: Vec<Batch>,
}

impl PartitionStream for Partition {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let schema = self.schema.clone();
        let load = move |batch: Batch| Ok(RecordBatch::try_new(schema.clone(), load_all(&batch)?)?);
        let batches = futures::stream::iter(self.batches.clone().into_iter().map(load));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}
