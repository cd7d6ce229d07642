"""Selects the variables of a .npz or .mat file that contain graphs, and reads them on demand."""

import collections
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._errors import Hint, InputError
from . import arrays, frames, matrices, tables
from .archives import Archive, Variable, format_names
from .options import ReadOptions
from .sources import EdgeListSource, InputSource, is_instance

#: A graph's subscript in its file, such as `[fc][0]`, and a function that reads the graph.
type GraphEntry = tuple[str, Callable[[], InputSource]]
#: Each pass over a version 4 MAT-file visits every variable, so the number of passes is bounded.
_MAX_PASS_COUNT = 32
_MIN_BATCH_BYTES = 4 << 20


def read_saved_array(value: Any, options: ReadOptions) -> InputSource:
    """Reads an array or sparse matrix from a file, for which `weight=` selects the variable."""
    if is_instance(value, "scipy.sparse", "sparray", "spmatrix"):
        return matrices.read_sparse(value, options)
    if isinstance(options.weight, str) and options.weight not in (value.dtype.names or ()):
        options = options._replace(weight=None)
    return frames.read_array(value, options)


def _is_vector(variable: Variable) -> bool:
    """Returns whether `variable` is a vector or a scalar, which in MATLAB has two dimensions."""
    shape = variable.shape
    return not variable.fields and (len(shape) < 2 or (len(shape) == 2 and min(shape) < 2))


def _is_stack(variable: Variable) -> bool:
    return variable.kind == "cell" or len(variable.shape) == 3


def _may_be_plain_table(variable: Variable) -> bool:
    """Returns whether `variable` could as well hold covariates or positions as a graph."""
    return not (_is_stack(variable) or variable.fields or variable.shape[0] == variable.shape[-1])


def _list_vectors(archive: Archive) -> dict[str, int]:
    """Returns the length of each vector that could be a column of an edge list."""
    return {
        name: math.prod(variable.shape)
        for name, variable in archive.variables.items()
        if variable.kind == "array" and variable.shape and _is_vector(variable)
    }


def _group_by_length(vectors: dict[str, int]) -> list[list[str]]:
    """Returns the sets of two or more vectors, other than scalars, that have equal lengths."""
    groups = collections.defaultdict(list)
    for name, length in vectors.items():
        groups[length].append(name)
    return [names for length, names in groups.items() if len(names) > 1 and length != 1]


def _list_candidates(archive: Archive, options: ReadOptions) -> list[str]:
    """Returns the names of the matrices, edge arrays, stacks and cell arrays of matrices."""
    variables = archive.variables
    cell_names = [name for name, variable in variables.items() if variable.kind == "cell"]
    names = {
        name
        for name, variable in variables.items()
        if variable.kind == "array" and len(variable.shape) <= 3 and not _is_vector(variable)
    }
    if len(cell_names) > (0 if names else 1):
        # Only its content distinguishes a cell array of graphs from one of labels.
        cell_names = [
            name
            for name, cells in zip(cell_names, archive.load(cell_names, options), strict=True)
            if any(np.ndim(cell) > 1 and min(np.shape(cell)) > 1 for cell in cells.flat)
        ]
    names.update(cell_names)
    return [name for name in variables if name in names]


def _select_variables(archive: Archive, options: ReadOptions) -> tuple[list[str], bool]:
    """Returns the variables to read, and whether they are the columns of one edge list."""
    variables, vectors = archive.variables, _list_vectors(archive)
    weight = options.weight if isinstance(options.weight, str) else None
    if not variables:
        raise InputError(
            "the file contains no arrays; if it is a zip archive of graphs, extract it first"
        )
    if archive.is_sparse_matrix:
        return list(variables), False
    # An edge array with at most one row has the shape of a vector.
    if weight in variables and vectors.get(weight, 0) <= frames.MAX_EDGE_COLUMNS:
        return [weight], False
    column_sets = _group_by_length(vectors)
    for names in column_sets:
        if options.columns and set(options.columns) <= set(names):
            return names, True
    named_columns: list[str] = next(filter(_core.has_endpoint_names, column_sets), [])
    candidates = _list_candidates(archive, options)
    if named_columns and not candidates:
        return named_columns, True
    fields = {field for name in candidates for field in variables[name].fields}
    if weight is not None and not named_columns and weight not in fields:
        raise InputError(
            "weight must name a matrix, an edge array or a stack in the file, which contains "
            f"{format_names(list(variables))}; got {weight!r}"
        )
    if len(variables) == 1:
        return list(variables), False
    if len(candidates) > 1 and options.folders == "graphs":
        return candidates, False
    alternatives = named_columns
    if all(_may_be_plain_table(variables[name]) for name in candidates):
        # Any table of numbers is a valid edge list, so nothing else may be able to hold the graph.
        alternatives = list(itertools.chain(*column_sets)) + [
            name
            for name, variable in variables.items()
            if variable.kind == "object" or len(variable.shape) > 3
        ]
    if len(candidates) == 1 and not alternatives:
        return candidates, False
    hints = [Hint("weight", "", "to select one")]
    hints += [Hint("folders", '"graphs"', "if each is a graph")] * (len(candidates) > 1)
    if vectors.keys() & set(alternatives):
        hints.append(Hint("columns", "", "to select two vectors of endpoints"))
    names = candidates + alternatives or list(variables)
    raise InputError(
        f"the file must contain exactly one array that can be a graph; got {format_names(names)}",
        hints,
        "ambiguous",
    )


