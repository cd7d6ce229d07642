"""The parts of `compare` that concern descriptors: their context, table and text."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._data import GraphCollection
from .._design import DesignMatrix
from .._errors import Hint, InputError
from .._features import AnalysisContext
from .._features.descriptors import DESCRIPTOR_FAMILIES, DescriptorContext
from .._output.result import OutputBlock
from .._procedures import TestProcedure
from .._procedures.descriptor_selection import choose_descriptor_resample_count
from .._procedures.permutation_test import PermutationTest
from .._procedures.vertex_sampling import VertexSamplingTest
from .._statistics.descriptors import compute_squared_projections
from .._types import FloatArray, IntArray

if TYPE_CHECKING:
    from .context import Study

#: The number of descriptors that a printed result or a plot shows.
_MAX_SHOWN_COUNT = 10
#: From this median density, the presence of a weighted edge carries no information.
_MAX_WEIGHTED_DENSITY = 0.95
_SUBGRAPH_RATIO_NAMES = {
    "density": "edge_density",
    "wedge": "wedge_ratio",
    "triangle": "triangle_ratio",
    "path": "path_ratio",
}


class DescriptorPoints(NamedTuple):
    """The data of the plot."""

    #: One row per row of the table, and one column per observation.
    values: FloatArray
    group_indices: IntArray
    group_names: tuple[str, ...]


class DescriptorSummary(NamedTuple):
    table: dict[str, list[Any]]
    points: DescriptorPoints | None = None
    notes: tuple[str, ...] = ()


def build_comparison_context(study: Study, view_names: Sequence[str]) -> AnalysisContext:
    """Return a context that has the descriptors that `view_names` need, if they need any."""
    graphs = study.graphs
    if graphs.aligned and "structure" not in view_names:
        return study.build_context()
    _check_thresholded(graphs)
    families = [name for name in DESCRIPTOR_FAMILIES if name in view_names and not graphs.aligned]
    return DescriptorContext(
        graphs, study.design, study.resampling_seed, families or list(DESCRIPTOR_FAMILIES)
    )


def _discards_weights(graphs: GraphCollection) -> bool:
    options = graphs.options
    return bool(graphs.report.weights) and not (
        options.filters_by_weight or options.weight is False
    )


def _check_thresholded(graphs: GraphCollection) -> None:
    if not _discards_weights(graphs):
        return
    vertex_counts = np.array(graphs.count_vertices_by_graph(), np.float64)
    pair_counts = vertex_counts * (vertex_counts - 1) / (2 - graphs.directed)
    density = float(np.median(graphs.edge_counts / pair_counts.clip(1)))
    if density >= _MAX_WEIGHTED_DENSITY:
        raise InputError(
            f"descriptors ignore weights, but {density:.0%} of the vertex pairs have a nonzero one",
            [
                Hint("threshold", when="to keep the heavy edges"),
                Hint("density"),
                Hint("weight", "False", "to keep all"),
            ],
            "ambiguous",
        )


def summarize_descriptors(
    procedure: TestProcedure, view_pvalues: Mapping[str, float]
) -> DescriptorSummary:
    context = procedure.context
    if isinstance(procedure, VertexSamplingTest):
        return _summarize_subgraph_ratios(procedure, view_pvalues)
    if not isinstance(context, DescriptorContext):
        return DescriptorSummary({})
    descriptors, graphs = context.descriptors, context.graphs

    def compute_scores(contrasts: FloatArray) -> FloatArray:
        return compute_squared_projections(descriptors.residuals, contrasts)

    pvalues = np.full(len(descriptors.names), math.nan)
    if isinstance(procedure, PermutationTest):
        count = procedure.n_resamples or choose_descriptor_resample_count(context, procedure.alpha)
        # A descriptor is significant only if its view is, which keeps one family-wise error rate.
        gate = view_pvalues["structure"] if graphs.aligned else min(view_pvalues.values())
        pvalues = np.maximum(procedure.adjust_by_maximum(compute_scores, count), gate)
    order = np.argsort(-compute_scores(context.design.contrasts[None])[0].round(12), kind="stable")
    names, families = (
        np.take(each, order).tolist() for each in (descriptors.names, descriptors.families)
    )
    values = descriptors.values[order]
    is_reduced = graphs.aligned and (graphs.directed or graphs.report.weighted)
    return DescriptorSummary(
        _build_table(context.design, names, families, values, pvalues[order]),
        DescriptorPoints(values, *_assign_plot_groups(context.design)),
        ("The structure view reduces each graph to its simple undirected graph.",) * is_reduced,
    )


def _summarize_subgraph_ratios(
    procedure: VertexSamplingTest, view_pvalues: Mapping[str, float]
) -> DescriptorSummary:
    families = sorted(view_pvalues, key=view_pvalues.__getitem__)
    ratios = np.exp([each["statistics"] for each in procedure.jackknives]).T
    table = _build_table(
        procedure.context.design,
        [_SUBGRAPH_RATIO_NAMES[family] for family in families],
        families,
        ratios[[list(procedure.statistic_types).index(family) for family in families]],
        np.array([view_pvalues[family] for family in families]),
    )
    return DescriptorSummary(table)


def _build_table(
    design: DesignMatrix,
    names: list[str],
    families: list[str],
    values: FloatArray,
    pvalues: FloatArray,
) -> dict[str, list[Any]]:
    """`values` has one row per descriptor and one column per observation."""
    means = {name: values @ weights for name, weights in design.summary_weights.items()}
    differences = (values - values[:, :1]) @ design.effect.estimator
    indices = (differences < 0).astype(np.intp) * (design.contrast_count == 1)
    if design.contrast_count > 1 and len(means) > 1:
        differences = np.ptp(list(means.values()), axis=0)
    if len(design.groups) > 2:
        indices = np.argmax(list(means.values()), axis=0)
    is_zero = np.abs(differences) <= 1e-12 * np.abs(values).max(axis=1)
    labels = [*design.by.direction_labels, "neither"]
    return {
        "descriptor": names,
        "family": families,
        **{name: column.tolist() for name, column in means.items()},
        "difference": np.where(is_zero, 0, differences).tolist(),
        "direction": [labels[index] for index in np.where(is_zero, -1, indices)],
        "pvalue": pvalues.tolist(),
    }


def _assign_plot_groups(design: DesignMatrix) -> tuple[IntArray, tuple[str, ...]]:
    """Return the groups or, for a trend or an interaction, the two signs of the contrast."""
    if design.groups:
        return design.by.values, design.groups
    names = tuple(f"{design.by.name} {side} its fitted mean" for side in ("above", "below"))
    return (design.contrasts[0] < 0).astype(np.int64), names


def count_shown_descriptors(table: Mapping[str, list[Any]], alpha: float) -> int:
    """Count the leading rows to show: the significant ones, or else the three strongest."""
    significant_count = sum(pvalue <= alpha for pvalue in table["pvalue"])
    return min(significant_count or 3, _MAX_SHOWN_COUNT, len(table["pvalue"]))


def format_descriptor_table(table: Mapping[str, list[Any]], alpha: float) -> list[OutputBlock]:
    significant_count = sum(pvalue <= alpha for pvalue in table["pvalue"])
    rows = list(zip(*table.values(), strict=True))[: count_shown_descriptors(table, alpha)]
    title = "No single descriptor is significant. The strongest:"
    if significant_count:
        title = f"Significant descriptors ({significant_count} of {len(table['pvalue'])}):"
    cells: list[Sequence[object]] = [
        [f"{cell:.3g}" if isinstance(cell, float) else cell for cell in row] for row in rows
    ]
    return [title, [[*list(table)[:-1], "adjusted p"], *cells]]
