"""Expands a glob pattern in a local path, or in a URL whose directories can be listed."""

import errno
import fnmatch
import os
import re
from collections.abc import Iterator

from .._errors import InputError
from . import directories, urls
from .directories import PartFile

_WILDCARD = re.compile(r"[*?]|\[.+\]")


def is_pattern(path: str) -> bool:
    """Returns whether `path` has a wildcard, and is not the name of an existing local file."""
    if urls.is_url(path):
        return not urls.is_http(path) and "*" in urls.strip_query(path).replace("***@", "")
    return bool(_WILDCARD.search(path)) and not os.path.lexists(path)


def _match_segments(
    directory: str, segments: list[str], subdirectories: tuple[str, ...]
) -> Iterator[tuple[PartFile, bool]]:
    segment, *remaining = segments
    if segment == "**":
        yield from _match_segments(directory, remaining or ["*"], subdirectories)
    is_explicit = segment.startswith((".", "_"))
    for name, path, size in directories.list_visible_entries(directory, is_explicit):
        if size is None and (segment == "**" or (remaining and fnmatch.fnmatch(name, segment))):
            next_segments = segments if segment == "**" else remaining
            yield from _match_segments(path, next_segments, (*subdirectories, name))
        elif (
            not remaining
            and segment != "**"
            and fnmatch.fnmatch(name, segment)
            and (size != 0 or not directories.is_part_name(name))
        ):
            yield PartFile(path, subdirectories, name), size is None


def list_matches(pattern: str) -> list[tuple[PartFile, bool]]:
    """Lists the matches in natural order, each with whether it is a directory."""
    root, segments = pattern, list[str]()
    while is_pattern(root):
        root, name = urls.get_parent(root) if urls.is_url(root) else os.path.split(root)
        if not name and urls.is_url(pattern):
            raise InputError("a glob pattern must not have a wildcard in the host or bucket name")
        segments = [name, *segments] if name else segments
    matches = []
    if directories.is_directory(directory := root or os.curdir):
        directories.check_parent_directories(directory)
        matches = [
            (part if root else part._replace(path=os.path.normpath(part.path)), is_directory)
            for part, is_directory in _match_segments(directory, segments, ())
            # The files below a directory match `**` themselves.
            if (segments[-1] != "**" if is_directory else not pattern.endswith(("/", os.sep)))
        ]
    if not matches:
        raise FileNotFoundError(
            errno.ENOENT, "No such file or directory matches", urls.redact(pattern)
        )
    return matches


def list_files(path: str) -> list[PartFile]:
    """Lists the files below a directory, or those that a pattern matches, recursively."""
    if not is_pattern(path):
        return directories.list_files(path)
    files = []
    for match, is_directory in list_matches(path):
        files += (
            [
                part._replace(
                    subdirectories=(*match.subdirectories, match.name, *part.subdirectories)
                )
                for part in directories.list_files(match.path)
            ]
            if is_directory
            else [match]
        )
    return files
