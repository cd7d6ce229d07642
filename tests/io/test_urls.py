"""URLs: HTTP, chains and directories, and the redaction of their credentials."""

import functools
import http.server
import io
import json
import logging
import threading
import traceback
import zipfile

import fsspec
import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from netcontrast._cli import main
from netcontrast._io import urls

from tests.support.cluster import LOOPBACK_OPTIONS

EDGES = pd.DataFrame({"source": range(10), "target": range(1, 11)})
CSV = EDGES.to_csv(index=False).encode()
SECRET = "s3cr3t"


class RequestHandler(http.server.SimpleHTTPRequestHandler):
    """Ignores `Range`. Answers `/status/N` with that status, and truncates `/truncated`."""

    def send_head(self):
        path = self.path.partition("?")[0]
        if path.startswith("/status/"):
            return self.send_error(int(path.removeprefix("/status/")))
        if path != "/truncated":
            return super().send_head()
        self.send_response(200)
        self.send_header("Content-Length", str(2 * len(CSV)))
        self.end_headers()
        return io.BytesIO(CSV)

    def log_message(self, *_):
        pass


@pytest.fixture
def make_url(tmp_path):
    """Serves `tmp_path`. The value is a function that returns a file's URL, with credentials."""
    (tmp_path / "edges.csv").write_bytes(CSV)
    handler = functools.partial(RequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield lambda name: f"http://u:{SECRET}@127.0.0.1:{server.server_port}/{name}?sig={SECRET}"
        server.shutdown()


def format_exception_chain(error):
    """Includes suppressed contexts, which error trackers may record."""
    if error is None:
        return ""
    causes = map(format_exception_chain, (error.__cause__, error.__context__))
    return "".join([repr(error), *traceback.format_exception(error), *causes])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://user:pw@host/a.csv?token=t#x", "https://***@host/a.csv?***"),
        ("HTTPS://token@host:8080/a.csv", "HTTPS://***@host:8080/a.csv"),
        ("s3://key:a/b+c@bucket/a.csv", "s3://***@bucket/a.csv"),
        ("ftp://user:p@s::s@host/a.csv", "ftp://***@host/a.csv"),
        ("ftp://user:p?s#s@host/a.csv", "ftp://***@?***"),
        ("http://host:80/a.csv?user=a@b&token=t", "http://host:80/a.csv?***"),
        (
            "zip://a.csv::simplecache::ftp://u:p@h/z?t",
            "zip://a.csv::simplecache::ftp://***@h/z?***",
        ),
        ("simplecache::https://u:p@host/a", "simplecache::https://***@host/a"),
        ("s3://bucket/run@2/a.csv", "s3://bucket/run@2/a.csv"),
        ("local/u:p@host?x", "local/u:p@host?x"),
    ],
)
def test_redact(url, expected):
    assert urls.redact(url) == expected


def test_http_without_range_requests(make_url, tmp_path):
    EDGES.to_parquet(tmp_path / "edges.parquet")
    np.save(tmp_path / "stack.npy", [np.eye(11, k=1)] * 2)
    np.savez(tmp_path / "stack.npz", np.array([np.eye(11, k=1)] * 2))
    # This file exceeds fsspec's block size, after which it would request a second range.
    (tmp_path / "large.csv").write_bytes(CSV + b"0,1\n" * 3_000_000 + b"0,2\n")
    names = "edges.csv", "edges.parquet", "stack.npy", "stack.npz", "large.csv"
    assert nc.load(list(map(make_url, names))).n_edges == ((*[10] * 6, 11),)


def test_directory_in_a_chained_url(tmp_path):
    with zipfile.ZipFile(tmp_path / "edges.zip", "w") as archive:
        for source, rows in EDGES.groupby("source"):
            archive.writestr(f"by/source={source}/part-0.parquet", rows[["target"]].to_parquet())
        archive.writestr("by/part-1", "")
    url = f"zip://by::file://{tmp_path.as_posix()}/edges.zip"
    assert nc.load(url, EDGES).report.identical == 1


def test_results_and_progress_omit_credentials(make_url, capfd):
    directory = f"memory://user:{SECRET}@host/parts"
    fsspec.filesystem("memory").pipe({f"{directory}/part-{index}.csv": CSV for index in range(2)})
    for folders in None, "graphs":
        data = nc.load(make_url("edges.csv"), directory, folders=folders, progress=True)
        output = f"{data!r} {data.report} {json.dumps(data.report.to_dict())} {capfd.readouterr()}"
        assert "edges.csv" in output
        assert SECRET not in output


@pytest.mark.parametrize(
    ("name", "error_type"),
    [
        ("absent.csv", FileNotFoundError),
        ("absent.npy", FileNotFoundError),
        ("status/403", PermissionError),
        ("status/400", nc.InputError),
        ("truncated", nc.InputError),
        ("edges.csv", nc.InputError),
    ],
)
@pytest.mark.parametrize("chain", ["", "simplecache::", "zip://member.csv::"])
def test_errors_omit_credentials(make_url, name, error_type, chain):
    options = {"columns": ("absent", "target")} if name == "edges.csv" else {}
    with pytest.raises((nc.InputError, OSError) if chain else error_type) as caught:
        nc.load(chain + make_url(name), **options)
    assert name in str(caught.value)
    assert SECRET not in format_exception_chain(caught.value)


@pytest.mark.parametrize(
    "load",
    [
        lambda url: nc.load([url("edges.csv")] * 2),
        lambda url: nc.load(url("{id}.csv")),
        lambda url: nc.load(url("{id}.csv"), EDGES),
        lambda url: nc.load(url("{id}.csv"), table={"other": [1]}),
        lambda url: nc.load(EDGES, table=url("absent.csv")),
        lambda url: nc.load(url("edges.csv").replace("http", "unknown")),
    ],
)
def test_argument_errors_omit_credentials(make_url, load):
    with pytest.raises((nc.InputError, OSError)) as caught:
        load(make_url)
    assert SECRET not in format_exception_chain(caught.value)


def test_command_line_omits_credentials(make_url, capfd):
    assert main(["compare", "-a", make_url("absent.csv"), "-b", make_url("edges.csv")])
    output = str(capfd.readouterr())
    assert "absent.csv" in output
    assert SECRET not in output


def test_cluster_omits_credentials(make_url, capfd):
    with (
        LocalCluster(n_workers=1, silence_logs=logging.INFO, **LOOPBACK_OPTIONS) as cluster,
        Client(cluster) as client,
    ):
        outputs = [str(nc.load(make_url("edges.csv"), client=client).report.to_dict())]
        for name in "absent.csv", "truncated":
            with pytest.raises((nc.InputError, OSError)) as caught:
                nc.load(make_url(name), client=client)
            outputs.append(format_exception_chain(caught.value))
        outputs += map(str, (client.get_worker_logs(), client.get_events()))
    assert SECRET not in str([*outputs, capfd.readouterr()])
