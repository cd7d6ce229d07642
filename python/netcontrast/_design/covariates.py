"""Chooses the model of each numeric covariate: categorical, spline or linear."""

import dataclasses
from typing import Literal

import numpy as np

from .._types import FloatArray
from .variables import ModelVariable

type CovariateModel = Literal["spline", "linear"]

#: Consecutive integers are category codes if each has this many observations on average.
_MIN_OBSERVATIONS_PER_CODE = 5
#: The knot quantiles by minimum observation count. Smaller studies use a linear term.
_KNOT_QUANTILES = {200: (0.05, 0.35, 0.65, 0.95), 60: (0.05, 0.5, 0.95)}


def expand_covariate(covariate: ModelVariable) -> ModelVariable:
    """Return the encoding of `covariate` under `covariate_model="spline"`."""
    values = covariate.values
    if covariate.levels or values.size != len(values):
        return covariate
    distinct, indices = np.unique(values.ravel(), return_inverse=True)
    is_coded = distinct[0] in (0, 1) and bool(np.all(np.diff(distinct) == 1))
    if is_coded and len(values) >= _MIN_OBSERVATIONS_PER_CODE * len(distinct):
        return ModelVariable(covariate.name, indices, tuple(f"{code:g}" for code in distinct))
    quantiles = next((q for count, q in _KNOT_QUANTILES.items() if len(values) >= count), None)
    if quantiles is None:
        return covariate
    knots = np.unique(np.quantile(values, quantiles))
    if len(knots) < 3:
        # Ties, such as the zeros of a dose, made quantiles coincide.
        knots = np.unique(np.quantile(distinct, quantiles))
    if len(knots) < 3:
        return covariate
    basis = _build_natural_spline_basis(values.ravel(), knots)
    return dataclasses.replace(covariate, values=basis, knot_count=len(knots))


def _build_natural_spline_basis(values: FloatArray, knots: FloatArray) -> FloatArray:
    """Return `len(knots) - 1` columns that, with a constant, span the natural cubic splines."""
    # Scaling to the knot range keeps the cubes finite and well conditioned.
    x, knots = ((points - knots[0]) / (knots[-1] - knots[0]) for points in (values, knots))
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    divided_differences = (cubes[:, :-1] - cubes[:, -1:]) / (1 - knots[:-1])
    return np.column_stack([x, divided_differences[:, :-1] - divided_differences[:, -1:]])
