import os
from collections.abc import Callable, Sequence
from typing import Any, Final, NoReturn, NotRequired, Self, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from ._data.run import EdgeRunArrays
from ._io.options import ReadOptions
from ._io.sources import EdgeListSource, FileSource, LabelColumn, MatrixSource
from ._types import FloatArray, IntArray, Label

type _UInt64Array = NDArray[np.uint64]
type _UInt32Array = NDArray[np.uint32]
type _Float32Array = NDArray[np.float32]

__all__ = [
    "BUCKET_COUNT",
    "FOLD_COUNT",
    "FORMULA_PREFIXES",
    "LANE_COUNT",
    "MAX_GRAPHS",
    "MAX_VERTICES",
    "MISSING_MARKERS",
    "MOMENT_FIELD_NAMES",
    "SUBGRAPH_FIELD_NAMES",
    "VERSION",
    "Context",
    "EdgeDiff",
    "EdgeFeatureMatrix",
    "EdgeListSchema",
    "EdgeNull",
    "EdgeResampler",
    "EdgeRows",
    "EdgeStore",
    "FileLock",
    "GraphTotals",
    "InnerProducts",
    "Lanczos",
    "LoadMetadata",
    "Loader",
    "MetadataTable",
    "PackedLabels",
    "ReadStatistics",
    "SharedBytes",
    "SnapshotWindow",
    "SparseMatrix",
    "StoreView",
    "VertexCounts",
    "align_matrix",
    "compute_descriptors",
    "compute_entry_keys",
    "compute_jackknives",
    "compute_outcome_pmfs",
    "compute_tfce_scores",
    "count_vertices_by_graph",
    "decode_text_column",
    "detect_matrix_row_labels",
    "estimate_resampling_bytes",
    "export_labels",
    "extract_adjacency_edges",
    "find_component_roots",
    "find_missing_labels",
    "find_score_bins",
    "format_csv_rows",
    "format_edges",
    "has_endpoint_names",
    "infer_edge_list_schema",
    "merge_edge_rows",
    "pack_labels",
    "parse_labels",
    "raise_ambiguous_zero",
    "read_archive",
    "read_metadata_table",
    "remap_run_labels",
    "sample_graph",
    "score_observations",
    "summarize_filtered_runs",
    "validate_window_length",
    "write_archive",
]

BUCKET_COUNT: Final[int]
FOLD_COUNT: Final[int]
FORMULA_PREFIXES: Final[str]
LANE_COUNT: Final[int]
MOMENT_FIELD_NAMES: Final[list[str]]
SUBGRAPH_FIELD_NAMES: Final[list[str]]
MAX_GRAPHS: Final[int]
MAX_VERTICES: Final[int]
MISSING_MARKERS: Final[list[str]]
VERSION: Final[str]

@final
class Context:
    def __new__(
        cls,
        threads: int,
        memory: int,
        spill_dir: str | os.PathLike[str],
        progress: Callable[[str, int, int], object] | None,
    ) -> Self: ...
    @staticmethod
    def query_machine() -> tuple[int, int]: ...
    @property
    def available_memory(self) -> int: ...
    def check_memory(self, description: str, byte_count: int) -> None: ...

# Schema inference

@final
class EdgeListSchema:
    @property
    def endpoint_columns(self) -> list[int]: ...
    @property
    def has_numeric_labels(self) -> list[bool]: ...
    @property
    def weight_column(self) -> int | None: ...
    @property
    def possible_weight_column(self) -> int | None: ...
    @property
    def time_column(self) -> int | None: ...
    @property
    def id_columns(self) -> list[int | None]: ...
    @property
    def has_numeric_ids(self) -> list[bool]: ...
    @property
    def unused_columns(self) -> list[str]: ...
    @property
    def description(self) -> str: ...

@final
class MetadataTable:
    @property
    def names(self) -> list[str]: ...
    @property
    def rows(self) -> list[list[str]]: ...

