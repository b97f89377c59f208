//! What a reader gives.

use arrow::datatypes::SchemaRef;
use hil_columns::Batch;

use crate::Error;

/// Rows that were read together. Column names may repeat.
#[derive(Clone, Debug)]
pub struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<Batch>,
    pub delimiter: Option<u8>,
    pub warnings: Vec<Error>,
    /// The rows that were set aside: why each was, and its text.
    pub bad_rows: Vec<(Error, String)>,
    /// Of records that name their own fields: the columns that some of them leave out.
    pub partial_columns: Vec<String>,
}

impl Table {
    pub fn new(schema: SchemaRef, batches: Vec<Batch>) -> Self {
        Self {
            schema,
            batches,
            delimiter: None,
            warnings: Vec::new(),
            bad_rows: Vec::new(),
            partial_columns: Vec::new(),
        }
    }
}
