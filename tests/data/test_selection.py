"""`data[index]` and pickling, for each type of store."""

import pickle

import netcontrast as nc
import numpy as np
import pytest

from tests.support.graphs import sample_stack
from tests.support.markers import parametrize_directed
from tests.support.store import read_weights

STORE_OPTIONS = [{}, {"memory_limit": 1}, {"repeats": "sum", "transform": "log"}]


def sample_graphs(directed, weighted):
    """Returns eight graphs. Only the first has vertex 0 and the largest weight."""
    rng = np.random.default_rng(0)
    stack = sample_stack(rng, 8, 9, 0.6, directed).astype(float)
    stack[1:, 0] = stack[1:, :, 0] = 0
    return stack * ([[[9]], *rng.uniform(1, 2, (7, 1, 1))] if weighted else 1)


@parametrize_directed
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("options", STORE_OPTIONS)
def test_selection_and_pickle_equal_a_new_load(directed, weighted, options):
    stack = sample_graphs(directed, weighted)
    data, age = nc.load(stack, table={"age": range(8)}, **options), np.arange(8)
    for index in slice(1, None), [7, 0, 2, 2, -2], age % 3 > 0:
        expected = nc.load(stack[index], table={"age": age[index]}, **options)
        for actual in data[index], pickle.loads(pickle.dumps(data[index])):
            assert read_weights(actual) == read_weights(expected)
            assert (actual.labels, actual.n_edges) == (expected.labels, expected.n_edges)
            assert actual.table["age"].tolist() == age[index].tolist()
    assert nc.compare(actual, by="age").sizes == pytest.approx(nc.compare(expected, by="age").sizes)


def test_groups_and_times_follow_the_graphs():
    log = [(0, 1, day) for day in range(4)]
    data = nc.load(log, log[:3], time=2, every=1)
    assert (data[2:6].times, data[2:6].n_edges) == ((2, 3, 0, 1), ((1, 1), (1, 1)))
    assert data[[5, 0]].n_edges == data[:2].n_edges == ((1, 1),)
    assert [graph.times[0] for graph in pickle.loads(pickle.dumps(data))] == list(data.times)


def test_two_selections_are_two_groups():
    stack = sample_graphs(False, True)
    data = nc.load(stack)
    assert nc.compare(data[4:], data[:5][:4]).pvalue == nc.compare(stack[4:], stack[:4]).pvalue
    with pytest.raises(nc.InputError, match="graph 4 is in both groups"):
        nc.compare(data[4:], data[:5])


@pytest.mark.parametrize("weighted", [False, True])
def test_selection_without_edges(weighted):
    stack = sample_graphs(False, weighted)
    stack[4:] = 0
    assert nc.compare(nc.load(stack)[4:], by=[0, 0, 1, 1]).pvalue == 1


@pytest.mark.parametrize("index", [2, -3, [True], [], slice(0), "age", [0.5], [[0]], None])
def test_invalid_index(index):
    with pytest.raises(nc.InputError, match="must"):
        nc.load([[(0, 1)], [(1, 2)]])[index]


def test_pickle_requires_the_same_version(monkeypatch):
    state = pickle.dumps(nc.load([(0, 1)], vertices=[0, 1, "x"], progress=lambda *_: None))
    assert pickle.loads(state).labels == (0, 1, "x")
    monkeypatch.setattr(nc._core, "VERSION", "9.9")
    with pytest.raises(nc.InputError, match="only by the version"):
        pickle.loads(state)
