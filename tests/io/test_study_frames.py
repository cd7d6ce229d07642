"""The fast paths for studies of many data frames give the graphs of the general reader."""

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest

from tests.support.markers import parametrize_directed
from tests.support.store import read_weights


@parametrize_directed
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_labelled_matrices_and_edge_frames_equal_their_entries(directed, dtype):
    rng, matrices, edge_frames, expected = np.random.default_rng(0), [], [], {}
    for index in range(4):
        # Each graph lacks a vertex, and has its own order of the others.
        labels = rng.permutation(14)[1:]
        values = (rng.normal(size=(13, 13)) * (rng.random((13, 13)) < 0.8)).astype(dtype)
        values = values if directed else values + values.T
        matrices.append(pd.DataFrame(values, *[labels.astype(str)] * 2))
        source, target = np.meshgrid(labels, labels, indexing="ij")
        columns = {"source": source.ravel(), "target": target.ravel(), "weight": values.ravel()}
        edge_frames.append(pd.DataFrame(columns))
        expected |= {
            (index, source, target): weight
            for source, target, weight in edge_frames[-1].itertuples(index=False)
            if weight and source != target and (directed or source < target)
        }
    for graphs in matrices, edge_frames:
        data = nc.load(graphs, directed=directed)
        assert data._graphs.store.local.is_dense
        assert read_weights(data) == expected


def test_dense_edge_frame_with_unequal_duplicates_is_an_error():
    source, target = np.indices((8, 8)).reshape(2, -1)
    frame = pd.DataFrame({"source": source, "target": target, "weight": source + 2.0})
    with pytest.raises(nc.InputError, match="unequal weights"):
        nc.load(frame)


def test_categories_before_integer_endpoints_are_ambiguous(tmp_path):
    rng = np.random.default_rng(0)
    kind, site = rng.choice(["call", "text"], 200), rng.choice(["north", "south", "east"], 200)
    first, second = rng.integers(50, size=(2, 200))
    frame = pd.DataFrame({"kind": kind, "site": site, "who": first, "whom": second})
    frame.to_csv(tmp_path / "calls.csv", index=False)
    for source in frame.astype({"kind": "category", "site": "category"}), tmp_path / "calls.csv":
        with pytest.raises(nc.InputError, match=r'columns=."who", "whom"'):
            nc.load(source)
    measurements = frame.assign(kind=first.astype(str) + "x", site=second.astype(str) + "x")
    assert nc.load(measurements).n_vertices == 50
