//! Bindings for the kernels of the edge null. Arrays are flat, in row-major order.

use crate::arrays::{InputArray, OutputArray, borrow_slices, export_array};
use crate::context::{ExecutionContext, to_python_error};
use crate::dicts::{IntoPython, extract_request};
use crate::kernels::StoreView;
use netcontrast_core::edge_null::{self, PairClass, PmfCache, ResampleMode, TwoGroupDesign};
use netcontrast_core::linalg::Fold;
use netcontrast_core::resample::NormOptions;
use netcontrast_core::store::StoreShape;
use numpy::IntoPyArray;
use pyo3::prelude::*;

/// The distinct pair patterns and their frequencies, as columns.
#[derive(IntoPyObject)]
struct PatternCounts {
    classes: Vec<PairClass>,
    counts_in_a: Vec<[u16; 2]>,
    concordant_counts: Vec<[u16; 2]>,
    pair_counts: Vec<u64>,
}

#[pyclass(frozen, module = "netcontrast._core")]
struct EdgeNull {
    context: ExecutionContext,
    edge_null: edge_null::EdgeNull,
}

#[pymethods]
impl EdgeNull {
    #[new]
    fn new(view: &StoreView, order: Vec<usize>, size_a: usize, paired: bool) -> Self {
        let edge_null = edge_null::EdgeNull::new(&view.view, &order, size_a, paired);
        Self { context: view.context.clone(), edge_null }
    }

    /// The binarized graphs, permuted into `order`.
    #[getter]
    fn view(&self) -> StoreView {
        StoreView { context: self.context.clone(), view: self.edge_null.view.clone() }
    }

    fn count_patterns(&self, py: Python) -> PyResult<PatternCounts> {
        let counts = self
            .context
            .run_detached(py, "counting", |runtime| self.edge_null.count_patterns(runtime))?;
        Ok(PatternCounts {
            classes: counts.keys().map(|pattern| pattern.class).collect(),
            counts_in_a: counts.keys().map(|pattern| pattern.counts_in_a).collect(),
            concordant_counts: counts.keys().map(|pattern| pattern.concordant_counts).collect(),
            pair_counts: counts.values().copied().collect(),
        })
    }

    fn compute_moments<'py>(
        &self,
        py: Python<'py>,
        start: u32,
        stop: u32,
        all_fields: bool,
    ) -> PyResult<OutputArray<'py, f64>> {
        let moments = self.context.run_detached(py, "degrees", |runtime| {
            self.edge_null.compute_moments(runtime, start..stop, all_fields)
        })?;
        export_array(py, moments)
    }

    fn sum_by_exchangeable_count<'py>(
        &self,
        py: Python<'py>,
        terms: InputArray<f64>,
    ) -> PyResult<OutputArray<'py, f64>> {
        let terms = terms.as_slice()?;
        let sums = self.context.run_detached(py, "locating", |runtime| {
            self.edge_null.sum_by_exchangeable_count(runtime, terms)
        })?;
        export_array(py, sums)
    }

    fn compute_subgraph_sums<'py>(
        &self,
        py: Python<'py>,
        sums_and_scales: InputArray<f32>,
        min_weight: f32,
        row_bitmap: InputArray<u8>,
    ) -> PyResult<OutputArray<'py, f64>> {
        let sums_and_scales = sums_and_scales.as_slice()?.as_chunks().0;
        let row_bitmap = row_bitmap.as_slice()?;
        let sums = self.context.run_detached(py, "locating", |runtime| {
            self.edge_null.compute_subgraph_sums(runtime, sums_and_scales, min_weight, row_bitmap)
        })?;
        export_array(py, sums)
    }

    fn compute_held_out_scores<'py>(
        &self,
        py: Python<'py>,
        #[pyo3(from_py_with = extract_request)] fold: Fold,
        directions: Vec<InputArray<f64>>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let directions = borrow_slices(&directions)?;
        let scores = self.context.run_detached(py, "scoring", |runtime| {
            self.edge_null.compute_held_out_scores(runtime, fold, &directions)
        })?;
        scores.into_iter().map(|score| score.into_python(py)).collect()
    }

    fn compute_held_out_cumulants(
        &self,
        py: Python,
        #[pyo3(from_py_with = extract_request)] fold: Fold,
        direction: InputArray<f64>,
        tilts: Vec<f64>,
    ) -> PyResult<Vec<f64>> {
        let direction = direction.as_slice()?;
        self.context.run_detached(py, "scoring", |runtime| {
            self.edge_null.compute_held_out_cumulants(runtime, fold, direction, &tilts)
        })
    }

    fn list_varying_entries<'py>(&self, py: Python<'py>) -> PyResult<OutputArray<'py, u32>> {
        let entries = self.context.run_detached(py, "difference matrix", |runtime| {
            self.edge_null.list_varying_entries(runtime)
        })?;
        export_array(py, entries)
    }

    fn create_resampler(&self, py: Python, entries: InputArray<u32>) -> PyResult<EdgeResampler> {
        let entries = entries.as_slice()?;
        let resampler = self.context.run_detached(py, "difference matrix", |runtime| {
            self.edge_null.create_resampler(runtime, entries)
        })?;
        Ok(EdgeResampler { context: self.context.clone(), resampler })
    }
}

