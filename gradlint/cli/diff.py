"""Shows what `--fix` would change, as a unified diff."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from typing import TextIO

import click

from gradlint.cli.terminal import harmless
from gradlint.report.log_commands import has_command
from gradlint.source import Source
from gradlint.source.matching import LineMatcher

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def write_diff(old: Source | None, new: Source, out: TextIO, *, colour: bool) -> None:
    """A pipe or file gets the exact bytes, for `patch`. A terminal gets harmless text."""
    lines = _notebook_diff(old, new) if old and old.cells is not None else _file_diff(old, new)
    if not colour and not out.isatty():
        out.flush()
        out.buffer.writelines(lines)
        return
    for line in lines:
        text = harmless(line.decode("utf-8", "backslashreplace").rstrip("\r\n"))
        print(click.style(text, fg=_COLOURS.get(text[:1])) if colour else text, file=out)


def _file_diff(old: Source | None, new: Source) -> Iterator[bytes]:
    return _diff(old.to_bytes() if old else None, new.to_bytes(), new.filename)


def _notebook_diff(old: Source, new: Source) -> Iterator[bytes]:
    for number, pair in enumerate(zip(old.cells or (), new.cells or (), strict=True), 1):
        before, after = (f"{cell}\n".encode("utf-8", "backslashreplace") for cell in pair)
        yield from _diff(before, after, f"{old.filename}:cell {number}")


def _diff(old: bytes | None, new: bytes, name: str) -> Iterator[bytes]:
    label = _quoted(os.fsencode(name))
    # For `patch` and git, only a line feed ends a line.
    before, after = io.BytesIO(old or b"").readlines(), io.BytesIO(new).readlines()
    if before != after:
        yield from (b"--- %s\n" % (b"/dev/null" if old is None else label), b"+++ %s\n" % label)
    for hunk in LineMatcher(before, after).get_grouped_opcodes():
        yield b"@@ -%s +%s @@\n" % (_rows(hunk[0][1], hunk[-1][2]), _rows(hunk[0][3], hunk[-1][4]))
        for tag, start, end, first, last in hunk:
            yield from _marked(b" " if tag == "equal" else b"-", before[start:end])
            yield from _marked(b"+", [] if tag == "equal" else after[first:last])


def _rows(start: int, end: int) -> bytes:
    count = end - start
    return b"%d" % end if count == 1 else b"%d,%d" % (start + bool(count), count)


def _marked(sign: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _quoted(name: bytes) -> bytes:
    """Write a name as git does: control characters in quotes, and a tab to end one with spaces."""
    special = {*range(32), 127, *b'"\\'}
    if has_command(os.fsdecode(name)):
        special.add(ord("#"))
    if special.isdisjoint(name):
        return name + b"\t" * (b" " in name)
    return b'"%s"' % b"".join(
        b"\\%03o" % byte if byte in special else b"%c" % byte for byte in name
    )
