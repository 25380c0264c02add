"""Identifies the installed gradlint and rule packs, without importing the packs."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from gradlint import __version__
from gradlint.driver.packs import installed_packs
from gradlint.source.text import digest_of


def tool_fingerprint() -> str:
    """Changes with any file of theirs, as a version number does not while a rule is written."""
    packs = installed_packs()
    # LibCST renders the fixes. An upgrade rewrites its `__init__.py`.
    files = [*_locations("libcst", whole=False)]
    for package in sorted({"gradlint", *(pack.module.partition(".")[0] for pack in packs)}):
        files += _locations(package, whole=True)
    stamps = [_stamp(file) for file in sorted(files)]
    return digest_of(ascii((__version__, sys.version, packs, stamps)).encode())


def _locations(package: str, *, whole: bool) -> Iterator[str]:
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):  # Loading the rules will explain.
        return
    if spec and spec.origin:
        yield spec.origin
    for top in (spec.submodule_search_locations or ()) if spec and whole else ():
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            yield from (f"{folder}/{name}" for name in names)


def _stamp(file: str) -> tuple[str, int, int]:
    try:
        status = os.stat(file)  # noqa: PTH116 - a Path for each file would slow every start.
    except OSError:
        return file, 0, 0
    return file, status.st_mtime_ns, status.st_size
