"""Converts one column of a metadata table to numbers, levels or dates."""

import datetime
import numbers
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._errors import Hint, InputError
from . import columns
from .sources import is_instance

#: Missing-value markers in a text column, as in BIDS.
_MISSING_TEXT_MARKERS = {"", "\\N", "n/a", "N/A", "#N/A"}
#: Text that may be a level or a missing value, in lower case.
_AMBIGUOUS_MARKERS = {marker.lower() for marker in _core.MISSING_MARKERS} | {".", "?", "n.a."}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
_AMBIGUOUS_SEPARATOR = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED_DIGITS = re.compile(
    r"[-+]?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?", re.ASCII
)
#: A spreadsheet-formatted number or a placeholder, which would make a numeric column categorical.
_MALFORMED_NUMBER = re.compile(
    rf"\([\d.,]+\)|[\d.,]*[-?.]|[<>~] ?[\d.,]+|[-+]?[Ii]nf|{_SPREADSHEET_ERROR.pattern}"
)
#: Genotypes such as AA, Aa and aa, which are distinct levels that differ only in case.
_GENOTYPE = re.compile(r"(([a-z])/?\2)+", re.IGNORECASE)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
#: A date in any field order, with an optional time.
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|\d\d?/\d\d?/\d\d"
    rf"|(\d\d?[- ]?{_MONTH}[- ]?|{_MONTH} \d\d?,? )(\d\d)?\d\d)([T ]\d.*)?",
    re.IGNORECASE,
)


class Categorical(NamedTuple):
    #: An object array, with `None` for missing values.
    values: NDArray[Any]
    categories: tuple[Any, ...]


#: A numeric array (NaN if missing), an object array (`None` if missing), or a `Categorical`.
type MetadataColumn = NDArray[Any] | Categorical


def get_values(column: MetadataColumn) -> NDArray[Any]:
    return column.values if isinstance(column, Categorical) else column


def select_rows(column: MetadataColumn, indices: ArrayLike) -> MetadataColumn:
    values = get_values(column)[np.asarray(indices, np.intp)]
    return column._replace(values=values) if isinstance(column, Categorical) else values


def _to_python_value(item: Any) -> Any:
    if isinstance(item, np.datetime64 | np.timedelta64):
        # With a finer unit, `item` would return an integer.
        return item.astype(f"{item.dtype.kind}8[us]").item()
    return None if columns.is_null(item) else item


def _get_categories(values: Any) -> Any:
    """Returns the categories in their declared order, or `None` if `values` is not categorical."""
    dtype = getattr(values, "dtype", None)
    if is_instance(dtype, "pandas", "ArrowDtype"):
        return _get_categories(getattr(values, "array", values).__arrow_array__())
    if is_instance(dtype, "pandas", "CategoricalDtype") or is_instance(dtype, "polars", "Enum"):
        return values.dtype.categories.to_list()
    if is_instance(dtype, "polars", "Categorical"):
        return sorted(values.drop_nulls().unique())
    if is_instance(getattr(values, "type", None), "pyarrow", "DictionaryType"):
        combined = values.combine_chunks() if hasattr(values, "chunks") else values
        return combined.dictionary.to_pylist()
    return None


def copy_column(values: Any) -> MetadataColumn:
    """Copies a list, array or series to Python objects, with `None` for missing values."""
    if isinstance(values, Categorical):
        return values
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__iter__"):
        raise InputError(f"a column must be a list, an array or a series; got {values!r}")
    if getattr(values, "ndim", 1) != 1:
        raise InputError(f"a column must have 1 dimension; got shape {values.shape}")
    has_times = isinstance(values, np.ndarray) and values.dtype.kind in "mM"
    items = np.fromiter(
        map(_to_python_value, values if has_times else columns.to_list(values)), object
    )
    categories = _get_categories(values)
    return items if categories is None else Categorical(items, tuple(categories))


def as_column(values: Any) -> MetadataColumn:
    """Converts a list, array or series to a column. Booleans are kept in an object array."""
    items = copy_column(values)
    if isinstance(items, Categorical):
        return items
    present = [item for item in items if item is not None]
    if not all(
        isinstance(item, numbers.Number) and not isinstance(item, bool | complex)
        for item in present
    ):
        return items
    if len(present) == len(items) and all(isinstance(item, numbers.Integral) for item in present):
        return np.array(present) if present else np.empty(0)
    return np.array([np.nan if item is None else item for item in items], np.float64)


def check_distinct_levels(name: str, levels: Iterable[Any]) -> None:
    """Raises if two levels, such as "Patient" and "patient", are probably variant spellings."""
    spellings: dict[str, str] = {}
    for level in levels:
        if not isinstance(level, str) or _GENOTYPE.fullmatch(level):
            continue
        normalized = unicodedata.normalize("NFKC", level).casefold().strip().removesuffix(".")
        if (other_level := spellings.setdefault(normalized, level)) != level:
            # Show escape sequences if the two spellings would look identical.
            composed = {unicodedata.normalize("NFC", text) for text in (other_level, level)}
            quote = ascii if len(composed) == 1 else repr
            raise InputError(
                f"{name!r} contains both {quote(other_level)} and {quote(level)}; use one "
                "spelling if they are the same level, and otherwise rename one of them",
                kind="ambiguous",
            )


def is_possibly_missing(level: str) -> bool:
    return level.strip().lower() in _AMBIGUOUS_MARKERS or bool(_SPREADSHEET_ERROR.fullmatch(level))


