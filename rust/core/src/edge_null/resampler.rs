//! Resamples the difference matrix under the edge null, for graphs that fit in memory.
//!
//! A resample assigns each matrix entry a small integer *offset*: the number of group A graphs that
//! contain the arc, minus the integer part of its null mean. `z` is proportional to the offset plus
//! the entry's `constant`. A random resample is a hash of the seed, the batch and the pair, so it
//! does not depend on the thread, and both arcs of a pair get the same reassignment.

use super::distribution::{PairPattern, PmfCache, TwoGroupDesign, count_exchangeable_graphs};
use super::null::EdgeNull;
use crate::hash::{mix_bits, pack_pair_key};
use crate::linalg::compute_entry_key;
use crate::resample::{
    LANE_COUNT, MatrixEntry, NormOptions, ResampleSource, SimdLanes, compute_degree_terms,
    map_batches,
};
use crate::runtime::simd::vectorised;
use crate::runtime::spill::SpillableArray;
use crate::store::VertexIdMode;
use crate::{Result, Runtime};
use bytemuck::{Pod, Zeroable};
use std::collections::BTreeMap;

const ENTRIES_PER_TILE: usize = 4096;

struct CdfStep {
    /// This outcome is sampled when a uniform `u32` is at least this bound and below the next
    /// step's.
    lower_bound: u32,
    offsets: [i16; 2],
    probability: f64,
}

/// The null distribution of every matrix entry that can vary.
pub struct EdgeResampler {
    design: TwoGroupDesign,
    tiles: Vec<SpillableArray<MatrixEntry>>,
    /// Each entry's index in `cdfs`, and its observed offset.
    entry_states: Vec<(u32, i16)>,
    cdfs: Vec<Vec<CdfStep>>,
    /// Each pair's index in `cdfs`, and its place value in a mixed-radix numbering of the joint
    /// outcomes. Incomplete if `outcome_count` saturates.
    digits: BTreeMap<(u32, u32), (usize, usize)>,
    /// The number of joint outcomes, saturating at `usize::MAX`.
    pub outcome_count: usize,
    /// Each row's sum of the variances of `z`.
    pub variances: Vec<f64>,
}

#[derive(Clone, Copy)]
pub enum ResampleMode {
    /// The observed data only.
    Observed,
    /// `batch_count` batches of an infinite random sequence of resamples, from `first_batch`.
    Random { seed: u64, first_batch: usize, batch_count: usize },
    /// Every joint outcome.
    Exhaustive,
}

/// The statistics of each resample. A statistic that was not requested is empty.
#[derive(Default)]
pub struct EdgeNullStatistics {
    pub degree: Vec<f64>,
    pub spectral: Vec<f64>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct VaryingEntry {
    row: u32,
    column: u32,
    pattern: PairPattern,
}

impl EdgeNull {
    /// Returns the entries that vary under the null, encoded as words. The results from several
    /// shards can be concatenated.
    pub fn list_varying_entries(&self, runtime: &Runtime) -> Result<Vec<u32>> {
        let (design, shape) = (self.design, self.design.shape);
        let thread_entries = self.view.fold_batches(
            runtime,
            VertexIdMode::VertexIndices,
            Vec::new,
            |entries, batch| {
                batch.for_each_pair(|low, high, mask| {
                    let pattern = design.compute_pattern(mask);
                    for arc in 0..shape.directions_per_pair() {
                        if design
                            .compute_variance(count_exchangeable_graphs(pattern.class)[arc].into())
                            > 0
                        {
                            let (row, column) = shape.arc_to_entry(low, high, arc);
                            entries.push(VaryingEntry { row, column, pattern });
                        }
                    }
                });
                Ok(())
            },
        )?;
        Ok(thread_entries
            .iter()
            .flat_map(|entries| bytemuck::cast_slice(entries))
            .copied()
            .collect())
    }