def infer_edge_list_schema(
    names: Sequence[str],
    rows: Sequence[Sequence[str]],
    shape: tuple[int, int],
    index: int,
    labels: Callable[[int, int, int], LabelColumn],
    options: ReadOptions,
) -> EdgeListSchema: ...
def detect_matrix_row_labels(
    names: Sequence[str],
    rows: Sequence[Sequence[str]],
    shape: tuple[int, int],
    index: int,
    options: ReadOptions,
) -> bool | None: ...
def align_matrix(
    rows: Sequence[str],
    columns: Sequence[str],
    index_may_be_default: bool,
    entries: Callable[[], NDArray[Any]],
) -> list[int] | None: ...
def find_missing_labels(labels: LabelColumn, is_numeric_column: bool) -> NDArray[np.bool_]: ...
def raise_ambiguous_zero() -> NoReturn: ...
def read_metadata_table(
    context: Context, path: str, *, header: bool | None = None, single: bool = False
) -> MetadataTable: ...
def has_endpoint_names(names: Sequence[str]) -> bool: ...
def extract_adjacency_edges(
    adjacency: dict[Any, Any],
    directed: bool,
    is_multigraph: bool,
    attribute: str | None,
) -> tuple[_UInt32Array, _UInt32Array, list[Any] | None]: ...

# Loading

@final
class Loader:
    def __new__(
        cls, context: Context, options: ReadOptions, graphs: int, vertices: LabelColumn | None
    ) -> Self: ...
    def require_runs(self) -> None: ...
    def set_shared_vertex_groups(self, groups: Sequence[Sequence[int]]) -> None: ...
    def add_inputs(
        self, inputs: Sequence[tuple[int, str, FileSource | EdgeListSource | MatrixSource]]
    ) -> None: ...
    def add_stream(self, graph: int, name: str, read: Callable[[int], bytes]) -> None: ...
    def close(self) -> None: ...
    def finish(self) -> LoadMetadata: ...
    def summarize_filtered_edges(self, directed: bool, metadata: LoadMetadata) -> bytes: ...
    def build_store(self, directed: bool, metadata: LoadMetadata) -> EdgeStore: ...
    def take_runs(self) -> list[dict[str, Any]]: ...

@final
class ReadStatistics:
    @property
    def layouts(self) -> list[str]: ...
    @property
    def edge_counts(self) -> list[int]: ...
    @property
    def self_loop_counts(self) -> list[int]: ...
    @property
    def below_threshold_counts(self) -> list[int]: ...
    @property
    def lacks_weights(self) -> list[bool]: ...
    @property
    def excluded_counts(self) -> list[int]: ...
    @property
    def symmetric(self) -> list[bool]: ...
    @property
    def weighted(self) -> list[bool]: ...
    @property
    def missing_row_counts(self) -> list[int]: ...
    @property
    def unused_columns(self) -> list[list[str]]: ...

@final
class VertexCounts:
    @property
    def total(self) -> int: ...
    @property
    def non_isolated(self) -> int: ...
    @property
    def is_declared(self) -> bool: ...
    @property
    def pair_count(self) -> int: ...
    @property
    def ordered_pair_count(self) -> int: ...
    @property
    def unshared(self) -> int: ...

@final
class LoadMetadata:
    def __new__(cls, encoded: bytes) -> Self: ...
    def __getnewargs__(self) -> tuple[bytes]: ...
    @staticmethod
    def merge(parts: Sequence[LoadMetadata]) -> tuple[LoadMetadata, list[_UInt32Array]]: ...
    def restrict_to_shared_vertices(self, groups: Sequence[Sequence[int]]) -> LoadMetadata: ...
    @property
    def needs_filter_pass(self) -> bool: ...
    def apply_filter_summaries(
        self, summaries: Sequence[bytes], directed: bool
    ) -> LoadMetadata: ...
    @property
    def largest_weight(self) -> float | None: ...
    @property
    def missing_pair_count(self) -> int: ...
    def sort_label_ids(self, context: Context) -> _UInt32Array: ...
    def estimate_label_bytes(self, count: int) -> int: ...
    def resolve_directed(self, requested: bool | None) -> bool: ...
    def count_vertices(self, aligned: bool = True) -> VertexCounts: ...
    def count_vertices_in(self, graphs: Sequence[int]) -> int: ...
    def format_first_label(self, graphs: Sequence[int]) -> str | None: ...
    @property
    def read_statistics(self) -> ReadStatistics: ...
    def list_possible_headers(self) -> list[tuple[int, tuple[str, str]]]: ...
    def list_non_isolated_labels(self, context: Context) -> tuple[Label, ...]: ...
    def list_labels(self, context: Context) -> tuple[Label, ...]: ...
    @property
    def partition_keys(self) -> list[list[str]]: ...
    @property
    def bucket_size(self) -> int: ...
    @property
    def arm_counts(self) -> list[tuple[int, int, int]]: ...
    def select_graphs(self, context: Context, sources: Sequence[int | None]) -> LoadMetadata: ...
    def compute_label_positions(self, context: Context) -> IntArray: ...

