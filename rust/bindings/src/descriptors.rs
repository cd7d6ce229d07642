//! Bindings for graph descriptors. Each function returns one value per graph.

use crate::arrays::OutputArray;
use crate::context::ExecutionContext;
use crate::edge_store::EdgeStore;
use crate::loading::metadata::LoadMetadata;
use netcontrast_core::descriptors::{self, GraphSize};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use std::collections::HashMap;

/// Converts pairs of a vertex count and an edge count.
fn to_graph_sizes(sizes: Vec<(u64, usize)>) -> Vec<GraphSize> {
    let convert = |(vertex_count, edge_count)| GraphSize { vertex_count, edge_count };
    sizes.into_iter().map(convert).collect()
}

#[pyfunction]
fn count_vertices_by_graph(
    py: Python,
    context: &ExecutionContext,
    metadata: &LoadMetadata,
) -> PyResult<Vec<u64>> {
    context.run_detached(py, "descriptors", |runtime| {
        metadata.0.vertex_set.count_vertices_by_graph(runtime, metadata.0.graphs.len())
    })
}

#[pyfunction]
fn compute_descriptors<'py>(
    py: Python<'py>,
    store: &EdgeStore,
    sizes: Vec<(u64, usize)>,
    families: Vec<String>,
) -> PyResult<HashMap<&'static str, OutputArray<'py, f64>>> {
    let rows = store.context.run_detached(py, "descriptors", |runtime| {
        descriptors::compute_descriptors(runtime, &store.store, &to_graph_sizes(sizes), &families)
    })?;
    let columns = rows.first().into_iter().flatten().enumerate().map(|(index, &(name, _))| {
        (name, PyArray1::from_iter(py, rows.iter().map(|row| row[index].1)))
    });
    Ok(columns.collect())
}

#[derive(IntoPyObject)]
struct Jackknife<'py> {
    vertex_count: f64,
    low_degree_counts: [f64; 3],
    counts: OutputArray<'py, f64>,
    statistics: OutputArray<'py, f64>,
    vertex_variances: OutputArray<'py, f64>,
    edge_variances: OutputArray<'py, f64>,
    fourth_moments: OutputArray<'py, f64>,
}

#[pyfunction]
fn compute_jackknives<'py>(
    py: Python<'py>,
    store: &EdgeStore,
    sizes: Vec<(u64, usize)>,
) -> PyResult<Vec<Jackknife<'py>>> {
    let jackknives = store.context.run_detached(py, "subgraph counts", |runtime| {
        descriptors::compute_jackknives(runtime, &store.store, &to_graph_sizes(sizes))
    })?;
    let export = |values: [f64; 4]| values.to_vec().into_pyarray(py);
    let converted = jackknives.into_iter().map(|jackknife| Jackknife {
        vertex_count: jackknife.vertex_count,
        low_degree_counts: jackknife.low_degree_counts,
        counts: export(jackknife.counts),
        statistics: export(jackknife.statistics),
        vertex_variances: export(jackknife.vertex_variances),
        edge_variances: export(jackknife.edge_variances),
        fourth_moments: export(jackknife.fourth_moments),
    });
    Ok(converted.collect())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(count_vertices_by_graph, module)?)?;
    module.add_function(wrap_pyfunction!(compute_descriptors, module)?)?;
    module.add_function(wrap_pyfunction!(compute_jackknives, module)?)
}
