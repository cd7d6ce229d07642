"""The `Model` interface and its three representations, each with an O(edges) sampler."""

import abc
from collections.abc import Callable
from typing import Any, overload

import numpy as np

from .. import _core, _validation
from .._resources import Resources
from .._types import FloatArray, IntArray, RngLike


class Model(abc.ABC):
    """A random graph on the vertices 0 to `n - 1`, with independent edges and no self-loops.

    Attributes
    ----------
    n : int
        The number of vertices.
    directed : bool
        Whether the sampled graphs are directed.

    Examples
    --------
    >>> import netcontrast as nc
    >>> model = nc.models.erdos_renyi(100, 0.1)
    >>> model.n, model.directed
    (100, False)
    """

    n: int
    directed: bool

    @overload
    def sample(self, m: None = None, *, rng: RngLike = 0) -> IntArray: ...

    @overload
    def sample(self, m: int, *, rng: RngLike = 0) -> list[IntArray]: ...

    def sample(self, m: int | None = None, *, rng: RngLike = 0) -> IntArray | list[IntArray]:
        """Sample graphs, in time proportional to their number of edges.

        Parameters
        ----------
        m : int, optional
            The number of graphs. By default, one graph is returned instead of a list.
        rng : optional
            A seed or generator. The same seed gives the same graph, so pass one generator, or
            different seeds, to calls that should be independent.

        Returns
        -------
        ndarray or list of ndarray
            An array with one row per edge, or a list of `m` such arrays.

        Examples
        --------
        >>> import netcontrast as nc
        >>> [edges.tolist() for edges in nc.models.erdos_renyi(2, 1.0).sample(2)]
        [[[0, 1]], [[0, 1]]]
        """
        generator = _validation.create_generator(rng)
        if m is None:
            return self._sample_edges(generator)
        graph_count = _validation.check_integer("m", m, 1, _core.MAX_GRAPHS)
        return [self._sample_edges(generator) for _ in range(graph_count)]

    def probabilities(self, rows: Any, columns: Any) -> FloatArray:
        """Return the edge probabilities at the entries `(rows, columns)`.

        Parameters
        ----------
        rows, columns : array_like of int
            Vertex indices, which broadcast like NumPy index arrays.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> import netcontrast as nc
        >>> nc.models.erdos_renyi(3, 0.5).probabilities(0, [0, 1, 2]).tolist()
        [0.0, 0.5, 0.5]
        """
        rows, columns = np.broadcast_arrays(rows, columns)
        return np.where(rows == columns, 0.0, self._compute_probabilities(rows, columns))

    @abc.abstractmethod
    def _sample_edges(self, rng: np.random.Generator) -> IntArray: ...

    @abc.abstractmethod
    def _compute_probabilities(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Return the edge probabilities. Values on the diagonal are unspecified."""

    def _compute_vertex_features(self) -> FloatArray:
        """Return one row per vertex, such that vertices with equal rows are exchangeable."""
        return np.arange(self.n, dtype=np.float64)[:, None]

    def __repr__(self) -> str:
        directedness = "directed" if self.directed else "undirected"
        return f"<netcontrast.models.Model: {directedness}, {self.n:,} vertices>"


class DegreeCorrectedBlockModel(Model):
    """A model with `P_ij = min(1, weight_i weight_j affinity[block_i, block_j])`."""

    def __init__(
        self, blocks: IntArray, affinity: FloatArray, weights: FloatArray | None, directed: bool
    ) -> None:
        self.n, self.directed = len(blocks), _validation.check_boolean("directed", directed)
        self._blocks, self._affinity = blocks, affinity
        self._weights = np.ones(self.n) if weights is None else weights
        order = (
            np.argsort(blocks, kind="stable") if weights is None else np.lexsort((-weights, blocks))
        )
        self._sorted_vertices = order, self._weights[order]
        self._block_offsets = [0, *np.bincount(blocks, minlength=len(affinity)).cumsum().tolist()]

    def _sample_edges(self, rng: np.random.Generator) -> IntArray:
        blocks = self._block_offsets, self._affinity.ravel()
        endpoints = _core.sample_graph(
            Resources().create_context(),
            self._sorted_vertices,
            blocks,
            self.directed,
            _validation.draw_seed(rng),
        )
        return endpoints.reshape(-1, 2)

    def _compute_probabilities(self, rows: IntArray, columns: IntArray) -> FloatArray:
        affinity = self._affinity[self._blocks[rows], self._blocks[columns]]
        return np.minimum(self._weights[rows] * self._weights[columns] * affinity, 1.0)

    def _compute_vertex_features(self) -> FloatArray:
        return np.column_stack([self._blocks, self._weights])


class ThinnedModel(Model):
    """A model that samples from `base` and keeps edge `(i, j)` with probability `retention(i, j)`.

    If `vertex_labels` is set, `retention` must depend only on the labels of the two endpoints.
    """

    def __init__(
        self,
        base: Model,
        retention: Callable[[IntArray, IntArray], FloatArray],
        vertex_labels: FloatArray | None = None,
    ) -> None:
        self.n, self.directed = base.n, base.directed
        self._base, self._retention, self._vertex_labels = base, retention, vertex_labels

    def _sample_edges(self, rng: np.random.Generator) -> IntArray:
        edges = self._base._sample_edges(rng)
        return edges.compress(
            rng.random(len(edges)) < self._retention(edges[:, 0], edges[:, 1]), axis=0
        )

    def _compute_probabilities(self, rows: IntArray, columns: IntArray) -> FloatArray:
        return self._base._compute_probabilities(rows, columns) * self._retention(rows, columns)

    def _compute_vertex_features(self) -> FloatArray:
        if self._vertex_labels is None:
            return super()._compute_vertex_features()
        return np.column_stack([self._base._compute_vertex_features(), self._vertex_labels])


class MatrixModel(Model):
    """A model defined by a SciPy CSR array of edge probabilities.

    Entries are bucketed by their probability rounded up to a power of two. Each bucket proposes
    candidates at that rate and applies rejection sampling, which accepts at least half of them.
    """

    def __init__(self, matrix: Any, directed: bool) -> None:
        self.n, self.directed, self.matrix = matrix.shape[0], directed, matrix
        entries = matrix.tocoo()
        is_candidate = (entries.row != entries.col if directed else entries.row < entries.col) & (
            entries.data > 0
        )
        probabilities = entries.data[is_candidate]
        exponents = np.ceil(np.log2(probabilities)).clip(-60, 0).astype(np.int8)
        order = np.argsort(exponents, kind="stable")
        self._endpoints = np.column_stack(
            [entries.row[is_candidate], entries.col[is_candidate]]
        ).astype(np.int64)[order]
        self._probabilities = probabilities[order]
        self._buckets = list(
            zip(*np.unique(exponents[order], return_index=True, return_counts=True), strict=True)
        )

    def _sample_edges(self, rng: np.random.Generator) -> IntArray:
        accepted = [np.empty(0, np.int64)]
        for exponent, start, size in self._buckets:
            rate = 2.0 ** int(exponent)
            candidates = start + rng.choice(
                size, rng.binomial(size, rate), replace=False, shuffle=False
            )
            accepted.append(
                candidates[rng.random(len(candidates)) * rate < self._probabilities[candidates]]
            )
        return self._endpoints[np.sort(np.concatenate(accepted))]

    def _compute_probabilities(self, rows: IntArray, columns: IntArray) -> FloatArray:
        if rows.size == 0:
            return np.zeros(rows.shape)
        return np.reshape(self.matrix[rows.ravel(), columns.ravel()], rows.shape)
