//! Sums over arcs, grouped into *aggregates*: matrix rows, or blocks between two communities.
//!
//! All sums are of integers, so partial sums from threads and machines combine exactly.

use super::fixed_point::{SquareSum, from_fixed_point, to_fixed_point};
use super::fold::Fold;
use super::model::NuisanceModel;
use super::router::BandRouter;
use super::view::StoreView;
use crate::bitwise::{count_ones_in_range, extract_bits, iter_word_ones};
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::{prefetch, vectorised};
use crate::store::StoreShape;
use crate::{Result, Runtime};
use bytemuck::Pod;
use serde::{Deserialize, Serialize};

const BAND_COUNT: usize = 32;
const PREFETCH_DISTANCE: usize = 24;

#[derive(Clone, Serialize, Deserialize)]
pub struct Communities {
    /// The zero-based community of each vertex, or `count` for a vertex in no community.
    pub labels: Vec<u32>,
    pub count: u32,
}

impl Communities {
    pub fn block_count(&self) -> usize {
        (self.count as usize).pow(2)
    }

    /// Returns the row-major block index of a matrix entry. Undirected graphs use the upper
    /// triangle.
    #[inline(always)]
    pub(crate) fn find_block(&self, shape: &StoreShape, row: u32, column: u32) -> Option<u32> {
        let (source, target) =
            (self.labels[row as usize], self.labels[shape.column_to_vertex(column) as usize]);
        let (block_row, block_column) = if shape.directed {
            (source, target)
        } else {
            (source.min(target), source.max(target))
        };
        (source.max(target) < self.count).then(|| block_row * self.count + block_column)
    }
}

/// The range `start..stop` of matrix rows or, if `communities` is set, of blocks.
#[derive(Clone)]
pub struct AggregationRange {
    pub start: u32,
    pub stop: u32,
    pub communities: Option<Communities>,
}

impl AggregationRange {
    pub fn all_rows(shape: &StoreShape) -> Self {
        Self { start: 0, stop: shape.matrix_dimension() as u32, communities: None }
    }
}

/// Sends an arc's value to the aggregates that contain the arc.
pub(crate) struct AggregateSender<'a, V> {
    shape: &'a StoreShape,
    aggregation: &'a AggregationRange,
    band_bits: u32,
    router: &'a mut BandRouter<(u32, V)>,
}

impl<V: Copy> AggregateSender<'_, V> {
    /// Sends `value` if `condition` is true, which need not be predictable.
    #[inline(always)]
    pub fn send_to_aggregate(&mut self, aggregate_index: u32, value: V, condition: bool) {
        if (self.aggregation.start..self.aggregation.stop).contains(&aggregate_index) {
            let aggregate_index = aggregate_index - self.aggregation.start;
            let offset = aggregate_index & ((1 << self.band_bits) - 1);
            let band = (aggregate_index >> self.band_bits) as usize;
            self.router.send_if(band, (offset, value), condition);
        }
    }

    #[inline(always)]
    pub fn send(&mut self, entry: (u32, u32), value: V) {
        self.send_if(entry, value, true);
    }

    #[inline(always)]
    pub fn send_if(&mut self, (row, column): (u32, u32), value: V, condition: bool) {
        match &self.aggregation.communities {
            None => {
                self.send_to_aggregate(row, value, condition);
                self.send_to_aggregate(column, value, condition);
            }
            Some(communities) => {
                if let Some(block) = communities.find_block(self.shape, row, column) {
                    self.send_to_aggregate(block, value, condition);
                }
            }
        }
    }
}

impl StoreView {
    /// Returns `width` sums per aggregate. `emit` is called on each pair with a per-thread
    /// workspace, and `add` accumulates the values that it sends.
    pub(crate) fn sum_aggregates<T: Pod + Send, V: Copy + Send, W: Send>(
        &self,
        runtime: &Runtime,
        (aggregation, width): (&AggregationRange, usize),
        create_workspace: impl Fn() -> W + Sync,
        emit: impl Fn(&mut W, &mut AggregateSender<V>, u32, u32, &[u64], &[f64]) + Sync,
        add: impl Fn(&mut [T], V) + Sync,
    ) -> Result<PageBuffer<T>> {
        let aggregate_count = (aggregation.start..aggregation.stop).len();
        let band_len = aggregate_count.div_ceil(BAND_COUNT).next_power_of_two();
        let (shape, band_bits) = (&self.shape, band_len.trailing_zeros());
        runtime.check_memory("sums at each vertex", aggregate_count * width * size_of::<T>())?;
        let mut sums = PageBuffer::zeroed(aggregate_count * width);
        self.route_to_bands(
            runtime,
            sums.chunks_mut(band_len * width),
            create_workspace,
            #[inline(always)]
            |workspace, router, low, high, mask, weights| {
                emit(
                    workspace,
                    &mut AggregateSender { shape, aggregation, band_bits, router },
                    low,
                    high,
                    mask,
                    weights,
                )
            },
            |sums, items| {
                let get_offset = |item: &(u32, V)| item.0 as usize * width;
                items
                    .iter()
                    .take(PREFETCH_DISTANCE)
                    .for_each(|item| prefetch(sums, get_offset(item)));
                vectorised!(for (index, item) in items.iter().enumerate() {
                    items
                        .get(index + PREFETCH_DISTANCE)
                        .inspect(|later_item| prefetch(sums, get_offset(later_item)));
                    add(&mut sums[get_offset(item)..][..width], item.1);
                });
                Ok(())
            },
        )?;
        Ok(sums)
    }

