//! The Python interface of the load metadata: read statistics, vertex counts and labels.

use super::labels::build_label_tuple;
use crate::arrays::OutputArray;
use crate::context::{ExecutionContext, to_python_error};
use netcontrast_core::{Runtime, io, store, wire};
use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyList, PyTuple};
use std::sync::Arc;

#[pyclass(frozen, module = "netcontrast._core")]
pub struct LoadMetadata(pub Arc<io::LoadMetadata>);

impl LoadMetadata {
    pub fn build_schema(&self, directed: bool) -> store::StoreSchema {
        let (graph_count, vertex_count) =
            (self.0.graphs.len(), self.0.vertex_set.count_non_isolated());
        self.0.build_schema(store::StoreShape { graph_count, directed, vertex_count })
    }
}

/// Read statistics. Each field has one element per graph.
#[pyclass(frozen, get_all, module = "netcontrast._core")]
pub struct ReadStatistics {
    layouts: Py<PyList>,
    edge_counts: Vec<u64>,
    self_loop_counts: Vec<u64>,
    below_threshold_counts: Vec<u64>,
    excluded_counts: Vec<u64>,
    symmetric: Vec<bool>,
    weighted: Vec<bool>,
    lacks_weights: Vec<bool>,
    missing_row_counts: Vec<u64>,
    unused_columns: Vec<Vec<String>>,
}

#[pyclass(frozen, get_all, module = "netcontrast._core")]
pub struct VertexCounts {
    total: u64,
    non_isolated: u64,
    is_declared: bool,
    pair_count: u64,
    ordered_pair_count: u64,
    unshared: u64,
}

#[pymethods]
impl LoadMetadata {
    #[new]
    fn new(encoded: &[u8]) -> PyResult<Self> {
        Ok(Self(Arc::new(wire::from_bytes(encoded).map_err(to_python_error)?)))
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        Ok((wire::to_bytes(&*self.0).map_err(to_python_error)?,))
    }

