//! Extracts each graph from the store, in batches of graphs that fit the memory limit.

use super::graph::SimpleGraph;
use super::scheduler::Scheduler;
use crate::store::{EdgeStore, VertexIdMode};
use crate::{PageBuffer, Result, Runtime};
use std::ops::Range;

const OPERATION: &str = "computing the descriptors";
/// The capacity of a full chunk of an edge list.
const EDGES_PER_CHUNK: usize = 1 << 16;
/// Bytes per edge in an edge list, whose last chunk may be half empty.
const LIST_BYTES_PER_EDGE: usize = 16;
/// Below this edge count, threads do not pay off within one graph.
const MIN_PARALLEL_EDGES: usize = 1 << 14;

/// The chunks of one graph's edge list.
type EdgeChunks = Vec<Vec<[u32; 2]>>;

#[derive(Clone, Copy)]
pub struct GraphSize {
    /// The vertex count, including isolated vertices.
    pub vertex_count: u64,
    /// An upper bound on the edge count.
    pub edge_count: usize,
}

impl GraphSize {
    /// Returns upper bounds on the working memory: once per graph, and per thread.
    fn estimate_bytes(self, store: &EdgeStore) -> (usize, usize) {
        let vertex_count = (2 * self.edge_count).min(store.shape.vertex_count);
        (
            20 * self.edge_count + 80 * vertex_count + 4 * store.shape.vertex_count,
            4 * self.edge_count + 80 * vertex_count,
        )
    }

    fn estimate_single_thread_bytes(self, store: &EdgeStore) -> usize {
        let (shared_bytes, thread_bytes) = self.estimate_bytes(store);
        shared_bytes + thread_bytes
    }
}

/// Returns the edges of `graph_indices`. Opposite arcs form one edge, and weights are ignored.
fn collect_edges(
    runtime: &Runtime,
    store: &EdgeStore,
    graph_indices: &Range<usize>,
) -> Result<Vec<EdgeChunks>> {
    let (shape, first_index) = (store.shape, graph_indices.start);
    let states = store.fold(
        runtime,
        VertexIdMode::VertexIndices,
        || (vec![Vec::new(); graph_indices.len()], Vec::new()),
        |(open_chunks, full_chunks), batch| {
            batch.for_each_pair(|low, high, mask| {
                let mut add_edge = |graph_index: usize| {
                    let index = graph_index.wrapping_sub(first_index);
                    let Some(chunk) = open_chunks.get_mut(index) else { return };
                    chunk.push([low, high]);
                    if chunk.len() == EDGES_PER_CHUNK {
                        let empty = Vec::with_capacity(EDGES_PER_CHUNK);
                        full_chunks.push((index, std::mem::replace(chunk, empty)));
                    }
                };
                shape.for_each_graph_containing(mask, 0, &mut add_edge);
                if shape.directed {
                    shape.for_each_graph_containing(mask, 1, |graph_index| {
                        if mask[graph_index / 64] >> (graph_index % 64) & 1 == 0 {
                            add_edge(graph_index);
                        }
                    });
                }
            });
            Ok(())
        },
    )?;
    let mut graphs = vec![EdgeChunks::new(); graph_indices.len()];
    for (open_chunks, full_chunks) in states {
        for (index, chunk) in open_chunks.into_iter().enumerate().chain(full_chunks) {
            graphs[index].push(chunk);
        }
    }
    Ok(graphs)
}

/// Splits the graphs into ranges whose edge lists leave enough memory to process any one graph.
fn split_graphs(
    runtime: &Runtime,
    store: &EdgeStore,
    sizes: &[GraphSize],
) -> Result<Vec<Range<usize>>> {
    let max_edge_count = sizes.iter().map(|size| size.edge_count).max().unwrap_or(0);
    let largest = GraphSize { vertex_count: 0, edge_count: max_edge_count };
    let working_bytes = largest.estimate_single_thread_bytes(store);
    runtime.check_memory(OPERATION, working_bytes + LIST_BYTES_PER_EDGE * max_edge_count)?;
    // The other half of the spare memory is for additional threads.
    let edge_limit = (runtime.memory_budget() / 2 - working_bytes) / 2 / LIST_BYTES_PER_EDGE;
    let (mut ranges, mut edge_count) = (Vec::<Range<usize>>::new(), 0);
    for (index, size) in sizes.iter().enumerate() {
        edge_count += size.edge_count;
        match ranges.last_mut() {
            Some(range) if edge_count <= edge_limit => range.end += 1,
            _ => {
                ranges.push(index..index + 1);
                edge_count = size.edge_count;
            }
        }
    }
    Ok(ranges)
}

/// Calls `describe` on the simple undirected form of each graph, and returns the results in order.
pub(super) fn map_graphs<R: Send>(
    runtime: &Runtime,
    store: &EdgeStore,
    sizes: &[GraphSize],
    describe: impl Fn(Scheduler, &SimpleGraph) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let create_slots = || PageBuffer::<u32>::zeroed(store.shape.vertex_count);
    let process = |scheduler: Scheduler, slots: &mut [u32], (index, chunks): (usize, _)| {
        let graph = SimpleGraph::new(scheduler, chunks, sizes[index].vertex_count, slots)?;
        Ok((index, describe(scheduler, &graph)?))
    };
    let mut results = Vec::new();
    for range in split_graphs(runtime, store, sizes)? {
        let total_edge_count: usize = sizes[range.clone()].iter().map(|size| size.edge_count).sum();
        let list_bytes = LIST_BYTES_PER_EDGE * total_edge_count;
        let mut graphs: Vec<_> =
            range.clone().zip(collect_edges(runtime, store, &range)?).collect();
        graphs.sort_by_key(|&(index, _)| std::cmp::Reverse(sizes[index].edge_count));
        // One thread per graph is more efficient, unless a graph would leave the others idle.
        let large_count = graphs.partition_point(|&(index, _)| {
            let edge_count = sizes[index].edge_count;
            edge_count >= MIN_PARALLEL_EDGES
                && 2 * edge_count * runtime.thread_count() > 3 * total_edge_count
        });
        for graph in graphs.drain(..large_count) {
            let (shared_bytes, thread_bytes) = sizes[graph.0].estimate_bytes(store);
            let runtime = &runtime.limit_threads_by_memory(
                OPERATION,
                list_bytes + shared_bytes,
                thread_bytes,
            )?;
            let scheduler = Scheduler { runtime, is_parallel: true };
            results.push(process(scheduler, &mut create_slots(), graph)?);
        }
        if let Some(&(largest_index, _)) = graphs.first() {
            let thread_bytes = sizes[largest_index].estimate_single_thread_bytes(store);
            let runtime = &runtime.limit_threads_by_memory(OPERATION, list_bytes, thread_bytes)?;
            let scheduler = Scheduler { runtime, is_parallel: false };
            results.extend(runtime.map_with_threads(
                runtime.thread_count(),
                graphs.into_iter(),
                create_slots,
                |slots, graph| process(scheduler, slots, graph),
            )?);
        }
    }
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, values)| values).collect())
}
