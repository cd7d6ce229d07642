//! Scores each statistic (view) of a graph by its standardized forecast error.
//!
//! The forecast is a median of the statistic's recent values. The score is the forecast error
//! divided by the larger of two standard deviations: that of earlier errors, and that of sampling
//! noise.

use super::median::compute_median;
use crate::{Result, Runtime};
use std::collections::VecDeque;
use std::ops::Range;

/// Two phases of a season are pooled if their median edge counts are within this ratio.
const MAX_PHASE_SIZE_RATIO: f64 = 2.5;
const MAD_TO_SD: f64 = 1.4826;

#[derive(Clone, Copy, PartialEq)]
enum MonitorStatistic {
    Density,
    Novelty,
    Degree,
    Local,
}

/// One number for each of density, novelty, degree and local, or `None` if it is undefined.
pub type ViewValues = [Option<f64>; 4];

impl MonitorStatistic {
    const ALL: [Self; 4] = [Self::Density, Self::Novelty, Self::Degree, Self::Local];

    fn is_vertex_deviation(self) -> bool {
        matches!(self, Self::Degree | Self::Local)
    }

    /// Returns the standard deviation of sampling noise, which limits alarms on small graphs.
    fn compute_noise_sd(self, forecast: f64, edge_count: f64) -> f64 {
        match self {
            Self::Density => (-forecast.max(0.0) / 2.0).exp(),
            Self::Novelty => 0.55 / (1.0 + edge_count * (-forecast.max(0.0)).exp()).sqrt(),
            Self::Degree => 0.35,
            Self::Local => 1.1,
        }
    }

    /// In real logs, bursts of new edges are common and drops in volume are rare.
    fn adjust_score(self, score: f64) -> f64 {
        match self {
            Self::Density if score <= 0.0 => -1.25 * score,
            Self::Novelty => 0.85 * score,
            _ => score,
        }
    }
}

/// The statistics of one graph.
pub struct Observation {
    /// The graph's index in the seasonal cycle.
    pub phase: u16,
    pub edge_count: f64,
    /// The value of each statistic. That of density is the total weight.
    pub values: ViewValues,
}

/// Scores the last `weight_scales.len()` of `observations`, each against the `history_length`
/// observations before it. `errors` contains the forecast errors of the other observations.
/// Returns the forecast errors and the scores of each scored observation.
pub fn score_observations(
    runtime: &Runtime,
    observations: &[Observation],
    errors: &[ViewValues],
    weight_scales: &[f64],
    window: usize,
    history_length: usize,
) -> Result<Vec<(ViewValues, ViewValues)>> {
    assert_eq!(errors.len() + weight_scales.len(), observations.len());
    runtime.map_with_threads(
        1,
        weight_scales.iter(),
        || {
            let mut history = History::new(observations, history_length);
            errors.iter().for_each(|errors| history.push(errors));
            history
        },
        |history, &weight_scale| {
            let is_pooled = history.select_pooled_phases();
            let results = MonitorStatistic::ALL
                .map(|view| history.score_view(view, &is_pooled, window, weight_scale).unzip());
            let errors = results.map(|(error, _)| error);
            history.push(&errors);
            Ok((errors, results.map(|(_, score)| score)))
        },
    )
}

/// An absolute forecast error, and the phase of its observation.
type Magnitude = (f64, usize);

/// A sliding window over the observations, indexed by phase.
struct History<'a> {
    observations: &'a [Observation],
    max_length: usize,
    /// The observations in the window. The next one to be scored is `range.end`.
    range: Range<usize>,
    /// The forecast errors of every observation before `range.end`.
    errors: Vec<ViewValues>,
    /// For each view, the absolute errors in the window, in ascending order.
    magnitudes: [Vec<Magnitude>; 4],
    /// The observations in the window that have each phase, oldest first.
    phase_members: Vec<VecDeque<&'a Observation>>,
    /// The median edge count of each phase.
    phase_sizes: Vec<f64>,
}

impl<'a> History<'a> {
    fn new(observations: &'a [Observation], max_length: usize) -> Self {
        let max_phase = observations.iter().map(|observation| observation.phase).max();
        let phase_count = usize::from(max_phase.unwrap_or(0)) + 1;
        Self {
            observations,
            max_length,
            range: 0..0,
            errors: Vec::new(),
            magnitudes: Default::default(),
            phase_members: vec![VecDeque::new(); phase_count],
            phase_sizes: vec![0.0; phase_count],
        }
    }

    fn get_phase(&self, index: usize) -> usize {
        self.observations[index].phase.into()
    }

    /// Appends the next observation, and evicts the oldest one if the window is full.
    fn push(&mut self, errors: &ViewValues) {
        self.errors.push(*errors);
        let phase = self.get_phase(self.range.end);
        self.phase_members[phase].push_back(&self.observations[self.range.end]);
        self.update_phase_size(phase);
        self.update_magnitudes(self.range.end, Vec::insert);
        self.range.end += 1;
        if self.range.len() > self.max_length {
            let phase = self.get_phase(self.range.start);
            self.phase_members[phase].pop_front();
            self.update_phase_size(phase);
            self.update_magnitudes(self.range.start, |magnitudes, rank, _| {
                magnitudes.remove(rank);
            });
            self.range.start += 1;
        }
    }

