"""Runs every example in the README, the docs and the docstrings."""

import doctest
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import netcontrast as nc
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def extract_code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture
def example_directory(page, request, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if any("data/" in block for block in extract_code_blocks(page, "(?:pycon|console)")):
        (tmp_path / "data").symlink_to(request.getfixturevalue("data_directory"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if extract_code_blocks(page, "pycon")],
    ids=lambda page: page.name,
)
def test_python_examples(page, example_directory):
    examples = doctest.DocTestParser().get_doctest(
        "\n".join(extract_code_blocks(page, "pycon")), {}, page.name, None, 0
    )
    assert doctest.DocTestRunner(optionflags=DOCTEST_FLAGS).run(examples).failed == 0


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if extract_code_blocks(page, "console")],
    ids=lambda page: page.name,
)
def test_shell_examples(page, example_directory):
    for example in re.split(
        r"^\$ ", "".join(extract_code_blocks(page, "console")), flags=re.MULTILINE
    )[1:]:
        command, expected = example.split("\n", 1)
        # ./run installs the package and then calls the command; here it is installed already.
        command = command.replace("./run ", "netcontrast ")
        output = subprocess.run(
            command, shell=True, capture_output=True, text=True, check=True
        ).stdout
        assert doctest.OutputChecker().check_output(expected, output, DOCTEST_FLAGS), output


def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(nc.__path__, "netcontrast.")]
    results = [
        doctest.testmod(importlib.import_module(name)) for name in names if "__main__" not in name
    ]
    assert sum(result.attempted for result in results) > 20
    assert sum(result.failed for result in results) == 0
