"""Optimised reference implementations in NumPy, SciPy, Polars and DuckDB.

Each `compute_sums_*` function returns `mu_hat` and `sigma_hat` squared, after merging duplicate and
reversed edges. The graphs are passed as one list, with group a first.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

type FrobeniusSums = tuple[int, int]
MAX_DENSE_VERTICES = 3000


def _assign_quarters(graph_count: int) -> list[int]:
    """Return each graph's quarter: 0 and 1 for the halves of group a, 2 and 3 for those of b."""
    m = graph_count // 2
    return [
        2 * (graph_index // m) + (graph_index % m >= m // 2) for graph_index in range(graph_count)
    ]


def read_edge_list(path: str, **options: Any) -> list[np.ndarray]:
    schema = {"source": pl.UInt32, "target": pl.UInt32}
    frame = pl.read_csv(
        path, **({"separator": " ", "has_header": False, "schema": schema} | options)
    )
    return [column.to_numpy() for column in frame]


def _sort_and_deduplicate(keys: np.ndarray) -> np.ndarray:
    keys.sort()
    return keys[np.concatenate([[True], keys[1:] != keys[:-1]])]


def compute_sums_by_sorting(
    graphs: Sequence[Any], directed: bool = False, row_sums: np.ndarray | None = None
) -> FrobeniusSums:
    """Pack each edge and its graph index into one word, sort once, and compare adjacent words.

    If `row_sums` is not None, it is filled with the row sums of the summed adjacency matrices.
    """
    index_bits = (len(graphs) - 1).bit_length()
    starts = np.cumsum([0] + [len(source) for source, _ in graphs])
    packed = np.empty(starts[-1], np.int64)

    def pack_graph(graph_index: int) -> None:
        source, target = graphs[graph_index]
        graph_keys = packed[starts[graph_index] : starts[graph_index + 1]]
        graph_keys[:] = source if directed else np.minimum(source, target)
        graph_keys <<= 25
        graph_keys |= target if directed else np.maximum(source, target)
        graph_keys <<= index_bits
        graph_keys |= graph_index

    if len(packed) > 1_000_000:
        with ThreadPoolExecutor() as pool:
            list(pool.map(pack_graph, range(len(graphs))))
    else:
        list(map(pack_graph, range(len(graphs))))
    packed = _sort_and_deduplicate(packed)
    quarter = np.array(_assign_quarters(len(graphs)))
    sign, is_second_half = np.where(quarter < 2, 1, -1).astype(np.int8), quarter % 2 == 1
    graph_indices = packed.astype(np.int16) & ((1 << index_bits) - 1)
    packed >>= index_bits
    if row_sums is not None:
        row_sums[:] = sum(
            np.bincount(endpoints, minlength=len(row_sums))
            for endpoints in (packed >> 25, packed & (1 << 25) - 1)
        )
    if len(graphs) > 4:
        run_starts = np.flatnonzero(np.concatenate([[True], packed[1:] != packed[:-1]]))
        # Each word accumulates four 16-bit counts, one per quarter.
        words = np.add.reduceat((1 << 16 * quarter)[graph_indices], run_starts)
        a1, a2, b1, b2 = (words >> shift & 0xFFFF for shift in (0, 16, 32, 48))
        return int((a1 - b1) @ (a2 - b2)), int((a1 + b1) @ (a2 + b2))
    overlaps = np.zeros(len(graphs) ** 2, np.int64)
    for lag in range(1, len(graphs)):
        matches = np.flatnonzero(packed[lag:] == packed[:-lag])
        overlaps += np.bincount(
            graph_indices[matches] * len(graphs) + graph_indices[matches + lag],
            minlength=len(overlaps),
        )
    cross_half_overlaps = overlaps.reshape(len(graphs), -1) * (
        is_second_half[:, None] != is_second_half
    )
    return int(sign @ cross_half_overlaps @ sign), int(cross_half_overlaps.sum())


def _sum_matrices(matrices: Sequence[Any]) -> Any:
    middle = len(matrices) // 2
    return (
        matrices[0]
        if middle == 0
        else _sum_matrices(matrices[:middle]) + _sum_matrices(matrices[middle:])
    )


def compute_sums_by_sparse_products(
    matrices: Sequence[Any], entries_per_edge: int = 2
) -> FrobeniusSums:
    """Use four sparse products. The matrices store each edge `entries_per_edge` times."""
    quarters = _assign_quarters(len(matrices))
    a1, a2, b1, b2 = (
        _sum_matrices(
            [matrix for matrix, quarter in zip(matrices, quarters, strict=True) if quarter == q]
        )
        for q in range(4)
    )
    within, between = (
        sum(x.multiply(y).data.sum() for x, y in factors)
        for factors in ([(a1, a2), (b1, b2)], [(a1, b2), (b1, a2)])
    )
    return int(within - between) // entries_per_edge, int(within + between) // entries_per_edge


def compute_sums_with_scipy(graphs: Sequence[Any], n: int) -> FrobeniusSums:
    import scipy.sparse

    def build_upper_triangle(source: np.ndarray, target: np.ndarray) -> Any:
        endpoints = (
            np.minimum(source, target).astype(np.int32),
            np.maximum(source, target).astype(np.int32),
        )
        matrix = scipy.sparse.csr_array((np.ones(len(source), np.int16), endpoints), (n, n))
        matrix.data[:] = 1
        return matrix

    return compute_sums_by_sparse_products(
        [build_upper_triangle(*graph) for graph in graphs], entries_per_edge=1
    )


def compute_sums_from_csr(matrices: Sequence[Any], directed: bool = False) -> FrobeniusSums:
    def extract_edges(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
        upper_indices = np.flatnonzero(
            rows != matrix.indices if directed else rows < matrix.indices
        )
        return rows[upper_indices], matrix.indices[upper_indices]

    n = matrices[0].shape[0]
    if n > MAX_DENSE_VERTICES:
        return compute_sums_by_sorting(list(map(extract_edges, matrices)), directed=True)
    indicators, row_offsets = np.zeros((len(matrices), n * n), bool), np.arange(0, n * n, n)
    for row, matrix in zip(indicators, matrices, strict=True):
        row[row_offsets.repeat(np.diff(matrix.indptr)) + matrix.indices] = True
    return _compute_sums_from_indicators(indicators, entries_per_edge=2 - directed)


def _compute_sums_from_indicators(
    indicators: np.ndarray, entries_per_edge: int = 1
) -> FrobeniusSums:
    """Use one boolean row per graph. The quarters must have equal sizes of under 128 graphs."""
    if len(indicators) == 4:
        a1, a2, b1, b2 = indicators
        within = np.count_nonzero(a1 & a2) + np.count_nonzero(b1 & b2)
        between = np.count_nonzero(a1 & b2) + np.count_nonzero(b1 & a2)
        return (within - between) // entries_per_edge, (within + between) // entries_per_edge
    counts = (
        indicators.view(np.uint8).reshape(4, len(indicators) // 4, -1).sum(axis=1, dtype=np.uint8)
    )
    a1, a2, b1, b2 = counts.astype(np.int32)
    return int((a1 - b1) @ (a2 - b2)) // entries_per_edge, int(
        (a1 + b1) @ (a2 + b2)
    ) // entries_per_edge


def compute_sums_with_numpy(graphs: Sequence[Any], n: int, directed: bool = False) -> FrobeniusSums:
    """Use dense indicator rows for small `n`, which is several times faster than sorting."""
    if n > MAX_DENSE_VERTICES:
        return compute_sums_by_sorting(graphs, directed)
    indicators = np.zeros((len(graphs), n * n), bool)
    for row, (source, target) in zip(indicators, graphs, strict=True):
        endpoints = (
            (source, target)
            if directed
            else (np.minimum(source, target), np.maximum(source, target))
        )
        row[endpoints[0] * n + endpoints[1]] = True
    return _compute_sums_from_indicators(indicators)


def compute_sums_from_stack(stack: np.ndarray, threshold: float | None = None) -> FrobeniusSums:
    """Use dense matrices, assumed symmetric and without self-loops, NaN or negative weights."""
    indicators = stack != 0 if threshold is None else stack >= threshold
    return _compute_sums_from_indicators(indicators.reshape(len(stack), -1), entries_per_edge=2)


def compute_sums_at_density(stack: np.ndarray, density: float) -> FrobeniusSums:
    upper_indices = np.flatnonzero(~np.tri(stack.shape[1], dtype=bool))
    weights = stack.reshape(len(stack), -1).take(upper_indices, axis=1)
    dropped_count = len(upper_indices) - int(density * len(upper_indices) + 0.5)
    return _compute_sums_from_indicators(
        weights >= np.partition(weights, dropped_count, axis=1)[:, dropped_count, None]
    )


def compute_sums_with_duckdb(
    paths: Sequence[str],
    memory_limit: str | None = None,
    spill_directory: str = "",
    partition_count: int = 1,
) -> FrobeniusSums:
    """Query four files. If `partition_count > 1`, first partition the edges into Parquet files."""
    import duckdb

    config: dict[str, Any] = {"preserve_insertion_order": False}
    if memory_limit:
        # Read-ahead buffers would use the entire `memory_limit`.
        config |= {
            "memory_limit": memory_limit,
            "temp_directory": f"{spill_directory}/duckdb",
            "read_ahead_depth": 0,
        }
    edge_query = " UNION ALL ".join(
        f"SELECT least(u, v)::BIGINT << 32 | greatest(u, v) AS pair, "
        f"{1 << graph_index}::TINYINT AS bit "
        f"FROM read_csv('{path}', delim=' ', header=false, auto_detect=false, "
        "columns={'u': 'INTEGER', 'v': 'INTEGER'})"
        for graph_index, path in enumerate(paths)
    )
    mu = sigma_squared = 0
    with duckdb.connect(config=config) as connection:
        connection.execute("SET enable_progress_bar = false")
        sources = [f"({edge_query})"]
        if partition_count > 1:
            connection.execute(
                f"COPY (SELECT *, (pair % {partition_count})::TINYINT AS part FROM ({edge_query})) "
                f"TO '{spill_directory}/parts' (FORMAT parquet, PARTITION_BY part, "
                "COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0)"
            )
            sources = [
                f"'{spill_directory}/parts/part={partition}/*.parquet'"
                for partition in range(partition_count)
            ]
        mask_queries = [
            f"SELECT bit_or(bit) AS mask FROM {source} GROUP BY pair" for source in sources
        ]
        queries = [
            f"SELECT mask, count(*) FROM ({mask_query}) GROUP BY mask"
            for mask_query in mask_queries
        ]
        for mask, count in [
            row for query in queries for row in connection.execute(query).fetchall()
        ]:
            a1, a2, b1, b2 = (mask >> graph_index & 1 for graph_index in range(4))
            mu += count * (a1 - b1) * (a2 - b2)
            sigma_squared += count * (a1 + b1) * (a2 + b2)
    return mu, sigma_squared


def compute_group_difference(matrices: Sequence[Any]) -> Any:
    middle = len(matrices) // 2
    return _sum_matrices(matrices[:middle]) - _sum_matrices(matrices[middle:])


def compute_operator_norm(matrix: Any, directed: bool = False) -> float:
    from scipy.sparse.linalg import eigsh, svds

    if directed:
        return float(svds(matrix, k=1, tol=1e-3, return_singular_vectors=False, rng=0)[0])
    return abs(float(eigsh(matrix, k=1, tol=1e-6, return_eigenvectors=False, rng=0)[0]))


def compute_sums_with_polars(frames: Sequence[pl.DataFrame]) -> FrobeniusSums:
    """Use a group-by on four graphs whose vertex ids are too wide to pack into one word."""
    low, high = pl.min_horizontal("source", "target"), pl.max_horizontal("source", "target")
    parts = [
        frame.lazy().select(low=low, high=high, bit=pl.lit(1 << index, pl.UInt8))
        for index, frame in enumerate(frames)
    ]
    masks = (
        pl.concat(parts).group_by("low", "high").agg(pl.col("bit").bitwise_or()).collect()["bit"]
    )
    counts = np.bincount(masks.to_numpy(), minlength=16)
    a1, a2, b1, b2 = (np.arange(16) >> graph & 1 for graph in range(4))
    return int(counts @ ((a1 - b1) * (a2 - b2))), int(counts @ ((a1 + b1) * (a2 + b2)))


def compute_sums_from_text_labels(frames: Sequence[pl.DataFrame]) -> FrobeniusSums:
    """Encode text labels as categoricals. All frames stay alive so that they share categories."""
    encoded_frames = [frame.cast(pl.Categorical) for frame in frames]
    graphs = [[column.to_physical().to_numpy() for column in frame] for frame in encoded_frames]
    return compute_sums_with_numpy(
        graphs, 1 + int(max(column.max() for graph in graphs for column in graph))
    )
