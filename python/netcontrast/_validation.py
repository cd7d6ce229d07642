"""Validates common argument types. Each function raises `InputError` on an invalid value."""

import math
import numbers
from collections.abc import Collection, Iterable

import numpy as np

from ._errors import InputError
from ._types import RngLike


def check_finite(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number; got {value!r}")
    return float(value)


def check_fraction(name: str, value: object, *, allow_one: bool = False) -> float:
    """Returns `value` if it is in (0, 1), or in (0, 1] with `allow_one`."""
    number = check_finite(name, value)
    if not (0 < number < 1 or (allow_one and number == 1)):
        upper_bound = "at most 1" if allow_one else "less than 1"
        raise InputError(f"{name} must be greater than 0 and {upper_bound}; got {value!r}")
    return number


def check_non_negative(name: str, value: object) -> float:
    number = check_finite(name, value)
    if number < 0:
        raise InputError(f"{name} must not be negative; got {value!r}")
    return number


def check_integer(name: str, value: object, minimum: int = 1, maximum: int = 2**62) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}; got {value!r}")
    if int(value) > maximum:
        raise InputError(f"{name} must not exceed the limit of {maximum:,}; got {value}")
    return int(value)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(
        value is choice or (isinstance(value, str) and value == choice) for choice in choices
    ):
        allowed = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {allowed}; got {value!r}")


def check_choices(name: str, values: object, choices: Collection[str]) -> list[str]:
    """Returns the `choices` that are in `values`, which is one item, several, or `None`."""
    if values is None:
        return []
    items = [values] if isinstance(values, str) or not isinstance(values, Iterable) else [*values]
    for item in items or [values]:
        check_choice(f"each item of {name}", item, choices)
    return [choice for choice in choices if choice in items]


def check_boolean(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def create_generator(rng: RngLike) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"rng must be a seed or a NumPy generator; got {rng!r} ({error})"
        ) from None


def draw_seed(rng: np.random.Generator) -> int:
    """Draws a 64-bit seed for the random number generators of the Rust core."""
    return int(rng.integers(2**64, dtype=np.uint64))
