//! Each resample's maximum component statistic: the component size, or the TFCE score.

use super::batches::{ResampleBatch, ResampleSource};
use super::contrasts::ContrastSource;
use super::lanes::{LANE_COUNT, SimdLanes, combine_contrasts};
use super::protocol::{PairSelection, SelectedPair};
use crate::bitwise::iter_word_ones;
use crate::linalg::components::{TfceAccumulator, UnionFind};
use crate::runtime::simd::vectorised;
use crate::runtime::sort::radix_sort;
use crate::store::StoreShape;
use crate::{Result, Runtime};

/// The worst-case memory per selected pair, because a `Vec` grows by doubling.
const BYTES_PER_SELECTED_PAIR: usize = 2 * size_of::<SelectedPair>();
/// The additional memory per pair that TFCE requires, for one lane at a time.
const TFCE_BYTES_PER_PAIR: usize = 40;

#[derive(Clone, Copy)]
pub struct ComponentOptions {
    /// The partial correlation above which a pair is selected, or `None` for TFCE.
    pub threshold: Option<f32>,
    /// A pair's height is `r sqrt(residual_df / max(1 - r^2, min_unexplained))`.
    pub residual_df: f64,
    pub min_unexplained: f64,
}

impl PairSelection {
    /// Fills `lists` with the selected pairs of each lane.
    pub fn select_pairs(
        self,
        runtime: &Runtime,
        batch: &mut ResampleBatch<ContrastSource>,
        lists: &mut [Vec<SelectedPair>],
    ) -> Result<()> {
        let (contrast_count, shape) = (batch.contrast_count(), batch.source.matrix.shape);
        let lane_mask = ((1u32 << self.lane_count) - 1) << self.first_lane;
        let max_list_len = if self.is_memory_reserved {
            usize::MAX
        } else {
            runtime.memory_budget() / 8 / BYTES_PER_SELECTED_PAIR / self.lane_count
        };
        let is_full =
            |lists: &[Vec<SelectedPair>]| lists.iter().any(|list| list.len() > max_list_len);
        let total_entry_count = batch
            .source
            .remote_shards()
            .map_or(batch.source.matrix.entry_count(), |shards| shards.entry_count);
        lists.iter_mut().for_each(Vec::clear);
        vectorised!(batch.for_each_tile(
            runtime,
            #[inline(always)]
            |entries, values| {
                if is_full(lists) {
                    return;
                }
                for (entry, values) in entries.iter().zip(values.chunks_exact(contrast_count)) {
                    let r = combine_contrasts(values, self.one_sided);
                    for lane in iter_word_ones(
                        (compute_threshold_mask(r, self.threshold) & lane_mask).into(),
                    ) {
                        let pair =
                            [entry.row, shape.column_to_vertex(entry.column), r.0[lane].to_bits()];
                        lists[lane - self.first_lane].push(pair);
                    }
                }
            },
        ))?;
        batch.append_remote_pairs(self, lists)?;
        if is_full(lists) {
            // This check always fails, and reports a memory limit under which all pairs fit.
            runtime.check_memory(
                "listing the pairs above the threshold",
                4 * BYTES_PER_SELECTED_PAIR * self.lane_count * total_entry_count,
            )?;
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(super) struct MemoryPlan {
    /// The number of lanes whose pairs are selected in one pass.
    lanes_per_pass: usize,
    /// The memory that a [`ComponentWorkspace`] requires.
    pub workspace_bytes: usize,
}

pub(super) struct ComponentWorkspace {
    union_find: UnionFind,
    tfce: TfceAccumulator,
    pair_lists: Vec<Vec<SelectedPair>>,
    sort_buffer: Vec<SelectedPair>,
}

impl ComponentWorkspace {
    pub fn new(shape: &StoreShape, plan: MemoryPlan) -> Self {
        let (union_find, tfce) = (UnionFind::new(shape.vertex_count), TfceAccumulator::default());
        Self {
            union_find,
            tfce,
            pair_lists: vec![Vec::new(); plan.lanes_per_pass],
            sort_buffer: Vec::new(),
        }
    }
}

impl ComponentOptions {
    /// Chooses the most lanes per pass whose pairs fit in `budget_bytes` in the worst case.
    pub(super) fn plan_memory(
        &self,
        shape: &StoreShape,
        entry_count: usize,
        budget_bytes: usize,
    ) -> MemoryPlan {
        let lanes_per_pass =
            (budget_bytes / (BYTES_PER_SELECTED_PAIR * entry_count).max(1)).clamp(1, LANE_COUNT);
        let list_bytes = entry_count * BYTES_PER_SELECTED_PAIR * lanes_per_pass;
        // Few pairs exceed a threshold, so their memory is checked during selection instead.
        let bytes = if self.threshold.is_some() {
            list_bytes.min(budget_bytes)
        } else {
            list_bytes + entry_count * TFCE_BYTES_PER_PAIR
        };
        MemoryPlan { lanes_per_pass, workspace_bytes: 12 * shape.vertex_count + bytes }
    }

    pub(super) fn compute_maxima(
        &self,
        runtime: &Runtime,
        batch: &mut ResampleBatch<ContrastSource>,
        one_sided: bool,
        workspace: &mut ComponentWorkspace,
    ) -> Result<[f64; LANE_COUNT]> {
        let ComponentWorkspace { union_find, tfce, pair_lists, sort_buffer } = workspace;
        let (threshold, mut maxima) = (self.threshold.unwrap_or(0.0), [0.0; LANE_COUNT]);
        for first_lane in (0..batch.len()).step_by(pair_lists.len()) {
            PairSelection {
                threshold,
                one_sided,
                first_lane,
                lane_count: pair_lists.len(),
                is_memory_reserved: self.threshold.is_none(),
            }
            .select_pairs(runtime, batch, pair_lists)?;
            for (list, max_value) in pair_lists.iter_mut().zip(&mut maxima[first_lane..]) {
                runtime.check_cancelled()?;
                if self.threshold.is_some() {
                    *max_value = union_find
                        .compute_max_component_size(
                            list.iter().map(|&[source, target, _]| [source, target]),
                        )
                        .into();
                    continue;
                }
                sort_buffer.resize(list.len(), [0; 3]);
                let sorted = radix_sort(list, sort_buffer, 30, |pair| pair[2].into());
                let descending = sorted
                    .iter()
                    .rev()
                    .map(|&[source, target, r]| ([source, target], self.compute_t_statistic(r)));
                *max_value = tfce
                    .compute_scores(union_find, descending)
                    .iter()
                    .fold(0.0, |maximum, &score| score.max(maximum));
            }
        }
        Ok(maxima)
    }

    #[inline]
    fn compute_t_statistic(&self, correlation_bits: u32) -> f64 {
        let r = f64::from(f32::from_bits(correlation_bits));
        r * (self.residual_df / (1.0 - r * r).max(self.min_unexplained)).sqrt()
    }
}

/// Returns a bit mask of the lanes that exceed `threshold`.
#[inline(always)]
fn compute_threshold_mask(lanes: SimdLanes, threshold: f32) -> u32 {
    let mut bits = 0;
    for (lane, &value) in lanes.0.iter().enumerate() {
        bits |= u32::from(value > threshold) << lane;
    }
    bits
}
