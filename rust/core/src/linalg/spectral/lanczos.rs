//! The Lanczos recurrence on `D^-1/2 Z D^-1/2`, where `D` is the diagonal matrix of regularized
//! degrees.
//!
//! It iterates on `u = D^-1/2 v`, which needs two vectors and no scaled copy of `Z`, and is the
//! form that callers use. It does not reorthogonalise, because the extreme Ritz pairs do not
//! require it. The caller solves the tridiagonal eigenproblem and decides when to stop.

use super::matrix::{STRIP_ROWS, SparseMatrix};
use super::real::Real;
use crate::hash::compute_start_entry;
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::vectorised;
use crate::{Result, Runtime};
use std::sync::Arc;

/// The basis is stored at half precision up to this size. Later basis vectors are recomputed on demand.
const MAX_BASIS_BYTES: usize = 2 << 30;
/// The number of rows per task in elementwise vector operations.
const ROWS_PER_TASK: usize = 1 << 15;

/// A function that returns the product of `Z` with a vector.
type MultiplyVector = dyn Fn(Vec<f64>) -> Result<Vec<f64>> + Send + Sync;

#[derive(Clone)]
pub enum LinearOperator {
    Local(Arc<SparseMatrix>),
    /// A matrix whose entries are on remote shards.
    Remote {
        row_count: usize,
        multiply_vector: Arc<MultiplyVector>,
    },
}

pub trait LanczosIteration: Send + Sync {
    /// Runs up to `iteration_count` more iterations, and returns the alphas and betas of all so
    /// far.
    fn run_iterations(
        &mut self,
        runtime: &Runtime,
        iteration_count: usize,
    ) -> Result<(Vec<f64>, Vec<f64>)>;

    /// Returns one linear combination of the leading Lanczos vectors for each list in
    /// `coefficients`.
    fn combine_basis_vectors(
        &self,
        runtime: &Runtime,
        coefficients: &[Vec<f64>],
    ) -> Result<Vec<PageBuffer<f64>>>;
}

/// Starts the recurrence. `single_precision` is faster, and gives vectors with about three digits.
pub fn start_lanczos(
    operator: LinearOperator,
    regularized_degrees: Option<&[f64]>,
    single_precision: bool,
) -> Box<dyn LanczosIteration> {
    match single_precision {
        true => Box::new(Lanczos::<f32>::new(operator, regularized_degrees)),
        false => Box::new(Lanczos::<f64>::new(operator, regularized_degrees)),
    }
}

struct Lanczos<T: Real> {
    operator: LinearOperator,
    row_count: usize,
    regularized_degrees: Option<Arc<[T]>>,
    /// The two latest vectors, each with the factor that normalises it.
    current: (PageBuffer<T>, f64),
    previous: (PageBuffer<T>, f64),
    basis: Vec<PageBuffer<T::Half>>,
    /// The state of the recurrence when the stored basis reached its size limit.
    checkpoint: Option<Box<Self>>,
    alphas: Vec<f64>,
    betas: Vec<f64>,
}

/// Returns the inner product over each strip of `STRIP_ROWS` rows, weighted by `degrees`. The sum
/// of these in order does not depend on how the rows were divided among threads.
#[inline(always)]
fn compute_strip_products<T: Real>(left: &[T], right: &[T], degrees: Option<&[T]>) -> Vec<f64> {
    let mut terms = [T::zeroed(); STRIP_ROWS];
    let mut sums = Vec::with_capacity(left.len().div_ceil(STRIP_ROWS));
    for (strip, (left, right)) in left.chunks(STRIP_ROWS).zip(right.chunks(STRIP_ROWS)).enumerate()
    {
        terms[left.len()..].fill(T::zeroed());
        terms.iter_mut().zip(left.iter().zip(right)).for_each(|(term, (a, b))| *term = *a * *b);
        if let Some(degrees) = degrees {
            terms
                .iter_mut()
                .zip(&degrees[strip * STRIP_ROWS..])
                .for_each(|(term, degree)| *term = *term * *degree);
        }
        let mut lanes = [T::zeroed(); 16];
        for terms in terms.as_chunks::<16>().0 {
            lanes.iter_mut().zip(terms).for_each(|(lane, term)| *lane = *lane + *term);
        }
        sums.push(lanes.iter().map(|lane| lane.to_f64()).sum());
    }
    sums
}

