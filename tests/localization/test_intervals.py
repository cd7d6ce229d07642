"""The standard errors, intervals and adjusted means in the tables of `locate`."""

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.level import exceeds_level
from tests.support.linear_oracle import studies
from tests.support.pair_values import get_pair_row, load_pair_values


@settings(max_examples=30)
@given(
    study=studies(),
    control=st.sampled_from(["fwer", "fdr"]),
    alternative=st.sampled_from(["two-sided", "greater", "less"]),
)
def test_intervals_exclude_zero_for_exactly_the_flagged_units(study, control, alternative):
    communities = np.arange(study.stack.shape[1]) % 3
    result = nc.locate(
        study.load(vertices=len(communities)),
        communities=communities,
        control=control,
        alternative=alternative if study.contrast_count == 1 else "two-sided",
        alpha=0.6,
        n_resamples=99,
        **study.design,
    )
    for kind in result.places:
        table = pd.DataFrame(result.table(kind))
        excludes_zero = (table.ci_low > 1e-12) | (table.ci_high < -1e-12)
        assert ((table.ci_low <= table.difference) & (table.difference <= table.ci_high)).all()
        assert table.flagged[excludes_zero].all()
        # A vertex can also be flagged for its neighbours, or for one direction.
        if kind != "vertices":
            assert excludes_zero[table.flagged].all()
        elif not study.directed:
            assert excludes_zero[table.flagged & (table.evidence == "degree")].all()


def test_simultaneous_coverage():
    misses, groups = [], np.arange(24) % 2
    effects = np.array([3.0, 1, 0.5, 0, 0, 0])
    for seed in range(80):
        values = np.random.default_rng(seed).normal(size=(24, 6)) - np.outer(groups, effects)
        result = nc.locate(
            load_pair_values(values), by=groups, places="pairs", n_resamples=39, rng=seed
        )
        table = result.table("pairs")
        order = np.lexsort((table["target"], table["source"]))
        low, high = (np.array(table[name])[order] for name in ("ci_low", "ci_high"))
        misses.append(not np.all((low <= effects) & (effects <= high)))
    assert not exceeds_level(misses)


def test_means_are_adjusted_to_the_average_covariate():
    rng, groups = np.random.default_rng(0), np.arange(30) % 3
    age = rng.normal(size=30) + groups
    values = rng.normal(size=(30, 3)) + 2 * age[:, None]
    result = nc.locate(
        load_pair_values(values), by=groups.astype(str), covariates=age, n_resamples=9
    )
    x = np.column_stack([np.eye(3)[groups], age - age.mean()])
    expected, row = np.linalg.lstsq(x, values[:, 0])[0][:3], get_pair_row(result, (0, 1))
    assert [row[f"mean_{group}"] for group in range(3)] == pytest.approx(expected)
    assert row["difference"] == pytest.approx(np.ptp(expected))


def test_tail_bounds_give_a_standard_error_but_no_interval():
    values = np.random.default_rng(0).normal(size=(6, 3))
    row = get_pair_row(nc.locate(load_pair_values(values), by=list("aaabbb")), (0, 1))
    assert (row["difference"] / row["std_error"], row["df"]) == pytest.approx((row["t"], 4))
    assert np.isnan([row["ci_low"], row["ci_high"]]).all()
