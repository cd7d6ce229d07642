//! The null distribution of a pair's group counts, conditional on the number of graphs that contain
//! it.
//!
//! The graphs are reassigned to the groups independently for each pair. In a paired design, each
//! subject's two graphs are instead swapped with probability one half. Both arcs of a pair get the
//! same reassignment.
//!
//! If `x` of the `a` graphs of group A and `y` of the `b` graphs of group B contain an arc, its
//! *contrast* is the integer `b x - a y`, and `z` is the contrast divided by `sqrt(ab)`.

use crate::bitwise::{count_ones_in_range, extract_bits, sum_over_windows};
use crate::error::bail;
use crate::limits::MAX_ENUMERATION_TERMS;
use crate::store::StoreShape;
use crate::{Hint, Result};
use foldhash::HashMap;
use std::collections::hash_map::Entry;

/// The counts that the null conditions on: the graphs that contain only the first arc, only the
/// second, and both. In a paired design these count the subjects that are discordant on those arcs,
/// and the fourth counts the subjects that are discordant on both arcs with opposite signs.
pub type PairClass = [u16; 4];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PairPattern {
    pub class: PairClass,
    /// For each arc, the number of group A graphs among those that `class` counts.
    pub counts_in_a: [u16; 2],
    /// For each arc, the number of paired subjects that have it in both graphs.
    pub concordant_counts: [u16; 2],
}

impl PairPattern {
    fn to_array(self) -> [u16; 8] {
        bytemuck::cast(self)
    }
}

impl std::hash::Hash for PairPattern {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u128(bytemuck::cast(self.to_array()));
    }
}

/// Returns each arc's *exchangeable count*: the graphs that contain it or, in a paired design, the
/// subjects that are discordant on it.
#[inline(always)]
pub fn count_exchangeable_graphs(
    [first_count, second_count, both_count, opposed_count]: PairClass,
) -> [u16; 2] {
    [first_count + both_count + opposed_count, second_count + both_count + opposed_count]
}

pub struct PairOutcome {
    pub counts_in_a: [u16; 2],
    pub probability: f64,
}

#[derive(Clone, Copy)]
pub struct TwoGroupDesign {
    pub shape: StoreShape,
    /// The number of graphs in group A.
    pub size_a: usize,
    pub paired: bool,
}

impl TwoGroupDesign {
    /// Returns the numbers of graphs in group A and in group B that contain `arc`.
    #[inline(always)]
    fn count_by_group(&self, mask: &[u64], arc: usize) -> (u32, u32) {
        let graph_count = self.shape.graph_count();
        (
            count_ones_in_range(mask, arc * graph_count, self.size_a),
            count_ones_in_range(mask, arc * graph_count + self.size_a, graph_count - self.size_a),
        )
    }

    /// Returns the part of the exchangeable count of `arc` that is in group A, and the total count.
    #[inline(always)]
    pub(crate) fn count_arc(&self, mask: &[u64], arc: usize) -> (u32, u32) {
        let (x, y) = self.count_by_group(mask, arc);
        if !self.paired {
            return (x, x + y);
        }
        let (offset, a) = (arc * self.shape.graph_count(), self.size_a);
        let concordant_count = sum_over_windows(
            a,
            #[inline(always)]
            |start, len| {
                (extract_bits(mask, offset + start, len)
                    & extract_bits(mask, offset + a + start, len))
                .count_ones()
            },
        );
        (x - concordant_count, x + y - 2 * concordant_count)
    }

    /// Counts the graphs that contain both arcs. In a paired design, counts the subjects that are
    /// discordant on both arcs with equal signs, and with opposite signs.
    #[inline(always)]
    pub(crate) fn count_reciprocal_arcs(&self, mask: &[u64]) -> (u32, u32) {
        let (a, graph_count) = (self.size_a, self.shape.graph_count());
        if !self.shape.directed {
            return (0, 0);
        }
        if !self.paired {
            let count_both = |start, len| {
                (extract_bits(mask, start, len) & extract_bits(mask, graph_count + start, len))
                    .count_ones()
            };
            return (sum_over_windows(graph_count, count_both), 0);
        }
        let count_discordant = |flip: u64| {
            sum_over_windows(a, |start, len| {
                let [a1, b1, a2, b2] = [0, a, graph_count, graph_count + a]
                    .map(|offset| extract_bits(mask, offset + start, len));
                ((a1 ^ b1) & (a2 ^ b2) & (a1 ^ a2 ^ flip)).count_ones()
            })
        };
        (count_discordant(u64::MAX), count_discordant(0))
    }

    #[inline(always)]
    pub(crate) fn compute_pattern(&self, mask: &[u64]) -> PairPattern {
        let (both_count, opposed_count) = self.count_reciprocal_arcs(mask);
        let mut pattern = PairPattern {
            class: [0, 0, both_count as u16, opposed_count as u16],
            counts_in_a: [0; 2],
            concordant_counts: [0; 2],
        };
        for arc in 0..self.shape.directions_per_pair() {
            let (count_in_a, exchangeable_count) = self.count_arc(mask, arc);
            pattern.class[arc] = (exchangeable_count - both_count - opposed_count) as u16;
            pattern.counts_in_a[arc] = count_in_a as u16;
            pattern.concordant_counts[arc] = (self.count_by_group(mask, arc).0 - count_in_a) as u16;
        }
        pattern
    }

