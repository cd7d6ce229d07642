"""`locate`: validates its arguments, runs the localization and builds the result."""

import math
from collections.abc import Iterable
from typing import Any, Literal, Unpack

import numpy as np

from ... import _validation
from ..._data import Data
from ..._design import CovariateModel
from ..._errors import Hint, InputError
from ..._features import AnalysisContext, eigen
from ..._io.options import LoadOptions
from ..._localization import LocalizationOptions, LocalizationResult, ScoreType
from ..._localization.options import BLOCKS, PAIRS, list_vertex_score_types
from ..._output.deferred import Deferred
from ..._procedures import NullName, TestProcedure, check_null_arguments, select_procedure
from ..._procedures.selection import describe_unmodeled_order
from ..._resources import log_phase
from ..._types import FloatArray, GraphInput, RngLike
from .. import memory, methods
from ..context import load_study
from ..design_arguments import DesignSpec
from . import tables
from .communities import CommunitiesArgument, CommunityPartition, parse_communities
from .estimates import NumericColumns
from .pair_values import fetch_pair_values
from .result import UNIT_KINDS, Component, Locations, ResultColumns, UnitKind, UnitTables

_ALTERNATIVE_SIGNS = {"two-sided": 0, "greater": 1, "less": -1}
#: Up to this many pairs, `table` lists all of them even if `places=` does not name pairs.
_MAX_DEFAULT_PAIR_ROWS = 500_000
#: Below this many distinct edges, the loadings are computed at once, and get three times the
#: Lanczos iterations.
_MAX_PRECISE_LOADING_EDGES = 500_000
_EXTRA_SUMMARY_COLUMNS = {
    "vertices": ["degree_difference", "evidence"],
    "pairs": [],
    "blocks": ["edge_difference"],
}


