"""Selects some of the loaded graphs, without reading them again."""

import dataclasses
from typing import Any

import numpy as np

from .. import _core
from .._errors import InputError
from .executor import Sharded
from .reader import LoadResult, count_vertices, index_groups


class GraphIndexError(InputError, IndexError):
    """An index is out of range. As an `IndexError`, it also ends an iteration."""


def parse_index(index: Any, graph_count: int) -> list[int]:
    """Converts a position, a slice, a sequence of positions or a mask to positions."""
    positions = np.arange(graph_count)
    if isinstance(index, slice):
        positions = positions[index]
    else:
        selector = np.atleast_1d(index)
        if selector.ndim > 1 or (selector.size and selector.dtype.kind not in "biu"):
            raise InputError(
                "the index must be a position, a slice, a sequence of positions or a boolean mask "
                f"without missing values; got {selector.dtype} values of shape {selector.shape}"
            )
        if selector.dtype.kind == "b" and len(selector) != graph_count:
            raise GraphIndexError(
                f"a mask must have one value for each of the {graph_count:,} graphs; "
                f"got {len(selector):,}"
            )
        invalid = selector[(selector >= graph_count) | (selector < -graph_count)]
        if invalid.size and selector.dtype.kind != "b":
            raise GraphIndexError(
                f"a position must be from {-graph_count} to {graph_count - 1}; got {invalid[0]}"
            )
        positions = positions[selector] if selector.size else positions[:0]
    if not 0 < len(positions) <= _core.MAX_GRAPHS:
        raise InputError(
            f"the index must select 1 to {_core.MAX_GRAPHS:,} graphs; got {len(positions):,}"
        )
    return positions.tolist()


def count_group_sizes(result: LoadResult, indices: list[int]) -> list[int]:
    """Keeps two groups if `indices` has graphs of the first, followed by graphs of the second."""
    is_second = [index >= result.group_ranges[0].stop for index in indices]
    if is_second != sorted(is_second) or len(set(is_second)) == 1:
        return [len(indices)]
    return [is_second.count(False), is_second.count(True)]


def select_graphs(result: LoadResult, indices: list[int], group_sizes: list[int]) -> LoadResult:
    """Returns a copy of the graphs `indices`, on the same vertices."""
    resources = result.resources
    if not Sharded(result.executor).is_local:
        # The spill directory is that of the workers.
        resources = dataclasses.replace(resources, spill_dir=None)
    context = resources.create_context()
    metadata = result.metadata.select_graphs(context, indices)
    executor = result.executor.select_graphs(context, indices, metadata)
    # Kernels index the non-isolated vertices and scale by the largest weight. Both may change.
    summaries = Sharded[_core.EdgeStore](executor).map(_core.EdgeStore.summarize_edges)
    metadata = metadata.apply_filter_summaries(summaries, result.directed)
    executor = executor.select_graphs(context, list(range(len(indices))), metadata)
    group_ranges, _ = index_groups(group_sizes)
    union_count = metadata.count_vertices_in(range(len(indices)))
    return dataclasses.replace(
        result,
        executor=executor,
        metadata=metadata,
        vertex_counts=count_vertices(metadata, result.options),
        group_ranges=group_ranges,
        sources=[result.sources[index] for index in indices],
        keys=[result.keys[index] for index in indices],
        exclusive_vertex_counts=tuple(
            (union_count - metadata.count_vertices_in(group))
            * (result.options.aligned is not False)
            for group in reversed(group_ranges)
        ),
    )
