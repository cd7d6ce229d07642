"""Encodes one column of a design as categories or as quantities."""

import datetime
import re
from typing import Any, NamedTuple

import numpy as np

from .._design import ModelVariable
from .._errors import Hint, InputError
from .._io import metadata_columns
from .._io.metadata_columns import Categorical, MetadataColumn
from .._types import BoolArray, IntArray

#: Numbers that commonly encode a missing value.
_SENTINELS = {-1, -9, 99, -99} | {
    sign * int(digit * length) for sign in (1, -1) for digit in "789" for length in range(3, 8)
}


class DesignColumn(NamedTuple):
    """A named column with one value per graph."""

    name: str
    column: MetadataColumn

    def select_rows(self, indices: IntArray) -> DesignColumn:
        return self._replace(column=metadata_columns.select_rows(self.column, indices))

    def find_missing_values(self, *, include_markers: bool = False) -> BoolArray:
        """With `include_markers`, text such as "NA" is missing too."""
        values = metadata_columns.get_values(self.column)
        if values.dtype != object:
            return ~np.isfinite(values)
        markers = []
        if include_markers and not isinstance(self.column, Categorical):
            markers = metadata_columns.find_missing_markers(values.tolist())
        return np.array([value is None or value in markers for value in values], bool)


def _check_not_mostly_numeric(name: str, levels: list[Any]) -> None:
    """One value such as "about 30" would otherwise turn a numeric column into many levels."""
    texts = [level for level in levels if not re.fullmatch(r"[-+]?[\d.,]+", str(level))]
    if texts and len(levels) - len(texts) > max(3 * len(texts), 4):
        raise InputError(
            f"{name!r} contains numbers, but also the text {texts[0]!r}; correct that value, or "
            "pass the column as categories if its values are levels",
            kind="ambiguous",
        )


def _check_no_sentinel(name: str, levels: list[float]) -> None:
    """Raise if a number such as -9999 is far from all the other values, which are sorted."""
    others = [level for level in levels if level not in _SENTINELS]
    if len(others) < 2:
        return
    low, high = others[0], others[-1]
    for code in sorted(_SENTINELS.intersection(levels)):
        is_far = low - code > high - low or code - high > 3 * (high - low)
        if is_far or code <= -99 < 0 <= low:
            raise InputError(
                f"{name!r} contains {code:.0f}, which is probably a missing-value code, since its "
                f"other values are {low:g} to {high:g}; supply the values or exclude those graphs, "
                "or rescale the column if the value is a measurement",
                kind="ambiguous",
            )


def _encode_times(name: str, items: list[Any]) -> ModelVariable | None:
    """Encode dates and durations in days. Return `None` for any other values."""
    day = datetime.timedelta(days=1)
    if all(isinstance(item, datetime.timedelta) for item in items):
        return ModelVariable(name, np.array([item / day for item in items]))
    if dates := metadata_columns.parse_dates(name, items):
        start = min(dates)
        days = np.array([(date - start) / day for date in dates])
        return ModelVariable(name, days, dates=tuple(dates))
    return None


def _sort_levels(name: str, items: list[Any]) -> list[Any]:
    try:
        return sorted(set(items), key=lambda level: (isinstance(level, str), level))
    except TypeError:
        types = ", ".join(sorted({type(item).__name__ for item in items}))
        raise InputError(
            f"{name!r} must contain numbers, text or times of one type; got {types}"
        ) from None


def encode_column(source: DesignColumn, *, is_categorical: bool = False) -> ModelVariable:
    """Quantities become levels if `is_categorical`, or if there are at most two distinct ones."""
    name, column = source
    values, is_missing = metadata_columns.get_values(column), source.find_missing_values()
    if np.any(is_missing):
        raise InputError(
            f"{name!r} is missing for {np.sum(is_missing):,} of the graphs, first in row "
            f"{np.argmax(is_missing) + 1}",
            [Hint("missing", '"drop"', "to exclude those graphs")],
            kind="missing",
        )
    items = values.tolist()
    if isinstance(column, Categorical):
        category_indices = {category: index for index, category in enumerate(column.categories)}
        levels = sorted(set(items), key=category_indices.__getitem__)
    else:
        levels = _sort_levels(name, items)
        metadata_columns.check_no_missing_markers(name, levels)
        if len(levels) > 2 and not is_categorical:
            if values.dtype != object:
                _check_no_sentinel(name, levels)
                return ModelVariable(name, values.astype(np.float64))
            if variable := _encode_times(name, items):
                return variable
            _check_not_mostly_numeric(name, levels)
    metadata_columns.check_distinct_levels(name, levels)
    level_indices = {level: index for index, level in enumerate(levels)}
    level_names = (
        str(level).removesuffix(".0") if isinstance(level, float) else str(level)
        for level in levels
    )
    indices = np.array([level_indices[item] for item in items], np.int64)
    return ModelVariable(name, indices, tuple(level_names))