    /// Creates a resampler from the concatenated results of [`Self::list_varying_entries`].
    pub fn create_resampler(&self, runtime: &Runtime, words: &[u32]) -> Result<EdgeResampler> {
        let mut entries: Vec<VaryingEntry> = bytemuck::cast_slice(words).to_vec();
        entries.sort_unstable_by_key(|entry| compute_entry_key(entry.row, entry.column));
        let (design, shape, graph_count) =
            (self.design, self.design.shape, self.design.shape.graph_count());
        let (mut pmf_cache, mut tile) = (PmfCache::new(design), Vec::new());
        let (tiles, entry_states, cdfs, digits) = Default::default();
        let variances = vec![0.0; shape.matrix_dimension()];
        let mut resampler = EdgeResampler {
            design,
            tiles,
            entry_states,
            cdfs,
            digits,
            outcome_count: 1,
            variances,
        };
        for chunk in entries.chunks(ENTRIES_PER_TILE) {
            runtime.check_cancelled()?;
            for &VaryingEntry { row, column, pattern } in chunk {
                let (pmf_index, (low, high, arc)) = (
                    pmf_cache.get_or_compute_index(pattern.class)?,
                    shape.entry_to_arc(row, column),
                );
                let scaled_means = count_exchangeable_graphs(pattern.class)
                    .map(|exchangeable_count| design.size_a * usize::from(exchangeable_count));
                let compute_offset = |counts_in_a: [u16; 2], arc: usize| {
                    counts_in_a[arc] as i16 - (scaled_means[arc] / graph_count) as i16
                };
                if pmf_index == resampler.cdfs.len() {
                    let steps =
                        pmf_cache.pmfs[pmf_index].iter().scan(0.0, |cumulative, outcome| {
                            let lower_bound = (*cumulative * 2f64.powi(32)).round() as u32;
                            *cumulative += outcome.probability;
                            let offsets =
                                [0, 1].map(|arc| compute_offset(outcome.counts_in_a, arc));
                            Some(CdfStep { lower_bound, offsets, probability: outcome.probability })
                        });
                    resampler.cdfs.push(steps.collect());
                }
                if resampler.outcome_count < usize::MAX
                    && !resampler.digits.contains_key(&(low, high))
                {
                    resampler.digits.insert((low, high), (pmf_index, resampler.outcome_count));
                    resampler.outcome_count =
                        resampler.outcome_count.saturating_mul(resampler.cdfs[pmf_index].len());
                }
                resampler
                    .entry_states
                    .push((pmf_index as u32, compute_offset(pattern.counts_in_a, arc)));
                let constant = -((scaled_means[arc] % graph_count) as f32) / graph_count as f32;
                tile.push(MatrixEntry { row, column, constant });
                let variance = f64::from(
                    design.compute_variance(count_exchangeable_graphs(pattern.class)[arc].into()),
                );
                resampler.variances[row as usize] += variance * design.variance_scale();
                resampler.variances[column as usize] += variance * design.variance_scale();
            }
            resampler.tiles.push(SpillableArray::Memory(Box::new(std::mem::take(&mut tile))));
        }
        Ok(resampler)
    }
}

impl EdgeResampler {
    fn get_step(&self, (pmf_index, place_value): (usize, usize), outcome: usize) -> &CdfStep {
        &self.cdfs[pmf_index][outcome / place_value % self.cdfs[pmf_index].len()]
    }

    /// Returns the probability of each joint outcome.
    pub fn compute_probabilities(&self) -> Vec<f64> {
        let compute_probability = |outcome| {
            self.digits.values().map(|&digit| self.get_step(digit, outcome).probability).product()
        };
        (0..self.outcome_count).map(compute_probability).collect()
    }

    pub fn compute_statistics(
        &self,
        runtime: &Runtime,
        mode: ResampleMode,
        degree: bool,
        norm: Option<&NormOptions>,
    ) -> Result<EdgeNullStatistics> {
        let (source, scratch_size) =
            (EdgeResampleSource { resampler: self, mode }, (3 * self.variances.len(), 0));
        let (batches, _) = map_batches(
            runtime,
            &source,
            scratch_size,
            || (),
            |(), batch, scratch| {
                let degree =
                    degree.then(|| compute_degree_terms(runtime, batch, scratch, &self.variances));
                Ok((
                    degree.transpose()?,
                    norm.map(|norm| norm.compute_norms(runtime, batch, scratch)).transpose()?,
                ))
            },
        )?;
        let z_scale = self.design.shape.graph_count() as f64 * self.design.z_per_contrast();
        let mut statistics = EdgeNullStatistics::default();
        for (degree, norms) in batches {
            let terms =
                degree.iter().flat_map(|degree| degree.squares.iter().zip(&degree.diagonal));
            statistics
                .degree
                .extend(terms.map(|(squares, diagonal)| (squares - diagonal) * z_scale * z_scale));
            statistics.spectral.extend(
                norms.iter().flat_map(|norms| norms.0).map(|norm| f64::from(norm) * z_scale),
            );
        }
        statistics.degree.truncate(source.resample_count());
        statistics.spectral.truncate(source.resample_count());
        Ok(statistics)
    }
}

struct EdgeResampleSource<'a> {
    resampler: &'a EdgeResampler,
    mode: ResampleMode,
}

