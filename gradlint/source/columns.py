"""Columns in code points, UTF-8 bytes and UTF-16 units. All count from 0."""

from __future__ import annotations

from typing import Literal

Encoding = Literal["utf-8", "utf-16", "utf-32"]

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def to_units(line: str, column: int, encoding: Encoding) -> int:
    """Convert a column in code points to units of `encoding`.

    A column past the end of the line means its end.
    """
    codec, width = _CODECS[encoding]
    return len(line[:column].encode(codec, "surrogatepass")) // width


def from_units(line: str, column: int, encoding: Encoding) -> int:
    """Convert a column in units of `encoding` to code points.

    A column inside a character means its start, and one past the end of the line means its end.
    """
    head = line[:column]
    if head.isascii():
        return len(head)
    codec, width = _CODECS[encoding]
    encoded = head.encode(codec, "surrogatepass")[: column * width]
    while True:
        try:
            whole = encoded.decode(codec, "surrogatepass")
        except UnicodeDecodeError:
            encoded = encoded[:-width]
        else:
            # Half of a UTF-16 pair decodes to a character that the line does not have.
            return len(whole) if head.startswith(whole) else len(whole) - 1
