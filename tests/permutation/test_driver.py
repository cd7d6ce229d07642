"""The permutation engine on plain feature vectors, with no graphs."""

import itertools

import numpy as np
import pytest
from netcontrast._design import ModelVariable, build_design
from netcontrast._permutation import (
    EvaluationStep,
    LabelPermutations,
    MonteCarloScheme,
    NullDistribution,
    PermutationScheme,
    StoppingRule,
    compute_adjusted_pvalues,
    resample_statistic,
    run_permutation_test,
)
from netcontrast._permutation.stopping import BesagCliffordRule
from scipy.stats import permutation_test


def build_scheme(a_count, b_count, n_resamples):
    by = ModelVariable("group", np.repeat([0, 1], [a_count, b_count]), ("a", "b"))
    return PermutationScheme(LabelPermutations(build_design(by, [], None)), n_resamples, seed=0)


def build_evaluator(features):
    """Return an evaluator whose statistic `k` is the absolute contrast of feature `k`."""

    def evaluate_batch(batch, keys):
        values = np.abs(batch.contrasts[:, 0] @ features)
        return {key: NullDistribution(values[:, key], 1e-12) for key in keys}

    return evaluate_batch


@pytest.mark.parametrize(("a_count", "b_count"), [(4, 4), (3, 6)])
def test_exhaustive_pvalues_equal_scipy(a_count, b_count):
    features = np.random.default_rng(0).normal(size=(a_count + b_count, 3))
    features[:a_count, 0] += 2
    scheme = build_scheme(a_count, b_count, 999)
    distributions = run_permutation_test(scheme, build_evaluator(features), range(3))
    for key, distribution in distributions.items():
        expected = permutation_test(
            np.split(features[:, key], [a_count]),
            lambda a, b: abs(a.mean() - b.mean()),
            alternative="greater",
        )
        assert distribution.pvalue == pytest.approx(expected.pvalue)


def test_min_p_adjustment_finds_only_the_shifted_feature():
    features = np.random.default_rng(1).normal(size=(40, 8))
    features[:20, 5] += 2
    scheme = build_scheme(20, 20, 999)
    distributions = run_permutation_test(scheme, build_evaluator(features), range(8))
    adjusted = compute_adjusted_pvalues(distributions)
    assert [key for key, pvalue in adjusted.items() if pvalue <= 0.05] == [5]
    assert all(adjusted[key] >= distributions[key].pvalue for key in range(8))


def test_steps_resume_each_statistic_where_it_stopped():
    class PerStatisticRule(StoppingRule):
        def iterate_steps(self, keys, resample_count, distributions):
            yield from (
                EvaluationStep([0], 10),
                EvaluationStep([1], 300),
                EvaluationStep(keys, resample_count),
            )

    evaluate_batch = build_evaluator(np.random.default_rng(2).normal(size=(30, 2)))
    scheme = build_scheme(15, 15, 499)
    stepped = run_permutation_test(scheme, evaluate_batch, [0, 1], PerStatisticRule())
    expected = run_permutation_test(scheme, evaluate_batch, [0, 1])
    for key in (0, 1):
        np.testing.assert_allclose(stepped[key].values, expected[key].values, atol=1e-12)


def test_besag_clifford_rule_stops_at_the_twentieth_exceedance():
    values = np.r_[0.8, np.random.default_rng(3).random(199)]
    rule = BesagCliffordRule(alpha=0.05, max_resample_count=199, batch_size=4)

    def evaluate_batch(indices, keys):
        return {"uniform": NullDistribution(values[indices])}

    result = run_permutation_test(MonteCarloScheme(199), evaluate_batch, ["uniform"], rule)
    stopping_time = list(itertools.accumulate(map(int, values[1:] >= 0.8))).index(20) + 1
    assert rule.compute_pvalue(result["uniform"]) == (20 / stopping_time, stopping_time)
    assert len(result["uniform"]) < len(resample_statistic(MonteCarloScheme(199), values.take))
