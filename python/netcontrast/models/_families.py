"""Common random graph models, and the least favourable pairs from the paper's lower bounds."""

import functools
import reprlib
from typing import Any

import numpy as np

from .. import _validation
from .._core import MAX_VERTICES
from .._errors import InputError
from .._resources import Resources
from .._types import FloatArray, IntArray, RngLike
from ._model import DegreeCorrectedBlockModel, MatrixModel, Model, ThinnedModel


def _parse_array(name: str, values: Any, ndim: int, maximum: float) -> FloatArray:
    try:
        array = np.array(values, dtype=np.float64)
    except TypeError, ValueError:
        raise InputError(
            f"{name} must be an array of numbers; got {reprlib.repr(values)}"
        ) from None
    if array.ndim != ndim:
        raise InputError(f"{name} must be a {ndim}-dimensional array; got shape {array.shape}")
    in_range = (array >= 0) & (array <= maximum)
    if not in_range.all():
        raise InputError(f"{name} must be between 0 and {maximum:g}; got {array[~in_range][0]}")
    return array


def ier(probabilities: Any, *, directed: bool | None = None) -> Model:
    """Create an inhomogeneous Erdős–Rényi model from a matrix of edge probabilities.

    Parameters
    ----------
    probabilities : array_like or sparse array
        A dense or sparse square matrix with entries between 0 and 1. The diagonal is ignored.
    directed : bool, optional
        By default, the model is directed if the matrix is asymmetric.

    Returns
    -------
    Model

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Examples
    --------
    >>> import netcontrast as nc
    >>> nc.models.ier([[0, 1], [0, 0]])
    <netcontrast.models.Model: directed, 2 vertices>
    """
    import scipy.sparse

    if not scipy.sparse.issparse(probabilities):
        probabilities = _parse_array("probabilities", probabilities, 2, 1)
    matrix = scipy.sparse.csr_array(probabilities, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    _parse_array("probabilities", matrix.data, 1, 1)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"probabilities must be square; got shape {matrix.shape}")
    asymmetry = np.abs((matrix - matrix.T).data).max(initial=0)
    is_symmetric = asymmetry <= 1e-12
    if directed is False and not is_symmetric:
        raise InputError(
            "probabilities must be symmetric when directed=False; "
            f"got an entry that differs from its transpose by {asymmetry:.3g}"
        )
    return MatrixModel(
        matrix,
        not is_symmetric if directed is None else _validation.check_boolean("directed", directed),
    )


def block_model(sizes: Any, probabilities: Any, *, directed: bool = False) -> Model:
    """Create a stochastic block model. The first `sizes[0]` vertices are block 0, and so on.

    Parameters
    ----------
    sizes : sequence of int
        The number of vertices in each block.
    probabilities : array_like
        The edge probabilities, with one row and one column per block.
    directed : bool
        Whether the two directions of each vertex pair are sampled independently.

    Returns
    -------
    Model

    Examples
    --------
    >>> import netcontrast as nc
    >>> nc.models.block_model([2, 2], [[1, 0], [0, 1]]).sample().tolist()
    [[0, 1], [2, 3]]
    """
    block_sizes = [
        _validation.check_integer("each element of sizes", size, 0)
        for size in np.atleast_1d(sizes).tolist()
    ]
    n = _validation.check_integer("the number of vertices", sum(block_sizes), 1, MAX_VERTICES)
    Resources().create_context().check_memory("the model", 16 * n)
    affinity = _parse_array("probabilities", probabilities, 2, 1)
    expected_shape = len(block_sizes), len(block_sizes)
    if affinity.shape != expected_shape:
        raise InputError(
            f"probabilities must have shape {expected_shape}, with one row and one column per "
            f"block; got shape {affinity.shape}"
        )
    if not directed and not np.allclose(affinity, affinity.T, rtol=1e-9, atol=0):
        raise InputError(
            "probabilities must be symmetric unless directed=True; got an entry that differs "
            f"from its transpose by {np.abs(affinity - affinity.T).max():.3g}"
        )
    return DegreeCorrectedBlockModel(
        np.repeat(np.arange(len(block_sizes)), block_sizes), affinity, None, directed
    )


def erdos_renyi(n: int, p: float, *, directed: bool = False) -> Model:
    """Create an Erdős–Rényi model, in which each vertex pair is an edge with probability `p`.

    Parameters
    ----------
    n : int
        The number of vertices.
    p : float
        The edge probability, between 0 and 1.
    directed : bool
        Whether the two directions of each vertex pair are sampled independently.

    Returns
    -------
    Model

    Examples
    --------
    >>> import netcontrast as nc
    >>> nc.models.erdos_renyi(3, 1.0).sample().tolist()
    [[0, 1], [0, 2], [1, 2]]
    """
    if not 0 <= _validation.check_finite("p", p) <= 1:
        raise InputError(f"p must be between 0 and 1; got {p!r}")
    return block_model([_validation.check_integer("n", n)], [[p]], directed=directed)


