"""The files around the one being checked, parsed on demand and kept within a memory bound."""

from __future__ import annotations

import os
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gradlint.outline.mentions import Mentions
from gradlint.outline.module import Module
from gradlint.source import Source, UnreadableSource, parse, read_source
from gradlint.source.reading import UNREADABLE, file_digest, read_bytes
from gradlint.source.text import digest_of

# A syntax tree takes about 35 bytes for each character of source.
_MOST_CHARACTERS = 5_000_000


class _Entry(NamedTuple):
    module: Module | None
    digest: str
    stamp: object
    size: int
    path: Path


class Project:
    """Reads imported modules. `overlays` holds text that takes the place of a file on disk."""

    def __init__(self, overlays: Mapping[Path, Source] | None = None) -> None:
        self._overlays = {} if overlays is None else overlays
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._characters = 0
        self._existing: dict[str, bool] = {}
        self.mentions = Mentions(self._overlays)
        self._digests: dict[str, str] = {}

    def refresh(self) -> None:
        """Forget whatever has changed on disk or in the overlays."""
        self._existing.clear()
        self._digests.clear()
        self.mentions.refresh()
        for path, entry in list(self._entries.items()):
            if entry.stamp != self._stamp(entry.path):
                self._forget(path)

    def digest(self, path: str) -> str:
        if path not in self._digests:
            entry = self._entries.get(path)
            self._digests[path] = entry.digest if entry else self.read(path)[1]
        return self._digests[path]

    def exists(self, path: str) -> bool:
        if path not in self._existing:
            is_overlaid = bool(self._overlays) and Path(path) in self._overlays
            self._existing[path] = is_overlaid or os.path.exists(path)  # noqa: PTH110 - never raises
        return self._existing[path]

    def outline(self, source: Source) -> Module:
        """Return the outline of the file being checked, which may be known from an import."""
        path = str(source.path)
        entry = self._entries.get(path)
        if entry and entry.module and entry.digest == source.digest:
            if entry.module.source.filename == source.filename:
                return entry.module
            return Module(source, entry.module.tree)
        module = Module(source, parse(source))
        if entry is None and source.path and self._is_as_imported(source, source.path):
            stamp = self._stamp(source.path)
            self._remember(
                path, _Entry(module, source.digest, stamp, len(source.text), source.path)
            )
        return module

    def _is_as_imported(self, source: Source, path: Path) -> bool:
        """Whether a text is what other files see: not standard input, or a half-fixed one."""
        imported = self._overlays.get(path)
        if imported is None:
            return source.is_from_disk
        return (imported.digest, imported.filename) == (source.digest, source.filename)

    def load(self, path: str) -> tuple[Module | None, str]:
        """Return the outline of an imported file, or None if it is unreadable, and its digest."""
        if path not in self._entries:
            self._remember(path, self._read(Path(path)))
        self._entries.move_to_end(path)
        entry = self._entries[path]
        return entry.module, entry.digest

    def source(self, path: str) -> Source | None:
        if (entry := self._entries.get(path)) and entry.module:
            return entry.module.source
        with suppress(UnreadableSource):
            return self._overlays.get(Path(path)) or read_source(Path(path))
        return None

    def read(self, path: str) -> tuple[bytes, str]:
        """Return the content of a file, which is empty if it cannot be read, and its digest."""
        if self._overlays and (overlay := self._overlays.get(Path(path))):
            return overlay.to_bytes(), overlay.digest
        try:
            data = read_bytes(Path(path))
        except UnreadableSource:
            return b"", UNREADABLE
        return data, digest_of(data)

    def _read(self, path: Path) -> _Entry:
        stamp, digest = self._stamp(path), ""
        try:
            source = self._overlays.get(path) or read_source(path)
            digest = source.digest
            return _Entry(Module(source, parse(source)), digest, stamp, len(source.text), path)
        except UnreadableSource:
            # The file gets its own finding when it is checked.
            return _Entry(None, digest or file_digest(path) or UNREADABLE, stamp, 0, path)

    def _stamp(self, path: Path) -> object:
        if overlay := self._overlays.get(path):
            return overlay.digest
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

    def _remember(self, path: str, entry: _Entry) -> None:
        self._characters += entry.size
        while self._entries and self._characters > _MOST_CHARACTERS:
            self._forget(next(iter(self._entries)))
        self._entries[path] = entry

    def _forget(self, path: str) -> None:
        self._characters -= self._entries.pop(path).size
