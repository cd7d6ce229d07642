"""Converts history entries to and from the JSON objects of a state file, and validates them."""

import datetime
import math
from collections.abc import Callable
from typing import Any

from .history import HistoryEntry
from .results import Check
from .scores import VIEWS, GraphObservation

#: The description of a constraint on a JSON value, and its predicate.
type _Constraint = tuple[str, Callable[[Any], bool]]


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _is_view_mapping(value: Any) -> bool:
    return type(value) is dict and all(view in VIEWS and _is_finite(value[view]) for view in value)


_BOOLEAN: _Constraint = "true or false", lambda value: type(value) is bool
_COUNT: _Constraint = "a count", lambda value: type(value) is int and 0 <= value < 2**63
_VIEW_MAPPING: _Constraint = "a mapping from views to finite numbers", _is_view_mapping

_FLAG_SCHEMA: dict[str, _Constraint] = {
    "timed": _BOOLEAN,
    "dated": _BOOLEAN,
    "weighted": ("true, false or null", lambda value: value is None or type(value) is bool),
}
#: In the order of the fields of `GraphObservation`.
_OBSERVATION_SCHEMA: dict[str, _Constraint] = {
    "position": _COUNT,
    "edges": _COUNT,
    "values": (
        "a mapping from views to finite numbers, with a non-negative density",
        lambda value: _is_view_mapping(value) and value.get("density", -1) >= 0,
    ),
    "errors": _VIEW_MAPPING,
}
_UNSCORED_CHECK_SCHEMA: dict[str, _Constraint] = {
    "time": (
        "a string or a finite number",
        lambda value: type(value) in (str, int) or _is_finite(value),
    ),
    "ready": _BOOLEAN,
    "alarm": ("false", lambda value: value is False),
    "score": ("null", lambda value: value is None),
    "view": ("null", lambda value: value is None),
    "reason": ("a string", lambda value: type(value) is str),
    "vertices": (
        "a list of labels",
        lambda value: type(value) is list and all(type(label) in (int, str) for label in value),
    ),
    "scores": _VIEW_MAPPING,
    "n_edges": _COUNT,
}
_SCORED_CHECK_SCHEMA: dict[str, _Constraint] = _UNSCORED_CHECK_SCHEMA | {
    "alarm": _BOOLEAN,
    "score": ("a finite number", _is_finite),
    "view": ("the name of a view", lambda value: value in VIEWS),
}


def encode_entry(entry: HistoryEntry) -> dict[str, Any]:
    return {
        "observation": dict(
            zip(_OBSERVATION_SCHEMA, vars(entry.observation).values(), strict=True)
        ),
        "check": entry.check.to_dict(),
        "timed": entry.has_explicit_time,
        "dated": isinstance(entry.check.time, datetime.datetime),
        "weighted": entry.is_weighted,
    }


def decode_entries(objects: Any) -> tuple[HistoryEntry, ...]:
    """Raises `ValueError`, `TypeError` or `LookupError` if an entry is invalid."""
    entries = tuple(_decode_entry(f"entries[{index}]", item) for index, item in enumerate(objects))
    for index, entry in enumerate(entries):
        expected, actual = entries[0].observation.graph_index + index, entry.observation.graph_index
        if actual != expected:
            raise ValueError(
                f"entries[{index}].observation.position must be {expected}; got {actual}"
            )
    return entries


def _decode_entry(name: str, entry: Any) -> HistoryEntry:
    observation = _read_fields(f"{name}.observation", entry["observation"], _OBSERVATION_SCHEMA)
    # Version 1 has no "weighted" key, but only weights make the total differ from the edge count.
    has_weights = observation["values"]["density"] != observation["edges"]
    flags = _read_fields(name, {"weighted": has_weights or None} | entry, _FLAG_SCHEMA)
    check_schema = _SCORED_CHECK_SCHEMA if entry["check"]["ready"] else _UNSCORED_CHECK_SCHEMA
    check = _read_fields(f"{name}.check", entry["check"], check_schema)
    check["vertices"] = tuple(check["vertices"])
    if flags["dated"]:
        check["time"] = datetime.datetime.fromisoformat(check["time"])
    return HistoryEntry(
        GraphObservation(*observation.values()), Check(**check), flags["timed"], flags["weighted"]
    )


def _read_fields(name: str, fields: Any, schema: dict[str, _Constraint]) -> dict[str, Any]:
    for key, (description, is_valid) in schema.items():
        if not is_valid(fields[key]):
            raise ValueError(f"{name}.{key} must be {description}; got {fields[key]!r:.60}")
    return {key: fields[key] for key in schema}
