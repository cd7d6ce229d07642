"""The test suite. It is a package so that `tests.io` and `tests.statistics` shadow no module."""
