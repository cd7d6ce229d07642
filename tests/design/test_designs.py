"""Designs in `compare`: covariates, trends, several groups and repeated measures."""

import json

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest

from tests.support.graphs import sample_gaussian_stack, sample_stack, select_null
from tests.support.level import assert_level
from tests.support.results import get_view_pvalues


@pytest.mark.parametrize(("m", "paired"), [(1, False), (3, False), (3, True), (5, False)])
def test_by_column_matches_two_group_arguments(m, paired):
    stack = sample_stack(np.random.default_rng(0), 2 * m, 20, 0.3)
    subjects = np.arange(2 * m) // 2 if paired else None
    by_column = nc.compare(stack, by=["x", "y"] * m, subjects=subjects, null=select_null(2 * m))
    assert get_view_pvalues(by_column) == pytest.approx(
        get_view_pvalues(
            nc.compare(stack[::2], stack[1::2], paired=paired, null=select_null(2 * m))
        ),
        rel=1e-3,
    )


def test_difference_sign_follows_category_order():
    stack = sample_gaussian_stack(10) + np.repeat([1, 0], 5)[:, None, None]
    labels = ["ill"] * 5 + ["well"] * 5
    by_name = nc.compare(stack, by=labels)
    by_category = nc.compare(stack, by=pd.Categorical(labels, ["well", "other", "ill"]))
    assert (by_name.groups, by_category.groups) == (("ill", "well"), ("well", "ill"))
    assert by_name.sizes["edge_change"] == pytest.approx(-by_category.sizes["edge_change"])
    assert by_name.sizes["edge_change"] > 0


def test_covariate_formats_give_equal_pvalues():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"group": ["x", "y"] * 7, "age": rng.random(14), "motion": rng.random(14)})
    data, covariates = nc.load(sample_gaussian_stack(14), table=table), table[["age", "motion"]]
    formats = (
        covariates,
        covariates.to_numpy(),
        covariates.to_numpy().tolist(),
        dict(covariates),
        [table.age, table.motion],
    )
    expected = nc.compare(data, by="group", covariates=["age", "motion"], n_resamples=99)
    assert "age (linear)" in expected.model
    for formatted in formats:
        assert get_view_pvalues(
            nc.compare(data, by=table.group, covariates=formatted, n_resamples=99)
        ) == get_view_pvalues(expected)


def test_adjusting_for_confounder_restores_level():
    rng, site = np.random.default_rng(0), np.arange(24) % 2
    adjusted_rejections, unadjusted_rejections = [], []
    for trial in range(600):
        stack = sample_gaussian_stack(24, seed=trial + 1) + 2 * site[:, None, None]
        data, label = nc.load(stack, threads=1), np.zeros(24, bool)
        label[rng.permutation(12)[:3] * 2] = label[rng.permutation(12)[:9] * 2 + 1] = True
        adjusted = nc.compare(data, by=label, covariates=site, n_resamples=99, rng=rng)
        assert adjusted.exact == (adjusted.reference == "permutations")
        adjusted_rejections.append(adjusted.reject)
        if trial < 100:
            unadjusted = nc.compare(data, by=label, n_resamples=99, rng=rng)
            unadjusted_rejections.append(unadjusted.reject)
    assert_level({"adjusted for site": adjusted_rejections})
    assert np.mean(unadjusted_rejections) > 0.3


def test_repeated_scans_are_averaged_per_subject():
    subject_graphs = sample_gaussian_stack(12)
    scans, labels = subject_graphs.repeat(2, axis=0), np.arange(12) % 2
    result = nc.compare(scans, by=labels.repeat(2), subjects=np.arange(24) // 2)
    assert get_view_pvalues(result) == pytest.approx(
        get_view_pvalues(nc.compare(subject_graphs, by=labels))
    )
    assert "subjects" in result.reason


def test_several_groups_report_pairwise_distances():
    shifts = np.repeat([0, 3, 9], 4)
    result = nc.compare(
        0.01 * sample_gaussian_stack(12) + shifts[:, None, None], by=shifts.astype(str)
    )
    unit_distance = np.sqrt(8 * 7)
    assert result.distances["0"] == pytest.approx(
        {"0": 0, "3": 3 * unit_distance, "9": 9 * unit_distance}, rel=0.01
    )
    assert result.reject
    json.dumps(result.to_dict(), allow_nan=False)


def test_three_groups_of_two_are_inconclusive():
    result = nc.compare(sample_gaussian_stack(6), by=list("aabbcc"))
    assert (result.conclusive, result.least_pvalue) == (False, pytest.approx(1 / 15))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "by="),
        ({"by": [1, 2, 1]}, "3 values for 6 graphs"),
        ({"by": "group"}, "table="),
        ({"by": "grup", "table": {"group": list("aaabbb")}}, "'group'"),
        ({"by": ["a", None, "a", "b", "b", "b"]}, "missing.*row 2"),
        ({"by": list("aaabbb"), "covariates": [1, 2, np.nan, 4, 5, 6]}, "missing.*row 3"),
        ({"by": [3] * 6}, "constant"),
        ({"by": ["21", "35", "40", "52", "60", "about 30"]}, "also the text 'about 30'"),
        ({"by": list("aaabbb"), "covariates": list("xxxyyy")}, "collinear with the covariates"),
        (
            {"by": [1, 2, 3, 4, 5, 6], "covariates": [3, 5, 7, 9, 11, 13]},
            "collinear with the covariates",
        ),
        (
            {"by": list("aaabbb"), "covariates": np.random.default_rng(0).random((6, 4))},
            "degrees of freedom",
        ),
        ({"by": list("abcdef")}, "degrees of freedom"),
        ({"by": list("aabbcc"), "null": "edges"}, "two groups"),
        ({"by": list("aabbbb"), "paired": True}, "equal size"),
    ],
)
def test_invalid_designs_are_rejected(options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.compare(sample_gaussian_stack(6), **options)
