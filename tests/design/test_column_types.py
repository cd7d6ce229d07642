"""How a design types its columns: ids, missing values, dates and durations."""

import netcontrast as nc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
from netcontrast._api.design_arguments import DesignSpec, parse_design

DAYS = np.array([0, 0, 1, 3, 3, 7, 20, 21, 40, 41, 90, 95])
DURATIONS = DAYS.astype("m8[D]")
DATES = np.datetime64("2026-01-01") + DURATIONS
GROUPS = ["a", "b"] * 6


@pytest.fixture
def write_table(write_file):
    return lambda **columns: write_file(pd.DataFrame(columns).to_csv(index=False))


def build_design(table, **arguments):
    data = nc.load([[(0, 1 + index)] for index in range(12)], table=table)
    return parse_design(data._graphs, DesignSpec(**arguments))


@pytest.mark.parametrize(
    "dates",
    [
        *(DATES.astype(f"M8[{unit}]") for unit in ("D", "s", "us", "ns")),
        list(DATES.astype("M8[ns]")),
        DATES.tolist(),
        DATES.astype(str),
        pd.Series(DATES),
        pd.Series(DATES).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
        pd.Series(DATES).dt.to_period("D"),
        pl.Series(DATES),
        pl.Series(DATES.astype("M8[ns]")),
        pyarrow.array(DATES),
        pyarrow.array(DATES.astype("M8[ns]")),
    ],
)
def test_dates_are_days_for_every_dtype(write_table, dates):
    for table in ({"day": dates}, write_table(day=list(map(str, dates)))):
        by = build_design(table, by="day").by
        assert (by.values.tolist(), by.dates) == (DAYS.tolist(), tuple(DATES.tolist()))


@pytest.mark.parametrize(
    "durations",
    [
        *(DURATIONS.astype(f"m8[{unit}]") for unit in ("D", "s", "ns")),
        DURATIONS.tolist(),
        pd.Series(DURATIONS),
        pl.Series(DURATIONS.astype("m8[ms]")),
        pyarrow.array(DURATIONS.astype("m8[ns]")),
    ],
)
def test_durations_are_days_for_every_dtype(durations):
    by = build_design(None, by=durations).by
    assert (by.values.tolist(), by.dates) == (DAYS.tolist(), None)


@pytest.mark.parametrize(
    ("last_value", "message"),
    [
        ("01/02/2026", "ISO 8601"),
        ("unknown", "ISO 8601"),
        ("2026-05-01T10:00Z", "time zone"),
        (None, "missing"),
    ],
)
def test_invalid_date_is_rejected(last_value, message):
    with pytest.raises(nc.InputError, match=message):
        build_design(None, by=[*DATES[:-1].astype(str), last_value])


@pytest.mark.parametrize("date_format", ["%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y"])
def test_dates_in_other_formats_are_not_levels(date_format):
    with pytest.raises(nc.InputError, match="ISO 8601"):
        build_design(None, by=[date.strftime(date_format) for date in DATES.tolist()])


@pytest.mark.parametrize(
    "ids",
    [
        ["2.1", "2.10", "2.2", "2.20", "2.3", "2.30"],
        ["1", "01", "001", "1e0", "1.0", "+1"],
        [str(2**62 + index) for index in range(6)],
        [str(10**22 + index) for index in range(6)],
    ],
)
@pytest.mark.parametrize("name", ["subject", "litter"])
def test_ids_in_a_file_keep_their_spelling(write_table, name, ids):
    table = write_table(group=GROUPS, **{name: np.repeat(ids, 2)})
    design = build_design(table, by="group", subjects=name)
    assert np.bincount(design.subject_indices).tolist() == [2] * 6


def test_repeated_subject_check_compares_spellings(write_table):
    ids = [f"2.{number}" for number in range(1, 11)]
    assert build_design(write_table(group=GROUPS, subject=[*ids, "NA", "NA"]), by="group").groups
    with pytest.raises(nc.InputError, match="10 distinct ids for 12"):
        build_design(write_table(group=GROUPS, subject=[*ids, *ids[:2]]), by="group")


def test_pairs_by_position_must_match_subject_ids():
    table = {"visit": ["pre"] * 6 + ["post"] * 6, "subject": list("abcdef" * 2)}
    assert build_design(table, by="visit", paired=True).is_within_subjects
    with pytest.raises(nc.InputError, match='subjects="subject"'):
        build_design(table | {"subject": list("abcdeffedcba")}, by="visit", paired=True)


@pytest.mark.parametrize("marker", ["NA", "nan", "NULL", "<NA>", "-", ".", "#REF!", "n/a", ""])
@pytest.mark.parametrize("parameter", ["by", "covariates", "subjects"])
def test_missing_marker_is_not_a_level(write_table, marker, parameter):
    columns = {"group": GROUPS, "site": ["x"] * 5 + ["y"] * 5 + [marker] * 2}
    for table in (columns, write_table(**columns)):
        with pytest.raises(nc.InputError, match="missing"):
            build_design(table, **{"by": "group", parameter: "site"})


@pytest.mark.parametrize(
    "values", [["+", "-"] * 6, ["Mild", "None"] * 6, pd.Categorical(["EU", "NA"] * 6)]
)
def test_unambiguous_level_is_accepted(values):
    assert build_design(None, by=values).groups == tuple(values[:2])


@pytest.mark.parametrize(
    ("start", "step", "codes"),
    [(20, 1, [999, 999]), (20, 1, [-1, 99]), (0, 5000, [-99, 7]), (90, 3, [-9999, -8888])],
)
def test_sentinel_is_rejected(start, step, codes):
    values = [start + step * index for index in range(10)] + codes
    with pytest.raises(nc.InputError, match=f"contains {codes[0]}, .* missing-value code"):
        build_design(None, by=GROUPS, covariates=values)


@pytest.mark.parametrize("values", [range(88, 100), range(-1, 11), range(900, 1000, 9)])
def test_measurement_equal_to_a_sentinel_is_accepted(values):
    assert build_design(None, by=values).by.values.tolist() == list(values)
