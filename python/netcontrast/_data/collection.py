"""An ordered collection of loaded graphs, which is the input of every analysis."""

import collections
import copy
import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._io import metadata_tables
from .._io.metadata_columns import Categorical, MetadataColumn, get_values
from .._io.options import ReadOptions
from .._resources import Resources, log_phase
from .._types import FloatArray, IntArray, Label
from . import partitions, selection, weight_checks
from .executor import LocalExecutor, Sharded, StoreSize
from .reader import LoadResult
from .report import LoadReport

#: Up to this many graphs, the pass that counts their edges also computes their Gram matrix.
_MAX_EAGER_GRAM_GRAPHS = 512
_MAX_EAGER_WEIGHTED_GRAM_GRAPHS = 64
#: At this median density, a zero row suggests a missing measurement.
_MIN_DENSITY = 0.75
_TRANSFORM_DESCRIPTIONS = {"log": "logarithm", "fisher": "Fisher's z", "abs": "absolute value"}


class InnerProducts(NamedTuple):
    """Gram matrices of the graphs, with weights divided by `max_abs_weight`."""

    #: Computed after subtracting a constant per vertex pair, which preserves the precision of
    #: nearly constant weights. Valid only for contrasts that sum to 0.
    centred: FloatArray
    raw: FloatArray
    #: Each graph's sum of weights, up to a common additive constant.
    totals: FloatArray


