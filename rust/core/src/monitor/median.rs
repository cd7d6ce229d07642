//! The median, in linear time.

/// Returns `None` if `values` is empty.
pub fn compute_median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let (count, lower_rank) = (values.len(), values.len().checked_sub(1)? / 2);
    let (_, &mut lower, greater) = values.select_nth_unstable_by(lower_rank, f64::total_cmp);
    let upper = if count % 2 == 1 { lower } else { greater.iter().copied().reduce(f64::min)? };
    Some(lower.midpoint(upper))
}
