"""Localization by permutation: each score is compared with the maximum score of each resample."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Final, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._features import AnalysisContext, EdgeFeatureMatrix
from .._features.fits import PairFits
from .._permutation import (
    FLOAT32_TIE_TOLERANCE,
    ContrastBatch,
    ContrastScheme,
    MinPAdjustment,
    NullDistribution,
    NullDistributions,
    adjust_benjamini_hochberg,
    run_permutation_test,
)
from .._permutation.distribution import compute_count_pvalues, compute_pooled_pvalues
from .._types import FloatArray, IntArray
from . import components, intervals
from .options import BLOCKS, DEGREE, PAIRS, PATTERN, SUBGRAPH, LocalizationOptions, ScoreType
from .results import ComponentScores, LocalizationResult, UnitScores
from .scales import build_vertex_options, compute_block_scales, get_effect_weight

if TYPE_CHECKING:
    from .._core import AccumulatorSpec, StatisticsRequest, VertexScoreOptions

_COMPONENTS: Final = "components"
type _MaximumKey = ScoreType | Literal["components"]
#: For each score type, its exceedance count per unit or, under FDR control, its histogram.
type _ExceedanceCounts = dict[ScoreType, NDArray[np.uint64]]


class PermutationLocalizer:
    def __init__(self, context: AnalysisContext, options: LocalizationOptions) -> None:
        self._context, self._options = context, options
        self._matrix = EdgeFeatureMatrix(context, sign=options.sign or 1)
        self._block_scales = None
        if options.communities and BLOCKS in options.score_types:
            self._block_scales = compute_block_scales(context, options.communities)
        self._component_options = components.build_component_options(
            context.design, options.cluster_threshold
        )
        #: A pair's score is its partial correlation times this factor.
        self._pair_scale = math.sqrt(context.design.nuisance.residual_df)

    @functools.cached_property
    def _vertex_options(self) -> VertexScoreOptions:
        return build_vertex_options(self._context, self._matrix, {DEGREE: {}})

    def _build_request(
        self, accumulators: Mapping[ScoreType, AccumulatorSpec]
    ) -> StatisticsRequest:
        options = self._options
        request: StatisticsRequest = {"one_sided": bool(options.sign)}
        if options.vertex_score_types:
            request["vertices"] = self._vertex_options.copy()
            for score_type in (DEGREE, PATTERN, SUBGRAPH):
                if score_type in accumulators:
                    request["vertices"][score_type] = accumulators[score_type]
        if PAIRS in accumulators:
            request["pairs"] = accumulators[PAIRS]
        if options.communities and self._block_scales is not None:
            request["blocks"] = {
                "communities": options.communities,
                "scales": self._block_scales,
                "accumulator": accumulators[BLOCKS],
            }
        return request

    def score_pairs(self, pairs: PairFits) -> FloatArray:
        return self._options.orient_scores(pairs.fits.partial_correlations) * self._pair_scale

    def score_vertices_and_blocks(self, contrasts: FloatArray) -> dict[ScoreType, FloatArray]:
        score_types = [each for each in self._options.score_types if each != PAIRS]
        return self.score_with_maxima(contrasts[None], score_types)[0] if score_types else {}

    def score_with_maxima(
        self, contrasts: FloatArray, score_types: Sequence[ScoreType]
    ) -> tuple[dict[ScoreType, FloatArray], dict[ScoreType, FloatArray]]:
        """Return the first resample's vertex and block scores, and every resample's maxima."""
        accumulators: dict[ScoreType, AccumulatorSpec] = {
            each: {"scores": each != PAIRS} for each in score_types
        }
        outputs = self._matrix.compute_statistics(contrasts, self._build_request(accumulators))
        scores: dict[ScoreType, FloatArray] = {
            each: outputs[each]["scores"].astype(np.float64)
            for each in accumulators
            if each != PAIRS
        }
        return scores, {each: outputs[each]["maxima"] for each in accumulators}

    def resample_maxima(
        self, scheme: ContrastScheme, accumulators: Mapping[ScoreType, AccumulatorSpec]
    ) -> tuple[NullDistributions[_MaximumKey], _ExceedanceCounts]:
        """Return the distribution of each score type's maximum, and the accumulated counts."""
        request = self._build_request(accumulators)
        keys: list[_MaximumKey] = list(accumulators)
        if self._options.tests_components:
            request["components"] = self._component_options
            keys.append(_COMPONENTS)
        counts: _ExceedanceCounts = {}

        def evaluate_batch(
            batch: ContrastBatch, _: Sequence[_MaximumKey]
        ) -> NullDistributions[_MaximumKey]:
            outputs = self._matrix.evaluate_batch(batch, request)
            maxima: dict[_MaximumKey, NullDistribution] = {
                _COMPONENTS: NullDistribution(outputs["component_maxima"])
            }
            for score_type in accumulators:
                maxima[score_type] = NullDistribution.from_max_scores(outputs[score_type]["maxima"])
                counts[score_type] = outputs[score_type]["counts"] + counts.get(score_type, 0)
            return maxima

        return run_permutation_test(scheme, evaluate_batch, keys), counts

    def localize(self, schemes: Sequence[ContrastScheme]) -> LocalizationResult:
        """Return, for each unit, the largest of its p-values under `schemes`."""
        context, options, fitter = self._context, self._options, self._context.fitter
        scores = self.score_vertices_and_blocks(context.design.contrasts)
        pairs = fitter.fit_pairs() if options.lists_all_pairs and options.needs_pair_fits else None
        accumulators: dict[ScoreType, AccumulatorSpec] = {
            each: {"histogram": options.controls_fdr} for each in options.score_types
        }
        if not options.controls_fdr:
            observed = scores.copy()
            if pairs and PAIRS in accumulators:
                observed[PAIRS] = self.score_pairs(pairs)[pairs.fits.residual_squares > 0]
            for score_type, values in observed.items():
                accumulators[score_type] = {"exceedance_thresholds": _subtract_tolerance(values)}
        runs = [self.resample_maxima(scheme, accumulators) for scheme in schemes]
        if pairs is None and options.needs_pair_fits:
            pairs = fitter.fit_pairs(self._find_min_correlation(*runs[0]) ** 2)
        if pairs and PAIRS in options.score_types:
            scores[PAIRS] = self.score_pairs(pairs)
        labels, all_scores = None, dict[_MaximumKey, FloatArray](scores.items())
        if pairs and options.tests_components:
            labels, all_scores[_COMPONENTS] = self._score_components(
                pairs, pairs.fits.partial_correlations
            )

        min_pvalue = max(scheme.min_pvalue for scheme in schemes)
        tests = [self._compute_pvalues(all_scores, pairs, *run) for run in runs]
        (tested, critical_scores, min_pair_pvalue), design = tests[0], context.design
        # The mean of a 0/1 pair determines its variance, so its permutation p-value suffices.
        is_binary = not context.weighted and design.observation_count == context.graphs.graph_count
        skips_pairs = is_binary and not (design.nuisance.clusters or design.by.components)
        for other_tested, other_critical_scores, _ in tests[1:]:
            for key in tested.keys() - ({PAIRS} if skips_pairs else set()):
                tested[key] = UnitScores(
                    *map(np.maximum, tested[key], other_tested[key], strict=True)
                )
                if key in critical_scores:
                    critical_scores[key] = max(critical_scores[key], other_critical_scores[key])
        result = self._build_result(tested, pairs, labels)
        result.min_pvalue, result.min_pair_pvalue = min_pvalue, min_pair_pvalue
        result.resample_count = max(scheme.resample_count for scheme in schemes) - 1
        for score_type in (DEGREE, PAIRS, BLOCKS):
            if score_type in options.score_types:
                critical_score = critical_scores.get(
                    score_type
                ) or intervals.find_fdr_critical_score(
                    tested[score_type], runs[0][0][score_type], options.alpha
                )
                result.margins[score_type] = self._compute_margins(
                    score_type, scores[score_type], pairs, critical_score
                )
        return result

    def _compute_margins(
        self,
        score_type: ScoreType,
        scores: FloatArray,
        pairs: PairFits | None,
        critical_score: float,
    ) -> FloatArray:
        context, is_binary = self._context, not self._context.weighted
        if pairs and score_type == PAIRS:
            # A constant 0/1 pair gets the variance of one that differs in a single graph.
            squares = pairs.fits.residual_squares
            deviations = np.sqrt(np.where(squares > 0, squares, is_binary)) / self._pair_scale
            weight = self._pair_scale**-2
        else:
            scales = self._vertex_options["scales"] if score_type == DEGREE else self._block_scales
            assert scales is not None
            scale = math.sqrt(context.design.observation_count)
            deviations = 1 / scale / np.where(scales > 0, scales.astype(np.float64), np.inf)
            weight = get_effect_weight(context)
        return intervals.compute_margins(scores, deviations, critical_score, weight, is_binary)

    def localize_parametrically(
        self,
        scheme: ContrastScheme,
        compute_pvalues: Callable[[FloatArray, FloatArray], FloatArray],
    ) -> LocalizationResult:
        """Score the first contrast of `scheme`, and adjust by `compute_pvalues(scores, maxima)`."""
        options = self._options
        contrasts = next(scheme.iterate_batches(0, 1)).contrasts[0]
        scores = dict[_MaximumKey, FloatArray](self.score_vertices_and_blocks(contrasts).items())
        maxima, _ = self.resample_maxima(scheme, {each: {} for each in options.score_types})
        pairs = labels = None
        if options.needs_pair_fits:
            min_correlation = 0.0
            if not options.lists_all_pairs:
                min_correlation = self._component_options.get("threshold", 1.0)
            if not options.lists_all_pairs and PAIRS in maxima:
                grid = np.linspace(0, 1, 1025)
                pvalues = compute_pvalues(grid * self._pair_scale, maxima[PAIRS].values)
                min_correlation = min(min_correlation, grid[pvalues > options.alpha].max())
            if options.tests_components and options.cluster_threshold is None:
                min_correlation = 0.0
            pairs, correlations = self._context.fitter.fit_pairs_along(
                contrasts[0], min_correlation**2
            )
            if PAIRS in maxima:
                scores[PAIRS] = options.orient_scores(correlations) * self._pair_scale
            if options.tests_components:
                labels, scores[_COMPONENTS] = self._score_components(pairs, correlations)
        tested = {}
        for key, values in scores.items():
            # A unit has no valid marginal p-value, so the adjusted one serves as both.
            pvalues = compute_pvalues(values, maxima[key].values)
            tested[key] = UnitScores(values, pvalues, pvalues)
        result = self._build_result(tested, pairs, labels)
        result.method = scheme.description
        return result

    def _find_min_correlation(
        self, maxima: NullDistributions[_MaximumKey], counts: _ExceedanceCounts
    ) -> float:
        """Return a correlation below which no pair is significant or in a component."""
        options, correlation = self._options, 1.0
        if PAIRS in options.score_types and options.controls_fdr:
            grid = np.linspace(0, 1, 1025)
            pvalues = _compute_histogram_pvalues(counts[PAIRS], grid * self._pair_scale)
            correlation = grid[pvalues > options.alpha].max()
        elif PAIRS in options.score_types:
            descending = np.sort(maxima[PAIRS].values)[::-1]
            critical_score = descending[int(options.alpha * len(descending))]
            correlation = critical_score / self._pair_scale * (1 + FLOAT32_TIE_TOLERANCE / 2)
            if maxima[PAIRS].observed <= critical_score:
                correlation = math.inf
        if options.tests_components:
            correlation = min(correlation, self._component_options.get("threshold", 0.0))
        return float(correlation)

    def _compute_pvalues(
        self,
        scores: Mapping[_MaximumKey, FloatArray],
        pairs: PairFits | None,
        maxima: NullDistributions[_MaximumKey],
        counts: _ExceedanceCounts,
    ) -> tuple[dict[_MaximumKey, UnitScores], dict[_MaximumKey, float], float]:
        """Return one run's p-values, its critical scores, and a pair's smallest p-value."""
        options, resample_count = self._options, max(map(len, maxima.values()))
        # Under FDR control the score types split alpha equally, and only components use min-p.
        family_count = len(scores)
        family: dict[_MaximumKey, NullDistribution] = {
            each: maxima[each] for each in options.score_types if not options.controls_fdr
        }
        if options.tests_components:
            largest = np.r_[scores[_COMPONENTS].max(initial=0), maxima[_COMPONENTS].values[1:]]
            # Logarithms, because threshold-free scores span many orders of magnitude.
            tolerance = 1e-4 if options.cluster_threshold is None else 1e-9
            family[_COMPONENTS] = NullDistribution(np.log1p(largest), tolerance)
        adjustment = MinPAdjustment(family) if family else None

        tested: dict[_MaximumKey, UnitScores] = {}
        critical_scores: dict[_MaximumKey, float] = {}
        min_pair_pvalue = 0.0
        for score_type in options.score_types:
            values, type_counts = scores[score_type], counts[score_type]
            if adjustment is None or options.controls_fdr:
                test_count = int(type_counts.sum()) // resample_count
                tested[score_type] = _control_fdr(values, type_counts, test_count, family_count)
                continue
            raw = np.full(len(values), 1.0 if len(type_counts) else np.nan)
            if len(type_counts):
                pvalues = compute_count_pvalues(type_counts, resample_count)
                if pairs and score_type == PAIRS:
                    raw[pairs.fits.residual_squares > 0] = pvalues
                else:
                    raw = np.where(type_counts > 0, pvalues, 1)
            adjusted = adjustment.adjust_statistic_values(score_type, values)
            tested[score_type] = UnitScores(values, raw, adjusted)
            critical_scores[score_type] = intervals.find_critical_score(
                adjustment, score_type, maxima[score_type], options.alpha
            )
            if score_type == PAIRS:
                max_score = np.array([self._pair_scale])
                min_pair_pvalue = float(adjustment.adjust_statistic_values(PAIRS, max_score)[0])

        if adjustment and options.tests_components:
            logs, factor = (
                np.log1p(scores[_COMPONENTS]),
                family_count if options.controls_fdr else 1,
            )
            adjusted = np.minimum(adjustment.adjust_statistic_values(_COMPONENTS, logs) * factor, 1)
            raw = adjustment.compute_marginal_pvalues(_COMPONENTS, logs)
            tested[_COMPONENTS] = UnitScores(scores[_COMPONENTS], raw, adjusted)
        return tested, critical_scores, min_pair_pvalue

    def _build_result(
        self,
        tested: Mapping[_MaximumKey, UnitScores],
        pairs: PairFits | None,
        labels: IntArray | None,
    ) -> LocalizationResult:
        options = self._options
        result = LocalizationResult({each: tested[each] for each in options.score_types}, pairs)
        if labels is not None:
            result.components = ComponentScores(labels, tested[_COMPONENTS], None)
        elif pairs and options.tests_components:
            result.components = _group_significant_pairs(pairs, tested[_COMPONENTS], options.alpha)
        return result

    def _score_components(
        self, pairs: PairFits, correlations: FloatArray
    ) -> tuple[IntArray | None, FloatArray]:
        """Return the pairs' component labels and the component sizes, or else the TFCE scores."""
        correlations, options = self._options.orient_scores(correlations), self._component_options
        if "threshold" not in options:
            return None, components.compute_tfce_scores(pairs, correlations, options)
        labels = components.label_components(pairs, correlations > options["threshold"])
        return labels, np.bincount(labels[labels >= 0]).astype(np.float64)


