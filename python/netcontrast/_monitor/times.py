"""Conversion and comparison of the times that identify a monitor's graphs."""

import contextlib
import datetime
import numbers
import re
from typing import Any

import numpy as np

from .. import _validation
from .._errors import InputError

type TimeValue = datetime.datetime | int | float | str

#: The spellings that identify a value. Python's parsers also accept others, such as `2026_1_11`
#: for an integer, and would map distinct keys to one value.
_CANONICAL_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
_CANONICAL_DATE = re.compile(r"\d{4}-?\d\d-?\d\d([T ](?!.*[.,]\d{6}0*[1-9]).+)?")
#: A year and a month, and optionally a day and a time.
_YEAR_FIRST_DATE = re.compile(r"(\d{4})([-/._]?)(\d\d)(?:\2(\d\d)(\D.+)?)?")


def coerce_time(value: Any) -> TimeValue:
    """Converts `value` to a type that the state file can store."""
    if isinstance(value, np.datetime64):
        microseconds = value.astype("datetime64[us]")
        value = str(value) if microseconds < value else microseconds.item()
    if isinstance(value, datetime.date):
        # A time with nanoseconds remains a string, because a datetime would truncate it.
        if value == value:  # Excludes NaT.
            return normalize_time(value.isoformat())
    elif isinstance(value, str):
        if value.strip():
            return str(value)
    elif isinstance(value, numbers.Real) and not isinstance(value, bool):
        return (
            int(value)
            if isinstance(value, numbers.Integral)
            else _validation.check_finite("time", value)
        )
    raise InputError(f"time must be a date, a number or a non-blank string; got {value!r}")


def format_time(time: TimeValue) -> int | float | str:
    """Formats a date as ISO 8601, omitting a naive midnight. Other times are returned unchanged."""
    if isinstance(time, datetime.datetime):
        return time.isoformat().removesuffix("T00:00:00")
    return time


def normalize_time(time: TimeValue) -> TimeValue:
    """Parses integer and ISO 8601 strings, so that equivalent times compare equal."""
    if isinstance(time, str):
        with contextlib.suppress(ValueError):
            if _CANONICAL_INTEGER.fullmatch(time):
                return int(time)
            if _CANONICAL_DATE.fullmatch(time):
                return datetime.datetime.fromisoformat(time)
    return time


def parse_local_time(time: TimeValue) -> datetime.datetime | None:
    """Returns the date and time without any UTC offset, or `None` if `time` is not a date."""
    if isinstance(time, datetime.datetime):
        return time.replace(tzinfo=None)
    if match := _YEAR_FIRST_DATE.fullmatch(str(time)):
        year, _, month, day, time_of_day = match.groups("")
        with contextlib.suppress(ValueError):
            text = f"{year}-{month}-{day or '01'}{time_of_day}"
            return parse_local_time(datetime.datetime.fromisoformat(text))
    return None


def is_before(first: TimeValue, second: TimeValue) -> bool:
    """Returns whether `first < second`. Strings and incomparable types give `False`."""
    with contextlib.suppress(TypeError):
        return not isinstance(first, str) and first < second  # type: ignore[operator]
    return False
