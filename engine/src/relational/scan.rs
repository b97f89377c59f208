//! Rows as a table that a plan can scan. Only the columns that it reads are loaded, a batch at a time.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use hil_columns::{Batch, batch_len, load_all};

use super::column_name;
use crate::rows::Rows;

/// Its columns are numbered from `first`.
pub(super) fn scan(rows: &Rows, first: usize) -> Result<LogicalPlanBuilder> {
    let fields =
        rows.types.iter().zip(first..).map(|(ty, column)| Field::new(column_name(column), ty.data_type(), true));
    let table = Scan { schema: Arc::new(Schema::new(fields.collect::<Vec<_>>())), batches: rows.batches.clone() };
    LogicalPlanBuilder::scan(format!("t{first}"), provider_as_source(Arc::new(table)), None)
}

#[derive(Debug)]
struct Scan {
    schema: SchemaRef,
    batches: Vec<Batch>,
}

#[async_trait]
impl TableProvider for Scan {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    /// One run of rows for each thread.
    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let schema = Arc::new(self.schema.project(&columns)?);
        let run = |batches: &[Batch]| -> Arc<dyn PartitionStream> {
            let batch =
                |batch: &Batch| (batch_len(batch), columns.iter().map(|&column| batch[column].clone()).collect());
            Arc::new(Run { schema: schema.clone(), batches: batches.iter().map(batch).collect() })
        };
        let length = self.batches.len().div_ceil(session.config().target_partitions());
        let runs = if length == 0 { vec![run(&[])] } else { self.batches.chunks(length).map(run).collect() };
        Ok(Arc::new(StreamingTableExec::try_new(schema.clone(), runs, None, [], false, None)?))
    }
}

#[derive(Debug)]
struct Run {
    schema: SchemaRef,
    /// Each with its rows, since it may have no columns.
    batches: Vec<(usize, Batch)>,
}

impl PartitionStream for Run {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let schema = self.schema.clone();
        let load = move |(rows, batch): (usize, Batch)| {
            let options = RecordBatchOptions::new().with_row_count(Some(rows));
            Ok(RecordBatch::try_new_with_options(schema.clone(), load_all(&batch)?, &options)?)
        };
        let batches = futures::stream::iter(self.batches.clone().into_iter().map(load));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}