@final
class InnerProducts:
    @property
    def centred(self) -> FloatArray: ...
    @property
    def raw(self) -> FloatArray: ...
    @property
    def totals(self) -> FloatArray: ...

@final
class GraphTotals:
    def __new__(cls, encoded: bytes) -> Self: ...
    def __getnewargs__(self) -> tuple[bytes]: ...
    def merge(self, other: GraphTotals) -> GraphTotals: ...
    def compute_inner_products(self) -> InnerProducts | None: ...
    @property
    def edge_counts(self) -> list[int]: ...
    @property
    def fingerprints(self) -> list[int]: ...
    @property
    def small_weight_counts(self) -> list[int]: ...
    @property
    def small_weight_bound(self) -> float: ...

@final
class EdgeStore:
    @staticmethod
    def from_runs(
        context: Context, directed: bool, runs: Sequence[EdgeRunArrays], metadata: LoadMetadata
    ) -> EdgeStore: ...
    @staticmethod
    def from_merged(
        context: Context,
        directed: bool,
        parts: Sequence[tuple[_UInt64Array, NDArray[np.float64]]],
        metadata: LoadMetadata,
    ) -> EdgeStore: ...
    @property
    def context(self) -> Context: ...
    @property
    def is_dense(self) -> bool: ...
    def with_pairs(
        self, records: _UInt64Array, weights: FloatArray, vertex_count: int
    ) -> EdgeStore: ...
    def select_varying_pairs(
        self, max_word_count: int
    ) -> tuple[_UInt64Array, FloatArray] | None: ...
    @staticmethod
    def from_bytes(
        context: Context, directed: bool, encoded: bytes, metadata: LoadMetadata
    ) -> EdgeStore: ...
    def to_bytes(self) -> bytes: ...
    def select_graphs(
        self, context: Context, sources: Sequence[int], metadata: LoadMetadata
    ) -> EdgeStore: ...
    def summarize_edges(self) -> bytes: ...
    def export_records(self) -> _UInt64Array: ...
    def export_records_and_weights(self) -> tuple[_UInt64Array, NDArray[np.float64]]: ...
    def has_edge_on_shared_vertices(self, groups: Sequence[Sequence[int]]) -> bool: ...
    def count_incident_edges(self, vertices: Sequence[int]) -> list[int]: ...
    def compute_totals(self, with_products: bool) -> GraphTotals: ...
    def sum_weights_by_graph(self, aggregation: AggregationRange, unit: float) -> FloatArray: ...
    def count_shared_edges(self) -> _UInt64Array: ...

def remap_run_labels(run: EdgeRunArrays, table: _UInt32Array) -> dict[str, Any]: ...
def summarize_filtered_runs(
    context: Context, directed: bool, runs: Sequence[EdgeRunArrays], metadata: LoadMetadata
) -> bytes: ...
def parse_labels(labels: LabelColumn) -> tuple[Label, ...]: ...

# Linear algebra on the store. Requests are dicts that omit their optional keys, and the structs of
# the same names in `rust/core/src` document the keys. Arrays are flat, in row-major order.

@type_check_only
class NuisanceModel(TypedDict):
    observation_indices: _UInt32Array
    strata: _UInt32Array
    basis: FloatArray

@type_check_only
class Communities(TypedDict):
    # The community of each non-isolated vertex, or `count` for a vertex in no community.
    labels: _UInt32Array
    count: int

@type_check_only
class AggregationRange(TypedDict):
    start: int
    stop: int
    # If present, the range indexes the blocks between communities instead of the matrix rows.
    communities: NotRequired[Communities]

@type_check_only
class Fold(TypedDict):
    seed: int
    index: int