    #[staticmethod]
    fn merge<'py>(
        py: Python<'py>,
        parts: Vec<PyRef<Self>>,
    ) -> PyResult<(Self, Vec<OutputArray<'py, u32>>)> {
        let parts: Vec<_> = parts.iter().map(|part| &*part.0).collect();
        let (metadata, id_mappings) =
            py.detach(|| io::LoadMetadata::merge(&parts)).map_err(to_python_error)?;
        Ok((
            Self(Arc::new(metadata)),
            id_mappings.into_iter().map(|id_mapping| id_mapping.into_pyarray(py)).collect(),
        ))
    }

    fn restrict_to_shared_vertices(&self, py: Python, groups: Vec<Vec<usize>>) -> PyResult<Self> {
        Ok(Self(
            py.detach(|| self.0.restrict_to_shared_vertices(&groups))
                .map_err(to_python_error)?
                .into(),
        ))
    }

    fn select_graphs(
        &self,
        py: Python,
        context: &ExecutionContext,
        sources: Vec<Option<usize>>,
    ) -> PyResult<Self> {
        let select = |runtime: &Runtime| self.0.select_graphs(runtime, &sources);
        Ok(Self(context.run_detached(py, "selecting", select)?.into()))
    }

    #[getter]
    fn needs_filter_pass(&self) -> bool {
        self.0.needs_filter_pass()
    }

    fn apply_filter_summaries(
        &self,
        summaries: Vec<PyBackedBytes>,
        directed: bool,
    ) -> PyResult<Self> {
        let decoded = summaries.iter().map(|bytes| wire::from_bytes::<Vec<_>>(bytes));
        let summaries = decoded.collect::<Result<Vec<_>, _>>().map_err(to_python_error)?.concat();
        Ok(Self(self.0.apply_filter_summaries(&summaries, directed).into()))
    }

    #[getter]
    fn partition_keys(&self) -> Vec<Vec<String>> {
        self.0.partitions.keys.clone()
    }

    #[getter]
    fn bucket_size(&self) -> usize {
        self.0.partitions.bucket_size
    }

    /// Each arm's counts of units, buckets and excluded rows.
    #[getter]
    fn arm_counts(&self) -> Vec<(usize, usize, u64)> {
        let arms = self.0.partitions.arms.iter();
        arms.map(|arm| (arm.unit_count, arm.bucket_count, arm.excluded_row_count)).collect()
    }

    #[getter]
    fn largest_weight(&self) -> Option<f64> {
        self.0.largest_weight()
    }

    #[getter]
    fn missing_pair_count(&self) -> usize {
        self.0.missing_pairs.len()
    }

    fn sort_label_ids<'py>(
        &self,
        py: Python<'py>,
        context: &ExecutionContext,
    ) -> PyResult<OutputArray<'py, u32>> {
        let label_ids = context.run_detached(py, "sorting", |runtime| {
            self.0.vertex_set.list_sorted_interned_ids(runtime)
        })?;
        Ok(label_ids.into_pyarray(py))
    }

    fn estimate_label_bytes(&self, count: u64) -> usize {
        self.0.vertex_set.estimate_python_bytes(count)
    }

    fn resolve_directed(&self, requested: Option<bool>) -> PyResult<bool> {
        self.0.resolve_directed(requested).map_err(to_python_error)
    }

    #[pyo3(signature = (aligned=true))]
    fn count_vertices(&self, py: Python, aligned: bool) -> PyResult<VertexCounts> {
        if aligned {
            self.0.validate_numbering().map_err(to_python_error)?;
        }
        let counts = py
            .detach(|| self.0.vertex_set.validate_and_count_vertices())
            .map_err(to_python_error)?;
        Ok(VertexCounts {
            total: counts.vertex_count,
            non_isolated: counts.non_isolated_count,
            is_declared: counts.is_declared,
            pair_count: counts.pair_count,
            ordered_pair_count: counts.directed_pair_count,
            unshared: counts.unshared_count,
        })
    }

    fn count_vertices_in(&self, py: Python, graphs: Vec<usize>) -> PyResult<u64> {
        py.detach(|| self.0.vertex_set.count_vertices_in(&graphs)).map_err(to_python_error)
    }

    /// Returns the smallest label in `graphs`, formatted for an error message.
    fn format_first_label(&self, py: Python, graphs: Vec<usize>) -> PyResult<Option<String>> {
        let label =
            py.detach(|| self.0.vertex_set.find_min_label_in(&graphs)).map_err(to_python_error)?;
        Ok(label.map(|label| label.to_string()))
    }

    #[getter]
    fn read_statistics(&self, py: Python) -> PyResult<ReadStatistics> {
        let graphs = || self.0.graphs.iter();
        Ok(ReadStatistics {
            layouts: PyList::new(py, graphs().map(|statistics| &statistics.layout))?.unbind(),
            edge_counts: graphs().map(|statistics| statistics.edge_count).collect(),
            self_loop_counts: graphs().map(|statistics| statistics.self_loop_count).collect(),
            below_threshold_counts: graphs()
                .map(|statistics| statistics.below_threshold_count)
                .collect(),
            excluded_counts: graphs().map(|statistics| statistics.excluded_count).collect(),
            symmetric: graphs()
                .map(|statistics| statistics.directedness == io::Directedness::Symmetric)
                .collect(),
            weighted: graphs().map(|statistics| statistics.weighted).collect(),
            lacks_weights: graphs().map(|statistics| statistics.lacks_weights).collect(),
            missing_row_counts: graphs().map(|statistics| statistics.missing_row_count).collect(),
            unused_columns: graphs()
                .map(|statistics| statistics.unused_columns.iter().cloned().collect())
                .collect(),
        })
    }

    fn list_possible_headers(&self) -> Vec<(usize, (&str, &str))> {
        let rows = self.0.graphs.iter().enumerate().flat_map(|(graph, statistics)| {
            statistics
                .possible_headers
                .iter()
                .map(move |[source, target]| (graph, (&**source, &**target)))
        });
        rows.collect()
    }

    fn list_non_isolated_labels<'py>(
        &self,
        py: Python<'py>,
        context: &ExecutionContext,
    ) -> PyResult<Bound<'py, PyTuple>> {
        build_label_tuple(
            py,
            context.run_detached(py, "sorting", |runtime| {
                self.0.vertex_set.iter_non_isolated_labels(runtime)
            })?,
        )
    }

    fn list_labels<'py>(
        &self,
        py: Python<'py>,
        context: &ExecutionContext,
    ) -> PyResult<Bound<'py, PyTuple>> {
        build_label_tuple(
            py,
            context
                .run_detached(py, "sorting", |runtime| self.0.vertex_set.iter_labels(runtime))?,
        )
    }

    fn compute_label_positions<'py>(
        &self,
        py: Python<'py>,
        context: &ExecutionContext,
    ) -> PyResult<OutputArray<'py, i64>> {
        Ok(context
            .run_detached(py, "sorting", |runtime| {
                self.0.vertex_set.compute_label_positions(runtime)
            })?
            .into_pyarray(py))
    }
}
