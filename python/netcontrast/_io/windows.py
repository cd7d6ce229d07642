"""Handles `time=` and `every=`, which split an event log into time windows."""

import contextlib
import datetime
from typing import Any

import numpy as np

from .. import _core
from .._errors import Hint, InputError
from . import columns
from .sources import TimeColumn

type WindowStart = datetime.datetime | int | float


def format_window_length(every: object) -> str:
    """Converts `every` to the string form that the core parses, and validates it."""
    if isinstance(every, np.timedelta64):
        unit, _ = np.datetime_data(every.dtype)
        # Calendar units keep their names, since windows of weeks start on Monday.
        every = every if unit in ("Y", "M", "W") else every.astype("timedelta64[us]").item()
    if isinstance(every, datetime.timedelta):
        every = f"{every // datetime.timedelta(microseconds=1)}us"
    _core.validate_window_length(str(every))
    return str(every)


def check_window_options(time: object, every: object, time_format: object) -> None:
    if time is not None and every is None:
        hint = Hint("every", "'1d'", "or another duration")
        raise InputError(f"time={time!r} requires a window length", [hint])
    for option, value in ("every", every), ("time_format", time_format):
        if time is None and value is not None:
            hint = Hint("time", when="to select one")
            raise InputError(f"{option}={value!r} requires a time column", [hint])


def to_time_column(column: Any) -> TimeColumn:
    """Converts a list, array, series or Arrow column that has no missing values."""
    dtype = getattr(column, "type", None) or getattr(column, "dtype", None)
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    dtype_name = str(dtype).lower()
    if dtype_name.startswith(("date", "timestamp")):
        zoned = (getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)) is not None
        # Without an explicit dtype, pandas would create an object for each zone-aware timestamp.
        timestamps = column.to_numpy("datetime64[us]") if hasattr(column, "isna") else column
        microseconds = np.asarray(timestamps).astype("datetime64[us]", copy=False)
        return TimeColumn(
            np.require(microseconds.view(np.int64), None, "A"), dates=True, zoned=zoned
        )
    if dtype_name.startswith(("float", "double", "halffloat", "decimal")):
        return TimeColumn(columns.to_weights(column))
    if dtype_name.startswith(("timedelta", "duration", "bool")):
        raise InputError(f"the time column must contain dates or numbers; got {dtype}")
    return TimeColumn(columns.to_labels(column))


def parse_window_start(text: str) -> WindowStart:
    """Parses a window start that the core formatted as a number or an ISO date."""
    for number_type in (int, float):
        with contextlib.suppress(ValueError):
            return number_type(text)
    return datetime.datetime.fromisoformat(text)
