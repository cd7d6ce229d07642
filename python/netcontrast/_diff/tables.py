"""Computes the tables of a diff in batches, within the memory limit."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.run import align_array
from .._io.columns import to_labels
from .._types import FloatArray, IntArray
from .columns import Batch, take_labels
from .graph_pair import CHANGES, GraphPair, count_old_and_new_edges

type TableKind = Literal["added", "removed", "changed", "vertices", "edge_types"]
EDGE_TABLE_KINDS: tuple[TableKind, ...] = ("added", "removed", "changed")
TABLE_KINDS: tuple[TableKind, ...] = (*EDGE_TABLE_KINDS, "vertices", "edge_types")

#: The rows that are converted at once. Each batch is a row group in Parquet.
_BATCH_ROWS = 1 << 17
#: Bounds on the expected number of rows that are sorted at once.
_MIN_PARTITION_ROWS, _MAX_PARTITION_ROWS = 1 << 14, 1 << 20
#: The memory budget per row of a partition, which covers its copies and random variation in size.
_PARTITION_ROW_BYTES = 512
_SAMPLES_PER_PARTITION = 64
_MAX_KEY = 2**64 - 1
#: The peak memory per ranked vertex: its counts and index twice, and the arrays for sorting.
_RANKED_VERTEX_BYTES = 80


def iterate_batches(graphs: GraphPair, kind: TableKind, limit: int | None) -> Iterator[Batch]:
    """Yields the first `limit` rows of a table, or all rows."""
    if kind == "edge_types":
        return iter([_build_type_batch(graphs, limit)])
    if kind == "vertices":
        return _iterate_vertex_batches(graphs, limit)
    return _iterate_edge_batches(graphs, kind, limit)


def compute_jaccard(counts: IntArray) -> FloatArray:
    """Returns the Jaccard index of each row of a count matrix. It is 1 if there are no edges."""
    union_counts, common_counts = counts.sum(axis=1), counts[:, 2:].sum(axis=1)
    return np.divide(common_counts, union_counts, np.ones(len(counts)), where=union_counts > 0)


def _split_batches(rows: NDArray[Any]) -> list[NDArray[Any]]:
    """Splits `rows` into at least one batch."""
    return np.split(rows, range(_BATCH_ROWS, len(rows), _BATCH_ROWS))


def _build_count_columns(counts: NDArray[Any], quantity: str) -> Batch:
    counts = counts.astype(np.int64, order="F")
    old_counts, new_counts = count_old_and_new_edges(counts)
    changes = {kind: counts[:, CHANGES.index(kind)] for kind in EDGE_TABLE_KINDS}
    return {f"old_{quantity}": old_counts, f"new_{quantity}": new_counts, **changes}  # type: ignore[dict-item]


def _build_type_batch(graphs: GraphPair, limit: int | None) -> Batch:
    counts = graphs.counts[:limit]
    return {
        "edge_type": take_labels(to_labels(graphs.edge_types), np.arange(len(counts))),
        **_build_count_columns(counts, "edges"),
        "common": counts[:, 2:].sum(axis=1),
        "jaccard": compute_jaccard(counts),
    }


def _count_changes(counts: NDArray[np.uint32]) -> FloatArray:
    return np.add(counts[:, 0], counts[:, 1], dtype=np.float64) + counts[:, 2]


def _score_vertices(counts: NDArray[np.uint32], change_rate: float) -> FloatArray:
    """Returns each vertex's changes in excess of `change_rate`, over the root of its degree.

    The raw count would rank hubs first, and the fraction would rank vertices of degree 1 first.
    """
    change_counts = _count_changes(counts)
    degrees = change_counts + counts[:, 3]
    return (change_counts - change_rate * degrees) / np.sqrt(degrees)


def _rank_vertices(rows: NDArray[np.uint32], change_rate: float) -> IntArray:
    """Orders count rows by descending score, and then by descending number of changes."""
    return np.lexsort((-_count_changes(rows), -_score_vertices(rows, change_rate)))


def _iterate_vertex_batches(graphs: GraphPair, limit: int | None) -> Iterator[Batch]:
    kernel, totals = graphs.kernel, graphs.counts.sum(axis=0)
    change_rate = float(totals[:3].sum() / max(totals.sum(), 1))

    def fetch_counts(start: int, stop: int) -> NDArray[np.uint32]:
        return kernel.map_sum(_core.EdgeDiff.count_by_vertex, start, stop).reshape(-1, len(CHANGES))

    # A row holds a vertex's counts, and then its index.
    blocks, row_count = [np.zeros((0, len(CHANGES) + 1), np.uint32)], 0
    vertex_count = graphs.non_isolated_count if change_rate else 0
    for vertices, counts in kernel.iterate_blocks(vertex_count, 4 * len(CHANGES), fetch_counts):
        indices = np.flatnonzero(_count_changes(counts)).astype(np.uint32)
        blocks.append(np.column_stack([counts[indices], indices + vertices.start]))
        row_count += len(indices)
        if limit is not None and row_count > 2 * limit:
            rows = np.concatenate(blocks)
            blocks, row_count = [rows[_rank_vertices(rows, change_rate)[:limit]]], limit
        kernel.check_memory("ranking the changed vertices", _RANKED_VERTEX_BYTES * row_count)
    rows, labels = np.concatenate(blocks), graphs.export_labels()
    blocks.clear()
    for ranks in _split_batches(_rank_vertices(rows, change_rate)[:limit]):
        batch_rows = rows[ranks]
        yield {
            "vertex": take_labels(labels, batch_rows[:, -1]),
            **_build_count_columns(batch_rows[:, :-1], "degree"),
            "score": _score_vertices(batch_rows, change_rate),
        }


def _choose_partition_bounds(graphs: GraphPair, change: int, limit: int) -> list[int]:
    """Returns the maximum key of each partition. Together they hold the first `limit` rows."""
    kernel = graphs.kernel
    partition_rows = kernel.available_memory // _PARTITION_ROW_BYTES
    partition_rows = min(max(partition_rows, _MIN_PARTITION_ROWS), _MAX_PARTITION_ROWS)
    if graphs.counts[:, change].sum() <= partition_rows:
        return [_MAX_KEY]
    interval = partition_rows // _SAMPLES_PER_PARTITION
    keys = np.sort(np.concatenate(kernel.map(_core.EdgeDiff.sample_keys, change, interval)))
    bounds = [*keys[_SAMPLES_PER_PARTITION::_SAMPLES_PER_PARTITION].tolist(), _MAX_KEY]
    # Every sampled key is a row, so no row after the first `limit` of them is needed.
    return bounds[: limit // _SAMPLES_PER_PARTITION + 1]


def _iterate_sorted_rows(
    graphs: GraphPair, change: int, row_words: int, limit: int | None
) -> Iterator[NDArray[np.uint64]]:
    """Yields batches of rows in the layout of `rust/core/src/diff/rows.rs`."""
    total_count = int(graphs.counts[:, change].sum())
    remaining_count = total_count if limit is None else min(total_count, limit)
    if not remaining_count:
        yield np.zeros((0, row_words), np.uint64)
        return
    bounds = _choose_partition_bounds(graphs, change, remaining_count)
    partitions = graphs.kernel.persist(_core.EdgeDiff.partition_rows, change, bounds)
    for partition in range(len(bounds)):
        shards = list(map(align_array, partitions.map(_core.EdgeRows.read_partition, partition)))
        words = _core.merge_edge_rows(graphs.context, shards, row_words)
        if len(rows := words.reshape(-1, row_words)[:remaining_count]):
            yield from _split_batches(rows)
        if not (remaining_count := remaining_count - len(rows)):
            return


def _iterate_edge_batches(graphs: GraphPair, kind: str, limit: int | None) -> Iterator[Batch]:
    weight_names = ["old_weight", "new_weight"] if kind == "changed" else ["weight"]
    if graphs.max_abs_weight is None:
        weight_names = []
    has_type_word = len(graphs.counts) > 1
    row_words = 1 + has_type_word + len(weight_names)
    labels = graphs.export_labels()
    edge_types = None if graphs.edge_types is None else to_labels(graphs.edge_types)
    for rows in _iterate_sorted_rows(graphs, CHANGES.index(kind), row_words, limit):
        keys = rows[:, 0].view(np.int64)
        batch = {
            "source": take_labels(labels, keys >> 32),
            "target": take_labels(labels, keys & 0xFFFFFFFF),
        }
        if edge_types is not None:
            indices = rows[:, 1].view(np.int64) if has_type_word else np.zeros(len(rows), np.intp)
            batch["edge_type"] = take_labels(edge_types, indices)
        weights = np.ascontiguousarray(rows[:, 1 + has_type_word :].T).view(np.float64)
        yield batch | dict(zip(weight_names, weights, strict=True))
