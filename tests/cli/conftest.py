"""Fixtures for the tests of the command line."""

import pytest
from netcontrast._cli import main


@pytest.fixture
def run_cli(capsys):
    def run_cli(*args):
        status = main(list(map(str, args)))
        return status, *capsys.readouterr()

    return run_cli
