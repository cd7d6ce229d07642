"""The two-stage test on plain feature vectors. Features 0 and 1 are cheap, and 2 to 4 expensive."""

import collections
import itertools

import numpy as np
import pytest
from netcontrast._permutation.staged import StagePlan, run_staged_test, take_largest_pvalues
from netcontrast._permutation.subsample import SubsampledScheme

from tests.permutation.test_driver import build_evaluator, build_scheme

PLAN = StagePlan(
    alpha=0.05,
    alpha_weights=dict.fromkeys(range(5), 1.0),
    expensive_groups=[[2], [3, 4]],
    group_fraction=0.25,
    first_count=16,
    max_count=128,
    seed=0,
)


def run_test(features, allow_skipping=True, power=1):
    """Return the adjusted p-values, and the number of resamples evaluated for each feature."""
    evaluate, counts = build_evaluator(features), collections.Counter()

    def count_and_evaluate(batch, keys):
        counts.update(dict.fromkeys(keys, len(batch)))
        distributions = evaluate(batch, keys)
        return {key: type(each)(each.values**power, 1e-12) for key, each in distributions.items()}

    scheme = build_scheme(len(features) // 2, len(features) // 2, 1999)
    results = run_staged_test([scheme], count_and_evaluate, PLAN, allow_skipping)
    return take_largest_pvalues(results), counts


@pytest.mark.parametrize("group_size", [4, 5])
@pytest.mark.parametrize("power", [1, 4])
def test_at_most_alpha_of_all_labelings_reject(group_size, power):
    """4v4 has one joint adjustment, where a high `power` makes outliers decisive."""
    graph_count = 2 * group_size
    features = np.random.default_rng(group_size).normal(size=(graph_count, 5))
    rejections = []
    for others in itertools.combinations(range(1, graph_count), group_size - 1):
        order = np.argsort(~np.isin(range(graph_count), (0, *others)), kind="stable")
        rejections.append(min(run_test(features[order], power=power)[0].values()) <= PLAN.alpha)
    assert 0 < np.mean(rejections) <= PLAN.alpha


def build_features(shifted_feature=None):
    features = np.random.default_rng(0).normal(size=(40, 5))
    if shifted_feature is not None:
        features[:20, shifted_feature] += 3
    return features


def test_cheap_statistic_has_a_small_pvalue_and_skips_the_others():
    pvalues, counts = run_test(build_features(0))
    assert pvalues[0] == pytest.approx(1 / 2000 / 0.5)
    assert counts == {0: 2000, 1: 2000}
    assert 2 in run_test(build_features(0), allow_skipping=False)[1]


def test_expensive_statistic_runs_to_the_end_if_it_is_extreme():
    pvalues, counts = run_test(build_features(3))
    assert [key for key, pvalue in pvalues.items() if pvalue <= PLAN.alpha] == [3]
    assert counts[2] == counts[3] == PLAN.max_count


def test_expensive_statistics_stop_early_without_a_difference():
    pvalues, counts = run_test(build_features())
    assert min(pvalues.values()) > PLAN.alpha
    assert max(counts[2], counts[3]) < PLAN.max_count


def test_subsample_starts_with_the_observed_data_and_repeats_no_resample():
    scheme = build_scheme(5, 5, 999)
    (batch,) = SubsampledScheme(scheme, 40, seed=1).iterate_batches(0, 40)
    all_rows = [tuple(row) for row in scheme.collect_contrasts()[:, 0].round(9)]
    indices = [all_rows.index(tuple(row)) for row in batch.contrasts[:, 0].round(9)]
    assert indices[0] == 0
    assert len(set(indices)) == 40
    assert indices != sorted(indices)
