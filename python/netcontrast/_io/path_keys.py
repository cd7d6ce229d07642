"""Matches the rows of the table of graphs to files, by the values that their paths contain."""

import collections
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .._errors import Hint, InputError
from .directories import natural_sort_key
from .metadata_tables import MetadataTable, is_id_name

#: Runs of digits or of letters. Comparing these keeps `sub-1` from matching `sub-10`.
type _Tokens = tuple[str, ...]

_TOKEN = re.compile(r"\d+|[^\W\d_]+")
#: The suffix of a graph's name in a stack, or the whole name of an in-memory graph.
_GRAPH_INDEX = re.compile(r"(^[ab])?\[\d+\]$")
_JOIN_ADVICE = (
    "pass a path template that contains {column}, or add a column with each graph's file name"
)


def _tokenize(text: str, is_exact: bool = False) -> _Tokens:
    if is_exact:
        return tuple(_TOKEN.findall(text))
    return tuple([token.lstrip("0") or "0" for token in _TOKEN.findall(text.casefold())])


def _count_common_tokens(paths: Iterable[_Tokens]) -> int:
    positions = zip(*paths, strict=False)
    return len(list(itertools.takewhile(lambda tokens: len(set(tokens)) == 1, positions)))


class _PathIndex:
    """Finds token sequences in the paths, except within their common prefix or suffix."""

    def __init__(self, paths: list[str], is_exact: bool) -> None:
        self._paths = [_tokenize(path, is_exact) for path in paths]
        self._prefix_length = _count_common_tokens(self._paths)
        self._suffix_length = _count_common_tokens(path[::-1] for path in self._paths)
        self._get_occurrences = functools.cache(self._index_sequences)

    def _index_sequences(self, length: int) -> dict[_Tokens, list[tuple[int, int]]]:
        """Maps each sequence of `length` tokens to its path indices and offsets."""
        occurrences = collections.defaultdict(list)
        for path_index, path in enumerate(self._paths):
            stop = len(path) - max(self._suffix_length, length - 1)
            for start in range(max(self._prefix_length - length + 1, 0), stop):
                occurrences[path[start : start + length]].append((path_index, start))
        return occurrences

    def find_values(self, values: Iterable[_Tokens]) -> Iterator[tuple[list[_Tokens], str]]:
        """Yields each path's value, or `()`, for each location that has one in most paths.

        A location is an offset from either end, or the whole path. It separates the two numbers
        of `sub-2_ses-1`. The second item is the token that precedes the values.
        """
        locations: dict[int | None, dict[int, _Tokens]] = collections.defaultdict(dict)
        prefixes: dict[int | None, str] = {}
        # The longest value at a location overwrites the others.
        for value in sorted(filter(None, values), key=lambda value: (len(value), value)):
            for path_index, start in self._get_occurrences(len(value)).get(value, ()):
                path = self._paths[path_index]
                for location in (start, start + len(value) - len(path) - 1, None):
                    locations[location][path_index] = value
                    prefixes[location] = path[start - 1] if start and location is not None else ""
        for location, found in locations.items():
            if 2 * len(found) > len(self._paths) and len(set(found.values())) > 1:
                yield (
                    [found.get(index, ()) for index in range(len(self._paths))],
                    prefixes[location],
                )


class _Match(NamedTuple):
    """A column whose values occur at one location of most paths."""

    name: str
    row_values: list[_Tokens]
    path_values: list[_Tokens]
    #: Whether the paths name the column, as `ses-2` names `session`.
    is_labelled: bool

    @property
    def is_named(self) -> bool:
        return self.is_labelled or is_id_name(self.name)

    @property
    def is_unique(self) -> bool:
        return len(set(self.row_values)) == len(self.row_values)

    @property
    def is_numeric(self) -> bool:
        return all(len(value) == 1 and value[0].isdecimal() for value in self.row_values if value)

    @property
    def is_counter(self) -> bool:
        """Whether the values are small integers, which may equal file numbers by coincidence."""
        return self.is_numeric and all(
            float(value[0]) <= len(self.row_values) for value in self.row_values if value
        )

    @property
    def rank(self) -> tuple[int, int, bool, bool]:
        """Sorts the stronger evidence last: more distinct values, longer values, then the name."""
        token_count = sum(map(len, self.row_values))
        return len(set(self.row_values)), token_count, self.is_labelled, self.is_named

    @property
    def must_agree(self) -> bool:
        """Whether the values are too specific to occur in the paths by coincidence."""
        if all(self.path_values) and not self.is_numeric:
            return True
        if self.is_unique:
            return self.is_named or not self.is_counter
        return self.is_named and (all(self.path_values) or not self.is_counter)


