"""The sign-flip test for unequal variances."""

import itertools

import netcontrast as nc
import numpy as np
import pytest
from netcontrast._design import ModelVariable, build_design
from netcontrast._permutation.sign_flips import SignFlipScheme

from tests.support.graphs import sample_gaussian_stack
from tests.support.level import assert_level


def sample_heteroscedastic_stack(a_count, b_count, ratio, seed):
    deviations = np.repeat([ratio**0.5, 1], [a_count, b_count])[:, None, None]
    stack = 10 + deviations * sample_gaussian_stack(a_count + b_count, n=12, seed=seed)
    return nc.load(stack[:a_count], stack[a_count:], threads=1)


def test_exhaustive_contrasts_equal_the_definition():
    groups, variances = np.repeat([0, 1], [2, 4]), np.array([1, 0.9, 0.2, 0.3, 0.4, 0.5])
    design = build_design(ModelVariable("group", groups, ("a", "b")), [], None)
    observed, expected = design.contrasts[0], []
    for signs in itertools.product([1, -1], repeat=5):
        row = observed * [*signs[::-1], 1]
        row = (row - row.mean()) / np.linalg.norm(row - row.mean())
        ratio = (observed**2 @ variances) / (row**2 @ variances)
        expected.append(row * np.sqrt(np.clip(ratio, 1, 4)))
    actual = SignFlipScheme(design, variances, 1000, seed=0).collect_contrasts()[:, 0]
    np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_level_with_a_small_variable_group():
    options, rejections = {"n_resamples": 99}, {"compare": [], "vertices": [], "components": []}
    for seed in range(600):
        data = sample_heteroscedastic_stack(6, 24, 3, seed)
        if seed % 3 == 0:
            rejections["compare"].append(nc.compare(data, rng=seed, **options).reject)
        elif seed % 3 == 1:
            result = nc.locate(data, places="vertices", rng=seed, **options)
            rejections["vertices"].append(bool(result.vertices))
        else:
            result = nc.locate(data, places="components", cluster_threshold=2, rng=seed, **options)
            rejections["components"].append(bool(result.components))
    assert_level(rejections)


def test_whitening_keeps_the_level_with_equal_groups():
    rejections = [
        nc.compare(
            sample_heteroscedastic_stack(15, 15, 4, seed), views="whitened", n_resamples=99
        ).reject
        for seed in range(600)
    ]
    assert_level({"15v15": rejections})


def test_result_names_the_reference():
    for analysis in (nc.compare, nc.locate):
        result = analysis(sample_heteroscedastic_stack(6, 24, 3, 0))
        assert (result.reference, result.exact) == ("permutations and sign flips", False)
        result = analysis(sample_heteroscedastic_stack(24, 6, 3, 0))
        assert (result.reference, result.exact) == ("permutations", True)
    assert nc.compare(sample_heteroscedastic_stack(15, 15, 3, 0)).reference == "permutations"
    assert "same variance" in nc.compare(sample_heteroscedastic_stack(1, 24, 3, 0)).reason


@pytest.mark.parametrize("control", ["fwer", "fdr"])
def test_shift_is_detected_despite_unequal_variances(control):
    stack = np.repeat([1.5, 1], [10, 40])[:, None, None] * sample_gaussian_stack(50, n=12)
    stack[:10, 0, 1:] += 3
    stack[:10, 1:, 0] += 3
    result = nc.locate(stack[:10], stack[10:], control=control, n_resamples=999)
    assert result.reference == "permutations and sign flips"
    assert result.vertices[0] == 0
    assert nc.compare(stack[:10], stack[10:]).reject
