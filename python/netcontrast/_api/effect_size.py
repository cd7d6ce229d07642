"""`effect_size` and `closeness_test`: the distance between two groups' models."""

import math
from typing import Any, Literal, Unpack

from .. import _validation
from .._data import Data
from .._design import CovariateModel
from .._effect_size import frobenius, operator
from .._effect_size.normal_estimate import NormalEstimate
from .._errors import Hint, InputError
from .._io.options import LoadOptions
from .._output.result import escape_unprintable, pvalue_from_log
from .._procedures import NullName, TestProcedure, check_null_arguments, select_procedure
from .._procedures.independent_edges import IndependentEdgeTest
from .._resources import log_phase
from .._types import GraphInput, RngLike
from . import methods, post_hoc
from .context import Study, load_study
from .design_arguments import DesignSpec
from .distances import DISTANCE_NAMES, Closeness, EffectSize, Interval
from .memory import estimate_effect_size_bytes, report_peak_memory_requirement


@log_phase("effect_size")
def effect_size(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    by: Any = None,
    covariates: Any = None,
    subjects: Any = None,
    clusters: Any = None,
    paired: bool = False,
    covariate_model: CovariateModel = "spline",
    confidence: float = 0.95,
    null: NullName = "auto",
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> EffectSize:
    """Estimate the distance between two groups' edge probabilities or mean weights.

    Parameters
    ----------
    a, b, by, covariates, subjects, clusters, paired, covariate_model, rng
        As in `compare`. They must define two to twenty groups, or an interaction with one
        coefficient.
    confidence : float
        The confidence level of the intervals.
    null : {"auto", "edges", "graphs"}
        The variation that the intervals allow for. `"auto"` allows for variation between graphs,
        which requires a group with at least two, and gives no interval for graphs that are
        autocorrelated in time. `"edges"` assumes independent edges, which gives much shorter
        intervals with few graphs.
    **options
        Passed to `load`.

    Returns
    -------
    EffectSize
        The Frobenius, relative and operator distances, with confidence intervals.

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Examples
    --------
    >>> import netcontrast as nc
    >>> p, q = nc.models.erdos_renyi(300, 0.1), nc.models.erdos_renyi(300, 0.2)
    >>> size = nc.effect_size(p.sample(4, rng=1), q.sample(4, rng=2)).frobenius
    >>> size.low < nc.models.distances(p, q).frobenius < size.high
    True
    """
    confidence = _validation.check_fraction("confidence", confidence)
    spec = DesignSpec(by, covariates, subjects, paired, covariate_model, clusters)
    check_null_arguments(null)
    study = load_study(a, b, spec, rng, options)
    if 2 < len(study.design.groups) <= post_hoc.MAX_PAIRWISE_GROUPS:
        return _estimate_pairwise_sizes(study, null, confidence)
    return _estimate_size(study, null, confidence)


def _estimate_pairwise_sizes(study: Study, null: NullName, confidence: float) -> EffectSize:
    groups = study.design.groups
    procedure = select_procedure(study.build_context(), null)
    sizes = post_hoc.analyze_group_pairs(study, lambda pair: _estimate_size(pair, null, confidence))
    names = [name for name in DISTANCE_NAMES if any(getattr(each, name) for each in sizes.values())]
    notes = [
        escape_unprintable(f"No estimate is possible from {groups[one]} and {groups[other]} alone.")
        for one, other in post_hoc.list_group_pairs(groups)
        if (one, other) not in sizes
    ]
    return EffectSize(
        frobenius=None,
        relative=None,
        operator=None,
        pairwise=post_hoc.build_pairwise_table(groups, sizes),
        reasons=dict.fromkeys(DISTANCE_NAMES, "There are more than two groups; see `pairwise`."),
        confidence=confidence,
        null=procedure.null_name,
        model=study.design.model_description,
        _is_interaction=False,
        _methods=methods.format_paragraph(
            study,
            "Each two groups were analysed alone, without adjustment for their number.",
            methods.describe_distances(procedure, names, f"{100 * confidence:g}% intervals"),
        ),
        **study.get_result_fields(*notes),
    )


def _estimate_size(study: Study, null: NullName, confidence: float) -> EffectSize:
    procedure = _select_distance_procedure(study, null)
    context, tail_probability = procedure.context, (1 - confidence) / 2
    context.views.check_memory("the effect sizes", estimate_effect_size_bytes(context))
    intervals: dict[str, Interval | None] = dict.fromkeys(DISTANCE_NAMES)
    reasons = {
        name: reason
        for name in DISTANCE_NAMES
        if (reason := _get_inestimability_reason(procedure, name))
    }
    if "frobenius" not in reasons:
        distance, ratio = _estimate_squared_frobenius(procedure)
        intervals["frobenius"] = _to_root_interval(distance, tail_probability, context.weight_scale)
        if ratio is None:
            reasons["relative"] = "No two graphs share an edge, so the estimated scale is zero."
        elif "relative" not in reasons:
            limit = frobenius.get_max_relative_distance(context)
            intervals["relative"] = _to_root_interval(ratio, tail_probability, 1.0, limit)
    if "operator" not in reasons:
        intervals["operator"] = _estimate_operator_interval(procedure, tail_probability)
    names = [name for name, interval in intervals.items() if interval]
    return EffectSize(
        frobenius=intervals["frobenius"],
        relative=intervals["relative"],
        operator=intervals["operator"],
        pairwise={},
        reasons=reasons,
        confidence=confidence,
        null=procedure.null_name,
        model=context.design.model_description,
        _is_interaction=bool(context.design.by.components),
        _methods=methods.format_paragraph(
            study, methods.describe_distances(procedure, names, f"{100 * confidence:g}% intervals")
        ),
        **study.get_result_fields(),
    )


@log_phase("closeness_test")
def closeness_test(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    epsilon: float,
    distance: Literal["frobenius", "operator"] | None = None,
    by: Any = None,
    covariates: Any = None,
    subjects: Any = None,
    clusters: Any = None,
    paired: bool = False,
    covariate_model: CovariateModel = "spline",
    alpha: float = 0.05,
    null: NullName = "auto",
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> Closeness:
    """Test whether two groups' models are more than `epsilon` apart.

    The null hypothesis `d(P, Q) <= epsilon` is rejected when a lower confidence bound on the
    distance exceeds `epsilon`.

    Parameters
    ----------
    a, b, by, covariates, subjects, clusters, paired, covariate_model, alpha, rng
        As in `compare`. They must define two groups, or an interaction with one coefficient.
    epsilon : float
        The tolerated distance, in the weights' units.
    distance : {"frobenius", "operator"}, optional
        The default is `"frobenius"` with two or more graphs per group, and otherwise `"operator"`.
    null : {"auto", "edges", "graphs"}
        As in `effect_size`.
    **options
        Passed to `load`.

    Returns
    -------
    Closeness
        The decision and the estimated distance.

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020, section 6.4.

    Examples
    --------
    >>> import netcontrast as nc
    >>> p, q = nc.models.erdos_renyi(300, 0.1), nc.models.erdos_renyi(300, 0.2)
    >>> data = nc.load(p.sample(rng=1), q.sample(rng=2))
    >>> [nc.closeness_test(data, epsilon=limit, null="edges").reject for limit in (20, 40)]
    [True, False]
    """
    epsilon = _validation.check_non_negative("epsilon", epsilon)
    alpha = _validation.check_fraction("alpha", alpha)
    _validation.check_choice("distance", distance, ("frobenius", "operator", None))
    spec = DesignSpec(by, covariates, subjects, paired, covariate_model, clusters)
    check_null_arguments(null)
    study = load_study(a, b, spec, rng, options)
    procedure = _select_distance_procedure(study, null)
    context = procedure.context
    scaled_epsilon = min(epsilon / context.weight_scale, 1e100)
    distance = distance or ("frobenius" if context.design.effect.is_replicated else "operator")
    if reason := _get_inestimability_reason(procedure, distance):
        if procedure.has_serial_dependence or context.design.nuisance.clusters:
            raise InputError(f"distance={distance!r} cannot be tested. {reason.rstrip('.')}")
        hint = Hint("null", '"auto"') if distance == "operator" else Hint("distance", '"operator"')
        raise InputError(f"distance={distance!r} cannot be tested. {reason.rstrip('.')}", [hint])
    if distance == "operator":
        with report_peak_memory_requirement(context.views, estimate_effect_size_bytes(context)):
            estimates = operator.estimate_lower_bounds(context, procedure.null_name == "edges")
        estimate = max(candidate.estimate for candidate in estimates)
        min_log_pvalue = min(
            candidate.compute_log_pvalue(scaled_epsilon) for candidate in estimates
        )
        log_pvalue = min(min_log_pvalue + math.log(len(estimates)), 0.0)
    else:
        candidate, _ = _estimate_squared_frobenius(procedure)
        estimate = math.sqrt(max(candidate.estimate, 0.0))
        log_pvalue = candidate.compute_log_pvalue(scaled_epsilon**2)
    pvalue = pvalue_from_log(log_pvalue)
    return Closeness(
        reject=pvalue <= alpha,
        pvalue=pvalue,
        log_pvalue=log_pvalue,
        distance=distance,
        estimate=estimate * context.weight_scale,
        epsilon=epsilon,
        alpha=alpha,
        null=procedure.null_name,
        _methods=methods.format_paragraph(
            study,
            methods.describe_distances(procedure, [distance], "a lower confidence bound"),
            f"The bound tested at level {alpha:g} whether the distance exceeds {epsilon:g}.",
        ),
        **study.get_result_fields(),
    )


def _select_distance_procedure(study: Study, null: NullName) -> TestProcedure:
    by = study.design.by
    if by.contrast_count > 1 or not (by.levels or by.components):
        actual = f"{len(by.levels)} groups" if by.levels else "a trend"
        if by.components:
            actual = f"an interaction with {by.contrast_count} coefficients"
        raise InputError(f"a distance requires two groups; {by.name!r} defines {actual}")
    return select_procedure(study.build_context(), null)


def _get_inestimability_reason(procedure: TestProcedure, distance: str) -> str | None:
    """Return why `distance` cannot be estimated, or `None` if it can."""
    design = procedure.context.design
    if procedure.has_serial_dependence:
        return (
            "The graphs are autocorrelated in time, which biases a distance and its interval. Use "
            'longer windows, or pass null="graphs" if the graphs are independent.'
        )
    if design.nuisance.clusters and not design.effect.is_replicated:
        return "There are too few clusters: one alone determines the effect."
    if distance == "relative" and design.by.components:
        return "An interaction has no relative distance."
    if distance != "operator" and not design.effect.is_replicated:
        return "The Frobenius distance is not estimable from one graph per group (Theorem 4.1)."
    if procedure.null_name == "graphs" and design.residual_df < 1:
        return "Variation between graphs is not estimable from one graph per group."
    return None


def _estimate_operator_interval(procedure: TestProcedure, tail_probability: float) -> Interval:
    context, independent_edges = procedure.context, procedure.null_name == "edges"
    estimates = operator.estimate_lower_bounds(context, independent_edges)
    high = operator.compute_upper_bound(context, independent_edges, tail_probability)
    low = max(
        candidate.compute_bounds(tail_probability / len(estimates))[0] for candidate in estimates
    )
    estimate = max(candidate.estimate for candidate in estimates)
    values = (min(max(value, 0.0), high) for value in (estimate, low, high))
    return Interval(*(context.weight_scale * value for value in values))


def _estimate_squared_frobenius(
    procedure: TestProcedure,
) -> tuple[NormalEstimate, NormalEstimate | None]:
    if isinstance(procedure, IndependentEdgeTest) and not procedure.context.weighted:
        return frobenius.estimate_under_edge_null(procedure.context, procedure.distribution)
    return frobenius.estimate_between_graphs(procedure.context)


def _to_root_interval(
    squared: NormalEstimate, tail_probability: float, scale: float, limit: float = math.inf
) -> Interval:
    # A negative estimate of a square is noise, and must not lower the upper bound.
    bounds = squared._replace(estimate=max(squared.estimate, 0)).compute_bounds(tail_probability)
    roots = (min(math.sqrt(max(value, 0.0)), limit) for value in (squared.estimate, *bounds))
    return Interval(*(scale * root for root in roots))
