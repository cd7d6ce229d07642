"""The public handle to loaded graphs."""

from typing import Any

from numpy.typing import NDArray

from .._io.windows import WindowStart
from .._types import Label
from . import selection
from .collection import GraphCollection
from .report import LoadReport, PerGraphCounts


class Data:
    """Graphs read by `load`. Pass it to an analysis instead of `(a, b)`.

    `data[index]` copies some of the graphs, by position, slice, positions or boolean mask, with
    their rows of the table and their times. It keeps all vertices. `len(data)` counts the graphs.
    A `Data` can be pickled for another process that runs the same version, but a pickle is not a
    storage format.

    Attributes
    ----------
    n_vertices : int
    n_edges : tuple
        For each group, the number of distinct edges in each of its graphs.
    directed : bool
    weighted : bool
        Whether analyses use the edge weights.
    labels : tuple
        The vertex labels: sorted integers, then sorted strings, then `None` for each unlabelled
        vertex that an integer `vertices=` adds.
    table : dict or None
        The columns of `table=` and `graph_id=`, by name, with the rows in the order of the graphs.
    times : tuple or None
        With `time=`, the start of each window, as a number or a `datetime`.
    report : LoadReport
        A summary of the input, with counts of the excluded rows and vertices.

    Examples
    --------
    >>> import netcontrast as nc
    >>> data = nc.load([[(1, 2), (2, 3)], [(1, 2)]], table={"age": [31, 47]})
    >>> data.n_edges, data.labels, data.table["age"]
    (((2, 1),), (1, 2, 3), array([31, 47]))
    >>> data[data.table["age"] > 40].n_edges
    ((1,),)
    """

    def __init__(self, graphs: GraphCollection) -> None:
        self._graphs = graphs

    @property
    def report(self) -> LoadReport:
        return self._graphs.report

    @property
    def n_vertices(self) -> int:
        return self.report.n_vertices

    @property
    def n_edges(self) -> PerGraphCounts:
        return self.report.n_edges

    @property
    def directed(self) -> bool:
        return self.report.directed

    @property
    def weighted(self) -> bool:
        return self.report.weighted

    @property
    def labels(self) -> tuple[Label | None, ...]:
        return self._graphs.labels

    @property
    def table(self) -> dict[str, NDArray[Any]] | None:
        return None if self._graphs.table is None else dict(self._graphs.table.arrays)

    @property
    def times(self) -> tuple[WindowStart, ...] | None:
        return self._graphs.times

    def __len__(self) -> int:
        return self._graphs.graph_count

    def __getitem__(self, index: Any) -> Data:
        return Data(self._graphs.select(selection.parse_index(index, len(self))))

    def __str__(self) -> str:
        return str(self.report)

    def __repr__(self) -> str:
        group_sizes = " against ".join(map(str, self._graphs.group_sizes))
        return f"<netcontrast.Data: {group_sizes} graphs on {self.n_vertices:,} vertices>"
