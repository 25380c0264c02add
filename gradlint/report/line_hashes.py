"""The line fingerprints by which GitHub follows an alert from one commit to the next.

They must be the very values that the `upload-sarif` action computes, or it warns about each one.
"""

from __future__ import annotations

import re
import struct
from collections import Counter
from operator import mul

from gradlint.source.lines import LINE_END

_WINDOW = 100
_MODULUS = 2**64
_WEIGHTS = [pow(37, power, _MODULUS) for power in reversed(range(_WINDOW))]
_END_OF_FILE = "\uffff"
_BLANKS = re.compile(r"[ \t]+")


def line_hashes(code: str, seen: Counter[int] | None = None) -> list[str]:
    """Hash, for each line, the 100 UTF-16 units from its start that are no space or tab.

    `seen` counts the hashes in earlier parts of the same file, and is updated.
    """
    squeezed = [_BLANKS.sub("", line) for line in LINE_END.split(code)]
    text = _utf16("\n".join(squeezed) + _END_OF_FILE + "\0" * _WINDOW)
    seen = Counter() if seen is None else seen
    hashes = []
    start = 0
    for line in squeezed:
        units = struct.unpack_from(f"<{_WINDOW}H", text, start)
        value = sum(map(mul, units, _WEIGHTS)) % _MODULUS
        seen[value] += 1
        hashes.append(f"{value:x}:{seen[value]}")
        start += len(_utf16(line + "\n"))
    return hashes


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")
