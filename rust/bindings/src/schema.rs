//! Bindings for schema inference on tables that are stored in Python objects.

use crate::arrays::{InputArray, OutputArray};
use crate::context::{ExecutionContext, to_python_error};
use crate::sources::{LabelColumn, ReadOptions};
use netcontrast_core::Error;
use netcontrast_core::io;
use netcontrast_core::io::schema::{self, EdgeListSample, TableShape, WeightColumn, values};
use netcontrast_core::labels::Label;
use numpy::IntoPyArray;
use pyo3::prelude::*;
use std::ops::Range;
use std::path::PathBuf;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("MISSING_MARKERS", values::MISSING_MARKERS)?;
    module.add_class::<EdgeListSchema>()?;
    module.add_class::<MetadataTable>()?;
    module.add_function(wrap_pyfunction!(crate::adjacency::extract_adjacency_edges, module)?)?;
    module.add_function(wrap_pyfunction!(align_matrix, module)?)?;
    module.add_function(wrap_pyfunction!(infer_edge_list_schema, module)?)?;
    module.add_function(wrap_pyfunction!(detect_matrix_row_labels, module)?)?;
    module.add_function(wrap_pyfunction!(find_missing_labels, module)?)?;
    module.add_function(wrap_pyfunction!(has_endpoint_names, module)?)?;
    module.add_function(wrap_pyfunction!(read_metadata_table, module)?)?;
    module.add_function(wrap_pyfunction!(raise_ambiguous_zero, module)?)
}

#[pyclass(frozen, get_all, module = "netcontrast._core")]
struct EdgeListSchema {
    endpoint_columns: [usize; 2],
    has_numeric_labels: [bool; 2],
    weight_column: Option<usize>,
    /// A column that is not used as a weight, and in which a zero is an ambiguity error.
    possible_weight_column: Option<usize>,
    time_column: Option<usize>,
    /// The columns of the graph ids and of the units.
    id_columns: [Option<usize>; 2],
    has_numeric_ids: [bool; 2],
    unused_columns: Vec<String>,
    description: String,
}

/// Infers the schema of an edge list from its column `names` and first `rows`. `index` is the
/// number of index columns, and `labels(column, start, stop)` returns the labels in a range of
/// rows.
#[pyfunction]
fn infer_edge_list_schema(
    names: Vec<String>,
    rows: Vec<Vec<String>>,
    shape: (usize, usize),
    index: usize,
    labels: Bound<PyAny>,
    options: ReadOptions,
) -> PyResult<EdgeListSchema> {
    let ((row_count, column_count), mut python_error) = (shape, None);
    let mut sampler =
        |columns: &[usize], rows: Range<usize>, visit: &mut dyn FnMut(usize, Label)| {
            let result = columns.iter().enumerate().try_for_each(|(sample_index, column)| {
                let column_labels: LabelColumn =
                    labels.call1((column, rows.start, rows.end))?.extract()?;
                column_labels.to_core()?.iter().for_each(|label| visit(sample_index, label));
                Ok(())
            });
            python_error = result.err();
            python_error
                .is_none()
                .then(|| rows.end.min(row_count) - rows.start)
                .ok_or(Error::Interrupted)
        };
    let sample = EdgeListSample { names: &names, rows: &rows, column_count, index_levels: index };
    let result = sample.infer_schema(&options.into(), &mut sampler);
    let schema::EdgeListSchema {
        endpoint_columns,
        has_numeric_labels,
        weight_column,
        time_column,
        id_columns,
        has_numeric_ids,
        unused_columns,
        description,
    } = result.map_err(|error| python_error.unwrap_or_else(|| to_python_error(error)))?;
    let (weight_column, possible_weight_column) = match weight_column {
        WeightColumn::None => (None, None),
        WeightColumn::Index(column) => (Some(column), None),
        WeightColumn::PossibleWeight(column) => (None, Some(column)),
    };
    Ok(EdgeListSchema {
        endpoint_columns,
        has_numeric_labels,
        weight_column,
        possible_weight_column,
        time_column,
        id_columns,
        has_numeric_ids,
        unused_columns,
        description,
    })
}

#[pyfunction]
fn raise_ambiguous_zero() -> PyResult<()> {
    Err(to_python_error(schema::make_ambiguous_zero_error()))
}

/// Returns whether the first column of a matrix contains row labels, or `None` for an edge list.
#[pyfunction]
fn detect_matrix_row_labels(
    names: Vec<String>,
    mut rows: Vec<Vec<String>>,
    shape: (usize, usize),
    index: usize,
    options: ReadOptions,
) -> PyResult<Option<bool>> {
    let ((row_count, column_count), header) = (shape, !names.is_empty());
    rows.splice(..0, header.then_some(names));
    let row_count = Some(row_count + usize::from(header));
    let table_shape = TableShape {
        rows: &rows,
        column_count,
        row_count,
        header: Some(header),
        has_index: index > 0,
    };
    Ok(table_shape
        .detect_matrix(&options.into())
        .map_err(to_python_error)?
        .map(|headers| headers.has_row_labels))
}

/// Returns the column index for each row, or `None` if `rows` is only a default index and `columns`
/// names the vertices. If `index_may_be_default` is true, `rows` may be a default index.
#[pyfunction]
fn align_matrix(
    rows: Vec<String>,
    columns: Vec<String>,
    index_may_be_default: bool,
    entries: Bound<PyAny>,
) -> PyResult<Option<Vec<usize>>> {
    let mut python_error = None;
    let load_entries = || {
        let values = entries
            .call0()
            .and_then(|values| Ok(values.extract::<InputArray<f64>>()?.as_array().to_vec()));
        values.map_err(|error| python_error = Some(error)).ok()
    };
    let aligned = schema::align_columns(&rows, &columns, index_may_be_default, load_entries);
    python_error.map_or(aligned.map_err(to_python_error), Err)
}

#[pyfunction]
fn has_endpoint_names(names: Vec<String>) -> bool {
    schema::names::find_named_endpoints(&names, true).is_some()
}

#[pyfunction]
fn find_missing_labels<'py>(
    py: Python<'py>,
    labels: LabelColumn,
    is_numeric_column: bool,
) -> PyResult<OutputArray<'py, bool>> {
    let is_missing =
        |label| matches!(label, Label::Text(text) if values::is_missing(text, is_numeric_column));
    Ok(labels.to_core()?.iter().map(is_missing).collect::<Vec<_>>().into_pyarray(py))
}

#[pyclass(frozen, get_all, module = "netcontrast._core")]
struct MetadataTable {
    names: Vec<String>,
    rows: Vec<Vec<String>>,
}

#[pyfunction]
#[pyo3(signature = (context, path, *, header = None, single = false))]
fn read_metadata_table(
    py: Python,
    context: &ExecutionContext,
    path: PathBuf,
    header: Option<bool>,
    single: bool,
) -> PyResult<MetadataTable> {
    let io::MetadataTable { names, rows } = context.run_detached(py, "reading", |runtime| {
        io::read_metadata_table(runtime, &path, header, single)
    })?;
    Ok(MetadataTable { names, rows })
}
