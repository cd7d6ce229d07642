"""`clusters=`, against dense sandwich estimates and by simulation."""

import netcontrast as nc
import numpy as np
import pytest
import scipy.linalg
from netcontrast._design import ModelVariable, build_design

from tests.support.level import exceeds_level
from tests.support.linear_oracle import compute_residual_matrix, encode_indicators
from tests.support.pair_values import get_pair_row, load_pair_values


def sample_families(rng, family_count=16, pair_count=15):
    families = np.repeat(np.arange(family_count), rng.integers(1, 5, family_count))
    shared = rng.normal(size=(family_count, pair_count))[families]
    return families, 2 * shared + rng.normal(size=shared.shape)


def compute_sandwich(x, y, clusters):
    """Returns the coefficients and their CR2 covariance matrix."""
    bread, residual_matrix = np.linalg.pinv(x), compute_residual_matrix(x)
    scores = []
    for members in encode_indicators(clusters).T.astype(bool):
        root = scipy.linalg.sqrtm(residual_matrix[np.ix_(members, members)])
        scores.append(bread[:, members] @ np.linalg.solve(root, (residual_matrix @ y)[members]))
    return bread @ y, np.transpose(scores) @ scores


@pytest.mark.parametrize("group_count", [2, 3])
def test_standard_errors_equal_the_dense_sandwich(group_count):
    rng = np.random.default_rng(group_count)
    families, values = sample_families(rng, pair_count=3)
    groups, age = families % group_count, rng.normal(size=len(families))
    design = {"by": groups.astype(str), "covariates": age, "clusters": families}
    result = nc.locate(load_pair_values(values), **design, n_resamples=9)
    vertices = result.table("vertices")
    vertex_row = {name: column[vertices["vertex"].index(0)] for name, column in vertices.items()}
    x = np.column_stack([encode_indicators(groups), age])
    for row, y in (
        (get_pair_row(result, (0, 1)), values[:, 0]),
        (vertex_row, values[:, :2].sum(1)),
    ):
        coefficients, covariance = compute_sandwich(x, y, families)
        means, identity = coefficients[:-1], np.eye(group_count + 1)
        contrast = identity[means.argmax()] - identity[means.argmin()]
        assert row["std_error"] == pytest.approx(np.sqrt(contrast @ covariance @ contrast))
        tested = identity[: group_count - 1] - identity[group_count - 1]
        effects = tested @ coefficients
        wald = effects @ np.linalg.solve(tested @ covariance @ tested.T, effects) / len(tested)
        assert row.get("F", row.get("t", 0) ** 2) == pytest.approx(wald)
        assert 5 < row["df"] < 16


@pytest.mark.parametrize("has_subjects", [False, True])
def test_removing_the_diagonal_clears_the_blocks_within_clusters(has_subjects):
    rng = np.random.default_rng(0)
    by, site = ModelVariable("x", rng.normal(size=36)), np.arange(36) % 3
    covariates = [ModelVariable("age", rng.normal(size=36)), ModelVariable("s", site, tuple("abc"))]
    subjects, clusters = np.arange(36) // 2, np.arange(36) ** 1.0 // 2 % 7
    design = build_design(by, covariates, subjects if has_subjects else None, clusters=clusters)
    features = rng.normal(size=(36, 50))
    gram, is_within = features @ features.T, np.equal.outer(clusters, clusters)
    assert not (design.nuisance.remove_diagonal(gram) - gram)[~is_within].any()
    assert np.abs(design.nuisance.estimate_signal_gram(gram)[is_within]).max() < 1e-7


def test_level_in_families():
    errors = []
    for seed in range(80):
        families, values = sample_families(np.random.default_rng(seed))
        design = {"by": families % 2, "clusters": families, "n_resamples": 19, "rng": seed}
        errors.append(nc.compare(load_pair_values(values), views="frobenius", **design).reject)
    assert not exceeds_level(errors)


def test_twins_with_few_discordant_pairs():
    rng, twins = np.random.default_rng(0), np.arange(40) // 2
    is_patient = (twins < 9) | np.isin(np.arange(40), (36, 38))
    values = rng.normal(size=(40, 45)) + rng.normal(size=(20, 45))[twins] + is_patient[:, None]
    data = load_pair_values(values)
    within = nc.compare(data, by=is_patient, subjects=twins)
    assert not within.conclusive
    assert "clusters=" in within.notes[0]
    result = nc.compare(data, by=is_patient, clusters=twins, n_resamples=199)
    assert (result.reject, result.reference) == (True, "cluster sign flips")
    size = nc.effect_size(data, by=is_patient, clusters=twins)
    assert size.frobenius.low < 90**0.5 < size.frobenius.high
    assert size.operator.low < 9 < size.operator.high


@pytest.mark.parametrize(("site_count", "treated_count"), [(2, 1), (4, 2), (12, 1)])
def test_too_few_clusters_are_inconclusive(site_count, treated_count):
    sites = np.arange(48) % site_count
    values = np.random.default_rng(0).normal(size=(48, 6)) + 9 * (sites < treated_count)[:, None]
    for analyze in (nc.compare, nc.locate):
        result = analyze(load_pair_values(values), by=sites < treated_count, clusters=sites)
        assert not result.conclusive
        assert "too few clusters" in result.reason


def test_clusters_must_contain_whole_subjects():
    families, values = np.arange(24) // 4, np.random.default_rng(0).normal(size=(24, 3))
    data = load_pair_values(values, {"subject": np.arange(24) // 2})
    assert "in 6 clusters" in nc.compare(data, by=families % 2, clusters=families).model
    with pytest.raises(nc.InputError, match="12 distinct ids"):
        nc.compare(data, by=families % 2, clusters=np.arange(24) % 8)
    with pytest.raises(nc.InputError, match="constant within subjects"):
        nc.compare(data, by=families % 2, subjects="subject", clusters=np.arange(24) % 8)
