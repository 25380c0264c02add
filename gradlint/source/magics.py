"""Turns an IPython cell into plain Python of the same length, by masking what is not Python."""

from __future__ import annotations

import re
from typing import NamedTuple

from gradlint.source.errors import UnreadableSource
from gradlint.source.parsing import parse
from gradlint.source.scanning import logical_line
from gradlint.source.text import Replacement, Source, splice

_CELL_MAGIC = re.compile(r"(?:\s*#[^\r\n]*[\r\n])*\s*(%%(\w*)[^\r\n]*)")
_PYTHON_CELL_MAGICS = frozenset(
    {"capture", "debug", "ipytest", "prun", "pypy", "python", "python3", "time", "timeit"}
)
_REST_OF_LINE = r"(?:\\\r\n|\\[\r\n]|[^\r\n])*"
_TARGETS = r"[\w.,*()\[\] \t]+=[ \t]*"
_ESCAPE = re.compile(
    rf"[ \t]*(?:(?:{_TARGETS})?(?P<magic>[%!]{_REST_OF_LINE})"
    r"|(?P<help>[?/,;][^\r\n]*|[\w.*\[\]]+\?\??[ \t]*(?![^\r\n])))"
)
_TIMED = re.compile(r"(%time(?:it)?[ \t]+)(?!-)(.+)")
_AUTOMAGIC = re.compile(
    r"[ \t]*((?:autoreload|cat|cd|conda|cp|env|history|ll|load|load_ext|ls|mamba|matplotlib|mkdir"
    r"|mv|pip|pwd|pylab|reload_ext|reset|rm|rmdir|run|store|time|timeit|uv|who|whos)"
    rf"[ \t]+(?![=,(]){_REST_OF_LINE})"
)
_INDENTED = re.compile(r"(?:\s*#[^\r\n]*[\r\n])*(?:[ \t]*[\r\n])*[ \t]+[^\s#]")

INDENTED_CELL_HEADER = "if 1:\n"


class MaskedCell(NamedTuple):
    text: str
    masks: list[Replacement]
    header: str = ""
    """What must come before the text. IPython runs a cell that is indented as a whole."""
    error: UnreadableSource | None = None


def mask_cell(cell: str, number: int) -> MaskedCell:
    """Mask the magics of a cell, or all of it if it is not Python or does not parse."""
    masks = []
    offset = 0
    while magic := _CELL_MAGIC.match(cell, offset):
        if magic[2] not in _PYTHON_CELL_MAGICS:
            return _left_out(cell)
        masks.append(Replacement(*magic.span(1), _blank(magic[1])))
        offset = magic.end()
    masks += _line_masks(cell, offset)
    text = splice(cell, masks)
    header = INDENTED_CELL_HEADER if _INDENTED.match(text) else ""
    try:
        parse(Source(header + text, ""))
    except UnreadableSource as error:
        if header and error.position:
            error.position = error.position._replace(row=max(error.position.row - 1, 1))
        return _left_out(cell, UnreadableSource(str(error), error.position, number))
    return MaskedCell(text, masks, header)


def _line_masks(cell: str, offset: int) -> list[Replacement]:
    """Look only at the start of statements: `%` and `!` also occur in strings and brackets."""
    masks = []
    while offset < len(cell):
        if escape := _ESCAPE.match(cell, offset):
            masks.append(_mask(escape, escape.lastgroup or 0))
            offset = escape.end()
        elif (command := _AUTOMAGIC.match(cell, offset)) and not _is_python(cell, offset):
            masks.append(_mask(command, 1))
            offset = command.end()
        elif line := logical_line(cell, offset):
            offset = line[-1].end
        else:
            break
    return masks


def _mask(match: re.Match[str], group: int | str) -> Replacement:
    start, end = match.span(group)
    is_value = "=" in match.string[match.start() : start]
    if timed := _TIMED.fullmatch(match[group]):
        # The statement under `%time` is the user's own code, and binds names.
        lead = "_ =" if is_value else "0;"
        if _parses(f"{lead} {timed[2]}"):
            width = len(timed[1])
            return Replacement(start, start + width, ("" if is_value else lead).ljust(width))
    # An expression, since the line may be the whole body of a block.
    filler = "()" if match[group][1:2].strip() else "0"
    return Replacement(start, end, filler + _blank(match[group])[len(filler) :])


def _is_python(cell: str, offset: int) -> bool:
    return _parses(cell[offset : logical_line(cell, offset)[-1].end].strip())


def _parses(text: str) -> bool:
    try:
        parse(Source(text, ""))
    except UnreadableSource:
        return False
    return True


def _left_out(cell: str, error: UnreadableSource | None = None) -> MaskedCell:
    text = _blank(cell)
    return MaskedCell(text, [Replacement(0, len(cell), text)], error=error)


def _blank(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)
