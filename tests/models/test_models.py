"""Random graph models: sampling, distances and argument validation."""

import netcontrast as nc
import numpy as np
import pytest
import scipy.sparse
from netcontrast import models
from scipy.stats import binom

VERTEX_COUNT = 12
RANDOM_PROBABILITIES = np.random.default_rng(0).random((VERTEX_COUNT, VERTEX_COUNT)) ** 3
EXPECTED_DEGREES = np.array([0, 9, 1, 2, 0.1, 5, 5, 1, 1, 3, 7, 2])
BLOCK_PROBABILITIES = np.array([[1, 0.2], [0.2, 0]])
MODELS = {
    "erdos_renyi": (
        models.erdos_renyi(VERTEX_COUNT, 0.3),
        np.full((VERTEX_COUNT, VERTEX_COUNT), 0.3),
    ),
    "directed": (
        models.erdos_renyi(VERTEX_COUNT, 0.6, directed=True),
        np.full((VERTEX_COUNT, VERTEX_COUNT), 0.6),
    ),
    "blocks": (
        models.block_model([6, 6], BLOCK_PROBABILITIES),
        np.kron(BLOCK_PROBABILITIES, np.ones((6, 6))),
    ),
    "chung_lu": (
        models.chung_lu(EXPECTED_DEGREES),
        np.minimum(np.outer(EXPECTED_DEGREES, EXPECTED_DEGREES) / EXPECTED_DEGREES.sum(), 1),
    ),
    "dense": (models.ier(RANDOM_PROBABILITIES), RANDOM_PROBABILITIES),
    "sparse": (
        models.ier(scipy.sparse.csr_array(RANDOM_PROBABILITIES * RANDOM_PROBABILITIES.T)),
        RANDOM_PROBABILITIES * RANDOM_PROBABILITIES.T,
    ),
    "frobenius_pair": (models.frobenius_pair(VERTEX_COUNT, 0.8, 0.3)[1], None),
    "operator_pair": (models.operator_pair(VERTEX_COUNT, 0.8, 0.3)[1], None),
    "kl_pair": (models.kl_pair(VERTEX_COUNT, 0.8)[1], None),
}


def get_probability_matrix(model):
    return model.probabilities(np.arange(model.n)[:, None], np.arange(model.n))


@pytest.mark.parametrize("name", MODELS)
def test_samples_have_independent_edges_with_model_probabilities(name):
    (model, expected), trial_count = MODELS[name], 4000
    p, occurrence_counts, edge_counts = (
        get_probability_matrix(model),
        np.zeros((VERTEX_COUNT, VERTEX_COUNT)),
        [],
    )
    if expected is not None:
        assert p == pytest.approx(expected * (1 - np.eye(VERTEX_COUNT)))
    for edges in model.sample(trial_count):
        np.add.at(occurrence_counts, tuple(edges.T), 1)
        edge_counts.append(len(edges))
    occurrence_counts = (
        occurrence_counts if model.directed else occurrence_counts + occurrence_counts.T
    )
    assert np.all(
        np.abs(occurrence_counts - trial_count * p)
        <= 4.5 * np.sqrt(trial_count * p * (1 - p)) + (p > 0)
    )
    assert np.var(edge_counts) == pytest.approx(
        (p * (1 - p)).sum() / (1 if model.directed else 2), rel=0.1
    )


def test_least_favourable_pairs_match_definitions():
    off_diagonal = ~np.eye(200, dtype=bool)
    p, q = map(get_probability_matrix, models.frobenius_pair(200, 0.4, 0.1))
    assert np.abs(q - p)[off_diagonal] == pytest.approx(0.1)
    assert np.linalg.norm(q - p, 2) < 2.2 * 0.1 * np.sqrt(200)
    p, q = map(get_probability_matrix, models.operator_pair(200, 0.4, 0.1))
    assert np.linalg.matrix_rank(q - p + 0.1 * np.eye(200)) == 1
    result = models.distances(*models.kl_pair(10**6, 0.4))
    assert (result.zero, result.kl, result.to_dict()["kl"]) == (2, np.inf, None)


@pytest.mark.parametrize(
    "pair",
    [
        models.frobenius_pair(VERTEX_COUNT, 0.8, 0.3),
        models.operator_pair(VERTEX_COUNT, 0.8, 0.3),
        (
            models.block_model([5, 7], [[0.1, 0.5], [0.5, 0.9]]),
            models.chung_lu(EXPECTED_DEGREES / 9 + 1),
        ),
        (models.ier(RANDOM_PROBABILITIES), models.ier(RANDOM_PROBABILITIES.T)),
        (models.ier(RANDOM_PROBABILITIES), models.erdos_renyi(VERTEX_COUNT, 0.2, directed=True)),
    ],
)
def test_distances_match_dense_formulas(pair):
    result, (p, q) = models.distances(*pair), map(get_probability_matrix, pair)
    norms = [np.linalg.norm(p - q, order) for order in ("fro", 2, np.inf)]
    assert [result.frobenius, result.operator, result.row, result.zero] == pytest.approx(
        [*norms, np.sum(p != q)]
    )
    pair_mask = (
        ~np.eye(VERTEX_COUNT, dtype=bool)
        if pair[0].directed
        else np.triu(np.ones((VERTEX_COUNT, VERTEX_COUNT), bool), 1)
    )
    p, q = p[pair_mask], q[pair_mask]
    assert result.kl == pytest.approx(((p - q) * np.log(p * (1 - q) / (q * (1 - p)))).sum())
    assert result.tv_lower == pytest.approx(
        1 - (np.sqrt(p * q) + np.sqrt((1 - p) * (1 - q))).prod()
    )


def test_total_variation_is_within_bounds():

    result = models.distances(models.erdos_renyi(5, 0.3), models.erdos_renyi(5, 0.5))
    exact = np.abs(binom.pmf(range(11), 10, 0.3) - binom.pmf(range(11), 10, 0.5)).sum() / 2
    assert result.tv_lower < exact < result.tv_upper


@pytest.mark.parametrize(
    "call",
    [
        lambda: models.erdos_renyi(10, 1.5),
        lambda: models.erdos_renyi(10**6, 1.0).sample(),
        lambda: models.block_model([2, 2], [[0.1, 0.2], [0.3, 0.1]]),
        lambda: models.chung_lu([1, -1]),
        lambda: models.ier(np.full((3, 3), np.nan)),
        lambda: models.operator_pair(10, 0.2, 0.2),
        lambda: models.distances(*models.frobenius_pair(10_000, 0.1)),
    ],
)
def test_invalid_models_are_rejected(call):
    with pytest.raises(nc.InputError):
        call()
