"""The plain values that pass between the server and its analysing process."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os.path import realpath
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gradlint.source.columns import Encoding

if TYPE_CHECKING:
    from gradlint.config import Overrides
    from gradlint.report.json import JsonObject
    from gradlint.server.new_callers import Sought
    from gradlint.server.stamps import Stamps

QUICK_FIX = "quickfix"
FIX_ALL = "source.fixAll.gradlint"
NOTEBOOK_FIX_ALL = f"notebook.{FIX_ALL}"
EXPLAIN = "gradlint.explain"
RULE = "gradlint.rule"
PROVE = "gradlint.prove"


class Span(NamedTuple):
    """A range as the protocol gives it: each end is a line and a character, counted from 0."""

    start: tuple[int, int]
    end: tuple[int, int]

    @property
    def lines(self) -> range:
        # A selection of whole lines ends at the start of the next one.
        line, character = self.end
        return range(self.start[0], max(self.start[0], line if character else line - 1) + 1)


class Client(NamedTuple):
    """What was agreed with the editor."""

    encoding: Encoding = "utf-16"
    root: Path | None = None
    takes_versioned_edits: bool = False
    takes_markdown: bool = False


class EditorSettings(NamedTuple):
    """What the editor says about one document."""

    overrides: Overrides
    folder: Path | None
    """The innermost open folder that holds it."""


class Buffer(NamedTuple):
    """The text of an open file, or of one cell of an open notebook."""

    uri: str
    version: int
    text: str
    is_python: bool


class Document(NamedTuple):
    """An open file, which has one buffer, or a notebook, which has one for each cell."""

    uri: str
    path: Path | None
    buffers: tuple[Buffer, ...]
    is_notebook: bool

    @property
    def paths(self) -> set[Path]:
        return names_of(self.path)

    @property
    def first_code_uri(self) -> str:
        """Where a diagnostic about the whole document goes."""
        return next((buffer.uri for buffer in self.buffers if buffer.is_python), self.uri)


def names_of(path: Path | None) -> set[Path]:
    """Return the paths by which an import may reach a file that was opened through a link."""
    return {path, Path(realpath(path))} if path else set()


class Diagnose(NamedTuple):
    """Asks for a `Diagnosis`."""

    document: str


class Diagnosis(NamedTuple):
    diagnostics: Mapping[str, Sequence[JsonObject]]
    """By the URI of the buffer. A clean buffer is left out."""
    inputs: Stamps
    """The other files, present or missing, on which this result depends."""
    problem: str = ""
    """Why the settings could not be used."""
    sought: Sought | None = None


class Hover(NamedTuple):
    """Asks for the protocol's hover at a position, or None."""

    document: str
    buffer: str
    line: int
    character: int


class CodeActions(NamedTuple):
    """Asks for the protocol's code actions at the cursor, or in a selection."""

    document: str
    buffer: str
    span: Span
    only: Sequence[str] | None
    diagnostics: frozenset[tuple[object, Span]]
    """The code and the span of each diagnostic that the editor asks about."""


class Command(NamedTuple):
    """Asks for the text of `EXPLAIN` or `PROVE` at a position, or a `Refusal`."""

    name: str
    document: str
    buffer: str
    line: int
    character: int


class Refusal(NamedTuple):
    """Why a command has no text to give."""

    reason: str


Question = Diagnose | Hover | CodeActions | Command


class Request(NamedTuple):
    client: Client
    editor: EditorSettings
    changes: Mapping[str, Document | None]
    """The documents that differ since the last request. None stands for a closed one."""
    question: Question


class Failure(NamedTuple):
    """The answer when the analysis raised an exception, crashed or hung."""

    reason: str