    /// Calls `update` with the rank and the entry of each error of the observation at `index`.
    fn update_magnitudes(
        &mut self,
        index: usize,
        update: fn(&mut Vec<Magnitude>, usize, Magnitude),
    ) {
        let phase = self.get_phase(index);
        for (magnitudes, error) in self.magnitudes.iter_mut().zip(self.errors[index]) {
            let Some(magnitude) = error.map(f64::abs) else { continue };
            let rank = magnitudes.partition_point(|other| {
                other.0.total_cmp(&magnitude).then(other.1.cmp(&phase)).is_lt()
            });
            update(magnitudes, rank, (magnitude, phase));
        }
    }

    fn update_phase_size(&mut self, phase: usize) {
        let edge_counts = self.phase_members[phase].iter().map(|member| member.edge_count);
        self.phase_sizes[phase] = compute_median(edge_counts).unwrap_or(0.0);
    }

    /// Returns whether each phase is similar in size to the next observation's, as weekdays are.
    fn select_pooled_phases(&self) -> Vec<bool> {
        let current_size = 3.0 + self.phase_sizes[self.get_phase(self.range.end)];
        (self.phase_sizes.iter().map(|size| (3.0 + size) / current_size))
            .map(|ratio| 1.0 / MAX_PHASE_SIZE_RATIO < ratio && ratio < MAX_PHASE_SIZE_RATIO)
            .collect()
    }

    /// Returns the next observation's forecast error and score, or `None` if its phase has no
    /// earlier value of `view`.
    fn score_view(
        &self,
        view: MonitorStatistic,
        is_pooled: &[bool],
        window: usize,
        weight_scale: f64,
    ) -> Option<(f64, f64)> {
        let get_value = |observation: &Observation| {
            observation.values[view as usize].map(|value| match view {
                MonitorStatistic::Density => (value / weight_scale).min(1e300).ln_1p(),
                _ => value,
            })
        };
        let current = &self.observations[self.range.end];
        let value = get_value(current)?;
        // Volume and novelty drift faster than vertex deviations, so they use a shorter lookback.
        let lookback = (window / if view.is_vertex_deviation() { 2 } else { 4 }).max(3);
        let forecast = self.compute_forecast(get_value, is_pooled, lookback)?;
        // Density and novelty are logarithms, so their errors are already relative.
        let scale = if view.is_vertex_deviation() { forecast.max(1.0) } else { 1.0 };
        let error = (value - forecast) / scale;
        let noise_sd = view.compute_noise_sd(forecast, current.edge_count) / scale;
        let score = error / self.estimate_error_sd(view, is_pooled).max(noise_sd);
        Some((error, view.adjust_score(score)))
    }

    /// Returns the median of the next observation's phase, plus the mean of the median seasonally
    /// adjusted residuals over the last `lookback` and `2 * lookback` pooled values.
    fn compute_forecast(
        &self,
        get_value: impl Fn(&Observation) -> Option<f64>,
        is_pooled: &[bool],
        lookback: usize,
    ) -> Option<f64> {
        let mut phase_medians = vec![None; self.phase_members.len()];
        let mut get_phase_median = |phase: usize| {
            let values = self.phase_members[phase].iter().filter_map(|member| get_value(member));
            *phase_medians[phase].get_or_insert_with(|| compute_median(values))
        };
        let level = get_phase_median(self.get_phase(self.range.end))?;
        let residuals: Vec<f64> = (self.observations[self.range.clone()].iter().rev())
            .filter(|past| is_pooled[usize::from(past.phase)])
            .filter_map(|past| Some(get_value(past)? - get_phase_median(past.phase.into())?))
            .take(2 * lookback)
            .collect();
        let recent_median = |count: usize| compute_median(residuals.iter().copied().take(count));
        Some(level + (recent_median(lookback)? + recent_median(2 * lookback)?) / 2.0)
    }

    /// Returns a robust standard deviation of the pooled errors, inflated for small samples.
    fn estimate_error_sd(&self, view: MonitorStatistic, is_pooled: &[bool]) -> f64 {
        let mut magnitudes = Vec::with_capacity(self.range.len());
        for &(magnitude, phase) in &self.magnitudes[view as usize] {
            if is_pooled[phase] {
                magnitudes.push(magnitude);
            }
        }
        let Some(&upper) = magnitudes.get(magnitudes.len() / 2) else { return 0.0 };
        let median = upper.midpoint(magnitudes[(magnitudes.len() - 1) / 2]);
        let (mut sd, count) = (MAD_TO_SD * median, magnitudes.len() as f64);
        if !view.is_vertex_deviation() {
            // For nearly normal errors, a winsorized mean square has less variance than the median.
            let squares = magnitudes.iter().map(|magnitude| magnitude.min(2.2 * sd).powi(2));
            sd = 1.04 * (squares.sum::<f64>() / count).sqrt();
        }
        sd * (1.0 + 1.0 / count)
    }
}