#[pyclass(frozen, module = "netcontrast._core")]
struct EdgeResampler {
    context: ExecutionContext,
    resampler: edge_null::EdgeResampler,
}

impl EdgeResampler {
    fn compute_statistics<'py>(
        &self,
        py: Python<'py>,
        mode: ResampleMode,
        degree: bool,
        norm: Option<NormOptions>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let statistics = self.context.run_detached(py, "resampling", |runtime| {
            self.resampler.compute_statistics(runtime, mode, degree, norm.as_ref())
        })?;
        statistics.into_python(py)
    }
}

#[pymethods]
impl EdgeResampler {
    fn get_variances<'py>(&self, py: Python<'py>) -> OutputArray<'py, f64> {
        self.resampler.variances.clone().into_pyarray(py)
    }

    /// Returns each joint outcome's probability, or `None` if there are over `max_outcome_count`.
    fn compute_probabilities<'py>(
        &self,
        py: Python<'py>,
        max_outcome_count: usize,
    ) -> Option<OutputArray<'py, f64>> {
        (self.resampler.outcome_count <= max_outcome_count)
            .then(|| py.detach(|| self.resampler.compute_probabilities()).into_pyarray(py))
    }

    fn compute_observed<'py>(
        &self,
        py: Python<'py>,
        degree: bool,
        #[pyo3(from_py_with = extract_request)] norm: Option<NormOptions>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.compute_statistics(py, ResampleMode::Observed, degree, norm)
    }

    fn enumerate_outcomes<'py>(
        &self,
        py: Python<'py>,
        degree: bool,
        #[pyo3(from_py_with = extract_request)] norm: Option<NormOptions>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.compute_statistics(py, ResampleMode::Exhaustive, degree, norm)
    }

    fn sample_outcomes<'py>(
        &self,
        py: Python<'py>,
        degree: bool,
        #[pyo3(from_py_with = extract_request)] norm: Option<NormOptions>,
        seed: u64,
        first_batch: usize,
        batch_count: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mode = ResampleMode::Random { seed, first_batch, batch_count };
        self.compute_statistics(py, mode, degree, norm)
    }
}

/// The outcomes of several pair classes, as columns.
#[derive(Default, IntoPyObject)]
struct OutcomePmfs {
    /// The index in `classes` of each outcome's class.
    class_indices: Vec<usize>,
    counts_in_a: Vec<[u16; 2]>,
    probabilities: Vec<f64>,
}

#[pyfunction]
fn compute_outcome_pmfs(
    graph_count: usize,
    size_a: usize,
    paired: bool,
    classes: Vec<PairClass>,
) -> PyResult<OutcomePmfs> {
    let shape = StoreShape { graph_count, directed: true, vertex_count: 0 };
    let mut cache = PmfCache::new(TwoGroupDesign { shape, size_a, paired });
    let mut pmfs = OutcomePmfs::default();
    for (class_index, class) in classes.into_iter().enumerate() {
        let pmf_index = cache.get_or_compute_index(class).map_err(to_python_error)?;
        for outcome in &cache.pmfs[pmf_index] {
            pmfs.class_indices.push(class_index);
            pmfs.counts_in_a.push(outcome.counts_in_a);
            pmfs.probabilities.push(outcome.probability);
        }
    }
    Ok(pmfs)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("MOMENT_FIELD_NAMES", edge_null::MOMENT_FIELD_NAMES)?;
    module.add("SUBGRAPH_FIELD_NAMES", edge_null::SUBGRAPH_FIELD_NAMES)?;
    module.add_class::<EdgeNull>()?;
    module.add_class::<EdgeResampler>()?;
    module.add_function(wrap_pyfunction!(compute_outcome_pmfs, module)?)
}
