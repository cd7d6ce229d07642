"""The product of two variables, in treatment coding with the first level as the reference."""

import itertools

import numpy as np

from .._errors import InputError
from .._output.result import escape_unprintable
from .._types import FloatArray
from .variables import ModelVariable


def _list_product_terms(first: ModelVariable, second: ModelVariable) -> list[tuple[int, ...]]:
    """Return the column indices of each product: the tested ones, then those of reference levels.

    The latter keep a maximum over single columns independent of the order of the levels. With two
    levels, the reference level's column is the negative of the other, so it is omitted.
    """
    indices = (range(len(each.levels) == 2, max(len(each.levels), 1)) for each in (first, second))
    return sorted(
        itertools.product(*indices),
        key=lambda term: bool((first.levels and not term[0]) or (second.levels and not term[1])),
    )


def multiply_columns(by: ModelVariable, first: FloatArray, second: FloatArray) -> FloatArray:
    """Multiply two arrays that are shaped like the columns of the components of `by`."""
    first_indices, second_indices = np.transpose(_list_product_terms(*by.components))
    return first[:, first_indices] * second[:, second_indices]


def center_columns(variable: ModelVariable) -> FloatArray:
    return variable.columns - variable.columns.mean(axis=0)


def build_interaction(name: str, first: ModelVariable, second: ModelVariable) -> ModelVariable:
    """Return the variable of the product columns. A categorical component comes first."""
    if second.levels and not first.levels:
        first, second = second, first
    if second.levels:
        _check_no_empty_cell(name, first, second)
    by = ModelVariable(name, None, components=(first, second))
    # Centering changes no coefficient, because the model contains both main effects.
    values = multiply_columns(by, center_columns(first), center_columns(second))
    return ModelVariable(name, values, components=by.components)


def _check_no_empty_cell(name: str, first: ModelVariable, second: ModelVariable) -> None:
    for first_index, second_index in np.argwhere(first.columns.T @ second.columns == 0):
        raise InputError(
            f"the interaction {name!r} requires every combination of levels; no graph has "
            f"{first.name} = {first.levels[first_index]!r} and "
            f"{second.name} = {second.levels[second_index]!r}"
        )


def list_coefficient_names(by: ModelVariable) -> list[str]:
    """Name each tested column by its levels, and by the name of a numeric component."""
    if not by.components:
        return []
    first, second = (each.levels or (each.name,) for each in by.components)
    terms = _list_product_terms(*by.components)[: by.contrast_count]
    return [f"{first[first_index]}:{second[second_index]}" for first_index, second_index in terms]


def describe_coefficient(by: ModelVariable) -> str:
    """Return the definition, and thus the sign, of the coefficient of a one-column interaction."""
    first, second = by.components
    if not first.levels:
        text = f"the coefficient of {first.name} times {second.name}"
    else:
        quantity = f"the slope in {second.name}"
        if second.levels:
            quantity = f"the change from {second.name} = {second.levels[0]} to {second.levels[1]}"
        text = f"{quantity}, for {first.name} = {first.levels[1]} minus {first.levels[0]}"
    return escape_unprintable(text)
