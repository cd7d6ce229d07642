//! Bindings for sampling random graphs and formatting edge lists.

use crate::arrays::{InputArray, OutputArray, export_array};
use crate::context::ExecutionContext;
use netcontrast_core::sample::RandomGraphModel;
use pyo3::prelude::*;

/// Samples a graph. `vertices` is `(labels, weights)`, and `blocks` is `(offsets, affinities)`.
#[pyfunction]
pub fn sample_graph<'py>(
    py: Python<'py>,
    context: &ExecutionContext,
    vertices: (InputArray<i64>, InputArray<f64>),
    blocks: (Vec<usize>, InputArray<f64>),
    directed: bool,
    seed: u64,
) -> PyResult<OutputArray<'py, i64>> {
    let model = RandomGraphModel {
        labels: vertices.0.as_slice()?,
        weights: vertices.1.as_slice()?,
        block_offsets: &blocks.0,
        affinity: blocks.1.as_slice()?,
        directed,
    };
    export_array(
        py,
        context.run_detached(py, "sampling", |runtime| model.sample_graph(runtime, seed))?,
    )
}

#[pyfunction]
pub fn format_edges(py: Python, endpoints: InputArray<i64>) -> PyResult<Vec<u8>> {
    let endpoints = endpoints.as_slice()?;
    Ok(py.detach(|| netcontrast_core::sample::format_edges(endpoints)))
}