    #[inline(always)]
    pub(crate) fn compute_contrast(&self, count_in_a: u32, exchangeable_count: u32) -> i32 {
        (self.shape.graph_count() as u32 * count_in_a) as i32
            - (self.size_a as u32 * exchangeable_count) as i32
    }

    pub(crate) fn z_per_contrast(&self) -> f64 {
        ((self.size_a * (self.shape.graph_count() - self.size_a)) as f64).sqrt().recip()
    }

    /// Returns the variance of `z`, in units of [`Self::variance_scale`].
    #[inline(always)]
    pub(crate) fn compute_variance(&self, exchangeable_count: u32) -> u32 {
        if self.paired {
            exchangeable_count
        } else {
            exchangeable_count * (self.shape.graph_count() as u32 - exchangeable_count)
        }
    }

    /// Returns the covariance of the two arcs' `z`, in units of [`Self::variance_scale`].
    #[inline(always)]
    pub(crate) fn compute_covariance(
        &self,
        exchangeable_counts: [u32; 2],
        (both_count, opposed_count): (u32, u32),
    ) -> i32 {
        match self.paired {
            true => both_count as i32 - opposed_count as i32,
            false => {
                (self.shape.graph_count() as u32 * both_count) as i32
                    - (exchangeable_counts[0] * exchangeable_counts[1]) as i32
            }
        }
    }

    pub(crate) fn variance_scale(&self) -> f64 {
        if self.paired { 1.0 } else { 1.0 / (self.shape.graph_count() - 1) as f64 }
    }
}

/// The probability mass function of each pair class, computed on first use.
pub struct PmfCache {
    design: TwoGroupDesign,
    log_factorials: Vec<f64>,
    indices: HashMap<PairClass, usize>,
    pub pmfs: Vec<Vec<PairOutcome>>,
    term_count: usize,
}

impl PmfCache {
    pub fn new(design: TwoGroupDesign) -> Self {
        let log_factorials = (0..=design.shape.graph_count()).scan(0.0, |sum, k| {
            *sum += (k.max(1) as f64).ln();
            Some(*sum)
        });
        Self {
            design,
            log_factorials: log_factorials.collect(),
            indices: HashMap::default(),
            pmfs: Vec::new(),
            term_count: 0,
        }
    }

    /// Returns the index in `pmfs` of the distribution of `class`.
    #[inline]
    pub fn get_or_compute_index(&mut self, class: PairClass) -> Result<usize> {
        if let Entry::Occupied(entry) = self.indices.entry(class) {
            return Ok(*entry.get());
        }
        self.term_count += class.iter().map(|&count| usize::from(count) + 1).product::<usize>();
        if self.term_count > MAX_ENUMERATION_TERMS {
            bail!(
                Limit,
                [Hint::new("null").with_value("\"graphs\"")],
                "too many directed graphs for null=\"edges\": the limit is {MAX_ENUMERATION_TERMS} \
                 enumerated outcomes; got at least {} with {} graphs",
                self.term_count,
                self.design.shape.graph_count()
            );
        }
        self.pmfs.push(self.compute_pmf(class));
        self.indices.insert(class, self.pmfs.len() - 1);
        Ok(self.pmfs.len() - 1)
    }

    fn compute_pmf(&self, class: PairClass) -> Vec<PairOutcome> {
        let (a, graph_count) = (self.design.size_a, self.design.shape.graph_count());
        let log_factorials = &self.log_factorials;
        let log_binomial =
            |n: usize, k: usize| log_factorials[n] - log_factorials[k] - log_factorials[n - k];
        let [first_count, second_count, both_count, opposed_count] = class.map(usize::from);
        let (total_count, width) = (
            first_count + second_count + both_count + opposed_count,
            usize::from(count_exchangeable_graphs(class)[1]) + 1,
        );
        let mut probabilities =
            vec![0.0; (usize::from(count_exchangeable_graphs(class)[0]) + 1) * width];
        let selections = (0..=first_count).flat_map(|i| (0..=second_count).map(move |j| (i, j)));
        for (i, j) in selections {
            for (k, l) in (0..=both_count).flat_map(|k| (0..=opposed_count).map(move |l| (k, l))) {
                let log_weight = match a.checked_sub(i + j + k) {
                    _ if self.design.paired => -(total_count as f64) * std::f64::consts::LN_2,
                    Some(remaining_count) if remaining_count <= graph_count - total_count => {
                        log_binomial(graph_count - total_count, remaining_count)
                            - log_binomial(graph_count, a)
                    }
                    _ => continue,
                };
                let log_combinations = log_binomial(first_count, i)
                    + log_binomial(second_count, j)
                    + log_binomial(both_count, k)
                    + log_binomial(opposed_count, l);
                // The lower bound prevents a possible outcome from underflowing to 0, and is
                // conservative.
                probabilities[(i + k + l) * width + j + k + opposed_count - l] +=
                    (log_combinations + log_weight).exp().max(1e-300);
            }
        }
        let support =
            probabilities.into_iter().enumerate().filter(|&(_, probability)| probability > 0.0);
        let create_outcome = |(index, probability)| PairOutcome {
            counts_in_a: [(index / width) as u16, (index % width) as u16],
            probability,
        };
        support.map(create_outcome).collect()
    }
}
