"""Applies `memory_limit` to input that must be read into memory as a whole."""

import io
from collections.abc import Callable

from .._errors import InputError
from .._resources import Resources
from .options import ReadOptions

_CHUNK_BYTES = 1 << 20
#: How far input is read past the limit, without being kept, to suggest a sufficient limit.
_MAX_DISCARDED_BYTES = 1 << 30


def check_memory(description: str, byte_count: int, options: ReadOptions) -> None:
    # Any limit allows one chunk, and creating a context is slower than reading a small graph.
    if byte_count > _CHUNK_BYTES:
        context = Resources(memory_limit=options.memory_limit).create_context()
        context.check_memory(description, min(byte_count, 1 << 62))


def read_within_limit(
    read: Callable[[int], bytes], options: ReadOptions, memory_factor: int = 1
) -> bytes:
    """Reads a stream to its end. Raises if `memory_factor` times its size exceeds the limit."""
    description = "reading the file into memory"
    buffer = io.BytesIO()
    try:
        while buffer.write(read(_CHUNK_BYTES)):
            check_memory(description, memory_factor * buffer.tell(), options)
    except InputError as error:
        if error.kind == "memory":
            byte_count, max_bytes = buffer.tell(), buffer.tell() + _MAX_DISCARDED_BYTES
            buffer.close()
            while byte_count < max_bytes and (chunk := read(_CHUNK_BYTES)):
                byte_count += len(chunk)
            check_memory(description, memory_factor * byte_count, options)
        raise
    return buffer.getvalue()
