//! The length of the shortest cycle through each edge.
//!
//! Triangles and bridges are known exactly. Every other edge needs a bidirectional search between
//! its endpoints, so large graphs use a sample of those edges.

use super::connectivity::Connectivity;
use super::graph::{Adjacency, NamedValues, SimpleGraph, divide_or_zero};
use super::sampling::select_edges;
use super::scheduler::{Scheduler, sum_rows};
use super::search::{MultiSourceSearch, SEARCH_COUNT};
use super::triangles::Triangles;
use crate::Result;

/// Counts the `edges`, which are in no triangle, whose shortest cycle has length 4, 5, 6 and more.
fn count_cycle_lengths(
    scheduler: Scheduler,
    adjacency: &Adjacency,
    searches: &mut [MultiSourceSearch; 2],
    edges: &[[u32; 2]],
) -> Result<[f64; 4]> {
    for (side, search) in searches.iter_mut().enumerate() {
        search.reset();
        edges.iter().zip(0..).for_each(|(edge, bit)| search.enqueue(&[edge[side]], 1 << bit));
        search.finish_level();
        // The first level omits the edge itself.
        for (edge, bit) in edges.iter().zip(0..) {
            let neighbors = adjacency.get_neighbors(edge[side] as usize);
            let index = neighbors.partition_point(|&neighbor| neighbor < edge[1 - side]);
            search.enqueue(&neighbors[..index], 1 << bit);
            search.enqueue(&neighbors[index + 1..], 1 << bit);
        }
        search.finish_level();
    }
    let (mut counts, mut active) = ([0.0; 4], u64::MAX >> (SEARCH_COUNT - edges.len()));
    // The lower endpoint has the smaller degree, so its side takes the additional step.
    for (count, side) in counts.iter_mut().zip([0, 1, 0]) {
        searches[side].advance(scheduler, active)?;
        let closed = searches[side].frontier.iter().fold(0, |closed, &(vertex, visitors)| {
            closed | visitors & searches[1 - side].get_visitors(vertex)
        });
        *count = closed.count_ones().into();
        active &= !closed;
    }
    counts[3] = active.count_ones().into();
    Ok(counts)
}

pub(super) fn describe_cycles(
    scheduler: Scheduler,
    graph: &SimpleGraph,
    adjacency: &Adjacency,
    triangles: &Triangles,
    connectivity: &Connectivity,
    colours: &[u64],
) -> Result<NamedValues> {
    let candidates = scheduler.map(graph.upper.split_rows(), |rows| {
        let entries = graph.upper.iter_entries(rows).filter(|&(low, high, entry)| {
            triangles.by_edge[entry] == 0 && !connectivity.is_bridge(low, high)
        });
        Vec::from_iter(entries.map(|(low, high, _)| [low as u32, high as u32]))
    })?;
    let candidate_count: usize = candidates.iter().map(Vec::len).sum();
    let candidate_fraction = divide_or_zero(candidate_count as f64, graph.edge_count());
    let sample = select_edges(scheduler, &candidates, colours)?;
    let (counts, _) = scheduler.map_with_state(
        sample.chunks(SEARCH_COUNT),
        || [(); 2].map(|()| MultiSourceSearch::new(adjacency)),
        |searches, edges| count_cycle_lengths(scheduler, adjacency, searches, edges),
    )?;
    let fractions = sum_rows(counts)
        .map(|count| candidate_fraction * divide_or_zero(count, sample.len() as f64));
    Ok(vec![
        ("cycle_4_fraction", fractions[0]),
        ("cycle_5_fraction", fractions[1]),
        ("cycle_6_fraction", fractions[2]),
        ("cycle_7_plus_fraction", fractions[3]),
        ("cycle_4_plus_fraction", candidate_fraction),
        ("bridge_fraction", divide_or_zero(connectivity.bridge_count as f64, graph.edge_count())),
    ])
}
