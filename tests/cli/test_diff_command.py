"""The command `diff`, and the flags `--html` and `--verbose` of every analysis command."""

import html.parser
import json

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest

MARKUP = "<script>alert(1)</script><img/src=x>"


@pytest.fixture
def paths(write_file):
    """Of 100 old edges, 7 are removed and 2 change their weight. 3 edges are added."""
    rows = [f"{MARKUP},v{index},{'<b>' if index % 2 else 'link'},2\n" for index in range(103)]
    changed = [row.replace(",2\n", ",3\n") for row in rows[7:9]]
    sides = {"old.csv": rows[:100], "new.csv": changed + rows[9:]}
    return [
        write_file("source,target,kind,weight\n" + "".join(sides[name]), name) for name in sides
    ]


@pytest.mark.parametrize(
    ("flag", "passing", "failing"),
    [
        ("--min-jaccard", 93 / 103, 0.903),
        ("--max-removed", "7", "6"),
        ("--max-removed", "7%", "6.99%"),
        ("--max-removed", "0.07", "0.0699"),
        ("--max-added", "1.0", "1"),
        ("--max-changed", "2", "0"),
    ],
)
def test_gate_fails_only_beyond_its_limit(run_cli, paths, flag, passing, failing):
    assert run_cli("diff", *paths, flag, passing)[::2] == (0, "")
    status, stdout, stderr = run_cli("diff", *paths, flag, failing, "--json")
    assert status == 1
    assert json.loads(stdout) == nc.diff(*paths).to_dict()
    assert f"{flag} {failing} failed" in stderr


def test_tables_are_written_although_a_gate_fails(run_cli, paths, tmp_path):
    path = tmp_path / "types.parquet"
    flags = ["--edge-type", "kind", "--write", "edge_types", path, "--csv", "changed"]
    status, stdout, _ = run_cli("diff", *paths, *flags, "--max-added", 0)
    assert status == 1
    assert stdout.splitlines()[1:] == [f"{MARKUP},v7,<b>,2.0,3.0", f"{MARKUP},v8,link,2.0,3.0"]
    assert pd.read_parquet(path).to_dict("list") == nc.diff(*paths, "kind").table("edge_types")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--min-jaccard", "nan"], "from 0 to 1"),
        (["--csv", "added", "--json"], "cannot be combined"),
        (["--csv", "edge_types"], "--edge-type"),
        (["--write", "added", "missing.csv"], "must not overwrite"),
        (["--write", "added", "added.txt"], "must end with"),
        (["--html", "missing/page.html"], "existing directory"),
    ],
)
def test_invalid_flags_are_rejected_before_reading(run_cli, flags, message):
    status, _, stderr = run_cli("diff", "missing.csv", "absent.csv", *flags)
    assert status == 2
    assert message in stderr


class ParsedPage(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("command", "figure_count"),
    [
        ("diff", 1),
        ("compare", 1),
        ("locate", 1),
        ("scan", 1),
        ("watch", 0),
        ("size", 0),
        ("closeness", 0),
        ("minimax", 0),
    ],
)
def test_page_is_self_contained_and_escapes_labels(
    run_cli, paths, write_file, tmp_path, command, figure_count
):
    rng = np.random.default_rng(0)
    rows = [(MARKUP, f"v{index}") for index in range(20)]
    graphs = [
        write_file(
            "source,target\n"
            + "".join(
                f"{u},{v}\n" for u, v in [*rows[: 20 * (index < 4)], *rng.integers(9, size=(9, 2))]
            ),
            f"graph{index}.csv",
        )
        for index in range(8)
    ]
    groups = ["-a", *graphs[:4], "-b", *graphs[4:]]
    arguments = {
        "diff": [*paths, "--edge-type", "kind"],
        "scan": [*graphs, "--window", 3],
        "watch": [graphs[0], "--state", tmp_path / "state", "--time", MARKUP],
        "closeness": [*groups, "--epsilon", 1],
    }.get(command, groups)
    status, stdout, stderr = run_cli(command, *arguments, "--html", tmp_path / "page.html", "-v")
    page = ParsedPage(tmp_path / "page.html")
    assert status == 0
    assert "netcontrast: reading: " in stderr
    assert stdout.splitlines()[0] in page.text
    assert [source[:22] for source in page.sources] == ["data:image/png;base64,"] * figure_count
    assert not page.tags & {"script", "b", "link"}
    assert (MARKUP in page.text) == (command in ("diff", "locate", "scan", "watch"))
