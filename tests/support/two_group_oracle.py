"""Dense reference implementations of the two-group statistics. They use no package code.

A stack has the shape (graph_count, n, n), and its first `size_a` graphs are group a.
"""

import itertools
import math

import numpy as np


def compute_split_half_sums(stack, directed):
    """Returns the paper's estimates `[mu_hat, sigma_hat_squared]` for groups of equal size."""
    m, entries_per_edge = len(stack) // 2, 1 if directed else 2
    differences, sums = stack[:m] - stack[m:], stack[:m] + stack[m:]
    return [
        int((terms[: m // 2].sum(0) * terms[m // 2 :].sum(0)).sum()) // entries_per_edge
        for terms in (differences, sums)
    ]


def compute_difference_norm(stack):
    """Returns the operator norm of the sum of group a minus the sum of group b."""
    m = len(stack) // 2
    return np.linalg.norm(stack[:m].sum(0) - stack[m:].sum(0), 2)


def compute_contrast_and_variance(stack, size_a, paired):
    """Returns each entry's scaled mean difference z, and its variance v under the edge null."""
    graph_count = len(stack)
    size_b = graph_count - size_a
    x, y = stack[:size_a].sum(0), stack[size_a:].sum(0)
    z = math.sqrt(size_a * size_b) * (x / size_a - y / size_b)
    if paired:
        return z, (stack[:size_a] != stack[size_a:]).sum(0)
    return z, (x + y) * (graph_count - x - y) / (graph_count - 1)


def dilate_if_directed(matrix, directed):
    """Returns the symmetric dilation [[0, M], [M.T, 0]] if `directed`, and otherwise `matrix`."""
    return np.block([[0 * matrix, matrix], [matrix.T, 0 * matrix]]) if directed else matrix


def _compute_dilated_moments(stack, size_a, directed, paired):
    moments = compute_contrast_and_variance(stack, size_a, paired)
    return [dilate_if_directed(matrix, directed) for matrix in moments]


def compute_normalized_contrast(stack, size_a, directed, paired):
    """Returns z with its rows and columns divided by the roots of the regularized degrees."""
    z, v = _compute_dilated_moments(stack, size_a, directed, paired)
    d = v.sum(1)
    regularized_degrees = d + (max(1, (d**2).sum() / d.sum() - 2) if d.any() else 1)
    return z / np.sqrt(np.outer(regularized_degrees, regularized_degrees))


def compute_two_group_statistics(stack, size_a, directed=False, paired=False):
    """Returns the value of each applicable test statistic, keyed by name."""
    size_b, entries_per_edge = len(stack) - size_a, 1 if directed else 2
    z, v = _compute_dilated_moments(stack, size_a, directed, paired)
    d = v.sum(1)
    statistics = {
        "density": abs(z.sum()) / 2,
        "degree": ((z.sum(1) ** 2 - (z**2).sum(1))[d > 0] / d[d > 0]).sum(),
        "spectral": np.linalg.norm(compute_normalized_contrast(stack, size_a, directed, paired), 2),
    }
    if min(size_a, size_b) > 1:
        x, y = stack[:size_a].sum(0), stack[size_a:].sum(0)
        terms = (
            x * (x - 1) / (size_a * (size_a - 1))
            + y * (y - 1) / (size_b * (size_b - 1))
            - 2 * x * y / (size_a * size_b)
        )
        statistics["frobenius"] = terms.sum() / entries_per_edge
    return statistics


def list_permutations(graph_count, size_a, paired):
    """Lists every assignment of the graphs to the two groups, as an order of graph indices."""
    if paired:
        return [
            [k + offset for k, offset in enumerate(offsets)]
            + [k + size_a - offset for k, offset in enumerate(offsets)]
            for offsets in itertools.product([0, size_a], repeat=size_a)
        ]
    return [
        [*group_a, *(k for k in range(graph_count) if k not in group_a)]
        for group_a in itertools.combinations(range(graph_count), size_a)
    ]


def enumerate_graph_null(stack, size_a, paired):
    """Returns the stack under every permutation of whole graphs, starting with the identity."""
    return [stack[order] for order in list_permutations(len(stack), size_a, paired)]


def enumerate_edge_null(stack, size_a, paired):
    """Yields the equally likely outcomes of permuting each vertex pair independently."""
    pairs = np.argwhere(np.triu(stack.any(0) | stack.any(0).T))
    permutations = list_permutations(len(stack), size_a, paired)
    for orders in itertools.product(permutations, repeat=len(pairs)):
        outcome = stack.copy()
        for (i, j), order in zip(pairs, orders, strict=True):
            outcome[:, i, j], outcome[:, j, i] = stack[order, i, j], stack[order, j, i]
        yield outcome


def compute_exact_pvalues(outcomes, stack, size_a, directed, paired):
    """Returns the fraction of `outcomes` in which each statistic reaches its observed value."""
    observed = compute_two_group_statistics(stack, size_a, directed, paired)
    null_statistics = [
        compute_two_group_statistics(outcome, size_a, directed, paired) for outcome in outcomes
    ]
    return {
        name: np.mean([statistics[name] >= value - 1e-9 for statistics in null_statistics])
        for name, value in observed.items()
    }
