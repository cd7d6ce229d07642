"""Accesses URLs through fsspec, and keeps their passwords and tokens out of names and errors."""

import errno
import io
import os
import re
from collections.abc import Callable
from typing import IO, Any

from .._errors import InputError
from .libraries import import_optional

_URL_SCHEME = re.compile(r"[a-z][\w+:.-]+://", re.IGNORECASE)
_SHORTENED_SCHEME = re.compile(r"(?:^|(?<=::))([a-z][\w+:.-]+):[/\\](?![/\\])", re.IGNORECASE)
#: Separates the URLs of a chain, such as `zip://edges.csv::s3://bucket/archive.zip`.
_CHAIN_SEPARATOR = re.compile(r"::(?=[\w+:.-]+://)")
#: After `user:`, a password may contain an unescaped slash, as AWS secret keys do.
_USERINFO = re.compile(r"[^/]*:(?!\d+/).*@|[^/]*@", re.DOTALL)
_QUERY = re.compile(r"[?#].*", re.DOTALL)


def is_url(path: str) -> bool:
    return "://" in path and bool(_URL_SCHEME.match(path))


def decode_path(path: str | os.PathLike[str]) -> str:
    """Converts `path` to text. Restores a URL whose `://` was shortened to `:/` by `pathlib`."""
    text = os.fsdecode(path)
    match = _SHORTENED_SCHEME.match(text)
    if match is None or os.path.lexists(match[0]):
        return text
    url = _SHORTENED_SCHEME.sub(r"\1://", text.replace(os.sep, "/"))
    return re.sub(r"(^|::)file://(?!/)", r"\1file:///", url)


def is_http(path: str) -> bool:
    return path.startswith(("http://", "https://"))


def redact(path: str) -> str:
    """Replaces the userinfo and the query string of a URL with `***`. Local paths are unchanged."""

    def redact_url(url: str) -> str:
        scheme, separator, location = url.partition("://")
        userinfo, query = _USERINFO.match(location), _QUERY.search(location)
        start, stop = userinfo.end() if userinfo else 0, query.start() if query else None
        prefix, suffix = "***@" * bool(userinfo), "?***" * bool(query)
        return f"{scheme}{separator}{prefix}{location[start:stop]}{suffix}"

    return "::".join(map(redact_url, _CHAIN_SEPARATOR.split(path))) if is_url(path) else path


def strip_query(path: str) -> str:
    """Returns `path` up to the end of its file name: without a query string or chained URLs."""
    return _QUERY.sub("", _CHAIN_SEPARATOR.split(redact(path))[0]) if is_url(path) else path


def _describe_error(error: BaseException, url: str) -> Exception:
    """Returns a new exception for `error`, with no credentials from `url`."""
    name = redact(url)
    # fsspec raises `FileNotFoundError` for any failed HTTP request, with the reason as its cause.
    cause = (is_http(url) and error.__cause__) or error
    status = getattr(cause, "status", None)
    if isinstance(cause, FileNotFoundError) or status == 404:
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    if isinstance(cause, PermissionError) or status in (401, 403):
        return PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)
    if isinstance(cause, OSError) and cause.errno:
        return OSError(cause.errno, os.strerror(cause.errno), name)
    if isinstance(cause, ImportError):
        return InputError(f"cannot read the URL: {cause}", kind="unsupported")
    # A library's message may quote any part of the URL, in any encoding.
    details = f"HTTP status {status}" if status else cause if name == url else type(cause).__name__
    return InputError(f"cannot read the URL: {details}")


def _call_redacted[T](url: str, function: Callable[..., T], *args: Any) -> T:
    try:
        return function(*args)
    except InputError, MemoryError:
        raise
    except Exception as error:
        redacted_error = _describe_error(error, url)
    # Outside the handler, the original exception does not become `__context__`.
    raise redacted_error


def _call_filesystem[T](url: str, function: Callable[[Any, str], T]) -> T:
    """Returns `function(filesystem, path)` for the fsspec file system and path of `url`."""
    fsspec = import_optional("fsspec", "urls")
    return _call_redacted(url, lambda: function(*fsspec.url_to_fs(url)))


class _UrlFile(io.BufferedIOBase):
    """An fsspec file whose errors are redacted."""

    def __init__(self, url: str, filesystem: Any, file: IO[bytes]) -> None:
        # An archive's file system closes its members when it is garbage collected.
        self._url, self._filesystem, self._file = url, filesystem, file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return not is_http(self._url)

    def read(self, size: int | None = -1) -> bytes:
        return _call_redacted(self._url, self._file.read, -1 if size is None else size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return _call_redacted(self._url, self._file.seek, offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def close(self) -> None:
        super().close()
        _call_redacted(self._url, self._file.close)


def open_binary(url: str) -> IO[bytes]:
    """Opens `url`. HTTP is streamed and is not seekable, because a server may ignore `Range`."""
    options = {"block_size": 0} if is_http(url) else {}

    def open_file(filesystem: Any, path: str) -> Any:
        return _UrlFile(url, filesystem, filesystem.open(path, "rb", **options))

    return _call_filesystem(url, open_file)


def is_directory(url: str) -> bool:
    # fsspec would treat any web page as a directory of links.
    return not is_http(url) and _call_filesystem(
        url, lambda filesystem, path: filesystem.isdir(path)
    )


def get_info(url: str) -> dict[str, Any]:
    return _call_filesystem(url, lambda filesystem, path: filesystem.info(path))


def list_directory(url: str) -> list[tuple[str, str, int | None]]:
    """Returns the name, URL and size of each entry. The size of a subdirectory is `None`."""
    first_url, *chained_urls = _CHAIN_SEPARATOR.split(url)

    def list_entries(filesystem: Any, path: str) -> list[tuple[str, str, int | None]]:
        # Some file systems parse a query string, and others treat it as a part of the path.
        base, *query = (first_url,) if "?" in path else first_url.partition("?")
        base += "" if base.endswith("/") else "/"
        return [
            (
                name := info["name"].rstrip("/").rpartition("/")[2],
                "::".join(["".join([base, name, *query]), *chained_urls]),
                None if info["type"] == "directory" else info["size"],
            )
            for info in filesystem.ls(path, detail=True)
            # An object store may list a placeholder for the directory itself.
            if info["name"].strip("/") != path.strip("/")
        ]

    return _call_filesystem(url, list_entries)


def get_parent(url: str) -> tuple[str, str]:
    """Returns the URL of the parent directory, and the name of `url`, which is "" for a host."""
    first_url, *chained_urls = _CHAIN_SEPARATOR.split(url)
    base, *query = first_url.partition("?")
    scheme, separator, location = base.partition("://")
    parent, _, name = location.rstrip("/").rpartition("/")
    parent_url = "::".join(["".join([scheme, separator, parent, *query]), *chained_urls])
    return parent_url, name if parent else ""
