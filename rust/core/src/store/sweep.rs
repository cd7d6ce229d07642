//! Passes the buckets of all runs, in memory or on disk, to the merger.
//!
//! A *sweep* is a range of buckets that is read from disk at once, so that reads of each spilled
//! run are long and sequential. Each sweep is split into smaller bucket ranges, each of which is
//! merged at once.

use super::edge_batch::{PAIRS_PER_BATCH, RawEdgeBatch};
use super::partition::BucketPartitioner;
use super::run::RunSegment;
use super::weighted_merge::WeightedMerger;
use super::{BUCKET_COUNT, EdgeRun, StoreSchema};
use crate::runtime::buffer::PageBuffer;
use crate::runtime::simd::vectorised;
use crate::{Result, Runtime};
use std::ops::Range;

/// Maximum number of words in a sweep. Longer reads are no faster.
const MAX_SWEEP_WORDS: usize = 2 << 20;

/// Splits `buckets` into ranges that contain at most `max_words` words, or a single bucket.
fn split_bucket_range(
    buckets: Range<usize>,
    cumulative_words: &[usize],
    max_words: usize,
) -> Vec<Range<usize>> {
    let (mut ranges, mut start) = (Vec::new(), buckets.start);
    while start < buckets.end {
        let bucket_count = cumulative_words[start + 1..=buckets.end]
            .partition_point(|total| total - cumulative_words[start] <= max_words);
        ranges.push(start..start + bucket_count.max(1));
        start += bucket_count.max(1);
    }
    ranges
}

/// Merges `runs`, passes each batch to `visit`, and returns each thread's state.
pub fn fold_runs<S: Send>(
    runtime: &Runtime,
    runs: &[EdgeRun],
    schema: &StoreSchema,
    init: impl Fn() -> S + Sync,
    visit: impl Fn(&mut S, RawEdgeBatch) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let (mut cumulative_words, mask_positions) =
        (vec![0; BUCKET_COUNT + 1], schema.compute_mask_positions());
    for run in runs {
        cumulative_words
            .iter_mut()
            .zip(&run.bucket_offsets)
            .for_each(|(total, &start)| *total += start as usize);
    }
    let mut sweep_words =
        (cumulative_words[BUCKET_COUNT] / (8 * runtime.thread_count())).max(PAIRS_PER_BATCH);
    if runs.iter().any(|run| run.words.as_memory_slice().is_none()) {
        sweep_words = sweep_words
            .min(MAX_SWEEP_WORDS)
            .min(runtime.memory_budget() / 64 / runtime.thread_count());
    }
    let states = runtime.fold(
        split_bucket_range(0..BUCKET_COUNT, &cumulative_words, sweep_words).into_iter(),
        || {
            (
                init(),
                WeightedMerger::new(
                    schema,
                    &mask_positions,
                    cumulative_words[BUCKET_COUNT] > MAX_SWEEP_WORDS,
                ),
                BucketPartitioner::default(),
                PageBuffer::default(),
                PageBuffer::default(),
            )
        },
        |(state, merger, partitioner, sweep_buffer, scratch), sweep| {
            let segments =
                if sweep.len() > 1 { fetch_sweep(runs, &sweep, sweep_buffer)? } else { Vec::new() };
            for bucket_range in
                split_bucket_range(sweep.clone(), &cumulative_words, PAIRS_PER_BATCH)
            {
                runtime.check_cancelled()?;
                let get_segment = |run_index: usize| {
                    let (run, segment) = (runs.get(run_index)?, segments.get(run_index));
                    let skipped_words =
                        run.get_word_range(&(sweep.start..bucket_range.start)).len();
                    let word_range = run.get_word_range(&bucket_range);
                    segment
                        .map(|segment| &segment[skipped_words..][..word_range.len()])
                        .or_else(|| Some(&run.words.as_memory_slice()?[word_range]))
                };
                let word_count =
                    cumulative_words[bucket_range.end] - cumulative_words[bucket_range.start];
                let needs_partitioning = (4 * PAIRS_PER_BATCH
                    ..runtime.memory_budget() / 64 / runtime.thread_count())
                    .contains(&word_count);
                merger.reset(word_count.min(PAIRS_PER_BATCH));
                partitioner.reset(if needs_partitioning {
                    word_count.div_ceil(PAIRS_PER_BATCH)
                } else {
                    0
                });
                for (run_index, run) in runs.iter().enumerate() {
                    let words = get_segment(run_index).map_or_else(
                        || run.words.read(run.get_word_range(&bucket_range), scratch),
                        Ok,
                    )?;
                    let segment = RunSegment {
                        graph_index: run.graph_index,
                        is_weighted: run.is_weighted,
                        words,
                    };
                    let upcoming = get_segment(run_index + 1).unwrap_or_default();
                    match needs_partitioning {
                        true => vectorised!(partitioner.add_segment(segment, upcoming)),
                        false => vectorised!(merger.insert(segment, upcoming)),
                    }
                }
                for partition in partitioner.iter() {
                    merger.reset(PAIRS_PER_BATCH);
                    partition
                        .iter_segments()
                        .for_each(|segment| vectorised!(merger.insert(segment, &[])));
                    visit(state, merger.finish()?)?;
                }
                if !needs_partitioning {
                    visit(state, merger.finish()?)?;
                }
            }
            Ok(())
        },
    )?;
    Ok(states.into_iter().map(|(state, ..)| state).collect())
}

/// Returns each run's words in the buckets of `sweep`. Spilled runs are read into `sweep_buffer`.
fn fetch_sweep<'a>(
    runs: &'a [EdgeRun],
    sweep: &Range<usize>,
    sweep_buffer: &'a mut PageBuffer<u64>,
) -> Result<Vec<&'a [u64]>> {
    let spilled = runs.iter().filter(|run| run.words.as_memory_slice().is_none());
    let mut remaining =
        sweep_buffer.resize_scratch(spilled.map(|run| run.get_word_range(sweep).len()).sum());
    let segments = runs.iter().map(|run| {
        let word_range = run.get_word_range(sweep);
        if let Some(words) = run.words.as_memory_slice() {
            return Ok(&words[word_range]);
        }
        let (segment, tail) = std::mem::take(&mut remaining).split_at_mut(word_range.len());
        remaining = tail;
        run.words.copy_to(word_range.start, segment)?;
        Ok(&*segment)
    });
    segments.collect()
}
