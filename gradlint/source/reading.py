"""Makes a Source from a file, from bytes or from text."""

from __future__ import annotations

import os
import stat
from pathlib import Path

from gradlint.source.encoded import EncodedSource
from gradlint.source.errors import UnreadableSource
from gradlint.source.limits import MAX_CODE_SIZE, MAX_NOTEBOOK_SIZE, too_large
from gradlint.source.text import Source, digest_of

UNREADABLE = "unreadable"
"""Stands for the digest of a file that exists and cannot be read."""


def read_source(path: Path) -> Source:
    """Read a Python file or a notebook."""
    path = absolute(path)
    source = bytes_source(read_bytes(path), display_name(path), path)
    source.is_from_disk = True
    return source


def bytes_source(data: bytes, filename: str, path: Path | None = None) -> Source:
    """Decode the content of a file. The name says whether it is a notebook."""
    _check_size(len(data), filename)
    if is_notebook(filename):
        from gradlint.source.notebook_file import NotebookFile

        return NotebookFile(data, filename, path)
    return EncodedSource(data, filename, path)


def text_source(text: str, filename: str, path: Path | None = None) -> Source:
    """Wrap Python text that is already decoded, such as an editor's buffer."""
    return Source(text.removeprefix("\ufeff"), filename, path)


def file_digest(path: Path) -> str | None:
    """Return the `Source.digest` of a file without decoding it, or None if it cannot be read."""
    try:
        return digest_of(read_bytes(path))
    except UnreadableSource:
        return None


def is_notebook(filename: str) -> bool:
    return filename.lower().endswith(".ipynb")


def absolute(path: str | os.PathLike[str]) -> Path:
    """Make a path absolute and drop its `..`. Links stay, as they decide a module's name."""
    whole = Path(path).absolute()
    if ".." not in whole.parts:
        return whole
    # The parent of a link to a folder is not the folder that holds the link.
    after = len(whole.parts) - whole.parts[::-1].index("..")
    return Path(os.path.realpath(Path(*whole.parts[:after])), *whole.parts[after:])


def display_name(path: Path) -> str:
    """Name an absolute path for reports: relative to the working directory when under it."""
    try:
        return path.relative_to(Path.cwd()).as_posix()
    except (ValueError, OSError):
        return path.as_posix()


def read_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        # Opening a named pipe would wait for ever.
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableSource("The path is not a regular file.")
        _check_size(status.st_size, path.name)
        return path.read_bytes()
    except OSError as error:
        raise UnreadableSource(f"The file cannot be read: {error.strerror}.") from None


def _check_size(size: int, filename: str) -> None:
    limit = MAX_NOTEBOOK_SIZE if is_notebook(filename) else MAX_CODE_SIZE
    if size > limit:
        raise UnreadableSource(too_large("file", limit))
