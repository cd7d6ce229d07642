"""Comparison of result objects."""

import netcontrast as nc
import numpy as np
import pytest

from tests.support.graphs import select_null


def to_comparable_dict(result):
    """Converts a result to a dict without its load report, which depends on the source names."""
    return {name: value for name, value in result.to_dict().items() if name != "report"}


def get_view_pvalues(result):
    """Returns the adjusted p-value of each test statistic of a comparison."""
    return {name: view.pvalue for name, view in result.views.items()}


def assert_close(actual, expected, tolerance=1e-4):
    """Asserts that nested containers are equal, up to a relative `tolerance` for floats."""
    if isinstance(actual, dict):
        assert actual.keys() == expected.keys()
        actual, expected = list(actual.values()), [expected[name] for name in actual]
    if isinstance(actual, np.ndarray):
        actual, expected = actual.tolist(), expected.tolist()
    if isinstance(actual, list | tuple):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_close(actual_item, expected_item, tolerance)
    elif type(actual) is float:
        assert actual == pytest.approx(expected, rel=tolerance, abs=tolerance / 10)
    else:
        assert actual == expected


def run_all_analyses(data):
    """Returns the comparable results of the main analyses of two groups."""
    null = select_null(sum(map(len, data.n_edges)))
    results = [nc.compare(data, null=each, n_resamples=40) for each in (null, "graphs")]
    results += [nc.statistics(data), nc.effect_size(data, null=null)]
    results.append(nc.locate(data, null=null, n_resamples=40))
    return data.labels, data.n_edges, nc.operator_norm(data), list(map(to_comparable_dict, results))
