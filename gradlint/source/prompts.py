"""The prompts of a session that was pasted into a cell, which IPython strips."""

from __future__ import annotations

import re

from gradlint.source.scanning import logical_line
from gradlint.source.text import Replacement

_LINE_START = r"(?<![^\r\n])[ \t]*"
_PYTHON_FIRST = re.compile(r"[ \t]*>>>")
_PYTHON = re.compile(_LINE_START + r"(?:>>>|\.\.\.)[ \t]?")
_IPYTHON = re.compile(_LINE_START + r"(?:(?:\[(?:nav|ins)\] )?In \[\d+\]: |\.{3,}: ?)")

END_OF_PROMPT = "\f"
"""Python counts a line's indentation from its last form feed, so the code need not move."""


def prompt_masks(cell: str) -> list[Replacement]:
    if _has_ipython_prompt(cell):
        prompts = _IPYTHON.finditer(cell)
    elif _has_python_prompt(cell):
        prompts = _PYTHON.finditer(cell)
    else:
        return []
    return [Replacement(*each.span(), END_OF_PROMPT.rjust(len(each[0]))) for each in prompts]


def _has_python_prompt(cell: str) -> bool:
    """A `>>>` in a docstring does not count, and without one `...` is plain Python."""
    offset, last = 0, cell.rfind(">>>")
    while offset <= last and (line := logical_line(cell, offset)):
        if _PYTHON_FIRST.match(cell, offset):
            return True
        offset = line[-1].end
    return False


def _has_ipython_prompt(cell: str) -> bool:
    """IPython looks at the first two lines only."""
    return any(map(_IPYTHON.match, cell.lstrip().splitlines()[:2]))
