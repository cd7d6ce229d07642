//! The edge null of two groups of graphs, and the frequencies of its pair patterns.

use super::binarize::binarize_view;
use super::distribution::{PairPattern, TwoGroupDesign};
use crate::linalg::StoreView;
use crate::store::VertexIdMode;
use crate::{Result, Runtime};
use foldhash::HashMap;
use std::collections::BTreeMap;

pub struct EdgeNull {
    /// The binarized graphs, with group A first.
    pub view: StoreView,
    pub(super) design: TwoGroupDesign,
}

impl EdgeNull {
    /// Creates the null. `order` lists the `size_a` graphs of group A, then the graphs of group B.
    pub fn new(view: &StoreView, order: &[usize], size_a: usize, paired: bool) -> Self {
        let design = TwoGroupDesign { shape: view.shape, size_a, paired };
        let is_binary_and_ordered = !view.is_weighted() && order.is_sorted();
        let view =
            if is_binary_and_ordered { view.clone() } else { binarize_view(view, order, design) };
        Self { view, design }
    }

    /// Counts the pairs with each pattern. For undirected, unpaired graphs this is the contingency
    /// table of the two groups' edge counts.
    pub fn count_patterns(&self, runtime: &Runtime) -> Result<BTreeMap<PairPattern, u64>> {
        let design = self.design;
        // The order of a pair's two arcs must not depend on the order of the input.
        let id_mode =
            if design.shape.directed { VertexIdMode::VertexIndices } else { VertexIdMode::Any };
        let add_mask = |counts: &mut HashMap<_, u64>, mask: &[u64], count| {
            *counts.entry(design.compute_pattern(mask)).or_insert(0) += count;
        };
        let thread_counts = match self.view.has_mask_transform() {
            false => self.view.store.fold_masks(runtime, HashMap::default, add_mask, id_mode)?,
            true => {
                self.view.fold_batches(runtime, id_mode, HashMap::default, |counts, batch| {
                    batch.for_each_pair(|_, _, mask| add_mask(counts, mask, 1));
                    Ok(())
                })?
            }
        };
        let mut total_counts = BTreeMap::new();
        for (pattern, count) in thread_counts.into_iter().flatten() {
            *total_counts.entry(pattern).or_insert(0) += count;
        }
        Ok(total_counts)
    }
}
