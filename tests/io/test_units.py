"""`unit=` splits each arm into buckets with equal numbers of units."""

import collections

import netcontrast as nc
import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.support.store import read_weights


def sample_log(arm_sizes, seed=0, item_count=15):
    """Returns the rows of users with very unequal activity. The arms are 0, 1, ..."""
    rng = np.random.default_rng(seed)
    arms = rng.permutation(np.repeat(range(len(arm_sizes)), arm_sizes))
    users = rng.permutation(
        np.repeat(range(len(arms)), np.ceil(rng.lognormal(size=len(arms))).astype(int))
    )
    source, target = rng.integers(item_count, size=(2, len(users)))
    return pd.DataFrame({"arm": arms[users], "user": users, "source": source, "target": target})


@pytest.mark.parametrize("arm_sizes", [(7, 5), (601, 410), (53, 1501), (401, 302, 703), (2, 5000)])
def test_buckets_partition_the_units_of_each_arm(arm_sizes):
    # With the unit as an endpoint, the edges show which units are in each bucket.
    log = sample_log(arm_sizes).drop(columns="source").eval("target = -1 - target")
    data = nc.load(log, graph_id="arm", unit="user", directed=True)
    report, users_by_bucket, counts = data.report, collections.defaultdict(set), {}
    for (bucket, user, item), weight in read_weights(data).items():
        users_by_bucket[bucket].add(user)
        assert (
            counts.setdefault((data.table["arm"][bucket], user, item), (bucket, weight))[0]
            == bucket
        )
    assert set(map(len, users_by_bucket.values())) == {report.units_per_bucket}
    assert sum(report.n_buckets) == len(users_by_bucket) == len(data)
    is_used = log.user.isin(set().union(*users_by_bucket.values()))
    assert {key: weight for key, (_, weight) in counts.items()} == dict(log[is_used].value_counts())
    assert report.n_units == arm_sizes
    left_out = [log[~is_used & (log.arm == arm)].user for arm in range(len(arm_sizes))]
    assert report.left_out_unit_rows == tuple(map(len, left_out))
    assert report.left_out_units == tuple(users.nunique() for users in left_out)


@pytest.mark.parametrize("user_format", ["{}", "user-{:020}"])
def test_buckets_do_not_depend_on_row_order_format_or_memory(user_format, tmp_path):
    log = sample_log((700, 303))
    log["user"] = log.user.map(user_format.format)
    options = {"graph_id": "arm", "unit": "user"}
    expected = read_weights(nc.load(log, **options))
    log.sort_values("source").to_csv(tmp_path / "log.csv", index=False)
    log[::-1].astype({"user": "category"}).to_parquet(tmp_path / "log.parquet", index=False)
    for source in tmp_path / "log.csv", tmp_path / "log.parquet", pl.from_pandas(log):
        assert read_weights(nc.load(source, **options, memory_limit=1, threads=1)) == expected
    a, b = (log[log.arm == arm] for arm in (0, 1))
    assert read_weights(nc.load([a[:99], a[99:]], b, unit="user")) == expected
    assert read_weights(nc.load([a, b], unit="user")) == expected


def test_unit_in_two_arms_is_named():
    log = sample_log((20, 20)).assign(user=lambda log: "u" + log.user.astype(str))
    log.loc[len(log)] = [1 - log.arm[0], log.user[0], 1, 2]
    with pytest.raises(nc.InputError, match=f"unit .{log.user[0]}. in both"):
        nc.load(log, graph_id="arm", unit="user")


def test_disjoint_users_suggest_unit():
    a, b = [(f"u{user}", "item") for user in range(5)], [(f"u{user}", "item") for user in (5, 6)]
    with pytest.raises(nc.InputError, match="unit=") as error:
        nc.load(a, b)
    assert "vertices=" not in str(error.value)
    assert nc.load(a, b, unit=0).report.n_units == (5, 2)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["user", "page", "next"], "page.*next"),
        (["page", "next", "user"], "page.*next"),
        (["user", "page", "timestamp"], "user.*page"),
    ],
)
def test_endpoints_without_recognised_names(names, expected):
    log = sample_log((50,)).rename(columns={"source": "page", "target": "next"})
    data = nc.load(log.assign(timestamp=5)[names], unit="user")
    assert pd.Series(data.report.columns[0]).str.match(f"columns .{expected}., unit").all()


def test_unit_that_may_be_an_endpoint_is_ambiguous():
    log = sample_log((50,)).eval("item = source + 100").rename(columns={"target": "stars"})
    with pytest.raises(nc.InputError, match="may be an endpoint"):
        nc.load(log[["user", "item", "stars"]], unit="user")


def test_sizes_are_per_unit_and_by_has_one_value_per_arm():
    # Each user has one row for an edge, and a treated user has two more for another.
    logs = [
        [(user, 0, 1) for user in range(400)],
        [(user, *edge) for user in range(400, 1200) for edge in [(0, 1), (1, 2), (1, 2)]],
    ]
    options = {"unit": 0, "columns": (1, 2), "views": "frobenius", "n_resamples": 99}
    for result in (
        nc.compare(*logs, **options),
        nc.compare(logs, **options),
        nc.compare(logs, by=["control", "treated"], **options),
        nc.compare(logs, table={"dose": [0, 5]}, by="dose", **options),
    ):
        assert result.reject
        assert result.report.units_per_bucket > 1
        assert result.sizes["edge_change"] == pytest.approx(-2)
        assert result.sizes["frobenius"] == pytest.approx(2 * 2**0.5)
        assert "per unit" in str(result)


def test_type_i_error_at_unequal_allocation():
    # A user's rows all have one source, so rows are far from independent.
    options = {"graph_id": "arm", "unit": "user", "views": ["density", "frobenius"]}
    logs = (sample_log((451, 50), seed).eval("source = user % 15") for seed in range(40))
    assert sum(nc.compare(log, n_resamples=99, **options).reject for log in logs) <= 5
