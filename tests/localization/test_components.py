"""`locate`: the network-based statistic, threshold-free enhancement and false discovery rate."""

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.level import assert_level
from tests.support.linear_oracle import (
    TAIL_TRANSFORMS,
    compute_tfce_scores,
    enumerate_permuted_regressors,
    find_components,
    fit_least_squares,
    get_edge_indices,
    get_edge_matrix,
    make_study,
    studies,
)


def compute_pair_statistics(study, alternative, x=None):
    """Returns the vertex pairs, and their t oriented by `alternative` or the root of their F."""
    statistics = fit_least_squares(study, get_edge_matrix(study), x)[1]
    pairs = list(map(tuple, np.transpose(get_edge_indices(study)).tolist()))
    return pairs, TAIL_TRANSFORMS[alternative](
        statistics
    ) if study.contrast_count == 1 else np.sqrt(statistics)


def find_suprathreshold_components(study, alternative, threshold, x=None):
    pairs, statistics = compute_pair_statistics(study, alternative, x)
    return find_components(
        [pair for pair, statistic in zip(pairs, statistics, strict=True) if statistic > threshold]
    )


@given(studies(), st.sampled_from(list(TAIL_TRANSFORMS)))
def test_components_and_tfce_scores_match_definitions(study, alternative):
    alternative = alternative if study.contrast_count == 1 else "two-sided"
    options = {
        **study.design,
        "places": "components",
        "alternative": alternative,
        "n_resamples": 19,
    }
    threshold = 1.01 if study.contrast_count == 1 else 1.01**2
    table = pd.DataFrame(
        nc.locate(study.load(), cluster_threshold=threshold, **options).table("pairs")
    )
    components = table[table.component >= 0].groupby("component")
    actual = [
        sorted(zip(component.source, component.target, strict=True)) for _, component in components
    ]
    assert sorted(actual) == sorted(find_suprathreshold_components(study, alternative, 1.01))

    pairs, statistics = compute_pair_statistics(study, alternative)
    if statistics.max() < 50:
        table, expected = (
            nc.locate(study.load(), **options).table("pairs"),
            compute_tfce_scores(pairs, statistics),
        )
        scores = [expected[pair] for pair in zip(table["source"], table["target"], strict=True)]
        assert table["component_score"] == pytest.approx(scores, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    ("design_type", "alternative", "covariates", "directed"),
    [
        ("two groups", "two-sided", (), False),
        ("trend", "less", ("age",), True),
        ("three groups", "two-sided", (), False),
    ],
)
@pytest.mark.usefixtures("without_sign_flips")
def test_component_pvalues_match_enumeration(design_type, alternative, covariates, directed):
    graph_count = 5 if covariates else 6
    study = make_study(
        np.random.default_rng(2), graph_count, 5, design_type, 1, directed, covariates=covariates
    )
    options = {**study.design, "places": "components", "alternative": alternative}
    regressors = {x.round(9).tobytes(): x for x in enumerate_permuted_regressors(study)}.values()
    max_sizes = np.array(
        [
            max(map(len, find_suprathreshold_components(study, alternative, 1.2, x)), default=0)
            for x in regressors
        ]
    )
    table = nc.locate(
        study.load(), cluster_threshold=1.2 ** min(study.contrast_count, 2), **options
    ).table("components")
    assert table["pairs"]
    assert table["pvalue"] == pytest.approx([np.mean(max_sizes >= size) for size in table["pairs"]])

    max_scores = np.array(
        [
            max(compute_tfce_scores(*compute_pair_statistics(study, alternative, x)).values())
            for x in regressors
        ]
    )
    table = nc.locate(study.load(), **options).table("pairs")
    expected = [np.mean(max_scores >= score * (1 - 1e-9)) for score in table["component_score"]]
    assert table["component_pvalue"] == pytest.approx(expected, abs=1.01 / len(max_scores))


@pytest.mark.parametrize("threshold", [3, None])
def test_planted_path_is_detected_in_large_sparse_graphs(threshold):
    path = np.column_stack([np.arange(100, 140), np.arange(101, 141)])
    graphs = nc.models.erdos_renyi(40_000, 1e-4).sample(16, rng=0)
    a = [np.vstack([graph, path]) for graph in graphs[:8]]
    result = nc.locate(
        a, graphs[8:], places="components", cluster_threshold=threshold, n_resamples=39
    )
    (component,) = result.components
    assert component.pairs == tuple(map(tuple, path.tolist()))
    assert component.vertices == tuple(range(100, 141))


def simulate_false_positive(rng, options):
    """Returns whether `locate` reports anything in correlation matrices with a common factor."""
    time_series = rng.normal(size=(14, 12, 20))
    stack = np.array([np.corrcoef(series + rng.normal(size=20)) for series in time_series])
    result = nc.locate(stack[:7], stack[7:], n_resamples=99, rng=rng, threads=1, **options)
    return bool(result.components or result.pairs or result.vertices)


def test_level_with_correlated_edges():
    rng = np.random.default_rng(0)
    scenarios = {
        "fixed threshold": {"places": "components", "cluster_threshold": 2},
        "threshold-free": {"places": "components"},
        "false discovery rate": {"control": "fdr"},
    }
    assert_level(
        {
            name: [simulate_false_positive(rng, options) for _ in range(300)]
            for name, options in scenarios.items()
        }
    )


def test_fdr_is_controlled_and_more_powerful_than_fwer():
    rng, false_discovery_proportions, true_positive_counts = (
        np.random.default_rng(0),
        [],
        {"fdr": 0, "fwer": 0},
    )
    for _ in range(20):
        stack = rng.normal(size=(40, 30, 30))
        stack[:20, :12, :12] += 0.7
        data = nc.load(*np.split(stack + stack.transpose(0, 2, 1), 2))
        for control in ("fwer", "fdr"):
            pairs = nc.locate(data, places="pairs", control=control, n_resamples=499).pairs
            true_positive_counts[control] += sum(target < 12 for _, target in pairs)
        false_discovery_proportions.append(np.mean([target >= 12 for _, target in pairs]))
    assert np.mean(false_discovery_proportions) < 0.07
    assert true_positive_counts["fdr"] > 2 * true_positive_counts["fwer"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"places": "edges"}, "'pairs'"),
        ({"places": "blocks"}, "communities="),
        ({"places": "pairs", "cluster_threshold": 3}, "components"),
        ({"cluster_threshold": -1}, "negative"),
        ({"places": "components"}, "requires a permutation test"),
        ({"control": "bh"}, "'fdr'"),
        ({"alternative": "both"}, "'two-sided'"),
    ],
)
def test_invalid_arguments_are_rejected(options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.locate([(0, 1)], [(0, 1), (1, 2)], **options)
