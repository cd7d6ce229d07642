//! Projects the graphs onto a direction `u`, optionally using only pairs that were held out when
//! `u` was estimated.

use crate::linalg::fixed_point::{SquareSum, sum_fixed_point_vectors, to_fixed_point};
use crate::linalg::fold::Fold;
use crate::linalg::view::StoreView;
use crate::runtime::simd::vectorised;
use crate::store::EdgeBatch;
use crate::{Result, Runtime};

pub struct GraphProjections {
    /// Each graph's sum of its values times `u_i u_j`.
    pub scores: Vec<f64>,
    /// The sum over pairs of the squared contribution to the combined score.
    pub squared_terms: f64,
    /// The sum over arcs of `(u_i u_j)^2` times the variance of their values.
    pub variance: f64,
}

impl StoreView {
    /// Fills `products` with `u_i u_j` for both arcs of each pair. The second is 0 for undirected
    /// graphs. As a separate pass, this lets the cache misses overlap.
    pub(crate) fn compute_direction_products(
        &self,
        direction: &[f64],
        batch: EdgeBatch,
        products: &mut Vec<[f64; 2]>,
    ) {
        products.clear();
        products.extend(batch.iter_endpoints().map(|(low, high)| {
            let compute_product = |arc| {
                let (row, column) = self.shape.arc_to_entry(low, high, arc);
                direction[row as usize] * direction[column as usize]
            };
            [compute_product(0), if self.shape.directed { compute_product(1) } else { 0.0 }]
        }));
    }

    /// Projects the graphs onto `direction`, whose norm must be at most 1, using only the pairs in
    /// `fold` if it is set. `coefficients` weights the graphs in the combined score. Without them,
    /// only the graphs' scores are computed.
    pub fn project_graphs(
        &self,
        runtime: &Runtime,
        coefficients: Option<&[f64]>,
        direction: &[f64],
        fold: Option<Fold>,
    ) -> Result<GraphProjections> {
        let graph_count = self.shape.graph_count();
        let init = || (vec![0; graph_count], [SquareSum::default(); 2], Vec::new());
        let states = self.fold_selected_batches(runtime, fold, init, |state, batch| {
            let (sums, squares, products) = state;
            self.compute_direction_products(direction, batch, products);
            vectorised!(self.add_scores(batch, products, sums));
            if let Some(coefficients) = coefficients {
                vectorised!(self.add_variances(batch, products, coefficients, squares));
            }
            Ok(())
        })?;
        let [squared_terms, variance] = [0, 1].map(|index| {
            let sums = states.iter().map(|(_, squares, _)| squares[index]);
            sums.fold(SquareSum::default(), SquareSum::merge).to_f64()
        });
        let scores =
            sum_fixed_point_vectors(states.into_iter().map(|(sums, ..)| sums), graph_count);
        Ok(GraphProjections { scores, squared_terms, variance })
    }

    #[inline(always)]
    fn add_scores(&self, batch: EdgeBatch, products: &[[f64; 2]], sums: &mut [i128]) {
        for ((record, weights), products) in batch.iter().zip(products) {
            for (arc, &product) in products[..self.shape.directions_per_pair()].iter().enumerate() {
                let fixed_product = to_fixed_point(product);
                self.for_each_value(
                    &record[1..],
                    weights,
                    arc,
                    #[inline(always)]
                    |graph, value| {
                        let is_unit = value == 1.0;
                        sums[graph] +=
                            if is_unit { fixed_product } else { to_fixed_point(product * value) };
                    },
                );
            }
        }
    }

    #[inline(always)]
    fn add_variances(
        &self,
        batch: EdgeBatch,
        products: &[[f64; 2]],
        coefficients: &[f64],
        [squared_terms, variances]: &mut [SquareSum; 2],
    ) {
        let graph_count = self.shape.graph_count();
        let inverse_df = ((graph_count - 1).max(1) as f64).recip();
        for ((record, weights), products) in batch.iter().zip(products) {
            let (mut term, mut variance) = (0.0, 0.0);
            for (arc, &product) in products[..self.shape.directions_per_pair()].iter().enumerate() {
                // Sums of deviations from the first value avoid cancellation.
                let (mut sum, mut squares, mut first, mut count) = (0.0, 0.0, 0.0, 0);
                self.for_each_value(
                    &record[1..],
                    weights,
                    arc,
                    #[inline(always)]
                    |graph, value| {
                        term += coefficients[graph] * product * value;
                        first = if count == 0 { value } else { first };
                        sum += value - first;
                        squares += (value - first).powi(2);
                        count += 1;
                    },
                );
                let absent_count = (graph_count - count) as f64;
                sum -= absent_count * first;
                squares += absent_count * first * first;
                let centred_squares = (squares - sum * sum / graph_count as f64).max(0.0);
                variance += product * product * centred_squares * inverse_df;
            }
            squared_terms.add_term(term * term);
            variances.add_term(variance);
        }
    }
}
