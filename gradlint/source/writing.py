"""Writes files so that each is, at every moment, either the old one or the new one."""

from __future__ import annotations

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from gradlint.source.errors import UnwritableSource
from gradlint.source.reading import file_digest


def write_file(path: Path, data: bytes, *, expected_digest: str | None = None) -> None:
    """Replace or create a file, through any symbolic link, keeping its owner and permissions.

    With `expected_digest`, a file that no longer has that content is left alone.
    """
    target = Path(os.path.realpath(path))
    try:
        if target.exists():
            _check_writable(target)
        _replace(target, data, expected_digest)
    except OSError as error:
        raise UnwritableSource(str(error.strerror or error).lower()) from None


def _check_writable(target: Path) -> None:
    mode = target.stat().st_mode
    if not stat.S_ISREG(mode):
        raise UnwritableSource("it is not a regular file")
    # A rename ignores the file's own permissions, and so does root.
    if not mode & 0o222 or not os.access(target, os.W_OK):
        raise UnwritableSource("it is read-only")


def _replace(target: Path, data: bytes, expected_digest: str | None) -> None:
    temporary = target.with_name(f".gradlint-{os.urandom(6).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                _copy_metadata(target, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        # Checked last, to leave an editor the shortest time in which to save unnoticed.
        if expected_digest is not None and file_digest(target) != expected_digest:
            raise UnwritableSource("it changed after it was read")
        temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _copy_metadata(original: Path, copy: Path) -> None:
    status = original.stat()
    if hasattr(os, "chown"):
        # Anyone may keep the group. Only root may keep another user as the owner.
        with suppress(OSError):
            os.chown(copy, -1, status.st_gid)
            os.chown(copy, status.st_uid, -1)
    shutil.copystat(original, copy)
    os.utime(copy)
