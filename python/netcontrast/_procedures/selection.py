"""Selects the test procedure for `null=`."""

from typing import Literal

import numpy as np

from .. import _validation
from .._design import DesignMatrix, TimeOrder
from .._errors import Hint, InputError
from .._features import AnalysisContext
from .._localization import LocalizationOptions
from .._permutation import NullDistribution, autocorrelation
from .._permutation.placebo import PlaceboScheme
from .._types import IntArray
from .base import TestProcedure
from .cluster_test import ClusterTest
from .descriptor_selection import check_unaligned_null, choose_descriptor_resample_count
from .independent_edges import IndependentEdgeTest
from .interaction_test import InteractionTest
from .intersection_union import IntersectionUnionTest
from .permutation_test import InconclusiveTest, PermutationTest
from .placebo_test import PlaceboTest
from .vertex_sampling import VertexSamplingTest

type NullName = Literal["auto", "edges", "graphs", "vertices"]

#: With fewer distinct permutations, a permutation test cannot reach p = 0.05.
_MIN_PERMUTATIONS = 20
#: The significance level of the autocorrelation tests that select the procedure.
_AUTOCORRELATION_ALPHA = 0.05
#: Without known times, the list order gets a note only with at least this many observations.
_MIN_OBSERVATIONS_FOR_NOTE = 12
#: Unaligned graphs need no Gram matrix, so one is formed for that note only up to this size.
_MAX_UNALIGNED_GRAM_SIZE = 256


def check_null_arguments(null: object, n_resamples: object = None) -> int | None:
    """Validate both arguments, and return `n_resamples` as a built-in integer."""
    _validation.check_choice("null", null, ("auto", "edges", "graphs", "vertices"))
    return None if n_resamples is None else _validation.check_integer("n_resamples", n_resamples)


def select_procedure(
    context: AnalysisContext,
    null: NullName,
    alpha: float = 0.05,
    n_resamples: int | None = None,
    *,
    units: LocalizationOptions | None = None,
) -> TestProcedure:
    """Return the procedure for `null`. `units` describes the localization, if there is one."""
    is_aligned = context.graphs.aligned
    if null == "vertices" or not is_aligned:
        check_unaligned_null(context, null)
        n_resamples = n_resamples or choose_descriptor_resample_count(context, alpha)
    design, arguments = context.design, (context, alpha, n_resamples)
    if null == "vertices":
        return VertexSamplingTest(*arguments, "")
    resampling_test = InteractionTest if design.by.components else PermutationTest
    if design.nuisance.clusters:
        resampling_test = ClusterTest
    if null == "graphs":
        return resampling_test(*arguments, "", tests_units=units is not None)
    if null == "edges":
        if design.two_groups is None:
            raise InputError(
                'null="edges" requires two groups or matched pairs, with no covariates, clusters '
                f"or repeated graphs; got {design.model_description}",
                [Hint("null", '"auto"')],
            )
        return IndependentEdgeTest(*arguments, "")
    if context.graphs.graph_count == 2:
        if context.graphs.has_independent_edges:
            return IndependentEdgeTest(*arguments, "")
        raise InputError(
            'null="auto" requires more than two graphs, because one graph per group cannot show '
            "how graphs vary. Two real graphs nearly always differ by more than independent edge "
            "noise",
            [
                Hint(
                    "null",
                    '"edges"',
                    "to assume that edges are independent, as in the paper's model",
                ),
                Hint(
                    "unit", when="with the column of users, if they were randomised to the groups"
                ),
            ],
        )
    if design.series and _has_serial_dependence(context, design.series):
        reason = "The graphs are autocorrelated in time, so they cannot be permuted."
        if PlaceboScheme(design, design.series).is_testable:
            return PlaceboTest(*arguments, reason)
        return InconclusiveTest(*arguments, reason)
    has_many_permutations = context.permutations.distinct_count >= _MIN_PERMUTATIONS
    needs_permutations = not is_aligned or (units and units.tests_components)
    if design.two_groups is None or has_many_permutations or needs_permutations:
        return resampling_test(*arguments, "", tests_units=units is not None)
    return IntersectionUnionTest(*arguments, "There are too few graphs for a permutation test.")


def _is_significant(distribution: NullDistribution) -> bool:
    """In a series too short to reach the level, the most extreme order counts as significant."""
    is_maximum = distribution.observed >= distribution.values.max() - distribution.tie_tolerance
    return distribution.pvalue <= _AUTOCORRELATION_ALPHA or bool(is_maximum)


def _is_step(design: DesignMatrix, order: IntArray) -> bool:
    return np.diff(design.by.raw_values[order], axis=0).any(axis=1).sum() == 1


def _has_serial_dependence(context: AnalysisContext, series: TimeOrder) -> bool:
    """Return whether both the graphs and the labels are autocorrelated.

    If either is not, as in a randomized switchback experiment, permuting the labels is valid.
    """
    design, gram = context.design, context.gram.residual
    # Without residual variation there is no noise that could be autocorrelated.
    if (design.effect.full_model.residual_matrix * gram).sum() <= 1e-9 * gram.trace():
        return False
    if not _is_significant(
        autocorrelation.test_autocorrelation(design, gram, series.order, context.seed)
    ):
        return False
    is_step = _is_step(design, series.order)
    return is_step or _is_significant(
        autocorrelation.test_label_autocorrelation(design, series.order, context.seed)
    )


def describe_unmodeled_order(procedure: TestProcedure) -> list[str]:
    """Return a note if the procedure assumes independent graphs, but adjacent ones are similar."""
    context, design = procedure.context, procedure.context.design
    if procedure.has_serial_dependence or design.observation_count < _MIN_OBSERVATIONS_FOR_NOTE:
        return []
    if not context.graphs.aligned and design.observation_count > _MAX_UNALIGNED_GRAM_SIZE:
        return []
    order = design.series.order if design.series else np.arange(design.observation_count)
    gram, seed = context.gram.residual, context.seed
    distribution = autocorrelation.test_autocorrelation(design, gram, order, seed)
    if len(distribution.exceedance_indices) or distribution.z_score < 4:
        return []
    is_step = _is_step(design, order)
    if not (
        is_step or _is_significant(autocorrelation.test_label_autocorrelation(design, order, seed))
    ):
        return []
    remedy = (
        'Use null="auto", which allows for autocorrelation.'
        if design.series
        else "If they form a time series, load them with time=; if they share a subject, a family "
        "or a site, pass subjects=, clusters= or covariates=."
    )
    return [
        "Adjacent graphs are more similar than distant ones, but the test assumes independent "
        f"graphs, so the p-values may be too small. {remedy}"
    ]
