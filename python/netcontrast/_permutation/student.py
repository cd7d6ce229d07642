"""Parametric p-values for designs with too few permutations for a rank."""

import math

import numpy as np

from .._types import FloatArray

_MIN_PVALUE = 1e-300


def compute_t_tail(t: FloatArray | float, df: float) -> FloatArray:
    """Return the upper tail probability of Student's t distribution."""
    from scipy.special import stdtr

    return np.maximum(stdtr(df, np.negative(t)), _MIN_PVALUE)


def compute_log_t_pvalue(observed: FloatArray | float, reference: FloatArray) -> FloatArray:
    """Test whether a non-negative statistic exceeds `reference`, by a t test on the logarithms."""
    floor = 1e-9 * max(float(np.max(observed, initial=0)), float(reference.max()), _MIN_PVALUE)
    logs = np.log(np.maximum(reference, floor))
    # The statistics are computed in float32, so their relative precision is about 1e-5.
    standard_error = max(float(logs.std(ddof=1)), 1e-5) * math.sqrt(1 + 1 / len(logs))
    t = (np.log(np.maximum(observed, floor)) - logs.mean()) / standard_error
    return compute_t_tail(t, len(logs) - 1)


def compute_rotation_pvalue(gram: FloatArray, observed: FloatArray) -> float:
    """Return the fraction of unit 3-vectors `w` whose `w' gram w` reaches that of `observed`."""
    low, middle, high = np.linalg.eigvalsh(gram) - observed @ gram @ observed
    if high - low <= 1e-9 * np.abs(gram).max():
        return 1.0
    # At each angle around the leading eigenvector, the exceeding vectors form a spherical cap.
    angles = (np.arange(256) + 0.5) * np.pi / 512
    deficits = np.maximum(-low * np.cos(angles) ** 2 - middle * np.sin(angles) ** 2, 0)
    squared_cosines = np.divide(
        deficits, deficits + max(high, 0), out=np.zeros(256), where=deficits > 0
    )
    return max(float(np.mean(1 - np.sqrt(squared_cosines))), _MIN_PVALUE)
