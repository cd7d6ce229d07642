"""The report on the input that `load` read."""

import dataclasses
from collections.abc import Iterator

from .._output.result import Result, escape_unprintable, pluralize

type PerGraphCounts = tuple[tuple[int, ...], ...]
type PerGraphText = tuple[tuple[str, ...], ...]


@dataclasses.dataclass(frozen=True, eq=False)
class LoadReport(Result):
    """A summary of the input. Most fields have one tuple per group, with one entry per graph.

    Attributes
    ----------
    n_vertices : int
    aligned : bool
        Whether vertices are matched by label. If not, analyses use simple undirected graphs.
    directed : bool
    weighted : bool
        Whether analyses use the edge weights.
    weights : str
        A description of how the weights were processed. Empty if the input has no weights.
    n_edges : tuple
        The number of distinct edges.
    repeats : tuple
        The number of rows that duplicate an edge, in either direction if it is undirected.
    loops : tuple
        The number of self-loops, which are dropped.
    below_threshold : tuple
        The number of rows with zero weight, or filtered out by `threshold=` or `density=`.
    missing_rows : tuple
        The number of rows and matrix entries with a missing endpoint or weight.
    missing_pairs : int
        The number of vertex pairs excluded from all graphs, because of a missing weight in any.
    left_out : tuple
        The number of edges excluded with those pairs, or with unshared vertices.
    unshared_vertices : int
        The number of vertices excluded by `vertices="shared"`.
    only_in : tuple of int
        For each group, the number of vertices that do not occur in the other group.
    identical : int
        The number of graphs that equal an earlier graph.
    zero_rows : tuple
        For dense weighted graphs, the number of vertices whose row is all zero in this graph but
        not in all graphs. Such a row often stands for a missing measurement.
    sources : tuple
        Each graph's file name, or its index in the argument.
    columns : tuple
        The layout inferred for each source: the columns used, or the type of matrix.
    unused_columns : tuple of str
        The names of the numeric columns, in any source, that were not used.
    missing_files : tuple of str
        With `missing="drop"`, the path or id of each row of `table` that has no graph.
    arms : tuple of str
        With `unit=`, the name of each arm. Each graph is then a bucket of one arm's units.
    n_units, n_buckets : tuple of int
        For each arm, the number of its units, including those left out, and of its buckets.
    units_per_bucket : int or None
        The number of units, which is the same in every bucket.
    left_out_units, left_out_unit_rows : tuple of int
        For each arm, the number of units that are in no bucket, and the number of their rows.

    Examples
    --------
    >>> import netcontrast as nc
    >>> report = nc.load([(1, 2), (2, 1), (3, 3)], [(1, 2)]).report
    >>> report.repeats, report.loops, report.only_in, report.identical
    (((1,), (0,)), ((1,), (0,)), (1, 0), 1)
    """

    n_vertices: int
    aligned: bool
    directed: bool
    weighted: bool
    weights: str
    n_edges: PerGraphCounts
    repeats: PerGraphCounts
    loops: PerGraphCounts
    below_threshold: PerGraphCounts
    missing_rows: PerGraphCounts
    missing_pairs: int
    left_out: PerGraphCounts
    unshared_vertices: int
    only_in: tuple[int, ...]
    identical: int
    zero_rows: PerGraphCounts
    sources: PerGraphText
    columns: PerGraphText
    unused_columns: tuple[str, ...]
    missing_files: tuple[str, ...] = ()
    arms: tuple[str, ...] = ()
    n_units: tuple[int, ...] = ()
    n_buckets: tuple[int, ...] = ()
    units_per_bucket: int | None = None
    left_out_units: tuple[int, ...] = ()
    left_out_unit_rows: tuple[int, ...] = ()

    def __str__(self) -> str:
        return self._format_text(("a", "b"))

    def _format_text(self, group_names: tuple[str, str]) -> str:
        graph_type = "weighted " * self.weighted + ("directed" if self.directed else "undirected")
        vertices = pluralize(self.n_vertices, "vertex", "vertices")
        lines = [f"Read: {graph_type} graphs on {vertices}."]
        if not self.aligned:
            is_reduced = self.directed or self.weights
            reduction = ", reduced to simple undirected graphs" if is_reduced else ""
            lines = [f"Read: {graph_type} graphs with unmatched vertices{reduction}."]
        for group_index, name in enumerate(group_names[: len(self.n_edges)]):
            prefix = f"{name}: " if len(self.n_edges) == 2 else ""
            lines.append(f"  {prefix}{'; '.join(self._describe_group(group_index, name))}")
        lines += (f"  {line}" for line in self._describe_arms())
        if remarks := list(self._describe_collection()):
            lines.append(f"  {'; '.join(remarks)}")
        return "\n".join(lines)

    def _describe_arms(self) -> Iterator[str]:
        for index, name in enumerate(self.arms):
            text = (
                f"arm {escape_unprintable(name)}: {pluralize(self.n_units[index], 'unit')}; "
                f"{pluralize(self.n_buckets[index], 'bucket')} of {self.units_per_bucket:,}"
            )
            if unit_count := self.left_out_units[index]:
                rows = pluralize(self.left_out_unit_rows[index], "row")
                text += f"; {pluralize(unit_count, 'unit')} with {rows} left out"
            yield text

    def _describe_group(self, group_index: int, name: str) -> Iterator[str]:
        edge_counts = self.n_edges[group_index]
        min_count, max_count = min(edge_counts), max(edge_counts)
        range_start = f"{min_count:,} to " if min_count < max_count else ""
        graphs = pluralize(len(edge_counts), "graph")
        yield f"{graphs} of {range_start}{pluralize(max_count, 'edge')}"
        layouts = sorted(set(self.columns[group_index]) - {""})
        yield from layouts[:2] + ["and other layouts"] * (len(layouts) > 2)
        yield from _format_nonzero_counts(
            (sum(self.repeats[group_index]), "duplicate merged", "duplicates merged"),
            (sum(self.loops[group_index]), "self-loop dropped", "self-loops dropped"),
            (
                sum(self.below_threshold[group_index]),
                "weight zero or below the threshold",
                "weights zero or below the threshold",
            ),
            (sum(self.missing_rows[group_index]), "value missing", "values missing"),
            (sum(self.left_out[group_index]), "edge excluded", "edges excluded"),
            (
                sum(map(bool, self.zero_rows[group_index])),
                "graph with an all-zero row",
                "graphs with an all-zero row",
            ),
            (self.only_in[group_index], f"vertex only in {name}", f"vertices only in {name}"),
        )

    def _describe_collection(self) -> Iterator[str]:
        if self.weights:
            yield f"weights: {self.weights}"
        if unused := self.unused_columns:
            suffix = f" and {len(unused) - 5:,} more" * (len(unused) > 5)
            yield f"numeric columns not used: {escape_unprintable(', '.join(unused[:5]))}{suffix}"
        if missing := self.missing_files:
            names = escape_unprintable(", ".join(missing[:3])) + ", ..." * (len(missing) > 3)
            yield f"{pluralize(len(missing), 'table row')} without a graph dropped: {names}"
        yield from _format_nonzero_counts(
            (
                self.missing_pairs,
                "pair with a missing weight excluded",
                "pairs with a missing weight excluded",
            ),
            (self.unshared_vertices, "unshared vertex excluded", "unshared vertices excluded"),
            (self.identical, "graph identical to another", "graphs identical to others"),
        )


def _format_nonzero_counts(*entries: tuple[int, str, str]) -> Iterator[str]:
    return (pluralize(count, singular, plural) for count, singular, plural in entries if count)
