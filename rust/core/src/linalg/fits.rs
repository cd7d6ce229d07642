//! Per-arc least-squares fits in double precision, for result tables.

use super::entry_order::compute_entry_key;
use super::model::NuisanceModel;
use super::view::StoreView;
use crate::store::VertexIdMode;
use crate::{Result, Runtime};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The fitted arcs, as columns, sorted by [`compute_entry_key`].
#[derive(Default)]
pub struct PairFits {
    pub sources: Vec<u32>,
    pub targets: Vec<u32>,
    /// The residual sum of squares.
    pub residual_squares: Vec<f64>,
    /// The product of each arc's values with each contrast, in arc-major order.
    pub contrast_products: Vec<f64>,
    /// The product of each arc's values with each row of `means`, in arc-major order.
    pub mean_products: Vec<f64>,
}

impl StoreView {
    /// Fits each arc that occurs in some graph, and for which `contrasts` explain more than the
    /// fraction `min_explained` of the residual sum of squares. A `min_explained` of 0 disables
    /// that filter. Each row of `contrasts` and `means` has one value per observation.
    pub fn fit_pairs(
        &self,
        runtime: &Runtime,
        model: &NuisanceModel,
        contrasts: &[f64],
        means: &[f64],
        min_explained: f64,
    ) -> Result<PairFits> {
        if min_explained.is_infinite() {
            return Ok(PairFits::default());
        }
        let (shape, observation_count) = (self.shape, model.observation_count());
        let contrasts: Vec<_> = contrasts.chunks(observation_count).collect();
        let means: Vec<_> =
            means.chunks(observation_count).map(|row| (row, row.iter().sum())).collect();
        let (stride, total_count) = (1 + contrasts.len() + means.len(), AtomicUsize::new(0));
        // Rounding the weights would lose differences that are small beside a common offset.
        let (view, factor) = self.to_exactly_scaled();
        let init = || (model.create_fit(), Vec::new(), Vec::new());
        let states = self.fold_batches(
            runtime,
            VertexIdMode::VertexIndices,
            init,
            |(fit, entries, values), batch| {
                let previous_len = entries.len();
                batch.for_each_weighted_pair(|low, high, mask, weights| {
                    for arc in 0..shape.directions_per_pair() {
                        fit.fit_arc(&view, mask, weights, arc);
                        let start = values.len();
                        values.push(fit.residual_squares);
                        values.extend(contrasts.iter().map(|row| fit.dot(row, 0.0)));
                        let explained: f64 = values[start + 1..].iter().map(|z| z * z).sum();
                        let has_edge = fit.shift != 0.0 || !fit.entries.is_empty();
                        if has_edge
                            && (min_explained == 0.0
                                || explained > min_explained * fit.residual_squares.max(1e-300))
                        {
                            values.extend(means.iter().map(|&(row, sum)| fit.dot(row, sum)));
                            entries.push(shape.arc_to_entry(low, high, arc));
                        } else {
                            values.truncate(start);
                        }
                    }
                });
                let arc_count = total_count.fetch_add(entries.len() - previous_len, Relaxed)
                    + entries.len()
                    - previous_len;
                // The estimate includes the columns that Python derives from the result.
                runtime.check_memory(
                    "the table of per-pair regressions",
                    arc_count * (96 + 24 * stride),
                )
            },
        )?;

        let mut records: Vec<_> = (states.iter())
            .flat_map(|(_, entries, values)| entries.iter().zip(values.chunks(stride)))
            .collect();
        records.sort_unstable_by_key(|&(&(row, column), _)| compute_entry_key(row, column));
        let mut fits = PairFits::default();
        for (&(row, column), values) in records {
            fits.sources.push(row);
            fits.targets.push(shape.column_to_vertex(column));
            fits.residual_squares.push(values[0] * factor * factor);
            let (contrast_products, mean_products) = values[1..].split_at(contrasts.len());
            fits.contrast_products.extend(contrast_products.iter().map(|value| value * factor));
            fits.mean_products.extend(mean_products.iter().map(|value| value * factor));
        }
        Ok(fits)
    }
}
