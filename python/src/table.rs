//! Rows on their way from and to pyarrow.

use arrow_pyarrow::PyArrowType;
use pyo3::prelude::*;

use crate::errors::InputError;
use crate::waiting::convert;

#[pyclass(frozen, module = "hil._native")]
pub struct Table(pub hil::Table);

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python<'_>, name: &str, rows: PyArrowType<arrow_pyarrow::Table>) -> PyResult<Self> {
        let (batches, schema) = rows.0.into_inner();
        convert(py, || hil::Table::from_batches(name, schema, batches)).map(Self)
    }

    #[getter]
    fn num_rows(&self) -> usize {
        self.0.row_count()
    }

    fn to_arrow(&self, py: Python<'_>) -> PyResult<PyArrowType<arrow_pyarrow::Table>> {
        let batches = convert(py, || self.0.batches())?;
        let table = arrow_pyarrow::Table::try_new(batches, self.0.schema());
        table.map(PyArrowType).map_err(|cause| InputError::new_err(cause.to_string()))
    }
}

/// A path or a table.
#[derive(FromPyObject)]
pub enum Rows {
    Table(Py<Table>),
    Path(std::path::PathBuf),
}
