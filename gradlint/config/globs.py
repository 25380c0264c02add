"""Translates the wildcards of a `.gitignore` line into a regular expression.

The result matches one path and nothing under it, since git judges each folder and file by itself.
Pattern libraries also match all that is under a folder, which defeats `!` lines. Like git, this
works on bytes.
"""

from __future__ import annotations

import re
import string
from itertools import groupby

_PIECE = re.compile(
    rb"\\.|\[[!^]?+\]?+(?:\[:[^\]]*:\]|\\.|[^\]\\])*+\]|\*+|[^\[\\]",
    re.DOTALL,
)
_MEMBER = re.compile(rb"\[:([^\]]*):\]|(\\?.)(?:-(\\?.))?", re.DOTALL)
_VISIBLE = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    b"alnum": string.ascii_letters + string.digits,
    b"alpha": string.ascii_letters,
    b"blank": " \t",
    b"cntrl": "".join(map(chr, (*range(32), 127))),
    b"digit": string.digits,
    b"graph": _VISIBLE,
    b"lower": string.ascii_lowercase,
    b"print": _VISIBLE + " ",
    b"punct": string.punctuation,
    b"space": " \t\n\r",
    b"upper": string.ascii_uppercase,
    b"xdigit": string.hexdigits,
}


def translate(glob: bytes) -> bytes:
    """Raise ValueError for an open bracket, an unknown class or a backslash at the end."""
    pieces = _PIECE.findall(glob)
    if b"".join(pieces) != glob:
        raise ValueError("a bracket is not closed, or a backslash escapes nothing")
    names: list[list[bytes]] = [[]]
    for piece in pieces:
        if piece in (b"/", b"\\/"):
            names.append([])
        else:
            names[-1].append(piece)
    *folders, last = names
    parts = [rb"(?:[^/]+/)*" if _is_any_depth(name) else _name(name) + b"/" for name in folders]
    parts.append(rb".+" if _is_any_depth(last) else _name(last))
    return b"".join(parts)


def _is_any_depth(name: list[bytes]) -> bool:
    return len(name) == 1 and name[0].startswith(b"**")


def _name(pieces: list[bytes]) -> bytes:
    between_stars = [b""]
    for is_star, run in groupby(pieces, key=lambda piece: piece.startswith(b"*")):
        if is_star:
            between_stars.append(b"")
        else:
            between_stars[-1] = b"".join(map(_character, run))
    first, *rest = between_stars
    if not rest:
        return first
    # Taking the first place that fits keeps `*a*a*a*b` from trying every combination.
    return first + b"".join(rb"(?>[^/]*?%s)" % fixed for fixed in rest[:-1]) + b"[^/]*" + rest[-1]


def _character(piece: bytes) -> bytes:
    if piece == b"?":
        return b"[^/]"
    return _bracket(piece[1:-1]) if piece.startswith(b"[") else re.escape(piece[-1:])


def _bracket(content: bytes) -> bytes:
    negated = content.startswith((b"!", b"^"))
    members: set[int] = set()
    for match in _MEMBER.finditer(content, negated):
        name, low, high = match.groups()
        if name is None:
            members |= {low[-1], *range(low[-1], (high or low)[-1] + 1)}
        elif name in _CLASSES:
            members |= set(_CLASSES[name].encode())
        else:
            raise ValueError("a character class is unknown")
    return b"(?!/)[%s%s]" % (b"^" * negated, b"".join(b"\\x%02x" % byte for byte in members))
