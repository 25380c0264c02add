"""What the editor can do, and what it asks for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.workspace import Workspace

from gradlint.config import Overrides
from gradlint.server.documents import local_path
from gradlint.server.messages import Client
from gradlint.settings import FIX_STYLES

_DEFAULTS = {"debounceMs": 150, "timeoutMs": 60_000, "strict": None, "fix-style": None}
_SETTINGS = ("strict", "fix-style")
"""The options that may change during a session. None leaves one to the project's settings."""
_FOR_THE_CLIENT = ("path", "trace")
"""VS Code keeps these in the same section."""
_LEAST = {"debounceMs": 0, "timeoutMs": 1}
_MOST = 3_600_000


class Options(NamedTuple):
    values: Mapping[str, Any]
    problems: list[str]
    """One for each value that was left out because it is wrong."""

    @property
    def debounce_seconds(self) -> float:
        return float(self.values["debounceMs"] / 1000)

    @property
    def timeout_seconds(self) -> float:
        return float(self.values["timeoutMs"] / 1000)

    @property
    def overrides(self) -> Overrides:
        return Overrides(strict=self.values["strict"], fix_style=self.values["fix-style"])

    def with_settings(self, section: object) -> Options:
        """Lay the `gradlint` section of the editor's configuration over these options."""
        if isinstance(section, dict):
            section = {key: value for key, value in section.items() if key not in _FOR_THE_CLIENT}
        return _read(section, self.values, _SETTINGS, "editor setting")


def read_options(given: object) -> Options:
    return _read(given, _DEFAULTS, tuple(_DEFAULTS), "initialization option")


def _read(given: object, defaults: Mapping[str, Any], keys: Sequence[str], noun: str) -> Options:
    values = dict(defaults)
    problems = []
    if isinstance(given, dict):
        for key, value in given.items():
            if key not in keys:
                [nearest] = get_close_matches(key, keys, n=1, cutoff=0)
                problems.append(f"unknown {noun} `{key}`; the nearest is `{nearest}`")
            elif expected := _expected_instead(key, value):
                problems.append(f"`{key}` must be {expected}, not {value!r}")
            else:
                values[key] = value
    elif given:  # Lua has one empty table, so Neovim may send [] for {}.
        problems.append(f"the {noun}s must be an object, not {given!r}")
    return Options(values, problems)


def _expected_instead(key: str, value: object) -> str | None:
    if key == "strict":
        return None if value is None or type(value) is bool else "true, false or null"
    if key == "fix-style":
        styles = ", ".join(f'"{style}"' for style in FIX_STYLES)
        return None if value is None or value in FIX_STYLES else f"{styles} or null"
    if (type(value) is int or type(value) is float) and _LEAST[key] <= value <= _MOST:
        return None
    return f"a number from {_LEAST[key]} to {_MOST}"


def describe_client(capabilities: types.ClientCapabilities, workspace: Workspace) -> Client:
    roots = [workspace.root_uri, *(folder.uri for folder in workspace.folders.values())]
    hover = capabilities.text_document.hover if capabilities.text_document else None
    edits = capabilities.workspace.workspace_edit if capabilities.workspace else None
    return Client(
        encoding=types.PositionEncodingKind(workspace.position_encoding).value,
        root=next((local_path(uri) for uri in roots if uri), None),
        takes_versioned_edits=bool(edits and edits.document_changes),
        takes_markdown=bool(hover and types.MarkupKind.Markdown in (hover.content_format or ())),
    )
