//! Descriptors of the shortest-path distances between connected vertices.

use super::connectivity::Connectivity;
use super::graph::{Adjacency, NamedValues, SimpleGraph, divide_or_zero};
use super::sampling::select_sources;
use super::scheduler::Scheduler;
use super::search::{MultiSourceSearch, SEARCH_COUNT};
use crate::Result;

/// Counts the pairs of a source and another vertex at each distance, starting from 1.
fn count_distances(
    scheduler: Scheduler,
    adjacency: &Adjacency,
    sources: &[u32],
) -> Result<Vec<u64>> {
    let (histograms, _) = scheduler.map_with_state(
        sources.chunks(SEARCH_COUNT),
        || MultiSourceSearch::new(adjacency),
        |search, sources| {
            search.reset();
            sources.iter().zip(0..).for_each(|(&source, bit)| search.enqueue(&[source], 1 << bit));
            search.finish_level();
            let mut histogram = Vec::new();
            loop {
                search.advance(scheduler, u64::MAX)?;
                match search.frontier.iter().map(|entry| u64::from(entry.1.count_ones())).sum() {
                    0 => return Ok(histogram),
                    count => histogram.push(count),
                }
            }
        },
    )?;
    let mut totals = vec![0; histograms.iter().map(Vec::len).max().unwrap_or(0)];
    for histogram in histograms {
        totals.iter_mut().zip(histogram).for_each(|(total, count)| *total += count);
    }
    Ok(totals)
}

pub(super) fn describe_distances(
    scheduler: Scheduler,
    graph: &SimpleGraph,
    adjacency: &Adjacency,
    connectivity: &Connectivity,
    colours: &[u64],
) -> Result<NamedValues> {
    let sources = select_sources(&graph.degrees, colours);
    let histogram = count_distances(scheduler, adjacency, &sources)?;
    let sum_over_pairs = |function: &dyn Fn(f64) -> f64| {
        let bins = histogram.iter().zip(1u32..);
        bins.fold(0.0, |sum, (&count, distance)| sum + count as f64 * function(distance.into()))
    };
    let pair_count = sum_over_pairs(&|_| 1.0);
    let mean = divide_or_zero(sum_over_pairs(&|distance| distance), pair_count);
    let variance =
        divide_or_zero(sum_over_pairs(&|distance| (distance - mean).powi(2)), pair_count);
    let efficiency = divide_or_zero(
        sum_over_pairs(&f64::recip) * graph.degrees.len() as f64,
        sources.len() as f64 * graph.vertex_count * (graph.vertex_count - 1.0),
    );
    Ok(vec![
        ("mean_distance", mean),
        ("diameter", histogram.len() as f64),
        ("global_efficiency", efficiency),
        ("component_count", connectivity.component_count as f64 + graph.isolated_count()),
        ("distance_cv", divide_or_zero(variance.sqrt(), mean)),
    ])
}
