"""An index of the words in each file of a project, to find who may call a function.

A file's entry is the checksums of its words. Looking one up is a search in bytes, and a rare
false hit only costs the reading of that file.
"""

from __future__ import annotations

import json
import os
import re
import sys
from array import array
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from string import ascii_letters, digits
from zlib import crc32

from gradlint.outline.extent import Extent, Stamp, TooLarge, extent_of
from gradlint.source import Source, UnreadableSource, read_source
from gradlint.source.limits import MAX_CODE_SIZE
from gradlint.source.text import digest_of

Entries = dict[str, tuple[Stamp, bytes]]
_WORDS_ONLY = bytes(each if chr(each) in f"{ascii_letters}{digits}_" else 32 for each in range(256))
_ASKED = f"{os.sep}?"
STAR_IMPORT = "import *"
"""Counts as a word, since a file that has one passes on names that it does not spell."""
_BASES = re.compile(rb"class[ \t]+\w+[ \t]*[(\[]([^:]*)")
_STAR_IMPORT = re.compile(rb"import[\s\\]*\*")


class Mentions:
    """`store` is a folder to keep the index in, and `overlays` stand in for files on disk."""

    def __init__(self, overlays: Mapping[Path, Source], store: Path | None = None) -> None:
        self.store = store
        self._overlays = overlays
        self._extents: dict[str, Extent] = {}
        self._indexes: dict[Extent, Entries | None] = {}
        self._current: set[Extent] = set()
        self._found: dict[tuple[Extent, str], list[str]] = {}
        self._overlaid: dict[str, bytes] = {}

    def refresh(self) -> None:
        """Look at the disk and the overlays again, when next asked."""
        for known in (self._extents, self._current, self._found):
            known.clear()
        self._overlaid = {
            key: self._overlaid[key]
            for it in self._overlays.values()
            if (key := it.digest) in self._overlaid
        }

    def extent(self, folder: str) -> Extent:
        if folder not in self._extents:
            self._extents[folder] = extent_of(folder)
        return self._extents[folder]

    def others(self, path: str, name: str) -> list[str] | None:
        """Return the other files of a file's project that hold a name; None if it is too large."""
        extent = self.extent(path.rpartition(os.sep)[0])
        if (extent, name) not in self._found:
            if (entries := self._index(extent)) is None:
                return None
            files = {each: words for each, (_, words) in entries.items()} | self._unsaved(extent)
            needle = _packed([name.encode()])
            self._found[extent, name] = sorted(each for each in files if needle in files[each])
        return [each for each in self._found[extent, name] if each != path]

    def holds(self, asked: str, expected: str | None) -> bool:
        """Whether a `question` still has the same answer."""
        path, _, name = asked.rpartition(_ASKED)
        return answer(self.others(path, name)) == expected

    def _unsaved(self, extent: Extent) -> dict[str, bytes]:
        found = {}
        for path, source in self._overlays.items():
            if extent.holds(str(path)):
                if source.digest not in self._overlaid:
                    self._overlaid[source.digest] = _checksums(source.text.encode(errors="replace"))
                found[str(path)] = self._overlaid[source.digest]
        return found

    def _index(self, extent: Extent) -> Entries | None:
        if extent not in self._current:
            self._current.add(extent)
            kept = self.store and self.store / f"{digest_of(ascii(extent).encode())}.entry"
            old = self._indexes.get(extent) or (_load(kept) if kept else {})
            try:
                stamps = [(path, stamp) for path, stamp in extent.entries() if stamp]
            except TooLarge:
                self._indexes[extent] = None
                return None
            new = self._indexes[extent] = {
                path: old[path]
                if path in old and old[path][0] == stamp
                else (stamp, _read(path, stamp))
                for path, stamp in stamps
            }
            if kept and new != old:
                _save(kept, new)
        return self._indexes[extent]


def question(path: str, name: str) -> str:
    """Return the key of a lookup among the paths that a result depends on."""
    return f"{path}{_ASKED}{name}"


def asked_in(dependency: str) -> tuple[str, str] | None:
    """Return the file that asked and the name, if a dependency is a `question`."""
    path, is_asked, name = dependency.rpartition(_ASKED)
    return (
        (path, name)
        if is_asked and (name.strip("()").isidentifier() or name == STAR_IMPORT)
        else None
    )


def answer(found: list[str] | None) -> str:
    return digest_of(ascii(found).encode())


def as_base(name: str) -> str:
    """Return the word that a file holds if a class in it inherits from a name."""
    return f"({name})"


def _checksums(data: bytes) -> bytes:
    words = [*dict.fromkeys(data.translate(_WORDS_ONLY).split())]
    words += [b"(%s)" % it for it in b" ".join(_BASES.findall(data)).translate(_WORDS_ONLY).split()]
    return _packed([*words, STAR_IMPORT.encode()] if _STAR_IMPORT.search(data) else words)


def _packed(words: Iterable[bytes]) -> bytes:
    return array("I", map(crc32, words)).tobytes()


def _read(path: str, stamp: Stamp) -> bytes:
    with suppress(OSError, UnreadableSource):
        if path.endswith(".ipynb") and Path(path).is_file():
            return _checksums(read_source(Path(path)).text.encode(errors="replace"))
        if stamp[1] <= MAX_CODE_SIZE and Path(path).is_file():  # a named pipe would never end
            return _checksums(Path(path).read_bytes())
    return b""


def _seal(data: bytes) -> bytes:
    return f"{crc32(data, sys.byteorder == 'big'):08x}".encode()


def _load(kept: Path) -> Entries:
    entries: Entries = {}
    with suppress(OSError):
        seal, _, data = kept.read_bytes().partition(b"\n")
        header, _, words = data.partition(b"\n")
        for path, stamp, start, end in json.loads(header) if seal == _seal(data) and data else ():
            entries[path] = tuple(stamp), words[start:end]
    return entries


def _save(kept: Path, entries: Entries) -> None:
    header, end = [], 0
    for path, (stamp, words) in entries.items():
        header.append((path, stamp, end, end := end + len(words)))
    data = json.dumps(header).encode() + b"\n" + b"".join(words for _, words in entries.values())
    temporary = kept.with_suffix(f".{os.urandom(4).hex()}.tmp")
    with suppress(OSError):
        temporary.write_bytes(_seal(data) + b"\n" + data)
        temporary.replace(kept)
