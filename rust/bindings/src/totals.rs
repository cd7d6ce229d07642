//! Per-graph totals, which can be pickled and merged across workers.

use crate::context::to_python_error;
use netcontrast_core::linalg::inner_products;
use netcontrast_core::wire;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

#[pyclass(frozen, module = "netcontrast._core")]
pub struct GraphTotals(pub inner_products::GraphTotals);

/// Gram matrices, flattened in row-major order, and each graph's centred total weight.
#[pyclass(frozen, get_all, module = "netcontrast._core")]
pub struct InnerProducts {
    centred: Py<PyArray1<f64>>,
    raw: Py<PyArray1<f64>>,
    totals: Py<PyArray1<f64>>,
}

#[pymethods]
impl GraphTotals {
    #[new]
    fn new(encoded: &[u8]) -> PyResult<Self> {
        wire::from_bytes(encoded).map(Self).map_err(to_python_error)
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        Ok((wire::to_bytes(&self.0).map_err(to_python_error)?,))
    }

    fn merge(&self, other: &Self) -> Self {
        Self(self.0.clone().merge(&other.0))
    }

    fn compute_inner_products(&self, py: Python) -> Option<InnerProducts> {
        let products = py.detach(|| self.0.to_inner_products())?;
        let [centred, raw, totals] = [products.centred, products.raw, products.totals]
            .map(|values| values.into_pyarray(py).unbind());
        Some(InnerProducts { centred, raw, totals })
    }

    #[getter]
    fn edge_counts(&self) -> Vec<u64> {
        self.0.edge_counts.clone()
    }

    #[getter]
    fn small_weight_counts(&self) -> Vec<u64> {
        self.0.small_weight_counts.clone()
    }

    #[getter]
    fn small_weight_bound(&self) -> f64 {
        self.0.small_weight_bound
    }

    #[getter]
    fn fingerprints(&self) -> Vec<u64> {
        self.0.fingerprints.clone()
    }
}
