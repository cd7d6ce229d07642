//! Binarizes the graphs and permutes them into the order of the edge null's design.

use super::distribution::TwoGroupDesign;
use crate::linalg::StoreView;
use std::cell::RefCell;
use std::sync::Arc;

/// Values that differ by at most this fraction of the arc's maximum magnitude are tied. Otherwise
/// rounding would decide whether a weight equal to the mean is above it.
const TIE_TOLERANCE: f64 = 1e-14;

/// Returns an unweighted view of the graphs in `order`. A weighted graph contains an arc if its
/// value exceeds the mean over all graphs or, in a paired design, the value of its matched graph.
pub fn binarize_view(view: &StoreView, order: &[usize], design: TwoGroupDesign) -> StoreView {
    thread_local! {
        static VALUE_BUFFER: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
    }
    let (source, graph_count, mut positions) = (view.clone(), order.len(), vec![0; order.len()]);
    order.iter().enumerate().for_each(|(position, &graph)| positions[graph] = position);
    view.with_mask_transform(Arc::new(move |mask, weights, output_mask| {
        VALUE_BUFFER.with_borrow_mut(|values| {
            for arc in 0..design.shape.directions_per_pair() {
                values.clear();
                values.resize(graph_count, 0.0);
                let (mut sum, mut max_magnitude) = (0.0, 0.0f64);
                source.for_each_value(mask, weights, arc, |graph, value| {
                    values[positions[graph]] = value;
                    sum += value;
                    max_magnitude = max_magnitude.max(value.abs());
                });
                let (mean, margin) = (sum / graph_count as f64, TIE_TOLERANCE * max_magnitude);
                for (position, &value) in values.iter().enumerate() {
                    let threshold = match () {
                        () if !source.is_weighted() => 0.0,
                        () if design.paired => values[(position + design.size_a) % graph_count],
                        () => mean,
                    };
                    let bit = arc * graph_count + position;
                    output_mask[bit / 64] |= u64::from(value > threshold + margin) << (bit % 64);
                }
            }
        });
    }))
}
