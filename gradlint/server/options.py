"""What the editor can do, and what it asks for, as it says when it connects."""

from __future__ import annotations

from difflib import get_close_matches
from typing import NamedTuple

from lsprotocol import types
from pygls.workspace import Workspace

from gradlint.server.documents import local_path
from gradlint.server.messages import Client

_DEFAULTS = {"debounceMs": 150, "timeoutMs": 60_000}
_LEAST = {"debounceMs": 0, "timeoutMs": 1}
_MOST = 3_600_000


class Options(NamedTuple):
    debounce_seconds: float
    timeout_seconds: float
    problems: list[str]
    """One for each option that was left at its default because it is wrong."""


def read_options(given: object) -> Options:
    values: dict[str, float] = dict(_DEFAULTS)
    problems = []
    if isinstance(given, dict):
        for key, value in given.items():
            if problem := _problem(key, value):
                problems.append(problem)
            else:
                values[key] = value
    elif given:  # Lua has one empty table, so Neovim may send [] for {}.
        problems.append(f"the initialization options must be an object, not {given!r}")
    return Options(values["debounceMs"] / 1000, values["timeoutMs"] / 1000, problems)


def _problem(key: str, value: object) -> str | None:
    if key not in _DEFAULTS:
        [nearest] = get_close_matches(key, _DEFAULTS, n=1, cutoff=0)
        return f"unknown initialization option `{key}`; the nearest is `{nearest}`"
    if (type(value) is int or type(value) is float) and _LEAST[key] <= value <= _MOST:
        return None
    return f"`{key}` must be a number from {_LEAST[key]} to {_MOST}, not {value!r}"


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
