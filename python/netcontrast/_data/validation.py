"""Checks for misinterpreted input that can only run after all graphs have been read."""

import collections
import re
from collections.abc import Callable, Sequence

from .._core import EdgeStore, LoadMetadata, ReadStatistics, VertexCounts
from .._errors import Hint, InputError
from .._io.groups import GraphSource
from .._io.options import ReadOptions
from .._output.result import pluralize
from .._types import Label
from .executor import Sharded
from .report import LoadReport

#: Matches typical column names, but not addresses, hashes or accession numbers.
_COLUMN_NAME = re.compile(r"(?:[^\W\d]|[ -])+\d?")
_IGNORE_LABELS = Hint("aligned", "False", "to compare the graphs' structure")


def check_no_matrix_directory(graphs: list[GraphSource], statistics: ReadStatistics) -> None:
    for graph, layout in zip(graphs, statistics.layouts, strict=True):
        if graph.is_directory and "matrix" in layout.lower() and layout[0].isdigit():
            raise InputError(
                f"{graph.name}: a directory is read as the parts of one edge list, but this one "
                "contains matrices",
                [Hint("folders", "'graphs'")],
                "ambiguous",
            )


def count_exclusive_vertices(
    metadata: LoadMetadata, group_ranges: tuple[range, ...], is_declared: bool
) -> tuple[int, ...]:
    """Counts the vertices that occur only in each group. Raises if the groups are disjoint."""
    if len(group_ranges) == 1:
        return (0,)
    count_a, count_b = map(metadata.count_vertices_in, group_ranges)
    union_count = metadata.count_vertices_in(range(group_ranges[-1].stop))
    if count_a and count_b and count_a + count_b == union_count and not is_declared:
        label_a, label_b = map(metadata.format_first_label, group_ranges)
        raise InputError(
            f"the two groups share no vertex label (a has {label_a}, b has {label_b}), but "
            "vertices are matched by label",
            [Hint("vertices", when="with all labels, if the labels are correct"), _IGNORE_LABELS],
        )
    return union_count - count_b, union_count - count_a


def check_aligned(is_aligned: bool) -> None:
    if not is_aligned:
        raise InputError(
            "this analysis matches vertices by label, so it requires aligned graphs; got "
            "aligned=False, which only compare, compute_descriptors and plot support",
            kind="unsupported",
        )


def check_shared_vertices_exist(vertex_counts: VertexCounts) -> None:
    if vertex_counts.unshared and not vertex_counts.total:
        raise InputError(
            f"vertices='shared' excludes all {vertex_counts.unshared:,} vertices, because no "
            "vertex is in every graph",
            [Hint("vertices", "None")],
        )


def check_common_edge_possible(
    store: Sharded[EdgeStore], statistics: ReadStatistics, graph_sets: list[list[int]]
) -> None:
    """Raises if no edge joins two shared vertices, in which case the groups differ trivially."""
    edge_counts = statistics.edge_counts
    all_have_edges = all(any(edge_counts[index] for index in indices) for indices in graph_sets)
    if all_have_edges and not any(store.map(EdgeStore.has_edge_on_shared_vertices, graph_sets)):
        raise InputError(
            "no edge could be in both groups: every edge has an endpoint that is missing from the "
            "other group, as when two disjoint sets of users rate the same items",
            [
                Hint(
                    "unit", when="with the column of users, if they were randomised to the groups"
                ),
                _IGNORE_LABELS,
            ],
        )


def check_complete_graphs_weighted(
    report: LoadReport, vertex_counts: VertexCounts, options: ReadOptions
) -> None:
    """Raises if all graphs are complete, like melted matrices, and their weights were not read."""
    pair_count = vertex_counts.ordered_pair_count if report.directed else vertex_counts.pair_count
    is_complete = pair_count > 1 and min(map(min, report.n_edges)) == pair_count
    if is_complete and report.unused_columns and not report.weighted and options.weight is None:
        raise InputError(
            "every graph lists every vertex pair, and the numeric column "
            f"{report.unused_columns[0]} was not used",
            [
                Hint("weight", when="to select the weight column"),
                Hint("weight", "False", "if the graphs are unweighted"),
            ],
            "ambiguous",
        )


def check_no_header_read_as_edge(
    store: Sharded[EdgeStore],
    metadata: LoadMetadata,
    sources: list[GraphSource],
    non_isolated_count: int,
    get_labels: Callable[[], Sequence[Label]],
) -> None:
    """Raises if a file's first row has two text labels that occur in no other edge.

    Such a row is probably a header if several files start with it, or if the labels look like
    column names and the graphs are dense enough that isolated edges are rare.
    """
    graphs_by_first_row = collections.defaultdict(list)
    for graph_index, first_row in metadata.list_possible_headers():
        graphs_by_first_row[first_row].append(graph_index)
    isolated_edges_are_rare = (
        bool(graphs_by_first_row)
        and sum(metadata.read_statistics.edge_counts) >= non_isolated_count
    )
    candidates = {
        first_row: graph_indices
        for first_row, graph_indices in graphs_by_first_row.items()
        if len(graph_indices) > 1
        or (isolated_edges_are_rare and all(map(_COLUMN_NAME.fullmatch, first_row)))
    }
    if not candidates:
        return
    candidate_labels = {label for first_row in candidates for label in first_row}
    vertex_indices = {
        label: index for index, label in enumerate(get_labels()) if label in candidate_labels
    }
    shard_degrees = store.map(EdgeStore.count_incident_edges, list(vertex_indices.values()))
    degrees = dict(zip(vertex_indices, map(sum, zip(*shard_degrees, strict=True)), strict=True))
    for (source, target), graph_indices in candidates.items():
        if degrees.get(source) == degrees.get(target) == len(graph_indices):
            raise InputError(
                f"{sources[graph_indices[0]].name}: the first row of "
                f"{pluralize(len(graph_indices), 'graph')} has the labels {source!r} and "
                f"{target!r}, which occur in no other edge",
                [
                    Hint("header", "True", "if it is a header"),
                    Hint("header", "False", "if it is an edge"),
                ],
                "ambiguous",
            )
