//! Bindings for the sparse matrix and the Lanczos iteration.

use crate::arrays::{InputArray, OutputArray, export_array};
use crate::context::ExecutionContext;
use crate::remote::RemoteCallback;
use netcontrast_core::linalg::spectral::{self, LanczosIteration, LinearOperator};
use numpy::PyArray1;
use pyo3::prelude::*;
use std::sync::Arc;

#[pyclass(frozen, module = "netcontrast._core")]
pub struct SparseMatrix {
    pub context: ExecutionContext,
    pub matrix: Arc<spectral::SparseMatrix>,
}

#[pymethods]
impl SparseMatrix {
    #[getter]
    fn row_count(&self) -> usize {
        self.matrix.row_count()
    }

    #[getter]
    fn entry_count(&self) -> usize {
        self.matrix.entry_count()
    }

    fn multiply_vector<'py>(
        &self,
        py: Python<'py>,
        vector: InputArray<f64>,
    ) -> PyResult<OutputArray<'py, f64>> {
        let vector = vector.as_slice()?;
        let product = self.context.run_detached(py, "eigenvectors", |runtime| {
            self.matrix.multiply_vector(runtime, vector)
        })?;
        export_array(py, product)
    }
}

#[pyclass(module = "netcontrast._core")]
pub struct Lanczos {
    context: ExecutionContext,
    lanczos: Box<dyn LanczosIteration>,
    callback: Option<RemoteCallback>,
}

impl Lanczos {
    fn from_operator(
        context: &ExecutionContext,
        operator: LinearOperator,
        regularized_degrees: Option<InputArray<f64>>,
        single_precision: bool,
        callback: Option<RemoteCallback>,
    ) -> PyResult<Self> {
        let degrees = regularized_degrees.as_ref().map(InputArray::as_slice).transpose()?;
        let lanczos = spectral::start_lanczos(operator, degrees, single_precision);
        Ok(Self { context: context.clone(), lanczos, callback })
    }
}

#[pymethods]
impl Lanczos {
    #[new]
    fn new(
        matrix: &SparseMatrix,
        regularized_degrees: Option<InputArray<f64>>,
        single_precision: bool,
    ) -> PyResult<Self> {
        let operator = LinearOperator::Local(matrix.matrix.clone());
        Self::from_operator(&matrix.context, operator, regularized_degrees, single_precision, None)
    }

    /// Creates the Lanczos iteration for a matrix that is stored on remote shards.
    /// `multiply_vector` must return the matrix-vector product.
    #[staticmethod]
    fn from_remote_matrix(
        context: &ExecutionContext,
        row_count: usize,
        multiply_vector: Py<PyAny>,
        regularized_degrees: Option<InputArray<f64>>,
        single_precision: bool,
    ) -> PyResult<Self> {
        let callback = RemoteCallback::new(multiply_vector);
        let operator_callback = callback.clone();
        let multiply_vector = Arc::new(move |input: Vec<f64>| {
            let mut product = Vec::new();
            operator_callback.call(|function| {
                let output: InputArray<f64> =
                    function.call1((PyArray1::from_vec(function.py(), input),))?.extract()?;
                product = output.as_slice()?.to_vec();
                Ok(())
            })?;
            Ok(product)
        });
        let operator = LinearOperator::Remote { row_count, multiply_vector };
        Self::from_operator(
            context,
            operator,
            regularized_degrees,
            single_precision,
            Some(callback),
        )
    }

    /// Runs up to `iteration_count` more iterations, and returns the alphas and betas of all so
    /// far.
    fn run_iterations(
        &mut self,
        py: Python,
        iteration_count: usize,
    ) -> PyResult<(Vec<f64>, Vec<f64>)> {
        let result = self.context.run_detached(py, "eigenvectors", |runtime| {
            self.lanczos.run_iterations(runtime, iteration_count)
        });
        RemoteCallback::propagate_exception(self.callback.as_ref(), result)
    }

    fn combine_basis_vectors<'py>(
        &self,
        py: Python<'py>,
        coefficients: Vec<Vec<f64>>,
    ) -> PyResult<Vec<OutputArray<'py, f64>>> {
        let result = self.context.run_detached(py, "eigenvectors", |runtime| {
            self.lanczos.combine_basis_vectors(runtime, &coefficients)
        });
        let vectors = RemoteCallback::propagate_exception(self.callback.as_ref(), result)?;
        vectors.into_iter().map(|vector| export_array(py, vector)).collect()
    }
}