def _find_matches(table: MetadataTable, paths: list[str]) -> Iterator[_Match]:
    get_index = functools.cache(functools.partial(_PathIndex, paths))
    for name in table.raw_columns:
        fields = table.format_column(name)
        # Ignore case and zero padding, unless they distinguish two values.
        tokens = {field: _tokenize(field) for field in set(fields)}
        if is_exact := is_id_name(name) and len(set(tokens.values())) < len(tokens):
            tokens = {field: _tokenize(field, is_exact) for field in tokens}
        for path_values, prefix in get_index(is_exact).find_values(set(tokens.values())):
            is_labelled = len(prefix) > 2 and name.casefold().startswith(prefix)
            yield _Match(name, [tokens[field] for field in fields], path_values, is_labelled)


def _compute_row_order(matches: Iterable[_Match]) -> tuple[int, ...] | None:
    """Returns each path's row, from the first matches that together identify the rows."""
    key: list[_Match] = []
    for match in matches:
        row_keys = list(zip(*(each.row_values for each in (*key, match)), strict=True))
        path_keys = list(zip(*(each.path_values for each in (*key, match)), strict=True))
        if sorted(row_keys) == sorted(path_keys):
            key.append(match)
            row_indices = {row_key: index for index, row_key in enumerate(row_keys)}
            if len(row_indices) == len(row_keys):
                return tuple(row_indices[path_key] for path_key in path_keys)
    return None


def find_rows_without_files(table: MetadataTable, graph_names: Sequence[str]) -> dict[int, str]:
    """Returns a description, by index, of each row whose id occurs in none of the paths."""
    paths = [_GRAPH_INDEX.sub("", name) for name in graph_names]
    matches = [
        match
        for match in _find_matches(table, paths)
        if match.is_unique and match.must_agree and len(set(match.path_values) - {()}) == len(paths)
    ]
    if not matches:
        return {}
    key = max(matches, key=lambda match: match.rank)
    present, fields = set(key.path_values), table.format_column(key.name)
    return {
        row: f"{key.name}={fields[row]}"
        for row, value in enumerate(key.row_values)
        if value not in present
    }


def join_table(table: MetadataTable, graph_names: Sequence[str]) -> MetadataTable:
    """Returns `table` in the order of the graphs. Without a key, its order is unchanged."""
    paths = [_GRAPH_INDEX.sub("", name) for name in graph_names]
    if len(set(paths)) < 2:
        return table
    matches = sorted(_find_matches(table, paths), key=lambda match: match.rank, reverse=True)
    keys = [match for match in matches if sorted(match.row_values) == sorted(match.path_values)]
    # A file numbering may match a column of ranks, so such a key is checked but never applied.
    if keys and keys[0].must_agree:
        orders = {_compute_row_order([key, *keys]) for key in keys if key.rank == keys[0].rank}
        if tuple(range(len(paths))) in orders:
            return table
        if len(orders) == 1 and (order := orders.pop()):
            return table.reorder_rows(order, keys[0].name)
    # A column that agrees with the paths at one location need not agree at the others.
    agreeing_names = {key.name for key in keys if key.row_values == key.path_values}
    for match in matches:
        is_key = match.is_unique and match in keys
        if match.name not in agreeing_names and (match.must_agree or is_key):
            raise _create_mismatch_error(table, match, paths)
    return table


def _create_mismatch_error(table: MetadataTable, match: _Match, paths: list[str]) -> InputError:
    pairs = zip(match.row_values, match.path_values, strict=True)
    index = next(index for index, (expected, found) in enumerate(pairs) if expected != found)
    if () in match.path_values:
        problem = f"{paths[match.path_values.index(())]} contains none of them"
    else:
        value = table.format_column(match.name)[index]
        problem = f"row {index + 1} has {value!r} and file {index + 1} is {paths[index]}"
    return InputError(
        f"the paths contain values of the table's column {match.name!r}, but {problem}, and the "
        f"rows cannot be matched to the files unambiguously; {_JOIN_ADVICE}",
        kind="ambiguous",
    )


def check_series_order(graph_names: Sequence[str]) -> None:
    """Raises if numbered files are in the order of a glob, and not in that of their numbers."""
    paths = list(dict.fromkeys(_GRAPH_INDEX.sub("", name) for name in graph_names))
    if len({re.sub(r"\d+", "0", path) for path in paths}) > 1:
        return
    descents = [
        pair
        for pair in itertools.pairwise(paths)
        if natural_sort_key(pair[0]) > natural_sort_key(pair[1])
    ]
    # A shell's collation may ignore punctuation, and `glob.glob` does not sort. Other orders are
    # valid: hours wrap around, and rotated logs count down.
    is_alphabetical = paths in (
        sorted(paths),
        sorted(paths, key=lambda path: re.sub(r"[\W_]", "", path)),
    )
    is_shuffled = min(len(descents), len(paths) - 1 - len(descents)) > max(len(paths) / 5, 1)
    if descents and (is_alphabetical or is_shuffled):
        raise InputError(
            f"the graphs of a series must be in time order; got {descents[0][0]} before "
            f"{descents[0][1]}; sort the files by their numbers, or list them in the rows of table "
            "with a path template",
            [Hint("folders", '"graphs"', "with their directory to read them in numeric order")],
            "ambiguous",
        )