@type_check_only
class PairFits(TypedDict):
    sources: _UInt32Array
    targets: _UInt32Array
    residual_squares: FloatArray
    contrast_products: FloatArray
    mean_products: FloatArray

@type_check_only
class GraphProjections(TypedDict):
    scores: FloatArray
    squared_terms: float
    variance: float

@final
class StoreView:
    def __new__(cls, store: EdgeStore) -> Self: ...
    def to_unweighted(self) -> StoreView: ...
    @property
    def context(self) -> Context: ...
    @property
    def row_count(self) -> int: ...
    @property
    def directed(self) -> bool: ...
    def compute_row_sums(self) -> _UInt64Array: ...
    def sum_variances(
        self, model: NuisanceModel, aggregation: AggregationRange, held_out: Fold | None = None
    ) -> FloatArray: ...
    def count_edges_by_graph(self, aggregation: AggregationRange) -> _UInt64Array: ...
    def fit_pairs(
        self, model: NuisanceModel, contrasts: FloatArray, means: FloatArray, min_explained: float
    ) -> PairFits: ...
    def project_graphs(
        self, coefficients: FloatArray | None, direction: FloatArray, fold: Fold | None = None
    ) -> GraphProjections: ...
    def build_sparse_matrix(
        self,
        coefficients: FloatArray,
        held_out: Fold | None = None,
        trimmed: NDArray[np.uint8] | None = None,
    ) -> SparseMatrix: ...
    def build_feature_matrix(
        self, model: NuisanceModel, edge_count: int, scale: float
    ) -> EdgeFeatureMatrix: ...

@final
class SparseMatrix:
    @property
    def row_count(self) -> int: ...
    @property
    def entry_count(self) -> int: ...
    def multiply_vector(self, vector: FloatArray) -> FloatArray: ...

@final
class Lanczos:
    def __new__(
        cls, matrix: SparseMatrix, regularized_degrees: FloatArray | None, single_precision: bool
    ) -> Self: ...
    @staticmethod
    def from_remote_matrix(
        context: Context,
        row_count: int,
        multiply_vector: Callable[[FloatArray], FloatArray],
        regularized_degrees: FloatArray | None,
        single_precision: bool,
    ) -> Lanczos: ...
    def run_iterations(self, iteration_count: int) -> tuple[list[float], list[float]]: ...
    def combine_basis_vectors(
        self, coefficients: Sequence[Sequence[float]]
    ) -> list[FloatArray]: ...

@type_check_only
class Jackknife(TypedDict):
    vertex_count: float
    low_degree_counts: list[float]
    counts: FloatArray
    statistics: FloatArray
    vertex_variances: FloatArray
    edge_variances: FloatArray
    fourth_moments: FloatArray

def count_vertices_by_graph(context: Context, metadata: LoadMetadata) -> list[int]: ...
def compute_descriptors(
    store: EdgeStore, sizes: Sequence[tuple[int, int]], families: Sequence[str]
) -> dict[str, FloatArray]: ...
def compute_jackknives(store: EdgeStore, sizes: Sequence[tuple[int, int]]) -> list[Jackknife]: ...
def find_component_roots(sources: _UInt32Array, targets: _UInt32Array) -> _UInt32Array: ...
def compute_tfce_scores(
    sources: _UInt32Array, targets: _UInt32Array, heights: FloatArray
) -> FloatArray: ...

# Resampling

@type_check_only
class NormOptions(TypedDict):
    regularized_degrees: FloatArray
    iteration_count: int

# An empty dict (which is falsy) accumulates only the maximum of each resample. Of the three keys,
# the first that is set takes effect.
@type_check_only
class AccumulatorSpec(TypedDict, total=False):
    exceedance_thresholds: _Float32Array
    scores: bool
    histogram: bool

@type_check_only
class VertexScoreOptions(TypedDict):
    scales: _Float32Array
    pattern_variances: _Float32Array
    degree: AccumulatorSpec
    pattern: NotRequired[AccumulatorSpec]
    subgraph: NotRequired[AccumulatorSpec]

@type_check_only
class BlockScoreOptions(TypedDict):
    communities: Communities
    scales: _Float32Array
    accumulator: AccumulatorSpec