impl<T: Real> Lanczos<T> {
    fn new(operator: LinearOperator, degrees: Option<&[f64]>) -> Self {
        let row_count = match &operator {
            LinearOperator::Local(matrix) => matrix.row_count,
            LinearOperator::Remote { row_count, .. } => *row_count,
        };
        let mut start = PageBuffer::zeroed(row_count);
        for (row, entry) in start.iter_mut().enumerate() {
            let degree = degrees.map_or(1.0, |degrees| degrees[row]);
            *entry = T::from_f64(compute_start_entry(row) / degree.sqrt());
        }
        let regularized_degrees: Option<Arc<[T]>> =
            degrees.map(|degrees| degrees.iter().copied().map(T::from_f64).collect());
        let norm = compute_strip_products(&start, &start, regularized_degrees.as_deref())
            .iter()
            .sum::<f64>()
            .sqrt();
        Self {
            previous: (PageBuffer::zeroed(row_count), 0.0),
            current: (start, norm.recip()),
            operator,
            row_count,
            regularized_degrees,
            basis: Vec::new(),
            checkpoint: None,
            alphas: Vec::new(),
            betas: Vec::new(),
        }
    }

    /// Returns a copy of the recurrence with no stored basis and no checkpoint.
    fn clone_without_basis(&self) -> Self {
        let copy_vector =
            |(vector, factor): &(PageBuffer<T>, f64)| (PageBuffer::Heap(vector.to_vec()), *factor);
        Self {
            operator: self.operator.clone(),
            row_count: self.row_count,
            regularized_degrees: self.regularized_degrees.clone(),
            current: copy_vector(&self.current),
            previous: copy_vector(&self.previous),
            basis: Vec::new(),
            checkpoint: None,
            alphas: self.alphas.clone(),
            betas: self.betas.clone(),
        }
    }

    /// Returns whether the vectors span an invariant subspace, so that no further iteration is
    /// possible.
    fn is_exhausted(&self) -> bool {
        let max_magnitude = self
            .alphas
            .iter()
            .chain(&self.betas)
            .fold(0.0, |maximum: f64, value| maximum.max(value.abs()));
        self.betas.last().is_some_and(|&beta| beta <= 1e-10 * max_magnitude)
    }

