"""The paper's statistics."""

import dataclasses
import math
from typing import Unpack

import numpy as np

from .. import _core
from .._data import Data, GraphCollection, LoadReport, as_collection
from .._errors import InputError
from .._features import eigen, open_store_views
from .._io.options import LoadOptions
from .._output.result import Result
from .._types import GraphInput, IntArray


@dataclasses.dataclass(frozen=True, eq=False)
class Statistics(Result):
    """The paper's statistics of two groups.

    Attributes
    ----------
    mu_hat : int
        Equation (5).
    sigma_hat : float
        Equation (6).
    sigma_hat_squared : int
        The exact square of `sigma_hat`.
    row_sums : ndarray
        The row sums of `S+`, the sum of all adjacency matrices, in the order of `Data.labels`.
    row_norm : int
        The largest row sum or, for directed graphs, row or column sum.
    report : LoadReport
        A summary of the input.

    Examples
    --------
    >>> import netcontrast as nc
    >>> nc.statistics([(0, 1), (1, 2)], [(0, 1)]).row_sums.tolist()
    [2, 3, 1]
    """

    mu_hat: int
    sigma_hat: float
    sigma_hat_squared: int
    row_sums: IntArray
    row_norm: int
    report: LoadReport

    def __str__(self) -> str:
        return (
            f"mu_hat = {self.mu_hat:,}, sigma_hat = {self.sigma_hat:.6g}, "
            f"largest row sum = {self.row_norm:,}\n{self.report}"
        )


def load_two_groups(
    a: GraphInput | Data, b: GraphInput | None, options: LoadOptions
) -> GraphCollection:
    graphs = as_collection(a, b, options)
    if len(graphs.group_sizes) != 2:
        raise InputError("this function requires two groups of graphs, a and b; got one collection")
    return graphs


def build_unweighted_report(graphs: GraphCollection) -> LoadReport:
    """Return the load report, with a note if weights were binarized."""
    if graphs.max_abs_weight is None:
        return graphs.report
    return dataclasses.replace(
        graphs.report, weighted=False, weights="any nonzero weight counts as an edge"
    )


def compute_row_sums(graphs: GraphCollection) -> IntArray:
    """Return the row sums of `S+`, followed for directed graphs by its column sums."""
    views = open_store_views(graphs, weighted=False)
    return views.map_sum(_core.StoreView.compute_row_sums).view(np.int64)


def get_common_group_size(graphs: GraphCollection) -> int:
    """Return `m`, the number of graphs in each group."""
    a_count, b_count = graphs.group_sizes
    if a_count != b_count:
        raise InputError(
            f"a and b must be groups of equal size; got {a_count} and {b_count}. Use compare for "
            "unequal groups"
        )
    return a_count


def compute_split_half_sums(shared_edge_counts: IntArray) -> tuple[int, int]:
    """Return `mu_hat` and `sigma_hat` squared, from the Gram matrix of the 0/1 graphs."""
    m = len(shared_edge_counts) // 2
    # The products of first and second halves by group, in Python integers that cannot overflow.
    halves = shared_edge_counts.reshape(2, m, 2, m)[:, : m // 2, :, m // 2 :]
    products = halves.sum(axis=3).astype(object).sum(axis=1)
    return int(2 * products.trace() - products.sum()), int(products.sum())


def compute_frobenius_ratio(graphs: GraphCollection, test_name: str) -> tuple[float, float]:
    """Return `mu_hat / sigma_hat` and `sigma_hat`."""
    if get_common_group_size(graphs) == 1:
        raise InputError(
            f"{test_name} requires two or more graphs per group; got 1, with which no test can "
            "detect a difference in Frobenius norm (Theorem 4.1). Use compare, or the operator test"
        )
    mu, sigma_squared = compute_split_half_sums(graphs.shared_edge_counts)
    sigma = math.sqrt(sigma_squared)
    return (mu / sigma if sigma else 0.0), sigma


def statistics(
    a: GraphInput | Data, b: GraphInput | None = None, **options: Unpack[LoadOptions]
) -> Statistics:
    """Compute `mu_hat` (equation 5), `sigma_hat` (6) and the row sums of `S+` (12).

    Each group's first half is its first `m // 2` graphs, in input order. With one graph per
    group that half is empty, and both statistics are 0.

    Parameters
    ----------
    a, b
        Two groups of equal size, or the result of `load`.
        Any nonzero weight counts as an edge.
    **options
        Passed to `load`.

    Returns
    -------
    Statistics

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Examples
    --------
    >>> import netcontrast as nc
    >>> path, star = [(0, 1), (1, 2), (2, 3)], [(0, 1), (0, 2), (0, 3)]
    >>> result = nc.statistics([path, path], [star, star])
    >>> result.mu_hat, result.sigma_hat_squared, result.row_norm
    (4, 8, 8)
    """
    graphs = load_two_groups(a, b, options)
    get_common_group_size(graphs)
    (mu, sigma_squared), sums = (
        compute_split_half_sums(graphs.shared_edge_counts),
        compute_row_sums(graphs),
    )
    return Statistics(
        mu_hat=mu,
        sigma_hat=math.sqrt(sigma_squared),
        sigma_hat_squared=sigma_squared,
        row_sums=graphs.scatter_to_all_vertices(sums[: graphs.non_isolated_count]),
        row_norm=int(sums.max(initial=0)),
        report=build_unweighted_report(graphs),
    )


def operator_norm(
    a: GraphInput | Data, b: GraphInput | None = None, **options: Unpack[LoadOptions]
) -> float:
    """Compute the largest singular value of `S-`: the summed adjacency matrices of a minus b.

    Parameters
    ----------
    a, b
        Two groups of equal size, or the result of `load`.
        Any nonzero weight counts as an edge.
    **options
        Passed to `load`.

    Returns
    -------
    float
        The norm, with a relative error of at most 1e-6.

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Examples
    --------
    >>> import netcontrast as nc
    >>> round(nc.operator_norm([(0, 1), (0, 2), (0, 3), (0, 4), (0, 5)], [(0, 1)]), 6)
    2.0
    """
    return compute_difference_norm(load_two_groups(a, b, options))


def compute_difference_norm(graphs: GraphCollection, max_degree: float | None = None) -> float:
    """Return `‖S-‖op`. For two graphs, `max_degree` first trims each one's high-degree vertices."""
    views, trimmed = open_store_views(graphs, weighted=False), None
    if max_degree is not None:
        row_count = views.local.row_count
        kernel = _core.StoreView.count_edges_by_graph
        degrees = views.map_sum(kernel, {"start": 0, "stop": row_count})
        is_trimmed = (degrees.reshape(1 + graphs.directed, -1, 2) > max_degree).any(axis=0)
        trimmed = np.packbits(is_trimmed, axis=1, bitorder="little").ravel()
    coefficients = np.repeat([1.0, -1.0], get_common_group_size(graphs))
    return eigen.compute_operator_norm(views, coefficients, trimmed)[0]
