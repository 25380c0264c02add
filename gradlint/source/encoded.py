"""Python files as bytes: decoding by cookie and byte-order mark, and editing without recoding."""

from __future__ import annotations

import codecs
import tokenize
from collections.abc import Sequence
from pathlib import Path

from gradlint.finding import Position
from gradlint.source.errors import UnreadableSource, UnwritableSource
from gradlint.source.lines import Lines
from gradlint.source.text import Replacement, Source, splice


class EncodedSource(Source):
    """A Python file, which remembers its bytes."""

    def __init__(self, data: bytes, filename: str, path: Path | None = None) -> None:
        self._data = data
        self._encoding = _declared_encoding(data)
        super().__init__(decode(data, self._encoding), filename, path)

    def to_bytes(self) -> bytes:
        return self._data

    def edited(self, replacements: Sequence[Replacement]) -> Source:
        text = splice(self.text, replacements)
        try:
            result = EncodedSource(self._edited_bytes(replacements, text), self.filename, self.path)
        except (UnicodeError, UnreadableSource):
            result = None
        if result is None or result.text != text:
            raise UnwritableSource(f"the change cannot be written in {self._encoding}")
        return result

    def _edited_bytes(self, replacements: Sequence[Replacement], text: str) -> bytes:
        body = self._data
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
        before = error.object[: error.start].decode(encoding, "replace")
        name, byte = encoding.removesuffix("-sig"), error.object[error.start]
        raise UnreadableSource(
            f"The file is not valid {name} (byte 0x{byte:02x}). Save it as UTF-8.",
            Lines(before).position(len(before)),
        ) from None
    except (LookupError, UnicodeError) as error:
        raise _refused(error) from None


def _declared_encoding(data: bytes) -> str:
    try:
        return tokenize.detect_encoding(iter(data.splitlines(keepends=True)).__next__)[0]
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise _refused(error) from None


def _refused(cause: Exception) -> UnreadableSource:
    message = f"The file's encoding cannot be read ({cause}). Save it as UTF-8."
    return UnreadableSource(message, Position(1, 1))
