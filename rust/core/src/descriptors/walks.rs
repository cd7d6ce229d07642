//! The return probabilities of a random walk after 2, 3 and 4 steps.

use super::graph::{Adjacency, NamedValues, SimpleGraph, divide_or_zero};
use super::scheduler::{Scheduler, sum_rows};
use super::triangles::Triangles;
use crate::{PageBuffer, Result};

/// Returns the sum over the 4-cycles whose highest vertex is `top` of the product of their
/// vertices' `weights`. `path_sums` is all zero before and after.
///
/// This is the method of Chiba and Nishizeki, which visits only the smaller list of each edge.
fn sum_four_cycles(
    adjacency: &Adjacency,
    weights: &[f64],
    top: usize,
    path_sums: &mut [f64],
) -> f64 {
    let iter_lower = |vertex: usize| {
        let neighbors = adjacency.get_neighbors(vertex).iter();
        neighbors.map(|&neighbor| neighbor as usize).take_while(|&neighbor| neighbor < top)
    };
    let mut total = 0.0;
    for (middle, entry) in iter_lower(top).zip(adjacency.offsets[top]..) {
        adjacency.prefetch_upcoming_rows(entry);
        let (weight, mut sum) = (weights[middle], 0.0);
        for opposite in iter_lower(middle) {
            sum += path_sums[opposite] * weights[opposite];
            path_sums[opposite] += weight;
        }
        total += sum * weight;
    }
    iter_lower(top).flat_map(iter_lower).for_each(|opposite| path_sums[opposite] = 0.0);
    total * weights[top]
}

pub(super) fn describe_walks(
    scheduler: Scheduler,
    graph: &SimpleGraph,
    adjacency: &Adjacency,
    triangles: &Triangles,
) -> Result<NamedValues> {
    let weights = graph.compute_inverse_degrees();
    let (sums, _) = scheduler.map_with_state(
        adjacency.split_rows(),
        || PageBuffer::zeroed(weights.len()),
        |path_sums, rows| {
            let (mut two_steps, mut four_steps) = (0.0, 0.0);
            for vertex in rows {
                let (mut sum, mut squares) = (0.0, 0.0);
                for &neighbor in adjacency.get_neighbors(vertex) {
                    let round_trip = weights[vertex] * weights[neighbor as usize];
                    sum += round_trip;
                    squares += round_trip * round_trip;
                }
                two_steps += sum;
                // A closed walk of 4 steps covers a wedge, one edge or a cycle.
                four_steps += 2.0 * sum * sum - squares
                    + 8.0 * sum_four_cycles(adjacency, &weights, vertex, path_sums);
            }
            Ok([two_steps, four_steps])
        },
    )?;
    let [two_steps, four_steps] = sum_rows(sums);
    let traces = [two_steps, 6.0 * triangles.inverse_degree_sum, four_steps];
    let names = ["return_probability_2", "return_probability_3", "return_probability_4"];
    Ok(names
        .into_iter()
        .zip(traces.map(|trace| divide_or_zero(trace, graph.vertex_count)))
        .collect())
}
