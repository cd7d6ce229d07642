"""`compare`: the omnibus test for any difference between groups."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Unpack

import numpy as np

from .. import _validation
from .._data import Data, GraphCollection
from .._design import CovariateModel
from .._effect_size import frobenius
from .._errors import Hint, InputError
from .._features import AnalysisContext
from .._features.gram import compute_quadratic_forms
from .._io.options import LoadOptions
from .._output.result import pvalue_from_log
from .._permutation import StatisticResult
from .._procedures import (
    NullName,
    OmnibusResult,
    TestProcedure,
    check_null_arguments,
    select_procedure,
)
from .._procedures.selection import describe_unmodeled_order
from .._procedures.vertex_sampling import SUBGRAPH_STATISTIC_TYPES
from .._resources import log_phase
from .._statistics import STATISTIC_TYPES, GramStatistic
from .._statistics.descriptors import DESCRIPTOR_STATISTIC_TYPES
from .._types import GraphInput, RngLike
from . import contributions, methods, post_hoc
from .comparison import Comparison, NullSummary, View
from .context import Study, load_study
from .descriptor_summary import build_comparison_context, summarize_descriptors
from .design_arguments import DesignSpec
from .memory import estimate_compare_bytes, report_peak_memory_requirement
from .timeline import build_timeline_table

#: The views of aligned graphs, of unaligned graphs, and of `null="vertices"`.
VIEW_NAMES = dict.fromkeys(
    [*STATISTIC_TYPES, "structure", *DESCRIPTOR_STATISTIC_TYPES, *SUBGRAPH_STATISTIC_TYPES]
)
#: With more groups, post-hoc tests use only the views that need no pass over the edges.
_MAX_EDGEWISE_POST_HOC_GROUPS = 4
#: A result keeps at most this many null samples per statistic, for plotting.
_MAX_NULL_SAMPLES = 2000
#: From this many edges on, views that cannot change the decision are too expensive to compute.
_MIN_SKIPPING_ENTRIES = 2_000_000


@log_phase("compare")
def compare(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    by: Any = None,
    covariates: Any = None,
    subjects: Any = None,
    clusters: Any = None,
    paired: bool = False,
    covariate_model: CovariateModel = "spline",
    alpha: float = 0.05,
    null: NullName = "auto",
    views: str | Iterable[str] | None = None,
    n_resamples: int | None = None,
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> Comparison:
    """Test whether groups of graphs come from the same model.

    Vertices are matched by label. With the load option `aligned=False`, the graphs may have
    different vertices and sizes, and the test compares their descriptors instead of their edges.

    Parameters
    ----------
    a, b
        Two groups, each one graph or a sequence of graphs; one sequence, with `by`; or the result
        of `load`.
    by : str or array_like, optional
        A column of the table, or one value per graph. Text, categories and any two values define
        groups, in sorted or category order. Other numbers and dates define a trend. `"a:b"`
        tests the interaction of two columns of the table, adjusted for both main effects.
    covariates : optional
        The variables to adjust for: column names, a frame or dict of columns, or an array with one
        row per graph. Text, categories and any two values are categorical. With two groups, the
        rows of `a` precede those of `b`. With `aligned=False`, `"size"` is the vertex count.
    subjects : str, array_like or False, optional
        Each graph's subject id. The mean of a subject's graphs at one value of `by` is one
        observation. If `by` varies within subjects, observations are compared within subjects.
        By default, repeated ids in a table column with a name such as `subject` are an error;
        `False` declares those graphs independent.
    clusters : str or array_like, optional
        Each graph's cluster, such as a family, a site, or a subject with repeated scans. Graphs of
        one cluster may be dependent, and `by` may vary both between and within clusters.
    paired : bool
        Whether the k-th graph of each group comes from the same subject.
    covariate_model : {"spline", "linear"}
        `"spline"` models a numeric covariate by a natural cubic spline from 60 observations, and
        treats consecutive integer codes as categories. `"linear"` uses one linear term for any
        numeric covariate, as most regression tools do.
    alpha : float
        The family-wise error rate over all views.
    null : {"auto", "edges", "graphs", "vertices"}
        `"edges"` is a conditional randomisation test, which is exact if edges are independent.
        `"graphs"` permutes whole graphs, which assumes nothing about edges but needs several
        graphs. `"auto"` permutes if there are at least 20 distinct permutations, and otherwise runs
        an intersection-union test of both. For graphs that are autocorrelated in time, it compares
        a step with placebo dates. With two graphs in total, it raises an error. `"vertices"`
        tests whether two graphs with `aligned=False` are vertex samples of one population.
    views : str or iterable of str, optional
        The test statistics: any of `"density"`, `"degree"`, `"frobenius"`, `"spectral"`, `"local"`
        and `"whitened"`. The default is all that apply: `"frobenius"` requires two graphs per
        group, and `"whitened"` about five. On large graphs the default skips the expensive views
        once another is significant; views that are named here are never skipped.
        `"structure"` tests the descriptors, and is not among the defaults. With `aligned=False`,
        the views are the families of `compute_descriptors`, `"dispersion"` and `"joint"`; the last
        two use the named families, or else all.
    n_resamples : int, optional
        The maximum number of resamples. A null distribution with at most this many outcomes is
        enumerated. The default depends on `alpha` and the size of the graphs, and gives expensive
        views fewer resamples than cheap ones.
    rng : optional
        A seed or generator, as for `numpy.random.default_rng`.
    **options
        Passed to `load`. `missing="drop"` also drops each graph that lacks a value of the design.

    Returns
    -------
    Comparison
        The decision, each view's p-value, and point estimates of the effect size.

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Winkler, Ridgway, Webster, Smith and Nichols, "Permutation inference for the general linear
    model", NeuroImage, 2014.

    Examples
    --------
    >>> import netcontrast as nc
    >>> with_edge, without = [[(0, 1)]] * 4, [[]] * 4
    >>> round(nc.compare(with_edge, without).pvalue * 70, 9)
    2.0
    >>> nc.compare(with_edge + without, by=["ill"] * 4 + ["well"] * 4).groups
    ('ill', 'well')
    """
    alpha = _validation.check_fraction("alpha", alpha)
    n_resamples = check_null_arguments(null, n_resamples)
    requested_names = _validation.check_choices("views", views, VIEW_NAMES)
    spec = DesignSpec(by, covariates, subjects, paired, covariate_model, clusters)
    study = load_study(a, b, spec, rng, options, allows_unaligned=True)
    test = _OmnibusTest(null, alpha, n_resamples, requested_names)
    procedure, omnibus, view_results = test.test_study(study)
    context, design = procedure.context, study.design
    strongest = min(view_results.values(), key=lambda view: view.log_pvalue)
    min_pvalue = min(omnibus.min_pvalue, strongest.pvalue)
    is_approximate = any(result.is_approximate for result in omnibus.results.values())
    significant_names = [name for name, view in view_results.items() if view.pvalue <= alpha]
    has_contributions = "whitened" in significant_names and (
        len(significant_names) == 1
        or context.max_entry_count <= contributions.MAX_EXHAUSTIVE_ENTRIES
    )
    summary = summarize_descriptors(procedure, {name: v.pvalue for name, v in view_results.items()})
    sentences = [
        methods.describe_descriptors(procedure),
        methods.describe_procedure(procedure),
        methods.describe_views(procedure, omnibus.results),
        methods.describe_descriptor_tests(procedure),
    ]
    is_aligned = study.graphs.aligned
    distances, pairwise_pvalues, pvalues = {}, {}, {}
    if 2 < len(design.groups) <= post_hoc.MAX_PAIRWISE_GROUPS and procedure.reference != "none":
        distances = _estimate_pairwise_distances(context) if is_aligned else {}
        if significant_names:
            pair_test = test.to_post_hoc_test(procedure, list(view_results))
            pvalues = post_hoc.analyze_group_pairs(study, pair_test.compute_pvalue)
            sentences.append(methods.describe_post_hoc_tests(pair_test.names or view_results))
        adjusted = post_hoc.adjust_shaffer(pvalues, design.groups, strongest.pvalue)
        pairwise_pvalues = post_hoc.build_pairwise_table(design.groups, adjusted)
    return Comparison(
        reject=strongest.pvalue <= alpha,
        conclusive=min_pvalue <= alpha * (1 + 1e-12),
        pvalue=strongest.pvalue,
        log_pvalue=strongest.log_pvalue,
        least_pvalue=min_pvalue,
        at_least_pvalue=strongest.pvalue <= omnibus.min_pvalue * (1 + 1e-9),
        alpha=alpha,
        null=procedure.null_name,
        reason=procedure.reason,
        reference=procedure.reference,
        resample_count=max(view.resample_count for view in view_results.values()),
        exact=procedure.is_exact and not is_approximate,
        model=design.model_description,
        groups=design.groups,
        paired=design.is_within_subjects,
        views=view_results,
        sizes=_estimate_effect_sizes(procedure)
        if design.contrast_count == 1 and is_aligned
        else {},
        distances=distances,
        pairwise_pvalues=pairwise_pvalues,
        contributions=contributions.compute_contributions(context) if has_contributions else {},
        descriptors=summary.table,
        _descriptor_points=summary.points,
        timeline=build_timeline_table(context, omnibus.timeline),
        _is_interaction=bool(design.by.components),
        _sample_name=_get_sample_name(study.graphs),
        _methods=methods.format_paragraph(study, *sentences),
        **study.get_result_fields(*summary.notes, *describe_unmodeled_order(procedure)),
    )


class _OmnibusTest(NamedTuple):
    null: NullName
    alpha: float
    n_resamples: int | None
    #: The requested views. None are requested by default.
    names: list[str]
    #: Whether a requested view that does not apply is an error.
    is_strict: bool = True

    def test_study(self, study: Study) -> tuple[TestProcedure, OmnibusResult, dict[str, View]]:
        context = build_comparison_context(study, self.names)
        is_aligned = context.graphs.aligned
        peak_bytes = estimate_compare_bytes(context) if is_aligned else 0
        with log_phase("testing"), report_peak_memory_requirement(context.views, peak_bytes):
            procedure = select_procedure(context, self.null, self.alpha, self.n_resamples)
            is_default = is_aligned and not self.names and self.n_resamples is None
            omnibus = procedure.test_statistics(
                _select_statistics(procedure, self.names, self.is_strict),
                allow_skipping=is_default
                and context.compacted.max_entry_count >= _MIN_SKIPPING_ENTRIES,
            )
            # Equal group means give p = 1, even if some resamples have a smaller statistic.
            has_equal_means = is_aligned and omnibus.timeline is None and _has_equal_means(context)
        views = {
            name: _build_view(
                result,
                omnibus.adjusted_log_pvalues[name],
                has_equal_means and name != "structure",
                procedure.statistic_types[name].description,
            )
            for name, result in omnibus.results.items()
        }
        return procedure, omnibus, views

    def compute_pvalue(self, study: Study) -> float:
        return min(view.pvalue for view in self.test_study(study)[2].values())

    def to_post_hoc_test(self, procedure: TestProcedure, tested_names: list[str]) -> _OmnibusTest:
        names, group_count = [], len(procedure.context.design.groups)
        if group_count > _MAX_EDGEWISE_POST_HOC_GROUPS:
            names = [
                name
                for name in tested_names
                if issubclass(procedure.statistic_types[name], GramStatistic)
            ]
        # The level determines the default resample count, which must resolve the adjusted level.
        alpha = self.alpha / post_hoc.count_simultaneous_nulls(group_count)
        return self._replace(alpha=alpha, names=names or self.names, is_strict=False)


def _get_sample_name(graphs: GraphCollection) -> str:
    """Return what an effect size is per."""
    return "unit" if graphs.summed_unit_count else "bucket" if graphs.report.arms else "graph"


def _has_equal_means(context: AnalysisContext) -> bool:
    gram = context.gram.residual
    squared_effect = compute_quadratic_forms(gram, context.design.contrasts[None])[0]
    return bool(squared_effect <= 1e-13 * gram.trace())


def _select_statistics(
    procedure: TestProcedure, requested_names: list[str], is_strict: bool
) -> list[str]:
    """Return the applicable statistics. Raise if none or, if `is_strict`, not all apply."""
    context, is_permuted = procedure.context, procedure.is_permutation_test
    types = procedure.statistic_types
    unmet = {
        name: types[name].find_unmet_requirement(context, is_permuted)
        for name in _validation.check_choices("views", requested_names or types, types)
    }
    names = procedure.filter_statistics([name for name in unmet if unmet[name] is None])
    for name in requested_names if is_strict or not names else ():
        if unmet[name]:
            raise InputError(f"views={name!r} {unmet[name]}; use the other views")
        if name not in names:
            raise InputError(
                f"two matched pairs support only the density view; got views={name!r}",
                [Hint("null", '"edges"', "if edges are independent")],
            )
    return names


def _build_view(
    result: StatisticResult, adjusted_log_pvalue: float, has_equal_means: bool, description: str
) -> View:
    log_pvalue = 0.0 if has_equal_means else adjusted_log_pvalue
    samples = result.null_samples
    return View(
        statistic=result.statistic,
        pvalue=pvalue_from_log(log_pvalue),
        log_pvalue=log_pvalue,
        unadjusted_pvalue=pvalue_from_log(0.0 if has_equal_means else result.log_pvalue),
        method=result.method,
        resample_count=result.resample_count,
        stopped_early=result.stopped_early,
        _description=description,
        _null_summary=NullSummary(
            result.null_mean,
            result.null_standard_deviation,
            None if samples is None else samples[:_MAX_NULL_SAMPLES].copy(),
        ),
    )


def _estimate_effect_sizes(procedure: TestProcedure) -> dict[str, float]:
    context = procedure.context
    effect, weight_scale = context.design.effect, context.weight_scale
    change = float(effect.estimator @ context.totals)
    is_rounding_error = abs(change) <= 1e-9 * np.abs(effect.estimator * context.totals).sum()
    sizes = {"edge_change": 0.0 if is_rounding_error else float(f"{change * weight_scale:.12g}")}
    # Autocorrelation would bias the distance upwards.
    if effect.is_replicated and not procedure.has_serial_dependence:
        distance = math.sqrt(max(frobenius.estimate_squared_distance(context, effect), 0))
        sizes["frobenius"] = distance * weight_scale
        if (
            context.design.groups
            and (scale := frobenius.estimate_squared_scale(context).estimate) > 0
        ):
            limit = frobenius.get_max_relative_distance(context)
            sizes["relative"] = min(distance / math.sqrt(scale), limit)
    return sizes


def _estimate_pairwise_distances(context: AnalysisContext) -> dict[str, dict[str, float]]:
    """Return the Frobenius distances, with NaN where a group has one graph."""
    groups = context.design.groups
    distances = {(index, index): 0.0 for index in range(len(groups))}
    for pair in post_hoc.list_group_pairs(groups):
        effect, squared = context.design.build_pairwise_effect(*pair), math.nan
        if effect.is_replicated:
            squared = max(frobenius.estimate_squared_distance(context, effect), 0)
        distances[pair] = math.sqrt(squared) * context.weight_scale
    return post_hoc.build_pairwise_table(groups, distances)
