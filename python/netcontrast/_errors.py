"""The exception for invalid input, with hints on how to fix it."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

type ErrorKind = Literal["invalid", "ambiguous", "missing", "unsupported", "limit", "memory"]


class Hint(NamedTuple):
    """An option that may fix an error. It is formatted as a keyword or as a command-line flag."""

    option: str
    #: The suggested value as a Python literal, or empty if the user must choose one.
    value: str = ""
    #: The condition or purpose that follows the option, such as "if it is a header".
    when: str = ""


class InputError(ValueError):
    """The input is malformed or ambiguous, or exceeds a limit.

    Parameters
    ----------
    message : str
        A description of the problem.
    remedies : iterable of tuple
        An `(option, value, when)` tuple for each option that may fix the problem.
    kind : str
        `"invalid"`, `"ambiguous"`, `"missing"`, `"unsupported"`, `"limit"` or `"memory"`.

    Attributes
    ----------
    options : tuple of str
        The names of the options in `remedies`.

    Examples
    --------
    >>> import netcontrast as nc
    >>> try:
    ...     nc.load([[(0, 1)]], threshold=1, density=0.5)
    ... except nc.InputError as error:
    ...     print(error.kind)
    invalid
    """

    __module__ = "netcontrast"

    def __init__(
        self,
        message: str,
        remedies: Iterable[tuple[str, str, str]] = (),
        kind: ErrorKind = "invalid",
    ) -> None:
        self.message, self.kind = message, kind
        self.remedies = tuple(Hint(*hint) for hint in remedies)
        super().__init__(message, self.remedies, kind)

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(hint.option for hint in self.remedies))

    def with_location(self, location: str) -> InputError:
        """Returns a copy whose message is prefixed with `location`."""
        return InputError(f"{location}: {self.message}", self.remedies, self.kind)

    def format_message(self, format_option: Callable[[str, str], str]) -> str:
        """Returns the message and its hints, formatted by `format_option(option, value)`."""
        hints = [
            f"{format_option(option, value)} {when}".rstrip()
            for option, value, when in self.remedies
        ]
        separator = ", or " if any(hint.when for hint in self.remedies) else " or "
        return f"{self.message}; pass {separator.join(hints)}" if hints else self.message

    def __str__(self) -> str:
        return self.format_message("{}={}".format)
