//! Bindings for the edge feature matrix and its statistics under permuted contrasts.

use crate::arrays::{InputArray, OutputArray, export_array};
use crate::context::{ExecutionContext, to_python_error};
use crate::dicts::{IntoPython, extract_request};
use crate::remote::RemoteCallback;
use netcontrast_core::linalg::compute_entry_key;
use netcontrast_core::resample::{self, ContrastSource, RemoteShards, RowSums, StatisticsRequest};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

#[pyclass(frozen, module = "netcontrast._core")]
pub struct EdgeFeatureMatrix {
    pub context: ExecutionContext,
    pub matrix: resample::EdgeFeatureMatrix,
}

#[pymethods]
impl EdgeFeatureMatrix {
    #[getter]
    fn entry_count(&self) -> usize {
        self.matrix.entry_count()
    }

    fn get_row_sums<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.matrix.row_sums.clone().into_python(py)
    }

    fn to_remote_proxy(&self, #[pyo3(from_py_with = extract_request)] row_sums: RowSums) -> Self {
        Self { context: self.context.clone(), matrix: self.matrix.to_remote_proxy(row_sums) }
    }

    fn compute_entry_keys<'py>(&self, py: Python<'py>) -> PyResult<OutputArray<'py, u64>> {
        export_array(py, py.detach(|| self.matrix.compute_entry_keys()).map_err(to_python_error)?)
    }

    fn handle_request<'py>(
        &self,
        py: Python<'py>,
        contrasts: InputArray<f32>,
        contrast_count: usize,
        request: &[u8],
        input_values: InputArray<f32>,
    ) -> PyResult<OutputArray<'py, u32>> {
        let source = ContrastSource::new(&self.matrix, contrasts.as_slice()?, contrast_count, None);
        let input_values = input_values.as_slice()?;
        let response = self.context.run_detached(py, "permuting", |runtime| {
            source.handle_request(runtime, request, input_values)
        })?;
        export_array(py, response)
    }

    /// On a remote proxy, `send_request` must return the result of `handle_request` on each shard,
    /// and `remote_entry_count` is the total over all shards.
    #[pyo3(signature = (contrasts, contrast_count, request, send_request=None, remote_entry_count=0))]
    fn compute_statistics<'py>(
        &self,
        py: Python<'py>,
        contrasts: InputArray<f32>,
        contrast_count: usize,
        #[pyo3(from_py_with = extract_request)] request: StatisticsRequest,
        send_request: Option<Py<PyAny>>,
        remote_entry_count: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let callback = send_request.map(RemoteCallback::new);
        let send_request = callback.as_ref().map(|callback| {
            |batch_index: usize, request: &[u8], input: &[f32], receive: &mut dyn FnMut(&[u32])| {
                callback.call(|function| {
                    let input = PyArray1::from_slice(function.py(), input);
                    for response in function.call1((batch_index, request, input))?.try_iter()? {
                        receive(response?.extract::<InputArray<u32>>()?.as_slice()?);
                    }
                    Ok(())
                })
            }
        });
        let shards = send_request
            .as_ref()
            .map(|send_request| RemoteShards { send_request, entry_count: remote_entry_count });
        let source =
            ContrastSource::new(&self.matrix, contrasts.as_slice()?, contrast_count, shards);
        let result = self
            .context
            .run_detached(py, "permuting", |runtime| source.compute_statistics(runtime, &request));
        RemoteCallback::propagate_exception(callback.as_ref(), result)?.into_python(py)
    }
}

#[pyfunction]
fn find_score_bins<'py>(py: Python<'py>, scores: InputArray<f32>) -> OutputArray<'py, usize> {
    scores.as_array().mapv(resample::find_score_bin).into_pyarray(py)
}

/// Returns keys that sort matrix entries into the order of an `EdgeFeatureMatrix`.
#[pyfunction]
fn compute_entry_keys<'py>(
    py: Python<'py>,
    rows: InputArray<u32>,
    columns: InputArray<u32>,
) -> OutputArray<'py, u64> {
    let entries = rows.as_array().into_iter().zip(columns.as_array());
    PyArray1::from_iter(py, entries.map(|(&row, &column)| compute_entry_key(row, column)))
}

#[pyfunction]
fn estimate_resampling_bytes(row_count: usize, contrast_count: usize) -> usize {
    resample::estimate_resampling_bytes(row_count, contrast_count)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(estimate_resampling_bytes, module)?)?;
    module.add("LANE_COUNT", resample::LANE_COUNT)?;
    module.add_class::<EdgeFeatureMatrix>()?;
    module.add_function(wrap_pyfunction!(compute_entry_keys, module)?)?;
    module.add_function(wrap_pyfunction!(find_score_bins, module)?)
}
