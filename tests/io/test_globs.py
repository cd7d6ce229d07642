"""Glob patterns, and rows of the table of graphs that have no file."""

import pathlib

import fsspec
import netcontrast as nc
import pytest


@pytest.fixture
def write_files(tmp_path, monkeypatch):
    """A function that writes a path graph of k edges to the k-th of its relative paths."""
    monkeypatch.chdir(tmp_path)

    def write_files(*paths):
        for count, path in enumerate(paths, 1):
            with fsspec.open(path, "w") as file:
                file.write("source,target\n" + "".join(f"{i},{i + 1}\n" for i in range(count)))

    return write_files


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("a/sub-*.csv", (2, 1)),
        ("a/sub-?.csv", (2,)),
        ("[ab]/*.csv", (2, 1, 3)),
        ("**/sub-*.csv", (2, 1, 3, 4)),
        ("b/**", (3, 4)),
        ("c/part-*", (6,)),
        ("x[1].csv", (7,)),
    ],
)
def test_matches_are_graphs_in_natural_order_or_parts(pattern, expected, write_files):
    write_files(
        *("a/sub-10.csv", "a/sub-2.csv", "b/sub-3.csv", "b/x/sub-4.csv"),
        *("c/part-0.csv", "c/part-1.csv", "x[1].csv", "a/.sub-5.csv"),
    )
    assert (
        nc.load(pattern).n_edges == nc.load(pathlib.Path(pattern).absolute()).n_edges == (expected,)
    )


def test_trailing_separator_matches_only_directories(write_files):
    write_files("notes.csv", "a/part-0.csv", "a/part-1.csv", "b/part-0.csv")
    assert nc.load("*/").n_edges == ((3, 4),)


def test_folders_overrides_the_file_names(write_files):
    write_files("a/part-0.csv", "b/part-0.csv")
    with pytest.raises(nc.InputError, match="folders"):
        nc.load("*/part-*.csv")
    assert nc.load("*/part-*.csv", folders="graphs").n_edges == ((1, 2),)
    assert nc.load("*/part-*.csv", folders="parts").n_edges == ((2,),)
    with pytest.raises(FileNotFoundError, match="matches"):
        nc.load("*.csv")


def test_pattern_in_a_url(write_files):
    write_files("memory://globs/a/1.csv", "memory://globs/b/2.csv")
    assert nc.load("memory://globs/*/*.csv").n_edges == ((1, 2),)


def test_url_in_a_path_object_is_read_and_redacted(write_files):
    write_files("memory://user:secret@host/edges.csv")
    data = nc.load(pathlib.Path("memory://user:secret@host/edges.csv"))
    assert data.report.sources == (("memory://***@host/edges.csv",),)
    absent = pathlib.Path("memory://user:secret@host/{id}.csv")
    for source, table in (absent, {"id": [1]}), (absent.parent / "x", None), ([(0, 1)], absent):
        with pytest.raises((OSError, nc.InputError)) as error:
            nc.load(source, table=table)
        assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("source", "expected"),
    [("sub-{subject}.csv", ("sub-02.csv",)), ("sub-*.csv", ("subject=02",))],
)
def test_rows_without_a_file_are_dropped_on_request(source, expected, write_files):
    write_files("sub-01.csv", "sub-03.csv")
    table = {"subject": ["01", "02", "03"], "age": [10, 20, 30]}
    with pytest.raises(nc.InputError, match='missing="drop"'):
        nc.load(source, table=table)
    data = nc.load(source, table=table, missing="drop")
    assert (data.table["age"].tolist(), data.report.missing_files) == ([10, 30], expected)
