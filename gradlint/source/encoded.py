"""Python files as bytes: decoding by cookie and byte-order mark, and editing without recoding."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from gradlint.finding import Position
from gradlint.source.errors import UnreadableSource, UnwritableSource
from gradlint.source.lines import Lines
from gradlint.source.text import Replacement, Source, splice

# `tokenize.detect_encoding` misses a cookie after a lone CR, and refuses latin-1 on the cookie's
# own line. The interpreter accepts both.
_COOKIE = re.compile(
    rb"(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)"
)
_EMACS_LINE_END = re.compile(r"-(?:unix|dos|mac)$")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


class EncodedSource(Source):
    """A Python file, which remembers its bytes."""

    def __init__(self, data: bytes, filename: str, path: Path | None = None) -> None:
        self._data = data
        self._mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self._encoding = _declared_encoding(data)
        super().__init__(decode(data[len(self._mark) :], self._encoding), filename, path)

    def to_bytes(self) -> bytes:
        return self._data

    def edited(self, replacements: Sequence[Replacement]) -> Source:
        text = splice(self.text, replacements)
        try:
            body = self._edited_bytes(replacements, text)
            result = EncodedSource(self._mark + body, self.filename, self.path)
        except (UnicodeError, UnreadableSource):
            result = None
        if result is None or result.text != text:
            raise UnwritableSource(f"the change cannot be written in {self._encoding}")
        return result

    def _edited_bytes(self, replacements: Sequence[Replacement], text: str) -> bytes:
        body = self._data[len(self._mark) :]
        if self.text.encode(self._encoding) == body:
            return text.encode(self._encoding)
        # Some encodings, such as cp932, spell one character in two ways. Keep the file's way.
        decoder = codecs.getincrementaldecoder(self._encoding)()
        offsets = [0]
        for index in range(len(body)):
            offsets += [index + 1] * len(decoder.decode(body[index : index + 1]))
        edits = [(offsets[a], offsets[b], new.encode(self._encoding)) for a, b, new in replacements]
        return splice(body, edits)


def decode(data: bytes, encoding: str) -> str:
    """Decode strictly, and say where that fails."""
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding, "replace")
        raise UnreadableSource(
            f"The file is not valid {encoding} (byte 0x{data[error.start]:02x}). Save it as UTF-8.",
            Lines(before).position(len(before)),
        ) from None
    except (LookupError, UnicodeError):
        raise _unknown(encoding) from None


def _declared_encoding(data: bytes) -> str:
    if data.startswith(_WIDE_MARKS):
        raise UnreadableSource(
            "The file is UTF-16 or UTF-32, which Python cannot run. Save it as UTF-8."
        )
    cookie = _COOKIE.match(data.removeprefix(codecs.BOM_UTF8))
    if cookie is None:
        return "utf-8"
    name = cookie[1].decode()
    try:
        encoding = codecs.lookup(_EMACS_LINE_END.sub("", name)).name.removesuffix("-sig")
    except LookupError:
        raise _unknown(name) from None
    if encoding != "utf-8" and data.startswith(codecs.BOM_UTF8):
        raise UnreadableSource(f"The file declares {name}, but has a UTF-8 byte-order mark.")
    return encoding


def _unknown(name: str) -> UnreadableSource:
    return UnreadableSource(f"The file declares an unknown encoding, {name}.", Position(1, 1))
