//! Bindings for the exact difference between two graphs. Arrays are flat, in row-major order.

use crate::arrays::{InputArray, OutputArray};
use crate::context::{ExecutionContext, to_python_error};
use crate::edge_store::EdgeStore;
use crate::loading::labels::build_label_tuple;
use crate::loading::metadata::LoadMetadata;
use netcontrast_core::diff::{self, CHANGE_COUNT, Change, CsvColumn, LabelValues, TextColumn};
use netcontrast_core::labels::Label;
use netcontrast_core::linalg::StoreView;
use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

/// Python refers to a change by its index in this array, which is its column in a count matrix.
const CHANGES: [Change; CHANGE_COUNT] =
    [Change::Removed, Change::Added, Change::Changed, Change::Unchanged];

#[pyclass(frozen, module = "netcontrast._core")]
struct EdgeDiff {
    context: ExecutionContext,
    diff: diff::EdgeDiff,
}

#[pymethods]
impl EdgeDiff {
    #[new]
    fn new(store: &EdgeStore, old_types: Vec<u32>, new_types: Vec<u32>) -> Self {
        let view = StoreView::new(store.store.clone());
        let diff = diff::EdgeDiff::new(view, &old_types, &new_types);
        Self { context: store.context.clone(), diff }
    }

    fn count_by_type<'py>(&self, py: Python<'py>) -> PyResult<OutputArray<'py, u64>> {
        let counts =
            self.context.run_detached(py, "merging", |runtime| self.diff.count_by_type(runtime))?;
        Ok(counts.into_pyarray(py))
    }

    fn count_by_vertex<'py>(
        &self,
        py: Python<'py>,
        start: u32,
        stop: u32,
    ) -> PyResult<OutputArray<'py, u32>> {
        let counts = self.context.run_detached(py, "degrees", |runtime| {
            self.diff.count_by_vertex(runtime, start..stop)
        })?;
        Ok(counts.into_pyarray(py))
    }

    fn sample_keys<'py>(
        &self,
        py: Python<'py>,
        change: usize,
        interval: u64,
    ) -> PyResult<OutputArray<'py, u64>> {
        let keys = self.context.run_detached(py, "sampling edges", |runtime| {
            self.diff.sample_keys(runtime, CHANGES[change], interval)
        })?;
        Ok(keys.into_pyarray(py))
    }

    fn partition_rows(&self, py: Python, change: usize, max_keys: Vec<u64>) -> PyResult<EdgeRows> {
        self.context.run_detached(py, "listing edges", |runtime| {
            self.diff.partition_rows(runtime, CHANGES[change], &max_keys).map(EdgeRows)
        })
    }
}

#[pyclass(frozen, module = "netcontrast._core")]
struct EdgeRows(diff::EdgeRows);

#[pymethods]
impl EdgeRows {
    fn read_partition<'py>(
        &self,
        py: Python<'py>,
        partition: usize,
    ) -> PyResult<OutputArray<'py, u64>> {
        let words = py.detach(|| self.0.read_partition(partition)).map_err(to_python_error)?;
        Ok(words.into_pyarray(py))
    }
}

/// Concatenates the shards' rows of one partition, and sorts them.
#[pyfunction]
fn merge_edge_rows<'py>(
    py: Python<'py>,
    context: &ExecutionContext,
    shards: Vec<InputArray<u64>>,
    row_words: usize,
) -> PyResult<OutputArray<'py, u64>> {
    let shards = shards.iter().map(InputArray::as_slice).collect::<PyResult<Vec<_>>>()?;
    let words = context.run_detached(py, "sorting", |runtime| {
        let mut words = shards.concat();
        diff::sort_rows(runtime, &mut words, row_words).map(|()| words)
    })?;
    Ok(words.into_pyarray(py))
}

#[pyfunction]
fn export_labels<'py>(
    py: Python<'py>,
    context: &ExecutionContext,
    metadata: &LoadMetadata,
) -> PyResult<Bound<'py, PyAny>> {
    let labels = context.run_detached(py, "sorting", |runtime| {
        diff::export_labels(runtime, &metadata.0.vertex_set)
    })?;
    match labels {
        LabelValues::Signed(values) => values.into_pyarray(py).into_bound_py_any(py),
        LabelValues::Unsigned(values) => values.into_pyarray(py).into_bound_py_any(py),
        LabelValues::Text { offsets, bytes } => {
            (offsets.into_pyarray(py), bytes.into_pyarray(py)).into_bound_py_any(py)
        }
    }
}

/// The offsets, bytes and indices of a [`TextColumn`].
#[derive(FromPyObject)]
struct TextArrays<'py>(InputArray<'py, i64>, InputArray<'py, u8>, InputArray<'py, u32>);

impl TextArrays<'_> {
    fn to_core(&self) -> PyResult<TextColumn<'_>> {
        let Self(offsets, bytes, indices) = self;
        let (offsets, bytes) = (offsets.as_slice()?, bytes.as_slice()?);
        Ok(TextColumn { offsets, bytes, indices: indices.as_slice()? })
    }
}

#[pyfunction]
fn decode_text_column<'py>(py: Python<'py>, column: TextArrays) -> PyResult<Bound<'py, PyTuple>> {
    let column = column.to_core()?;
    build_label_tuple(py, (0..column.indices.len()).map(|row| Label::parse(column.get(row))))
}

#[derive(FromPyObject)]
enum ColumnArrays<'py> {
    Signed(InputArray<'py, i64>),
    Unsigned(InputArray<'py, u64>),
    Float(InputArray<'py, f64>),
    Text(TextArrays<'py>),
}

#[pyfunction]
fn format_csv_rows(
    py: Python,
    context: &ExecutionContext,
    columns: Vec<ColumnArrays>,
) -> PyResult<Vec<Vec<u8>>> {
    let columns = columns.iter().map(|column| {
        Ok(match column {
            ColumnArrays::Signed(values) => CsvColumn::Signed(values.as_slice()?),
            ColumnArrays::Unsigned(values) => CsvColumn::Unsigned(values.as_slice()?),
            ColumnArrays::Float(values) => CsvColumn::Float(values.as_slice()?),
            ColumnArrays::Text(arrays) => CsvColumn::Text(arrays.to_core()?),
        })
    });
    let columns = columns.collect::<PyResult<Vec<_>>>()?;
    context.run_detached(py, "writing", |runtime| diff::format_csv_rows(runtime, &columns))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("FORMULA_PREFIXES", diff::FORMULA_PREFIXES)?;
    module.add_class::<EdgeDiff>()?;
    module.add_class::<EdgeRows>()?;
    module.add_function(wrap_pyfunction!(merge_edge_rows, module)?)?;
    module.add_function(wrap_pyfunction!(export_labels, module)?)?;
    module.add_function(wrap_pyfunction!(decode_text_column, module)?)?;
    module.add_function(wrap_pyfunction!(format_csv_rows, module)?)
}
