//! Edge runs as NumPy arrays, which can be transferred between Dask workers.

use super::metadata::LoadMetadata;
use crate::arrays::{InputArray, OutputArray, borrow_array, export_array};
use crate::context::{ExecutionContext, to_python_error};
use netcontrast_core::{store, wire};
use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::prelude::*;

/// An edge run as NumPy arrays. The fields match the Python class `EdgeRunArrays`.
#[derive(FromPyObject, IntoPyObject)]
pub struct EdgeRunArrays<'py> {
    graph: usize,
    weighted: bool,
    bucket_offsets: OutputArray<'py, u32>,
    words: OutputArray<'py, u64>,
}

impl<'py> EdgeRunArrays<'py> {
    pub fn to_core(&self) -> PyResult<store::EdgeRun> {
        let (bucket_offsets, words) =
            (self.bucket_offsets.to_vec()?, borrow_array(&self.words.try_readonly()?.into())?);
        Ok(store::EdgeRun {
            graph_index: self.graph,
            is_weighted: self.weighted,
            bucket_offsets,
            words,
        })
    }

    pub fn from_core(py: Python<'py>, run: store::EdgeRun) -> PyResult<Self> {
        let words = export_array(py, run.words.into_memory().map_err(to_python_error)?)?;
        Ok(Self {
            graph: run.graph_index,
            weighted: run.is_weighted,
            bucket_offsets: run.bucket_offsets.into_pyarray(py),
            words,
        })
    }
}

/// Returns `run` with its label ids mapped through `table`, from `LoadMetadata.merge`.
#[pyfunction]
pub fn remap_run_labels<'py>(
    py: Python<'py>,
    run: EdgeRunArrays,
    table: InputArray<u32>,
) -> PyResult<EdgeRunArrays<'py>> {
    let (run, table) = (run.to_core()?, table.as_slice()?);
    EdgeRunArrays::from_core(py, py.detach(|| run.remap_label_ids(table)).map_err(to_python_error)?)
}

/// Serializes the filter summaries of `runs` for `LoadMetadata.apply_filter_summaries`.
pub fn encode_filter_summaries(
    py: Python,
    context: &ExecutionContext,
    schema: store::StoreSchema,
    runs: &[store::EdgeRun],
) -> PyResult<Vec<u8>> {
    context.run_detached(py, "merging", |runtime| {
        wire::to_bytes(&schema.summarize_filtered_edges(runtime, runs)?)
    })
}

#[pyfunction]
pub fn summarize_filtered_runs(
    py: Python,
    context: &ExecutionContext,
    directed: bool,
    runs: Vec<EdgeRunArrays>,
    metadata: &LoadMetadata,
) -> PyResult<Vec<u8>> {
    let runs = runs.iter().map(EdgeRunArrays::to_core).collect::<PyResult<Vec<_>>>()?;
    encode_filter_summaries(py, context, metadata.build_schema(directed), &runs)
}
