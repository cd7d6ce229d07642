"""`compute_descriptors`: a table of graph metrics that ignore vertex labels."""

from collections.abc import Iterable
from typing import Any, Unpack

from numpy.typing import NDArray

from .. import _validation
from .._data import Data, as_collection
from .._features.descriptors import DESCRIPTOR_FAMILIES, compute_descriptor_columns
from .._io.options import LoadOptions
from .._types import GraphInput


def compute_descriptors(
    graphs: GraphInput | Data,
    *,
    families: str | Iterable[str] | None = None,
    **options: Unpack[LoadOptions],
) -> dict[str, NDArray[Any]]:
    """Compute the descriptors that `compare` tests with `aligned=False`.

    Each graph is reduced to its simple undirected graph: directions, weights, duplicate edges and
    self-loops are ignored.

    Parameters
    ----------
    graphs
        One graph, a sequence of graphs, or the result of `load`.
    families : str or iterable of str, optional
        Any of `"size"`, `"degree"`, `"triangle"`, `"cycle"`, `"distance"`, `"core"` and `"walk"`.
        The default is all, which gives 34 descriptors.
    **options
        Passed to `load`. By default each graph has the vertices that its own input lists.
        `aligned=True` gives each the vertices of all graphs, as the view `"structure"` does.

    Returns
    -------
    dict of str to numpy.ndarray
        Columns with one row per graph, as `pandas.DataFrame` accepts them. Those of `table=` and
        `graph_id=` come first. All descriptors are finite.

    Examples
    --------
    >>> import netcontrast as nc
    >>> triangle, path = [(0, 1), (1, 2), (2, 0)], [("a", "b"), ("b", "c"), ("c", "d")]
    >>> table = nc.compute_descriptors([triangle, path])
    >>> table["vertex_count"], table["transitivity"], table["diameter"]
    (array([3., 4.]), array([1., 0.]), array([1., 3.]))
    """
    names = _validation.check_choices("families", families, DESCRIPTOR_FAMILIES)
    if options.get("aligned") is None:
        options["aligned"] = False
    collection = as_collection(graphs, None, options, allows_unaligned=True)
    descriptors = compute_descriptor_columns(collection, names or DESCRIPTOR_FAMILIES)
    return (Data(collection).table or {}) | descriptors
