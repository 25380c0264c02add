"""The files and notebooks that are open in the editor."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

from gradlint.finding import Position
from gradlint.server.messages import Buffer, Document
from gradlint.source.columns import Encoding, from_units
from gradlint.source.lines import Lines


class Documents:
    """Holds the text itself: pygls corrupts it when an edit follows a form feed or U+2028."""

    def __init__(self) -> None:
        self._buffers: dict[str, Buffer] = {}
        self._notebook_cells: dict[str, dict[str, bool]] = {}
        """For each notebook, its cells in order, and whether each holds code."""
        self._files: dict[str, Document] = {}
        """Each Python buffer as a document of its own."""

    def open(self, item: types.TextDocumentItem) -> None:
        is_python = "python" in item.language_id.lower() or item.uri.endswith(".py")
        self._put(Buffer(item.uri, item.version, item.text, is_python))

    def _put(self, buffer: Buffer) -> None:
        uri = buffer.uri
        self._buffers[uri] = buffer
        self._files.pop(uri, None)
        if buffer.is_python:
            self._files[uri] = Document(uri, local_path(uri), (buffer,), is_notebook=False)

    def edit(
        self,
        target: types.VersionedTextDocumentIdentifier,
        changes: Iterable[types.TextDocumentContentChangeEvent],
        encoding: Encoding,
    ) -> None:
        buffer = self._buffers[target.uri]
        text = buffer.text
        for change in changes:
            text = _apply(text, change, encoding)
        self._put(buffer._replace(version=target.version, text=text))

    def close(self, uri: str) -> None:
        self._buffers.pop(uri, None)
        self._files.pop(uri, None)
        for cell in self._notebook_cells.pop(uri, ()):
            self.close(cell)

    def arrange(self, notebook_uri: str, cells: Sequence[types.NotebookCell]) -> None:
        """Note which cells a notebook has now, in order."""
        # A cell that has left is no file of its own, though the editor may not have closed it.
        for cell in self._notebook_cells.get(notebook_uri, ()):
            self._files.pop(cell, None)
        self._notebook_cells[notebook_uri] = {
            cell.document: cell.kind == types.NotebookCellKind.Code for cell in cells
        }

    def owner(self, buffer_uri: str) -> str:
        """Return the URI of the document that a buffer belongs to."""
        notebooks = self._notebook_cells.items()
        return next((uri for uri, cells in notebooks if buffer_uri in cells), buffer_uri)

    def text_of(self, uri: str) -> str:
        """Return the text of an open file, and nothing for a notebook or a closed one."""
        return self._buffers[uri].text if uri in self._buffers else ""

    def snapshot(self) -> dict[str, Document]:
        """Return every open notebook and Python file, as values that later edits leave alone."""
        documents = dict(self._files)
        for uri, cells in self._notebook_cells.items():
            buffers = tuple(self._cell(cell, is_code) for cell, is_code in cells.items())
            for cell in cells:
                documents.pop(cell, None)
            documents[uri] = Document(uri, local_path(uri), buffers, is_notebook=True)
        return documents

    def _cell(self, uri: str, is_code: bool) -> Buffer:
        """A cell without Python is only counted, so typing in it starts no analysis."""
        buffer = self._buffers.get(uri)
        return buffer if buffer and buffer.is_python and is_code else Buffer(uri, 0, "", False)


def local_path(uri: str) -> Path | None:
    """Return None for a buffer that is not on disk, such as `untitled:1`, or cannot be."""
    try:
        path = to_fs_path(uri) if uri.startswith("file:") else None
        return Path(path) if path and b"\0" not in os.fsencode(path) else None
    except ValueError:  # A malformed host, or half of a surrogate pair.
        return None


def _apply(text: str, change: types.TextDocumentContentChangeEvent, encoding: Encoding) -> str:
    if isinstance(change, types.TextDocumentContentChangeWholeDocument):
        return change.text
    lines = Lines(text)

    def offset(position: types.Position) -> int:
        row = position.line + 1
        column = from_units(lines.line(row), position.character, encoding)
        return lines.offset(Position(row, column + 1))

    return text[: offset(change.range.start)] + change.text + text[offset(change.range.end) :]
