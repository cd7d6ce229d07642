//! Subgraph counts, with closed-form leave-one-vertex-out and leave-one-edge-out jackknives.
//!
//! The counts are of edges `e`, wedges `v`, triangles `t` and 3-edge paths `p`, each plus 1/2. The
//! statistics are `log e`, `log(v / e^2)`, `log(t e^3 / v^3)` and `log(p e / v^2)`.

use super::graph::SimpleGraph;
use super::scheduler::{Scheduler, sum_rows};
use super::triangles::Triangles;
use crate::Result;
use std::array::from_fn;

/// Each array has one value per statistic.
pub struct Jackknife {
    /// The vertex count, including isolated vertices.
    pub vertex_count: f64,
    /// The numbers of vertices of degree 0, 1 and 2.
    pub low_degree_counts: [f64; 3],
    /// The subgraph counts, without the 1/2.
    pub counts: [f64; 4],
    /// The statistics of the subgraph densities.
    pub statistics: [f64; 4],
    pub vertex_variances: [f64; 4],
    pub edge_variances: [f64; 4],
    /// The sums of the fourth powers of the centred leave-one-vertex-out values.
    pub fourth_moments: [f64; 4],
}

#[inline(always)]
fn combine_logs([edges, wedges, triangles, paths]: [f64; 4]) -> [f64; 4] {
    [edges, wedges - 2.0 * edges, triangles + 3.0 * (edges - wedges), paths + edges - 2.0 * wedges]
}

/// Returns the change in the statistics if the counts decrease by `removed`.
#[inline(always)]
fn compute_changes(inverse_counts: [f64; 4], removed: [f64; 4]) -> [f64; 4] {
    let fractions: [f64; 4] = from_fn(|i| removed[i] * inverse_counts[i]);
    // Almost all fractions of a large graph are small enough for a Taylor polynomial.
    combine_logs(if fractions.iter().all(|&fraction| fraction < 1e-4) {
        fractions.map(|x| -x * (1.0 + x * (0.5 + x * (1.0 / 3.0))))
    } else {
        fractions.map(|x| (-x).ln_1p())
    })
}

/// Returns, for each vertex, the sum of `values` over its neighbors.
fn sum_over_neighbors(
    scheduler: Scheduler,
    graph: &SimpleGraph,
    values: &[f64],
) -> Result<Vec<f64>> {
    let mut sums = vec![0.0; values.len()];
    for rows in graph.upper.split_rows() {
        scheduler.runtime.check_cancelled()?;
        for low in rows {
            let mut sum = 0.0;
            for &high in graph.upper.get_neighbors(low) {
                sum += values[high as usize];
                sums[high as usize] += values[low];
            }
            sums[low] += sum;
        }
    }
    Ok(sums)
}

impl Jackknife {
    pub(super) fn compute(scheduler: Scheduler, graph: &SimpleGraph) -> Result<Self> {
        let triangles = Triangles::count(scheduler, graph)?;
        let excess_degrees: Vec<_> =
            graph.degrees.iter().map(|&degree| f64::from(degree - 1)).collect();
        // The wedges that end at each vertex, and the sums of those over its neighbors.
        let wedge_ends = sum_over_neighbors(scheduler, graph, &excess_degrees)?;
        let neighbor_wedge_ends = sum_over_neighbors(scheduler, graph, &wedge_ends)?;
        let count_at_vertex = |vertex: usize| {
            let (excess, closed) = (excess_degrees[vertex], triangles.by_vertex[vertex] as f64);
            let (degree, ends) = (excess + 1.0, wedge_ends[vertex]);
            let paths = excess * (ends - degree) + neighbor_wedge_ends[vertex] - 4.0 * closed;
            [degree, degree * excess / 2.0 + ends, closed, paths]
        };
        let vertices = 0..graph.degrees.len();
        let incidences = sum_rows(vertices.clone().map(count_at_vertex));
        let counts: [f64; 4] = from_fn(|i| incidences[i] / [2.0, 3.0, 3.0, 4.0][i]);
        let inverse_counts = counts.map(|count| (count + 0.5).recip());

        let n = graph.vertex_count;
        let changes: Vec<_> = vertices
            .map(|vertex| compute_changes(inverse_counts, count_at_vertex(vertex)))
            .collect();
        let means = sum_rows(changes.iter().copied()).map(|sum| sum / n);
        let sum_centred_powers = |power: i32| -> [f64; 4] {
            let raise = |change: &[f64; 4]| from_fn(|i| (change[i] - means[i]).powi(power));
            let (sums, isolated) = (sum_rows::<4>(changes.iter().map(raise)), raise(&[0.0; 4]));
            from_fn(|i| sums[i] + graph.isolated_count() * isolated[i])
        };

        let edge_squares = sum_rows(scheduler.map(graph.upper.split_rows(), |rows| {
            sum_rows(graph.upper.iter_entries(rows).map(|(low, high, entry)| {
                let (first, second) = (excess_degrees[low], excess_degrees[high]);
                let (wedges, closed) = (first + second, f64::from(triangles.by_edge[entry]));
                let paths =
                    first * second + wedge_ends[low] + wedge_ends[high] - wedges - 3.0 * closed;
                compute_changes(inverse_counts, [1.0, wedges, closed, paths]).map(|x| x * x)
            }))
        })?);
        let (pairs, triples) = (n * (n - 1.0) / 2.0, n * (n - 1.0) * (n - 2.0) / 6.0);
        let max_counts = [pairs, 3.0 * triples, triples, 3.0 * triples * (n - 3.0)];
        Ok(Self {
            vertex_count: n,
            low_degree_counts: [
                graph.isolated_count(),
                graph.count_with_degree(1),
                graph.count_with_degree(2),
            ],
            counts,
            statistics: combine_logs(from_fn(|i| ((counts[i] + 0.5) / max_counts[i]).ln())),
            vertex_variances: sum_centred_powers(2).map(|sum| sum * (n - 1.0) / n),
            // An edge with probability `p` has the variance `p (1 - p)`.
            edge_variances: edge_squares.map(|sum| sum * (1.0 - graph.edge_count() / pairs)),
            fourth_moments: sum_centred_powers(4),
        })
    }
}
