//! Splits each arm of an experiment into buckets of randomisation units.
//!
//! Every bucket of every arm has exactly the same number of units, which makes the buckets
//! exchangeable at any allocation ratio. The units that do not fill a bucket are excluded.

use super::buffer::{ChunkFormat, PartitionBuffer};
use super::keys::MISSING_KEY;
use super::split::Partition;
use super::summary::{ArmSummary, PartitionSummary};
use crate::error::bail;
use crate::hash::mix_bits;
use crate::io::loader::Loader;
use crate::io::worker::ROWS_PER_BATCH;
use crate::labels::{Label, LabelDictionary, LabelIdSet};
use crate::limits::MAX_GRAPHS;
use crate::{PageBuffer, Result, Runtime};
use itertools::Itertools;
use std::mem::take;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The preferred total number of buckets. Power grows with it, and so does the cost of a test.
const BUCKET_COUNTS: RangeInclusive<usize> = 192..=384;
/// Buckets shrink until the smallest arm has this many, unless the total would exceed
/// `MAX_BUCKET_COUNT`.
const MIN_ARM_BUCKET_COUNT: usize = 16;
const MAX_BUCKET_COUNT: usize = 2048;
/// Upper bound on the memory that ordering and assigning the units takes per unit.
const BYTES_PER_UNIT: usize = 32;

/// Returns the bucket size for arms with `unit_counts` units, none of which is 0.
fn choose_bucket_size(unit_counts: &[usize]) -> usize {
    let (total, smallest) =
        (unit_counts.iter().sum::<usize>(), unit_counts.iter().copied().min().unwrap_or(1));
    let max_size = (total / BUCKET_COUNTS.start())
        .min(smallest / MIN_ARM_BUCKET_COUNT)
        .max(total.div_ceil(MAX_BUCKET_COUNT).min(smallest / 2))
        .max(1);
    let min_size = (max_size * BUCKET_COUNTS.start() / BUCKET_COUNTS.end())
        .max(total.div_ceil(*BUCKET_COUNTS.end()))
        .min(max_size);
    // Of the sizes that exclude the fewest units, take the largest, whose test is the fastest.
    let count_excluded = |size: &usize| unit_counts.iter().map(|count| count % size).sum::<usize>();
    (min_size..=max_size).rev().take(1 << 12).min_by_key(count_excluded).unwrap_or(1)
}

/// Hashes `label`, independently of the platform and of the order of the rows.
fn hash_label(label: Label) -> u64 {
    match label {
        Label::Integer(value) => mix_bits(value as u64 ^ 0x756E_6974),
        Label::Text(text) => text.chunks(8).fold(text.len() as u64, |hash, bytes| {
            mix_bits(hash ^ bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)))
        }),
    }
}

/// Returns the label ids of the distinct units of `arm`.
fn list_units(runtime: &Runtime, arm: &Partition) -> Result<Vec<u32>> {
    let (mut units, mut scratch) = (LabelIdSet::default(), PageBuffer::default());
    for chunk in &arm.chunks {
        units.extend(chunk.units.read_all(&mut scratch)?);
        runtime.check_cancelled()?;
    }
    Ok(units.iter().collect())
}

fn sort_by_hash(units: &mut [u32], dictionary: &LabelDictionary) {
    let get_label = |unit| dictionary.get_label(unit);
    let mut hashed = units.iter().map(|&unit| (hash_label(get_label(unit)), unit)).collect_vec();
    hashed.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| get_label(a.1).cmp(&get_label(b.1))));
    units.iter_mut().zip(hashed).for_each(|(unit, (_, sorted))| *unit = sorted);
}

/// Returns an error if a unit is in two arms.
fn validate_disjoint_arms(
    arms: &[Partition],
    arm_units: &[Vec<u32>],
    dictionary: &LabelDictionary,
) -> Result<()> {
    let (mut seen, mut repeated) = (LabelIdSet::default(), Vec::new());
    for units in arm_units {
        repeated.extend(units.iter().filter(|&&unit| seen.contains(unit)));
        seen.extend(units);
    }
    let Some(&unit) = repeated.iter().min_by_key(|&&unit| dictionary.get_label(unit)) else {
        return Ok(());
    };
    let containing = arms.iter().zip(arm_units).filter(|(_, units)| units.contains(&unit));
    bail!(
        "each unit must be in one arm; got unit {} in both {} (units in several arms: {})",
        dictionary.get_label(unit),
        containing.take(2).map(|(arm, _)| &arm.statistics.name).join(" and "),
        LabelIdSet::from_ids(&repeated).count_ids()
    )
}