impl EdgeResampleSource<'_> {
    #[inline(always)]
    fn sample_offsets(
        &self,
        tile_index: usize,
        batch_index: usize,
        offsets: &mut [[i16; LANE_COUNT]],
    ) {
        let (resampler, shape) = (self.resampler, self.resampler.design.shape);
        let entries = resampler.tiles[tile_index].as_memory_slice().unwrap_or_default();
        let entries = entries
            .iter()
            .zip(&resampler.entry_states[tile_index * ENTRIES_PER_TILE..])
            .zip(offsets);
        match self.mode {
            ResampleMode::Observed => {
                entries.for_each(|((_, &(_, observed)), offsets)| *offsets = [observed; LANE_COUNT])
            }
            ResampleMode::Random { seed, first_batch, .. } => {
                let streams: [u64; LANE_COUNT / 2] = std::array::from_fn(|index| {
                    mix_bits(
                        seed ^ mix_bits(
                            ((first_batch + batch_index) * LANE_COUNT + index + 1) as u64,
                        ),
                    )
                });
                for ((entry, &(pmf_index, _)), offsets) in entries {
                    let (low, high, arc) = shape.entry_to_arc(entry.row, entry.column);
                    let (key, mut bits) = (mix_bits(pack_pair_key(low, high)), streams);
                    bits.iter_mut().for_each(|bits| *bits = mix_bits(*bits ^ key));
                    let (uniform, mut sampled): ([u32; LANE_COUNT], _) =
                        (bytemuck::cast(bits), [0i32; LANE_COUNT]);
                    for step in &resampler.cdfs[pmf_index as usize] {
                        let offset = i32::from(step.offsets[arc]);
                        for (sampled, uniform) in sampled.iter_mut().zip(uniform) {
                            *sampled = if uniform >= step.lower_bound { offset } else { *sampled };
                        }
                    }
                    offsets
                        .iter_mut()
                        .zip(sampled)
                        .for_each(|(offset, sampled)| *offset = sampled as i16);
                }
            }
            ResampleMode::Exhaustive => {
                for ((entry, _), offsets) in entries {
                    let (low, high, arc) = shape.entry_to_arc(entry.row, entry.column);
                    let digit = resampler.digits[&(low, high)];
                    *offsets = std::array::from_fn(|lane| {
                        resampler.get_step(digit, batch_index * LANE_COUNT + lane).offsets[arc]
                    });
                }
            }
        }
    }
}

impl ResampleSource for EdgeResampleSource<'_> {
    type Values = [i16; LANE_COUNT];
    type Workspace = ();

    #[inline(always)]
    fn compute_z(entry: &MatrixEntry, offsets: &Self::Values) -> SimdLanes {
        SimdLanes::from_integers(offsets) + entry.constant
    }

    fn resample_count(&self) -> usize {
        match self.mode {
            ResampleMode::Observed => 1,
            ResampleMode::Random { batch_count, .. } => batch_count * LANE_COUNT,
            ResampleMode::Exhaustive => self.resampler.outcome_count,
        }
    }

    fn tiles(&self) -> &[SpillableArray<MatrixEntry>] {
        &self.resampler.tiles
    }

    fn max_cached_batches(&self) -> usize {
        1
    }

    fn fill_tile(
        &self,
        (): &mut (),
        tile_index: usize,
        first_batch: usize,
        batches: &mut [&mut [Self::Values]],
    ) -> Result<()> {
        for (batch_index, offsets) in (first_batch..).zip(batches) {
            vectorised!(self.sample_offsets(tile_index, batch_index, offsets));
        }
        Ok(())
    }
}
