"""Converts a localization result to numeric tables, each sorted by significance."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..._design import DesignMatrix
from ..._features import AnalysisContext
from ..._localization import LocalizationOptions, LocalizationResult, UnitScores
from ..._localization.options import BLOCKS, DEGREE, PAIRS
from ..._localization.results import ComponentScores
from ..._types import BoolArray
from . import estimates
from .estimates import NumericColumns

if TYPE_CHECKING:
    from ..._core import Communities


def _estimate_aggregates(
    context: AnalysisContext, result: LocalizationResult, communities: Communities | None
) -> NumericColumns:
    """Return the estimates of the vertices or, with `communities`, of the blocks."""
    design, fitter, covariances = context.design, context.fitter, None
    margins = result.margins.get(BLOCKS if communities else DEGREE)
    if margins is not None and not communities:
        # A directed vertex's total is the sum of two rows, each with its own interval.
        margins = margins.reshape(context.directions_per_pair, -1).sum(axis=0)
    if design.has_declared_clusters:
        values = fitter.iterate_values(communities)
        covariances = estimates.estimate_cluster_covariances(design, values)
    fits = fitter.fit_blocks(communities) if communities else fitter.fit_vertices()
    return estimates.build_estimate_columns(context, fits, covariances, margins)


def _build_score_columns(scores: UnitScores) -> NumericColumns:
    return dict(zip(("score", "raw_pvalue", "pvalue"), scores, strict=True))


def _sort_by_significance(columns: NumericColumns, mask: BoolArray | None = None) -> NumericColumns:
    order = np.lexsort((-columns["score"], columns["pvalue"]))
    order = order if mask is None else order[mask[order]]
    return {name: column[order] for name, column in columns.items()}


def build_vertex_table(
    context: AnalysisContext, result: LocalizationResult, options: LocalizationOptions
) -> NumericColumns:
    """Each vertex takes the most significant score of its matrix rows."""
    vertex_count, direction_count = context.graphs.non_isolated_count, context.directions_per_pair
    score_types = [each for each in options.vertex_score_types if each in result.scores]
    best = UnitScores(np.zeros(vertex_count), np.ones(vertex_count), np.ones(vertex_count))
    evidence = np.zeros(vertex_count, np.int8)
    for score_type in score_types:
        for direction in range(direction_count):
            rows = slice(direction * vertex_count, (direction + 1) * vertex_count)
            scores, raw, adjusted = (column[rows] for column in result.scores[score_type])
            is_better = (adjusted < best.adjusted_pvalues) | (
                (adjusted == best.adjusted_pvalues) & (scores > best.scores)
            )
            evidence[is_better] = options.vertex_score_types.index(score_type)
            best.scores[is_better] = scores[is_better]
            best.adjusted_pvalues[is_better] = adjusted[is_better]
            bonferroni = raw * len(score_types) * direction_count
            np.minimum(best.raw_pvalues, bonferroni, out=best.raw_pvalues)
    np.minimum(best.raw_pvalues, best.adjusted_pvalues, out=best.raw_pvalues)
    columns: NumericColumns = {"vertex": np.arange(vertex_count, dtype=np.uint32)}
    columns |= _estimate_aggregates(context, result, None)
    return _sort_by_significance(columns | {"evidence": evidence} | _build_score_columns(best))


def build_pair_table(context: AnalysisContext, result: LocalizationResult) -> NumericColumns:
    """If only components were tested, each pair takes its component's p-values."""
    assert result.pairs is not None
    columns: NumericColumns = {"source": result.pairs.sources, "target": result.pairs.targets}
    covariances, margins = None, result.margins.get(PAIRS)
    if context.design.has_declared_clusters:
        covariances = estimates.estimate_pair_covariances(context, result.pairs)
    columns |= estimates.build_estimate_columns(context, result.pairs.fits, covariances, margins)
    pair_scores = result.scores.get(PAIRS)
    if components := result.components:
        # The label -1 of a pair in no component selects the appended default.
        labels = components.pair_components
        columns["component"] = np.append(np.argsort(_order_components(components)), -1)[labels]
        with_defaults = zip(components.by_component, (0.0, 1.0, 1.0), strict=True)
        component_scores = components.by_pair or UnitScores(
            *(np.append(column, default)[labels] for column, default in with_defaults)
        )
        columns["component_score"] = component_scores.scores
        columns["component_pvalue"] = component_scores.adjusted_pvalues
        pair_scores = pair_scores or component_scores
    assert pair_scores is not None
    return _sort_by_significance(columns | _build_score_columns(pair_scores))


def build_block_table(
    context: AnalysisContext, result: LocalizationResult, communities: Communities
) -> NumericColumns:
    source, target = np.divmod(np.arange(communities["count"] ** 2), max(communities["count"], 1))
    columns: NumericColumns = {"source": source, "target": target}
    columns |= _estimate_aggregates(context, result, communities)
    columns |= _build_score_columns(result.scores[BLOCKS])
    return _sort_by_significance(columns, (source <= target) | context.graphs.directed)


def _order_components(components: ComponentScores) -> NDArray[np.intp]:
    return np.lexsort((-components.by_component.scores, components.by_component.adjusted_pvalues))


def build_component_table(
    design: DesignMatrix, components: ComponentScores, pair_table: NumericColumns
) -> NumericColumns:
    """Means and differences are averages over pairs, and the statistic is the most extreme one."""
    order, is_member = _order_components(components), pair_table["component"] >= 0
    labels, component_count = pair_table["component"][is_member], len(order)
    pair_counts = np.bincount(labels, minlength=component_count)
    vertex_keys = np.unique(
        [labels << 32 | pair_table[endpoint][is_member] for endpoint in ("source", "target")]
    )
    columns: NumericColumns = {
        "component": np.arange(component_count),
        "pairs": pair_counts,
        "vertices": np.bincount(vertex_keys >> 32, minlength=component_count),
    }
    for name, column in pair_table.items():
        if name.startswith(("mean", "slope_", "coefficient_", "difference")):
            columns[name] = np.bincount(labels, column[is_member], component_count) / pair_counts
    statistic_name = estimates.get_statistic_name(design)
    statistics = pair_table[statistic_name][is_member]
    most_extreme = np.lexsort((np.abs(statistics), labels))[np.cumsum(pair_counts) - 1]
    columns[statistic_name] = statistics[most_extreme]
    score_columns = _build_score_columns(components.by_component)
    return columns | {name: column[order] for name, column in score_columns.items()}
