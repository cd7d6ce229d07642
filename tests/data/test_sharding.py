"""Kernels run on each worker's shard of the edges, and give the local results."""

import contextlib
import os

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
from distributed import WorkerPlugin
from netcontrast._data import dask_executor, executor

from tests.support.cluster import start_killable_cluster
from tests.support.results import assert_close, to_comparable_dict

VERTEX_COUNT = 60
COMMUNITIES = {vertex: vertex % 3 for vertex in range(VERTEX_COUNT)}


@pytest.fixture(scope="module")
def client():
    with start_killable_cluster(4) as client:
        yield client


@pytest.fixture(autouse=True)
def disable_gathering(monkeypatch):
    monkeypatch.setattr(executor, "MAX_GATHERED_PAIRS", 0)
    monkeypatch.delattr(dask_executor.DaskExecutor, "gather")
    # Each Lanczos iteration is a network round trip, and four cover the same code as many.
    monkeypatch.setattr("netcontrast._features.eigen.choose_iteration_count", lambda row_count: 4)
    monkeypatch.setattr("netcontrast._effect_size.operator._MAX_FOLD_EDGES", 0)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """Twelve weighted graphs. The last six have a dense block."""
    directory, rng = tmp_path_factory.mktemp("graphs"), np.random.default_rng(0)
    for index in range(12):
        probabilities = [[0.2 + 0.6 * (index >= 6), 0.2], [0.2, 0.2]]
        edges = nc.models.block_model([12, VERTEX_COUNT - 12], probabilities, directed=True).sample(
            rng=rng
        )
        frame = pd.DataFrame(edges, columns=["from", "to"])
        frame.assign(weight=rng.gamma(4, size=len(edges))).to_csv(
            directory / f"{index}.csv", index=False
        )
    return [directory / f"{index}.csv" for index in range(12)]


def run_locate(data, **options):
    result = nc.locate(data, n_resamples=20, **options)
    tables = [pd.DataFrame(result.table(unit_kind)).fillna(-1) for unit_kind in result.places]
    # Rows with tied scores may come in either order.
    sorted_tables = [table.sort_values(list(table.columns[:2])).to_dict("list") for table in tables]
    return (
        set(result.vertices),
        set(result.pairs),
        result.components,
        result.loadings,
        sorted_tables,
    )


ALL_UNIT_OPTIONS = {"communities": COMMUNITIES, "cluster_threshold": 2.5}
TREND_DESIGN = {"by": np.arange(12.0), "covariates": np.sin(np.arange(12))}
ANALYSES = {
    "two groups": (
        {"weight": False},
        lambda data: nc.compare(data, by=[0] * 6 + [1] * 6, n_resamples=20).to_dict(),
    ),
    "places": (
        {"weight": False},
        lambda data: run_locate(data, by=[0] * 6 + [1] * 6, **ALL_UNIT_OPTIONS),
    ),
    "a trend": (
        {"directed": True},
        lambda data: run_locate(
            data,
            **TREND_DESIGN,
            places=["pairs", "components"],
            control="fdr",
            alternative="greater",
        ),
    ),
    "three groups": (
        {"directed": True},
        lambda data: nc.compare(data, by=list("aaaabbbbcccc"), n_resamples=4).to_dict(),
    ),
    "distances": (
        {"repeats": "sum"},
        lambda data: nc.effect_size(data, by=[0] * 6 + [1] * 6).to_dict(),
    ),
}


@pytest.mark.parametrize(("options", "analyze"), ANALYSES.values(), ids=ANALYSES)
def test_sharded_results_match_local_results(client, paths, options, analyze):
    assert_close(
        analyze(nc.load(paths, client=client, **options)), analyze(nc.load(paths, **options))
    )


def test_edge_resampling_does_not_gather_store(client, paths):
    path_pair = paths[0], paths[-1]
    assert nc.compare(*path_pair, weight=False, null="edges", client=client) == nc.compare(
        *path_pair, weight=False, null="edges"
    )


def test_shards_are_balanced_across_workers(client, paths, large_graph_methods):
    path_pair = paths[0], paths[-1]
    data = nc.load(*path_pair, weight=False, client=client)
    for analyze in nc.compare, nc.locate:
        assert_close(
            to_comparable_dict(analyze(data, null="edges")),
            to_comparable_dict(analyze(*path_pair, weight=False, null="edges")),
        )
    workers_by_shard = client.who_has(data._graphs.store.executor.shards).values()
    assert sorted(worker for workers in workers_by_shard for worker in workers) == sorted(
        client.nthreads()
    )
    shard_records = data._graphs.store.map(nc._core.EdgeStore.export_records)
    assert max(map(len, shard_records)) < 0.4 * sum(map(len, shard_records))


@pytest.mark.parametrize("permuted", [False, True])
def test_analysis_recovers_from_killed_worker(client, paths, tmp_path, permuted):
    def analyze(data):
        return nc.compare(data, n_resamples=9).to_dict() if permuted else nc.operator_norm(data)

    data, marker_path = (
        nc.load(paths[:6], paths[6:], weight=False, client=client),
        tmp_path / "killed",
    )
    expected = analyze(data)

    class KillWorkerPlugin(WorkerPlugin):
        request_count = 0

        def transition(self, key, start, finish, **_):
            self.request_count += finish == "executing" and "_call_persisted" in str(key)
            if self.request_count == 6:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(marker_path)
                    os._exit(1)

    client.register_plugin(KillWorkerPlugin())
    assert analyze(data) == expected
    assert marker_path.exists()
