"""Parses `communities=` into one community index per vertex."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ... import _core, _validation
from ..._data import GraphCollection
from ..._errors import InputError
from ..._io.columns import to_labels
from ..._io.metadata_columns import as_column, get_values
from ..._output.result import pluralize
from ..._types import Label

if TYPE_CHECKING:
    from ..._core import Communities

type CommunitiesArgument = Mapping[Any, Hashable] | Iterable[Hashable]

_MAX_COMMUNITY_COUNT = 2000


class CommunityPartition(NamedTuple):
    #: Each vertex's community name, in the user's order.
    assignments: dict[Label, Label]
    #: The community names, in the order of their indices.
    names: list[Label]
    indices: Communities
    #: Descriptions of the unknown and the unassigned vertices.
    notes: list[str]


def _normalize_name(name: object) -> Label:
    is_integer = isinstance(name, int | np.integer) or (
        isinstance(name, float) and name.is_integer()
    )
    return int(name) if is_integer else str(name)  # type: ignore[call-overload]


def _format_examples(labels: Sequence[object]) -> str:
    return ", ".join(map(repr, labels[:5])) + (" and more" if len(labels) > 5 else "")


def collect_assignments[T](pairs: Iterable[tuple[T, T]]) -> dict[T, T]:
    """Maps each vertex to its community, and raises if a vertex has two."""
    assignments: dict[T, T] = {}
    for vertex, community in pairs:
        if assignments.setdefault(vertex, community) != community:
            raise InputError(
                f"vertex {vertex!r} must be in one community; "
                f"got {assignments[vertex]!r} and {community!r}"
            )
    return assignments


def parse_communities(
    graphs: GraphCollection, communities: CommunitiesArgument
) -> CommunityPartition:
    if isinstance(communities, str) or not isinstance(communities, Iterable):
        raise InputError(f"communities must map each vertex to its community; got {communities!r}")
    if hasattr(communities, "items"):
        items = list(communities.items())
        labels: Sequence[Any] = _core.parse_labels(to_labels([label for label, _ in items]))
        column = as_column([name for _, name in items])
    else:
        labels, column = graphs.declared_labels or graphs.labels, as_column(list(communities))
    values = get_values(column).tolist()
    if len(values) != len(labels):
        raise InputError(
            f"communities has {len(values):,} entries for {len(labels):,} vertices; pass one entry "
            "per vertex, or a mapping from labels"
        )
    # NaN, which marks a missing value, is unequal to itself.
    assignments = collect_assignments(
        (label, _normalize_name(name))
        for label, name in zip(labels, values, strict=True)
        if name is not None and name == name
    )
    vertex_labels = graphs.non_isolated_labels
    vertex_names = [assignments.get(label) for label in vertex_labels]
    distinct_names = {name for name in vertex_names if name is not None}
    names = sorted(distinct_names, key=lambda name: (isinstance(name, str), name))
    if vertex_names and not names:
        raise InputError(
            "communities must assign at least one vertex; it contains none of the vertices, such "
            f"as {vertex_labels[0]!r}"
        )
    _validation.check_integer("the number of communities", len(names), 0, _MAX_COMMUNITY_COUNT)
    name_indices = {name: index for index, name in enumerate([*names, None])}
    indices = np.array([name_indices[name] for name in vertex_names], np.uint32)

    known_labels, notes = set(graphs.labels), []
    if unknown := [label for label in assignments if label not in known_labels]:
        subject = pluralize(len(unknown), "community member is", "community members are")
        notes.append(f"{subject} in no graph: {_format_examples(unknown)}.")
    if unassigned := [label for label in vertex_labels if label not in assignments]:
        subject = pluralize(len(unassigned), "vertex is", "vertices are")
        notes.append(f"{subject} in no community: {_format_examples(unassigned)}.")
    known_assignments = {
        label: name for label, name in assignments.items() if label in known_labels
    }
    return CommunityPartition(
        known_assignments, names, {"labels": indices, "count": len(names)}, notes
    )
