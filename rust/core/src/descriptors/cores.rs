//! Core numbers, by the bucket algorithm of Batagelj and Zaversnik.

use super::graph::{Adjacency, NamedValues, SimpleGraph, divide_or_zero};
use super::scheduler::Scheduler;
use crate::Result;

fn compute_core_numbers(
    scheduler: Scheduler,
    graph: &SimpleGraph,
    adjacency: &Adjacency,
) -> Result<Vec<u32>> {
    let mut cores = graph.degrees.clone();
    // `order` stays sorted by the remaining degree, and `positions` is its inverse.
    let mut order: Vec<u32> = (0..cores.len() as u32).collect();
    let mut positions = order.clone();
    let mut bucket_starts: Vec<u32> = (0..=cores.last().copied().unwrap_or(0))
        .map(|degree| cores.partition_point(|&other| other < degree) as u32)
        .collect();
    for index in 0..order.len() {
        scheduler.poll(index)?;
        let core = cores[order[index] as usize];
        for &neighbor in adjacency.get_neighbors(order[index] as usize) {
            let neighbor = neighbor as usize;
            if cores[neighbor] > core {
                let start = &mut bucket_starts[cores[neighbor] as usize];
                let first = order[*start as usize] as usize;
                order.swap(*start as usize, positions[neighbor] as usize);
                positions.swap(first, neighbor);
                *start += 1;
                cores[neighbor] -= 1;
            }
        }
    }
    Ok(cores)
}

pub(super) fn describe_cores(
    scheduler: Scheduler,
    graph: &SimpleGraph,
    adjacency: &Adjacency,
) -> Result<NamedValues> {
    let cores = compute_core_numbers(scheduler, graph, adjacency)?;
    let sum: u64 = cores.iter().copied().map(u64::from).sum();
    let logs: Vec<_> = cores.iter().map(|&core| f64::from(core).ln_1p()).collect();
    Ok(vec![
        ("max_core", cores.iter().copied().max().unwrap_or(0).into()),
        ("mean_core", divide_or_zero(sum as f64, graph.vertex_count)),
        ("log_core_sd", graph.compute_vertex_moments(&logs).1),
    ])
}
