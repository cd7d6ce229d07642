"""In-memory files."""

import io


def write_to_buffer(writer, *args, **options):
    """Calls `writer(file, *args, **options)` and returns the output as a readable binary file."""
    writer(buffer := io.BytesIO(), *args, **options)
    return io.BytesIO(buffer.getvalue())
