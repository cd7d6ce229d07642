"""The two graphs of a diff, with their edge counts by type and kind of change."""

import dataclasses
import functools
from typing import Any

import numpy as np

from .. import _core
from .._data import weight_checks
from .._data.collection import GraphCollection
from .._data.executor import Sharded
from .._data.reader import LoadResult
from .._data.report import LoadReport, PerGraphCounts
from .._errors import Hint, InputError
from .._io.sources import LabelColumn
from .._output.result import escape_unprintable, pluralize
from .._types import IntArray, Label

#: The columns of the core's count matrices.
CHANGES = ("removed", "added", "changed", "unchanged")


def count_old_and_new_edges(counts: IntArray) -> tuple[IntArray, IntArray]:
    """Returns the old and the new edge count of each row of a count matrix."""
    removed, added, changed, unchanged = counts.T
    return removed + changed + unchanged, added + changed + unchanged


class GraphPair(GraphCollection):
    """An old and a new graph. If edges have types, each is stored as one graph per type."""

    def __init__(self, load_result: LoadResult, is_typed: bool = False) -> None:
        #: The edge types of both graphs, sorted like vertex labels.
        self.edge_types: list[Label] | None = None
        self._type_indices = ([0], [0])
        if is_typed:
            type_ids = [name for name in load_result.graph_ids if name is not None]
            self.edge_types = sorted(set(type_ids), key=lambda name: (isinstance(name, str), name))
            index_by_type = {name: index for index, name in enumerate(self.edge_types)}
            indices, old_count = (
                [index_by_type[name] for name in type_ids],
                len(load_result.group_ranges[0]),
            )
            self._type_indices = (indices[:old_count], indices[old_count:])
        else:
            _check_two_graphs(list(map(len, load_result.group_ranges)))
        super().__init__(load_result)

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphPair, (self._load_result, self.edge_types is not None)

    @property
    def context(self) -> _core.Context:
        return self._create_context()

    @property
    def kernel(self) -> Sharded[_core.EdgeDiff]:
        return self._store.map_lazily(_core.EdgeDiff, *self._type_indices)

    @functools.cached_property
    def counts(self) -> IntArray:
        """The number of edges, with one row per type and one column per element of `CHANGES`."""
        counts = self.kernel.map_sum(_core.EdgeDiff.count_by_type)
        return counts.astype(np.int64).reshape(-1, len(CHANGES))

    def export_labels(self) -> LabelColumn:
        """Returns the label of each vertex index, as one array of integers or of strings."""
        return _core.export_labels(self._create_context(), self._metadata)

    def _check_weights(self, max_abs_weight: float) -> None:
        # Weights are only tested for equality, so their range does not matter.
        sources, options = self._load_result.sources, self._load_result.options
        weight_checks.check_all_graphs_weighted(sources, self._metadata.read_statistics, options)

    @functools.cached_property
    def _edge_and_distinct_graph_counts(self) -> tuple[IntArray, int]:
        # The diff implies the edge counts, which saves a pass over the edges.
        sides = zip(count_old_and_new_edges(self.counts), self._type_indices, strict=True)
        return np.concatenate([counts[indices] for counts, indices in sides]), self.graph_count

    def _count_zero_rows(self) -> list[int]:
        return [0] * self.graph_count

    def _build_report(self, identical_count: int) -> LoadReport:
        """Returns the report, with the graphs of all edge types combined on each side."""
        report, types = super()._build_report(identical_count), self.edge_types
        if types is None:
            return report
        counts: dict[str, Any] = {
            field.name: tuple((sum(side),) for side in getattr(report, field.name))
            for field in dataclasses.fields(report)
            if field.type is PerGraphCounts
        }
        # A side with no rows has no graphs, and so no source or layout.
        sources = tuple(
            (names[0].removesuffix(f"[{escape_unprintable(types[indices[0]])}]") if names else "",)
            for names, indices in zip(report.sources, self._type_indices, strict=True)
        )
        layouts = tuple(
            (side[0].replace(", graph_id ", ", edge_type ") if side else "",)
            for side in report.columns
        )
        return dataclasses.replace(report, sources=sources, columns=layouts, **counts)


def _check_two_graphs(group_sizes: list[int]) -> None:
    if group_sizes == [1, 1] or group_sizes == [2]:
        return
    if len(group_sizes) == 1:
        raise InputError(
            f"without new, old must hold exactly 2 graphs; got {pluralize(group_sizes[0], 'graph')}"
        )
    raise InputError(
        f"old and new must be one graph each; got {group_sizes[0]:,} and {group_sizes[1]:,} graphs",
        [Hint("folders", "'parts'", "with a directory, if its files are parts of one graph")],
    )
