//! Descriptors of the size and of the degrees.

use super::graph::{NamedValues, SimpleGraph, divide_or_zero};
use super::scheduler::{Scheduler, sum_rows};
use crate::Result;

pub(super) fn describe_size(graph: &SimpleGraph) -> NamedValues {
    vec![
        ("vertex_count", graph.vertex_count),
        ("mean_degree", divide_or_zero(2.0 * graph.edge_count(), graph.vertex_count)),
    ]
}

pub(super) fn describe_degrees(scheduler: Scheduler, graph: &SimpleGraph) -> Result<NamedValues> {
    let logs: Vec<_> = graph.degrees.iter().map(|&degree| f64::from(degree).ln_1p()).collect();
    let (mean, deviation) = graph.compute_vertex_moments(&logs);
    Ok(vec![
        ("log_degree_mean", mean),
        ("log_degree_sd", deviation),
        ("max_degree", graph.degrees.last().copied().unwrap_or(0).into()),
        ("log_degree_assortativity", compute_assortativity(scheduler, graph, &logs)?),
        ("leaf_fraction", divide_or_zero(graph.count_with_degree(1), graph.vertex_count)),
    ])
}

/// Returns the correlation of `values` between the endpoints of an edge, or 0 in a regular graph.
fn compute_assortativity(scheduler: Scheduler, graph: &SimpleGraph, values: &[f64]) -> Result<f64> {
    if graph.degrees.first() == graph.degrees.last() {
        return Ok(0.0);
    }
    let weighted = || graph.degrees.iter().map(|&degree| f64::from(degree)).zip(values);
    let mean =
        weighted().map(|(degree, value)| degree * value).sum::<f64>() / (2.0 * graph.edge_count());
    let squares: f64 = weighted().map(|(degree, value)| degree * (value - mean).powi(2)).sum();
    let [products] = sum_rows(scheduler.map(graph.upper.split_rows(), |rows| {
        let entries = graph.upper.iter_entries(rows);
        [entries.map(|(low, high, _)| (values[low] - mean) * (values[high] - mean)).sum()]
    })?);
    Ok(2.0 * products / squares)
}
