//! Residualises one arc's values against the nuisance terms of a linear model.
//!
//! Graphs are first averaged into *observations*. The nuisance terms are a mean for each *stratum*
//! of observations and the vectors of a basis. The cost is linear in the number of graphs that
//! contain the arc.

use super::view::StoreView;

/// A residual sum of squares below this fraction of the raw sum of squares is rounding error.
const ZERO_RESIDUAL_TOLERANCE: f64 = 1e-11;

pub struct NuisanceModel {
    /// Each graph's observation index and its weight in that observation's mean. Empty if every
    /// graph is its own observation.
    observation_weights: Vec<(u32, f64)>,
    strata: Vec<u32>,
    stratum_sizes: Vec<f64>,
    /// Orthonormal rows with one value per observation. Each row sums to 0 in every stratum.
    basis: Vec<f64>,
    basis_rank: usize,
}

/// The fit of one arc, with scratch buffers that are reused between arcs.
pub(crate) struct ArcFit<'a> {
    model: &'a NuisanceModel,
    /// Sparse `(observation, value)` entries. An observation's value is `shift` plus its entry, if
    /// any.
    pub entries: Vec<(u32, f64)>,
    pub shift: f64,
    /// The residual sum of squares.
    pub residual_squares: f64,
    /// The sum of fourth powers about the stratum means, divided by the squared sum of squares.
    pub kurtosis: f64,
    /// One value per observation. All values are zero between fits.
    dense_scratch: Vec<f64>,
    stratum_totals: Vec<StratumTotal>,
    /// The indices of the strata that have an entry.
    nonempty_strata: Vec<u32>,
}

#[derive(Clone, Default)]
struct StratumTotal {
    entry_count: usize,
    /// The sum of the entries, which `compute_stratum_means` replaces with the stratum's mean.
    sum: f64,
}

fn count_occurrences(labels: &[u32]) -> Vec<f64> {
    let mut counts = vec![0.0; labels.iter().max().map_or(0, |&max_label| max_label as usize + 1)];
    labels.iter().for_each(|&label| counts[label as usize] += 1.0);
    counts
}

impl NuisanceModel {
    /// Creates a model. `observation_indices` has one element per graph, and `strata` one per
    /// observation.
    pub fn new(observation_indices: Vec<u32>, strata: Vec<u32>, basis: Vec<f64>) -> Self {
        let counts = count_occurrences(&observation_indices);
        let weights = observation_indices
            .iter()
            .map(|&observation| (observation, counts[observation as usize].recip()));
        let is_identity =
            observation_indices.iter().copied().eq(0..observation_indices.len() as u32);
        Self {
            observation_weights: if is_identity { Vec::new() } else { weights.collect() },
            stratum_sizes: count_occurrences(&strata),
            basis_rank: basis.len() / strata.len().max(1),
            strata,
            basis,
        }
    }

    pub fn observation_count(&self) -> usize {
        self.strata.len()
    }

    /// Returns the residual degrees of freedom, which are at least 1.
    pub fn residual_df(&self) -> f64 {
        (self.strata.len() - self.stratum_sizes.len()).saturating_sub(self.basis_rank).max(1) as f64
    }

    /// Returns whether the only nuisance term is the mean over all graphs.
    pub(crate) fn is_intercept_only(&self) -> bool {
        self.observation_weights.is_empty() && self.stratum_sizes.len() == 1 && self.basis_rank == 0
    }

    pub(crate) fn create_fit(&self) -> ArcFit<'_> {
        ArcFit {
            model: self,
            entries: Vec::new(),
            shift: 0.0,
            residual_squares: 0.0,
            kurtosis: 0.0,
            dense_scratch: vec![0.0; self.observation_count()],
            stratum_totals: vec![StratumTotal::default(); self.stratum_sizes.len()],
            nonempty_strata: Vec::new(),
        }
    }
}

