//! Partitions a bucket by further hash bits when its hash table would not fit in the cache.

use super::run::RunSegment;
use crate::hash::hash_key;
use crate::runtime::simd::prefetch;

const MAX_PARTITIONS: usize = 256;

#[derive(Default)]
pub struct BucketPartition {
    words: Vec<u64>,
    /// The graph index, weighted flag and start offset of each segment.
    segments: Vec<(usize, bool, usize)>,
}

impl BucketPartition {
    pub fn iter_segments(&self) -> impl Iterator<Item = RunSegment<'_>> {
        let ends = self.segments.iter().skip(1).map(|&(.., start)| start).chain([self.words.len()]);
        (self.segments.iter().zip(ends)).map(|(&(graph_index, is_weighted, start), end)| {
            RunSegment { graph_index, is_weighted, words: &self.words[start..end] }
        })
    }
}

#[derive(Default)]
pub struct BucketPartitioner {
    partitions: Vec<BucketPartition>,
    partition_count: usize,
}

impl BucketPartitioner {
    pub fn reset(&mut self, partition_count: usize) {
        self.partition_count = partition_count.min(MAX_PARTITIONS);
        self.partitions
            .resize_with(self.partitions.len().max(self.partition_count), BucketPartition::default);
        for partition in &mut self.partitions[..self.partition_count] {
            partition.words.clear();
            partition.segments.clear();
        }
    }

    #[inline(always)]
    pub fn add_segment(
        &mut self,
        RunSegment { graph_index, is_weighted, words }: RunSegment,
        upcoming: &[u64],
    ) {
        let partitions = &mut self.partitions[..self.partition_count];
        if partitions[0]
            .segments
            .last()
            .is_none_or(|last| (last.0, last.1) != (graph_index, is_weighted))
        {
            partitions.iter_mut().for_each(|partition| {
                partition.segments.push((graph_index, is_weighted, partition.words.len()))
            });
        }
        let mut push_row = |index: usize, row: &[u64]| {
            prefetch(upcoming, index * row.len());
            let partition_index =
                (u64::from(hash_key(row[0] >> 1) as u32) * partitions.len() as u64) >> 32;
            row.iter().for_each(|&word| partitions[partition_index as usize].words.push(word));
        };
        match is_weighted {
            true => words
                .as_chunks::<2>()
                .0
                .iter()
                .enumerate()
                .for_each(|(index, row)| push_row(index, row)),
            false => words.iter().enumerate().for_each(|(index, &arc)| push_row(index, &[arc])),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &BucketPartition> {
        self.partitions[..self.partition_count].iter()
    }
}
