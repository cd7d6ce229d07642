"""Equal values give equal graphs, whatever their dtype, byte order or container."""

import datetime

import netcontrast as nc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

PATH_EDGES = pd.DataFrame({"source": range(10), "target": range(1, 11)})
CYCLE = np.roll(np.eye(8), 1, axis=0) + np.roll(np.eye(8), -1, axis=0)
CONVERTERS = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas]


def count_edges(graph, **options):
    return nc.load([graph], **options).n_edges[0][0]


@pytest.mark.parametrize("convert", CONVERTERS)
@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_duration_weights_are_seconds(convert, unit):
    durations = pd.to_timedelta(np.arange(1, 11), unit="s").as_unit(unit)
    assert count_edges(convert(PATH_EDGES.assign(weight=durations)), threshold=7) == 4


def test_date_weights_are_rejected():
    with pytest.raises(nc.InputError, match="got dates"):
        count_edges(PATH_EDGES.assign(weight=pd.date_range("2026-01-01", periods=10)))


@pytest.mark.parametrize(
    "dtype", ["float32", "Float32", "float32[pyarrow]", "Sparse[float32]", "category"]
)
def test_float32_column_reaches_its_threshold(dtype):
    weights = pd.Series(np.float32([0.7] * 6 + [0.6] * 4)).astype(dtype)
    assert count_edges(PATH_EDGES.assign(weight=weights), threshold=0.7) == 6


@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f2", ">f8"])
def test_matrix_reaches_its_threshold_in_any_byte_order(dtype):
    assert count_edges((0.9 * CYCLE).astype(dtype), threshold=0.9) == 8


def test_arrow_schema_overrides_pandas_column_order():
    table = pa.Table.from_pandas(PATH_EDGES.set_axis(["x", "y"], axis=1)).select(["y", "x"])
    assert nc.operator_norm(table, PATH_EDGES.to_numpy()[:, ::-1], directed=True) == 0


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Binary])
def test_arrow_view_types_with_a_missing_label(dtype):
    frame = pl.DataFrame({"source": ["a", None, "c"], "target": ["b", "c", "d"]}).cast(dtype)
    assert count_edges(pa.table(frame), missing="drop") == 2


def test_appended_npy_array_is_rejected(tmp_path):
    with (tmp_path / "two.npy").open("wb") as file:
        np.save(file, CYCLE)
        np.save(file, CYCLE)
    with pytest.raises(nc.InputError, match="must contain one array"):
        nc.load(tmp_path / "two.npy")


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_npy_field_names_in_utf8(tmp_path):
    records = PATH_EDGES.set_axis(["起点", "é"], axis=1).to_records(index=False)
    np.save(tmp_path / "edges.npy", records)
    assert count_edges(tmp_path / "edges.npy", columns=("起点", "é")) == 10


@pytest.mark.parametrize("week_count", [1, 2])
def test_numpy_weeks_match_text_weeks(week_count):
    log = PATH_EDGES.assign(time=datetime.datetime(2026, 3, 4))
    times = nc.load(log, time="time", every=np.timedelta64(week_count, "W")).times
    assert times == nc.load(log, time="time", every=f"{week_count}w").times
    assert times[0].weekday() == 0
