"""Log tail probabilities that stay finite for arbitrarily extreme values."""

import dataclasses
import math

import numpy as np

from .._types import FloatArray, IntArray

#: The limit on the complex numbers in an exact convolution.
_MAX_TRANSFORM_SIZE = 1 << 23


def compute_gamma_log_tail(value: float, variance: float, third_cumulant: float) -> float:
    """Return the log upper tail of the shifted gamma distribution with mean 0."""
    from scipy.special import gammaincc

    if variance <= 0:
        return 0.0
    scale = third_cumulant / (2 * variance)
    shape = variance / scale**2
    x = shape + value / scale
    tail = gammaincc(shape, max(x, 0.0))
    if tail > 1e-300:
        return math.log(tail)
    return (shape - 1) * math.log(x) - x - math.lgamma(shape) - math.log1p(-max(shape - 1, 0) / x)


@dataclasses.dataclass(frozen=True)
class LatticeSum:
    """A sum of independent integer variables, of which `term_counts[k]` have the PMF `k`."""

    #: One entry per outcome of each PMF, sorted by `pmf_indices`.
    pmf_indices: IntArray
    values: IntArray
    probabilities: FloatArray
    term_counts: IntArray

    def __neg__(self) -> LatticeSum:
        return dataclasses.replace(self, values=-self.values)

    def compute_moments(self, probabilities: FloatArray | None = None) -> tuple[float, float]:
        """Return the mean and the variance, optionally under other outcome `probabilities`."""
        weights = self.probabilities if probabilities is None else probabilities
        means = np.bincount(self.pmf_indices, weights * self.values)
        deviations = self.values - means[self.pmf_indices]
        variances = np.bincount(self.pmf_indices, weights * deviations**2)
        return float((self.term_counts * means).sum()), float((self.term_counts * variances).sum())

    def compute_log_tail(self, observed: int) -> tuple[float, str]:
        """Return `ln P(sum >= observed)` and the name of the method."""
        if len(self.term_counts) == 0:
            return 0.0, "exact"
        offsets = np.flatnonzero(np.diff(self.pmf_indices, prepend=-1))
        maxima = np.maximum.reduceat(self.values, offsets)
        slack = compute_exact_dot(self.term_counts, maxima) - observed
        if slack < 0:
            return -math.inf, "exact"
        # Count downwards from the largest sum. One deficit above `slack` excludes the event.
        deficits = maxima[self.pmf_indices] - self.values
        is_feasible = deficits <= min(slack, 2**62)
        step = max(int(np.gcd.reduce(deficits[is_feasible])), 1)
        deficit_sum = LatticeSum(
            self.pmf_indices[is_feasible],
            deficits[is_feasible] // step,
            self.probabilities[is_feasible],
            self.term_counts,
        )
        log_tail, method = deficit_sum._compute_log_cdf(slack // step)
        return min(log_tail, 0.0), method

    def _tilt_pmfs(self, tilt: float) -> tuple[FloatArray, float]:
        """Return the PMFs reweighted by `exp(-tilt * value)`, and the log normalizing constant."""
        weights = self.probabilities * np.exp(-tilt * self.values)
        totals = np.bincount(self.pmf_indices, weights)
        return weights / totals[self.pmf_indices], float((self.term_counts * np.log(totals)).sum())

    def _find_saddlepoint(self, bound: int) -> float:
        """Return the non-negative tilt that lowers the mean to `bound`."""
        low, high, tilt = 0.0, 750.0, 0.0
        for _ in range(200):
            mean, variance = self.compute_moments(self._tilt_pmfs(tilt)[0])
            if (mean - bound) ** 2 <= 1e-8 * variance or (tilt == 0 and mean <= bound):
                break
            low, high = (tilt, high) if mean > bound else (low, tilt)
            tilt += (mean - bound) / max(variance, 1e-300)
            if not low < tilt < high:
                tilt = (low + high) / 2
        return tilt

    def _compute_log_cdf(self, bound: int) -> tuple[float, str]:
        """Return `ln P(sum <= bound)` for values in `[0, bound]`. A PMF may sum to less than 1."""
        max_value = int(self.values.max())
        tilt = self._find_saddlepoint(bound) if max_value else 0.0
        weights, log_normalizer = self._tilt_pmfs(tilt)
        mean, variance = self.compute_moments(weights)
        deviation, log_chernoff = math.sqrt(variance), log_normalizer + tilt * bound
        radius = 9 * deviation + 12 * max_value
        if max_value == 0 or bound > mean + radius:
            return log_normalizer, "exact"
        if deviation > max(300, 30 * max_value):
            log_mass, z_score = self._tilt_pmfs(0.0)[1], (mean - bound - 0.5) / deviation
            log_tail = _approximate_log_tail(log_chernoff - log_mass, tilt, z_score, deviation)
            return log_mass + log_tail, "saddlepoint"

        # Under the tilt `bound` is central, so a short transform keeps full relative accuracy.
        lowest = max(0, math.floor(mean - radius))
        length = 1 << max(math.ceil(mean + radius) - lowest, max_value).bit_length()
        transform_size = length * len(self.term_counts)
        if transform_size > _MAX_TRANSFORM_SIZE:
            return log_chernoff, "Chernoff bound"
        pmfs = np.bincount(self.pmf_indices * length + self.values, weights, transform_size)
        transforms = np.fft.rfft(pmfs.reshape(-1, length)) ** self.term_counts[:, None]
        sum_pmf = np.fft.irfft(transforms.prod(axis=0), length)
        offsets = np.arange(min(bound - lowest, length - 1) + 1)
        total = (sum_pmf[(bound % length - offsets) % length] * np.exp(-tilt * offsets)).sum()
        return log_chernoff + math.log(max(total, 1e-12)), "exact"


def _approximate_log_tail(exponent: float, tilt: float, z_score: float, deviation: float) -> float:
    """Apply the Lugannani-Rice lattice formula, or the normal approximation near the mean."""
    from scipy.special import erfcx, log_ndtr

    w = math.sqrt(max(-2 * exponent, 0.0))
    if w < 0.05:
        return float(log_ndtr(-(z_score + w)))
    u = -math.expm1(-tilt) * deviation
    return exponent + math.log(
        erfcx(w / math.sqrt(2)) / 2 + (1 / u - 1 / w) / math.sqrt(2 * math.pi)
    )


def compute_exact_dot(counts: IntArray, values: IntArray) -> int:
    """Return the dot product in Python integers, which cannot overflow."""
    return sum(count * value for count, value in zip(counts.tolist(), values.tolist(), strict=True))