def chung_lu(degrees: Any, *, directed: bool = False) -> Model:
    """Create a Chung–Lu model, with `P_ij = min(1, d_i d_j / sum(d))`.

    Parameters
    ----------
    degrees : array_like
        The weights `d`. The expected degree of vertex `i` is about `d_i`.
    directed : bool
        Whether the two directions of each vertex pair are sampled independently.

    Returns
    -------
    Model

    Examples
    --------
    >>> import netcontrast as nc
    >>> nc.models.chung_lu([1, 1, 2]).probabilities(0, [1, 2]).tolist()
    [0.25, 0.5]
    """
    weights = _parse_array("degrees", degrees, 1, 1e100)
    affinity = np.array([[1 / max(float(weights.sum()), 1e-100)]])
    return DegreeCorrectedBlockModel(np.zeros(len(weights), np.int64), affinity, weights, directed)


def _build_null_model(n: int, delta: float, gamma: float | None) -> tuple[Model, float, float]:
    """Return the Erdős–Rényi model with `p = delta / 2`, then `p` and the validated `gamma`."""
    _validation.check_integer("n", n, 2)
    p = _validation.check_fraction("delta", delta, allow_one=True) / 2
    gamma = p if gamma is None else _validation.check_non_negative("gamma", gamma)
    if gamma > p:
        raise InputError(f"gamma must be at most delta / 2 = {p:g}; got {gamma:g}")
    return erdos_renyi(n, p), p, gamma


def _compute_hashed_retention(
    keys: np.ndarray, low: float, rows: IntArray, columns: IntArray
) -> FloatArray:
    """Return 1 or `low` for each vertex pair, selected by one bit of the pair's hash."""
    hashes = keys[rows.ravel()] * keys[columns.ravel()]
    hashes = (hashes ^ hashes >> 32) * np.uint64(0x9E3779B97F4A7C15)
    return np.where(hashes >> 63, 1.0, low).reshape(rows.shape)


def frobenius_pair(
    n: int, delta: float, gamma: float | None = None, *, rng: RngLike = 0
) -> tuple[Model, Model]:
    """Create the pair of Lemma 4.2: `P = delta / 2` and `Q = P ± gamma`, with random signs.

    Each vertex pair has its own sign. No test distinguishes the models from one graph per group.

    Parameters
    ----------
    n : int
        The number of vertices.
    delta : float
        An upper bound on every edge probability.
    gamma : float, optional
        The size of the perturbation. Defaults to its maximum, `delta / 2`.
    rng : optional
        A seed or generator, for the signs.

    Returns
    -------
    p, q : Model

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Examples
    --------
    >>> import netcontrast as nc
    >>> p, q = nc.models.frobenius_pair(25, delta=0.5, gamma=0.1)
    >>> round(nc.models.distances(p, q).frobenius ** 2, 6)
    6.0
    """
    null_model, p, gamma = _build_null_model(n, delta, gamma)
    keys = _validation.create_generator(rng).integers(2**64, size=n, dtype=np.uint64) | np.uint64(1)
    retention = functools.partial(_compute_hashed_retention, keys, (p - gamma) / (p + gamma))
    return null_model, ThinnedModel(erdos_renyi(n, p + gamma), retention)


def operator_pair(
    n: int, delta: float, gamma: float | None = None, *, rng: RngLike = 0
) -> tuple[Model, Model]:
    """Create the pair of Lemma 5.2: `P = delta / 2` and `Q_ij = P + gamma v_i v_j`.

    `v` is a vector of random signs.

    Parameters
    ----------
    n : int
        The number of vertices.
    delta : float
        An upper bound on every edge probability.
    gamma : float, optional
        The size of the perturbation. Defaults to its maximum, `delta / 2`.
    rng : optional
        A seed or generator, for the signs.

    Returns
    -------
    p, q : Model

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Examples
    --------
    >>> import netcontrast as nc
    >>> p, q = nc.models.operator_pair(101, delta=0.5, gamma=0.1)
    >>> round(nc.models.distances(p, q).operator, 6)
    10.0
    """
    null_model, p, gamma = _build_null_model(n, delta, gamma)
    affinity = p + gamma * np.array([[1.0, -1.0], [-1.0, 1.0]])
    return null_model, DegreeCorrectedBlockModel(
        _validation.create_generator(rng).integers(2, size=n), affinity, None, False
    )


def _compute_retention_without_pair(
    is_endpoint: FloatArray, rows: IntArray, columns: IntArray
) -> FloatArray:
    """Return 0 for the vertex pair that `is_endpoint` marks, and 1 for every other pair."""
    return 1 - is_endpoint[rows] * is_endpoint[columns]


def kl_pair(n: int, delta: float, *, rng: RngLike = 0) -> tuple[Model, Model]:
    """Create the pair of Proposition 3.2: `P = delta / 2`, and `Q = P` except for one zero entry.

    Parameters
    ----------
    n : int
        The number of vertices.
    delta : float
        An upper bound on every edge probability.
    rng : optional
        A seed or generator, which selects the zero entry.

    Returns
    -------
    p, q : Model

    References
    ----------
    Ghoshdastidar, Gutzeit, Carpentier and von Luxburg, "Two-sample hypothesis testing for
    inhomogeneous random graphs", Annals of Statistics, 2020.

    Examples
    --------
    >>> import netcontrast as nc
    >>> nc.models.distances(*nc.models.kl_pair(10, 0.5)).kl
    inf
    """
    null_model, _, _ = _build_null_model(n, delta, None)
    is_endpoint = np.zeros(n)
    is_endpoint[_validation.create_generator(rng).choice(n, 2, replace=False)] = 1
    return null_model, ThinnedModel(
        null_model, functools.partial(_compute_retention_without_pair, is_endpoint), is_endpoint
    )
