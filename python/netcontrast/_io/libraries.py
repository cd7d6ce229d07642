"""Imports optional dependencies, and translates the exceptions of third-party libraries."""

import importlib
from typing import Any

from .._errors import InputError


def import_optional(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"this input requires {module}; install the extra `{extra}`", kind="unsupported"
        ) from None


class wrap_library_errors:
    """A context manager that converts library exceptions, except OS errors, to `InputError`."""

    def __init__(self, description: str) -> None:
        self._description = description

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, _error_type: object, error: BaseException | None, _traceback: object
    ) -> None:
        is_system_error = isinstance(error, MemoryError | FileNotFoundError | PermissionError) or (
            isinstance(error, OSError) and error.errno
        )
        if (
            isinstance(error, Exception)
            and not isinstance(error, InputError)
            and not is_system_error
        ):
            raise InputError(f"cannot read {self._description}: {error}") from error
