"""The times of a monitor's graphs: retry keys and seasonal phases."""

import datetime
import zoneinfo

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
from netcontrast._monitor.phases import assign_phases

from tests.support.monitor_series import sample_stationary_series

MONDAY = datetime.datetime(2026, 2, 2)


def make_dates(count, **step):
    return [MONDAY + index * datetime.timedelta(**step) for index in range(count)]


def assert_same_partition(phases, expected):
    assert len(set(phases)) == len(set(expected)) == len(set(zip(phases, expected, strict=True)))


HOURS = make_dates(24 * 7 * 7, hours=1)
#: For each schedule: its dates, and the number of graphs per cycle.
SCHEDULES = {
    "daily": (make_dates(56, days=1), 7),
    "every third day": (make_dates(56, days=3), 4),
    "hourly by day": (HOURS[:192], 24),
    "hourly by week": (HOURS, 168),
    "quarter-hourly": (make_dates(700, minutes=15), 96),
    "weekly": (make_dates(300, weeks=1), 52),
    "fortnightly": (make_dates(56, weeks=2), 2),
    "weekdays": ([date for date in make_dates(77, days=1) if date.weekday() < 5], 5),
    "three days a week": (
        [date for date in make_dates(126, days=1) if date.weekday() in (0, 2, 4)],
        3,
    ),
    "office hours": ([date for date in HOURS if date.weekday() < 5 and 9 <= date.hour < 17], 40),
    "twice a day": ([date for date in HOURS[:700] if date.hour in (9, 17)], 2),
    "month starts": (list(pd.date_range("2018", periods=96, freq="MS").to_pydatetime()), 12),
    "quarter ends": (list(pd.date_range("2010", periods=56, freq="QE").to_pydatetime()), 4),
}


@pytest.mark.parametrize("skipped_fraction", [0, 0.03, 0.15])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_phase_is_independent_of_skipped_and_late_dates(schedule, skipped_fraction):
    (dates, season), rng = SCHEDULES[schedule], np.random.default_rng(0)
    indices = np.flatnonzero(rng.random(len(dates)) >= skipped_fraction).tolist()
    indices.append(indices.pop(-5))
    phases = assign_phases([dates[index] for index in indices], season)
    assert_same_partition(phases, [index % season for index in indices])


@pytest.mark.parametrize(
    "convert_date",
    [
        lambda date: date + datetime.timedelta(minutes=date.toordinal() * 7919 % 600),
        lambda date: date.replace(tzinfo=zoneinfo.ZoneInfo("America/New_York")),
        lambda date: f"{date:%Y-%m-%d}",
        lambda date: f"{date:%Y/%m/%d}",
        lambda date: f"{date:%Y-%m-%dT%H:%M}Z",
        lambda date: f"{date:%Y%m%d}",
        lambda date: int(f"{date:%Y%m%d}"),
    ],
)
def test_phase_is_the_weekday_for_any_spelling(convert_date):
    dates = [date for date in make_dates(56, days=1) if date.day != 11 and date.weekday() != 6]
    phases = assign_phases(list(map(convert_date, dates)), 7)
    assert_same_partition(phases, [date.weekday() for date in dates])


def test_other_times_are_counted():
    offsets = np.random.default_rng(0).exponential(10**5, 56).cumsum()
    irregular_dates = [MONDAY + datetime.timedelta(seconds=offset) for offset in offsets]
    for times in (irregular_dates, [1, 2, 5, 9] * 14, ["build-7", *make_dates(55, days=2)]):
        assert assign_phases(times, 7) == [index % 7 for index in range(56)]


def test_outage_after_skipped_dates_is_the_only_alarm(tmp_path):
    dates, alarms = make_dates(70, days=1), []
    graphs = sample_stationary_series(70)
    for index in [0, 1, *range(3, 40), *range(44, 60), 41, *range(60, 70)]:
        is_sparse = dates[index].weekday() > 4 or index == 50
        with nc.Monitor.locked(tmp_path / "state", season=7) as monitor:
            check = monitor.update(graphs[index][:: 12 if is_sparse else 1], f"{dates[index]:%F}")
        alarms += [index] * check.alarm
    assert alarms == [50]


def test_first_graph_of_a_phase_is_not_scored():
    monitor = nc.Monitor(season=7)
    for date in SCHEDULES["weekdays"][0][:30]:
        monitor.update([(1, 2)], date)
    check = monitor.update([], date + datetime.timedelta(1))
    assert (check.ready, check.alarm) == (False, False)
    assert "no earlier graph has this seasonal phase" in check.reason


@pytest.mark.parametrize(
    "keys",
    [
        ("1_23", "12_3"),
        ("7", "007"),
        ("7", "+7"),
        ("2026-03-02", "2026-03-02-00"),
        ("2026-03-02a01", "2026-03-02b01"),
        ("2026-W10", "2026-03-02"),
        ("2026-03-02T09:00:00.0000001", "2026-03-02T09:00:00.0000002"),
        (np.datetime64(10**18 + 1, "ns"), np.datetime64(10**18 + 2, "ns")),
        (pd.Timestamp(10**18 + 1), pd.Timestamp(10**18 + 2)),
    ],
)
def test_distinct_keys_are_not_retries(keys):
    monitor = nc.Monitor()
    edge_counts = [monitor.update(graph, key).n_edges for graph in ([(1, 2)], []) for key in keys]
    assert (edge_counts, monitor.n_graphs) == ([1] * 4, 2)


@pytest.mark.parametrize("key", ["", " "])
def test_blank_key_is_rejected(key):
    with pytest.raises(nc.InputError, match="non-blank"):
        nc.Monitor().update([], key)
