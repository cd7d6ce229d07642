//! Triangle counts per edge and per vertex, and their descriptors.

use super::graph::{Adjacency, NamedValues, SimpleGraph, divide_or_zero};
use super::scheduler::{Scheduler, sum_rows};
use crate::{PageBuffer, Result};
use std::ops::Range;

pub(super) struct Triangles {
    /// The number of triangles on each entry of `SimpleGraph::upper`.
    pub by_edge: PageBuffer<u32>,
    pub by_vertex: Vec<u64>,
    /// The sum over triangles of the product of their vertices' inverse degrees.
    pub inverse_degree_sum: f64,
}

/// Counts the triangles whose lowest vertex is in `rows`, and returns their `inverse_degree_sum`.
/// `marks` is all zero before and after.
fn count_in_rows(
    upper: &Adjacency,
    inverse_degrees: &[f64],
    rows: Range<usize>,
    marks: &mut [u32],
    counts: &mut [u32],
) -> f64 {
    let mut total = 0.0;
    for low in rows {
        let (neighbors, start) = (upper.get_neighbors(low), upper.offsets[low]);
        neighbors.iter().zip(1..).for_each(|(&vertex, mark)| marks[vertex as usize] = mark);
        // The last neighbor cannot be the middle vertex.
        for (&middle, entry) in neighbors.iter().zip(start..start + neighbors.len().max(1) - 1) {
            upper.prefetch_upcoming_rows(entry);
            let (middle, mut count, mut sum) = (middle as usize, 0, 0.0);
            for (&high, opposite) in upper.get_neighbors(middle).iter().zip(upper.offsets[middle]..)
            {
                let mark = marks[high as usize] as usize;
                if mark != 0 {
                    counts[start + mark - 1] += 1;
                    counts[opposite] += 1;
                    count += 1;
                    sum += inverse_degrees[high as usize];
                }
            }
            if count > 0 {
                counts[entry] += count;
                total += sum * inverse_degrees[middle] * inverse_degrees[low];
            }
        }
        neighbors.iter().for_each(|&vertex| marks[vertex as usize] = 0);
    }
    total
}

impl Triangles {
    pub fn count(scheduler: Scheduler, graph: &SimpleGraph) -> Result<Self> {
        let (upper, inverse_degrees) = (&graph.upper, graph.compute_inverse_degrees());
        // Each thread has its own counts, because most triangles share the edges between hubs.
        let (sums, states) = scheduler.map_with_state(
            upper.split_rows(),
            || (PageBuffer::zeroed(upper.row_count()), PageBuffer::zeroed(upper.targets.len())),
            |(marks, counts), rows| {
                Ok([count_in_rows(upper, &inverse_degrees, rows, marks, counts)])
            },
        )?;
        let mut thread_counts: Vec<_> = states.into_iter().map(|(_, counts)| counts).collect();
        let mut by_edge = thread_counts.pop().unwrap_or_default();
        const CHUNK_LEN: usize = 1 << 16;
        scheduler.map(by_edge.chunks_mut(CHUNK_LEN).enumerate(), |(index, totals)| {
            for counts in &thread_counts {
                let counts = &counts[index * CHUNK_LEN..];
                totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            }
        })?;
        let mut by_vertex = vec![0; upper.row_count()];
        for rows in upper.split_rows() {
            scheduler.runtime.check_cancelled()?;
            upper.iter_entries(rows).for_each(|(low, high, entry)| {
                if by_edge[entry] > 0 {
                    by_vertex[low] += u64::from(by_edge[entry]);
                    by_vertex[high] += u64::from(by_edge[entry]);
                }
            });
        }
        // Two edges of each triangle are incident to the vertex.
        by_vertex.iter_mut().for_each(|count| *count /= 2);
        Ok(Self { by_edge, by_vertex, inverse_degree_sum: sum_rows(sums)[0] })
    }

    pub fn describe(&self, scheduler: Scheduler, graph: &SimpleGraph) -> Result<NamedValues> {
        let (mut closed_count, mut wedge_count, mut clustering_sum) = (0.0, 0.0, 0.0);
        let mut simplicial_count = graph.isolated_count();
        for (&degree, &count) in graph.degrees.iter().zip(&self.by_vertex) {
            let pair_count = u64::from(degree) * u64::from(degree - 1) / 2;
            closed_count += count as f64;
            wedge_count += pair_count as f64;
            clustering_sum += divide_or_zero(count as f64, pair_count as f64);
            simplicial_count += f64::from(count == pair_count);
        }
        let edge_sums = sum_rows(scheduler.map(graph.upper.split_rows(), |rows| {
            let mut sums = [0.0; 7];
            graph.upper.iter_entries(rows).for_each(|(low, high, entry)| {
                let (count, max_count) = (self.by_edge[entry], graph.degrees[low] - 1);
                let terms = [
                    f64::from(count) / f64::from(max_count.max(1)),
                    f64::from(count == 1),
                    f64::from(count == 2),
                    f64::from(count == 3),
                    f64::from(count == max_count && count > 0),
                    f64::from(count == max_count && count == graph.degrees[high] - 1),
                    f64::from(4 * u64::from(count) < u64::from(max_count)),
                ];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            });
            sums
        })?);
        let mut values = vec![
            ("transitivity", divide_or_zero(closed_count, wedge_count)),
            ("mean_clustering", divide_or_zero(clustering_sum, graph.vertex_count)),
            ("simplicial_fraction", divide_or_zero(simplicial_count, graph.vertex_count)),
        ];
        let edge_names = [
            "mean_edge_clustering",
            "triangles_1_fraction",
            "triangles_2_fraction",
            "triangles_3_fraction",
            "nested_edge_fraction",
            "twin_edge_fraction",
            "weak_edge_fraction",
        ];
        let means = edge_sums.map(|sum| divide_or_zero(sum, graph.edge_count()));
        values.extend(edge_names.into_iter().zip(means));
        Ok(values)
    }
}
