"""Other two-sample tests for unaligned graphs. Each graph's features are computed once."""

from typing import Any

import igraph
import netcontrast as nc
import networkx as nx
import numpy as np
import scipy.stats
from scipy.spatial.distance import cdist

from . import unaligned_data

PEER_NAMES = (
    "classifier on our descriptors",
    "classifier on 12 metrics",
    "12 igraph metrics",
    "histogram MMDs",
    "histogram MMDs, median bandwidth",
    "NetLSD energy",
    "WL kernel MMD",
)
_PERMUTATION_COUNT, _FOLD_COUNT = 200, 5


def _compute_rank_pvalue(values: np.ndarray) -> float:
    return float(np.mean(values >= values[0] - 1e-12))


def _test_kernel(kernel: np.ndarray, signs: np.ndarray) -> float:
    """Permute the MMD of two groups of equal size. `signs` has one column per permutation."""
    return _compute_rank_pvalue((kernel @ signs * signs).sum(axis=0))


def _test_classifier(features: np.ndarray, signs: np.ndarray) -> float:
    """Permute the cross-validated accuracy of an L2 logistic regression, with ties by margin."""
    scaled = (features - features.mean(axis=0)) / features.std(axis=0).clip(1e-9)
    inputs = np.column_stack([scaled, np.ones(len(scaled))]).astype(np.float32)
    labels, margins = signs.astype(np.float32), np.empty(signs.shape)
    step = np.float32(1 / (np.linalg.norm(inputs, 2) ** 2 / 4 + 1))
    momentum = (1 - step**0.5) / (1 + step**0.5)
    for fold in range(_FOLD_COUNT):
        is_held_out = np.arange(len(inputs)) % _FOLD_COUNT == fold
        x, y = inputs[~is_held_out], labels[~is_held_out]
        weights = ahead = np.zeros((x.shape[1], y.shape[1]), np.float32)
        for _ in range(40):
            gradient = ahead - x.T @ (y - np.tanh(x @ ahead / 2)) / 2
            weights, previous = ahead - step * gradient, weights
            ahead = weights + momentum * (weights - previous)
        margins[is_held_out] = inputs[is_held_out] @ weights * labels[is_held_out]
    return _compute_rank_pvalue((margins > 0).sum(axis=0) + np.tanh(margins).mean(axis=0) / 2)


class Peers:
    def __init__(self, graphs: list[np.ndarray]) -> None:
        objects = [igraph.Graph(edges.tolist()) for edges in graphs]
        self._metrics = np.array(list(map(unaligned_data.compute_igraph_metrics, objects)))
        self.descriptor_table = nc.compute_descriptors(graphs, format="edgelist")
        self._descriptors = np.column_stack(list(self.descriptor_table.values()))
        histograms = [unaligned_data.compute_histograms(nx.Graph(g.tolist())) for g in graphs]
        degrees, clustering, orbits = zip(*histograms, strict=True)
        width = max(map(len, degrees))
        padded = [np.pad(row, (0, width - len(row))) for row in degrees]
        # (features, metric, GraphRNN's bandwidth). The EMD is the L1 distance between CDFs.
        self._histograms = [
            (np.cumsum(padded, axis=1), "cityblock", 1.0),
            (np.cumsum(clustering, axis=1) / 100, "cityblock", 0.1),
            (np.array(orbits), "euclidean", 30.0),
        ]
        self._heat_traces = np.array(list(map(unaligned_data.compute_heat_trace, graphs)))
        self._subtree_counts = unaligned_data.compute_subtree_counts(objects)

    def compute_pvalues(self, indices: Any, rng: np.random.Generator) -> list[float]:
        """Test the first half of `indices` against the second, in the order of `PEER_NAMES`."""
        signs = np.repeat([1.0, -1.0], len(indices) // 2)[:, None].repeat(_PERMUTATION_COUNT, 1)
        signs[:, 1:] = rng.permuted(signs[:, 1:], axis=0)
        metrics = self._metrics[indices]
        varying = metrics[:, np.ptp(metrics, axis=0) > 0]
        t_pvalues = scipy.stats.ttest_ind(*np.split(varying, 2), equal_var=False).pvalue
        fixed, median = [], []
        for features, metric, bandwidth in self._histograms:
            distances = cdist(features[indices], features[indices], metric)
            scale = np.median(distances[distances > 0]) if distances.any() else 1
            fixed.append(_test_kernel(np.exp(-((distances / bandwidth) ** 2) / 2), signs))
            median.append(_test_kernel(np.exp(-((distances / scale) ** 2) / 2), signs))
        counts = self._subtree_counts[indices]
        kernel = (counts @ counts.T).toarray()
        norms = np.sqrt(kernel.diagonal())
        return [
            _test_classifier(self._descriptors[indices], signs),
            _test_classifier(metrics, signs),
            len(t_pvalues) * t_pvalues.min(),
            3 * min(fixed),
            3 * min(median),
            _test_kernel(-cdist(self._heat_traces[indices], self._heat_traces[indices]), signs),
            _test_kernel(kernel / norms / norms[:, None], signs),
        ]
