"""Restricts graphs to the pairs on which they differ, if those are few."""

import math

import numpy as np

from .. import _core
from .._data import GraphCollection

#: With fewer vertices, the store may be dense, which is faster than a list of pairs.
_MIN_VERTEX_COUNT = 4096
#: The limits on the words that store the varying pairs: per edge of the graphs, and in total.
#: Neither depends on the memory limit, because renumbering the vertices changes random draws.
_MAX_WORDS_PER_EDGE, _MAX_WORD_COUNT = 0.25, 1 << 20


def drop_constant_pairs(graphs: GraphCollection) -> tuple[GraphCollection, int] | None:
    """Return the graphs on their varying pairs alone, and their total number of edges.

    The remaining vertices are renumbered in order. Return `None` if too many pairs vary.
    """
    if graphs.non_isolated_count < _MIN_VERTEX_COUNT:
        return None
    record_length = 1 + math.ceil((1 + graphs.directed) * graphs.graph_count / 64)
    limit = min(int(_MAX_WORDS_PER_EDGE * graphs.edge_counts.sum()), _MAX_WORD_COUNT)
    shards = graphs.store.map(_core.EdgeStore.select_varying_pairs, limit)
    parts = [shard for shard in shards if shard is not None]
    if len(parts) < len(shards):
        return None
    records, weights = map(np.concatenate, zip(*parts, strict=True))
    if len(records) + len(weights) > limit:
        return None
    keys, masks = np.split(records.reshape(-1, record_length), [1], axis=1)
    endpoints = keys.view(np.uint32)
    is_used = np.zeros(graphs.non_isolated_count, bool)
    is_used[endpoints] = True
    endpoints[:] = np.cumsum(is_used, dtype=np.uint32)[endpoints] - 1
    vertex_count = max(int(np.count_nonzero(is_used)), 2)
    store = graphs.store.local.with_pairs(records, weights, vertex_count)
    return graphs.with_store(store, vertex_count), int(np.bitwise_count(masks).sum())
