"""Localization under the edge null.

Each score is a weighted sum of independent variables, with a non-asymptotic tail bound. The score
types split alpha equally.
"""

import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._edge_null import EdgeNullDistribution
from .._edge_null.single_edge import SingleEdgePmfs
from .._features import AnalysisContext
from .._features.fits import PairFits, fit_pairs
from .._permutation import adjust_benjamini_hochberg
from .._types import FloatArray
from .options import BLOCKS, DEGREE, PAIRS, PATTERN, SUBGRAPH, LocalizationOptions, ScoreType
from .results import LocalizationResult, UnitScores

if TYPE_CHECKING:
    from .._core import AggregationRange

_DEFAULT_OPTIONS = LocalizationOptions((DEGREE, SUBGRAPH, PATTERN, PAIRS))
#: Smaller scores get a p-value of 1, since their bounds are close to 1.
_MIN_BOUNDED_SCORE = 1.0
_MIN_PVALUE = float(np.finfo(float).tiny)


def _divide_or_zero(sums: FloatArray, deviations: FloatArray) -> FloatArray:
    return np.divide(sums, deviations, out=np.zeros(len(sums)), where=deviations > 0)


class TailBoundLocalizer:
    def __init__(
        self, distribution: EdgeNullDistribution, options: LocalizationOptions = _DEFAULT_OPTIONS
    ) -> None:
        self._null, self._options = distribution, options
        self._edge_pmfs = pmfs = SingleEdgePmfs(distribution)
        has_pattern = pmfs.square_variances.any()
        self._sum_types = [
            score_type
            for score_type in options.score_types
            if score_type != PAIRS and (score_type != PATTERN or has_pattern)
        ]
        # With few graphs no pair can be significant, and pairs then receive no part of alpha.
        self._min_pair_pvalue = 1.0
        if pmfs.varying_edge_count:
            family_count = len(self._sum_types) + 1
            self._min_pair_pvalue = float(pmfs.expected_exceedances[-1] * family_count)
        self._tests_pairs = PAIRS in options.score_types and (
            self._min_pair_pvalue <= options.alpha or options.controls_fdr
        )
        self._family_count = len(self._sum_types) + self._tests_pairs

    def _compute_scores(
        self, score_type: ScoreType, min_score: float = 0.0
    ) -> tuple[FloatArray, FloatArray]:
        """Return each unit's score and standard deviation. Scores below `min_score` may be 0."""
        if score_type == BLOCKS:
            sums, deviations = self._sum_blocks()
        elif score_type == SUBGRAPH:
            sums, deviations = self._sum_subgraphs(min_score)
        elif score_type == PATTERN:
            sums, deviations = self._sum_patterns()
        else:
            moments = self._null.row_moments
            sums, deviations = self._options.orient_scores(moments.z), np.sqrt(moments.variances)
        return _divide_or_zero(sums, deviations), deviations

    def _sum_patterns(self) -> tuple[FloatArray, FloatArray]:
        moments, square_variances = self._null.row_moments, self._edge_pmfs.square_variances
        # Integer terms make the sum independent of their order.
        step = square_variances.max() / 2**20
        terms = np.ceil(square_variances / step)
        totals = self._null.shards.map_sum(_core.EdgeNull.sum_by_exchangeable_count, terms)
        return moments.squares - moments.variances, np.sqrt(totals * step)

    def _sum_subgraphs(self, min_score: float) -> tuple[FloatArray, FloatArray]:
        null, moments, sign = self._null, self._null.row_moments, self._options.sign
        signed_unit = (sign or 1) * null.z_unit
        sums_and_scales = np.empty((null.row_count, 2), np.float32)
        sums_and_scales[:, 0] = moments.z / null.z_unit
        sums_and_scales[:, 1] = _divide_or_zero(
            np.full(null.row_count, signed_unit), np.sqrt(moments.variances)
        )
        # By Cauchy-Schwarz, a row's score is at most the norm of its standardized edges.
        edge_variances = self._edge_pmfs.variances
        min_variance = edge_variances[edge_variances > 0].min(initial=np.inf)
        row_bitmap = np.packbits(moments.squares / min_variance >= min_score**2, bitorder="little")
        sums = null.shards.map_sum(
            _core.EdgeNull.compute_subgraph_sums, sums_and_scales.ravel(), abs(sign) - 1, row_bitmap
        ).view([(name, np.float64) for name in _core.SUBGRAPH_FIELD_NAMES])
        return sums["contrast"] * signed_unit, np.sqrt(sums["variance"] * null.variance_unit)

    def _sum_blocks(self) -> tuple[FloatArray, FloatArray]:
        null, communities = self._null, self._options.communities
        assert communities is not None
        views, graph_count = null.binarized_views, null.graphs.graph_count
        blocks: AggregationRange = {
            "start": 0,
            "stop": communities["count"] ** 2,
            "communities": communities,
        }
        totals = views.map_sum(_core.StoreView.count_edges_by_graph, blocks)
        variances = views.map_sum(_core.StoreView.sum_variances, null.nuisance_model, blocks)
        sums = np.einsum("lk,k->l", totals.reshape(-1, graph_count), null.groups.mean_difference)
        return self._options.orient_scores(sums / null.z_unit), np.sqrt(graph_count * variances)

    def _bound_pvalues(
        self, score_type: ScoreType, scores: FloatArray, deviations: FloatArray
    ) -> FloatArray:
        """Return the smaller of Bennett's bound and, where it applies, the sub-Gaussian bound."""
        pmfs = self._edge_pmfs
        terms = pmfs.centered_squares if score_type == PATTERN else np.abs(pmfs.z)
        ratio = np.maximum(scores * float(terms.max()) / np.maximum(deviations, 1e-30), 1e-6)
        exponent = scores**2 * ((1 + ratio) * np.log1p(ratio) - ratio) / ratio**2
        if score_type != PATTERN:
            exponent = np.maximum(exponent, scores**2 / (2 * pmfs.variance_proxy))
        # Within a block, the two directions of a pair may be perfectly correlated.
        inflation = 2 if score_type == BLOCKS and self._null.graphs.directed else 1
        tail_count = 2 if score_type in (DEGREE, BLOCKS) and not self._options.sign else 1
        return np.clip(tail_count * np.exp(-exponent / inflation), _MIN_PVALUE, 1)

    @functools.cached_property
    def _varying_row_count(self) -> int:
        return int(np.count_nonzero(self._null.row_moments.variances))

    def _count_tests(self, score_type: ScoreType, deviations: FloatArray) -> int:
        if score_type == SUBGRAPH:
            return self._varying_row_count
        return int(np.count_nonzero(deviations))

    def _adjust_pvalues(self, raw: FloatArray, test_count: int) -> FloatArray:
        controls_fdr = self._options.controls_fdr
        adjusted = adjust_benjamini_hochberg(raw, test_count) if controls_fdr else raw * test_count
        return np.where(raw < 1, np.minimum(adjusted * self._family_count, 1), 1)

    def find_most_significant(self) -> tuple[float, float]:
        """Return the score and the adjusted p-value of the most significant unit."""
        null, pmfs, candidates = self._null, self._edge_pmfs, [(0.0, 1.0)]
        for score_type in self._sum_types if pmfs.varying_edge_count else ():
            # No smaller score has an adjusted bound below 1.
            min_score = math.sqrt(2 * math.log(self._varying_row_count)) if null.is_large else 0.0
            scores, deviations = self._compute_scores(score_type, min_score)
            # Only the largest scores can have the smallest bound.
            cutoff = max(min(4.0, 0.9 * float(scores.max())), _MIN_BOUNDED_SCORE)
            top = np.flatnonzero(scores >= cutoff)
            raw = self._bound_pvalues(score_type, scores[top], deviations[top])
            adjusted = self._adjust_pvalues(raw, self._count_tests(score_type, deviations))
            candidates += zip(scores[top], adjusted, strict=True)
        if self._tests_pairs:
            patterns, a, b = null.patterns, null.groups.a_count, null.groups.b_count
            z = (b * patterns.counts_in_a - a * patterns.counts_in_b).ravel() * null.z_unit
            deviations = np.sqrt(pmfs.variances[patterns.exchangeable_counts.ravel()])
            score = float(np.abs(_divide_or_zero(z, deviations)).max())
            expected_count = pmfs.get_expected_exceedances(np.array([score]))[0]
            candidates.append((score, expected_count * self._family_count))
        score, pvalue = min(candidates, key=lambda candidate: (candidate[1], -candidate[0]))
        return float(score), max(float(pvalue), _MIN_PVALUE)

    def localize(self, context: AnalysisContext) -> LocalizationResult:
        result = LocalizationResult(
            min_pair_pvalue=0 if self._tests_pairs else min(self._min_pair_pvalue, 1),
            method="tail bounds",
        )
        for score_type in self._sum_types:
            scores, deviations = self._compute_scores(score_type)
            raw, is_large = np.ones(len(scores)), scores > _MIN_BOUNDED_SCORE
            if is_large.any():
                raw[is_large] = self._bound_pvalues(
                    score_type, scores[is_large], deviations[is_large]
                )
            adjusted = self._adjust_pvalues(raw, self._count_tests(score_type, deviations))
            result.scores[score_type] = UnitScores(scores, raw, adjusted)
        options = self._options
        if PAIRS in options.score_types and (options.lists_all_pairs or self._tests_pairs):
            result.pairs, result.scores[PAIRS] = self._test_pairs(context)
        return result

    def _test_pairs(self, context: AnalysisContext) -> tuple[PairFits, UnitScores]:
        null, pmfs, options = self._null, self._edge_pmfs, self._options
        df, edge_count = context.design.nuisance.residual_df, pmfs.varying_edge_count
        min_r_squared = 0.0
        if not options.lists_all_pairs:
            max_expected = options.alpha * (edge_count if options.controls_fdr else 1)
            significant = pmfs.magnitudes[pmfs.expected_exceedances <= max_expected]
            min_r_squared = float(significant.min(initial=df)) ** 2 / df * 0.999
        contrast = null.groups.mean_difference[None] / math.hypot(*null.groups.mean_difference)
        binarized = fit_pairs(
            null.binarized_views, null.nuisance_model, contrast, contrast, min_r_squared
        )
        pairs = context.fitter.fit_pairs(0.0 if context.weighted else min_r_squared)
        _, pair_indices, binarized_indices = np.intersect1d(
            pairs.keys, binarized.keys, assume_unique=True, return_indices=True
        )
        scores, raw = np.zeros(len(pairs.sources)), np.ones(len(pairs.sources))
        correlations = binarized.fits.partial_correlations[binarized_indices]
        scores[pair_indices] = options.orient_scores(correlations) * math.sqrt(df)
        if (is_positive := scores > 0).any():
            expected_counts = pmfs.get_expected_exceedances(scores[is_positive])
            raw[is_positive] = np.clip(expected_counts / edge_count, _MIN_PVALUE, 1)
        adjusted = self._adjust_pvalues(raw, edge_count) if self._tests_pairs else np.ones(len(raw))
        return pairs, UnitScores(scores, raw, adjusted)