def _read_columns(archive: Archive, names: list[str], options: ReadOptions) -> InputSource:
    columns = [
        (vector.toarray() if hasattr(vector, "toarray") else vector).ravel()
        for vector in archive.load(names, options)
    ]
    table = tables.TableSource(names, (len(columns[0]), len(names)), columns.__getitem__)
    return tables.read_edge_list(table, tables.infer_schema(table, options), options)


class _GraphLoader:
    """Loads variables in batches, and releases each graph once it has been read."""

    def __init__(self, archive: Archive, names: list[str], options: ReadOptions) -> None:
        self._archive, self._options = archive, options
        self._vectors = _list_vectors(archive)
        offsets = list(itertools.accumulate(archive.variables[name].byte_count for name in names))
        batch_bytes = max(offsets[-1] // _MAX_PASS_COUNT, _MIN_BATCH_BYTES)
        batches = collections.defaultdict(list)
        for name, offset in zip(names, offsets, strict=True):
            batches[offset // batch_bytes].append(name)
        self._batches = {name: batch for batch in batches.values() for name in batch}
        self._graphs: dict[tuple[str, int], Any] = {}

    def _load_batch(self, names: list[str]) -> None:
        self._graphs = {}
        for name, value in zip(names, self._archive.load(names, self._options), strict=True):
            if (variable := self._archive.variables[name]).kind == "cell":
                graphs = list(value.ravel("F"))
            elif _is_stack(variable):
                graphs = arrays.split_stack(value, self._archive.default_axis)
            else:
                graphs = [value]
            self._graphs |= {(name, index): graph for index, graph in enumerate(graphs)}

    def read_graph(self, name: str, index: int) -> InputSource:
        if (name, index) not in self._graphs:
            self._load_batch(self._batches[name])
        value = self._graphs.pop((name, index))
        if value.shape == (0, 0) and self._archive.variables[name].kind == "cell":
            raise InputError(
                "the cell is [], which may indicate a missing graph; a graph with no edges must "
                "be a zero matrix or have the shape (0, 2)"
            )
        is_row = value.shape[:-1] == (1,) and value.shape[1] > frames.MAX_EDGE_COLUMNS
        if is_row and not self._options.bipartite:
            # MATLAB has no 1-D arrays, so this is a vector and not one edge with many columns.
            value = value[0]
        source = read_saved_array(value, self._options)
        if not isinstance(source, EdgeListSource):
            return source
        # A vector with one item per edge may contain the weights.
        edge_count = max(value.shape, default=0)
        unused = (name for name, length in self._vectors.items() if length == edge_count)
        return source._replace(unused_columns=(*source.unused_columns, *unused))


def list_graphs(archive: Archive, options: ReadOptions) -> list[GraphEntry]:
    """Lists the graphs. The subscript is empty if the file is one graph and not a group."""
    names, are_columns = _select_variables(archive, options)
    if are_columns:
        return [("", functools.partial(_read_columns, archive, names, options))]
    loader = _GraphLoader(archive, names, options)
    graphs: list[GraphEntry] = []
    for name in names:
        variable, subscript = archive.variables[name], f"[{name}]" * (len(names) > 1)
        if variable.kind == "object":
            raise InputError(
                f"{name!r} must be an array; got a struct, a table or pickled objects (from "
                "Python, load the file and pass the matrices)",
                kind="unsupported",
            )
        if _is_stack(variable):
            graph_count = (
                math.prod(variable.shape)
                if variable.kind == "cell"
                else variable.shape[arrays.infer_graph_axis(variable.shape) or 0]
            )
            arrays.check_graph_count(len(graphs) + graph_count)
            subscripts = [f"{subscript}[{index}]" for index in range(graph_count)]
        else:
            subscripts = [subscript]
        graphs += [
            (subscript, functools.partial(loader.read_graph, name, index))
            for index, subscript in enumerate(subscripts)
        ]
    return graphs
