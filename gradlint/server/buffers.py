"""The analysing process's copy of the open documents, and their names in the editor."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from gradlint.report.lsp import Translator, file_uri
from gradlint.server.messages import Document
from gradlint.source import (
    Source,
    UnreadableSource,
    cells_source,
    display_name,
    read_source,
    text_source,
)
from gradlint.source.columns import Encoding


class OpenSources:
    def __init__(self) -> None:
        self.by_uri: dict[str, tuple[Document, Source]] = {}
        self.overlays: dict[Path, Source] = {}
        """What an import finds in place of the file on disk. It is updated in place."""

    def update(self, changes: Mapping[str, Document | None]) -> None:
        for uri, document in changes.items():
            if document is None:
                self.by_uri.pop(uri, None)
            else:
                self.by_uri[uri] = document, _source_of(document)
        # What was closed may be open under another URI too.
        if None in changes.values():
            self.overlays.clear()
        for uri in changes if self.overlays else self.by_uri:
            document, source = self.by_uri[uri]
            self.overlays |= dict.fromkeys(document.paths, source)

    def translator(self, uri: str, encoding: Encoding) -> Translator:
        """Return the translator for the findings of one document."""
        # That document comes last, so it wins if the editor has one file open under two URIs.
        opened = {pair[1].filename: pair for pair in (*self.by_uri.values(), self.by_uri[uri])}

        @cache
        def source_of(filename: str) -> Source | None:
            try:
                return opened[filename][1] if filename in opened else read_source(Path(filename))
            except UnreadableSource:
                return None

        @cache
        def uri_of(filename: str, cell: int | None) -> str:
            if filename not in opened:
                return file_uri(filename, cell)
            document, _ = opened[filename]
            return document.buffers[cell - 1].uri if cell else document.first_code_uri

        return Translator(source_of, uri_of, encoding)


def _source_of(document: Document) -> Source:
    filename = display_name(document.path) if document.path else document.uri
    if not document.is_notebook:
        return text_source(document.buffers[0].text, filename, document.path)
    cells = [buffer.text if buffer.is_python else None for buffer in document.buffers]
    return cells_source(cells, filename, document.path)
