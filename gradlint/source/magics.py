"""Turns an IPython cell into plain Python of the same length, by masking what is not Python."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from gradlint.source.automagics import AUTOMAGICS
from gradlint.source.errors import UnreadableSource
from gradlint.source.parsing import parse
from gradlint.source.prompts import prompt_masks
from gradlint.source.scanning import Token, logical_line
from gradlint.source.text import Replacement, Source, splice

_CELL_MAGIC = re.compile(r"(?:\s*#[^\r\n]*[\r\n])*\s*(%%(\w*)[^\r\n]*)")
_IN_ANOTHER_PROCESS = frozenset({"pypy", "python", "python3"})
_SCOPED_CELL_MAGICS = _IN_ANOTHER_PROCESS | {"timeit"}
_PYTHON_CELL_MAGICS = _SCOPED_CELL_MAGICS | {"capture", "debug", "ipytest", "prun", "time"}
_WRITTEN_FILE = re.compile(r"""%%(?:write)?file(?:[ \t]+-\S+)*[ \t]+["']?(.*?\.pyw?)(?![\w.])""")
_APPENDS = re.compile(r"[ \t](?:-a|--append)\b")
# Databricks names a cell's language with one `%`. In Jupyter, `%sql QUERY` is one line of a cell.
_OTHER_LANGUAGE = re.compile(r"\s*%(?:(?:md|sh|fs|scala|r)\b|sql[ \t]*[\r\n])")
_COMMAND = re.compile(r"(?:\\\r\n|\\[\r\n]|[^\r\n])*")
_ESCAPES = frozenset("%!?/,;")
_HELP = re.compile(r"[^#\r\n]*[\w*\]]\?\??\s*")
# What an assignment goes on with is no argument: an unfinished `history += (` is a syntax error.
_ARGUMENTS = re.compile(r"[ \t]++(?![=,(:]|(?:[-+*/%@&|^]|//|\*\*|<<|>>)=)")
_TIMED = re.compile(r"(%?time(?:it)?[ \t]+)(?!-)(.+)")
_INDENTED = re.compile(r"(?:\s*#[^\r\n]*[\r\n])*(?:[ \t\f]*[\r\n])*(?: *\f)?[ \t]+[^\s#]")

INDENTED_CELL_HEADER = "if 1:\n"


class MaskedCell(NamedTuple):
    text: str
    masks: list[Replacement]
    header: str = ""
    """What must come before the text. IPython runs a cell that is indented as a whole."""
    error: UnreadableSource | None = None
    written_file: str | None = None
    """The Python file that `%%writefile` saves the cell in, in place of running it."""
    keeps_names: bool = False
    """Whether later cells cannot see what this one binds."""
    starts_afresh: bool = False
    """Whether it cannot see what earlier cells bind: it is a new process, or a new file."""


def mask_cell(cell: str, number: int) -> MaskedCell:
    """Mask the magics of a cell, or all of it if it is not Python or does not parse."""
    prompts = prompt_masks(cell)
    text = splice(cell, prompts)
    masks = []
    offset = 0
    written = None
    keeps_names = starts_afresh = False
    while not written and (magic := _CELL_MAGIC.match(text, offset)):
        written = _WRITTEN_FILE.match(magic[1])
        if not written and magic[2] not in _PYTHON_CELL_MAGICS:
            return _left_out(cell)
        masks.append(Replacement(*magic.span(1), _blank(magic[1])))
        keeps_names |= magic[2] in _SCOPED_CELL_MAGICS
        is_new_file = bool(written) and not _APPENDS.search(magic[1])
        starts_afresh |= is_new_file or magic[2] in _IN_ANOTHER_PROCESS
        offset = magic.end()
    if not written:
        masks += _line_masks(text, offset)
    text = splice(text, masks)
    header = INDENTED_CELL_HEADER if _INDENTED.match(text) else ""
    try:
        parse(Source(header + text, ""))
    except UnreadableSource as error:
        if _OTHER_LANGUAGE.match(cell):
            return _left_out(cell)
        if header and error.position:
            error.position = error.position._replace(row=max(error.position.row - 1, 1))
        return _left_out(cell, UnreadableSource(str(error), error.position, number))
    file = written[1] if written else None
    return MaskedCell(text, prompts + masks, header, None, file, keeps_names, starts_afresh)


def _line_masks(cell: str, offset: int) -> list[Replacement]:
    """Look at whole statements: `%` and `!` also occur in strings and brackets."""
    masks = []
    while line := logical_line(cell, offset):
        offset = line[-1].end
        if (first := _start_of_command(cell, line)) and (rest := _COMMAND.match(cell, first.start)):
            masks.append(_mask(rest, is_value=first is not line[0]))
            offset = rest.end()
    return masks


def _start_of_command(cell: str, line: list[Token]) -> Token | None:
    """Return the token from which a line is IPython's own, if any."""
    first = line[0]
    if first.text in _ESCAPES:
        return first
    value = _assigned_value(line)
    if value and value.text in ("%", "!"):
        return value
    text = cell[first.start : line[-1].end]
    is_automagic = first.text in AUTOMAGICS and _ARGUMENTS.match(cell, first.end)
    return first if _HELP.fullmatch(text) or (is_automagic and not _parses(text)) else None


def _assigned_value(line: list[Token]) -> Token | None:
    depth = 0
    for token, following in pairwise(line):
        depth += (token.kind == "open") - (token.kind == "close")
        if token.text == "=" and depth == 0:
            return following
    return None


def _mask(command: re.Match[str], *, is_value: bool) -> Replacement:
    start, end = command.span()
    if timed := _TIMED.fullmatch(command[0]):
        # The statement under `%time` is the user's own code, and binds names.
        lead = "_ =" if is_value else "0;"
        if _parses(f"{lead} {timed[2]}"):
            width = len(timed[1])
            return Replacement(start, start + width, ("" if is_value else lead).ljust(width))
    # An expression, since the line may be the whole body of a block.
    filler = "()" if command[0][1:2].strip() else "0"
    return Replacement(start, end, filler + _blank(command[0])[len(filler) :])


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
