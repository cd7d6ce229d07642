//! Sums over the edges at each vertex, with their variances under the edge null.
//!
//! The floating-point terms are integers or multiples of a power of two, so the sums do not depend
//! on the order of addition.

use super::null::EdgeNull;
use crate::linalg::AggregationRange;
use crate::resample::compute_neighbour_weight;
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::prefetch;
use crate::{Result, Runtime};
use std::ops::Range;

/// The names of the per-row sums, each followed by its sum of squares: the contrast, its variance
/// `v`, `v (N - 2c)` for `N` graphs and exchangeable count `c` (proportional to the third moment),
/// and the covariance with the reverse arc.
pub const MOMENT_FIELD_NAMES: [&str; 8] = [
    "contrast",
    "contrast_squares",
    "variance",
    "variance_squares",
    "third_moment",
    "third_moment_squares",
    "covariance",
    "covariance_squares",
];
pub const SUBGRAPH_FIELD_NAMES: [&str; 2] = ["contrast", "variance"];
/// A neighbour's weight is truncated to a multiple of `1 / WEIGHT_RESOLUTION`.
const WEIGHT_RESOLUTION: f32 = 256.0;

impl EdgeNull {
    /// Returns the fields in [`MOMENT_FIELD_NAMES`] for each of `rows`, or only the first four
    /// unless `all_fields` is set.
    pub fn compute_moments(
        &self,
        runtime: &Runtime,
        rows: Range<u32>,
        all_fields: bool,
    ) -> Result<PageBuffer<f64>> {
        if all_fields {
            self.sum_moment_fields::<8>(runtime, rows)
        } else {
            self.sum_moment_fields::<4>(runtime, rows)
        }
    }

    fn sum_moment_fields<const FIELD_COUNT: usize>(
        &self,
        runtime: &Runtime,
        rows: Range<u32>,
    ) -> Result<PageBuffer<f64>> {
        let (design, shape) = (self.design, self.design.shape);
        self.view.sum_aggregates(
            runtime,
            (
                &AggregationRange { start: rows.start, stop: rows.end, communities: None },
                FIELD_COUNT,
            ),
            || (),
            #[inline(always)]
            |(), sender, low, high, mask, _| {
                let arc_counts = [
                    design.count_arc(mask, 0),
                    if shape.directed { design.count_arc(mask, 1) } else { (0, 0) },
                ];
                let covariance = design.compute_covariance(
                    [arc_counts[0].1, arc_counts[1].1],
                    design.count_reciprocal_arcs(mask),
                );
                for (arc, &(count_in_a, exchangeable_count)) in
                    arc_counts.iter().enumerate().take(shape.directions_per_pair())
                {
                    sender.send_if(
                        shape.arc_to_entry(low, high, arc),
                        (count_in_a as u16, exchangeable_count as u16, covariance),
                        design.compute_variance(exchangeable_count) > 0,
                    );
                }
            },
            #[inline(always)]
            |sums, (count_in_a, exchangeable_count, covariance)| {
                let variance = f64::from(design.compute_variance(exchangeable_count.into()));
                let third_moment =
                    variance * (shape.graph_count() as f64 - 2.0 * f64::from(exchangeable_count));
                let contrast =
                    design.compute_contrast(count_in_a.into(), exchangeable_count.into()).into();
                let terms = [contrast, variance, third_moment, covariance.into()];
                for ([sum, squares], term) in
                    sums[..FIELD_COUNT].as_chunks_mut().0.iter_mut().zip(terms)
                {
                    *sum += term;
                    *squares += term * term;
                }
            },
        )
    }

    /// Returns each row's sum of `terms[exchangeable_count]` over its arcs. `terms` must be
    /// integers.
    pub fn sum_by_exchangeable_count(
        &self,
        runtime: &Runtime,
        terms: &[f64],
    ) -> Result<PageBuffer<f64>> {
        let (design, shape) = (self.design, self.design.shape);
        self.view.sum_aggregates(
            runtime,
            (&AggregationRange::all_rows(&shape), 1),
            || (),
            #[inline(always)]
            |(), sender, low, high, mask, _| {
                for arc in 0..shape.directions_per_pair() {
                    let exchangeable_count = design.count_arc(mask, arc).1;
                    let has_term = terms[exchangeable_count as usize] != 0.0;
                    sender.send_if(
                        shape.arc_to_entry(low, high, arc),
                        exchangeable_count,
                        has_term,
                    );
                }
            },
            #[inline(always)]
            |sum, exchangeable_count| sum[0] += terms[exchangeable_count as usize],
        )
    }

    /// Returns the fields in [`SUBGRAPH_FIELD_NAMES`] for each row: the sum of its contrasts,
    /// weighted by the change in each neighbour's other edges, and the variance of that sum.
    ///
    /// `sums_and_scales` has each row's sum of contrasts and the reciprocal of its standard
    /// deviation. Weights are clamped to at least `min_weight`. Rows that are not set in
    /// `row_bitmap` are 0.
    pub fn compute_subgraph_sums(
        &self,
        runtime: &Runtime,
        sums_and_scales: &[[f32; 2]],
        min_weight: f32,
        row_bitmap: &[u8],
    ) -> Result<PageBuffer<f64>> {
        let (design, shape) = (self.design, self.design.shape);
        self.view.sum_aggregates(
            runtime,
            (&AggregationRange::all_rows(&shape), SUBGRAPH_FIELD_NAMES.len()),
            || (),
            #[inline(always)]
            |(), sender, low, high, mask, _| {
                for arc in 0..shape.directions_per_pair() {
                    let ((count_in_a, exchangeable_count), (row, column)) =
                        (design.count_arc(mask, arc), shape.arc_to_entry(low, high, arc));
                    for (row, neighbour) in [(row, column), (column, row)] {
                        let is_needed = (row_bitmap[row as usize / 8] >> (row % 8) & 1 == 1)
                            & (design.compute_variance(exchangeable_count) > 0);
                        // Prefetch for the accumulation step, so that the cache misses overlap.
                        prefetch(sums_and_scales, neighbour as usize * usize::from(is_needed));
                        let item = (neighbour, count_in_a << 16 | exchangeable_count);
                        sender.send_to_aggregate(row, item, is_needed);
                    }
                }
            },
            #[inline(always)]
            |sums, (neighbour, packed_counts)| {
                let ((count_in_a, exchangeable_count), [sum, scale]) = (
                    (packed_counts >> 16, packed_counts % (1 << 16)),
                    sums_and_scales[neighbour as usize],
                );
                let contrast = design.compute_contrast(count_in_a, exchangeable_count);
                let weight =
                    compute_neighbour_weight((sum - contrast as f32) * scale).max(min_weight);
                let weight = f64::from((weight * WEIGHT_RESOLUTION).trunc() / WEIGHT_RESOLUTION);
                sums[0] += weight * f64::from(contrast);
                sums[1] += weight * weight * f64::from(design.compute_variance(exchangeable_count));
            },
        )
    }
}
