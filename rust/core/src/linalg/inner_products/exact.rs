//! Inner products of sparse weights, accumulated as integers.
//!
//! Weights are truncated to 61 bits below the maximum weight. This is lossless for counts, and for
//! weights within a factor of 500 of the maximum. The sums are then exact, so they do not depend on
//! the order of addition and can be centred afterwards without cancellation error.

use super::gram::{InnerProducts, WeightScale};
use serde::{Deserialize, Serialize};

const FIXED_POINT_SCALE: f64 = (1u64 << 61) as f64;

/// The integer `high * 2^64 + low`. Both parts have spare bits, so sums need no carry.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct WideInteger {
    high: i128,
    low: i128,
}

impl WideInteger {
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { high: self.high + other.high, low: self.low + other.low }
    }

    /// Returns the equal value whose `low` part has the smallest magnitude.
    fn propagate_carry(self) -> Self {
        let low = i128::from(self.low as i64);
        Self { high: self.high + ((self.low - low) >> 64), low }
    }

    fn multiply(self, factor: i128) -> Self {
        let Self { high, low } = self.propagate_carry();
        Self { high: high * factor, low: low * factor }
    }

    fn to_f64(self) -> f64 {
        let Self { high, low } = self.propagate_carry();
        high as f64 * (1u128 << 64) as f64 + low as f64
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ExactProducts {
    scale: WeightScale,
    /// The lower triangle, including the diagonal, in row-major order.
    products: Vec<WideInteger>,
    sums: Vec<i128>,
}

#[inline(always)]
fn get_row_offset(row: usize) -> usize {
    row * (row + 1) / 2
}

impl ExactProducts {
    pub fn estimate_bytes(graph_count: usize) -> usize {
        size_of::<WideInteger>() * get_row_offset(graph_count)
    }

    pub(super) fn new(graph_count: usize, scale: WeightScale) -> Self {
        Self {
            scale,
            products: vec![WideInteger::default(); get_row_offset(graph_count)],
            sums: vec![0; graph_count],
        }
    }

    #[inline(always)]
    pub fn quantize_weight(&self, weight: f64) -> i64 {
        (weight * self.scale.exact_factor * FIXED_POINT_SCALE) as i64
    }

    /// Adds a graph's weight on an arc to its sum, and the squared weight to the diagonal.
    #[inline(always)]
    pub fn add_weight(&mut self, graph: usize, weight: i64) {
        self.sums[graph] += i128::from(weight);
        self.add_product((graph, weight), (graph, weight));
    }

    /// Adds the product of two graphs' weights. `graph` must be at least `other_graph`.
    #[inline(always)]
    pub fn add_product(
        &mut self,
        (graph, weight): (usize, i64),
        (other_graph, other_weight): (usize, i64),
    ) {
        let (product, sum) = (
            i128::from(weight) * i128::from(other_weight),
            &mut self.products[get_row_offset(graph) + other_graph],
        );
        *sum = sum.add(WideInteger { high: product >> 64, low: (product as u64).into() });
    }

    pub fn merge(&mut self, other: &Self) {
        self.products.iter_mut().zip(&other.products).for_each(|(a, &b)| *a = a.add(b));
        self.sums.iter_mut().zip(&other.sums).for_each(|(a, b)| *a += b);
    }

    pub fn to_inner_products(&self) -> InnerProducts {
        let (graph_count, n) = (self.sums.len(), self.sums.len() as i128);
        let get_product = |a: usize, b: usize| {
            self.products[get_row_offset(a.max(b)) + a.min(b)].propagate_carry()
        };
        let sum_row = |a| {
            (0..graph_count)
                .map(|b| get_product(a, b))
                .fold(WideInteger::default(), WideInteger::add)
        };
        let row_sums: Vec<_> = (0..graph_count).map(sum_row).collect();
        let grand_sum = row_sums.iter().copied().fold(WideInteger::default(), WideInteger::add);
        let quantum = self.scale.residual_factor / FIXED_POINT_SCALE;
        let iter_indices = || (0..graph_count).flat_map(|a| (0..graph_count).map(move |b| (a, b)));
        let centred = iter_indices().map(|(a, b)| {
            let margins = row_sums[a].add(row_sums[b]).multiply(-n).add(grand_sum);
            get_product(a, b).multiply(n * n).add(margins).to_f64() * (quantum / n as f64).powi(2)
        });
        let total: i128 = self.sums.iter().sum();
        let totals = self.sums.iter().map(|sum| (sum * n - total) as f64 * quantum / n as f64);
        InnerProducts {
            centred: centred.collect(),
            raw: iter_indices()
                .map(|(a, b)| get_product(a, b).to_f64() * quantum * quantum)
                .collect(),
            totals: totals.collect(),
        }
    }
}
