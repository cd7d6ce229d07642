"""Reads edges back from the store of a loaded `Data` object."""

import math

import netcontrast as nc
import numpy as np


def load_graph(source, **options):
    """Loads `source` as group a, with one empty graph as group b."""
    return nc.load(source, [[]], **options)


def read_edges(data):
    """Returns the first graph's edges as a set of label pairs."""
    store, labels = data._graphs.store, data._graphs.non_isolated_labels
    records = np.concatenate(store.map(nc._core.EdgeStore.export_records)).reshape(-1, 2).tolist()
    reverse_bit = 1 << data._graphs.graph_count
    edges = {(labels[key >> 32], labels[key % 2**32]) for key, mask in records if mask & 1}
    return edges | {
        (labels[key % 2**32], labels[key >> 32]) for key, mask in records if mask & reverse_bit
    }


def read_weights(data):
    """Returns the weights that the kernels receive, keyed by (graph index, source, target)."""
    graphs, edge_weights = data._graphs, {}
    graph_count, labels = graphs.graph_count, graphs.non_isolated_labels
    bit_count = graph_count * (1 + graphs.directed)
    records, weights = graphs.store.gather().local.export_records_and_weights()
    values = iter(weights.tolist())
    for key, *words in records.reshape(-1, 1 + math.ceil(bit_count / 64)).tolist():
        endpoints = labels[key >> 32], labels[key & 0xFFFFFFFF]
        for bit in (bit for bit in range(bit_count) if words[bit // 64] >> bit % 64 & 1):
            edge = endpoints if bit < graph_count else endpoints[::-1]
            edge_weights[bit % graph_count, *edge] = next(values, 1.0)
    assert next(values, None) is None
    assert {label for _, *edge in edge_weights for label in edge} == set(labels)
    return edge_weights
