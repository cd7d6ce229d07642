"""Declares the options of `load` once, for validation, defaults and command-line flags."""

import datetime
import numbers
import os
import types
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, get_args, get_origin

from .. import _validation
from .._errors import Hint, InputError
from .._resources import ProgressCallback, Resources
from . import windows

type ColumnSelector = int | str


class LoadOptions(TypedDict, total=False):
    """The type and command-line help text of each option."""

    directed: Annotated[bool | None, "edge lists are undirected by default"]
    aligned: Annotated[bool | None, "whether labels match vertices across graphs (default: yes)"]
    bipartite: Annotated[bool, "the two endpoint columns are separate vertex sets"]
    vertices: Annotated[
        int | Literal["shared"] | Iterable[Any] | None,
        "the vertex count, a file with one label per line, or 'shared' for those in both groups",
    ]
    table: Annotated[Any, "one row per graph; {column} in a path expands to each row's value"]
    folders: Annotated[
        Literal["parts", "graphs"] | None, "read a directory as one graph's parts, or as a group"
    ]
    format: Annotated[Literal["edgelist", "matrix"] | None, "the format of an ambiguous table"]
    header: Annotated[bool | None, "whether the first row is a header"]
    columns: Annotated[
        Sequence[ColumnSelector] | None, "the endpoint columns, by name or zero-based index"
    ]
    weight: Annotated[
        ColumnSelector | bool | None, "the weight column; default: the one after the endpoints"
    ]
    time: Annotated[ColumnSelector | None, "the time column, to split an event log into windows"]
    every: Annotated[
        str | float | datetime.timedelta | None, "the window length, such as 1d, 6h or a number"
    ]
    time_format: Annotated[str | None, "the strptime format of the times, such as %d/%m/%Y"]
    graph_id: Annotated[ColumnSelector | None, "the column that splits one table into graphs"]
    unit: Annotated[ColumnSelector | None, "the column of randomised units, such as users"]
    missing: Annotated[
        Literal["drop"] | None, "exclude rows, vertex pairs and graphs with a missing value or file"
    ]
    repeats: Annotated[Literal["max", "sum"] | None, "how to combine duplicate edges"]
    transform: Annotated[
        Literal["binary", "log", "fisher", "abs"] | None, "the transform to apply to each weight"
    ]
    threshold: Annotated[float | None, "keep edges with at least this weight"]
    density: Annotated[
        float | None, "keep each graph's highest-weight edges, up to this fraction of all pairs"
    ]
    threads: Annotated[int | None, "default: all cores"]
    memory_limit: Annotated[int | None, "such as 512MiB; edges that exceed it spill to disk"]
    spill_dir: Annotated[str | os.PathLike[str] | None, "default: the temporary directory"]
    client: Annotated[Any, "read on this Dask cluster"]
    progress: Annotated[bool | ProgressCallback, ""]


class OptionSpec(NamedTuple):
    annotation: Any
    help: str

    @property
    def choices(self) -> tuple[str, ...]:
        """The allowed strings if the option is an enumeration, and otherwise an empty tuple."""
        first_type = next(iter(get_args(self.annotation)), None)
        return get_args(first_type) if get_origin(first_type) is Literal else ()


OPTION_SPECS = {
    name: OptionSpec(*get_args(hint)) for name, hint in LoadOptions.__annotations__.items()
}
PARTITION_OPTIONS = ("time", "graph_id", "unit")
#: These options do not affect parsing and may be large, so `ReadOptions` omits them.
_NON_PARSING_OPTIONS = {"vertices", "table", "client", "spill_dir", "progress"}
_DEFAULTS = {
    name: False if annotation is bool else None
    for name, (annotation, _) in OPTION_SPECS.items()
    if name not in _NON_PARSING_OPTIONS
}