def _group_significant_pairs(pairs: PairFits, by_pair: UnitScores, alpha: float) -> ComponentScores:
    """Join the significant pairs into components, each with the score of its strongest pair."""
    labels = components.label_components(pairs, by_pair.adjusted_pvalues <= alpha)
    order = np.lexsort((-by_pair.scores, labels))
    distinct_labels, offsets = np.unique(labels[order], return_index=True)
    strongest = order[offsets[distinct_labels >= 0]]
    return ComponentScores(labels, UnitScores(*(column[strongest] for column in by_pair)), by_pair)


def _subtract_tolerance(scores: FloatArray) -> NDArray[np.float32]:
    """Return the smallest values that tie with `scores`."""
    return (scores - FLOAT32_TIE_TOLERANCE * np.maximum(np.abs(scores), 1)).astype(np.float32)


def _compute_histogram_pvalues(histogram: NDArray[np.uint64], scores: FloatArray) -> FloatArray:
    return compute_pooled_pvalues(histogram, _core.find_score_bins(_subtract_tolerance(scores)))


def _control_fdr(
    scores: FloatArray, histogram: NDArray[np.uint64], test_count: int, family_count: int
) -> UnitScores:
    raw = np.where(scores != 0, _compute_histogram_pvalues(histogram, scores), 1)
    adjusted = adjust_benjamini_hochberg(raw, test_count) * family_count
    return UnitScores(scores, raw, np.where(raw < 1, np.minimum(adjusted, 1), 1))
