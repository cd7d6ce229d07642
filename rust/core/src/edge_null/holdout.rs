//! Scores directions `u` on pairs that were held out when the directions were estimated.
//!
//! The score is the sum of `z_ij u_i u_j`. Conditional on the other pairs, it is a weighted sum of
//! independent variables with known distributions, so its cumulant generating function gives a
//! valid p-value.

use super::distribution::{PmfCache, count_exchangeable_graphs};
use super::null::EdgeNull;
use crate::linalg::Fold;
use crate::linalg::fixed_point::{sum_fixed_point_vectors, to_fixed_point};
use crate::{Result, Runtime};

pub struct HeldOutScore {
    pub score: f64,
    pub variance: f64,
}

impl EdgeNull {
    /// Accumulates `width` sums per direction. For each direction and each pair in `fold`, calls
    /// `add` with the direction's sums, the pair's products `u_i u_j` and its mask.
    fn fold_held_out_pairs<S: Send>(
        &self,
        runtime: &Runtime,
        (fold, directions, width): (Fold, &[&[f64]], usize),
        init: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, &mut [i128], [f64; 2], &[u64]) -> Result<()> + Sync,
    ) -> Result<Vec<f64>> {
        let len = width * directions.len();
        let init_worker = || (init(), vec![0; len], Vec::new());
        let states =
            self.view.fold_selected_batches(runtime, Some(fold), init_worker, |state, batch| {
                let (state, sums, products) = state;
                for (direction, sums) in directions.iter().zip(sums.chunks_mut(width)) {
                    self.view.compute_direction_products(direction, batch, products);
                    for ((record, _), &products) in batch.iter().zip(&*products) {
                        add(state, sums, products, &record[1..])?;
                    }
                }
                Ok(())
            })?;
        Ok(sum_fixed_point_vectors(states.into_iter().map(|(_, sums, ..)| sums), len))
    }

    /// Returns the score of each of `directions` on the pairs in `fold`, with its null variance.
    pub fn compute_held_out_scores(
        &self,
        runtime: &Runtime,
        fold: Fold,
        directions: &[&[f64]],
    ) -> Result<Vec<HeldOutScore>> {
        let design = self.design;
        let (z_scale, variance_scale) = (design.z_per_contrast(), design.variance_scale());
        let sums = self.fold_held_out_pairs(
            runtime,
            (fold, directions, 2),
            || (),
            |(), sums, products, mask| {
                let pattern = design.compute_pattern(mask);
                let exchangeable_counts = count_exchangeable_graphs(pattern.class).map(u32::from);
                let compute_term = |arc: usize| {
                    products[arc]
                        * f64::from(design.compute_contrast(
                            pattern.counts_in_a[arc].into(),
                            exchangeable_counts[arc],
                        ))
                };
                let compute_variance = |arc: usize| {
                    products[arc].powi(2)
                        * f64::from(design.compute_variance(exchangeable_counts[arc]))
                };
                let covariance = products[0]
                    * products[1]
                    * f64::from(design.compute_covariance(
                        exchangeable_counts,
                        design.count_reciprocal_arcs(mask),
                    ));
                sums[0] += to_fixed_point(z_scale * (compute_term(0) + compute_term(1)));
                sums[1] += to_fixed_point(
                    variance_scale * (compute_variance(0) + compute_variance(1) + 2.0 * covariance),
                );
                Ok(())
            },
        )?;
        Ok(sums.chunks(2).map(|sums| HeldOutScore { score: sums[0], variance: sums[1] }).collect())
    }

    /// Returns `ln E exp(t score)` for each `t` in `tilts`.
    pub fn compute_held_out_cumulants(
        &self,
        runtime: &Runtime,
        fold: Fold,
        direction: &[f64],
        tilts: &[f64],
    ) -> Result<Vec<f64>> {
        let (design, z_scale) = (self.design, self.design.z_per_contrast());
        let (arguments, init) =
            ((fold, &[direction][..], tilts.len()), || (PmfCache::new(design), Vec::new()));
        self.fold_held_out_pairs(
            runtime,
            arguments,
            init,
            |(pmf_cache, scores), sums, products, mask| {
                let class = design.compute_pattern(mask).class;
                let pmf_index = pmf_cache.get_or_compute_index(class)?;
                let outcomes = &pmf_cache.pmfs[pmf_index];
                scores.clear();
                scores.extend(outcomes.iter().map(|outcome| {
                    let compute_term = |arc: usize| {
                        f64::from(design.compute_contrast(
                            outcome.counts_in_a[arc].into(),
                            count_exchangeable_graphs(class)[arc].into(),
                        ))
                    };
                    z_scale * (products[0] * compute_term(0) + products[1] * compute_term(1))
                }));
                for (sum, &tilt) in sums.iter_mut().zip(tilts) {
                    let max_exponent = scores
                        .iter()
                        .fold(f64::MIN, |max_exponent, score| max_exponent.max(tilt * score));
                    let terms = (outcomes.iter().zip(&*scores)).map(|(outcome, score)| {
                        outcome.probability * (tilt * score - max_exponent).exp()
                    });
                    *sum += to_fixed_point(max_exponent + terms.sum::<f64>().ln());
                }
                Ok(())
            },
        )
    }
}