class ReadOptions(types.SimpleNamespace):
    """Validated parsing options: one attribute per option, plus `vertex_count` and `series`."""

    def __init__(self, **values: Any) -> None:
        super().__init__(**{"vertex_count": None, "series": False, **_DEFAULTS, **values})

    def _replace(self, **changes: Any) -> ReadOptions:
        return ReadOptions(**{**vars(self), **changes})

    @property
    def key_columns(self) -> tuple[ColumnSelector | None, ...]:
        """The values of `PARTITION_OPTIONS`."""
        return self.time, self.graph_id, self.unit

    @property
    def partition_option(self) -> str | None:
        """The name of the first option that splits a table into graphs."""
        for name, column in zip(PARTITION_OPTIONS, self.key_columns, strict=True):
            if column is not None:
                return name
        return None

    @property
    def filters_by_weight(self) -> bool:
        """Whether `threshold` or `density` is set."""
        return self.threshold is not None or self.density is not None

    @property
    def requires_weights(self) -> bool:
        """Whether any option requires edge weights."""
        return self.find_option_requiring_weights() is not None

    def find_option_requiring_weights(self) -> str | None:
        """Returns the name of the first option that requires edge weights, or `None`."""
        if self.filters_by_weight:
            return "density" if self.threshold is None else "threshold"
        if self.transform not in (None, "binary"):
            return "transform"
        return "repeats" if self.repeats == "max" else None


def _check_column_selector(option: str, column: object) -> ColumnSelector:
    return (
        column if isinstance(column, str) else _validation.check_integer(option, column, minimum=0)
    )


def _check_option(name: str, value: Any) -> Any:
    spec = OPTION_SPECS[name]
    if spec.choices:
        _validation.check_choice(name, value, spec.choices)
    elif spec.annotation in (bool, bool | None):
        return _validation.check_boolean(name, value)
    elif name == "threshold":
        return _validation.check_finite(name, value)
    elif name == "density":
        return _validation.check_fraction(name, value, allow_one=True)
    elif name == "columns":
        if not isinstance(value, list | tuple) or len(value) != 2:
            raise InputError(f"columns must be two column names or indices; got {value!r}")
        return [_check_column_selector(name, column) for column in value]
    elif name in PARTITION_OPTIONS:
        return _check_column_selector(name, value)
    elif name == "every":
        return windows.format_window_length(value)
    elif name == "time_format" and not (isinstance(value, str) and "%" in value):
        raise InputError(f"time_format must be a strptime format such as '%d/%m/%Y'; got {value!r}")
    elif name == "weight" and not isinstance(value, bool):
        if not isinstance(value, str | numbers.Number):
            raise InputError(f"weight must be a column name or index, True or False; got {value!r}")
        return _check_column_selector(name, value)
    return value


def parse_options(
    load_options: LoadOptions, vertex_count: int | None
) -> tuple[ReadOptions, Resources]:
    for name in load_options.keys() - OPTION_SPECS.keys():
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    specified: dict[str, Any] = {
        name: value for name, value in load_options.items() if value is not None
    }
    validated = {
        name: _check_option(name, specified[name]) for name in specified if name in _DEFAULTS
    }
    options = ReadOptions(vertex_count=vertex_count, **validated)
    windows.check_window_options(options.time, options.every, options.time_format)
    if options.time is not None and (names := specified.keys() & {"graph_id", "unit"}):
        raise InputError(f"time cannot be combined with {min(names)}", kind="unsupported")
    if options.partition_option:
        options.format = options.format or "edgelist"
    if options.unit is not None:
        options.repeats = options.repeats or "sum"
    if options.threshold is not None and options.density is not None:
        raise InputError(
            f"pass threshold or density, not both; got threshold={options.threshold!r} and "
            f"density={options.density!r}"
        )
    if options.aligned is False and not (options.requires_weights or options.weight is False):
        # Descriptors ignore weights, so these need no checks and no storage.
        options.transform = "binary"
    option = options.find_option_requiring_weights()
    if options.weight is False and option and options.repeats != "sum":
        raise InputError(
            f"weight=False cannot be combined with {option}={getattr(options, option)!r}, which "
            "requires edge weights",
            [Hint("repeats", "'sum'", "to use each edge's row count as its weight")],
        )
    return options, Resources(
        **{name: specified[name] for name in specified if name in Resources.__annotations__}
    )
