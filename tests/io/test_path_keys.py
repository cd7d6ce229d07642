"""Matching the rows of a table to files: by key, by path template and by position."""

from pathlib import Path

import netcontrast as nc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest

NUMBERS = range(1, 13)
#: Each layout is the path and the key columns of 12 graphs.
LAYOUTS = {
    "prefixed": [(f"sub-{n}.txt", {"participant_id": f"sub-{n}"}) for n in NUMBERS],
    "number": [(f"run1/{n}.txt", {"subject": n}) for n in NUMBERS],
    "padded": [
        (f"{'UM_1' if n % 2 else 'NYU'}_00502{n:02}.txt", {"code": 50200 + n}) for n in NUMBERS
    ],
    "decimal": [(f"m4.{n}.txt", {"animal": f"4.{n}"}) for n in NUMBERS],
    "zeros": [(f"{n:02}.txt", {"id": f"{n:02}"}) for n in range(1, 7)]
    + [(f"{n}.txt", {"id": str(n)}) for n in range(1, 7)],
    "directory": [(f"{'ab'[n % 2] * n}/graph.txt", {"name": "AB"[n % 2] * n}) for n in NUMBERS],
    "date": [(f"2026-01-{n:02}.txt", {"day": pd.Timestamp(2026, 1, n)}) for n in NUMBERS],
    "sessions": [
        (f"sub-{n // 3 + 1}_ses-{n % 3 + 1}.txt", {"session": n % 3 + 1, "subject": n // 3 + 1})
        for n in range(12)
    ],
    "groups": [
        (f"{group}/mouse{n}.txt", {"strain": group, "mouse": n})
        for group in ("wild", "mutant")
        for n in range(1, 7)
    ],
}


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_stars(paths):
    """Write a star with k edges to the k-th path."""
    for edge_count, path in enumerate(map(Path, paths), 1):
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"0 {leaf + 1}\n" for leaf in range(edge_count)))
    return list(paths)


def write_csv(frame):
    frame.to_csv("table.csv", index=False)
    return "table.csv"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, write_csv])
def test_result_does_not_depend_on_row_order(layout, convert):
    rng = np.random.default_rng(0)
    paths, keys = zip(*LAYOUTS[layout], strict=True)
    frame = pd.DataFrame(keys).assign(
        edge_count=NUMBERS, sex=[1, 2] * 6, rank=rng.permutation(NUMBERS), arm=list("xxy" * 4)
    )
    paths, results = sorted(write_stars(paths)), set()
    for _ in range(4):
        data = nc.load(paths, table=convert(frame.iloc[rng.permutation(12)]))
        assert tuple(data.table["edge_count"]) == data.n_edges[0]
        results.add(str(nc.compare(data, by="arm", subjects=False, n_resamples=19, rng=0)))
    assert len(results) == 1


def test_loaded_graphs_are_joined_by_key():
    data = nc.load(write_stars(["ann.txt", "bob.txt"]))
    joined = nc.load(data, table={"name": ["bob", "ann"], "age": [2, 1]})
    assert joined.table["age"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "table",
    [
        {"subject": ["s1", "s2", "s3", "s5"]},
        {"subject": ["s1", "s1", "s2", "s3"]},
        {"group": ["ill", "well", "ill", "well"]},
        {"rank": [2, 1, 4, 3]},
    ],
)
def test_mismatch_is_rejected_and_advice_works(table):
    paths = write_stars(["ill/s1.txt", "ill/s2.txt", "well/s3.txt", "well/s4.txt"])
    with pytest.raises(nc.InputError, match=f"column '{next(iter(table))}'.*file name"):
        nc.load(paths, table=table)
    data = nc.load(paths, table=table | {"file": [Path(path).name for path in paths]})
    assert {name: data.table[name].tolist() for name in table} == table


def test_table_without_key_is_matched_by_position():
    table = {
        "subject": [1 + index // 2 for index in range(12)],
        "age": [3, 5, 4, 9, 8, 7, 11, 12, 10, 6, 3, 2],
        "sex": [1, 2] * 6,
    }
    data = nc.load(write_stars([f"batch1/scan-{n}.txt" for n in NUMBERS]), table=table)
    assert {name: column.tolist() for name, column in data.table.items()} == table


@pytest.mark.parametrize(
    "design", [{"by": [0, 0, 1, 1]}, {"by": "arm", "covariates": {"x": [1, 2, 4, 3]}}]
)
def test_sequence_is_ambiguous_after_rows_are_reordered(design):
    paths = write_stars([f"s{n}.txt" for n in range(4)])
    table = {"id": ["s1", "s0", "s3", "s2"], "arm": [0, 0, 1, 1]}
    with pytest.raises(nc.InputError, match="order of the files"):
        nc.compare(paths, table=table, **design)


def test_lazy_table_and_stream_are_read_once():
    write_stars(["a.txt", "b.txt"])
    frame, batches = pl.DataFrame({"id": ["b", "a"]}), []
    lazy_frame = frame.lazy().map_batches(lambda batch: batches.append(batch) or batch)
    for table in (lazy_frame, pyarrow.table(frame).to_reader()):
        assert nc.load("{id}.txt", table=table).n_edges == ((2, 1),)
    assert len(batches) == 1


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("scans/{id}.txt", "../other"),
        ("scans/{id}/other.txt", ".."),
        ("scans/{id}.txt", "x/../../other"),
        ("scans/{id}.txt", "..\\other"),
        ("{id}.txt", "{directory}/other"),
        ("{id}.txt", "file://{directory}/other"),
    ],
)
def test_value_cannot_leave_template_directory(tmp_path, template, value):
    write_stars(["other.txt", "scans/own.txt"])
    with pytest.raises(nc.InputError, match="template's directory"):
        nc.load(template, table={"id": [value.format(directory=tmp_path)]})


def test_template_accepts_subdirectories_and_complete_paths(tmp_path):
    write_stars(["scans/own.txt"])
    assert nc.load("scans/../{id}.txt", table={"id": ["scans/own"]}).n_edges == ((1,),)
    assert nc.load("{path}", table={"path": [tmp_path / "scans/own.txt"]}).n_edges == ((1,),)


@pytest.mark.parametrize(
    "days",
    [
        sorted(NUMBERS, key=str),
        [10, 11, 12, *range(1, 10)],
        [7, 3, 12, 1, 9, 4, 11, 2, 8, 5, 10, 6],
    ],
)
def test_series_in_glob_order_is_rejected(days):
    paths = write_stars([f"days/day{day}.txt" for day in days])
    for graphs in (paths, nc.load(paths)):
        with pytest.raises(nc.InputError, match="time order"):
            nc.scan(graphs, window=4)
    assert len(nc.scan("days", folders="graphs", window=4).checks) == 12
    assert len(nc.scan("days/day{day}.txt", table={"day": days}, window=4).checks) == 12


@pytest.mark.parametrize("numbers", [NUMBERS, NUMBERS[::-1], [22, 23, 0, 1, 2, 3]])
def test_series_in_deliberate_order_is_accepted(numbers):
    paths = write_stars([f"log.{number}" for number in numbers])
    assert len(nc.scan(paths, window=4).checks) == len(paths)
