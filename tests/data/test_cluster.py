"""Loading on a Dask cluster gives the local results, even if a worker is killed."""

import contextlib
import gzip
import os
import pickle
import signal
import time

import dask.dataframe
import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from netcontrast._cli import main

from tests.support.cluster import LOOPBACK_OPTIONS, start_killable_cluster
from tests.support.results import assert_close, run_all_analyses, to_comparable_dict
from tests.support.store import read_weights


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK_OPTIONS) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module", params=["{}", "v{}"])
def sources(request, tmp_path_factory):
    """A file that spans several byte ranges, a compressed file, and two directories of parts."""
    directory, make_label = tmp_path_factory.mktemp("graphs"), np.vectorize(request.param.format)
    frames = [
        pd.DataFrame(make_label(edges), columns=["from", "to"])
        for edges in nc.models.erdos_renyi(300, 0.1, directed=True).sample(4)
    ]
    pd.concat([frames[0]] * 40).to_csv(directory / "a1.csv", index=False)
    (directory / "a2.gz").write_bytes(gzip.compress(frames[1].to_csv().encode()))
    dask.dataframe.from_pandas(frames[2], 3).to_parquet(
        directory / "b1", compute_kwargs={"scheduler": "sync"}
    )
    dask.dataframe.from_pandas(frames[3], 3).to_csv(
        directory / "b2", compute_kwargs={"scheduler": "sync"}
    )
    return [directory / "a1.csv", directory / "a2.gz"], [directory / "b1", directory / "b2"]


@pytest.mark.parametrize("directed", [False, True])
def test_cluster_results_match_local_results(client, sources, directed):
    local, remote = (
        nc.load(*sources, directed=directed),
        nc.load(*sources, directed=directed, client=client),
    )
    assert remote.report == local.report
    # Each shard rounds its partial floating-point sums separately.
    assert_close(run_all_analyses(remote), run_all_analyses(local), 1e-9)


def test_large_graph_methods_match_local_results(client, sources, large_graph_methods):
    assert nc.compare(*sources, client=client) == nc.compare(*sources)


@pytest.mark.parametrize(
    "options",
    [
        {"repeats": "sum", "transform": "log", "missing": "drop"},
        {"repeats": "max", "threshold": 5, "missing": "drop", "directed": True},
        {"repeats": "sum", "vertices": "shared", "missing": "drop", "bipartite": True},
    ],
)
def test_weights_match_local_store(client, tmp_path, options):
    rng, paths = np.random.default_rng(0), [tmp_path / name for name in "ab"]
    for path, min_label in zip(paths, (0, 50), strict=True):
        # The file spans several byte ranges, so duplicate edges are first combined in a shard.
        frame = pd.DataFrame(
            rng.integers(min_label, min_label + 150, (120_000, 2)), columns=["from", "to"]
        )
        frame = ("v" + frame.astype(str)).assign(weight=rng.normal(min_label / 25, 2, len(frame)))
        frame.loc[:9, "weight"] = np.nan
        frame.to_csv(path, index=False, na_rep="NaN")
    local, remote = nc.load(*paths, **options), nc.load(*paths, client=client, **options)
    assert (remote.report, read_weights(remote)) == (local.report, read_weights(local))
    assert remote._graphs.max_abs_weight == local._graphs.max_abs_weight
    for actual, expected in zip(
        *(data._graphs.inner_products for data in (remote, local)), strict=True
    ):
        np.testing.assert_allclose(actual, expected, rtol=1e-10)


def test_dask_frame_is_read(client, sources):
    a, (b1, b2) = sources
    frames = [dask.dataframe.read_parquet(b1), b2]
    expected = to_comparable_dict(nc.statistics(*sources))
    assert to_comparable_dict(nc.statistics(a, frames, client=client)) == expected
    assert to_comparable_dict(nc.statistics(a, frames)) == expected


def test_scheduler_flag_connects_to_cluster(client, sources, capsys):
    files = ["-a", *map(str, sources[0]), "-b", *map(str, sources[1])]
    assert main(["minimax", *files, "--scheduler", client.scheduler.address]) == 0
    assert capsys.readouterr().out == f"{nc.minimax.decide(*sources)}\n"


def test_error_has_line_number_and_modified_file_is_reloaded(client, write_file):
    path = write_file("100 200\n" * 400_000 + "7\n")
    with pytest.raises(nc.InputError, match=r"graph\.txt, line 400001:"):
        nc.load(path, path, client=client)
    for edge_count in (1, 2):
        write_file("1 2\n" + f"1 {1 + edge_count}\n")
        assert nc.load(path, path, client=client).n_edges == ((edge_count,), (edge_count,))


@pytest.fixture
def killable_cluster():
    with start_killable_cluster(2) as client:
        yield client


@pytest.mark.parametrize("task_name", ["_read_part", "_call_on_store", "_export_shard"])
def test_load_recovers_from_killed_worker(killable_cluster, sources, tmp_path, task_name):
    marker_path = str(tmp_path / "killed")

    class KillWorkerPlugin(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing" and task_name in str(key):
                with contextlib.suppress(FileExistsError):
                    os.mkdir(marker_path)
                    os._exit(1)

    killable_cluster.register_plugin(KillWorkerPlugin())
    assert nc.compare(*sources, client=killable_cluster) == nc.compare(*sources)
    assert os.path.exists(marker_path)


def kill_shard_worker(client, data):
    (worker_address, *_), *_ = client.who_has(data._graphs.store.executor.shards).values()
    os.kill(client.run(os.getpid)[worker_address], signal.SIGKILL)
    while worker_address in client.nthreads():
        time.sleep(0.05)


def test_recomputed_shard_keeps_label_ids(killable_cluster, write_file):
    edges = np.random.default_rng(0).integers(50_000, size=(100_000, 2)).tolist()
    paths = [write_file("".join(f"v{i} v{j}\n" for i, j in edges), name) for name in "ab"]
    data = nc.load(*paths, client=killable_cluster, threads=2)
    kill_shard_worker(killable_cluster, data)
    assert read_weights(data) == read_weights(nc.load(*paths))


def test_recomputing_shard_from_modified_file_fails(killable_cluster, write_file):
    path = write_file("1 2\n2 3\n")
    data = nc.load(path, path, client=killable_cluster)
    write_file("1 2\n2 4\n3 4\n")
    kill_shard_worker(killable_cluster, data)
    with pytest.raises(nc.InputError, match=r"graph\.txt: the file changed"):
        read_weights(data)
    # The scheduler can leave the dependents of an erred task waiting forever.
    tasks = killable_cluster.cluster.scheduler.tasks
    assert "erred" not in {task.state for task in list(tasks.values())}


def test_graph_ids_selection_and_pickling(client, tmp_path):
    rows = np.random.default_rng(0).integers([6, 20, 20], size=(400, 3))
    frame = pd.DataFrame(rows, columns=["day", "from", "to"]).sort_values("day", ascending=False)
    paths = [tmp_path / f"{index}.csv" for index in range(3)]
    for path, part in zip(paths, (frame[:150], frame[150:], frame[:0]), strict=True):
        part.to_csv(path, index=False)
    expected = nc.load(frame, graph_id="day", repeats="sum")
    actual = nc.load(paths, graph_id="day", repeats="sum", client=client)
    assert read_weights(actual) == read_weights(expected)
    for subset in actual[[4, 1]], pickle.loads(pickle.dumps(actual))[[4, 1]]:
        assert read_weights(subset) == read_weights(expected[[4, 1]])
        assert subset.table["day"].tolist() == [4, 1]
