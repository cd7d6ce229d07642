//! Each resample's per-vertex sums, and the degree statistic.

use super::batches::{ResampleBatch, ResampleSource, prefetch_rows};
use super::lanes::{LANE_COUNT, SimdLanes};
use super::protocol::ShardRequest;
use crate::runtime::simd::vectorised;
use crate::{Result, Runtime};

/// Fills `row_sums` with `contrast_count + 2` sums per row: `z` for each contrast, `z^2` over all
/// contrasts, and the result of `compute_extra_term`.
pub(super) fn sum_rows<D: ResampleSource>(
    runtime: &Runtime,
    batch: &mut ResampleBatch<D>,
    row_sums: &mut [SimdLanes],
    compute_extra_term: impl Fn(&[D::Values]) -> SimdLanes,
) -> Result<()> {
    let contrast_count = batch.contrast_count();
    row_sums.fill(SimdLanes::ZERO);
    vectorised!(batch.for_each_tile(
        runtime,
        #[inline(always)]
        |entries, values| {
            let entry_values = entries.iter().zip(values.chunks_exact(contrast_count));
            for (index, (entry, values)) in entry_values.enumerate() {
                prefetch_rows(row_sums, contrast_count + 2, entries, index);
                let starts =
                    [entry.row, entry.column].map(|row| row as usize * (contrast_count + 2));
                let (mut squares, extra_term) = (SimdLanes::ZERO, compute_extra_term(values));
                for (contrast, values) in values.iter().enumerate() {
                    let z = D::compute_z(entry, values);
                    squares += z * z;
                    row_sums[starts[0] + contrast] += z;
                    row_sums[starts[1] + contrast] += z;
                }
                for start in starts {
                    row_sums[start + contrast_count] += squares;
                    row_sums[start + contrast_count + 1] += extra_term;
                }
            }
        },
    ))?;
    batch.add_remote_sums(|| ShardRequest::RowSums, row_sums)
}

/// The two terms of the degree statistic, which is `squares - diagonal`.
#[derive(Default)]
pub struct DegreeTerms {
    /// The sum over rows of `(sum z)^2 / variance`.
    pub squares: [f64; LANE_COUNT],
    /// The sum over rows of `(sum z^2) / variance`.
    pub diagonal: [f64; LANE_COUNT],
}

/// Computes the degree terms from the output of [`sum_rows`].
pub(super) fn reduce_row_sums(
    row_sums: &[SimdLanes],
    contrast_count: usize,
    variances: &[f64],
) -> DegreeTerms {
    let mut degree = DegreeTerms::default();
    vectorised!(
        for (sums, &variance) in row_sums.chunks_exact(contrast_count + 2).zip(variances) {
            let weight = if variance > 0.0 { variance.recip() } else { 0.0 };
            let squares = SimdLanes::sum_of_squares(&sums[..contrast_count]);
            for lane in 0..LANE_COUNT {
                degree.squares[lane] += weight * f64::from(squares.0[lane]);
                degree.diagonal[lane] += weight * f64::from(sums[contrast_count].0[lane]);
            }
        }
    );
    degree
}

/// Computes the degree terms of a batch. `scratch` must have three vectors per row.
pub fn compute_degree_terms(
    runtime: &Runtime,
    batch: &mut ResampleBatch<impl ResampleSource>,
    scratch: &mut [SimdLanes],
    variances: &[f64],
) -> Result<DegreeTerms> {
    sum_rows(runtime, batch, scratch, |_| SimdLanes::ZERO)?;
    Ok(reduce_row_sums(scratch, batch.contrast_count(), variances))
}
