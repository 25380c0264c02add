"""The code cells of a notebook as one module, so that names flow from cell to cell."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gradlint.finding import Place, Position
from gradlint.source.lines import Lines
from gradlint.source.prompts import END_OF_PROMPT
from gradlint.source.text import Replacement, Source, splice

if TYPE_CHECKING:
    from gradlint.source.magics import MaskedCell

# The second line end keeps "the line after a cell's last" out of the next cell.
_GAP = "\n\n"
# nbdev makes a module of the cells with this mark, in which the other cells' names are missing.
_EXPORTED = re.compile(r"^#[ \t]*\|[ \t]*export", re.MULTILINE)


class _Cell(NamedTuple):
    number: int
    start: int
    lines: Lines
    masked: MaskedCell


class Notebook(Source):
    """`text` holds the code cells in order, with magics masked. Places are relative to a cell."""

    cells: Sequence[str | None]

    def __init__(self, cells: Sequence[str | None], filename: str, path: Path | None) -> None:
        from gradlint.source.magics import mask_cell

        self.cells = tuple(cells)
        self._code: dict[int, _Cell] = {}
        pieces = []
        skipped = []
        offset = 0
        for number, cell in enumerate(cells, 1):
            if cell is None:
                continue
            masked = mask_cell(cell, number)
            start = offset + len(masked.header)
            self._code[number] = _Cell(number, start, Lines(cell), masked)
            pieces += [masked.header, masked.text, _GAP]
            offset = start + len(cell) + len(_GAP)
            if masked.error:
                skipped.append(masked.error)
        self.skipped = skipped
        self._in_order = list(self._code.values())
        super().__init__("".join(pieces), filename, path)

    def separate_programs(self) -> Sequence[Source]:
        files = dict.fromkeys(cell.masked.written_file for cell in self._in_order)
        return [self._only(file) for file in files] if len(files) > 1 else []

    def _only(self, written_file: str | None) -> Source:
        """Leave out the cells of other programs. Places keep their meaning."""
        own = {cell.number for cell in self._in_order if cell.masked.written_file == written_file}
        cells = [cell if number in own else None for number, cell in enumerate(self.cells, 1)]
        return Notebook(cells, self.filename, self.path)

    def to_bytes(self) -> bytes:
        return ascii(self.cells).encode()

    def place(self, start: int, end: int) -> Place:
        if not self._code:
            return Place(self.filename, None, Position(1, 1), Position(1, 1))
        cell = self._cell_at(start)
        first, last = (
            cell.lines.position(min(max(offset - cell.start, 0), len(cell.lines.text)))
            for offset in (start, end)
        )
        return Place(self.filename, cell.number, first, last)

    def span(self, place: Place) -> tuple[int, int]:
        cell = self._code.get(place.cell or 0)
        if cell is None:
            return 0, 0
        return (
            cell.start + cell.lines.offset(place.location),
            cell.start + cell.lines.offset(place.end_location),
        )

    def line(self, cell: int | None, row: int) -> str:
        return self._code[cell].lines.line(row) if cell in self._code else ""

    def line_count(self, cell: int | None = None) -> int:
        return len(self._code[cell].lines) if cell in self._code else 0

    def can_edit(self, start: int, end: int) -> bool:
        if not self._code:
            return False
        cell = self._cell_at(start)
        start, end = start - cell.start, end - cell.start
        if start < 0 or end > len(cell.lines.text):
            return False
        for mask in cell.masked.masks:
            # A cell magic must stay first, and text at the end of a magic's line would join it.
            first = -1 if cell.lines.text.startswith("%%", mask.start) else mask.start
            if mask.content.endswith(END_OF_PROMPT):  # A new line above would lack the prompt.
                first -= 1
            ends_line = cell.lines.text[mask.end : mask.end + 1] in "\r\n"
            if first < end and start < mask.end + ends_line:
                return False
        return True

    def passes_names(self, binder: int, reader: int) -> bool:
        first, second = self._cell_at(binder), self._cell_at(reader)
        if first.number >= second.number:
            return first is second
        between = (it.masked for it in self._in_order if first.number < it.number < second.number)
        is_overwritten = any(it.written_file and it.starts_afresh for it in between)
        if first.masked.keeps_names or second.masked.starts_afresh or is_overwritten:
            return False
        is_exported = [bool(_EXPORTED.search(cell.lines.text)) for cell in (first, second)]
        return is_exported[0] >= is_exported[1]

    def edited(self, replacements: Sequence[Replacement]) -> Source:
        return Notebook(self._edited_cells(replacements), self.filename, self.path)

    def _edited_cells(self, replacements: Sequence[Replacement]) -> list[str | None]:
        by_cell: dict[int, list[Replacement]] = {}
        for start, end, content in replacements:
            cell = self._cell_at(start)
            relative = Replacement(start - cell.start, end - cell.start, content)
            by_cell.setdefault(cell.number, []).append(relative)
        cells = list(self.cells)
        for number, edits in by_cell.items():
            cells[number - 1] = splice(self._code[number].lines.text, edits)
        return cells

    def _cell_at(self, offset: int) -> _Cell:
        index = bisect_right(self._in_order, offset, key=lambda cell: cell.start)
        return self._in_order[max(index - 1, 0)]


def cells_source(cells: Sequence[str | None], filename: str, path: Path | None = None) -> Source:
    """Join the cells of a notebook. None stands for a cell that holds no Python."""
    return Notebook(cells, filename, path)