    /// Runs one iteration. Returns its normalised input vector if `return_vector` is set, and
    /// otherwise an empty buffer.
    fn run_iteration(
        &mut self,
        runtime: &Runtime,
        return_vector: bool,
    ) -> Result<PageBuffer<T::Half>> {
        let (current, factor) = (&self.current.0[..], self.current.1);
        let get_degrees =
            |start: usize| self.regularized_degrees.as_deref().map(|degrees| &degrees[start..]);
        let previous_coefficient =
            T::from_f64(-self.betas.last().unwrap_or(&0.0) * self.previous.1);
        let next = &mut self.previous.0[..];

        let band_rows = match &self.operator {
            LinearOperator::Local(matrix) => matrix.band_rows,
            LinearOperator::Remote { .. } => self.row_count,
        };
        let bands = next.chunks_mut(band_rows).enumerate();
        let sums = runtime.map_with_threads(
            runtime.thread_count(),
            bands,
            PageBuffer::default,
            |scratch, (band, next)| {
                let start = band * band_rows;
                vectorised!(match get_degrees(start) {
                    Some(degrees) =>
                        next.iter_mut()
                            .zip(degrees)
                            .for_each(|(entry, degree)| *entry =
                                *entry * (previous_coefficient * *degree)),
                    None =>
                        next.iter_mut().for_each(|entry| *entry = *entry * previous_coefficient),
                });
                match &self.operator {
                    LinearOperator::Local(matrix) => {
                        matrix.add_product(band, factor, current, next, scratch)?;
                    }
                    LinearOperator::Remote { multiply_vector, .. } => {
                        let input = current.iter().map(|entry| entry.to_f64()).collect();
                        for (sum, term) in next.iter_mut().zip(multiply_vector(input)?) {
                            *sum = *sum + T::from_f64(factor * term);
                        }
                    }
                }
                Ok(vectorised!(compute_strip_products(next, &current[start..][..next.len()], None)))
            },
        )?;
        let alpha = factor * sums.iter().flatten().sum::<f64>();

        let (projection, unit_factor) = (T::from_f64(alpha * factor), T::from_f64(factor));
        let mut unit_vector = PageBuffer::zeroed(if return_vector { self.row_count } else { 0 });
        let mut unit_chunks = unit_vector.chunks_mut(ROWS_PER_TASK);
        let tasks = next
            .chunks_mut(ROWS_PER_TASK)
            .enumerate()
            .map(|(task_index, next)| (task_index * ROWS_PER_TASK, next, unit_chunks.next()));
        let sums = runtime.map(tasks, |(start, next, unit_vector)| {
            let current = &current[start..][..next.len()];
            Ok(vectorised!({
                if let Some(degrees) = get_degrees(start) {
                    next.iter_mut()
                        .zip(degrees)
                        .for_each(|(entry, degree)| *entry = *entry / *degree);
                }
                next.iter_mut().zip(current).for_each(|(entry, current_entry)| {
                    *entry = *entry - projection * *current_entry
                });
                if let Some(unit_vector) = unit_vector {
                    unit_vector.iter_mut().zip(current).for_each(|(entry, current_entry)| {
                        *entry = (unit_factor * *current_entry).to_half()
                    });
                }
                compute_strip_products(next, next, get_degrees(start))
            }))
        })?;
        let beta = sums.iter().flatten().sum::<f64>().sqrt();

        self.previous.1 = beta.recip();
        std::mem::swap(&mut self.previous, &mut self.current);
        self.alphas.push(alpha);
        self.betas.push(beta);
        Ok(unit_vector)
    }
}

impl<T: Real> LanczosIteration for Lanczos<T> {
    fn run_iterations(
        &mut self,
        runtime: &Runtime,
        iteration_count: usize,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        for _ in 0..iteration_count {
            if self.is_exhausted() {
                break;
            }
            let fits_in_memory = size_of::<T::Half>() * self.row_count * (self.alphas.len() + 1)
                <= MAX_BASIS_BYTES.min(runtime.memory_budget() / 8);
            if !fits_in_memory && self.checkpoint.is_none() {
                self.checkpoint = Some(Box::new(self.clone_without_basis()));
            }
            let vector = self.run_iteration(runtime, fits_in_memory)?;
            self.basis.extend(fits_in_memory.then_some(vector));
        }
        Ok((self.alphas.clone(), self.betas.clone()))
    }

    fn combine_basis_vectors(
        &self,
        runtime: &Runtime,
        coefficients: &[Vec<f64>],
    ) -> Result<Vec<PageBuffer<f64>>> {
        let mut results: Vec<_> =
            coefficients.iter().map(|_| PageBuffer::zeroed(self.row_count)).collect();
        let mut add_vectors = |first_index: usize, basis: &[PageBuffer<T::Half>]| {
            for (result, coefficients) in results.iter_mut().zip(coefficients) {
                runtime.map(
                    result.chunks_mut(ROWS_PER_TASK).enumerate(),
                    |(task_index, result)| {
                        vectorised!(for (vector, &weight) in
                            basis.iter().zip(coefficients.iter().skip(first_index))
                        {
                            let entries =
                                result.iter_mut().zip(&vector[task_index * ROWS_PER_TASK..]);
                            entries.for_each(|(sum, &entry)| {
                                *sum += weight * T::from_half(entry).to_f64()
                            });
                        });
                        Ok(())
                    },
                )?;
            }
            Ok::<_, crate::Error>(())
        };
        add_vectors(0, &self.basis)?;
        if let Some(mut replay) = self.checkpoint.as_deref().map(Self::clone_without_basis) {
            for iteration in self.basis.len()..coefficients.iter().map(Vec::len).max().unwrap_or(0)
            {
                add_vectors(iteration, &[replay.run_iteration(runtime, true)?])?;
            }
        }
        Ok(results)
    }
}
