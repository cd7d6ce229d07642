"""The command-line flags for the options of `load`."""

import argparse
import contextlib
import re
from collections.abc import Collection, Iterator
from typing import Any

from .._errors import InputError
from .._io.options import OPTION_SPECS
from .._resources import Resources
from . import text


def parse_column(argument: str) -> int | str:
    return int(argument) if argument.isdecimal() else argument


def parse_byte_size(argument: str) -> int:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(?:([KMGT])(i?B)?|B)?", argument, re.IGNORECASE)
    if not match:
        raise argparse.ArgumentTypeError(f"must be a size such as 500MB or 2GiB; got {argument!r}")
    base = 1000 if (match[3] or "").upper() == "B" else 1024
    return int(float(match[1]) * base ** " KMGT".index((match[2] or " ").upper()))


_ARGUMENT_SPEC_BY_NAME: dict[str, dict[str, Any]] = {
    "vertices": {"metavar": "N|FILE|shared"},
    "table": {"metavar": "FILE"},
    "columns": {"nargs": 2, "type": parse_column, "metavar": "COLUMN"},
    "weight": {"nargs": "?", "const": True, "type": parse_column, "metavar": "COLUMN"},
    "time": {"type": parse_column, "metavar": "COLUMN"},
    "graph_id": {"type": parse_column, "metavar": "COLUMN"},
    "unit": {"type": parse_column, "metavar": "COLUMN"},
    "every": {"metavar": "LENGTH"},
    "time_format": {"metavar": "FORMAT"},
    "memory_limit": {"type": parse_byte_size, "metavar": "SIZE"},
    "spill_dir": {"metavar": "DIRECTORY"},
    "client": {"metavar": "ADDRESS"},
}
_ARGUMENT_SPEC_BY_TYPE: dict[object, dict[str, Any]] = {
    bool: {"action": "store_true"},
    bool | None: {"action": argparse.BooleanOptionalAction},
    int | None: {"type": int},
    float | None: {"type": float},
}
_OPTION_NAMES = [name for name, option_spec in OPTION_SPECS.items() if option_spec.help]


def format_flag(option: str) -> str:
    return "--scheduler" if option == "client" else f"--{option.replace('_', '-')}"


def add_arguments(parser: argparse.ArgumentParser, exclude: Collection[str] = ()) -> None:
    reading_group, resource_group = map(parser.add_argument_group, ("reading", "resources"))
    parser.set_defaults(**dict.fromkeys(exclude))
    for name in (name for name in _OPTION_NAMES if name not in exclude):
        option_spec = OPTION_SPECS[name]
        argument_spec = (
            _ARGUMENT_SPEC_BY_NAME.get(name)
            or _ARGUMENT_SPEC_BY_TYPE.get(option_spec.annotation)
            or {}
        )
        if option_spec.choices:
            argument_spec = {"choices": option_spec.choices}
        group = resource_group if name in (*Resources.__annotations__, "client") else reading_group
        help_text = option_spec.help.replace("%", "%%")
        group.add_argument(format_flag(name), dest=name, help=help_text, **argument_spec)
        if name == "weight":
            group.add_argument(
                "--no-weight", dest=name, action="store_const", const=False, help="ignore weights"
            )
    resource_group.add_argument(
        "-v", "--verbose", action="store_true", help="print the duration of each phase to stderr"
    )


@contextlib.contextmanager
def open_load_options(args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """Yields the keyword arguments for `load`, and closes any Dask client on exit."""
    options = {
        name: getattr(args, name) for name in _OPTION_NAMES if getattr(args, name) is not None
    }
    options["progress"] = text.is_stderr_terminal() and not args.verbose
    if args.vertices not in (None, "shared"):
        is_count = args.vertices.isdecimal()
        options["vertices"] = int(args.vertices) if is_count else text.read_labels(args.vertices)
    if args.client is None:
        yield options
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler requires Dask; install the `dask` extra") from None
    with Client(args.client) as client:
        yield options | {"client": client}
