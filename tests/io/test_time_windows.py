"""`time=` and `every=`: every log format gives the same windows as pandas."""

import ast
import datetime
import gzip
import io
import json

import netcontrast as nc
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from netcontrast._cli import main

DAILY_OPTIONS = {"time": "sent", "every": "1d"}


def sample_log(row_count, day_count=40):
    """Samples unsorted events that span the Unix epoch and a month end, with one empty week."""
    rng = np.random.default_rng(row_count)
    seconds = rng.integers(day_count * 86400, size=row_count)
    seconds = seconds[seconds // (7 * 86400) != 2]
    source, target = rng.integers(60, size=(2, len(seconds)))
    sent = pd.Timestamp("1969-12-20") + pd.to_timedelta(seconds, "s")
    return pd.DataFrame({"sent": sent, "source": source, "target": target})


EVENT_LOG = sample_log(3000)


def compute_fingerprint(data):
    """Returns a value that in practice differs whenever any graph's edges or weights differ."""
    return data.labels, data.n_edges, data._graphs.inner_products.raw.round(9).tolist()


def split_with_pandas(log, frequency="D", **options):
    periods = log["sent"].dt.to_period(frequency)
    all_periods = pd.period_range(periods.min(), periods.max())
    graphs = [log[periods == period].drop(columns="sent") for period in all_periods]
    return nc.load(graphs, **options), tuple(all_periods.start_time.to_pydatetime())


def save_to_path(path, writer, **options):
    writer(path, **options)
    return path


def write_log_parts(directory):
    for index in range(3):
        EVENT_LOG[index::3].to_csv(directory / f"part-{index}.csv", index=False)
    return directory


LOG_SOURCES = {
    "pandas": lambda directory: EVENT_LOG,
    "seconds": lambda directory: EVENT_LOG.astype({"sent": "datetime64[s]"}),
    "nanoseconds": lambda directory: EVENT_LOG.assign(
        sent=EVENT_LOG["sent"] + pd.Timedelta(999_999_999)
    ),
    "text": lambda directory: EVENT_LOG.astype({"sent": str}),
    "objects": lambda directory: EVENT_LOG.astype({"sent": object}),
    "dates": lambda directory: EVENT_LOG.assign(sent=EVENT_LOG["sent"].dt.date),
    "index": lambda directory: EVENT_LOG.set_index("sent"),
    "pandas on arrow": lambda directory: EVENT_LOG.convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda directory: pl.from_pandas(EVENT_LOG),
    "polars dates": lambda directory: pl.from_pandas(EVENT_LOG).cast({"sent": pl.Date}),
    "polars text": lambda directory: pl.from_pandas(EVENT_LOG).cast({"sent": pl.String}).lazy(),
    "arrow": lambda directory: pa.table(EVENT_LOG),
    "arrow dates": lambda directory: pl.from_pandas(EVENT_LOG).cast({"sent": pl.Date}).to_arrow(),
    "records": lambda directory: EVENT_LOG.to_records(index=False),
    "chunks": lambda directory: iter([EVENT_LOG[:1000], EVENT_LOG[1000:]]),
    "several frames": lambda directory: [EVENT_LOG[:1000], EVENT_LOG[:0], EVENT_LOG[1000:]],
    "parquet": lambda directory: save_to_path(
        directory / "log.parquet", EVENT_LOG.assign(other=1).to_parquet
    ),
    "csv": lambda directory: save_to_path(directory / "log.csv", EVENT_LOG.to_csv),
    "gzip": lambda directory: save_to_path(directory / "log.csv.gz", EVENT_LOG.to_csv, index=False),
    "quoted": lambda directory: save_to_path(
        directory / "log.csv", EVENT_LOG.to_csv, index=False, quoting=1
    ),
    "tabs": lambda directory: save_to_path(
        directory / "log.tsv", EVENT_LOG.iloc[:, [1, 0, 2]].to_csv, sep="\t"
    ),
    "other names": lambda directory: EVENT_LOG.set_axis(["sent", "who", "whom"], axis=1),
    "stream": lambda directory: io.BytesIO(gzip.compress(EVENT_LOG.to_csv(index=False).encode())),
    "directory": write_log_parts,
}


@pytest.fixture(scope="module")
def expected_windows():
    data, times = split_with_pandas(EVENT_LOG)
    assert data.n_edges[0][14:21] == (0,) * 7
    return compute_fingerprint(data), times


@pytest.mark.parametrize("log_format", LOG_SOURCES)
def test_every_log_format_gives_expected_windows(log_format, tmp_path, expected_windows):
    data = nc.load(LOG_SOURCES[log_format](tmp_path), **DAILY_OPTIONS)
    assert (compute_fingerprint(data), data.times) == expected_windows


@pytest.mark.parametrize(
    ("every", "frequency"),
    [
        ("1D", "D"),
        ("24 hours", "D"),
        (datetime.timedelta(hours=1), "h"),
        (np.timedelta64(60, "m"), "h"),
        (pd.Timedelta("1D"), "D"),
        ("1w", "W"),
        ("1mo", "M"),
        (np.timedelta64(3, "M"), "Q"),
        ("y", "Y"),
    ],
)
def test_window_lengths_match_pandas_periods(every, frequency):
    log = EVENT_LOG[EVENT_LOG["sent"] < "1970-01-02"] if frequency == "h" else EVENT_LOG
    data, (expected, times) = nc.load(log, time=0, every=every), split_with_pandas(log, frequency)
    assert (compute_fingerprint(data), data.times) == (compute_fingerprint(expected), times)


@pytest.mark.parametrize(
    "options",
    [
        {"directed": True, "weight": False},
        {"repeats": "sum"},
        {"repeats": "max", "threshold": 3},
        {"repeats": "sum", "density": 0.01},
        {"weight": False, "bipartite": True},
    ],
    ids=str,
)
def test_load_options_apply_to_each_window(options, tmp_path):
    log = EVENT_LOG.assign(
        weight=np.arange(len(EVENT_LOG)) % 7, source="v" + EVENT_LOG["source"].astype(str)
    )
    expected = compute_fingerprint(split_with_pandas(log, **options)[0])
    for source in (log, save_to_path(tmp_path / "log.csv", log.to_csv, index=False)):
        assert compute_fingerprint(nc.load(source, **DAILY_OPTIONS, **options)) == expected


def test_windows_are_independent_of_threads_order_and_memory_limit(tmp_path):
    log = sample_log(700_000)
    expected = compute_fingerprint(split_with_pandas(log, repeats="sum")[0])
    for rows, options in ((log, {"memory_limit": 1}), (log.sort_values("sent"), {"threads": 3})):
        pl.from_pandas(rows).write_csv(tmp_path / "log.csv")
        assert (
            compute_fingerprint(
                nc.load(tmp_path / "log.csv", **DAILY_OPTIONS, repeats="sum", **options)
            )
            == expected
        )


def test_comment_between_rows_is_skipped(write_file, expected_windows):
    lines = EVENT_LOG.to_csv(index=False).splitlines(keepends=True)
    lines.insert(1500, "#1969-12-21,1,2\n")
    data = nc.load(write_file("".join(lines)), **DAILY_OPTIONS)
    assert (compute_fingerprint(data), data.times) == expected_windows


def load_timestamps(write_file, *times, every="1h", **options):
    rows = "".join(f"{index},{index + 1},{time}\n" for index, time in enumerate(times))
    return nc.load(write_file(f"source,target,sent\n{rows}"), time="sent", every=every, **options)


@pytest.mark.parametrize(
    ("time", "start"),
    [
        ("2024-02-29", "2024-02-29T00:00"),
        ("2024/02/29 07:05", "2024-02-29T07:00"),
        ("2024-02-29T23:59:59.999999999", "2024-02-29T23:00"),
        ("1969-12-31 23:59:59.9999999", "1969-12-31T23:00"),
        ("20240229T070500", "2024-02-29T07:00"),
        ("2024-02-29T07:05:00Z", "2024-02-29T07:00Z"),
        ("2024-02-29 07:05:00.25 UTC", "2024-02-29T07:00Z"),
        ("2024-03-01T00:30:00+05:30", "2024-02-29T19:00Z"),
        ("2024-02-29 20:00:00 -0800", "2024-03-01T04:00Z"),
        ("2024-02-29 20:00:00+01", "2024-02-29T19:00Z"),
        ("2024/2/9 7:05", "2024-02-09T07:00"),
        ("2024-2-9", "2024-02-09T00:00"),
        ("2024.02.09 12:05:00 AM", "2024-02-09T00:00"),
        ("2024/02/29 20:00:00 +05:30", "2024-02-29T14:00Z"),
        ("20240229", "2024-02-29T00:00"),
        ("20240229.0", "2024-02-29T00:00"),
        ("20240229 07:05", "2024-02-29T07:00"),
        ("20240229070500", "2024-02-29T07:00"),
        ("9 February 2024", "2024-02-09T00:00"),
        ("09-FEB-2024 19:05", "2024-02-09T19:00"),
        ("09FEB2024:19:05:00", "2024-02-09T19:00"),
        ('"Friday, February 9, 2024 7:05 PM"', "2024-02-09T19:00"),
        ('"Feb 9, 2024, 7:05:10 pm"', "2024-02-09T19:00"),
        ('"Fri, 9 Feb 2024 19:05:00 -0800 (PST)"', "2024-02-10T03:00Z"),
        ('"Fri, 09 Feb 2024 19:05:00 GMT"', "2024-02-09T19:00Z"),
        ("09/Feb/2024:19:05:00 +0100", "2024-02-09T18:00Z"),
        ("Fri Feb  9 19:05:00 2024", "2024-02-09T19:00"),
        ("Fri Feb 09 19:05:00 +0100 2024", "2024-02-09T18:00Z"),
    ],
)
def test_timestamp_formats_are_parsed(write_file, time, start):
    assert load_timestamps(write_file, time).times == (datetime.datetime.fromisoformat(start),)


def list_log_sources(log):
    return log, pl.from_pandas(log), io.BytesIO(log.to_csv(index=False).encode())


@pytest.mark.parametrize("dtype", [int, float, str])
def test_yyyymmdd_dates_give_expected_windows(dtype, expected_windows):
    log = EVENT_LOG.assign(sent=EVENT_LOG["sent"].dt.strftime("%Y%m%d").astype(dtype))
    for source in list_log_sources(log):
        data = nc.load(source, **DAILY_OPTIONS)
        assert (compute_fingerprint(data), data.times) == expected_windows


@pytest.mark.parametrize(
    "time_format",
    ["%d/%m/%Y", "%m/%d/%y %I:%M %p", "%Y-%d-%m", "%d.%m.%Y %H:%M:%S.%f", "%Y%j", "%Y%m%d%H"],
)
def test_time_format_gives_expected_windows(time_format, expected_windows):
    log = EVENT_LOG.assign(sent=EVENT_LOG["sent"].dt.strftime(time_format))
    for source in list_log_sources(log):
        data = nc.load(source, **DAILY_OPTIONS, time_format=time_format)
        assert (compute_fingerprint(data), data.times) == expected_windows


@pytest.mark.parametrize(
    ("time", "time_format"),
    [
        ("1/2/2024 07:00Z", "%d/%m/%Y %H:%M%z"),
        ("1/2/2024 07:00 +02:00", "%d/%m/%Y %H:%M %z"),
        ("2024-03", "%Y-%m"),
        ("2024", "%Y"),
    ],
)
def test_time_format_matches_python(write_file, time, time_format):
    data = load_timestamps(write_file, time, "NA", time_format=time_format, missing="drop")
    assert data.times == (datetime.datetime.strptime(time, time_format),)


@pytest.mark.parametrize("time", ["01/13/2024", "01/02/24", "01/02/2024 10:00", "2024-01-02"])
def test_time_format_mismatch_is_rejected(write_file, time):
    with pytest.raises(nc.InputError, match=f"line 2.*{time}.*does not match time_format"):
        load_timestamps(write_file, time, time_format="%d/%m/%Y")


@pytest.mark.parametrize(
    "times",
    [
        ("01/02/2024", "02/02/2024"),
        ("1/30/24 11:05 PM", "1/31/24 1:05 AM"),
        ("30.01.2024 23:05:00", "31.01.2024 01:05:00"),
        ("30-01-2024 23:05:00.25 +0000", "31-01-2024 01:05:00 +0000"),
        ("30-Jan-24", "31-Jan-24"),
        *((1_700_000_000 * ticks, 1_700_086_400 * ticks) for ticks in (1, 10**3, 10**9)),
    ],
)
def test_first_hint_for_ambiguous_time_gives_daily_windows(write_file, times):
    with pytest.raises(nc.InputError) as error:
        load_timestamps(write_file, *times, every="1d")
    name, value, _ = error.value.remedies[0]
    options = {"every": "1d", name: ast.literal_eval(value)}
    assert load_timestamps(write_file, *times, **options).n_edges == ((1, 1),)


def test_unix_seconds_are_dates_with_time_format(write_file):
    with pytest.raises(nc.InputError, match="time_format='%s'"):
        load_timestamps(write_file, 1_700_000_000, every="1mo")
    data = nc.load(np.array([[1, 2, 1_700_000_000]]), time=2, every="1mo", time_format="%s")
    assert data.times == (datetime.datetime(2023, 11, 1, tzinfo=datetime.UTC),)


@pytest.mark.parametrize(
    ("header", "row", "time"),
    [("", "{day} {clock} {edge}", 0), ("from to day clock\n", "{edge} {day} {clock}", "day")],
)
def test_time_of_day_in_another_column_is_not_ignored(write_file, header, row, time):
    fields = [("a b", "03:10"), ("b c", "09:10"), ("c a", "15:10")]
    text = header + "".join(
        row.format(edge=edge, day="2024-02-09", clock=clock) + "\n" for edge, clock in fields
    )
    with pytest.raises(nc.InputError, match=r"03:10.*join"):
        nc.load(write_file(text), time=time, every="6h")
    assert nc.load(write_file(text), time=time, every="1d").labels == ("a", "b", "c")
    joined_path = write_file(text.replace("-09 ", "-09T").replace(" clock", ""))
    assert nc.load(joined_path, time=time, every="6h").n_edges == ((1, 1, 1),)


def test_scan_command_accepts_time_format(tmp_path, capsys):
    path = save_to_path(tmp_path / "log.csv", EVENT_LOG.to_csv, date_format="%d/%m/%Y")
    arguments = ["scan", str(path), "--time", "sent", "--every", "1d"]
    assert main(arguments) == 2
    assert "--time-format %d/%m/%Y" in capsys.readouterr().err
    assert main([*arguments, "--time-format", "%d/%m/%Y"]) == 0


def test_zoned_timestamps_are_windowed_in_utc(tmp_path, expected_windows):
    log = EVENT_LOG.assign(
        sent=EVENT_LOG["sent"].dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    )
    times = tuple(time.replace(tzinfo=datetime.UTC) for time in expected_windows[1])
    csv_path = save_to_path(tmp_path / "log.csv", log.to_csv, index=False)
    for source in (log, log.astype(object), pl.from_pandas(log), pa.table(log), csv_path):
        data = nc.load(source, **DAILY_OPTIONS)
        assert (compute_fingerprint(data), data.times) == (expected_windows[0], times)


@pytest.mark.parametrize(
    ("times", "every", "starts", "edge_counts"),
    [
        ((25, -1, 0, 9), 10, (-10, 0, 10, 20), (1, 2, 0, 1)),
        ((0.3, 0.29, 0.5), 0.1, (0.2, 0.3, 0.4, 0.5), (1, 1, 0, 1)),
        ((1.5, 3), "2", (0, 2), (1, 1)),
        ((2**62 - 1, 2**62), 2**40, (2**62 - 2**40, 2**62), (1, 1)),
    ],
)
def test_numeric_timestamps_are_windowed(write_file, times, every, starts, edge_counts):
    rows = [(index, index + 1, time) for index, time in enumerate(times)]
    in_memory_data = (nc.load(source, time=2, every=every) for source in (rows, np.array(rows)))
    for data in (load_timestamps(write_file, *times, every=every), *in_memory_data):
        assert (data.times, data.n_edges) == (starts, (edge_counts,))


@pytest.mark.parametrize(
    ("times", "every", "message", "kind"),
    [
        (["2024-01-02", "01/02/2024"], "1d", "line 3.*day or the month", "ambiguous"),
        (["1.2.24 10:00"], "1d", "day or the month", "ambiguous"),
        (["2024-01-02 10:00", "2024-01-02 10:00Z"], "1d", "offset", "ambiguous"),
        ([1700000000], "1d", "bare number.*every=86400", "ambiguous"),
        (["2024-01-02"], 1, "every='1d'", "invalid"),
        (["2023-02-29"], "1d", "no date", "invalid"),
        (["01/02/03"], "1d", "%d/%m/%y.*%m/%d/%y.*%y/%m/%d", "ambiguous"),
        (["9 Feb 2024 19:05 CST"], "1d", "no date.*time_format=", "invalid"),
        (["May 2024 or so"], "1d", "no date", "invalid"),
        ([20240131, 20240132], "1d", "line 3.*bare number", "ambiguous"),
        (["2024-01-02", ""], "1d", "missing='drop'", "missing"),
        (["2024-01-02", "1970-01-01"], "1d", "1970-01-01.* to 2024-01-02", "limit"),
        (["0000-01-01"], "1d", "years", "limit"),
        ([1e300], 1, "out of range for the window length", "limit"),
        ([], "1d", "no row", "invalid"),
        (["2024-01-02"], "1M", "months", "ambiguous"),
        *(
            ([1], length, "length", "invalid")
            for length in (0, -1, "0d", "1 fortnight", True, "9" * 30 + "d")
        ),
    ],
)
def test_invalid_timestamps_and_lengths_are_rejected(write_file, times, every, message, kind):
    with pytest.raises(nc.InputError, match=message) as error:
        load_timestamps(write_file, *times, every=every)
    assert error.value.kind == kind


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (EVENT_LOG, {"time": "sent"}, "every="),
        (EVENT_LOG, {"every": "1d"}, "time="),
        (EVENT_LOG, {"time_format": "%Y"}, "time_format='%Y' requires a time column"),
        (EVENT_LOG, {**DAILY_OPTIONS, "time_format": "dd/mm"}, "must be a strptime format"),
        (EVENT_LOG, {"time": "when", "every": "1d"}, "no column is named"),
        (EVENT_LOG, {"time": "source", "every": 1}, "must differ from the endpoint"),
        (nx.path_graph(3), DAILY_OPTIONS, "requires an edge list with a time column"),
        (EVENT_LOG, {**DAILY_OPTIONS, "vertices": "shared"}, "shared"),
    ],
)
def test_incompatible_options_are_rejected(log, options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.load(log, **options)


def test_rows_with_missing_time_can_be_dropped(tmp_path):
    log = EVENT_LOG.assign(sent=EVENT_LOG["sent"].where(EVENT_LOG.index % 10 > 0))
    csv_path = save_to_path(tmp_path / "log.csv", log.to_csv, index=False, na_rep="NA")
    for source in (log, pl.from_pandas(log), csv_path):
        with pytest.raises(nc.InputError, match="missing"):
            nc.load(source, **DAILY_OPTIONS)
        data = nc.load(source, **DAILY_OPTIONS, missing="drop")
        assert compute_fingerprint(data) == compute_fingerprint(split_with_pandas(log.dropna())[0])
        assert sum(data.report.missing_rows[0]) == log["sent"].isna().sum()


def test_each_group_may_be_log():
    early, late = (
        EVENT_LOG[EVENT_LOG["sent"] < "1969-12-26"],
        EVENT_LOG[EVENT_LOG["sent"] >= "1970-01-24"],
    )
    data = nc.load(early, late, **DAILY_OPTIONS)
    assert data.n_edges == (
        *nc.load(early, **DAILY_OPTIONS).n_edges,
        *nc.load(late, **DAILY_OPTIONS).n_edges,
    )
    assert len(data.times) == 6 + 5
    assert not nc.compare(data).reject


def test_scan_command_reads_log(tmp_path, capsys):
    path = save_to_path(tmp_path / "log.csv", EVENT_LOG.to_csv, index=False)
    flags = ["--time", "sent", "--every", "1d", "--window", "12", "--plot", tmp_path / "scan.svg"]
    assert main(["scan", *map(str, [path, *flags]), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["alarms"][0]["time"] == "1970-01-03"
    assert main(["scan", str(path), "--time", "sent", "--every", "7"]) == 2
    assert "--every 1d" in capsys.readouterr().err


def test_headerless_contact_log_is_windowed(data_directory):
    path = data_directory / "workplace" / "workplace_InVS15_tij.dat.gz"
    rows = np.loadtxt(path, int)
    days = [np.sort(rows[rows[:, 0] // 86400 == day, 1:]) for day in range(12)]
    edge_counts = tuple(len(np.unique(day, axis=0)) for day in days)
    assert nc.load(path, time=0, every=86400).n_edges == (edge_counts,)