    /// Returns each aggregate's sum of `term(low, high, containing_count)`, where
    /// `containing_count` is the number of graphs that contain the arc.
    fn sum_count_terms(
        &self,
        runtime: &Runtime,
        aggregation: &AggregationRange,
        term: impl Fn(u32, u32, u32) -> u32 + Sync,
    ) -> Result<PageBuffer<u64>> {
        let shape = self.shape;
        self.sum_aggregates(
            runtime,
            (aggregation, 1),
            || (),
            #[inline(always)]
            |(), sender, low, high, mask, _| {
                for arc in 0..shape.directions_per_pair() {
                    let containing_count =
                        count_ones_in_range(mask, arc * shape.graph_count(), shape.graph_count());
                    sender.send(
                        shape.arc_to_entry(low, high, arc),
                        term(low, high, containing_count),
                    );
                }
            },
            #[inline(always)]
            |sum, value| sum[0] += u64::from(value),
        )
    }

    /// Returns the row sums of `S+`, the sum of all adjacency matrices.
    pub fn compute_row_sums(&self, runtime: &Runtime) -> Result<PageBuffer<u64>> {
        self.sum_count_terms(
            runtime,
            &AggregationRange::all_rows(&self.shape),
            |_, _, containing_count| containing_count,
        )
    }

    /// Returns each aggregate's sum of residual variances, excluding the pairs in `held_out`.
    pub fn sum_variances(
        &self,
        runtime: &Runtime,
        model: &NuisanceModel,
        aggregation: &AggregationRange,
        held_out: Option<Fold>,
    ) -> Result<Vec<f64>> {
        let (shape, residual_df) = (self.shape, model.residual_df());
        let is_included = |low, high| !held_out.is_some_and(|fold| fold.contains(low, high));
        if model.is_intercept_only() && !self.is_weighted() {
            let graph_count = shape.graph_count() as u32;
            let sums = self.sum_count_terms(
                runtime,
                aggregation,
                #[inline(always)]
                |low, high, containing_count| {
                    containing_count
                        * (graph_count - containing_count)
                        * u32::from(is_included(low, high))
                },
            )?;
            return Ok(sums
                .iter()
                .map(|&sum| sum as f64 / (f64::from(graph_count) * residual_df))
                .collect());
        }
        let sums = self.sum_aggregates(
            runtime,
            (aggregation, 1),
            || model.create_fit(),
            |fit, sender, low, high, mask, weights| {
                for arc in (0..shape.directions_per_pair()).filter(|_| is_included(low, high)) {
                    fit.fit_arc(self, mask, weights, arc);
                    sender.send(
                        shape.arc_to_entry(low, high, arc),
                        fit.residual_squares / residual_df,
                    );
                }
            },
            |sum: &mut [SquareSum], variance| sum[0].add_term(variance),
        )?;
        Ok(sums.iter().copied().map(SquareSum::to_f64).collect())
    }

    /// Returns each graph's strength or block weight in each aggregate, in aggregate-major order,
    /// as a multiple of `unit`, which must be within a factor of 2 of the maximum weight.
    pub fn sum_weights_by_graph(
        &self,
        runtime: &Runtime,
        aggregation: &AggregationRange,
        unit: f64,
    ) -> Result<Vec<f64>> {
        let (view, shape) = (self.with_weight_scale(unit), self.shape);
        let sums = view.sum_aggregates(
            runtime,
            (aggregation, shape.graph_count()),
            || (),
            |(), sender, low, high, mask, weights| {
                for arc in 0..shape.directions_per_pair() {
                    let entry = shape.arc_to_entry(low, high, arc);
                    view.for_each_value(
                        mask,
                        weights,
                        arc,
                        #[inline(always)]
                        |graph, value| sender.send(entry, (graph as u32, value)),
                    );
                }
            },
            #[inline(always)]
            |totals: &mut [i128], (graph, value)| totals[graph as usize] += to_fixed_point(value),
        )?;
        Ok(sums.iter().copied().map(from_fixed_point).collect())
    }

    /// Returns each graph's number of edges in each aggregate, in aggregate-major order.
    pub fn count_edges_by_graph(
        &self,
        runtime: &Runtime,
        aggregation: &AggregationRange,
    ) -> Result<PageBuffer<u64>> {
        /// Up to this many graphs, adding every bit is faster than a loop over the set ones.
        const MAX_BRANCHLESS_GRAPHS: usize = 8;
        let (shape, graph_count) = (self.shape, self.shape.graph_count());
        self.sum_aggregates(
            runtime,
            (aggregation, graph_count),
            || (),
            #[inline(always)]
            |(), sender, low, high, mask, _| {
                for arc in 0..shape.directions_per_pair() {
                    let entry = shape.arc_to_entry(low, high, arc);
                    for start in (0..graph_count).step_by(64) {
                        let bits =
                            extract_bits(mask, arc * graph_count + start, graph_count - start);
                        if bits != 0 {
                            sender.send(entry, (start as u32, bytemuck::cast::<_, [u32; 2]>(bits)));
                        }
                    }
                }
            },
            #[inline(always)]
            |counts: &mut [u64], (start, bits)| {
                let bits: u64 = bytemuck::cast(bits);
                if graph_count <= MAX_BRANCHLESS_GRAPHS {
                    for (graph, count) in counts.iter_mut().enumerate().take(MAX_BRANCHLESS_GRAPHS)
                    {
                        *count += bits >> graph & 1;
                    }
                } else {
                    iter_word_ones(bits).for_each(|bit| counts[start as usize + bit] += 1);
                }
            },
        )
    }
}