@log_phase("locate")
def locate(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    by: Any = None,
    covariates: Any = None,
    subjects: Any = None,
    clusters: Any = None,
    paired: bool = False,
    covariate_model: CovariateModel = "spline",
    places: UnitKind | Iterable[UnitKind] | None = None,
    communities: CommunitiesArgument | None = None,
    cluster_threshold: float | None = None,
    alternative: Literal["two-sided", "greater", "less"] = "two-sided",
    control: Literal["fwer", "fdr"] = "fwer",
    alpha: float = 0.05,
    null: NullName = "auto",
    n_resamples: int | None = None,
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> Locations:
    """Find the vertices, pairs, blocks and connected sets of pairs that differ significantly.

    Parameters
    ----------
    a, b, by, covariates, subjects, clusters, paired, covariate_model, null, n_resamples, rng
        As in `compare`.
    places : str or iterable of str, optional
        The unit kinds to test, which share `alpha`: any of `"vertices"`, `"pairs"`, `"blocks"` and
        `"components"`. The default is vertices and pairs, plus blocks with `communities`, and
        components with `cluster_threshold`.
    communities : mapping or iterable, optional
        A mapping from vertex to community, or one community per vertex. A sequence follows the
        order of `vertices=` if that lists labels, and otherwise of `Data.labels`. Unassigned
        vertices are in no block.
    cluster_threshold : float, optional
        Pairs whose `t`, or `F` for several groups, exceeds this value form components. By default
        components are threshold-free. Components always use a permutation test.
    alternative : {"two-sided", "greater", "less"}
        `"greater"` tests only for larger values in the first group, or for a positive trend or
        interaction.
    control : {"fwer", "fdr"}
        Whether `alpha` is the family-wise error rate or the false discovery rate. Components
        always have family-wise control.
    alpha : float
        The error rate over all unit kinds together.
    **options
        Passed to `load`.

    Returns
    -------
    Locations
        The significant units, and a table of all units.

    References
    ----------
    Zalesky, Fornito and Bullmore, "Network-based statistic: identifying differences in brain
    networks", NeuroImage, 2010.

    Baggio and others, "Statistical inference in brain graphs using threshold-free network-based
    statistics", Human Brain Mapping, 2018.

    Examples
    --------
    >>> import netcontrast as nc
    >>> ring = [(i, (i + 1) % 100) for i in range(100)]
    >>> result = nc.locate(ring, ring + [(7, i) for i in range(20, 60)], null="edges")
    >>> result.vertices, result.vertex_table["direction"]
    ((7,), ['more in b'])
    """
    alpha = _validation.check_fraction("alpha", alpha)
    n_resamples = check_null_arguments(null, n_resamples)
    _validation.check_choice("alternative", alternative, _ALTERNATIVE_SIGNS)
    _validation.check_choice("control", control, ("fwer", "fdr"))
    if cluster_threshold is not None:
        cluster_threshold = _validation.check_non_negative("cluster_threshold", cluster_threshold)
    kinds = _parse_places(places, communities is not None, cluster_threshold)
    sign, spec = (
        _ALTERNATIVE_SIGNS[alternative],
        DesignSpec(by, covariates, subjects, paired, covariate_model, clusters),
    )
    study = load_study(a, b, spec, rng, options)
    context, design = study.build_context(one_sided=bool(sign)), study.design
    if sign and design.contrast_count > 1:
        raise InputError(
            f"alternative={alternative!r} requires two groups or a trend; got "
            + (f"{len(design.groups)} groups" if design.groups else design.model_description),
            [Hint("alternative", '"two-sided"')],
        )
    if "components" in kinds:
        _check_components_testable(context, null)
    partition = None if communities is None else parse_communities(context.graphs, communities)

    vertex_types = list_vertex_score_types(design.contrast_count, bool(sign))
    other_types: tuple[ScoreType, ...] = (PAIRS, BLOCKS)
    requests_all_pairs = places is not None and (
        "pairs" in kinds or ("components" in kinds and cluster_threshold is None)
    )
    localization = LocalizationOptions(
        score_types=(
            *(vertex_types if "vertices" in kinds else ()),
            *(score_type for score_type in other_types if score_type in kinds),
        ),
        alpha=alpha,
        communities=partition and partition.indices,
        tests_components="components" in kinds,
        cluster_threshold=cluster_threshold,
        sign=sign,
        controls_fdr=control == "fdr",
        lists_all_pairs=requests_all_pairs or context.max_entry_count <= _MAX_DEFAULT_PAIR_ROWS,
    )
    peak_bytes = memory.estimate_locate_bytes(context, localization)
    with memory.report_peak_memory_requirement(context.views, peak_bytes):
        # Fail before resampling if the result would not fit.
        table_bytes = memory.estimate_unit_table_bytes(context, localization)
        context.views.check_memory("the result tables", table_bytes)
        procedure = select_procedure(context, null, alpha, n_resamples, units=localization)
        result = procedure.localize(localization)
        loadings = Deferred(lambda: _compute_loadings(context) if "vertices" in kinds else {})
        # A cluster may be closed by the time that the loadings are used.
        if context.max_entry_count < _MAX_PRECISE_LOADING_EDGES or not context.views.is_local:
            loadings.get_value()
        unit_tables = _build_tables(procedure, result, localization, partition)
    vertex_table, pair_table, block_table = (
        _summarize_significant_units(unit_tables, kind, alpha if kind in kinds else -1)
        for kind in UNIT_KINDS[:3]
    )
    is_tested = procedure.reference != "none"
    # The diagnostic is not worth a pass over the edges of its own.
    order_notes = describe_unmodeled_order(procedure) if context.graphs.has_inner_products else []
    is_conclusive = result.min_pvalue <= alpha and (
        kinds != ("pairs",) or result.min_pair_pvalue <= alpha
    )
    return Locations(
        vertices=tuple(vertex_table["vertex"]),
        pairs=tuple(zip(pair_table["source"], pair_table["target"], strict=True)),
        blocks=tuple(zip(block_table["source"], block_table["target"], strict=True)),
        components=_list_components(unit_tables, alpha) if "components" in kinds else (),
        vertex_table=vertex_table,
        pair_table=pair_table,
        block_table=block_table,
        _loadings=loadings,
        places=kinds,
        alpha=alpha,
        control=control,
        conclusive=is_conclusive,
        least_pvalue=result.min_pvalue,
        resample_count=result.resample_count,
        null=procedure.null_name,
        reason=f"{procedure.reason} P-values from {result.method}."
        if is_tested
        else procedure.reason,
        reference=procedure.reference,
        exact=procedure.is_exact,
        model=design.model_description,
        groups=design.groups,
        _communities=partition.assignments if partition else {},
        _tables=unit_tables,
        _methods=methods.format_paragraph(
            study,
            methods.describe_procedure(procedure),
            methods.describe_localization(procedure, kinds, localization, result),
        ),
        **study.get_result_fields(
            *(_describe_unattainable_alpha(result, localization) if is_tested else ()),
            *order_notes,
            *(partition.notes if partition else ()),
        ),
    )


def _parse_places(
    places: Any, has_communities: bool, cluster_threshold: float | None
) -> tuple[UnitKind, ...]:
    has_threshold = cluster_threshold is not None
    if places is None:
        kinds = (
            ["vertices", "pairs"] + ["blocks"] * has_communities + ["components"] * has_threshold
        )
    else:
        is_sequence = isinstance(places, Iterable) and not isinstance(places, str)
        kinds = list(places) if is_sequence else [places]
    for kind in kinds or [places]:
        _validation.check_choice("each item of places", kind, UNIT_KINDS)
    if "blocks" in kinds and not has_communities:
        raise InputError("places='blocks' requires communities; got None", [Hint("communities")])
    if has_threshold and "components" not in kinds:
        raise InputError(
            f"cluster_threshold={cluster_threshold:g} requires 'components' in places; got {kinds}",
            [Hint("places", '"components"')],
        )
    return tuple(kind for kind in UNIT_KINDS if kind in kinds)


def _check_components_testable(context: AnalysisContext, null: NullName) -> None:
    """Components have no edge null, so they require resamples of whole graphs."""
    design = context.design
    if null == "edges":
        raise InputError("places='components' requires a permutation test; got null='edges'")
    if design.residual_df < 1:
        raise InputError(
            "places='components' requires a permutation test with at least 1 residual degree of "
            f"freedom; got 0 with {design.model_description}"
        )


def _describe_unattainable_alpha(
    result: LocalizationResult, options: LocalizationOptions
) -> list[str]:
    if result.min_pvalue > options.alpha:
        return [
            "Nothing can be significant with so few graphs or resamples: the smallest attainable "
            f"p-value is {result.min_pvalue:.2g}."
        ]
    if PAIRS in options.score_types and result.min_pair_pvalue > options.alpha:
        return [
            "No pair can be significant at this sample size: a pair that separates the groups "
            f"perfectly has an adjusted p-value of {result.min_pair_pvalue:.2g}."
        ]
    return []


def _build_tables(
    procedure: TestProcedure,
    result: LocalizationResult,
    options: LocalizationOptions,
    partition: CommunityPartition | None,
) -> UnitTables:
    context, graphs, isolated_labels = procedure.context, procedure.context.graphs, []
    columns: dict[UnitKind, NumericColumns] = {}
    if options.vertex_score_types:
        columns["vertices"] = tables.build_vertex_table(context, result, options)
        has_edge = graphs.scatter_to_all_vertices(np.ones(graphs.non_isolated_count, bool))
        labels = (graphs.labels[index] for index in np.flatnonzero(~has_edge).tolist())
        isolated_labels = [label for label in labels if label is not None]
    if result.pairs:
        columns["pairs"] = tables.build_pair_table(context, result)
    if partition and BLOCKS in options.score_types:
        columns["blocks"] = tables.build_block_table(context, result, partition.indices)
    if result.components:
        columns["components"] = tables.build_component_table(
            context.design, result.components, columns["pairs"]
        )
    constants = {"df": context.design.error_df}
    if procedure.has_serial_dependence:
        constants["std_error"] = math.nan
    if options.sign and result.margins:
        constants["ci_high" if options.sign > 0 else "ci_low"] = options.sign * math.inf
    pair_values = None
    if PAIRS in options.score_types and result.pairs:
        pvalues = columns["pairs"]["pvalue"]
        # Without a significant pair, only small graphs are worth another pass over the edges.
        is_small = context.max_entry_count <= _MAX_DEFAULT_PAIR_ROWS
        count = int(np.sum(pvalues <= options.alpha)) or len(pvalues) * is_small
        pair_values = fetch_pair_values(context, columns["pairs"], count) if count else None
    return UnitTables(
        columns=columns,
        labels=graphs.non_isolated_labels,
        isolated_labels=isolated_labels,
        communities=partition.names if partition else [],
        score_types=options.vertex_score_types,
        by=context.design.by,
        has_all_pairs=options.lists_all_pairs,
        constants=constants,
        pair_values=pair_values,
    )


def _summarize_significant_units(
    unit_tables: UnitTables, kind: UnitKind, alpha: float
) -> ResultColumns:
    """Return the summary columns of the significant units of one `kind`."""
    label_columns = ["vertex"] if kind == "vertices" else ["source", "target"]
    names = [*label_columns, "direction", *_EXTRA_SUMMARY_COLUMNS[kind], "score", "pvalue"]
    if kind not in unit_tables.columns:
        return {name: [] for name in names}
    table = unit_tables.to_labelled_columns(kind, unit_tables.count_significant_units(kind, alpha))
    differences = [float(f"{difference:.9g}") for difference in table["difference"]]
    if kind != "vertices":
        table["score"] = list(map(math.copysign, table["score"], differences, strict=True))
    table["degree_difference"] = table["edge_difference"] = differences
    return {name: table[name] for name in names}


def _list_components(unit_tables: UnitTables, alpha: float) -> tuple[Component, ...]:
    pair_table, labels, components = unit_tables.columns["pairs"], unit_tables.labels, []
    for index in range(unit_tables.count_significant_units("components", alpha)):
        is_member = pair_table["component"] == index
        endpoints = np.column_stack([pair_table[name][is_member] for name in ("source", "target")])
        pairs = tuple(
            (labels[source], labels[target]) for source, target in sorted(endpoints.tolist())
        )
        vertices = tuple(labels[vertex] for vertex in np.unique(endpoints).tolist())
        pvalue = float(unit_tables.columns["components"]["pvalue"][index])
        components.append(Component(pairs, vertices, pvalue))
    return tuple(components)


def _compute_loadings(context: AnalysisContext) -> ResultColumns:
    """Return the spectral statistic's leading eigenvector, with its largest entry positive."""
    design, graphs = context.design, context.graphs
    vector: FloatArray = np.zeros(context.matrix_dimension)
    degrees = context.compute_regularized_degrees()
    eigenpairs = eigen.compute_extreme_eigenpairs(
        context.views,
        design.to_sample_coefficients(design.contrasts[0]),
        degrees,
        dominant_only=True,
        iteration_factor=3 if context.max_entry_count < _MAX_PRECISE_LOADING_EDGES else 1,
    )
    if eigenpairs:
        vector = eigenpairs[0].vector * np.sqrt(degrees)
        vector /= math.copysign(math.sqrt(np.square(vector).sum()), vector[np.abs(vector).argmax()])
    names = ("out_loading", "in_loading") if graphs.directed else ("loading",)
    columns = zip(names, vector.reshape(len(names), -1), strict=True)
    return {"vertex": graphs.labels} | {
        name: graphs.scatter_to_all_vertices(column) for name, column in columns
    }
