"""`by="a:b"`, against statsmodels and against change scores."""

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.level import exceeds_level
from tests.support.pair_values import get_pair_row, load_pair_values


def sample_component(rng, level_count, indices, prefix):
    """Returns a numeric column for 0 levels."""
    if not level_count:
        return rng.normal(40, 10, len(indices))
    return np.char.add(prefix, (indices % level_count).astype(str))


@settings(max_examples=20)
@given(
    seed=st.integers(0, 2**32),
    level_counts=st.tuples(*[st.sampled_from([0, 2, 3])] * 2),
    covariates=st.sampled_from([[], ["age"], ["site", "age"]]),
    has_subjects=st.booleans(),
)
def test_estimates_equal_statsmodels(seed, level_counts, covariates, has_subjects):
    rng = np.random.default_rng(seed)
    visit_count = level_counts[1] or 3
    subjects, visits = np.divmod(np.arange(18 * visit_count - 1), visit_count)
    table = pd.DataFrame(
        {
            "a": sample_component(rng, level_counts[0], np.arange(18), "a")[subjects],
            "b": sample_component(rng, level_counts[1], visits, "b"),
            "age": rng.normal(size=len(subjects)),
            "site": rng.choice(["x", "y", "z"], len(subjects)),
            "id": subjects,
        }
    )
    values = rng.normal(size=(len(table), 3))
    result = nc.locate(
        load_pair_values(values, table),
        by="a:b",
        covariates=covariates,
        subjects="id" if has_subjects else None,
        covariate_model="linear",
        n_resamples=9,
    )
    # The subjects' indicators contain the main effect of `a`.
    terms = " + ".join(["b", "C(id)" if has_subjects else "a", *covariates])
    products = smf.ols("age ~ a * b", table).data.orig_exog.filter(like=":")
    data = table.assign(y=values[:, 0], **{f"x{i}": products[x] for i, x in enumerate(products)})
    names = [f"x{index}" for index in range(products.shape[1])]
    full = smf.ols(f"y ~ {terms} + {' + '.join(names)}", data).fit()
    row = get_pair_row(result, (0, 1))
    assert row["df"] == result.df == full.df_resid
    if len(names) == 1:
        actual = row["difference"], row["std_error"], row["t"]
        assert actual == pytest.approx((full.params.x0, full.bse.x0, full.tvalues.x0))
        return
    assert row["F"] == pytest.approx(full.compare_f_test(smf.ols(f"y ~ {terms}", data).fit())[0])
    for name, term in zip(names, products, strict=True):
        parts = [part.split(".")[-1].rstrip("]") for part in term.split(":")]
        suffix = ":".join(parts if level_counts[0] else parts[::-1])
        actual = row[f"coefficient_{suffix}"], row[f"std_error_{suffix}"]
        assert actual == pytest.approx((full.params[name], full.bse[name]))


def build_longitudinal_study(rng, effect=0.0):
    subjects, visits = np.divmod(np.arange(36), 2)
    is_treated = subjects >= 8
    values = rng.normal(size=(36, 15)) + rng.normal(size=(18, 15))[subjects]
    values += np.outer(is_treated, rng.normal(size=15)) + np.outer(visits, rng.normal(size=15))
    values[:, 0] += effect * is_treated * visits
    table = {"arm": np.where(is_treated, "treated", "control"), "visit": visits + 1, "id": subjects}
    return values, table


def test_group_by_time_equals_change_scores():
    values, table = build_longitudinal_study(np.random.default_rng(0), effect=5)
    data = load_pair_values(values, table)
    result = nc.locate(data, by="arm:visit", subjects="id", n_resamples=999)
    changes = nc.locate(load_pair_values(values[1::2] - values[::2]), by=table["arm"][::2])
    row, expected = (get_pair_row(each, (0, 1)) for each in (result, changes))
    # Two groups give the first minus the second, and a coefficient the second minus the first.
    assert (row["t"], row["std_error"]) == pytest.approx((-expected["t"], expected["std_error"]))
    assert row["mean_treated:2"] == pytest.approx(values[17::2, 0].mean())
    assert (result.pairs, row["direction"]) == (((0, 1),), "positive")
    assert "the change from visit = 1 to 2, for arm = treated minus control" in result.model
    comparison = nc.compare(data, by="arm:visit", subjects="id", n_resamples=199)
    assert comparison.verdict.startswith("The interaction is significant")
    size = nc.effect_size(data, by="arm:visit", subjects="id")
    assert size.frobenius.low < 5 * 2**0.5 < size.frobenius.high
    assert size.relative is None


@pytest.mark.parametrize("second", ["sex", "age"])
def test_adjusted_means_agree_with_the_coefficient(second):
    rng = np.random.default_rng(1)
    table = {"group": rng.integers(2, size=80), "sex": rng.integers(2, size=80)}
    table |= {"age": rng.normal(size=80), "motion": rng.normal(size=80) + table["group"]}
    data = load_pair_values(rng.normal(size=(80, 3)), table)
    result = nc.locate(data, by=f"group:{second}", covariates=["motion", second], n_resamples=9)
    row = get_pair_row(result, (0, 1))
    summaries = [value for name, value in row.items() if name.startswith(("mean_", "slope_"))]
    signs = [1, -1, -1, 1] if second == "sex" else [-1, 1]
    assert np.dot(signs, summaries) == pytest.approx(row["difference"])


def test_level_with_both_main_effects():
    errors = []
    for seed in range(80):
        values, table = build_longitudinal_study(np.random.default_rng(seed))
        result = nc.compare(
            load_pair_values(values, table),
            by="arm:visit",
            subjects="id",
            views="whitened",
            n_resamples=19,
            rng=seed,
        )
        errors.append(result.reject)
    assert not exceeds_level(errors)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "a:a"}, "two distinct columns"),
        ({"by": "a:b:c"}, "two distinct columns"),
        ({"by": "a:typo"}, "no column 'typo'"),
        ({"by": "a:c"}, "no graph has a = '1' and c = 'y'"),
        ({"by": "a:b", "paired": True}, "got an interaction"),
        ({"by": "a:b", "null": "edges"}, "requires two groups"),
    ],
)
def test_invalid_interactions(arguments, message):
    table = {"a": [0] * 4 + [1] * 4, "b": [0, 1] * 4, "c": list("xxyyxxxx")}
    with pytest.raises(nc.InputError, match=message):
        nc.compare(load_pair_values(np.arange(24.0).reshape(8, 3), table), **arguments)


def test_column_name_with_a_colon_takes_precedence():
    table = {"a": [0] * 4 + [1] * 4, "b": [0, 1] * 4, "a:b": list("xxyy" * 2)}
    data = load_pair_values(np.random.default_rng(0).normal(size=(8, 3)), table)
    assert nc.compare(data, by="a:b").groups == ("x", "y")
    assert "interaction a:b:b" in nc.compare(data, by="a:b:b", n_resamples=9).model
