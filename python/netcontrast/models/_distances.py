"""Distances between two random graph models."""

import dataclasses
import math
from typing import Any

import numpy as np

from .._errors import InputError
from .._output.result import Result, format_table
from ._model import MatrixModel, Model

#: Distances are computed from dense matrices with one row and one column per vertex class.
_MAX_VERTEX_CLASSES = 6000


@dataclasses.dataclass(frozen=True, eq=False)
class Distances(Result):
    """The distances between two models.

    Attributes
    ----------
    frobenius, operator, row : float
        Norms of `P - Q`. `row` is the maximum absolute row sum.
    zero : int
        The number of entries that differ.
    kl : float
        The symmetric Kullback-Leibler divergence between the two distributions over graphs.
    tv_lower, tv_upper : float
        Bounds on their total variation distance, from the Hellinger distance.

    Examples
    --------
    >>> import netcontrast as nc
    >>> result = nc.models.distances(*nc.models.kl_pair(10, 0.5))
    >>> result.zero, result.row, result.kl
    (2, 0.25, inf)
    """

    frobenius: float
    operator: float
    row: float
    zero: int
    kl: float
    tv_lower: float
    tv_upper: float

    def __str__(self) -> str:
        return format_table(
            [(field.name, f"{getattr(self, field.name):.6g}") for field in dataclasses.fields(self)]
        )


def distances(p: Model, q: Model) -> Distances:
    """Compute the distances between two models on the same vertices.

    Vertices that are exchangeable under both models form one class, so block models of any size are
    fast. At most 6,000 classes are supported, unless both models come from `ier`.

    Parameters
    ----------
    p, q : Model
        Two models, both directed or both undirected.

    Returns
    -------
    Distances

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Examples
    --------
    >>> import netcontrast as nc
    >>> p, q = nc.models.operator_pair(1001, delta=0.1, gamma=0.01)
    >>> round(nc.models.distances(p, q).operator, 6)
    10.0
    """
    if not (isinstance(p, Model) and isinstance(q, Model)):
        raise InputError(f"p and q must be models; got {type(p).__name__} and {type(q).__name__}")
    if (p.n, p.directed) != (q.n, q.directed):
        raise InputError(
            "p and q must have the same number of vertices and be both directed or both "
            f"undirected; got {p!r} and {q!r}"
        )
    are_matrices = isinstance(p, MatrixModel) and isinstance(q, MatrixModel)
    p_entries, q_entries, entry_counts, operator_norm, row_norm = (
        _compare_by_entry(p, q) if are_matrices else _compare_by_vertex_class(p, q)
    )
    is_different = (p_entries != q_entries) & (entry_counts > 0)
    p_entries, q_entries, entry_counts = (
        p_entries[is_different],
        q_entries[is_different],
        entry_counts[is_different],
    )
    edge_counts = entry_counts / (1 if p.directed else 2)
    with np.errstate(divide="ignore"):
        log_odds_ratios = (
            np.log(p_entries) - np.log(q_entries) + np.log1p(-q_entries) - np.log1p(-p_entries)
        )
        squared_hellinger = (
            (np.sqrt(p_entries) - np.sqrt(q_entries)) ** 2
            + (np.sqrt(1 - p_entries) - np.sqrt(1 - q_entries)) ** 2
        ) / 2
        log_affinity = float((edge_counts * np.log1p(-np.minimum(squared_hellinger, 1))).sum())
    return Distances(
        frobenius=math.sqrt((entry_counts * (p_entries - q_entries) ** 2).sum()),
        operator=float(operator_norm),
        row=float(row_norm),
        zero=int(entry_counts.sum()),
        kl=float((edge_counts * (p_entries - q_entries) * log_odds_ratios).sum()),
        tv_lower=abs(math.expm1(log_affinity)),
        tv_upper=math.sqrt(abs(math.expm1(2 * log_affinity))),
    )


def _compute_operator_norm(matrix: Any) -> float:
    import scipy.sparse
    from scipy.sparse.linalg import svds

    matrix = scipy.sparse.csr_array(matrix)
    if matrix.count_nonzero() == 0:
        return 0.0
    if matrix.shape[0] <= 200:
        return float(np.linalg.norm(matrix.toarray(), 2))
    return float(svds(matrix, k=1, tol=1e-5, return_singular_vectors=False, rng=0)[0])


def _compare_by_entry(p: Any, q: Any) -> tuple[Any, Any, Any, float, float]:
    """Return the differing entries of P and Q, their multiplicities, and two norms of `P - Q`.

    The norms are the operator norm and the maximum absolute row sum.
    """
    difference = (p.matrix - q.matrix).tocoo()
    difference.data[difference.row == difference.col] = 0
    p_entries, q_entries = (model.probabilities(difference.row, difference.col) for model in (p, q))
    row_norm = abs(difference).sum(axis=1).max(initial=0)
    return (
        p_entries,
        q_entries,
        np.ones(len(p_entries), np.int64),
        _compute_operator_norm(difference),
        row_norm,
    )


def _compare_by_vertex_class(p: Model, q: Model) -> tuple[Any, Any, Any, float, float]:
    """Return the same values as `_compare_by_entry`, with one entry per pair of vertex classes."""
    classes = np.zeros(p.n, np.int64)
    for feature in (*p._compute_vertex_features().T, *q._compute_vertex_features().T):
        _, first_vertices, classes = np.unique(
            classes * p.n + np.unique(feature, return_inverse=True)[1], True, True
        )
    class_sizes = np.bincount(classes)
    if len(class_sizes) > _MAX_VERTEX_CLASSES:
        raise InputError(
            "the number of vertex classes of p and q exceeds the limit of "
            f"{_MAX_VERTEX_CLASSES:,}; got {len(class_sizes):,}"
        )
    last_vertices = np.empty_like(first_vertices)
    last_vertices[classes] = np.arange(p.n)
    p_entries, q_entries = (
        model.probabilities(first_vertices[:, None], last_vertices) for model in (p, q)
    )
    difference = p_entries - q_entries
    neighbour_counts = class_sizes - np.eye(len(class_sizes), dtype=np.int64)
    # On vectors that are constant within classes, P - Q acts as `reduced`. On their orthogonal
    # complement, its eigenvalues are the negated within-class entries.
    within_class = difference.diagonal()
    reduced = difference * np.sqrt(np.outer(class_sizes, class_sizes)) - np.diag(within_class)
    operator_norm = max(_compute_operator_norm(reduced), float(np.abs(within_class).max()))
    return (
        p_entries,
        q_entries,
        class_sizes[:, None] * neighbour_counts,
        operator_norm,
        float((np.abs(difference) * neighbour_counts).sum(axis=1).max()),
    )
