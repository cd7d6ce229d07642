"""Shrinks the high-variance directions of a Gram matrix."""

import concurrent.futures
import threading

import numpy as np

from .._resources import single_threaded_blas
from .._types import FloatArray, IntArray

#: Above this many observations, the eigendecomposition takes long enough to need interrupting.
_MAX_FOREGROUND_OBSERVATIONS = 1000


def _whiten_in_foreground(gram: FloatArray, other_values: FloatArray) -> FloatArray:
    """Return `K (l I + K)^-1`, where `l` is the median positive eigenvalue of `K`.

    `other_values` count as eigenvalues too.
    """
    with single_threaded_blas:
        values, vectors = np.linalg.eigh(gram)
        if values[-1] <= 0:
            return np.zeros_like(gram)
        all_values, tolerance = np.r_[values, other_values], 1e-9 * values[-1]
        is_positive = values > tolerance
        ratios = values[is_positive] / np.median(all_values[all_values > tolerance])
        # A product with its own transpose takes half the multiplications.
        scaled = vectors[:, is_positive] * np.sqrt(ratios / (1 + ratios))
        return scaled @ scaled.T


def _whiten_in_background(gram: FloatArray, other_values: FloatArray) -> FloatArray:
    """Call LAPACK on another thread, so that this thread can receive `KeyboardInterrupt`."""
    future: concurrent.futures.Future[FloatArray] = concurrent.futures.Future()

    def run_task() -> None:
        try:
            future.set_result(_whiten_in_foreground(gram, other_values))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run_task, daemon=True).start()
    return future.result()


def _shrink_eigenvalues(gram: FloatArray, other_values: FloatArray) -> FloatArray:
    is_large = len(gram) > _MAX_FOREGROUND_OBSERVATIONS
    return (_whiten_in_background if is_large else _whiten_in_foreground)(gram, other_values)


def whiten_gram(gram: FloatArray, matched_pairs: IntArray | None = None) -> FloatArray:
    """`matched_pairs` has the two observations of each stratum, if all strata have two."""
    if matched_pairs is None:
        return _shrink_eigenvalues(gram, np.empty(0))
    # The pairs' sums are eigenvectors that no contrast contains, so only their differences need a
    # decomposition, at an eighth of the cost.
    first, second = matched_pairs.T
    rows = (gram[first] - gram[second]) / 2
    sum_values = gram[first, first] + gram[first, second]
    whitened = _shrink_eigenvalues(rows[:, first] - rows[:, second], sum_values) / 2
    pair_indices, positions = np.divmod(np.argsort(matched_pairs.ravel()), 2)
    signs = 1.0 - 2 * positions
    return whitened[np.ix_(pair_indices, pair_indices)] * signs * signs[:, None]
