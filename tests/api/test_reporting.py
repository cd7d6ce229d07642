"""Post-hoc tests, contributions, dropped graphs, and the record of what a call did."""

import json

import netcontrast as nc
import numpy as np
import pytest
from netcontrast._api.post_hoc import adjust_shaffer

from tests.support.pair_values import load_pair_values


@pytest.mark.parametrize("group_count", [3, 5])
def test_post_hoc_tests_find_the_one_different_group(group_count):
    groups = np.array(list("abcde"[:group_count] * 8))
    values = np.random.default_rng(0).normal(size=(len(groups), 15)) + 2 * (groups == "b")[:, None]
    data = load_pair_values(values)
    result = nc.compare(data, by=groups, n_resamples=999)
    for first, row in result.pairwise_pvalues.items():
        for second, pvalue in row.items():
            assert (pvalue <= 0.05) == ("b" in (first, second))
            assert result.pvalue <= pvalue == result.pairwise_pvalues[second][first]
    assert "post-hoc" in str(result)
    assert "Holm-Shaffer" in result.format_methods()


def test_shaffer_multipliers():
    pairs = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]
    pvalues = dict(zip(pairs, [0.001, 0.01, 0.02, 0.03, 0.04, 0.5], strict=True))
    adjusted = adjust_shaffer(pvalues, tuple("abcd"), 0.005)
    assert list(adjusted.values()) == pytest.approx([0.005, 0.03, 0.06, 0.09, 0.09, 0.5])


def test_effect_sizes_of_each_two_groups():
    groups = np.array(list("abc" * 5))
    values = np.random.default_rng(0).normal(size=(15, 15)) + (groups == "c")[:, None]
    result = nc.effect_size(load_pair_values(values), by=groups)
    expected = nc.effect_size(load_pair_values(values[groups != "b"]), by=groups[groups != "b"])
    actual = result.pairwise["c"]["a"].frobenius
    assert actual.to_dict() == pytest.approx(expected.frobenius.to_dict())
    assert "b, c" in str(result)
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_contributions_name_the_low_variance_pairs():
    rng, groups = np.random.default_rng(0), np.arange(60) % 2
    values = rng.normal(size=(60, 45)) + 8 * rng.normal(size=(60, 3)) @ rng.normal(size=(3, 45))
    values[:, :3] += 3 * groups[:, None]
    result = nc.compare(load_pair_values(values), by=groups, n_resamples=199)
    pairs = result.contributions["pairs"]
    assert set(zip(pairs["source"][:3], pairs["target"], strict=False)) <= {(0, 1), (0, 2), (0, 3)}
    assert result.contributions["vertices"]["vertex"][0] == 0
    assert "descriptive" in str(result)


@pytest.mark.parametrize("drops_at_load", [False, True])
def test_graphs_with_a_missing_variable_are_dropped(drops_at_load):
    rng = np.random.default_rng(0)
    values, ages = rng.normal(size=(16, 6)), [np.nan, *rng.normal(size=15)]
    table = {"group": ["a", None, "NA", *"ab" * 6, "b"], "age": ages, "unused": [None] * 16}
    design = {"by": "group", "covariates": "age", "n_resamples": 99}
    with pytest.raises(nc.InputError, match='missing="drop"'):
        nc.compare(load_pair_values(values, table), **design)
    options = {"missing": "drop"}
    data = load_pair_values(values, table, **(options if drops_at_load else {}))
    result = nc.compare(data, **design, **({} if drops_at_load else options))
    complete = load_pair_values(values[3:], {name: rows[3:] for name, rows in table.items()})
    assert (result.pvalue, result.dropped) == (nc.compare(complete, **design).pvalue, (0, 1, 2))
    assert "Dropped 3 graphs of 16 for a missing value of group, age" in str(result)
    assert "excluded 3 graphs" in result.format_methods()


def test_dropping_a_graph_keeps_the_other_matched_pairs():
    rng, groups = np.random.default_rng(0), np.arange(16) // 8
    values = rng.normal(size=(16, 6)) + 9 * np.tile(rng.normal(size=(8, 6)), (2, 1))
    design = {"by": groups, "covariates": [np.nan, *rng.normal(size=15)], "missing": "drop"}
    data = load_pair_values(values)
    expected = nc.compare(data, subjects=np.arange(16) % 8, **design)
    assert nc.compare(data, paired=True, **design) == expected


def test_result_records_the_call():
    values = np.random.default_rng(0).normal(size=(20, 6)) + 9 * (np.arange(20) % 2)[:, None]
    data, design = load_pair_values(values), {"by": np.arange(20) % 2, "n_resamples": 199}
    for analyze in (nc.compare, nc.locate):
        result = analyze(data, rng=7, **design)
        record = result.to_dict()
        assert (record["version"], record["schema_version"]) == (nc.__version__, 1)
        assert (record["seed"], record["resample_count"], record["df"]) == (7, 199, 18)
        assert "smallest attainable" in str(result)
        for text in ("199 random permutations", "seed 7", nc.__version__, "Winkler"):
            assert text in result.format_methods()
    unseeded = nc.compare(data, rng=None, **design)
    assert nc.compare(data, rng=unseeded.seed, **design) == unseeded
    generator = np.random.default_rng(3)
    assert [nc.compare(data, rng=generator, **design).seed for _ in range(2)] == [3, None]


def test_methods_name_only_the_procedure_that_ran():
    graphs = [[(0, 1), (1, 2)], [(0, 2)]]
    text = nc.compare(*graphs, null="edges").format_methods()
    assert "assumes independent edges" in text
    assert "permutation" not in text
