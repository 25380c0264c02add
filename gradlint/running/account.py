"""All that the probe said in one run. Its files are read as data, and checked against the types."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from gradlint.probe.observation import Observation


@dataclass
class Account:
    has_started: bool = False
    has_watched: bool = False
    observations: list[Observation] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def watched(self) -> None:
        self.has_watched = True

    def observed(self, observation: Observation) -> None:
        self.observations.append(observation)

    def warned(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def failed(self, details: str) -> None:
        if details not in self.faults:
            self.faults.append(details)


def read_account(folder: Path) -> Account:
    account = Account()
    for path in sorted(folder.glob("*.jsonl")):
        # What follows the last line end is from a process that was killed as it wrote.
        for line in path.read_bytes().split(b"\n")[:-1]:
            try:
                _take(account, *json.loads(line))
            except (ValueError, TypeError, KeyError, RecursionError) as error:
                account.failed(f"one of its records cannot be read ({error}).")
    return account


def _take(account: Account, kind: str, content: object) -> None:
    match kind:
        case "started":
            account.has_started = True
        case "watched":
            account.watched()
        case "warning":
            account.warned(_built(str, content))
        case "fault":
            account.failed(_built(str, content))
        case _:
            account.observed(_built(Observation, content))


def _built(kind: Any, data: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if data is None and NoneType in parts else _built(parts[0], data)
    if origin is Literal and data in parts:
        return data
    if origin is list and isinstance(data, list):
        return [_built(parts[0], each) for each in data]
    if origin is dict and isinstance(data, dict):
        return {key: _built(parts[1], each) for key, each in data.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(data, dict):
        return kind(**{name: _built(it, data[name]) for name, it in get_type_hints(kind).items()})
    if type(data) is kind or (kind is float and type(data) is int):
        return data
    raise TypeError(f"expected {getattr(kind, '__name__', kind)}, found {type(data).__name__}")
