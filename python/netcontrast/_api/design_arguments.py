"""Parses `by=`, `covariates=`, `subjects=`, `clusters=` and `paired=` into a design."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import _validation
from .._data import GraphCollection
from .._design import CovariateModel, DesignMatrix, ModelVariable, TimeOrder, build_design
from .._design.interactions import build_interaction
from .._errors import Hint, InputError
from .._io import metadata_columns
from .._io.metadata_tables import MetadataTable, is_in_memory_table, is_subject_name, read_table
from .._output.result import pluralize
from .._types import IntArray
from .design_columns import DesignColumn, encode_column

_MAX_GROUP_COUNT = 100


class DesignSpec(NamedTuple):
    """The design arguments, as the user passed them."""

    by: Any = None
    covariates: Any = None
    subjects: Any = None
    paired: bool = False
    covariate_model: CovariateModel = "spline"
    clusters: Any = None


class DesignColumns(NamedTuple):
    """The columns that each argument selects. `by` has two for an interaction."""

    by: list[DesignColumn]
    covariates: list[DesignColumn]
    subjects: list[DesignColumn]
    clusters: list[DesignColumn]

    def select_rows(self, indices: IntArray) -> DesignColumns:
        return DesignColumns(*([each.select_rows(indices) for each in columns] for columns in self))


def parse_design(graphs: GraphCollection, spec: DesignSpec) -> DesignMatrix:
    return encode_design(graphs, read_design_columns(graphs, spec), spec)


def read_design_columns(graphs: GraphCollection, spec: DesignSpec) -> DesignColumns:
    _validation.check_choice("covariate_model", spec.covariate_model, ("spline", "linear"))
    by, subjects, clusters = _read_by(graphs, spec.by), [], []
    covariates = _read_covariates(spec.covariates, graphs)
    if len(by) == 2:
        # The main effects are in the model already.
        main_effects = {each.name for each in by}
        covariates = [each for each in covariates if each.name not in main_effects]
    if spec.subjects is not None and spec.subjects is not False:
        subjects = [_read_column("subjects", spec.subjects, graphs, as_ids=True)]
    elif _validation.check_boolean("paired", spec.paired):
        pairs = _match_pairs(by)
        _check_pairs_match_subjects(graphs.table, pairs, by[0].name)
        subjects = [DesignColumn("subjects", pairs)]
    if spec.clusters is not None:
        clusters = [_read_column("clusters", spec.clusters, graphs, as_ids=True)]
    return DesignColumns(by, covariates, subjects, clusters)


def encode_design(
    graphs: GraphCollection, columns: DesignColumns, spec: DesignSpec
) -> DesignMatrix:
    by, covariates = _encode_by(columns.by), list(map(encode_column, columns.covariates))
    subjects, clusters = (
        encode_column(ids[0], is_categorical=True).values if ids else None
        for ids in (columns.subjects, columns.clusters)
    )
    if subjects is None and spec.subjects is None:
        used_names = {each.name for each in columns.by + columns.covariates}
        _check_no_repeated_subjects(graphs.table, used_names, clusters)
    series = _find_time_order(graphs, by)
    return build_design(by, covariates, subjects, spec.covariate_model, series, clusters)


def _find_repeated_subjects(
    table: MetadataTable | None, used_names: set[str]
) -> Iterator[tuple[str, dict[int, str]]]:
    """Yield the name, and the ids by row index, of each subject column that repeats an id."""
    if table is None:
        return
    for name in table.raw_columns:
        if name not in used_names and is_subject_name(name):
            ids = {
                index: field
                for index, field in enumerate(table.format_column(name))
                if not metadata_columns.is_possibly_missing(field)
            }
            # One value is a single-subject study, and two are a flag such as patient = yes or no.
            if 2 < len(set(ids.values())) < len(ids):
                yield name, ids


def _check_no_repeated_subjects(
    table: MetadataTable | None, used_names: set[str], clusters: IntArray | None
) -> None:
    for name, ids in _find_repeated_subjects(table, used_names):
        if clusters is not None:
            memberships = {(subject_id, clusters[index]) for index, subject_id in ids.items()}
            if len(memberships) == len(set(ids.values())):
                continue
        raise InputError(
            f"the table's column {name!r} has {len(set(ids.values())):,} distinct ids for "
            f"{len(ids):,} graphs, and graphs of one subject are not independent",
            [
                Hint("subjects", f'"{name}"', "to allow for that"),
                Hint("subjects", "False", "if they are independent"),
            ],
            "ambiguous",
        )


def _check_pairs_match_subjects(table: MetadataTable | None, pairs: IntArray, by_name: str) -> None:
    for name, ids in _find_repeated_subjects(table, {by_name}):
        id_by_pair: dict[int, str] = {}
        for index, subject_id in ids.items():
            if (other_id := id_by_pair.setdefault(pairs[index], subject_id)) != subject_id:
                raise InputError(
                    f"paired=True matches graphs by position, which pairs {other_id!r} with "
                    f"{subject_id!r} in the table's column {name!r}",
                    [Hint("subjects", f'"{name}"', "instead")],
                    "ambiguous",
                )


def _find_time_order(graphs: GraphCollection, by: ModelVariable) -> TimeOrder | None:
    """Return the order of the graphs, from their windows or from dates in `by`."""
    times: Any = graphs.times or by.dates
    if times is None:
        return None
    order = list(range(len(times)))
    # Two logs over the same period are parallel series, which stay in list order.
    if not graphs.times or (len(set(map(type, times))) == 1 and len(set(times)) == len(times)):
        order.sort(key=times.__getitem__)
    return TimeOrder(np.array(order), [times[index] for index in order])


def _read_by(graphs: GraphCollection, argument: Any) -> list[DesignColumn]:
    has_two_groups = len(graphs.group_sizes) == 2
    if argument is None:
        if not has_two_groups and len(arms := graphs.report.arms) > 1:
            column = metadata_columns.Categorical(np.array(arms, object), arms)
            return [DesignColumn("arm", graphs.expand_arm_values(column))]
        if not has_two_groups:
            raise InputError(
                "a comparison requires by or two groups of graphs; got one collection and by=None",
                [Hint("by", when="or two groups of graphs")],
            )
        return [DesignColumn("", np.repeat(np.array(["a", "b"], object), graphs.group_sizes))]
    if has_two_groups:
        raise InputError("by requires a single collection of graphs; got two groups, a and b")
    return [_read_column("by", part, graphs) for part in _split_interaction(argument, graphs.table)]


def _split_interaction(argument: Any, table: MetadataTable | None) -> list[Any]:
    """Return the two column names in `"a:b"`. A column whose name has a colon takes precedence."""
    names = table.names if table else []
    if not isinstance(argument, str) or ":" not in argument or argument in names:
        return [argument]
    splits = [
        [part if part in names else part.strip() for part in (argument[:at], argument[at + 1 :])]
        for at, character in enumerate(argument)
        if character == ":"
    ]
    matches = [parts for parts in splits if set(parts) <= set(names)] or splits
    if len(matches) > 1 or len(set(matches[0])) == 1:
        raise InputError(f"an interaction in by must name two distinct columns; got {argument!r}")
    return matches[0]


def _encode_by(columns: list[DesignColumn]) -> ModelVariable:
    variables = list(map(encode_column, columns))
    for variable in variables:
        if len(variable.levels) == 1:
            raise InputError(
                f"by must vary between graphs; {variable.name or 'the group'!r} is constant, with "
                f"the value {variable.levels[0]!r}"
            )
    name = ":".join(variable.name for variable in variables)
    group_count = math.prod(len(variable.levels) or 1 for variable in variables)
    if group_count > _MAX_GROUP_COUNT:
        raise InputError(
            f"{name!r} defines {group_count:,} groups, above the limit of {_MAX_GROUP_COUNT}",
            kind="limit",
        )
    return variables[0] if len(variables) == 1 else build_interaction(name, *variables)


def _match_pairs(columns: list[DesignColumn]) -> IntArray:
    """Assign the k-th graph of each group to subject k."""
    if columns[0].find_missing_values().any():
        raise InputError(
            f"paired=True requires a value of {columns[0].name!r} for every graph; one is missing",
            [Hint("subjects", when="instead")],
            "missing",
        )
    by = _encode_by(columns)
    group_sizes = np.bincount(by.values) if by.levels else np.empty(0)
    if len(set(group_sizes)) != 1:
        actual = " and ".join(map(str, group_sizes)) or (
            "an interaction" if by.components else "a trend"
        )
        raise InputError(
            f"paired=True requires groups of equal size; got {actual}", [Hint("subjects")]
        )
    return np.argsort(np.argsort(by.values, kind="stable")) % group_sizes[0]


def _read_column(
    parameter: str, argument: Any, graphs: GraphCollection, *, as_ids: bool = False
) -> DesignColumn:
    """Read a column name, or a sequence with one value per graph."""
    if isinstance(argument, str):
        name, column = argument, _get_column(parameter, argument, graphs.table, as_ids)
    elif (
        isinstance(argument, Iterable)
        and not isinstance(argument, Mapping)
        and getattr(argument, "ndim", 1) == 1
    ):
        series_name = getattr(argument, "name", None)
        name = series_name if series_name and isinstance(series_name, str) else parameter
        _check_row_order_unambiguous(parameter, graphs.table)
        column = graphs.expand_arm_values(metadata_columns.as_column(argument))
    else:
        raise InputError(
            f"{parameter} must be a column name, or a one-dimensional sequence with one value for "
            f"each graph; got {type(argument).__name__}"
        )
    return _check_length(DesignColumn(name, column), graphs.graph_count)


def _check_length(source: DesignColumn, graph_count: int) -> DesignColumn:
    if (value_count := len(metadata_columns.get_values(source.column))) != graph_count:
        raise InputError(
            f"{source.name!r} must have one value per graph; got "
            f"{pluralize(value_count, 'value')} for {pluralize(graph_count, 'graph')}"
        )
    return source


def _check_row_order_unambiguous(parameter: str, table: MetadataTable | None) -> None:
    if table is not None and table.reordered_by:
        raise InputError(
            f"the values of {parameter} may be in the order of the files or in that of the table's "
            f"rows, which were matched to the files by {table.reordered_by!r}; add the values to "
            "table, and pass the column's name",
            kind="ambiguous",
        )


def _read_covariates(argument: Any, graphs: GraphCollection) -> list[DesignColumn]:
    """Read column names, a table, one column, a list of columns, or an array of rows."""
    graph_count = graphs.graph_count
    if argument is None:
        return []
    if is_in_memory_table(argument):
        _check_row_order_unambiguous("covariates", graphs.table)
        table = read_table(argument)
        return [
            _check_length(DesignColumn(name, table.parse_column(name)), graph_count)
            for name in table.names
        ]
    columns = argument
    if getattr(argument, "ndim", 1) == 2:
        columns = list(np.asarray(argument).T)
    elif not isinstance(argument, list | tuple) or _is_single_column(argument, graphs):
        columns = [argument]
    elif len(argument) == graph_count and all(
        np.ndim(row) == 1 and len(row) != graph_count for row in argument
    ):
        columns = list(zip(*argument, strict=True))
    return [
        covariate
        for number, column in enumerate(columns, 1)
        for covariate in _read_size(column, graphs)
        or [_read_column(f"covariate {number}", column, graphs)]
    ]


def _read_size(argument: Any, graphs: GraphCollection) -> list[DesignColumn]:
    """For unaligned graphs, `"size"` is the log vertex count and its square, unless a column."""
    is_size = isinstance(argument, str) and argument == "size"
    if graphs.aligned or not is_size or (graphs.table and "size" in graphs.table.names):
        return []
    logs = np.log(np.maximum(graphs.count_vertices_by_graph(), 1))
    return [DesignColumn("log size", logs), DesignColumn("squared log size", logs**2)]


def _is_single_column(items: list[Any] | tuple[Any, ...], graphs: GraphCollection) -> bool:
    if not items or any(isinstance(item, Iterable) and not isinstance(item, str) for item in items):
        return False
    if all(isinstance(item, str) for item in items):
        are_column_names = graphs.table is not None and set(items) <= set(graphs.table.names)
        return len(items) == graphs.graph_count and not are_column_names
    return True


def _get_column(
    parameter: str, name: str, table: MetadataTable | None, as_ids: bool
) -> metadata_columns.MetadataColumn:
    if table is None:
        raise InputError(
            f"{parameter} names the column {name!r}, but there is no table", [Hint("table")]
        )
    if name not in table.names:
        raise InputError(
            f"{parameter} must name a column of the table, which has no column {name!r}; its "
            f"columns are {', '.join(map(repr, table.names))}"
        )
    return table.parse_column(name, as_ids=as_ids)
