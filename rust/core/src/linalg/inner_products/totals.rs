//! Each graph's edge count, and a fingerprint that identifies duplicate graphs. The same pass can
//! compute the inner products of the weights.

use super::dense;
use super::exact::ExactProducts;
use super::gram::{InnerProducts, WeightScale};
use super::shared_edges::count_ones_and_find_first;
use crate::bitwise::{count_all_ones, iter_word_ones};
use crate::hash::mix_bits;
use crate::linalg::masks::sum_count_vectors;
use crate::runtime::simd::vectorised;
use crate::store::{DenseWeights, EdgeBatch, EdgeStore, StoreShape, VertexIdMode};
use crate::{Result, Runtime};
use serde::{Deserialize, Serialize};

/// Below this fraction of the maximum, a weight keeps fewer than 21 bits in [`ExactProducts`].
const SMALL_WEIGHT_RATIO: f64 = 1e-12;

/// Per-graph sums over pairs, which can be merged across threads and shards.
#[derive(Clone, Serialize, Deserialize)]
pub struct GraphTotals {
    pub edge_counts: Vec<u64>,
    /// Each graph's sum of edge hashes. Fingerprints are comparable only within one store.
    pub fingerprints: Vec<u64>,
    /// Each graph's number of edges whose absolute weight is below `small_weight_bound`.
    pub small_weight_counts: Vec<u64>,
    pub small_weight_bound: f64,
    products: Option<ProductState>,
}

#[derive(Clone, Serialize, Deserialize)]
enum ProductState {
    Exact(ExactProducts),
    /// The final products of a dense store, which is never sharded.
    Finished(InnerProducts),
}

impl GraphTotals {
    fn new(graph_count: usize, small_weight_bound: f64) -> Self {
        Self {
            edge_counts: vec![0; graph_count],
            fingerprints: vec![0; graph_count],
            small_weight_counts: vec![0; graph_count],
            small_weight_bound,
            products: None,
        }
    }

    #[inline(always)]
    fn add_edges(&mut self, graph: usize, edge_count: u64, hash: u64) {
        self.edge_counts[graph] += edge_count;
        self.fingerprints[graph] = self.fingerprints[graph].wrapping_add(hash);
    }

    pub fn merge(mut self, other: &Self) -> Self {
        for (graph, (&edge_count, &hash)) in
            other.edge_counts.iter().zip(&other.fingerprints).enumerate()
        {
            self.add_edges(graph, edge_count, hash);
            self.small_weight_counts[graph] += other.small_weight_counts[graph];
        }
        if let (Some(ProductState::Exact(products)), Some(ProductState::Exact(other_products))) =
            (&mut self.products, &other.products)
        {
            products.merge(other_products);
        }
        self
    }

    /// Returns the inner products, or `None` if they were not computed.
    pub fn to_inner_products(&self) -> Option<InnerProducts> {
        self.products.as_ref().map(|products| match products {
            ProductState::Exact(exact) => exact.to_inner_products(),
            ProductState::Finished(inner_products) => inner_products.clone(),
        })
    }

    #[inline(always)]
    fn add_edge(&mut self, graph: usize, position: u64, weight: f64) {
        self.add_edges(graph, 1, hash_word(position, weight.to_bits()));
        if weight.abs() < self.small_weight_bound {
            self.small_weight_counts[graph] += 1;
        }
        if let Some(ProductState::Exact(products)) = &mut self.products {
            products.add_weight(graph, products.quantize_weight(weight));
        }
    }

    /// Adds a batch of pairs. A branch on whether a pair occurs in a second graph is unpredictable,
    /// so the first loop adds each pair's first edge without one, and defers the pairs with more
    /// edges to a second loop.
    #[inline(always)]
    fn add_batch(&mut self, shape: StoreShape, batch: EdgeBatch) {
        let decode_bit = |record: &[u64], bit: usize| {
            let arc = usize::from(bit >= shape.graph_count());
            (bit - arc * shape.graph_count(), record[0] << 1 | arc as u64)
        };
        let (mut pairs, mut deferred, mut previous_weights) =
            (batch.iter(), [Default::default(); 256], Vec::new());
        loop {
            let (mut visited_count, mut deferred_count) = (0, 0);
            for (record, weights) in pairs.by_ref().take(deferred.len()) {
                let (one_count, first_bit) = count_ones_and_find_first(&record[1..]);
                let (graph, position) = decode_bit(record, first_bit);
                self.add_edge(graph, position, weights.first().copied().unwrap_or(1.0));
                deferred[deferred_count] = (record, weights);
                (visited_count, deferred_count) =
                    (visited_count + 1, deferred_count + usize::from(one_count > 1));
            }
            for &(record, weights) in &deferred[..deferred_count] {
                let (mut weight_index, mut previous_position) = (0, 0);
                for (word_index, &word) in record[1..].iter().enumerate() {
                    for bit in iter_word_ones(word) {
                        let ((graph, position), weight) = (
                            decode_bit(record, 64 * word_index + bit),
                            weights.get(weight_index).copied().unwrap_or(1.0),
                        );
                        if weight_index > 0 {
                            self.add_edge(graph, position, weight);
                        }
                        if let Some(ProductState::Exact(products)) = &mut self.products {
                            if position != previous_position {
                                previous_weights.clear();
                            }
                            let current = (graph, products.quantize_weight(weight));
                            for &previous in &previous_weights {
                                products.add_product(current, previous);
                            }
                            previous_weights.push(current);
                        }
                        (weight_index, previous_position) = (weight_index + 1, position);
                    }
                }
            }
            if visited_count < deferred.len() {
                return;
            }
        }
    }