def find_missing_markers(levels: Collection[Any]) -> list[str]:
    """Returns the levels, such as "NA", that may be missing values."""
    texts = {level.lower() for level in levels if isinstance(level, str)}
    # "-" is the opposite of "+", and "None" is a dose or a severity, except among booleans.
    valid_levels = {"-"} if "+" in texts else set()
    if not texts & {"true", "false"}:
        valid_levels.add("none")
    return [
        level
        for level in dict.fromkeys(level for level in levels if isinstance(level, str))
        if is_possibly_missing(level) and level.lower() not in valid_levels
    ]


def check_no_missing_markers(name: str, levels: Collection[Any]) -> None:
    for level in find_missing_markers(levels):
        raise InputError(
            f"{name!r} contains {level!r}, which may be a level or a missing value; rename it if "
            "it is a level",
            [Hint("missing", '"drop"', "to exclude those graphs")],
            "ambiguous",
        )


def _strip_thousands_separators(field: str) -> str:
    """Removes thousands separators that cannot be decimal separators."""
    match = _GROUPED_DIGITS.fullmatch(field)
    is_unambiguous = match and (match[1] in " '" or match[2] or field.count(match[1]) > 1)
    return field.replace(match[1], "") if match and is_unambiguous else field


def find_decimal_separators(fields: Iterable[str]) -> set[str]:
    """Returns the separators in `fields` that cannot be thousands separators."""
    return {
        "," if "," in field else "."
        for field in fields
        if ("," in field or "." in field)
        and _NUMBER.fullmatch(field)
        and not _AMBIGUOUS_SEPARATOR.fullmatch(field)
    }


def parse_text(fields: Iterable[str]) -> NDArray[Any]:
    """Returns a file's fields as text, with `None` for missing values."""
    return np.fromiter(
        (None if field in _MISSING_TEXT_MARKERS else field for field in fields), object
    )


def parse_ids(fields: Collection[str]) -> MetadataColumn:
    """Returns a file's fields as integers if that preserves their spelling, and else as text."""
    present = set(fields).difference(_core.MISSING_MARKERS)
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", field) for field in present):
        return as_column([int(field) if field in present else None for field in fields])
    return parse_text(fields)


def parse_fields(
    name: str, raw_fields: Collection[str], get_file_separators: Callable[[], set[str]]
) -> MetadataColumn:
    """Returns a file's fields as numbers if all are numbers or missing, and else as text.

    `get_file_separators` returns the decimal separators of all columns, which resolve "1,200".
    """
    normalized = [
        unicodedata.normalize("NFKC", field).replace("\u2212", "-") for field in raw_fields
    ]
    fields = [_strip_thousands_separators(field) for field in normalized]
    present = [field for field in fields if field not in _core.MISSING_MARKERS]
    non_numeric = [field for field in present if not _NUMBER.fullmatch(field)]
    if (
        non_numeric
        and len(non_numeric) < len(present)
        and all(map(_MALFORMED_NUMBER.fullmatch, non_numeric))
    ):
        raise InputError(
            f"column {name!r} has the non-numeric value {non_numeric[0]!r} among numbers"
        )
    if non_numeric:
        return parse_text(raw_fields)
    if ambiguous := list(filter(_AMBIGUOUS_SEPARATOR.fullmatch, present)):
        separators = find_decimal_separators(present) or get_file_separators() or {"."}
        # "1.200.000" shows that the full stop is not this column's decimal separator.
        grouping = {mark for field in normalized for mark in ",." if field.count(mark) > 1}
        for field in ambiguous:
            if separators - grouping != {field[-4]}:
                raise InputError(
                    f"column {name!r}: {field} may contain a thousands separator or a decimal "
                    "separator; write the numbers without thousands separators, or add a "
                    "trailing zero to the decimals",
                    kind="ambiguous",
                )
    return as_column(
        [None if field in _core.MISSING_MARKERS else _parse_number(field) for field in fields]
    )


def _parse_number(field: str) -> int | float:
    number = float(field.replace(",", "."))
    is_integer = field.lstrip("+-").isdecimal() and len(field) <= 20 and abs(number) < 2**63
    return int(field) if is_integer else number


def _to_datetime(name: str, item: Any) -> datetime.datetime:
    try:
        # `datetime` and `Timestamp` subtract differently across a daylight saving change, so
        # convert both to UTC.
        time = datetime.datetime.fromisoformat(str(item).replace("/", "-"))
        return time.astimezone(datetime.UTC) if time.tzinfo else time
    except ValueError, OverflowError:
        raise InputError(
            f"{name!r} contains dates, which must be in ISO 8601 format, such as 2026-01-31; "
            f"got {item!r}",
            kind="ambiguous",
        ) from None


def parse_dates(name: str, items: list[Any]) -> list[datetime.date] | None:
    """Converts dates of any type, or ISO text, to one type. Returns `None` for other values."""
    items = [item.start_time if is_instance(item, "pandas", "Period") else item for item in items]
    levels = set(map(str, items))
    if 2 * sum(bool(_DATE.fullmatch(level)) for level in levels) <= len(levels):
        return None
    times = [_to_datetime(name, item) for item in items]
    if len({time.tzinfo for time in times}) > 1:
        naive_time = next(time for time in times if time.tzinfo is None)
        raise InputError(
            f"either all times in {name!r} must have a time zone, or none; {naive_time} has none"
        )
    has_time_of_day = any(time.time() != datetime.time() for time in times)
    return [time if has_time_of_day else time.date() for time in times]
