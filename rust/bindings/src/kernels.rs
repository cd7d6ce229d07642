//! Bindings for the sums and products over a store. Arrays are flat, in row-major order.

use crate::arrays::{InputArray, OutputArray, export_array};
use crate::context::ExecutionContext;
use crate::dicts::{IntoPython, extract_request};
use crate::edge_store::EdgeStore;
use crate::resample::EdgeFeatureMatrix;
use crate::spectral::SparseMatrix;
use netcontrast_core::linalg::{self, AggregationRange, Fold, NuisanceModel, spectral};
use netcontrast_core::resample;
use numpy::IntoPyArray;
use pyo3::prelude::*;

#[pyclass(frozen, module = "netcontrast._core")]
pub struct StoreView {
    #[pyo3(get)]
    pub context: ExecutionContext,
    pub view: linalg::StoreView,
}

#[pymethods]
impl StoreView {
    #[new]
    fn new(store: &EdgeStore) -> Self {
        Self { context: store.context.clone(), view: linalg::StoreView::new(store.store.clone()) }
    }

    fn to_unweighted(&self) -> Self {
        Self { context: self.context.clone(), view: self.view.to_unweighted() }
    }

    #[getter]
    fn row_count(&self) -> usize {
        self.view.shape.matrix_dimension()
    }

    #[getter]
    fn directed(&self) -> bool {
        self.view.shape.directed
    }

    fn compute_row_sums<'py>(&self, py: Python<'py>) -> PyResult<OutputArray<'py, u64>> {
        let sums = self
            .context
            .run_detached(py, "degrees", |runtime| self.view.compute_row_sums(runtime))?;
        export_array(py, sums)
    }

    #[pyo3(signature = (model, aggregation, held_out=None))]
    fn sum_variances<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = extract_request)] model: NuisanceModel,
        #[pyo3(from_py_with = extract_request)] aggregation: AggregationRange,
        #[pyo3(from_py_with = extract_request)] held_out: Option<Fold>,
    ) -> PyResult<OutputArray<'py, f64>> {
        let sums = self.context.run_detached(py, "degrees", |runtime| {
            self.view.sum_variances(runtime, &model, &aggregation, held_out)
        })?;
        Ok(sums.into_pyarray(py))
    }

    fn count_edges_by_graph<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = extract_request)] aggregation: AggregationRange,
    ) -> PyResult<OutputArray<'py, u64>> {
        let sums = self.context.run_detached(py, "degrees", |runtime| {
            self.view.count_edges_by_graph(runtime, &aggregation)
        })?;
        export_array(py, sums)
    }

    fn fit_pairs<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = extract_request)] model: NuisanceModel,
        contrasts: InputArray<f64>,
        means: InputArray<f64>,
        min_explained: f64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (contrasts, means) = (contrasts.as_slice()?, means.as_slice()?);
        let fits = self.context.run_detached(py, "fitting pairs", |runtime| {
            self.view.fit_pairs(runtime, &model, contrasts, means, min_explained)
        })?;
        fits.into_python(py)
    }

    #[pyo3(signature = (coefficients, direction, fold=None))]
    fn project_graphs<'py>(
        &self,
        py: Python<'py>,
        coefficients: Option<InputArray<f64>>,
        direction: InputArray<f64>,
        #[pyo3(from_py_with = extract_request)] fold: Option<Fold>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let coefficients = coefficients.as_ref().map(InputArray::as_slice).transpose()?;
        let direction = direction.as_slice()?;
        let projections = self.context.run_detached(py, "scoring", |runtime| {
            self.view.project_graphs(runtime, coefficients, direction, fold)
        })?;
        projections.into_python(py)
    }

    #[pyo3(signature = (coefficients, held_out=None, trimmed=None))]
    fn build_sparse_matrix(
        &self,
        py: Python,
        coefficients: InputArray<f64>,
        #[pyo3(from_py_with = extract_request)] held_out: Option<Fold>,
        trimmed: Option<InputArray<u8>>,
    ) -> PyResult<SparseMatrix> {
        let combination = spectral::GraphCombination {
            coefficients: coefficients.as_slice()?,
            held_out,
            trimmed: trimmed.as_ref().map(InputArray::as_slice).transpose()?,
        };
        let matrix = self.context.run_detached(py, "difference matrix", |runtime| {
            spectral::SparseMatrix::new(runtime, &self.view, &combination)
        })?;
        Ok(SparseMatrix { context: self.context.clone(), matrix: matrix.into() })
    }

    fn build_feature_matrix(
        &self,
        py: Python,
        #[pyo3(from_py_with = extract_request)] model: NuisanceModel,
        edge_count: usize,
        scale: f64,
    ) -> PyResult<EdgeFeatureMatrix> {
        let matrix = self.context.run_detached(py, "edge feature matrix", |runtime| {
            resample::EdgeFeatureMatrix::new(runtime, &self.view, &model, edge_count, scale)
        })?;
        Ok(EdgeFeatureMatrix { context: self.context.clone(), matrix })
    }
}

#[pyfunction]
fn compute_tfce_scores<'py>(
    py: Python<'py>,
    sources: InputArray<u32>,
    targets: InputArray<u32>,
    heights: InputArray<f64>,
) -> PyResult<OutputArray<'py, f64>> {
    let (sources, targets, heights) =
        (sources.as_slice()?, targets.as_slice()?, heights.as_slice()?);
    Ok(py.detach(|| linalg::compute_tfce_scores(sources, targets, heights)).into_pyarray(py))
}

#[pyfunction]
fn find_component_roots<'py>(
    py: Python<'py>,
    sources: InputArray<u32>,
    targets: InputArray<u32>,
) -> PyResult<OutputArray<'py, u32>> {
    let (sources, targets) = (sources.as_slice()?, targets.as_slice()?);
    Ok(py.detach(|| linalg::find_component_roots(sources, targets)).into_pyarray(py))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("FOLD_COUNT", linalg::FOLD_COUNT)?;
    module.add_class::<StoreView>()?;
    module.add_function(wrap_pyfunction!(find_component_roots, module)?)?;
    module.add_function(wrap_pyfunction!(compute_tfce_scores, module)?)
}
