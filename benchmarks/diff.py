"""`diff` against Polars and DuckDB, and under a memory limit. Requires 8 GB of disk."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import netcontrast as nc
import numpy as np
import polars as pl
import pyarrow.parquet

from .common import (
    format_duration,
    measure_in_subprocess,
    measure_time,
    print_row,
    print_table_header,
)

EDGE_COUNT, VERTEX_COUNT = 10_000_000, 1_000_000
LARGE_EDGE_COUNT, LARGE_VERTEX_COUNT = 200_000_000, 5_000_000
#: The variant of the table, and the file format.
CASES = [
    ("integer ids", "csv"),
    ("integer ids", "parquet"),
    ("weighted", "parquet"),
    ("20 edge types", "parquet"),
    ("text ids", "csv"),
]

#: The numbers of removed, added, changed and common edges.
type Counts = tuple[int, ...]


def sample_builds(
    edge_count: int, vertex_count: int, changed_fraction: float, rng: np.random.Generator
) -> Iterator[pl.DataFrame]:
    """Yield an old and a new table, in different row orders and with no self-loops."""
    sources, offsets = rng.integers([[0], [1]], vertex_count, (2, edge_count))
    for _ in range(2):
        order = rng.permutation(edge_count)
        yield pl.DataFrame(
            {"source": sources[order], "target": ((sources + offsets) % vertex_count)[order]}
        )
        changed_count = int(changed_fraction * edge_count)
        offsets[:changed_count] = rng.integers(1, vertex_count, changed_count)


def get_paths(directory: Path, variant: str, suffix: str) -> list[Path]:
    return [directory / f"{variant} {side}.{suffix}" for side in ("old", "new")]


def write_inputs(directory: Path) -> None:
    frames = sample_builds(EDGE_COUNT, VERTEX_COUNT, 0.01, np.random.default_rng(0))
    for side, frame in enumerate(frames):
        edge_hash = pl.col("source") * 7 + pl.col("target")
        variants = {
            "integer ids": [],
            "weighted": [
                (edge_hash % (1000 + side * (edge_hash % 101 == 0)) / 8 + 1).alias("weight")
            ],
            "20 edge types": [pl.format("type{}", edge_hash % 20).alias("kind")],
            "text ids": [pl.format("user_{}", name).alias(name) for name in frame.columns],
        }
        for variant, suffix in CASES:
            table, path = (
                frame.with_columns(variants[variant]),
                get_paths(directory, variant, suffix)[side],
            )
            if suffix == "csv":
                table.write_csv(path)
            else:
                table.write_parquet(path, compression="snappy")


def scan_keys(path: Path) -> pl.LazyFrame:
    """Pack each edge into one integer, which is faster than a key of several columns."""
    frame = pl.scan_csv(path) if path.suffix == ".csv" else pl.scan_parquet(path)
    schema, key = frame.collect_schema(), pl.lit(0, pl.Int64)
    weight = pl.col("weight") if "weight" in schema else pl.lit(True)
    if schema["source"] == pl.String:
        # Encoding a million labels as categories is three times slower than grouping by text.
        return frame.select("source", "target", weight=weight)
    for name in (name for name in schema if name != "weight"):
        column = pl.col(name)
        column = column.cast(pl.Categorical).to_physical() if schema[name] == pl.String else column
        key = key * 2**20 + column.cast(pl.Int64)
    return frame.select(key=key, weight=weight)


def diff_with_polars_sort(paths: list[Path]) -> Counts:
    """Sort the keys with the side as the lowest bit, and compare neighbours. Ignores weights."""
    frames = [scan_keys(path).select(pl.col("key") * 2 + side) for side, path in enumerate(paths)]
    keys = pl.concat(frames).collect(engine="streaming").sort("key")
    step, is_new = pl.col("key").diff().fill_null(2), (pl.col("key") & 1) == 1
    old_count, new_count, common_count = keys.select(
        old=((step > 0) & ~is_new).sum(),
        new=((step > 0) & is_new).sum(),
        common=((step == 1) & is_new).sum(),
    ).row(0)
    return old_count - common_count, new_count - common_count, 0, common_count


def diff_with_polars_grouping(paths: list[Path]) -> Counts:
    frames = [
        scan_keys(path).rename({"weight": name})
        for name, path in zip(("old", "new"), paths, strict=True)
    ]
    edges = pl.concat(frames, how="diagonal").group_by(pl.exclude("old", "new")).max()
    old, new = pl.col("old"), pl.col("new")
    counts = edges.select(
        removed=new.null_count(),
        added=old.null_count(),
        changed=(old != new).sum(),
        common=(old == new).count(),
    )
    return counts.collect(engine="streaming").row(0)


def diff_with_duckdb(paths: list[Path]) -> Counts:
    relation = duckdb.sql(f"from '{paths[0]}'")
    keys = "source, target" if relation.types[0] == "VARCHAR" else "source << 32 | target"
    keys += ", kind" * ("kind" in relation.columns)
    weight = "weight" if "weight" in relation.columns else "true"
    query = f"""
        select count(*) - count(new), count(*) - count(old), count_if(old != new), count(old = new)
        from (select max(old) as old, max(new) as new from (
            select *, {weight} as old, null as new from '{paths[0]}'
            union all select *, null, {weight} from '{paths[1]}'
        ) group by {keys})"""
    return duckdb.sql(query).fetchall()[0]


def diff_with_netcontrast(paths: list[Path], edge_type: str | None) -> Counts:
    result = nc.diff(*paths, edge_type, directed=True)
    return result.n_removed, result.n_added, result.n_changed, result.n_common


def benchmark_case(directory: Path, variant: str, suffix: str) -> None:
    paths, edge_type = get_paths(directory, variant, suffix), "kind" if "types" in variant else None
    seconds, expected = measure_time(lambda: diff_with_netcontrast(paths, edge_type))
    baselines: list[Callable[[list[Path]], Counts]] = [
        diff_with_polars_grouping if variant in ("weighted", "text ids") else diff_with_polars_sort,
        diff_with_duckdb,
    ]
    baseline_seconds = []
    for baseline in baselines:
        elapsed, counts = measure_time(functools.partial(baseline, paths))
        assert counts == expected, (baseline.__name__, counts, expected)
        baseline_seconds.append(elapsed)
    times = map(format_duration, (seconds, *baseline_seconds))
    print_row(f"{variant}, {suffix}", *times, f"{min(baseline_seconds) / seconds:.1f}x")


def write_large_inputs(directory: Path) -> None:
    rng, schema = np.random.default_rng(0), pyarrow.schema({"source": "int32", "target": "int32"})
    paths = get_paths(directory, "large", "parquet")
    writers = [pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=False) for path in paths]
    for _ in range(LARGE_EDGE_COUNT // 200_000):
        frames = sample_builds(200_000, LARGE_VERTEX_COUNT, 0.25, rng)
        for writer, frame in zip(writers, frames, strict=True):
            writer.write_table(frame.to_arrow().cast(schema))
    for writer in writers:
        writer.close()


def benchmark_memory_limit(directory: Path) -> None:
    """Time each step in one process. The peak memory covers all of them."""
    paths = list(map(str, get_paths(directory, "large", "parquet")))
    setup = """
import logging, netcontrast as nc
logging.basicConfig(level=logging.INFO, format="%(message)s")
def run_steps(paths, output_path):
    result = nc.diff(*paths, directed=True, memory_limit=1 << 30)
    result.table("vertices", 10)
    result.write_table("added", output_path)
    return result.n_old, result.n_new, result.n_added
"""
    output_path = str(directory / "added.parquet")
    seconds, peak_mb, counts = measure_in_subprocess(setup, f"run_steps({paths}, {output_path!r})")
    row_count = pyarrow.parquet.read_metadata(output_path).num_rows
    print_row(counts, f"{row_count:,}", format_duration(seconds), f"{peak_mb / 1.048576:.0f} MiB")


def main(directory: Path) -> None:
    write_inputs(directory)
    title = "Counts for two simulated directed graphs of 10M edges each, of which 1% differ"
    print_table_header(title, "input", "netcontrast", "Polars", "DuckDB", "ratio")
    for case in CASES:
        benchmark_case(directory, *case)
    write_large_inputs(directory)
    title = "Counts, top vertices and the table of added edges, under a limit of 1 GiB"
    print_table_header(title, "old, new and added edges", "rows written", "time", "peak")
    benchmark_memory_limit(directory)
