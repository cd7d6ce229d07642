"""Matplotlib drawing code, one module per panel. Import it lazily: Matplotlib is optional."""

from .._errors import InputError

try:
    import matplotlib  # noqa: F401
except ImportError:
    raise InputError("plotting requires matplotlib; install the `plot` extra") from None
