//! A view of the stored graphs: weighted, unweighted, or with transformed masks.
//!
//! Weights are divided by the maximum absolute weight, so that no sum of squares overflows or
//! underflows.

use super::fold::Fold;
use super::inner_products::WeightScale;
use crate::bitwise::count_ones_in_range;
use crate::hash::pack_pair_key;
use crate::store::{BatchBuffer, EdgeBatch, EdgeStore, StoreShape, VertexIdMode};
use crate::{Result, Runtime};
use std::sync::Arc;

/// A function that fills a zeroed output mask from a pair's stored mask and weights.
type MaskTransform = dyn Fn(&[u64], &[f64], &mut [u64]) + Send + Sync;

#[derive(Clone)]
pub struct StoreView {
    pub shape: StoreShape,
    pub(crate) store: Arc<EdgeStore>,
    /// The maximum absolute weight, or `None` if the view is unweighted.
    weight_scale: Option<f64>,
    mask_transform: Option<Arc<MaskTransform>>,
}

impl StoreView {
    pub fn new(store: Arc<EdgeStore>) -> Self {
        Self {
            shape: store.shape,
            weight_scale: store.max_abs_weight(),
            store,
            mask_transform: None,
        }
    }

    /// Returns a view in which every stored edge has the value 1.
    pub fn to_unweighted(&self) -> Self {
        Self { weight_scale: None, ..self.clone() }
    }

    /// Returns a view whose weights, if any, are divided by `scale` instead.
    pub(crate) fn with_weight_scale(&self, scale: f64) -> Self {
        Self { weight_scale: self.weight_scale.map(|_| scale), ..self.clone() }
    }

    /// Returns a view whose weights are scaled by a power of two, which is exact, and the factor
    /// that converts its values to those of this view.
    pub(crate) fn to_exactly_scaled(&self) -> (Self, f64) {
        let scale = WeightScale::from_max_weight(self.weight_scale.unwrap_or(1.0));
        (self.with_weight_scale(scale.exact_factor.recip()), scale.residual_factor)
    }

    pub(crate) fn with_mask_transform(&self, mask_transform: Arc<MaskTransform>) -> Self {
        Self { mask_transform: Some(mask_transform), ..self.to_unweighted() }
    }

    pub(crate) fn is_weighted(&self) -> bool {
        self.weight_scale.is_some()
    }

    pub(crate) fn has_mask_transform(&self) -> bool {
        self.mask_transform.is_some()
    }

    /// Returns whether [`Self::fetch_arc_values`] is supported.
    pub(crate) fn is_dense(&self) -> bool {
        self.store.is_dense() && !self.has_mask_transform()
    }

    /// Fills `values` with one row per graph and one column per element of `arcs`.
    pub(crate) fn fetch_arc_values(
        &self,
        runtime: &Runtime,
        arcs: &[[u32; 2]],
        values: &mut Vec<f64>,
    ) -> Result<()> {
        values.resize(self.shape.graph_count() * arcs.len(), 0.0);
        self.store.gather_weights(runtime, arcs, values)?;
        match self.weight_scale {
            Some(scale) => values.iter_mut().for_each(|value| *value /= scale),
            None => values.iter_mut().for_each(|value| *value = f64::from(*value != 0.0)),
        }
        Ok(())
    }

    /// Calls `visit` on every batch of pairs, and returns each thread's state.
    pub(crate) fn fold_batches<S: Send>(
        &self,
        runtime: &Runtime,
        id_mode: VertexIdMode,
        init: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, EdgeBatch) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let stride = self.shape.stride();
        let init_worker = || (init(), Vec::new());
        let states =
            self.store.fold(runtime, id_mode, init_worker, |(state, records), batch| {
                let batch = match &self.mask_transform {
                    Some(mask_transform) => {
                        transform_masks(&**mask_transform, &batch, stride, records)
                    }
                    None => batch,
                };
                visit(state, batch)
            })?;
        Ok(states.into_iter().map(|(state, _)| state).collect())
    }

    /// Calls `visit` with the pairs of every batch that are in `fold`, or with all if it is `None`.
    pub(crate) fn fold_selected_batches<S: Send>(
        &self,
        runtime: &Runtime,
        fold: Option<Fold>,
        init: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, EdgeBatch) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let (id_mode, init_worker) =
            (VertexIdMode::VertexIndices, || (init(), BatchBuffer::default()));
        let states =
            self.fold_batches(runtime, id_mode, init_worker, |(state, buffer), batch| {
                visit(state, fold.map_or(batch, |fold| fold.select_pairs(batch, buffer)))
            })?;
        Ok(states.into_iter().map(|(state, _)| state).collect())
    }

    /// Calls `visit` with the index and value of each graph that contains `arc`, in ascending
    /// order.
    #[inline(always)]
    pub(crate) fn for_each_value(
        &self,
        mask: &[u64],
        weights: &[f64],
        arc: usize,
        mut visit: impl FnMut(usize, f64),
    ) {
        let mut weight_index = if arc == 0 {
            0
        } else {
            count_ones_in_range(mask, 0, self.shape.graph_count()) as usize
        };
        self.shape.for_each_graph_containing(
            mask,
            arc,
            #[inline(always)]
            |graph| {
                visit(graph, self.weight_scale.map_or(1.0, |scale| weights[weight_index] / scale));
                weight_index += 1;
            },
        );
    }
}

fn transform_masks<'a>(
    mask_transform: &MaskTransform,
    batch: &EdgeBatch,
    stride: usize,
    records: &'a mut Vec<u64>,
) -> EdgeBatch<'a> {
    records.clear();
    batch.for_each_weighted_pair(|low, high, mask, weights| {
        let start = records.len();
        records.resize(start + stride, 0);
        records[start] = pack_pair_key(low, high);
        mask_transform(mask, weights, &mut records[start + 1..]);
    });
    EdgeBatch::new(records, stride)
}
