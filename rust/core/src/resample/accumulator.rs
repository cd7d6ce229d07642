//! Accumulates one type of score over all test units and resamples.

use super::lanes::SimdLanes;

/// The histogram has 1,024 bins per power of two, from 1/16 to 4,096.
const BIN_COUNT: usize = 16 << 10;

#[inline(always)]
pub fn find_score_bin(score: f32) -> usize {
    let min_score = 0.0625f32;
    ((score.max(min_score).to_bits() - min_score.to_bits()) as usize >> 13).min(BIN_COUNT - 1)
}

/// The data to accumulate in addition to each resample's maximum score.
pub enum AccumulatorSpec {
    MaximaOnly,
    /// Each unit's score in the first resample.
    Scores,
    /// The number of resamples in which each unit's score is at least its threshold in this vector.
    Exceedances(Vec<f32>),
    /// The number of scores, over all units and resamples, in each bin of [`find_score_bin`].
    Histogram,
}

#[derive(Default)]
pub struct ScoreAccumulator {
    /// The maximum score of each resample.
    pub maxima: Vec<f64>,
    pub scores: Vec<f32>,
    /// The exceedance count of each unit, or the count of each histogram bin.
    pub counts: Vec<u64>,
}

impl AccumulatorSpec {
    pub(super) fn create_accumulator(&self, unit_count: usize) -> ScoreAccumulator {
        match self {
            Self::MaximaOnly => ScoreAccumulator::default(),
            Self::Scores => {
                ScoreAccumulator { scores: vec![0.0; unit_count], ..ScoreAccumulator::default() }
            }
            Self::Exceedances(_) => {
                ScoreAccumulator { counts: vec![0; unit_count], ..ScoreAccumulator::default() }
            }
            Self::Histogram => {
                ScoreAccumulator { counts: vec![0; BIN_COUNT], ..ScoreAccumulator::default() }
            }
        }
    }

    pub(super) fn estimate_bytes(&self, unit_count: usize) -> usize {
        if matches!(self, Self::Scores | Self::Exceedances(_)) { 8 * unit_count } else { 0 }
    }
}

impl ScoreAccumulator {
    /// Adds the scores and counts of another thread's accumulator.
    pub(super) fn merge(&mut self, other: Self) {
        self.scores.iter_mut().zip(other.scores).for_each(|(total, value)| *total += value);
        self.counts.iter_mut().zip(other.counts).for_each(|(total, value)| *total += value);
    }
}

/// Records the scores of one batch.
pub(super) struct BatchRecorder<'a> {
    spec: &'a AccumulatorSpec,
    accumulator: &'a mut ScoreAccumulator,
    resample_count: usize,
    /// Negative infinity in the lanes that contain no resample, and 0 in the others.
    padding: SimdLanes,
    pub maxima: SimdLanes,
}

impl<'a> BatchRecorder<'a> {
    pub fn new(
        spec: &'a AccumulatorSpec,
        accumulator: &'a mut ScoreAccumulator,
        batch_index: usize,
        resample_count: usize,
    ) -> Self {
        let has_no_scores = batch_index > 0 && matches!(spec, AccumulatorSpec::Scores);
        let spec = if has_no_scores { &AccumulatorSpec::MaximaOnly } else { spec };
        let padding =
            std::array::from_fn(|lane| if lane < resample_count { 0.0 } else { f32::NEG_INFINITY });
        Self {
            spec,
            accumulator,
            resample_count,
            padding: SimdLanes(padding),
            maxima: SimdLanes::ZERO,
        }
    }

    #[inline(always)]
    pub fn record_scores(&mut self, unit_index: usize, scores: SimdLanes) {
        self.maxima = self.maxima.max(scores);
        match self.spec {
            AccumulatorSpec::MaximaOnly => {}
            AccumulatorSpec::Scores => self.accumulator.scores[unit_index] = scores.0[0],
            AccumulatorSpec::Exceedances(thresholds) => {
                let (scores, threshold, mut count) =
                    (scores + self.padding, thresholds[unit_index], 0);
                for &score in &scores.0 {
                    count += u32::from(score >= threshold);
                }
                self.accumulator.counts[unit_index] += u64::from(count);
            }
            AccumulatorSpec::Histogram => {
                for &score in &scores.0[..self.resample_count] {
                    self.accumulator.counts[find_score_bin(score)] += 1;
                }
            }
        }
    }
}