@type_check_only
class ComponentOptions(TypedDict):
    # Absent for threshold-free cluster enhancement.
    threshold: NotRequired[float]
    residual_df: float
    min_unexplained: float

@type_check_only
class StatisticsRequest(TypedDict, total=False):
    degree: bool
    norm: NormOptions
    vertices: VertexScoreOptions
    pairs: AccumulatorSpec
    blocks: BlockScoreOptions
    components: ComponentOptions
    one_sided: bool

@type_check_only
class ScoreAccumulator(TypedDict):
    maxima: FloatArray
    scores: _Float32Array
    counts: _UInt64Array

@type_check_only
class ResampledStatistics(TypedDict):
    degree_squares: FloatArray
    degree_diagonal: FloatArray
    norms: FloatArray
    component_maxima: FloatArray
    degree: ScoreAccumulator
    pattern: ScoreAccumulator
    subgraph: ScoreAccumulator
    pairs: ScoreAccumulator
    blocks: ScoreAccumulator

@type_check_only
class RowSums(TypedDict):
    variances: FloatArray
    counts: FloatArray
    kurtoses: FloatArray

@final
class EdgeFeatureMatrix:
    @property
    def entry_count(self) -> int: ...
    def get_row_sums(self) -> RowSums: ...
    def to_remote_proxy(self, row_sums: RowSums) -> EdgeFeatureMatrix: ...
    def compute_entry_keys(self) -> _UInt64Array: ...
    def handle_request(
        self,
        contrasts: _Float32Array,
        contrast_count: int,
        request: bytes,
        input_values: _Float32Array,
    ) -> _UInt32Array: ...
    # On a proxy, `send_request(batch_index, request, input_values)` must return the result of
    # `handle_request` on each shard, and `remote_entry_count` is the total over all shards.
    def compute_statistics(
        self,
        contrasts: _Float32Array,
        contrast_count: int,
        request: StatisticsRequest,
        send_request: Callable[[int, bytes, _Float32Array], list[_UInt32Array]] | None = None,
        remote_entry_count: int = 0,
    ) -> ResampledStatistics: ...

def compute_entry_keys(rows: _UInt32Array, columns: _UInt32Array) -> _UInt64Array: ...
def estimate_resampling_bytes(row_count: int, contrast_count: int) -> int: ...
def find_score_bins(scores: _Float32Array) -> NDArray[np.uintp]: ...

# The edge null

@type_check_only
class PatternCounts(TypedDict):
    classes: list[list[int]]
    counts_in_a: list[list[int]]
    concordant_counts: list[list[int]]
    pair_counts: list[int]

@type_check_only
class HeldOutScore(TypedDict):
    score: float
    variance: float

@type_check_only
class EdgeNullStatistics(TypedDict):
    degree: FloatArray
    spectral: FloatArray

@type_check_only
class OutcomePmfs(TypedDict):
    class_indices: list[int]
    counts_in_a: list[list[int]]
    probabilities: list[float]

@final
class EdgeNull:
    def __new__(cls, view: StoreView, order: Sequence[int], size_a: int, paired: bool) -> Self: ...
    @property
    def view(self) -> StoreView: ...
    def count_patterns(self) -> PatternCounts: ...
    def compute_moments(self, start: int, stop: int, all_fields: bool) -> FloatArray: ...
    def sum_by_exchangeable_count(self, terms: FloatArray) -> FloatArray: ...
    def compute_subgraph_sums(
        self, sums_and_scales: _Float32Array, min_weight: float, row_bitmap: NDArray[np.uint8]
    ) -> FloatArray: ...
    def compute_held_out_scores(
        self, fold: Fold, directions: Sequence[FloatArray]
    ) -> list[HeldOutScore]: ...
    def compute_held_out_cumulants(
        self, fold: Fold, direction: FloatArray, tilts: Sequence[float]
    ) -> list[float]: ...
    def list_varying_entries(self) -> _UInt32Array: ...
    def create_resampler(self, entries: _UInt32Array) -> EdgeResampler: ...

