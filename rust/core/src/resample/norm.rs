//! The operator norm of each resampled matrix.

use super::batches::{MatrixEntry, ResampleBatch, ResampleSource, prefetch_rows};
use super::lanes::{LANE_COUNT, SimdLanes};
use super::protocol::ShardRequest;
use crate::hash::compute_start_entry;
use crate::runtime::simd::vectorised;
use crate::{Result, Runtime};

/// With shorter rows, a branch at the end of each row costs more than summing it in registers saves.
const MIN_MEAN_ROW_LENGTH: usize = 16;

/// Options for estimating the norm of `z_ij / sqrt(d_i d_j)` with `iteration_count` Lanczos
/// iterations, where `d` is `regularized_degrees`.
pub struct NormOptions {
    regularized_degrees: Vec<f32>,
    start_vector: Vec<f32>,
    iteration_count: usize,
}

impl NormOptions {
    pub fn new(regularized_degrees: Vec<f64>, iteration_count: usize) -> Self {
        let regularized_degrees: Vec<_> =
            regularized_degrees.iter().map(|&degree| degree as f32).collect();
        let compute_entry =
            |(row, degree): (usize, &f32)| compute_start_entry(row) as f32 / degree.sqrt();
        Self {
            start_vector: regularized_degrees.iter().enumerate().map(compute_entry).collect(),
            regularized_degrees,
            iteration_count,
        }
    }

    /// Returns the norm of each resample in `batch`. `scratch` must have two vectors per row.
    pub(crate) fn compute_norms(
        &self,
        runtime: &Runtime,
        batch: &mut ResampleBatch<impl ResampleSource>,
        scratch: &mut [SimdLanes],
    ) -> Result<SimdLanes> {
        let rows = &mut scratch.as_chunks_mut().0[..self.regularized_degrees.len()];
        vectorised!(run_lanczos(
            runtime,
            batch,
            rows,
            (&self.start_vector, &self.regularized_degrees),
            self.iteration_count
        ))
    }
}

/// Computes `output += tile * input`, where each element of `rows` is `[input, output]`.
#[inline(always)]
fn add_tile_product<D: ResampleSource>(
    entries: &[MatrixEntry],
    values: &[D::Values],
    rows: &mut [[SimdLanes; 2]],
) {
    let [mut row, last_row] =
        [entries.first(), entries.last()].map(|entry| entry.map_or(0, |entry| entry.row as usize));
    if entries.len() < MIN_MEAN_ROW_LENGTH * last_row.saturating_sub(row) {
        for (index, (entry, values)) in entries.iter().zip(values).enumerate() {
            prefetch_rows(rows.as_flattened(), 2, entries, index);
            let (row, column) = (entry.row as usize, entry.column as usize);
            let (z, row_input, column_input) =
                (D::compute_z(entry, values), rows[row][0], rows[column][0]);
            rows[row][1] += z * column_input;
            rows[column][1] += z * row_input;
        }
        return;
    }
    let (mut row_input, mut sum) = (rows[row][0], SimdLanes::ZERO);
    for (index, (entry, values)) in entries.iter().zip(values).enumerate() {
        prefetch_rows(rows.as_flattened(), 2, entries, index);
        if entry.row as usize != row {
            rows[row][1] += sum;
            row = entry.row as usize;
            (row_input, sum) = (rows[row][0], SimdLanes::ZERO);
        }
        let (z, [input, output]) = (D::compute_z(entry, values), &mut rows[entry.column as usize]);
        sum += z * *input;
        *output += z * row_input;
    }
    rows[row][1] += sum;
}

/// Applies [`add_tile_product`] to all tiles, including those on remote shards.
pub(super) fn add_matrix_product<D: ResampleSource>(
    runtime: &Runtime,
    batch: &mut ResampleBatch<D>,
    rows: &mut [[SimdLanes; 2]],
) -> Result<()> {
    vectorised!(batch.for_each_tile(
        runtime,
        #[inline(always)]
        |entries, values| add_tile_product::<D>(entries, values, rows),
    ))?;
    batch.add_remote_sums(|| ShardRequest::Product, rows.as_flattened_mut())
}

/// Runs the recurrence of [`crate::linalg::spectral::Lanczos`] on one matrix per lane.
#[inline(always)]
fn run_lanczos<D: ResampleSource>(
    runtime: &Runtime,
    batch: &mut ResampleBatch<D>,
    rows: &mut [[SimdLanes; 2]],
    (start, degrees): (&[f32], &[f32]),
    iteration_count: usize,
) -> Result<SimdLanes> {
    let start_norm = start
        .iter()
        .zip(degrees)
        .map(|(entry, degree)| f64::from(entry * entry * degree))
        .sum::<f64>()
        .sqrt() as f32;
    for (row, entry) in rows.iter_mut().zip(start) {
        *row = [SimdLanes([entry / start_norm; LANE_COUNT]), SimdLanes::ZERO];
    }
    let (mut tridiagonal, mut max_magnitude) =
        (Vec::with_capacity(iteration_count), SimdLanes::ZERO);
    for _ in 0..iteration_count {
        add_matrix_product(runtime, batch, rows)?;
        let (mut alpha, mut squares) = (SimdLanes::ZERO, SimdLanes::ZERO);
        for &[current, next] in rows.iter() {
            alpha += current * next;
        }
        for ([current, next], &degree) in rows.iter_mut().zip(degrees) {
            *next = *next * degree.recip() - alpha * *current;
            squares += *next * *next * degree;
        }
        // A lane whose vectors span an invariant subspace is set to zero, and remains zero.
        max_magnitude = max_magnitude.max(alpha.map(f32::abs)).max(squares.map(f32::sqrt));
        let beta = squares.map(f32::sqrt).zip_with(max_magnitude, |beta, max_magnitude| {
            if beta > 1e-5 * max_magnitude { beta } else { 0.0 }
        });
        let factor = beta.map(|beta| if beta > 0.0 { beta.recip() } else { 0.0 });
        for ([current, next], &degree) in rows.iter_mut().zip(degrees) {
            (*current, *next) = (*next * factor, *current * beta * -degree);
        }
        tridiagonal.push((alpha, beta * beta));
    }
    Ok(compute_tridiagonal_norm(&tridiagonal, max_magnitude * 3.0))
}

/// Finds by bisection the smallest `x` for which `x I - T` and `x I + T` have only positive pivots.
#[inline(always)]
fn compute_tridiagonal_norm(
    tridiagonal: &[(SimdLanes, SimdLanes)],
    mut width: SimdLanes,
) -> SimdLanes {
    let mut low = SimdLanes::ZERO;
    for _ in 0..f32::MANTISSA_DIGITS {
        width = width * 0.5;
        let middle = low + width;
        let (mut correction, mut is_indefinite) = ([SimdLanes::ZERO; 2], SimdLanes::ZERO);
        for &(alpha, beta_squared) in tridiagonal {
            for (correction, diagonal) in
                correction.iter_mut().zip([middle - alpha, middle + alpha])
            {
                let pivot = diagonal - *correction;
                is_indefinite =
                    is_indefinite.zip_with(
                        pivot,
                        |is_indefinite, pivot| if pivot > 0.0 { is_indefinite } else { 1.0 },
                    );
                *correction = beta_squared / pivot;
            }
        }
        low += width * is_indefinite;
    }
    low
}
