"""Turns the changes of a draft into edits that parse, fit the line, and lose nothing."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from gradlint.codemods.code import Unwritable
from gradlint.codemods.layout import WIDEST_CUSTOM, joined, wrapped
from gradlint.codemods.places import rest_of_line
from gradlint.finding import Edit
from gradlint.outline.module import Module
from gradlint.source import Replacement
from gradlint.source.lines import split_lines

_NEVER_LOST = (re.compile("#"), re.compile(r"[(,]\s*name *=(?!=)"))
"""A comment, and the name by which other code may fetch a tensor."""
_HANGING_INDENT = re.compile(r"[^\r\n]*[(\[]\r?\n([ \t]+)")


class Overlap(Unwritable):
    """Two parts of a fix change the same text."""


def finished(
    module: Module, changes: Iterable[Replacement], statements: Iterable[ast.stmt], limit: int
) -> tuple[Edit, ...]:
    """`statements` are those in which the changes replace something."""
    source = module.source
    replacements = _merged(sorted(changes, key=lambda each: each[:2]))
    if any(left.end > right.start for left, right in pairwise(replacements)):
        raise Overlap
    for statement in statements:
        replacements = _laid_out(module, statement, replacements, limit)
    old = "\n".join(source.text[start:end] for start, end, _ in replacements)
    new = "\n".join(text for _, _, text in replacements)
    loses_some = any(len(each.findall(old)) > len(each.findall(new)) for each in _NEVER_LOST)
    if loses_some or not all(source.can_edit(start, end) for start, end, _ in replacements):
        raise Unwritable
    return tuple(Edit(text, source.place(start, end)) for start, end, text in replacements)


def indent_unit(module: Module) -> str:
    for each in module.tree.body:
        if isinstance(each, ast.FunctionDef | ast.ClassDef) and each.body[0].lineno > each.lineno:
            start = module.source.line_starts[each.body[0].lineno - 1]
            return module.source.text[start : start + each.body[0].col_offset]
    return "    "


def _laid_out(
    module: Module, statement: ast.stmt, replacements: list[Replacement], limit: int
) -> list[Replacement]:
    text, (start, end) = module.source.text, module.span(statement)
    # A line that is put before an unindented statement starts where that does.
    inside = [it for it in replacements if start <= it.start <= it.end <= end and it.end > start]
    if not inside:
        return replacements
    if not _parses(_applied(text, start, end, inside), statement) and _parses(
        text[start:end], statement
    ):
        raise Unwritable
    first = max(text.rfind(each, 0, inside[0].start) for each in "\r\n") + 1
    last = inside[-1].end + len(split_lines(f"{text[inside[-1].end :][:4096]}\n")[0].rstrip("\r\n"))
    old, new = split_lines(text[first:last]), split_lines(_applied(text, first, last, inside))
    others = [each for each in replacements if each not in inside]
    may_start_in_string = any(quotes * 3 in text[start:end] for quotes in "'\"")
    is_too_long = _longest(old) <= limit < _longest(new) or (
        _longest(new) > max(_longest(old), limit, WIDEST_CUSTOM)
    )
    is_spread = len(old) > 1 or (is_too_long and statement.lineno != statement.end_lineno)
    if is_spread and not may_start_in_string:
        with suppress(Unwritable):
            whole_statement = _reflowed(module, statement, inside, limit)
            if not any(start < each.end and each.start < end for each in others):
                return _merged(sorted([*others, whole_statement], key=lambda each: each[:2]))
    if not is_too_long:
        return replacements
    if may_start_in_string or any(first < each.end and each.start < last for each in others):
        raise Unwritable
    lines = (wrapped(each.rstrip("\r\n"), limit, indent_unit(module)) for each in new)
    whole = module.source.newline.join(each for parts in lines for each in parts)
    return _merged(sorted([*others, Replacement(first, last, whole)], key=lambda each: each[:2]))


def _reflowed(
    module: Module, statement: ast.stmt, inside: Sequence[Replacement], limit: int
) -> Replacement:
    """Lay a statement of several lines out afresh, as its old breaks no longer fit."""
    source, (start, end) = module.source, module.span(statement)
    indent = source.text[source.line_starts[statement.lineno - 1] : start]
    if indent.strip() or not isinstance(statement, ast.Assign | ast.AugAssign | ast.Return):
        raise Unwritable
    line = indent + joined(_applied(source.text, start, end, inside))
    # Some styles indent the rest of a statement by more than a block.
    hanging = _HANGING_INDENT.match(source.text, start, end)
    unit = hanging[1].removeprefix(indent) if hanging else ""
    # A comment after the statement stays on its last line, and takes room there.
    ending = rest_of_line(module, statement)
    comment = ending[0] if ending else ""
    lines = wrapped(line + comment, limit, unit or indent_unit(module))
    return Replacement(start, end, source.newline.join(lines)[len(indent) :].removesuffix(comment))


def _longest(lines: Iterable[str]) -> int:
    return max((len(each.rstrip("\r\n")) for each in lines), default=0)


def _applied(text: str, start: int, end: int, replacements: Sequence[Replacement]) -> str:
    def pieces(position: int) -> Iterator[str]:
        for each in replacements:
            yield text[position : each.start] + each.content
            position = each.end
        yield text[position:end]

    return "".join(pieces(start))


def _parses(text: str, statement: ast.stmt) -> bool:
    opening = f"if 1:\n{' ' * statement.col_offset}" if statement.col_offset else ""
    try:
        ast.parse(opening + text)
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def _merged(replacements: Iterable[Replacement]) -> list[Replacement]:
    """Join insertions at one place, whose order would otherwise be up to the editor."""
    merged: list[Replacement] = []
    for start, end, text in replacements:
        if merged and merged[-1].start == merged[-1].end == start:
            text = merged.pop().content + text
        merged.append(Replacement(start, end, text))
    return merged