    #[inline(always)]
    fn add_dense_weights(&mut self, dense: &DenseWeights, graph: usize, arc: usize) {
        let mut weights = [0.0; 512];
        for start in (0..dense.pair_count()).step_by(weights.len()) {
            let weights = &mut weights[..512.min(dense.pair_count() - start)];
            dense.read_weights(graph, arc, start, weights);
            let edge_count = weights.iter().filter(|&&weight| weight != 0.0).count();
            let bound = self.small_weight_bound;
            let is_small = |weight: f64| (weight != 0.0) & (weight.abs() < bound);
            self.small_weight_counts[graph] +=
                weights.iter().filter(|&&weight| is_small(weight)).count() as u64;
            // Adding 0 turns -0 into 0.
            let words = weights.iter().map(|weight| (weight + 0.0).to_bits());
            self.add_edges(
                graph,
                edge_count as u64,
                hash_words(words, arc * dense.pair_count() + start),
            );
        }
    }
}

impl EdgeStore {
    /// Computes the totals, with the inner products if `with_products` is set and the store is
    /// weighted.
    pub fn compute_totals(&self, runtime: &Runtime, with_products: bool) -> Result<GraphTotals> {
        let (shape, graph_count) = (self.shape, self.shape.graph_count());
        let small_weight_bound = self.max_abs_weight().unwrap_or(0.0) * SMALL_WEIGHT_RATIO;
        let scale =
            self.max_abs_weight().filter(|_| with_products).map(WeightScale::from_max_weight);
        let (description, gram_bytes) =
            ("the Gram matrix", if scale.is_some() { 32 * graph_count * graph_count } else { 0 });
        let (bits, init) = (0..shape.directions_per_pair() * graph_count, || {
            GraphTotals::new(graph_count, small_weight_bound)
        });
        let mut dense_products = None;
        let thread_totals = if let Some(planes) = self.bit_planes() {
            runtime.fold(bits, init, |totals, bit| {
                let (plane, first_position) = (&planes[bit], (bit / graph_count) << 30);
                vectorised!(totals.add_edges(
                    bit % graph_count,
                    count_all_ones(plane),
                    hash_words(plane.iter().copied(), first_position)
                ));
                Ok(())
            })?
        } else if let Some(dense) = self.dense_weights() {
            runtime.check_memory(description, gram_bytes)?;
            dense_products = scale
                .map(|scale| dense::compute_inner_products(runtime, shape, dense, scale))
                .transpose()?;
            runtime.fold(bits, init, |totals, bit| {
                vectorised!(totals.add_dense_weights(dense, bit % graph_count, bit / graph_count));
                Ok(())
            })?
        } else {
            let runtime = runtime.limit_threads_by_memory(
                description,
                gram_bytes / 2,
                scale.map_or(0, |_| ExactProducts::estimate_bytes(graph_count)),
            )?;
            let create_products =
                || scale.map(|scale| ProductState::Exact(ExactProducts::new(graph_count, scale)));
            self.fold(
                &runtime,
                VertexIdMode::Any,
                || GraphTotals { products: create_products(), ..init() },
                |totals, batch| {
                    vectorised!(totals.add_batch(shape, batch));
                    Ok(())
                },
            )?
        };
        let merged = thread_totals
            .into_iter()
            .reduce(|total, other| total.merge(&other))
            .unwrap_or_else(init);
        Ok(GraphTotals {
            products: dense_products.map(ProductState::Finished).or(merged.products),
            ..merged
        })
    }

    /// Counts the edges of all graphs that are incident to each of `vertices`, a short list of
    /// vertex indices.
    pub fn count_incident_edges(&self, runtime: &Runtime, vertices: &[u32]) -> Result<Vec<u64>> {
        let init = || vec![0; vertices.len()];
        let thread_counts =
            self.fold(runtime, VertexIdMode::VertexIndices, init, |counts, batch| {
                batch.for_each_pair(|low, high, mask| {
                    for (count, &vertex) in counts.iter_mut().zip(vertices) {
                        if vertex == low || vertex == high {
                            *count += count_all_ones(mask);
                        }
                    }
                });
                Ok(())
            })?;
        Ok(sum_count_vectors(thread_counts))
    }
}

/// Hashes `word` with its `position`. A zero word hashes to 0.
#[inline(always)]
fn hash_word(position: u64, word: u64) -> u64 {
    if word == 0 { 0 } else { mix_bits(word ^ position.wrapping_mul(0x9E37_79B9_7F4A_7C15)) }
}

/// Returns the sum of the hashes of `words` at consecutive positions from `first_position`.
#[inline(always)]
fn hash_words(words: impl Iterator<Item = u64>, first_position: usize) -> u64 {
    let mut sum = 0u64;
    for (index, word) in words.enumerate() {
        sum = sum.wrapping_add(hash_word((first_position + index) as u64, word));
    }
    sum
}
