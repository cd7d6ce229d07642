//! Samples a graph with independent edges, in time proportional to the edge count.
//!
//! The edge probability is `min(1, weight_i weight_j affinity[block_i][block_j])`, which covers the
//! Erdős–Rényi, stochastic block and Chung–Lu models. Each row is scanned in descending weight
//! order. The next candidate is a geometric skip under the previous probability, and is accepted by
//! rejection sampling against its own probability (Miller and Hagberg, 2011).

use crate::hash::mix_bits;
use crate::runtime::buffer::PageBuffer;
use crate::{Result, Runtime};
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;
use std::ops::Range;

/// Number of rows per random stream. It is fixed so that results are independent of the thread
/// count.
const ROWS_PER_STREAM: usize = 1 << 12;

/// An independent-edge model. Vertices are sorted by block, and then by descending weight.
pub struct RandomGraphModel<'a> {
    pub labels: &'a [i64],
    pub weights: &'a [f64],
    /// The first vertex of each block, followed by the vertex count.
    pub block_offsets: &'a [usize],
    /// The block affinity matrix, in row-major order.
    pub affinity: &'a [f64],
    pub directed: bool,
}

struct SkipSampler {
    rng: Xoshiro256PlusPlus,
    /// The probability bound under which skips are drawn, and the corresponding mean skip length.
    bound: (f64, f64),
    edges: Vec<[u32; 2]>,
}

impl SkipSampler {
    fn sample_row(&mut self, row: usize, mut columns: Range<usize>, factor: f64, weights: &[f64]) {
        let probability = |column: usize| (factor * weights[column]).min(1.0);
        let mut next_probability = probability(columns.start);
        while next_probability > 0.0 {
            // A slightly loose bound is cheaper than computing a logarithm at every step.
            if next_probability > self.bound.0 || next_probability < 0.9 * self.bound.0 {
                self.bound = (next_probability, -(-next_probability).ln_1p().recip());
            }
            let skip = self.rng.sample::<f64, _>(Exp1) * self.bound.1;
            let Some(column) = columns.nth(skip as usize) else {
                return;
            };
            next_probability = probability(column);
            if column != row
                && (next_probability == self.bound.0
                    || self.rng.random::<f64>() * self.bound.0 < next_probability)
            {
                self.edges.push([row as u32, column as u32]);
            }
        }
    }
}

impl RandomGraphModel<'_> {
    fn iter_blocks(&self) -> impl Iterator<Item = Range<usize>> {
        self.block_offsets.array_windows().map(|&[start, end]| start..end)
    }

    fn bound_expected_edge_count(&self) -> f64 {
        let block_weights: Vec<f64> =
            self.iter_blocks().map(|block| self.weights[block].iter().sum()).collect();
        let products =
            block_weights.iter().flat_map(|from| block_weights.iter().map(move |to| from * to));
        let arc_count: f64 =
            products.zip(self.affinity).map(|(product, affinity)| product * affinity).sum();
        arc_count.min((self.weights.len() as f64).powi(2)) / if self.directed { 1.0 } else { 2.0 }
    }

    /// Samples a graph, and returns the endpoint labels of its edges as consecutive pairs.
    pub fn sample_graph(&self, runtime: &Runtime, seed: u64) -> Result<PageBuffer<i64>> {
        runtime.check_memory(
            "the sampled graph",
            (16.0 * self.bound_expected_edge_count()) as usize,
        )?;
        let (vertex_count, block_count) = (self.weights.len(), self.block_offsets.len() - 1);
        let edge_chunks = runtime.map((0..vertex_count).step_by(ROWS_PER_STREAM), |first_row| {
            let mut sampler = SkipSampler {
                rng: Xoshiro256PlusPlus::seed_from_u64(seed ^ mix_bits(first_row as u64)),
                bound: (0.0, 0.0),
                edges: Vec::new(),
            };
            for row in first_row..(first_row + ROWS_PER_STREAM).min(vertex_count) {
                let row_block = self.block_offsets.partition_point(|&start| start <= row) - 1;
                for (block, affinity) in
                    self.iter_blocks().zip(&self.affinity[row_block * block_count..])
                {
                    let columns =
                        block.start.max(if self.directed { 0 } else { row + 1 })..block.end;
                    if !columns.is_empty() {
                        sampler.sample_row(
                            row,
                            columns,
                            self.weights[row] * affinity,
                            self.weights,
                        );
                    }
                }
            }
            Ok(sampler.edges)
        })?;
        let mut endpoints = PageBuffer::zeroed(2 * edge_chunks.iter().map(Vec::len).sum::<usize>());
        let mut remaining = &mut endpoints[..];
        let tasks = edge_chunks
            .into_iter()
            .map(|edges| (remaining.split_off_mut(..2 * edges.len()).unwrap_or_default(), edges));
        runtime.map(tasks, |(output, edges)| {
            output.iter_mut().zip(edges.as_flattened()).for_each(|(endpoint, &vertex_index)| {
                *endpoint = self.labels[vertex_index as usize]
            });
            Ok(())
        })?;
        Ok(endpoints)
    }
}

/// Formats each pair of `endpoints` as one space-separated line.
pub fn format_edges(endpoints: &[i64]) -> Vec<u8> {
    let (mut text, mut digits) = (Vec::with_capacity(8 * endpoints.len()), itoa::Buffer::new());
    for (&endpoint, &separator) in endpoints.iter().zip(b" \n".iter().cycle()) {
        text.extend(digits.format(endpoint).as_bytes());
        text.push(separator);
    }
    text
}
