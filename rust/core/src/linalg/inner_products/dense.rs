//! Inner products of dense weights, computed by matrix multiplication.
//!
//! The pairs are centred and multiplied one *panel* at a time. Each band of rows of the Gram matrix
//! is one task that adds the panels in order, so no sum depends on the thread count.

use super::gram::{InnerProducts, WeightScale, symmetrize_lower_triangle};
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::vectorised;
use crate::store::{DenseWeights, StoreShape};
use crate::{Result, Runtime};

/// The approximate number of weights in a panel, which has at least `MIN_PANEL_WIDTH` pairs.
const PANEL_WEIGHT_COUNT: usize = 1 << 19;
const MIN_PANEL_WIDTH: usize = 256;
/// Graphs per band. The larger height is used if it leaves enough bands for parallelism.
const BAND_HEIGHTS: [usize; 2] = [32, 96];
/// The number of pairs that one task centres.
const STRIP_WIDTH: usize = 64;

pub(super) fn compute_inner_products(
    runtime: &Runtime,
    shape: StoreShape,
    dense: &DenseWeights,
    weight_scale: WeightScale,
) -> Result<InnerProducts> {
    // The two extra rows are the pair means, and a row of ones that yields each graph's total.
    let (graph_count, row_count) = (shape.graph_count(), shape.graph_count() + 2);
    let panel_width = (PANEL_WEIGHT_COUNT / row_count).max(MIN_PANEL_WIDTH).min(dense.pair_count());
    let (mut gram, mut panel) =
        (vec![0.0; row_count * row_count], PageBuffer::zeroed(row_count * panel_width));
    let band_height = BAND_HEIGHTS[usize::from(row_count > 4 * BAND_HEIGHTS[1])];
    for arc in 0..shape.directions_per_pair() {
        for start in (0..dense.pair_count()).step_by(panel_width.max(1)) {
            let panel = &mut panel[..row_count * panel_width.min(dense.pair_count() - start)];
            let strips = panel.chunks_mut(STRIP_WIDTH * row_count).enumerate();
            runtime.fold(strips, Vec::new, |tile, (index, strip)| {
                tile.resize(graph_count * strip.len() / row_count, 0.0);
                vectorised!({
                    for (graph, graph_weights) in
                        tile.chunks_exact_mut(strip.len() / row_count).enumerate()
                    {
                        dense.read_weights(graph, arc, start + STRIP_WIDTH * index, graph_weights);
                    }
                    centre_strip(tile, strip, row_count, weight_scale.exact_factor)
                });
                Ok(())
            })?;
            runtime.map(
                gram.chunks_mut(band_height * row_count).enumerate().rev(),
                |(index, band)| {
                    add_band_products(panel, row_count, band_height * index, band);
                    Ok(())
                },
            )?;
        }
    }
    let (gram, scale) = (
        symmetrize_lower_triangle(gram, row_count),
        weight_scale.residual_factor * weight_scale.residual_factor,
    );
    let (mean_products, sums) = gram[graph_count * row_count..].split_at(row_count);
    let iter_indices = || (0..graph_count).flat_map(|a| (0..graph_count).map(move |b| (a, b)));
    let compute_raw = |(a, b): (usize, usize)| {
        gram[a * row_count + b] + (mean_products[a] + mean_products[b]) + mean_products[graph_count]
    };
    Ok(InnerProducts {
        centred: iter_indices().map(|(a, b)| gram[a * row_count + b] * scale).collect(),
        raw: iter_indices().map(|indices| compute_raw(indices) * scale).collect(),
        totals: sums[..graph_count].iter().map(|sum| sum * weight_scale.residual_factor).collect(),
    })
}

/// Centres and transposes `tile` (one row per graph) into `strip` (`row_count` values per pair).
#[inline(always)]
fn centre_strip(tile: &[f64], strip: &mut [f64], row_count: usize, exact_factor: f64) {
    let (pair_count, graph_count) = (strip.len() / row_count, row_count - 2);
    // Summing deviations from the first graph makes the mean of equal weights exact.
    let mut deviation_sums = [0.0; STRIP_WIDTH];
    for graph_weights in tile.chunks_exact(pair_count) {
        for ((sum, weight), first_weight) in deviation_sums.iter_mut().zip(graph_weights).zip(tile)
        {
            *sum += weight * exact_factor - first_weight * exact_factor;
        }
    }
    for (index, column) in strip.chunks_exact_mut(row_count).enumerate() {
        let mean = tile[index] * exact_factor + deviation_sums[index] / graph_count as f64;
        let weights = tile[index..].iter().step_by(pair_count);
        column
            .iter_mut()
            .zip(weights)
            .for_each(|(value, weight)| *value = weight * exact_factor - mean);
        column[graph_count..].copy_from_slice(&[mean, 1.0]);
    }
}

/// Adds to `band` the products of its rows, which start at `first_row`, with all rows up to its
/// last.
fn add_band_products(panel: &[f64], row_count: usize, first_row: usize, band: &mut [f64]) {
    let (height, stride) = (band.len() / row_count, row_count as isize);
    assert!(first_row + height <= row_count && panel.len() >= row_count);
    // SAFETY: `panel` has `panel.len() / row_count` columns of `row_count` values, and `band` has
    // `height` rows of `row_count` values. No row past `first_row + height` is read or written.
    unsafe {
        let (all_rows, band_rows) = (panel.as_ptr(), panel.as_ptr().add(first_row));
        #[rustfmt::skip]
        gemm::gemm(
            first_row + height, height, panel.len() / row_count,
            band.as_mut_ptr(), stride, 1, true,
            all_rows, stride, 1,
            band_rows, 1, stride,
            1.0, 1.0, false, false, false, gemm::Parallelism::None,
        );
    }
}