impl ArcFit<'_> {
    /// Fits one arc of a stored pair.
    #[inline(always)]
    pub fn fit_arc(&mut self, view: &StoreView, mask: &[u64], weights: &[f64], arc: usize) {
        self.entries.clear();
        view.for_each_value(mask, weights, arc, |graph, value| {
            self.entries.push((graph as u32, value))
        });
        self.fit_entries();
    }

    /// Fits an arc from its value in every graph.
    pub fn fit_values(&mut self, values: impl Iterator<Item = f64>) {
        self.entries.clear();
        self.entries.extend((0..).zip(values));
        if self.entries.iter().any(|entry| entry.1 == 0.0) {
            self.entries.retain(|entry| entry.1 != 0.0);
        }
        self.fit_entries();
    }

    fn fit_entries(&mut self) {
        self.average_observations();
        self.shift_entries();
        self.compute_moments();
    }

    fn average_observations(&mut self) {
        if self.model.observation_weights.is_empty() {
            return;
        }
        for (graph, value) in &mut self.entries {
            let (observation, weight) = self.model.observation_weights[*graph as usize];
            self.dense_scratch[observation as usize] += weight * *value;
            *graph = observation;
        }
        self.entries.retain_mut(|(observation, value)| {
            *value = std::mem::take(&mut self.dense_scratch[*observation as usize]);
            *value != 0.0
        });
    }

    /// Subtracts the first entry's value from all observations, if most observations are nonzero.
    /// This preserves the precision of weights far from 0, and leaves few entries for an edge that
    /// occurs in most graphs.
    fn shift_entries(&mut self) {
        self.shift = 0.0;
        if 2 * self.entries.len() <= self.dense_scratch.len() {
            return;
        }
        let shift = self.entries[0].1;
        self.shift = shift;
        // Means of equal weights can differ by rounding error.
        let subtract_shift = |value: f64| {
            if (value - shift).abs() > 1e-14 * shift.abs() { value - shift } else { 0.0 }
        };
        if self.entries.len() == self.dense_scratch.len() {
            return self.entries.iter_mut().for_each(|entry| entry.1 = subtract_shift(entry.1));
        }
        self.entries
            .drain(..)
            .for_each(|(observation, value)| self.dense_scratch[observation as usize] = value);
        let values =
            self.dense_scratch.iter_mut().map(|value| subtract_shift(std::mem::take(value)));
        self.entries.extend((0..).zip(values).filter(|entry| entry.1 != 0.0));
    }

    fn compute_stratum_means(&mut self) {
        let stratum = |entry: &(u32, f64)| self.model.strata[entry.0 as usize];
        for run in self.entries.chunk_by(|a, b| stratum(a) == stratum(b)) {
            let total = &mut self.stratum_totals[stratum(&run[0]) as usize];
            if total.entry_count == 0 {
                self.nonempty_strata.push(stratum(&run[0]));
            }
            total.entry_count += run.len();
            total.sum += run.iter().map(|entry| entry.1).sum::<f64>();
        }
        for &stratum in &self.nonempty_strata {
            self.stratum_totals[stratum as usize].sum /= self.model.stratum_sizes[stratum as usize];
        }
    }

    fn compute_moments(&mut self) {
        self.compute_stratum_means();
        let (model, mut raw_squares, mut squares, mut fourth_powers) = (self.model, 0.0, 0.0, 0.0);
        for &(observation, value) in &self.entries {
            let square = (value
                - self.stratum_totals[model.strata[observation as usize] as usize].sum)
                .powi(2);
            raw_squares += value * value;
            squares += square;
            fourth_powers += square * square;
        }
        for stratum in self.nonempty_strata.drain(..) {
            let StratumTotal { entry_count, sum: mean } =
                std::mem::take(&mut self.stratum_totals[stratum as usize]);
            let implicit_count = model.stratum_sizes[stratum as usize] - entry_count as f64;
            squares += implicit_count * mean.powi(2);
            fourth_powers += implicit_count * mean.powi(4);
        }
        let explained =
            model.basis.chunks(model.observation_count()).map(|row| self.dot(row, 0.0).powi(2));
        let residual_squares = squares - explained.sum::<f64>();
        self.residual_squares = if residual_squares > ZERO_RESIDUAL_TOLERANCE * raw_squares {
            residual_squares
        } else {
            0.0
        };
        self.kurtosis = if fourth_powers > 0.0 { fourth_powers / squares / squares } else { 0.0 };
    }

    /// Returns the dot product of the values with `row`, whose elements sum to `row_sum`.
    pub fn dot(&self, row: &[f64], row_sum: f64) -> f64 {
        // Four independent accumulators avoid a serial dependency between additions.
        let (mut sums, (chunks, remainder)) = ([0.0; 4], self.entries.as_chunks::<4>());
        let mut add_products = |entries: &[(u32, f64)]| {
            for (sum, &(observation, value)) in sums.iter_mut().zip(entries) {
                *sum += row[observation as usize] * value;
            }
        };
        chunks.iter().for_each(|chunk| add_products(chunk));
        add_products(remainder);
        sums.iter().sum::<f64>() + self.shift * row_sum
    }
}
