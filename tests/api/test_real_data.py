"""Published and independently computed results on real data sets."""

import itertools

import netcontrast as nc
import numpy as np
import pytest


def list_oregon_paths_by_date(data_directory):
    paths = sorted((data_directory / "oregon").iterdir())
    return [paths[index : index + 2] for index in range(0, len(paths), 2)]


def list_mouse_paths_by_strain(data_directory):
    return [sorted((data_directory / "mice").glob(f"{name}-*")) for name in ("B6", "BTBR")]


@pytest.mark.parametrize(
    ("date_index", "expected"),
    [(1, (1430, 86572, 9308, 34.797849)), (8, (4767, 86055, 9476, 44.214995))],
)
def test_oregon_statistics(data_directory, date_index, expected):
    data = nc.load(
        list_oregon_paths_by_date(data_directory)[0],
        list_oregon_paths_by_date(data_directory)[date_index],
    )
    result = nc.statistics(data)
    assert (result.mu_hat, result.sigma_hat_squared, result.row_norm) == expected[:3]
    assert nc.operator_norm(data) == pytest.approx(expected[3], rel=1e-6)


def test_oregon_matches_published_table(data_directory):
    actual = [
        -nc.literature.asymp_normal(list_oregon_paths_by_date(data_directory)[0], paths).log_pvalue
        for paths in list_oregon_paths_by_date(data_directory)
    ]
    # The paper gives the last value as 135.0 in its first row and 135.1 in its first column.
    published = [0, 13.7, 25.0, 36.4, 59.6, 77.4, 96.8, 106.2, 135.05]
    assert actual == pytest.approx(published, abs=0.05)


@pytest.mark.parametrize("m", [3, 4, 8])
def test_mouse_strains_differ(data_directory, m):
    b6, btbr = list_mouse_paths_by_strain(data_directory)
    assert nc.compare(b6[:m], btbr[:m]).reject


def test_level_within_one_mouse_strain(data_directory):
    graphs = [
        np.loadtxt(path, usecols=(0, 1), dtype=int)
        for path in list_mouse_paths_by_strain(data_directory)[1]
    ]
    rejection_count = 0
    for group_a in itertools.combinations(range(7), 4):
        groups = (
            [graph for index, graph in enumerate(graphs) if (index in group_a) == is_group_a]
            for is_group_a in (True, False)
        )
        rejection_count += nc.compare(*groups).reject
    assert rejection_count <= 0.05 * 35


def test_abide_matches_least_squares_t(data_directory):
    data = nc.load(
        data_directory / "abide/correlations.npy",
        table=data_directory / "abide/participants.csv",
        transform="fisher",
    )
    design = {"by": "diagnosis", "covariates": ["site", "age", "sex", "motion"], "n_resamples": 499}
    assert nc.compare(data, **design).views["whitened"].pvalue < 0.01
    table = nc.locate(data, places="pairs", covariate_model="linear", **design).table("pairs")
    assert (table["source"][0], table["target"][0]) == (62, 74)
    assert table["t"][0] == pytest.approx(-5.44797, abs=1e-5)
    assert np.sum(np.abs(table["t"]) > 4) == 30


def test_schizophrenia_matches_published_subnetwork(data_directory):
    directory = data_directory / "schizophrenia"
    data = nc.load(directory / "matrices.mat", table=directory / "participants.csv")
    result = nc.locate(
        data, by="group", places="components", cluster_threshold=3.1, alternative="greater"
    )
    (component,) = result.components
    assert (len(component.pairs), len(component.vertices)) == (40, 29)
    # The published p-value is 0.037, and the sign-flip test may only raise it.
    assert 0.03 < component.pvalue <= 0.05


def test_mouse_weights_locate_corpus_callosum(data_directory):
    strain_paths = (sorted(data_directory.glob(f"mice/{name}-*")) for name in ("B6", "BTBR"))
    assert {120, 286} <= set(nc.locate(*strain_paths, weight=True, n_resamples=199).vertices[:5])


def test_operator_estimate_is_stable_across_seeds(data_directory):
    data = nc.load(
        *(data_directory / f"oregon/2001{day}-oregon1.txt.gz" for day in ("0331", "0407"))
    )
    intervals = [nc.effect_size(data, null="edges", rng=seed).operator for seed in range(6)]
    assert np.ptp([interval.estimate for interval in intervals]) < 0.1 * min(
        interval.high - interval.low for interval in intervals
    )
