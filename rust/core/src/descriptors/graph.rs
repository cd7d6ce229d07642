//! A simple undirected graph in compressed sparse row form, with vertices sorted by degree.

use super::scheduler::Scheduler;
use crate::runtime::simd::prefetch;
use crate::{PageBuffer, Result};
use std::ops::Range;

/// Approximate number of entries in the rows of one task.
const ENTRIES_PER_TASK: usize = 1 << 13;

/// The values of one graph, by name.
pub type NamedValues = Vec<(&'static str, f64)>;

/// Returns `numerator / denominator`, or 0 for a mean over an empty set.
pub(super) fn divide_or_zero(numerator: f64, denominator: f64) -> f64 {
    if denominator > 0.0 { numerator / denominator } else { 0.0 }
}

/// Sorted adjacency lists.
pub(super) struct Adjacency {
    pub offsets: Vec<usize>,
    pub targets: PageBuffer<u32>,
}

impl Adjacency {
    fn with_row_lengths(row_lengths: &[u32]) -> Self {
        let mut offsets = vec![0; row_lengths.len() + 1];
        for (row, &length) in row_lengths.iter().enumerate() {
            offsets[row + 1] = offsets[row] + length as usize;
        }
        Self { targets: PageBuffer::zeroed(offsets[row_lengths.len()]), offsets }
    }

    pub fn row_count(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    pub fn get_entry_range(&self, vertex: usize) -> Range<usize> {
        self.offsets[vertex]..self.offsets[vertex + 1]
    }

    #[inline(always)]
    pub fn get_neighbors(&self, vertex: usize) -> &[u32] {
        &self.targets[self.get_entry_range(vertex)]
    }

    /// Iterates over the entries of `rows` as `(row, target, entry index)`.
    #[inline(always)]
    pub fn iter_entries(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, usize, usize)> {
        rows.flat_map(|row| {
            let entries = self.get_neighbors(row).iter().zip(self.offsets[row]..);
            entries.map(move |(&target, entry)| (row, target as usize, entry))
        })
    }

    /// Prefetches the rows of the targets that follow `entry`.
    #[inline(always)]
    pub fn prefetch_upcoming_rows(&self, entry: usize) {
        if let Some(upcoming) = self.targets.get(entry..entry + 17) {
            prefetch(&self.offsets, upcoming[16] as usize);
            let start = self.offsets[upcoming[8] as usize];
            prefetch(&self.targets, start);
            prefetch(&self.targets, start + 16);
        }
    }

    /// Splits the rows into tasks, independently of the thread count.
    pub fn split_rows(&self) -> std::vec::IntoIter<Range<usize>> {
        let (mut ranges, mut start) = (Vec::new(), 0);
        while start < self.row_count() {
            let limit = self.offsets[start] + ENTRIES_PER_TASK;
            let end = self.offsets.partition_point(|&offset| offset < limit).min(self.row_count());
            ranges.push(start..end);
            start = end;
        }
        ranges.into_iter()
    }

    fn sort_rows(&mut self, scheduler: Scheduler) -> Result<()> {
        let tasks = self.split_rows();
        let (offsets, mut remaining) = (&self.offsets, &mut self.targets[..]);
        let tasks = tasks.map(|rows| {
            let length = offsets[rows.end] - offsets[rows.start];
            (rows, remaining.split_off_mut(..length).unwrap_or_default())
        });
        scheduler.map(tasks, |(rows, targets)| {
            let base = offsets[rows.start];
            rows.for_each(|row| {
                targets[offsets[row] - base..offsets[row + 1] - base].sort_unstable();
            });
        })?;
        Ok(())
    }
}

/// Only the non-isolated vertices have an index. Indices ascend with the degree.
pub(super) struct SimpleGraph {
    /// The number of vertices, including isolated ones.
    pub vertex_count: f64,
    pub degrees: Vec<u32>,
    /// Each edge, in the row of its lower endpoint. No row is longer than `sqrt(2 * edge_count)`.
    pub upper: Adjacency,
}

impl SimpleGraph {
    /// Builds the graph from `chunks` of distinct edges. `slots` has one zero per vertex index of
    /// the store, and is all zero again on success.
    pub fn new(
        scheduler: Scheduler,
        mut chunks: Vec<Vec<[u32; 2]>>,
        vertex_count: u64,
        slots: &mut [u32],
    ) -> Result<Self> {
        let mut keys = Vec::new();
        for chunk in &chunks {
            scheduler.runtime.check_cancelled()?;
            for &vertex in chunk.as_flattened() {
                if slots[vertex as usize] == 0 {
                    keys.push(u64::from(vertex));
                }
                slots[vertex as usize] += 1;
            }
        }
        keys.iter_mut().for_each(|key| *key |= u64::from(slots[*key as usize]) << 32);
        keys.sort_unstable();
        keys.iter().zip(0..).for_each(|(&key, index)| slots[key as u32 as usize] = index);
        scheduler.map(chunks.iter_mut(), |chunk| {
            for edge in chunk {
                let [first, second] = edge.map(|vertex| slots[vertex as usize]);
                *edge = [first.min(second), first.max(second)];
            }
        })?;
        keys.iter().for_each(|&key| slots[key as u32 as usize] = 0);

        let mut row_lengths = vec![0; keys.len()];
        for chunk in &chunks {
            scheduler.runtime.check_cancelled()?;
            chunk.iter().for_each(|&[low, _]| row_lengths[low as usize] += 1);
        }
        let mut upper = Adjacency::with_row_lengths(&row_lengths);
        let (mut cursors, targets) = (upper.offsets.clone(), &mut upper.targets[..]);
        for chunk in chunks {
            scheduler.runtime.check_cancelled()?;
            for (index, &[low, high]) in chunk.iter().enumerate() {
                if let Some(upcoming) = chunk.get(index..index + 33) {
                    prefetch(&cursors, upcoming[32][0] as usize);
                    prefetch(targets, cursors[upcoming[16][0] as usize]);
                }
                targets[cursors[low as usize]] = high;
                cursors[low as usize] += 1;
            }
        }
        upper.sort_rows(scheduler)?;
        Ok(Self {
            vertex_count: vertex_count.max(keys.len() as u64) as f64,
            degrees: keys.iter().map(|key| (key >> 32) as u32).collect(),
            upper,
        })
    }

    pub fn edge_count(&self) -> f64 {
        self.upper.targets.len() as f64
    }

    pub fn isolated_count(&self) -> f64 {
        self.vertex_count - self.degrees.len() as f64
    }

    /// Counts the vertices that have the positive `degree`.
    pub fn count_with_degree(&self, degree: u32) -> f64 {
        let count_below = |bound| self.degrees.partition_point(|&other| other < bound);
        (count_below(degree + 1) - count_below(degree)) as f64
    }

    /// Returns the mean and the standard deviation of `values`, with a 0 for each isolated vertex.
    pub fn compute_vertex_moments(&self, values: &[f64]) -> (f64, f64) {
        // Subtracting one value makes the deviation of equal values exactly 0.
        let origin = if self.isolated_count() > 0.0 { None } else { values.first().copied() };
        let origin = origin.unwrap_or(0.0);
        let offset_sum = values.iter().fold(0.0, |sum, value| sum + (value - origin));
        let mean = origin + divide_or_zero(offset_sum, self.vertex_count);
        let squares = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
            + self.isolated_count() * mean * mean;
        (mean, divide_or_zero(squares, self.vertex_count).sqrt())
    }

    pub fn compute_inverse_degrees(&self) -> Vec<f64> {
        self.degrees.iter().map(|&degree| f64::from(degree).recip()).collect()
    }

    /// Returns the lists of all neighbors.
    pub fn build_adjacency(&self, scheduler: Scheduler) -> Result<Adjacency> {
        let mut adjacency = Adjacency::with_row_lengths(&self.degrees);
        let (mut cursors, targets) = (adjacency.offsets.clone(), &mut adjacency.targets[..]);
        for vertex in 0..self.degrees.len() {
            scheduler.poll(vertex)?;
            let higher = self.upper.get_neighbors(vertex);
            targets[cursors[vertex]..][..higher.len()].copy_from_slice(higher);
            for &neighbor in higher {
                targets[cursors[neighbor as usize]] = vertex as u32;
                cursors[neighbor as usize] += 1;
            }
        }
        Ok(adjacency)
    }
}