impl Loader {
    /// Returns the buckets of all `arms`, in order, and records their sizes in `summary`.
    pub(super) fn split_arms(
        &self,
        runtime: &Runtime,
        mut arms: Vec<Partition>,
        dictionary: &LabelDictionary,
        summary: &mut PartitionSummary,
    ) -> Result<Vec<Partition>> {
        let mut arm_units = runtime.map(arms.iter(), |arm| list_units(runtime, arm))?;
        validate_disjoint_arms(&arms, &arm_units, dictionary)?;
        let unit_counts = arm_units.iter().map(Vec::len).collect_vec();
        runtime.check_memory(
            "assigning the units to buckets",
            BYTES_PER_UNIT * unit_counts.iter().sum::<usize>(),
        )?;
        runtime.map(arm_units.iter_mut(), |units| {
            sort_by_hash(units, dictionary);
            Ok(())
        })?;
        let bucket_size = choose_bucket_size(&unit_counts);
        // Only an arm with about a thousand times the units of another reaches this bound.
        let max_arm_bucket_count = MAX_BUCKET_COUNT.min(MAX_GRAPHS / arms.len());
        let bucket_counts =
            unit_counts.iter().map(|count| (count / bucket_size).min(max_arm_bucket_count));

        // One more than the bucket index of each label id. Pages without a unit are never touched.
        let id_bound = arm_units.iter().flatten().max().map_or(0, |&unit| unit as usize + 1);
        let mut bucket_numbers = vec![0u16; id_bound];
        let buckets = (arm_units.iter().zip(bucket_counts.clone()))
            .flat_map(|(units, bucket_count)| units.chunks(bucket_size).take(bucket_count));
        for (units, number) in buckets.zip(1..) {
            units.iter().for_each(|&unit| bucket_numbers[unit as usize] = number);
        }
        let (mut buffer, excluded_row_counts) =
            self.regroup_rows(runtime, &mut arms, &bucket_numbers)?;

        let mut buckets = Vec::new();
        for (index, (mut arm, bucket_count)) in arms.into_iter().zip(bucket_counts).enumerate() {
            for _ in 0..bucket_count {
                let chunks = buffer.chunks.remove(&(0, buckets.len() as i64 + 1));
                buckets.push(Partition::new(&mut arm.statistics, chunks.unwrap_or_default()));
            }
            summary.arms.push(ArmSummary {
                unit_count: unit_counts[index],
                bucket_count,
                excluded_row_count: excluded_row_counts[index].load(Relaxed),
            });
        }
        summary.bucket_size = bucket_size;
        Ok(buckets)
    }

    /// Moves the rows of `arms` to a buffer whose keys are the bucket numbers of their units. Also
    /// returns each arm's count of rows with the bucket number 0, which are dropped.
    fn regroup_rows(
        &self,
        runtime: &Runtime,
        arms: &mut [Partition],
        bucket_numbers: &[u16],
    ) -> Result<(PartitionBuffer, Vec<AtomicU64>)> {
        let excluded_row_counts = arms.iter().map(|_| AtomicU64::new(0)).collect_vec();
        let chunks = arms.iter_mut().zip(&excluded_row_counts).flat_map(|(arm, excluded_count)| {
            take(&mut arm.chunks).into_iter().map(move |chunk| (chunk, excluded_count))
        });
        let buffers = runtime.fold(
            chunks.collect_vec().into_iter(),
            PartitionBuffer::default,
            |buffer, (chunk, excluded_count)| {
                let (weighted, precision) = (chunk.weights.len() > 0, chunk.precision);
                let format = ChunkFormat { table_index: 0, weighted, precision };
                buffer.prepare_for_rows(format, &self.spill_area)?;
                let (mut edge_buffer, mut weight_buffer, mut unit_buffer, mut keys) =
                    <(PageBuffer<_>, PageBuffer<_>, PageBuffer<_>, Vec<_>)>::default();
                let mut weights =
                    chunk.weights.read_all(&mut weight_buffer)?.chunks(ROWS_PER_BATCH);
                for (edges, units) in
                    (chunk.edges.read_all(&mut edge_buffer)?.chunks(ROWS_PER_BATCH))
                        .zip(chunk.units.read_all(&mut unit_buffer)?.chunks(ROWS_PER_BATCH))
                {
                    keys.clear();
                    keys.extend(units.iter().map(|&unit| match bucket_numbers[unit as usize] {
                        0 => MISSING_KEY,
                        number => number.into(),
                    }));
                    let weights = weights.next().unwrap_or_default();
                    excluded_count
                        .fetch_add(buffer.append_rows(&keys, edges, weights, &[]), Relaxed);
                }
                chunk.release(&self.spill_area);
                Ok(())
            },
        )?;
        let mut merged = PartitionBuffer::default();
        buffers.into_iter().try_for_each(|buffer| merged.merge(buffer, &self.spill_area))?;
        Ok((merged, excluded_row_counts))
    }
}
