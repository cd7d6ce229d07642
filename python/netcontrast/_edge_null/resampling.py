"""Tests the degree and spectral statistics of small graphs by resampling their edges."""

import dataclasses
import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from .. import _core
from .._features import eigen
from .._permutation import (
    FLOAT32_TIE_TOLERANCE,
    MonteCarloScheme,
    NullDistribution,
    StatisticResult,
    run_permutation_test,
)
from .._permutation.stopping import BesagCliffordRule
from .._types import FloatArray
from .distribution import EdgeNullDistribution

if TYPE_CHECKING:
    from .._core import NormOptions

type ResampledName = Literal["degree", "spectral"]

#: By default, a null distribution with at most this many outcomes is enumerated.
_MAX_ENUMERATED_OUTCOMES = 4096
_DEFAULT_RESAMPLE_COUNT, _MAX_RESAMPLE_COUNT = 999, 999_999
#: The resampler's memory per varying edge.
RESAMPLER_BYTES_PER_ENTRY = 72


class MonteCarloOptions(NamedTuple):
    #: The significance level of one statistic.
    alpha: float
    n_resamples: int | None
    seed: int

    @property
    def max_resample_count(self) -> int:
        """`n_resamples`, or a default that grows if that makes `alpha` attainable."""
        if self.n_resamples or self.alpha * (_MAX_RESAMPLE_COUNT + 1) < 1:
            return self.n_resamples or _DEFAULT_RESAMPLE_COUNT
        return max(_DEFAULT_RESAMPLE_COUNT, min(math.ceil(5 / self.alpha) - 1, _MAX_RESAMPLE_COUNT))


def resample_edges(
    distribution: EdgeNullDistribution, names: Sequence[ResampledName], options: MonteCarloOptions
) -> dict[ResampledName, StatisticResult]:
    shards = distribution.shards
    entries = np.concatenate(shards.map(_core.EdgeNull.list_varying_entries))
    shards.check_memory("resampling the edges", 3 * entries.nbytes)
    resampler = shards.local.create_resampler(entries)
    del entries
    variances = resampler.get_variances()
    if not variances.any():
        return dict.fromkeys(names, StatisticResult(0.0, 0.0, "enumeration"))
    norm_options = eigen.build_norm_options(eigen.regularize_degrees(variances))

    def build_request(requested: Collection[ResampledName]) -> tuple[bool, NormOptions | None]:
        return "degree" in requested, norm_options if "spectral" in requested else None

    observed = resampler.compute_observed(*build_request(names))
    # The degree statistic is a difference of sums, so its rounding error has an absolute part.
    tolerances = {
        name: FLOAT32_TIE_TOLERANCE * (abs(float(observed[name][0])) + (name == "degree"))
        for name in names
    }
    n_resamples = options.n_resamples
    max_outcome_count = min(n_resamples + 1, 1 << 24) if n_resamples else _MAX_ENUMERATED_OUTCOMES
    if (probabilities := resampler.compute_probabilities(max_outcome_count)) is not None:
        outcomes = resampler.enumerate_outcomes(*build_request(names))
        return {
            name: _summarize_outcomes(
                float(observed[name][0]), tolerances[name], outcomes[name], probabilities
            )
            for name in names
        }

    def evaluate_resamples(
        indices: range, requested: Sequence[ResampledName]
    ) -> dict[ResampledName, NullDistribution]:
        values = observed
        if indices.start > 0:
            first_batch = (indices.start - 1) // _core.LANE_COUNT
            batch_count = math.ceil(len(indices) / _core.LANE_COUNT)
            request = build_request(requested)
            values = resampler.sample_outcomes(*request, options.seed, first_batch, batch_count)
        return {
            name: NullDistribution(values[name][: len(indices)], tolerances[name])
            for name in requested
        }

    max_resample_count = options.max_resample_count
    rule = BesagCliffordRule[ResampledName](options.alpha, max_resample_count, _core.LANE_COUNT)
    samples = run_permutation_test(
        MonteCarloScheme(max_resample_count), evaluate_resamples, names, rule
    )
    results = {}
    for name, sample in samples.items():
        pvalue, random_count = rule.compute_pvalue(sample)
        stopped_early = random_count < max_resample_count
        result = StatisticResult.from_samples(
            sample.observed,
            pvalue,
            f"{random_count:,} resamples{', stopped early' * stopped_early}",
            sample.values[1 : random_count + 1],
            1 / (max_resample_count + 1),
        )
        results[name] = dataclasses.replace(
            result, resample_count=random_count, stopped_early=stopped_early
        )
    return results


def _summarize_outcomes(
    observed: float, tie_tolerance: float, values: FloatArray, probabilities: FloatArray
) -> StatisticResult:
    """Return the exact p-value, with 512 quantiles in place of a null sample."""
    order = np.argsort(values)
    quantiles = np.searchsorted(np.cumsum(probabilities[order]), (np.arange(512) + 0.5) / 512)
    pvalue = float(probabilities[values >= observed - tie_tolerance].sum())
    return StatisticResult.from_samples(observed, pvalue, "enumeration", values[order[quantiles]])
