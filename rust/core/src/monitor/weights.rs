//! Converts a graph's weights to fixed point, and limits the influence of the largest ones.

use super::heavy_edges::PersistentEdges;
use itertools::Itertools;

/// Fractions are summed in fixed point with this scale, so the order of the edges has no effect.
pub const FIXED_POINT_SCALE: f64 = (1u64 << 32) as f64;
/// A weight is an outlier if it exceeds `OUTLIER_RATIO` times the largest weight that remains
/// without the top `MAX_OUTLIER_COUNT`, or without the top quarter if that is fewer. More such
/// weights are left unchanged until they are persistent.
const OUTLIER_RATIO: f64 = 10.0;
const MAX_OUTLIER_COUNT: usize = 5;
/// The cap on an outlier, as a fraction of the sum of the inliers.
const CAP_FRACTION: f64 = 0.125;
/// The minimum cap in units of the mean inlier, so that a new outlier in a small graph is an alarm.
const MIN_CAP_EDGES: f64 = 50.0;
/// The persistent edges together count as about this fraction of the inliers, so that a change in either
/// set is an alarm.
const PERSISTENT_FRACTION: f64 = 0.5;
/// The minimum level of one persistent edge, in units of the mean inlier.
const MIN_PERSISTENT_EDGES: f64 = 2.0;
/// The cap on a persistent edge, as a multiple of its level.
const MAX_PERSISTENT_RATIO: f64 = 8.0;

pub struct WeightTotals {
    /// The total weight in fixed-point units.
    pub scaled_total: f64,
    pub total_weight: f64,
    pub weight_scale: f64,
}

/// Returns the largest weight that is not an outlier, or `None` if there are no weights.
fn find_max_inlier(weights: impl Iterator<Item = f64>, weight_count: usize) -> Option<f64> {
    let candidate_count = MAX_OUTLIER_COUNT.min(weight_count / 4) + 1;
    let largest = weights.k_largest_by(candidate_count, f64::total_cmp).collect_vec();
    let bound = OUTLIER_RATIO * largest.last()?;
    largest.into_iter().find(|&weight| weight <= bound)
}

/// Calls `add_edge` with the index and the fixed-point weight of each edge, and returns the totals.
///
/// An outlier is capped. A persistent edge is rescaled so that its baseline weight maps to a bounded
/// level, which keeps its relative changes. The cap and the level are proportional to the inliers,
/// so the total keeps their relative changes too.
pub fn scale_weights(
    weights: &[f64],
    persistent: &PersistentEdges,
    mut add_edge: impl FnMut(usize, u64),
) -> WeightTotals {
    let iter_others =
        || weights.iter().copied().enumerate().filter(|&(index, _)| !persistent.contains(index));
    let (persistent_count, other_weights) =
        (persistent.count_edges(), iter_others().map(|(_, weight)| weight));
    let other_count = weights.len() - persistent_count;
    let Some(max_inlier) = find_max_inlier(other_weights, other_count) else {
        // Without other edges the level is 0, as in an outage that only a heartbeat survives.
        (0..persistent_count).for_each(|index| add_edge(index, 1));
        let scaled_total = persistent_count as f64;
        return WeightTotals { scaled_total, total_weight: 0.0, weight_scale: f64::MIN_POSITIVE };
    };
    let to_fixed_point = |weight: f64| weight / max_inlier * FIXED_POINT_SCALE + 0.5;
    let (mut inlier_sum, mut sum_of_squares, mut outliers) = (0u64, 0u128, Vec::new());
    for (index, weight) in iter_others() {
        if weight > max_inlier {
            outliers.push(index);
            continue;
        }
        let scaled_weight = to_fixed_point(weight) as u64;
        add_edge(index, scaled_weight);
        inlier_sum += scaled_weight;
        sum_of_squares += u128::from(scaled_weight).pow(2);
    }
    let (mut total, inlier_sum) = (u128::from(inlier_sum), inlier_sum as f64);
    let mean_inlier = inlier_sum / (other_count - outliers.len()) as f64;
    let cap = (CAP_FRACTION * inlier_sum).max(MIN_CAP_EDGES * mean_inlier).max(FIXED_POINT_SCALE);
    let persistent_caps = persistent.iter_fractions().map(|(index, baseline_weight, fraction)| {
        let level = (fraction
            * (PERSISTENT_FRACTION * inlier_sum).max(MIN_CAP_EDGES * mean_inlier))
        .clamp(MIN_PERSISTENT_EDGES * mean_inlier, cap);
        (index, level * (weights[index] / baseline_weight).min(MAX_PERSISTENT_RATIO))
    });
    for (index, cap) in outliers.into_iter().map(|index| (index, cap)).chain(persistent_caps) {
        let scaled_weight = to_fixed_point(weights[index]).min(cap) as u64;
        add_edge(index, scaled_weight);
        total += u128::from(scaled_weight);
    }
    // In units of this weight, a sum over random edges has the variance of a Poisson count.
    let scaled_unit = sum_of_squares as f64 / inlier_sum;
    WeightTotals {
        scaled_total: total as f64,
        total_weight: (total as f64 / FIXED_POINT_SCALE * max_inlier).min(f64::MAX),
        weight_scale: (scaled_unit / FIXED_POINT_SCALE * max_inlier).max(f64::MIN_POSITIVE),
    }
}
