"""A file of accepted findings, which are not reported again.

An entry holds no row or column, and its code is normalised, so it outlives moves and formatters.
"""

from __future__ import annotations

import ast
import json
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gradlint.driver.own_findings import UNREADABLE_SOURCE
from gradlint.finding import Finding
from gradlint.settings import ConfigError
from gradlint.source import Source, UnreadableSource, display_name, parse
from gradlint.source.stack import with_deep_stack

FORMAT_VERSION = 1


class Entry(NamedTuple):
    code: str
    scope: str
    expression: str


Accepted = Mapping[Entry, int]
"""How many findings of each kind one file may have."""


def entry_of(finding: Finding, source: Source | None) -> Entry:
    code = source.text[slice(*source.span(finding.place))] if source else ""
    return Entry(finding.code, finding.scope, with_deep_stack(lambda: _normalised(code)))


def _normalised(code: str) -> str:
    for statement in (f"({code}\n)", code):
        try:
            if tree := code and parse(Source(statement, "")).body:
                return ast.unparse(tree[0])
        except (UnreadableSource, ValueError):
            continue
    return " ".join(code.split())


def without_accepted(
    findings: Iterable[Finding], source: Source | None, accepted: Accepted | None
) -> list[Finding]:
    """Drop the accepted findings. Where there are more alike than accepted, the last are new.

    Unreadable code is never accepted: its entry would match every later syntax error too.
    """
    if not accepted:
        return list(findings)
    left = Counter(accepted)
    new = []
    for finding in findings:
        entry = entry_of(finding, source)
        left[entry] -= 1
        if left[entry] < 0 or finding.code == UNREADABLE_SOURCE:
            new.append(finding)
    return new


class Baseline:
    """The accepted findings of many files, which it names relative to its own folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._folder = os.path.realpath(path.parent)
        self._files: dict[str, Counter[Entry]] = {}

    @classmethod
    def load(cls, path: Path) -> Baseline:
        """Read a baseline, or raise a ConfigError that says what is wrong with it."""
        baseline = cls(path)
        try:
            baseline._files = _files_of(json.loads(path.read_bytes()))
        except OSError as error:
            problem = f"cannot be read: {error.strerror}. Create it with --write-baseline."
        except ConfigError as error:
            problem = str(error)
        except (ValueError, RecursionError) as error:
            problem = f"is not valid JSON: {error}."
        else:
            return baseline
        raise ConfigError(f"The baseline {display_name(path)} {problem}")

    @classmethod
    def load_or_start(cls, path: Path) -> Baseline:
        """Like `load`, but a file that is missing or empty has no entries."""
        return cls.load(path) if path.exists() and path.stat().st_size else cls(path)

    def accepted(self, path: Path) -> Accepted:
        """Return what is accepted in the file at an absolute path."""
        return self._files.get(self._key(path), {})

    def record(self, path: Path, entries: Iterable[Entry]) -> None:
        """Replace what is accepted in one file."""
        hazards = (entry for entry in entries if entry.code != UNREADABLE_SOURCE)
        self._files[self._key(path)] = Counter(hazards)

    def forget_missing_files(self) -> None:
        self._files = {
            name: entries
            for name, entries in self._files.items()
            if not _is_gone(Path(self._folder, name))
        }

    def count(self) -> int:
        return sum(entries.total() for entries in self._files.values())

    def count_in_missing_files(self) -> int:
        gone = (name for name in self._files if _is_gone(Path(self._folder, name)))
        return sum(self._files[name].total() for name in gone)

    def to_bytes(self) -> bytes:
        """Sorted, with one entry on each line, so that it diffs and merges well."""
        lines = [
            "\n    " + json.dumps({"file": name, **entry._asdict(), "count": count})
            for name, entries in sorted(self._files.items())
            for entry, count in sorted(entries.items())
        ]
        body = ",".join(lines) + ("\n  " if lines else "")
        return f'{{\n  "version": {FORMAT_VERSION},\n  "findings": [{body}]\n}}\n'.encode()

    def _key(self, path: Path) -> str:
        real = os.path.realpath(path)
        try:
            relative = os.path.relpath(real, self._folder)
        except ValueError:  # On another drive.
            relative = real
        return _portable(relative)


def _is_gone(path: Path) -> bool:
    """A file in a folder that may not be entered is still there."""
    try:
        path.lstat()
    except (OSError, ValueError) as error:
        return not isinstance(error, PermissionError)
    return False


def _portable(name: str) -> str:
    """One spelling for a path: Windows has other separators, and macOS splits off accents."""
    return unicodedata.normalize("NFC", name.replace(os.sep, "/"))


def _files_of(document: Any) -> dict[str, Counter[Entry]]:
    if not isinstance(document, dict) or not isinstance(document.get("version"), int | float):
        raise ConfigError("is not a gradlint baseline: it has no `version` number.")
    if document["version"] != FORMAT_VERSION:
        raise ConfigError(
            f"has format version {document['version']!r}, and this gradlint reads version "
            f"{FORMAT_VERSION}. Upgrade gradlint, or delete the file and write it again."
        )
    if not isinstance(document.get("findings"), list):
        raise ConfigError("has no list of `findings`.")
    files: dict[str, Counter[Entry]] = {}
    for number, item in enumerate(document["findings"], 1):
        match item:
            case {
                "file": str(name),
                "code": str(code),
                "scope": str(scope),
                "expression": str(expression),
                "count": int(count),
            }:
                files.setdefault(name, Counter())[Entry(code, scope, expression)] += count
            case _:
                raise ConfigError(
                    f"is damaged: entry {number} needs the strings `file`, `code`, `scope` and "
                    "`expression`, and the whole number `count`."
                )
    return files
