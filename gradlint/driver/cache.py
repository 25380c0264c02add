"""Remembers the findings of each file, with everything that they depended on.

Each entry is one JSON file behind a checksum. Whatever goes wrong with it is a miss.
"""

from __future__ import annotations

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from gradlint.config.selection import Catalogue
from gradlint.driver.baseline import Entry
from gradlint.driver.finding_data import from_data, to_data
from gradlint.driver.fingerprint import tool_fingerprint
from gradlint.driver.tasks import Result, Task
from gradlint.outline.mentions import Mentions, asked_in
from gradlint.source import file_digest
from gradlint.source.reading import UNREADABLE
from gradlint.source.text import digest_of

_DAY = 24 * 60 * 60
_LIFETIME = 30 * _DAY
_ENTRY_NAME = re.compile(r"[0-9a-f]{32}\.(?:entry|[0-9a-f]+\.tmp)")


def default_folder() -> Path | None:
    if named := os.environ.get("GRADLINT_CACHE_DIR"):
        return Path(named)
    from platformdirs import user_cache_path

    try:
        folder = user_cache_path("gradlint", appauthor=False)
    except RuntimeError:
        return None
    return folder if folder.is_absolute() else None  # There is no home folder.


class Cache:
    """Serves one run: it looks at each file on disk only once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._mentions = Mentions({}, folder)
        self._tool = tool_fingerprint()
        # Findings name files relative to the working directory.
        self._context = (str(Path.cwd()), str(Path(__file__).parent))
        self._digests: dict[str, str | None] = {}
        self._presence: dict[str, bool] = {}
        self._prepared = False

    def catalogue(self) -> Catalogue:
        """Return the rules' codes and names. Importing the rules would take longer than a run."""
        entry = self._entry("catalogue", self._tool)
        match self._read(entry):
            case dict(names) if names and all(isinstance(name, str) for name in names.values()):
                return names
        from gradlint.driver.registry import load_catalogue

        self._write(entry, load_catalogue())
        return load_catalogue()

    def get(self, task: Task) -> Result | None:
        if task.content is not None:
            return None
        data = self._read(self._entry_of(task))
        try:
            if data["digest"] != self._digest(str(task.path)):
                return None
            if not all(self._holds(*item) for item in data["dependencies"].items()):
                return None
            findings = [from_data(finding) for finding in data["findings"]]
            stale = {Entry(*entry): count for entry, count in data["stale"]}
            return Result(
                findings,
                data["dependencies"],
                data["digest"],
                stale=stale,
                hidden=int(data["hidden"]),
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            return None

    def put(self, task: Task, result: Result) -> None:
        if task.content is None and result.digest and not result.error and result.rewritten is None:
            data = {
                "digest": result.digest,
                "dependencies": dict(result.dependencies),
                "findings": [to_data(finding) for finding in result.findings],
                "stale": [*result.stale.items()],
                "hidden": result.hidden,
            }
            self._write(self._entry_of(task), data)

    def load(self, key: str) -> Any:
        """Return the summary of the content with some digest."""
        return self._read(self._entry("summary", key))

    def save(self, key: str, data: object) -> None:
        self._write(self._entry("summary", key), data)

    def _holds(self, path: str, expected: str | None) -> bool:
        if asked_in(path):
            return self._mentions.holds(path, expected)
        if expected:
            return (self._digest(path) or UNREADABLE) == expected
        if path not in self._presence:
            self._presence[path] = os.path.exists(path)  # noqa: PTH110 - Path.exists can raise.
        return self._presence[path] == (expected is not None)

    def _digest(self, path: str) -> str | None:
        if path not in self._digests:
            self._digests[path] = file_digest(Path(path))
        return self._digests[path]

    def _entry_of(self, task: Task) -> Path:
        accepted = sorted(task.accepted.items())
        return self._entry(self._context, str(task.path), task.settings, accepted)

    def _entry(self, *key: object) -> Path:
        return self.folder / f"{digest_of(ascii(key).encode())}.entry"

    def _checksum(self, entry: Path, body: bytes) -> bytes:
        """Also ties the entry to its name, and to the code that computed it."""
        return digest_of(f"{self._tool}{entry.name}".encode() + body).encode()

    def _read(self, entry: Path) -> Any:
        try:
            checksum, _, body = entry.read_bytes().partition(b"\n")
            return json.loads(body) if checksum == self._checksum(entry, body) else None
        except (OSError, ValueError, RecursionError):
            return None

    def _write(self, entry: Path, data: object) -> None:
        body = json.dumps(data).encode()
        temporary = entry.with_suffix(f".{os.urandom(4).hex()}.tmp")
        try:
            self._prepare()
            with temporary.open("xb") as file:
                file.write(self._checksum(entry, body) + b"\n" + body)
            temporary.replace(entry)
        except OSError:
            with suppress(OSError):
                temporary.unlink()

    def _prepare(self) -> None:
        """Make the folder and, once a day, delete the entries that are a month old."""
        if self._prepared:
            return
        self._prepared = True
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        stamp = self.folder / "last-pruned"
        now = time.time()
        with suppress(OSError):
            if stamp.exists() and now - stamp.stat().st_mtime < _DAY:
                return
            stamp.touch()
            for entry in self.folder.iterdir():
                if _ENTRY_NAME.fullmatch(entry.name) and now - entry.stat().st_mtime > _LIFETIME:
                    entry.unlink()
