"""Extreme eigenpairs of a linear combination of the graphs."""

import functools
import itertools
import math
import operator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._resources import single_threaded_blas
from .._types import FloatArray
from .store_views import StoreViews

if TYPE_CHECKING:
    from .._core import Fold, NormOptions

#: The relative error allowed in a norm.
_TOLERANCE = 1e-6
#: The approximate probability that the start vector is too orthogonal to an eigenvector to find it.
_FAILURE_PROBABILITY = 1e-6
#: From this iteration on, a Ritz value that has stopped growing counts as converged.
_STAGNATION_MIN_ITERATIONS = 400
#: The factor by which an upper bound on a large matrix's norm may exceed that norm.
_BOUND_FACTOR = 1.02
#: Above this many entries, an iteration costs far more than a convergence check, and a direction
#: is computed in single precision.
_LARGE_ENTRY_COUNT = 1 << 20


class EigenPair(NamedTuple):
    """An eigenpair at one end of the spectrum. The eigenvalue is `sign * magnitude`."""

    sign: int
    magnitude: float
    vector: FloatArray


class _RitzPair(NamedTuple):
    magnitude: float
    residual: float
    #: The Ritz vector in the Lanczos basis.
    coefficients: FloatArray


class _ShardedMatrix:
    """A linear combination of the graphs, stored as one sparse matrix per shard."""

    def __init__(
        self,
        views: StoreViews,
        coefficients: FloatArray,
        held_out: Fold | None = None,
        trimmed: NDArray[np.uint8] | None = None,
    ) -> None:
        self._views = views.gather_if_small()
        self._shards = self._views.persist(
            _core.StoreView.build_sparse_matrix, coefficients, held_out, trimmed
        )
        self.entry_count = sum(self._shards.map(operator.attrgetter("entry_count")))
        self.row_count = views.local.row_count
        #: The spectrum ends to search. The dilation of a directed matrix has a symmetric spectrum.
        self.signs = (1,) if views.local.directed else (1, -1)

    def multiply_vector(self, vector: FloatArray) -> FloatArray:
        products = self._shards.map(_core.SparseMatrix.multiply_vector, vector)
        return functools.reduce(operator.iadd, products)

    @property
    def is_large(self) -> bool:
        return self.entry_count > _LARGE_ENTRY_COUNT

    def start_lanczos(
        self, regularized_degrees: FloatArray | None = None, *, single_precision: bool = False
    ) -> _core.Lanczos:
        options = regularized_degrees, single_precision
        if self._views.is_local:
            return self._shards.map(_core.Lanczos, *options)[0]
        return _core.Lanczos.from_remote_matrix(
            self._views.local.context, self.row_count, self.multiply_vector, *options
        )


def estimate_solver_bytes(row_count: int) -> int:
    """Return the memory that an eigensolver needs for its vectors."""
    return 80 * row_count


def regularize_degrees(variances: FloatArray, mean_square_weight: float = 1.0) -> FloatArray:
    """Return `d + tau`. Scaling by its inverse root keeps hubs and leaves from dominating.

    `tau` is computed in units that give the weights a mean square of 1.
    """
    degrees = variances / mean_square_weight
    total = degrees.sum()
    tau = max(1.0, float(np.square(degrees).sum() / total) - 2) if total else 1.0
    return (degrees + tau) * math.sqrt(mean_square_weight)


def choose_iteration_count(row_count: int) -> int:
    """Return the Lanczos iterations that find a barely detectable direction from a random start."""
    return max(16, math.ceil(3.4 * math.log(max(row_count, 1))))


def build_norm_options(regularized_degrees: FloatArray) -> NormOptions:
    iteration_count = choose_iteration_count(len(regularized_degrees))
    return {"regularized_degrees": regularized_degrees, "iteration_count": iteration_count}


def _compute_ritz_pair(alphas: list[float], betas: list[float], sign: int) -> _RitzPair:
    from scipy.linalg import lapack

    if len(alphas) == 1:
        return _RitzPair(sign * alphas[0], betas[0], np.ones(1))
    rank = len(alphas) if sign > 0 else 1
    diagonal, off_diagonal = np.array(alphas), np.array(betas[:-1])
    _, values, blocks, splits, _ = lapack.dstebz(
        diagonal, off_diagonal, 2, 0, 0, rank, rank, 0, "B"
    )
    vector = lapack.dstein(diagonal, off_diagonal, values[:1], blocks, splits)[0][:, 0]
    return _RitzPair(sign * values[0], abs(betas[-1] * vector[-1]), vector)


def compute_extreme_eigenpairs(
    views: StoreViews,
    coefficients: FloatArray,
    regularized_degrees: FloatArray | None = None,
    held_out: Fold | None = None,
    *,
    dominant_only: bool = False,
    iteration_factor: int = 1,
) -> list[EigenPair]:
    """Approximate the eigenpair at each end of the spectrum, with a fixed iteration count.

    With `regularized_degrees`, the matrix is scaled by their inverse roots on both sides, and each
    returned vector is scaled by them once.
    """
    views.check_memory("the eigenvectors", estimate_solver_bytes(views.local.row_count))
    matrix = _ShardedMatrix(views, coefficients, held_out)
    if matrix.entry_count == 0:
        return []
    lanczos = matrix.start_lanczos(regularized_degrees, single_precision=matrix.is_large)
    iteration_count = iteration_factor * choose_iteration_count(matrix.row_count)
    alphas, betas = lanczos.run_iterations(iteration_count)
    ritz_pairs = [(sign, _compute_ritz_pair(alphas, betas, sign)) for sign in matrix.signs]
    if dominant_only:
        ritz_pairs = [max(ritz_pairs, key=lambda item: item[1].magnitude)]
    vectors = lanczos.combine_basis_vectors([ritz.coefficients.tolist() for _, ritz in ritz_pairs])
    return [
        EigenPair(sign, ritz.magnitude, vector)
        for (sign, ritz), vector in zip(ritz_pairs, vectors, strict=True)
    ]