class GraphCollection:
    """Graphs on a common vertex set, with cached summaries.

    Kernels index only the non-isolated vertices, in label order.
    """

    @log_phase("counting edges")
    def __init__(self, load_result: LoadResult) -> None:
        self._load_result = load_result
        self._metadata = load_result.metadata
        self._store: Sharded[_core.EdgeStore] = Sharded(load_result.executor)
        self.directed = load_result.directed
        #: Whether a label denotes the same vertex in all graphs.
        self.aligned = load_result.options.aligned is not False
        self.group_sizes = tuple(map(len, load_result.group_ranges))
        self.graph_count = sum(self.group_sizes)
        self.non_isolated_count = load_result.vertex_counts.non_isolated
        self.n_vertices = load_result.vertex_counts.total
        self.table: metadata_tables.MetadataTable | None = None
        keys = load_result.keys
        #: The start of each window, if the graphs are time windows of an event log.
        self.times = tuple(key.time for key in keys if key.time is not None) or None
        arm_positions = [key.arm.position for key in keys if key.arm]
        #: With `unit=`, the index of each graph's arm in `report.arms`.
        self.arm_indices: IntArray | None = (
            np.unique(arm_positions, return_inverse=True)[1] if arm_positions else None
        )
        options = load_result.options
        is_additive = options.repeats == "sum" and not (
            options.filters_by_weight or options.transform
        )
        #: The number of units whose rows are summed in each weight. Effect sizes are divided by it.
        self.summed_unit_count: int | None = (is_additive and load_result.bucket_size) or None
        self.drops_missing = options.missing == "drop"
        #: The collection from which `select` took the graphs, and their indices in it.
        self.origin: tuple[GraphCollection, list[int]] | None = None
        #: The largest absolute weight, or `None` if the graphs are unweighted.
        self.max_abs_weight: float | None = self._metadata.largest_weight
        #: Set for graphs that were simulated with independent edges.
        self.has_independent_edges = False
        if self.max_abs_weight is not None:
            self._check_weights(self.max_abs_weight)
        # Count the edges now, except for the monitor, which counts them itself.
        if not load_result.options.series:
            _ = self.report

    def select(
        self, indices: Sequence[int] | IntArray, group_sizes: list[int] | None = None
    ) -> GraphCollection:
        """Returns a copy of the graphs `indices`, on the same vertices, with their table rows."""
        positions = list(map(int, indices))
        group_sizes = group_sizes or selection.count_group_sizes(self._load_result, positions)
        subset = GraphCollection(selection.select_graphs(self._load_result, positions, group_sizes))
        subset.table = self.table and partitions.select_rows(self.table, positions)
        subset.has_independent_edges = self.has_independent_edges
        subset = subset if self.aligned else subset.to_unaligned()
        root, root_indices = self.origin or (self, range(self.graph_count))
        subset.origin = root, [root_indices[position] for position in positions]
        return subset

    def expand_arm_values(self, column: MetadataColumn) -> MetadataColumn:
        """With `unit=`, repeats one value per arm for its buckets. Other columns are unchanged."""
        values = get_values(column)
        if self.arm_indices is None or len(values) != len(self.report.arms):
            return column
        values = values[self.arm_indices]
        return column._replace(values=values) if isinstance(column, Categorical) else values

    def attach_table(
        self, table: metadata_tables.MetadataTable, missing_files: Sequence[str] = ()
    ) -> GraphCollection:
        """Returns a collection that shares these graphs, and has one row of `table` for each."""
        graphs = copy.copy(self)
        graphs.table, graphs.origin = table, None
        if missing_files:
            graphs.report = dataclasses.replace(self.report, missing_files=tuple(missing_files))
        return graphs

    def __copy__(self) -> GraphCollection:
        # The default implementation would pickle the edges.
        graphs = GraphCollection.__new__(GraphCollection)
        vars(graphs).update(vars(self))
        return graphs

    def __reduce__(self) -> tuple[Any, ...]:
        names = "table", "has_independent_edges", "aligned", "report"
        return GraphCollection, (self._load_result,), {name: getattr(self, name) for name in names}

    def _check_weights(self, max_abs_weight: float) -> None:
        sources, options = self._load_result.sources, self._load_result.options
        weight_checks.check_all_graphs_weighted(sources, self._metadata.read_statistics, options)
        totals = self._totals
        weight_checks.check_weight_range(sources, totals, max_abs_weight, self.non_isolated_count)
        # Only if a difference of 1 is negligible, since this can take another pass over the edges.
        if totals.small_weight_bound > 1 and self.graph_count > 1 and not options.series:
            deviation = math.sqrt(self._squared_deviation / self.edge_counts.sum())
            weight_checks.check_weight_variation(totals, max_abs_weight, deviation)

    def to_unaligned(self) -> GraphCollection:
        """Returns a copy that shares the edges, and whose vertex labels analyses must ignore."""
        graphs = copy.copy(self)
        graphs.aligned, graphs.report = False, dataclasses.replace(self.report, aligned=False)
        return graphs

    @property
    def options(self) -> ReadOptions:
        return self._load_result.options

    def count_vertices_by_graph(self) -> list[int]:
        """Counts the vertices that each graph lists or `vertices=` declares, isolated or not."""
        if self.options.vertex_count is not None or self._load_result.declared_labels is not None:
            return [self.n_vertices] * self.graph_count
        return _core.count_vertices_by_graph(self._create_context(), self._metadata)

    @property
    def store(self) -> Sharded[_core.EdgeStore]:
        """The edges of all graphs."""
        if self._store.is_local:
            return self._store
        edge_count = int(self.edge_counts.sum())
        max_pair_count = min(edge_count, math.comb(self.non_isolated_count, 2))
        return Sharded(self._store.executor, StoreSize(edge_count, max_pair_count))

    def with_store(self, store: _core.EdgeStore, vertex_count: int) -> GraphCollection:
        """Returns a copy whose kernels read `store`. Its summaries and labels are not updated."""
        graphs = copy.copy(self)
        graphs._store, graphs.non_isolated_count = Sharded(LocalExecutor(store)), vertex_count
        return graphs

    @property
    def edge_counts(self) -> IntArray:
        return self._edge_and_distinct_graph_counts[0]

    @functools.cached_property
    def report(self) -> LoadReport:
        return self._build_report(self.graph_count - self._edge_and_distinct_graph_counts[1])

    def get_edge_count_bounds(self) -> list[int]:
        """Returns an upper bound on each graph's edge count, without a pass over the edges."""
        statistics = self._metadata.read_statistics
        is_bidirected = np.logical_and(statistics.symmetric, self.directed)
        bounds = statistics.edge_counts * (1 + is_bidirected)
        return np.minimum(bounds, self.non_isolated_count**2).tolist()

    @functools.cached_property
    def _edge_and_distinct_graph_counts(self) -> tuple[IntArray, int]:
        """The edge count of each graph, and the number of distinct graphs."""
        needs_gram = self.aligned and self.graph_count <= _MAX_EAGER_GRAM_GRAPHS
        if needs_gram and self.max_abs_weight is None:
            gram = self.shared_edge_counts
            return gram.diagonal(), len({row.tobytes() for row in gram})
        return np.array(self._totals.edge_counts, np.int64), len(set(self._totals.fingerprints))

    @functools.cached_property
    def _totals(self) -> _core.GraphTotals:
        return self._compute_totals(self._has_eager_products)

    @property
    def _has_eager_products(self) -> bool:
        # Buckets are loaded only to be tested, which needs their Gram matrix.
        is_small = self.graph_count <= _MAX_EAGER_WEIGHTED_GRAM_GRAPHS
        return is_small or self.arm_indices is not None

    def _compute_totals(self, with_products: bool) -> _core.GraphTotals:
        shard_totals = self._store.map(_core.EdgeStore.compute_totals, with_products)
        return functools.reduce(_core.GraphTotals.merge, shard_totals)

    @functools.cached_property
    def shared_edge_counts(self) -> IntArray:
        """The number of edges common to each pair of graphs, ignoring weights."""
        counts = self._store.map_sum(_core.EdgeStore.count_shared_edges)
        return counts.view(np.int64).reshape(self.graph_count, self.graph_count)

    @functools.cached_property
    def inner_products(self) -> InnerProducts:
        if self.max_abs_weight is None:
            gram = self.shared_edge_counts.astype(np.float64)
            return InnerProducts(gram, gram, self.edge_counts.astype(np.float64))
        products = (
            self._totals.compute_inner_products()
            or self._compute_totals(with_products=True).compute_inner_products()
        )
        assert products is not None
        shape = (self.graph_count, -1)
        return InnerProducts(
            products.centred.reshape(shape), products.raw.reshape(shape), products.totals
        )

    @property
    def has_inner_products(self) -> bool:
        """Whether `inner_products` is available without another pass over the edges."""
        is_cached = {"inner_products", "shared_edge_counts"} & vars(self).keys()
        return (self._has_eager_products and self.max_abs_weight is not None) or bool(is_cached)

    @property
    def _squared_deviation(self) -> float:
        """The sum over edges and graphs of the squared deviation from the pair's mean weight."""
        return float(self.inner_products.centred.trace())

    @property
    def max_rounding_error(self) -> float:
        """The most variation in a sum of scaled weights that may be attributed to rounding.

        A tolerance relative to the sum alone would hide real variation under a large offset.
        """
        return 1e-6 * math.sqrt(self._squared_deviation)

    def _count_zero_rows(self) -> list[int]:
        """Counts each graph's all-zero rows, if the graphs are dense and weighted."""
        vertex_count, edge_counts = self.non_isolated_count, self.edge_counts
        pair_count = (1 + self.directed) * math.comb(vertex_count, 2)
        is_dense = (
            self.max_abs_weight is not None and np.median(edge_counts) >= _MIN_DENSITY * pair_count
        )
        # A graph that lacks fewer edges than one row has cannot have a zero row.
        if not is_dense or edge_counts.min() > pair_count - (vertex_count - 1):
            return [0] * self.graph_count
        views = self._store.map_lazily(_core.StoreView).map_lazily(_core.StoreView.to_unweighted)
        row_count = (1 + self.directed) * vertex_count
        degrees = views.map_sum(
            _core.StoreView.count_edges_by_graph, {"start": 0, "stop": row_count}
        )
        has_edge = degrees.reshape(-1, vertex_count, self.graph_count).any(axis=0)
        return np.count_nonzero(~has_edge, axis=0).tolist()

    @functools.cached_property
    def labels(self) -> tuple[Label | None, ...]:
        """All vertex labels: sorted integers, sorted strings, then `None` for unlabelled ones."""
        if self.non_isolated_count == self.n_vertices:
            return self.non_isolated_labels
        self._check_label_memory(self.n_vertices)
        labels = self._metadata.list_labels(self._create_context())
        return labels + (None,) * (self.n_vertices - len(labels))

    @functools.cached_property
    def non_isolated_labels(self) -> tuple[Label, ...]:
        """The label of each vertex index that kernels use."""
        self._check_label_memory(self.non_isolated_count)
        return self._metadata.list_non_isolated_labels(self._create_context())

    def pack_labels(self) -> _core.PackedLabels:
        """Returns `non_isolated_labels` as two arrays, which are faster to build than a tuple."""
        return _core.pack_labels(self._create_context(), self._metadata)

    @functools.cached_property
    def declared_labels(self) -> tuple[Label, ...] | None:
        """The labels passed as `vertices=`, in their original order."""
        labels = self._load_result.declared_labels
        return None if labels is None else _core.parse_labels(labels)

    def scatter_to_all_vertices(self, values: NDArray[Any]) -> NDArray[Any]:
        """Expands one value per non-isolated vertex to a read-only array aligned with `labels`.

        Isolated vertices get 0.
        """
        result = values
        if len(values) < self.n_vertices:
            context = self._create_context()
            context.check_memory(
                f"an array for {self.n_vertices:,} vertices", self.n_vertices * values.itemsize
            )
            result = np.zeros(self.n_vertices, values.dtype)
            result[self._metadata.compute_label_positions(context)] = values
        result.flags.writeable = False
        return result

    def _create_context(self) -> _core.Context:
        """Creates a context for work in this process, even if the edges are on a cluster."""
        resources = self._load_result.resources
        return Resources(resources.threads, resources.memory_limit).create_context()

    def _check_label_memory(self, label_count: int) -> None:
        self._create_context().check_memory(
            f"listing the labels of {label_count:,} vertices",
            self._metadata.estimate_label_bytes(label_count),
        )

    def _build_report(self, identical_count: int) -> LoadReport:
        load_result, edge_counts = self._load_result, self.edge_counts.tolist()
        statistics = self._metadata.read_statistics

        def split_by_group[T](values: Sequence[T]) -> tuple[tuple[T, ...], ...]:
            return tuple(
                tuple(values[group.start : group.stop]) for group in load_result.group_ranges
            )

        # In a directed collection, each row of a symmetric graph yields two directed edges.
        duplicate_counts = [
            row_count - edge_count // (1 + (self.directed and is_symmetric))
            for row_count, edge_count, is_symmetric in zip(
                statistics.edge_counts, edge_counts, statistics.symmetric, strict=True
            )
        ]
        layouts = [
            f"a directory read as one graph, {layout}" if source.is_directory else layout
            for source, layout in zip(load_result.sources, statistics.layouts, strict=True)
        ]
        is_weighted = self.max_abs_weight is not None
        bucket_counts = collections.Counter(key.arm for key in load_result.keys if key.arm)
        arms = sorted(bucket_counts)
        return LoadReport(
            n_vertices=self.n_vertices,
            aligned=self.aligned,
            directed=self.directed,
            weighted=is_weighted,
            weights=_describe_weight_handling(
                load_result.options, any(statistics.weighted), is_weighted
            ),
            n_edges=split_by_group(edge_counts),
            repeats=split_by_group(duplicate_counts),
            loops=split_by_group(statistics.self_loop_counts),
            below_threshold=split_by_group(statistics.below_threshold_counts),
            missing_rows=split_by_group(statistics.missing_row_counts),
            missing_pairs=self._metadata.missing_pair_count,
            left_out=split_by_group(statistics.excluded_counts),
            unshared_vertices=load_result.vertex_counts.unshared,
            only_in=load_result.exclusive_vertex_counts,
            identical=identical_count,
            zero_rows=split_by_group(self._count_zero_rows()),
            sources=split_by_group([source.name for source in load_result.sources]),
            columns=split_by_group(layouts),
            unused_columns=tuple(
                sorted({name for names in statistics.unused_columns for name in names})
            ),
            arms=tuple(arm.name for arm in arms),
            n_units=tuple(
                bucket_counts[arm] * load_result.bucket_size + arm.excluded_unit_count
                for arm in arms
            ),
            n_buckets=tuple(bucket_counts[arm] for arm in arms),
            units_per_bucket=load_result.bucket_size or None,
            left_out_units=tuple(arm.excluded_unit_count for arm in arms),
            left_out_unit_rows=tuple(arm.excluded_row_count for arm in arms),
        )


def _describe_weight_handling(
    options: ReadOptions, input_has_weights: bool, is_weighted: bool
) -> str:
    """Returns the text of `LoadReport.weights`."""
    steps = []
    if options.repeats == "sum":
        steps.append("duplicates summed" if input_has_weights else "rows counted")
    elif options.repeats == "max":
        steps.append("maximum over duplicates")
    if options.transform not in (None, "binary"):
        steps.append(_TRANSFORM_DESCRIPTIONS[options.transform])
    if options.threshold is not None:
        steps.append(f"thresholded at {options.threshold:g}")
    elif options.density is not None:
        steps.append(f"thresholded to the top {100 * options.density:g}% of pairs")
    elif is_weighted:
        steps.append("used as values")
    elif options.weight is False:
        steps.append("ignored")
    elif input_has_weights:
        steps.append("binarised (nonzero is an edge)")
    return ", ".join(steps)
