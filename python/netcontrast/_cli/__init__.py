"""The `netcontrast` command, a thin wrapper around the public API."""

import ast
import contextlib
import glob
import logging
import os
import shlex
import sys
import traceback
from collections.abc import Iterator, Sequence

from .._errors import InputError
from .._output.result import escape_unprintable
from .._resources import logger
from . import load_arguments, output, text
from .parser import build_parser

_EXIT_ERROR, _EXIT_INTERRUPTED, _EXIT_BROKEN_PIPE = 2, 130, 141
_SHELL_EXPANDS_WILDCARDS = sys.platform != "win32"
_PATH_LIST_ARGUMENTS = {"a", "b", "graphs"}


def _format_shell_option(option: str, value: str) -> str:
    """Formats `option` and `value`, a Python literal, as command-line arguments."""
    flag = load_arguments.format_flag(option)
    if value in ("", "True", "False"):
        return f"--no-{flag[2:]}" if value == "False" else flag
    parsed: object = value
    with contextlib.suppress(ValueError, SyntaxError):
        parsed = ast.literal_eval(value)
    return shlex.join([flag, *map(str, parsed if isinstance(parsed, tuple | list) else [parsed])])


def _format_error(error: BaseException) -> str:
    if isinstance(error, InputError):
        return escape_unprintable(error.format_message(_format_shell_option))
    if isinstance(error, OSError):
        return escape_unprintable(
            f"{error.filename}: {error.strerror}" if error.filename else str(error)
        )
    if isinstance(error, MemoryError):
        return escape_unprintable(str(error) or "out of memory")
    return "unexpected error; please report it\n" + "".join(traceback.format_exception(error))


def _discard_stdout() -> None:
    """Redirects stdout to the null device, so that the flush at exit cannot change the status."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _expand_wildcards(paths: Sequence[str]) -> list[str]:
    """Expands `*` and `?` as a POSIX shell does. `[` is literal, as file names may contain it."""
    return [
        match for path in paths for match in sorted(glob.glob(path.replace("[", "[[]"))) or [path]
    ]


@contextlib.contextmanager
def _print_phases() -> Iterator[None]:
    handler, previous_level = logging.StreamHandler(), logger.level
    handler.setFormatter(logging.Formatter("netcontrast: %(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


def _run_command(argv: Sequence[str] | None) -> int:
    args = build_parser().parse_args(argv)
    if not _SHELL_EXPANDS_WILDCARDS:
        for name in vars(args).keys() & _PATH_LIST_ARGUMENTS:
            setattr(args, name, _expand_wildcards(getattr(args, name)))
    if sys.stdout is None:
        raise InputError("stdout must be open to print the result; it is closed")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    output.check_arguments(args)
    with _print_phases() if getattr(args, "verbose", False) else contextlib.nullcontext():
        status: int = args.run(args)
    try:
        sys.stdout.flush()
    except OSError:
        _discard_stdout()
        raise
    return status


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run_command(argv)
    except SystemExit:
        raise
    except BrokenPipeError:
        _discard_stdout()
        return _EXIT_BROKEN_PIPE
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    # An uncaught exception exits with status 1, which is reserved for a finding.
    except BaseException as error:
        text.print_diagnostic(_format_error(error))
        return _EXIT_ERROR