def _is_spectral_bound(
    value: float, alphas: list[float], betas: list[float], row_count: int
) -> bool:
    """Return whether no eigenvalue lies beyond `value`, which lies beyond every Ritz value.

    The start vector's weight beyond `value` is at most the inverse sum of squares of the Lanczos
    polynomials there. A small residual would bound only the nearest eigenvalue.
    """
    previous_term, polynomial, sum_of_squares = 0.0, 1.0, 1.0
    for alpha, beta in zip(alphas, betas, strict=True):
        next_polynomial = ((value - alpha) * polynomial - previous_term) / beta
        previous_term, polynomial = beta * polynomial, next_polynomial
        sum_of_squares += polynomial**2
        if sum_of_squares > row_count / _FAILURE_PROBABILITY**2:
            return True
    return False


def _find_dominant_pair(lanczos: _core.Lanczos, matrix: _ShardedMatrix) -> tuple[int, _RitzPair]:
    """Run `lanczos` until the extreme eigenvalue of larger magnitude has converged.

    The opposite extreme eigenvalue must also have converged or be bounded by that magnitude.
    """
    history: dict[int, list[_RitzPair]] = {sign: [] for sign in matrix.signs}
    active_signs, iteration_count = set(history), 0
    while active_signs:
        step = max(1 if matrix.is_large else 4, iteration_count // 12)
        alphas, betas = lanczos.run_iterations(step)
        is_exhausted, iteration_count = len(alphas) < iteration_count + step, len(alphas)
        for sign in active_signs:
            history[sign].append(_compute_ritz_pair(alphas, betas, sign))
        largest = max(ritz_pairs[-1].magnitude for ritz_pairs in history.values())
        for sign in list(active_signs):
            latest = history[sign][-1]
            # Without a spectral gap the residual lags, but the error falls as 1 / iterations^2.
            first_half = [
                ritz.magnitude
                for ritz in history[sign]
                if 2 * len(ritz.coefficients) <= iteration_count
            ]
            has_stagnated = (
                iteration_count >= _STAGNATION_MIN_ITERATIONS
                and latest.magnitude - first_half[-1] <= _TOLERANCE * largest
            )
            if (
                is_exhausted
                or has_stagnated
                or latest.residual <= _TOLERANCE * largest
                or (
                    latest.magnitude < largest
                    and _is_spectral_bound(sign * largest, alphas, betas, matrix.row_count)
                )
            ):
                active_signs.remove(sign)
    sign = max(history, key=lambda sign: history[sign][-1].magnitude)
    # The value converges twice as fast as the vector, so an earlier Ritz vector is sufficient.
    threshold = history[sign][-1].magnitude * (1 - _TOLERANCE / 20)
    return sign, next(ritz for ritz in history[sign] if ritz.magnitude >= threshold)


def compute_operator_norm(
    views: StoreViews, coefficients: FloatArray, trimmed: NDArray[np.uint8] | None = None
) -> tuple[float, FloatArray]:
    """Return the norm and its eigenvector, from SciPy's `eigsh` started at the Lanczos result."""
    views.check_memory("the operator norm", estimate_solver_bytes(views.local.row_count))
    return _solve_precisely(_ShardedMatrix(views, coefficients, trimmed=trimmed))


def bound_operator_norm(views: StoreViews, coefficients: FloatArray) -> tuple[float, FloatArray]:
    """Return an upper bound on the norm that is within 2% of it, and a leading direction."""
    views.check_memory("the operator norm", estimate_solver_bytes(views.local.row_count))
    matrix = _ShardedMatrix(views, coefficients)
    if not matrix.is_large:
        return _solve_precisely(matrix)
    lanczos = matrix.start_lanczos(single_precision=True)
    for iteration_count in itertools.count(2, 2):
        alphas, betas = lanczos.run_iterations(2)
        ritz_pairs = [_compute_ritz_pair(alphas, betas, sign) for sign in matrix.signs]
        dominant = max(ritz_pairs, key=operator.attrgetter("magnitude"))
        bound = _BOUND_FACTOR * dominant.magnitude
        is_exhausted = len(alphas) < iteration_count or betas[-1] == 0
        if is_exhausted or all(
            _is_spectral_bound(sign * bound, alphas, betas, matrix.row_count)
            for sign in matrix.signs
        ):
            break
    return bound, lanczos.combine_basis_vectors([dominant.coefficients.tolist()])[0]


def _solve_precisely(matrix: _ShardedMatrix) -> tuple[float, FloatArray]:
    from scipy.sparse.linalg import LinearOperator, eigsh

    row_count = matrix.row_count
    if matrix.entry_count == 0:
        return 0.0, np.zeros(row_count)
    lanczos = matrix.start_lanczos()
    sign, ritz = _find_dominant_pair(lanczos, matrix)
    (start,) = lanczos.combine_basis_vectors([ritz.coefficients.tolist()])
    del lanczos
    with single_threaded_blas:
        values, vectors = eigsh(
            LinearOperator((row_count, row_count), matvec=matrix.multiply_vector, dtype=np.float64),
            k=1,
            which="LA" if sign > 0 else "SA",
            v0=start,
            ncv=2,
            tol=max(10 * _TOLERANCE, 4 * ritz.residual / ritz.magnitude),
            maxiter=10_000,
            rng=0,
        )
    return abs(float(values[0])), vectors[:, 0]