@final
class EdgeResampler:
    def get_variances(self) -> FloatArray: ...
    def compute_probabilities(self, max_outcome_count: int) -> FloatArray | None: ...
    def compute_observed(self, degree: bool, norm: NormOptions | None) -> EdgeNullStatistics: ...
    def enumerate_outcomes(self, degree: bool, norm: NormOptions | None) -> EdgeNullStatistics: ...
    def sample_outcomes(
        self, degree: bool, norm: NormOptions | None, seed: int, first_batch: int, batch_count: int
    ) -> EdgeNullStatistics: ...

def compute_outcome_pmfs(
    graph_count: int, size_a: int, paired: bool, classes: Sequence[Sequence[int]]
) -> OutcomePmfs: ...

# Random graphs

def format_edges(endpoints: IntArray) -> bytes: ...
def sample_graph(
    context: Context,
    vertices: tuple[IntArray, FloatArray],
    blocks: tuple[Sequence[int], FloatArray],
    directed: bool,
    seed: int,
) -> IntArray: ...

# The monitor

type _ArchiveMembers = list[tuple[str, SharedBytes]]

@type_check_only
class VertexRanking(TypedDict):
    labels: list[int | str]
    values: list[float]

@type_check_only
class GraphMeasures(TypedDict):
    edge_count: int
    total_weight: float
    weight_scale: float
    active_vertex_count: int
    familiarity_sum: float | None
    by_relative_degree: VertexRanking
    by_absolute_degree: VertexRanking
    by_novelty: VertexRanking

@final
class PackedLabels: ...

@final
class SharedBytes:
    def __new__(cls, content: bytes) -> SharedBytes: ...
    def __bytes__(self) -> bytes: ...
    def __getnewargs__(self) -> tuple[bytes]: ...

@final
class SnapshotWindow:
    def __new__(
        cls, window: int, weight_totals: list[tuple[float, float]], members: _ArchiveMembers | None
    ) -> SnapshotWindow: ...
    def __getnewargs__(self) -> tuple[int, list[tuple[float, float]], _ArchiveMembers]: ...
    @property
    def vertex_count(self) -> int: ...
    @property
    def weight_totals(self) -> list[tuple[float, float]]: ...
    def to_members(self) -> _ArchiveMembers: ...
    def remove_latest(self) -> SnapshotWindow: ...
    def add_graphs(
        self, store: EdgeStore, labels: PackedLabels, max_edge_counts: list[int]
    ) -> tuple[SnapshotWindow, list[GraphMeasures]]: ...

#: The offsets and bytes of packed strings, and the index of each row's string.
type _TextColumn = tuple[IntArray, NDArray[np.uint8], _UInt32Array]

@final
class EdgeDiff:
    def __new__(cls, store: EdgeStore, old_types: list[int], new_types: list[int]) -> EdgeDiff: ...
    def count_by_type(self) -> _UInt64Array: ...
    def count_by_vertex(self, start: int, stop: int) -> _UInt32Array: ...
    def sample_keys(self, change: int, interval: int) -> _UInt64Array: ...
    def partition_rows(self, change: int, max_keys: list[int]) -> EdgeRows: ...

@final
class EdgeRows:
    def read_partition(self, partition: int) -> _UInt64Array: ...

def merge_edge_rows(
    context: Context, shards: list[_UInt64Array], row_words: int
) -> _UInt64Array: ...
def export_labels(context: Context, metadata: LoadMetadata) -> LabelColumn: ...
def decode_text_column(column: _TextColumn) -> tuple[Label, ...]: ...
def format_csv_rows(context: Context, columns: list[NDArray[Any] | _TextColumn]) -> list[bytes]: ...

@final
class FileLock:
    def __new__(cls, path: str) -> FileLock: ...
    def try_acquire(self) -> bool: ...
    def release(self) -> None: ...

def pack_labels(context: Context, metadata: LoadMetadata) -> PackedLabels: ...
def read_archive(context: Context, path: os.PathLike[str], prefix: str) -> _ArchiveMembers: ...
def score_observations(
    context: Context,
    observations: list[tuple[int, int, list[float | None]]],
    errors: list[list[float | None]],
    weight_scales: list[float],
    window: int,
    history_length: int,
) -> list[tuple[list[float | None], list[float | None]]]: ...
def write_archive(path: os.PathLike[str], members: _ArchiveMembers) -> None: ...
def validate_window_length(text: str) -> None: ...
