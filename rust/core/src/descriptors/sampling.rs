//! Samples of vertices and edges that depend on labels only among structurally equivalent items.

use super::graph::Adjacency;
use super::scheduler::Scheduler;
use crate::Result;
use crate::hash::{mix_bits, pack_pair_key};
use crate::runtime::sort::compute_exclusive_prefix_sums;

/// A graph with at most this many non-isolated vertices is never sampled.
const MAX_SOURCES: usize = 256;
const MAX_SEARCHED_EDGES: usize = 2048;
/// Colour refinement stops after this many adjacency entries, but not before `MIN_ROUNDS`.
const REFINEMENT_BUDGET: usize = 1 << 22;
const MIN_ROUNDS: usize = 4;

/// Returns a hash of each vertex's neighborhood, by colour refinement (Weisfeiler-Leman), or an
/// empty vector if the graph is too small to be sampled.
pub(super) fn compute_colours(scheduler: Scheduler, adjacency: &Adjacency) -> Result<Vec<u64>> {
    let vertex_count = adjacency.row_count();
    if vertex_count <= MAX_SOURCES {
        return Ok(Vec::new());
    }
    let (mut colours, mut class_count) = (vec![1; vertex_count], 1);
    for _ in 0..(REFINEMENT_BUDGET / adjacency.targets.len()).max(MIN_ROUNDS) {
        let refine = |vertex: usize| {
            let neighbors = adjacency.get_neighbors(vertex).iter();
            let own_hash = mix_bits(!colours[vertex]);
            mix_bits(
                neighbors.fold(own_hash, |sum, &other| sum.wrapping_add(colours[other as usize])),
            )
        };
        let chunks =
            scheduler.map(adjacency.split_rows(), |rows| Vec::from_iter(rows.map(refine)))?;
        colours = chunks.concat();
        let mut distinct = colours.clone();
        distinct.sort_unstable();
        distinct.dedup();
        if distinct.len() == class_count || distinct.len() == vertex_count {
            break;
        }
        class_count = distinct.len();
    }
    Ok(colours)
}

/// Iterates over `sample_size` evenly spaced indices below `len`, or over all if there are fewer.
fn iter_systematic_sample(len: usize, sample_size: usize) -> impl Iterator<Item = usize> {
    let count = sample_size.min(len);
    (0..count).map(move |index| (2 * index + 1) * len / (2 * count))
}

/// Returns the search sources: a systematic sample in the order of degree and colour.
pub(super) fn select_sources(degrees: &[u32], colours: &[u64]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..degrees.len() as u32).collect();
    if !colours.is_empty() {
        // Hashing the index keeps the stride from aliasing with the labels of a lattice.
        order.sort_by_cached_key(|&vertex| {
            (degrees[vertex as usize], colours[vertex as usize], mix_bits(vertex.into()) as u32)
        });
    }
    iter_systematic_sample(order.len(), MAX_SOURCES).map(|index| order[index]).collect()
}

/// Returns a systematic sample of the edges in `chunks`, in the order of a hash of their colours.
///
/// Equivalent edges share a hash, so the lowest hashes would not be a representative sample.
pub(super) fn select_edges(
    scheduler: Scheduler,
    chunks: &[Vec<[u32; 2]>],
    colours: &[u64],
) -> Result<Vec<[u32; 2]>> {
    let edge_count: usize = chunks.iter().map(Vec::len).sum();
    if colours.is_empty() || edge_count <= MAX_SEARCHED_EDGES {
        return Ok(chunks.concat());
    }
    let hash_edge = |&[low, high]: &[u32; 2]| {
        mix_bits(colours[low as usize].wrapping_add(colours[high as usize]))
    };
    // Only the buckets of hashes that contain a sampled rank need sorting.
    let bucket_bits = (edge_count / 8).min(1 << 18).ilog2();
    let get_bucket = |hash: u64| (hash >> (64 - bucket_bits)) as usize;
    let mut offsets = vec![0; (1 << bucket_bits) + 1];
    for chunk in chunks {
        scheduler.runtime.check_cancelled()?;
        chunk.iter().for_each(|edge| offsets[get_bucket(hash_edge(edge))] += 1);
    }
    compute_exclusive_prefix_sums(&mut offsets);
    let mut is_needed = vec![false; offsets.len()];
    let locations = iter_systematic_sample(edge_count, MAX_SEARCHED_EDGES).map(|rank| {
        let bucket = offsets.partition_point(|&offset| offset <= rank) - 1;
        is_needed[bucket] = true;
        (bucket, rank - offsets[bucket])
    });
    let locations: Vec<_> = locations.collect();
    let mut needed = scheduler
        .map(chunks.iter(), |chunk| {
            let hashed = chunk.iter().map(|&edge| (hash_edge(&edge), edge));
            Vec::from_iter(hashed.filter(|&(hash, _)| is_needed[get_bucket(hash)]))
        })?
        .concat();
    needed.sort_unstable_by_key(|&(hash, [low, high])| (hash, mix_bits(pack_pair_key(low, high))));
    let edges = locations.into_iter().map(|(bucket, index)| {
        needed[needed.partition_point(|&(hash, _)| get_bucket(hash) < bucket) + index].1
    });
    Ok(edges.collect())
}
