"""Parses hive partition keys, such as `source=007` in `source=007/part-0.csv`."""

import re
import urllib.parse

from .. import _core
from .._errors import Hint, InputError
from . import columns
from .directories import PartFile
from .options import ReadOptions
from .tables import TableSource

_NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"
_ENDPOINT_NAMES = ("source", "target", "from", "to", "src", "dst")
_ISO_DATE = re.compile(r"\d{4}-\d\d")


def parse_values(part: PartFile) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in part.subdirectories if "=" in name)
    return {
        urllib.parse.unquote(key): None if value == _NULL_VALUE else urllib.parse.unquote(value)
        for key, value in pairs
    }


def collect_values(parts: list[PartFile]) -> dict[str, set[str]]:
    """Returns the non-null values of each key, with the keys in order of appearance."""
    values_by_key: dict[str, set[str]] = {}
    for part in parts:
        for key, value in parse_values(part).items():
            values_by_key.setdefault(key, set()).update(() if value is None else [value])
    return values_by_key


def has_named_endpoints(names: list[str], options: ReadOptions) -> bool:
    return bool(options.columns) or _core.has_endpoint_names(names)


def check_not_endpoints(
    values_by_key: dict[str, set[str]], sample: TableSource, options: ReadOptions
) -> None:
    """Raises if a partition key in `values_by_key` may be an endpoint column.

    By default, the endpoints are the first two columns of `sample`. Most writers do not record the
    position of a key column, so it may have been column 0.
    """
    if len(sample.names) < 3 or has_named_endpoints(sample.names, options):
        return
    first, second = (set(columns.format_fields(sample.get_column(index))) for index in (0, 1))
    for key, values in values_by_key.items():
        if key in (*sample.names[:2], options.weight, *options.key_columns, "weight"):
            continue
        is_named_endpoint = any(
            _core.has_endpoint_names([key, name]) for name in _ENDPOINT_NAMES if name != key
        )
        is_date = all(map(_ISO_DATE.match, values))
        if is_named_endpoint or (not is_date and len(values & first) >= len(second & first)):
            raise InputError(
                f"the partition key {key!r} may be an endpoint; the columns are "
                f"{', '.join(sample.names)}",
                [
                    Hint("columns", "(0, 1)", "if the endpoints are the first two"),
                    Hint("columns", when="with their names"),
                ],
                "ambiguous",
            )
