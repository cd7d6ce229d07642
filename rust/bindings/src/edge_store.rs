//! The Python interface of the edge store. Multidimensional results are returned flattened.

use crate::arrays::{InputArray, OutputArray, borrow_array, export_array};
use crate::context::ExecutionContext;
use crate::dicts::extract_request;
use crate::loading::metadata::LoadMetadata;
use crate::loading::runs::EdgeRunArrays;
use crate::totals::GraphTotals;
use netcontrast_core::linalg::{AggregationRange, StoreView};
use netcontrast_core::store::{self, MergedEdges};
use netcontrast_core::wire;
use numpy::IntoPyArray;
use pyo3::prelude::*;

#[pyclass(frozen, module = "netcontrast._core")]
pub struct EdgeStore {
    #[pyo3(get)]
    pub context: ExecutionContext,
    pub store: std::sync::Arc<store::EdgeStore>,
}

impl EdgeStore {
    pub fn new(context: &ExecutionContext, store: store::EdgeStore) -> Self {
        Self {
            context: context.with_reserved_memory(store.compute_footprint()),
            store: store.into(),
        }
    }
}

#[pymethods]
impl EdgeStore {
    #[staticmethod]
    fn from_runs(
        context: &ExecutionContext,
        directed: bool,
        runs: Vec<EdgeRunArrays>,
        metadata: &LoadMetadata,
    ) -> PyResult<Self> {
        let runs = runs.iter().map(EdgeRunArrays::to_core).collect::<PyResult<_>>()?;
        Ok(Self::new(context, store::EdgeStore::from_runs(metadata.build_schema(directed), runs)))
    }

    #[staticmethod]
    fn from_merged(
        context: &ExecutionContext,
        directed: bool,
        parts: Vec<(InputArray<u64>, InputArray<f64>)>,
        metadata: &LoadMetadata,
    ) -> PyResult<Self> {
        let parts = parts.iter().map(|part| {
            Ok(MergedEdges { records: borrow_array(&part.0)?, weights: borrow_array(&part.1)? })
        });
        let parts = parts.collect::<PyResult<_>>()?;
        Ok(Self::new(
            context,
            store::EdgeStore::from_merged(metadata.build_schema(directed), parts),
        ))
    }

    /// Restores the result of `to_bytes`.
    #[staticmethod]
    fn from_bytes(
        py: Python,
        context: &ExecutionContext,
        directed: bool,
        encoded: &[u8],
        metadata: &LoadMetadata,
    ) -> PyResult<Self> {
        let store = context.run_detached(py, "merging", |runtime| {
            store::EdgeStore::new(
                runtime,
                metadata.build_schema(directed),
                wire::from_bytes(encoded)?,
            )
        })?;
        Ok(Self::new(context, store))
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        let graphs: Vec<_> = (0..self.store.shape.graph_count()).collect();
        self.context.run_detached(py, "selecting", |runtime| {
            wire::to_bytes(&self.store.copy_graphs(runtime, &graphs)?)
        })
    }

    /// Returns a store whose graph `i` is graph `sources[i]`, and which `metadata` describes.
    fn select_graphs(
        &self,
        py: Python,
        context: &ExecutionContext,
        sources: Vec<usize>,
        metadata: &LoadMetadata,
    ) -> PyResult<Self> {
        let schema = metadata.build_schema(self.store.shape.directed);
        let store = context.run_detached(py, "selecting", |runtime| {
            store::EdgeStore::new(runtime, schema, self.store.copy_graphs(runtime, &sources)?)
        })?;
        Ok(Self::new(context, store))
    }

    /// Serializes a summary of the edges for `LoadMetadata.apply_filter_summaries`.
    fn summarize_edges(&self, py: Python) -> PyResult<Vec<u8>> {
        self.context.run_detached(py, "selecting", |runtime| {
            wire::to_bytes(&self.store.summarize_edges(runtime)?)
        })
    }

    /// Returns a store of the same graphs that has only the given pairs.
    fn with_pairs(
        &self,
        records: InputArray<u64>,
        weights: InputArray<f64>,
        vertex_count: usize,
    ) -> PyResult<Self> {
        let pairs =
            MergedEdges { records: borrow_array(&records)?, weights: borrow_array(&weights)? };
        Ok(Self {
            context: self.context.clone(),
            store: self.store.with_pairs(pairs, vertex_count).into(),
        })
    }

    /// Returns the records and the weights, or `None` if they exceed `max_word_count`.
    fn select_varying_pairs<'py>(
        &self,
        py: Python<'py>,
        max_word_count: usize,
    ) -> PyResult<Option<(OutputArray<'py, u64>, OutputArray<'py, f64>)>> {
        let pairs = self.context.run_detached(py, "merging", |runtime| {
            self.store.select_varying_pairs(runtime, max_word_count)
        })?;
        Ok(pairs.map(|pairs| (pairs.records.into_pyarray(py), pairs.weights.into_pyarray(py))))
    }

    fn export_records<'py>(&self, py: Python<'py>) -> PyResult<OutputArray<'py, u64>> {
        Ok(self.export_records_and_weights(py)?.0)
    }

    fn export_records_and_weights<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(OutputArray<'py, u64>, OutputArray<'py, f64>)> {
        let merged =
            self.context.run_detached(py, "merging", |runtime| self.store.merge_edges(runtime))?;
        Ok((export_array(py, merged.records)?, export_array(py, merged.weights)?))
    }

    #[getter]
    fn is_dense(&self) -> bool {
        self.store.is_dense()
    }

    fn has_edge_on_shared_vertices(&self, py: Python, groups: Vec<Vec<usize>>) -> PyResult<bool> {
        self.context.run_detached(py, "merging", |runtime| {
            self.store.has_edge_on_shared_vertices(runtime, &groups)
        })
    }

    fn count_incident_edges(&self, py: Python, vertices: Vec<u32>) -> PyResult<Vec<u64>> {
        self.context.run_detached(py, "merging", |runtime| {
            self.store.count_incident_edges(runtime, &vertices)
        })
    }

    fn compute_totals(&self, py: Python, with_products: bool) -> PyResult<GraphTotals> {
        Ok(GraphTotals(self.context.run_detached(py, "merging", |runtime| {
            self.store.compute_totals(runtime, with_products)
        })?))
    }

    fn sum_weights_by_graph<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = extract_request)] aggregation: AggregationRange,
        unit: f64,
    ) -> PyResult<OutputArray<'py, f64>> {
        let sums = self.context.run_detached(py, "degrees", |runtime| {
            StoreView::new(self.store.clone()).sum_weights_by_graph(runtime, &aggregation, unit)
        })?;
        Ok(sums.into_pyarray(py))
    }

    fn count_shared_edges<'py>(&self, py: Python<'py>) -> PyResult<OutputArray<'py, u64>> {
        export_array(
            py,
            self.context
                .run_detached(py, "merging", |runtime| self.store.count_shared_edges(runtime))?,
        )
    }
}
