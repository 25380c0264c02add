"""A notebook as a JSON file: reading its cells, and editing them without moving anything else."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gradlint.finding import Position
from gradlint.source.encoded import decode
from gradlint.source.errors import UnreadableSource
from gradlint.source.limits import MAX_CODE_SIZE, too_large
from gradlint.source.lines import split_lines
from gradlint.source.notebook import Notebook
from gradlint.source.text import Replacement, Source, splice

_PUNCTUATION = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_LATEST_MINOR = 5
"""A later minor version of the format may add types of cell, which readers are to pass over."""
_DATABRICKS = "application/vnd.databricks.v1+notebook"
_DATABRICKS_LANGUAGE = re.compile(r"\s*%(python|sql|scala|r|md|sh|fs)\b")


class NotebookFile(Notebook):
    """A notebook that remembers its bytes."""

    def __init__(self, data: bytes, filename: str, path: Path | None = None) -> None:
        self._data = data
        self._encoding = _encoding_of(data)
        cells = _python_cells(_load(decode(data, self._encoding)))
        if sum(len(cell or "") for cell in cells) > MAX_CODE_SIZE:
            raise UnreadableSource(too_large("code", MAX_CODE_SIZE))
        super().__init__(cells, filename, path)

    def to_bytes(self) -> bytes:
        return self._data

    def edited(self, replacements: Sequence[Replacement]) -> Source:
        document = self._data.decode(self._encoding)
        cells_start, _ = _member(document, document.index("{"), "cells")
        spans = _children(document, cells_start)
        changes = []
        for old, new, span in zip(self.cells, self._edited_cells(replacements), spans, strict=True):
            if new is not None and new != old:
                start, end = _member(document, span[0], "source")
                changes.append((start, end, _rewritten(document[start:end], new)))
        data = splice(document, changes).encode(self._encoding)
        return NotebookFile(data, self.filename, self.path)


def _encoding_of(data: bytes) -> str:
    """Name a codec that keeps the byte-order mark as a character, so that it is written back."""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if data.startswith(b"\xff") else "-be")
    return encoding


def _load(document: str) -> Any:
    if not document.strip():
        return {"cells": []}  # As editors create it.
    try:
        return json.loads(document.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        message = f"The notebook is not valid JSON: {error.msg.removesuffix(' at')}."
        raise UnreadableSource(message, Position(error.lineno, error.colno)) from None
    except (RecursionError, ValueError) as error:
        raise UnreadableSource(f"The notebook's JSON cannot be read: {error}.") from None


def _python_cells(notebook: Any) -> list[str | None]:
    if isinstance(notebook, dict) and "worksheets" in notebook:
        raise UnreadableSource("The notebook is in format 3. Open and save it in Jupyter.")
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise UnreadableSource("The file is not a notebook: it has no list of cells.")
    return [_code(cell, number, notebook) for number, cell in enumerate(notebook["cells"], 1)]


def _code(cell: Any, number: int, notebook: dict[str, Any]) -> str | None:
    if not isinstance(cell, dict):
        raise UnreadableSource(f"Cell {number} of the notebook is not a JSON object.")
    kind, minor = cell.get("cell_type"), notebook.get("nbformat_minor")
    may_be_new = isinstance(kind, str) and isinstance(minor, int) and minor > _LATEST_MINOR
    if kind not in ("code", "markdown", "raw") and not may_be_new:
        raise UnreadableSource(f"Cell {number} of the notebook has an unknown `cell_type`.")
    if kind != "code":
        return None
    source = cell.get("source", "")
    if not isinstance(source, str | list) or not all(isinstance(part, str) for part in source):
        raise UnreadableSource(f"The source of cell {number} of the notebook is not text.")
    text = "".join(source)
    return text if "python" in str(_language(cell, text, notebook)).lower() else None


def _language(cell: Any, text: str, notebook: Any) -> Any:
    databricks = _lookup(notebook, "metadata", _DATABRICKS)
    if databricks is not None and (named := _DATABRICKS_LANGUAGE.match(text)):
        return named[1]
    return (
        _lookup(cell, "metadata", "vscode", "languageId")
        or _lookup(databricks, "language")
        or _lookup(notebook, "metadata", "kernelspec", "language")
        or _lookup(notebook, "metadata", "language_info", "name")
        or "python"
    )


def _lookup(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _children(document: str, start: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of the items of an array, or of the keys and values of an object."""
    end = start + 1
    while (gap := _PUNCTUATION.match(document, end)) and document[gap.end()] not in "]}":
        _, end = _DECODER.raw_decode(document, gap.end())
        yield gap.end(), end


def _member(document: str, start: int, name: str) -> tuple[int, int]:
    spans = list(_children(document, start))
    keys = [json.loads(document[first:last]) for first, last in spans[::2]]
    return dict(zip(keys, spans[1::2], strict=True))[name]


def _rewritten(old: str, source: str) -> str:
    """Write `source` in the manner of the JSON value `old`: its form, layout and escapes."""

    def literal(text: str) -> str:
        return json.dumps(text, ensure_ascii=old.isascii())

    if not old.startswith("["):
        return literal(source)
    spans = list(_children(old, 0))
    opening, closing = old[: spans[0][0]], old[spans[-1][1] :]
    separator = old[spans[0][1] : spans[1][0]] if len(spans) > 1 else "," + opening[1:]
    unchanged = {json.loads(old[start:end]): old[start:end] for start, end in spans}
    lines = (unchanged.get(line) or literal(line) for line in split_lines(source))
    return opening + separator.join(lines) + closing
