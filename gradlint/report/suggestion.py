"""A fix as one replacement of whole lines, which is all that every review service can apply."""

from __future__ import annotations

import re
from typing import NamedTuple

from gradlint.driver.merging import compatible_fixes
from gradlint.finding import Finding
from gradlint.source import Source
from gradlint.source.text import splice

_LONE_CARRIAGE_RETURN = re.compile(r"\r(?!\n)")


class Suggestion(NamedTuple):
    first_row: int
    last_row: int
    text: str
    """Without its last line end. Empty text deletes the rows."""


def suggestion_for(finding: Finding, source: Source) -> Suggestion | None:
    """Return None unless all of the fix fits in lines from the finding's first one on.

    GitLab counts the lines from the comment, so it cannot reach an import above.
    """
    # A cell's rows are not the file's, and for git a lone CR ends no row.
    if finding.cell is not None or _LONE_CARRIAGE_RETURN.search(source.text):
        return None
    edits, _ = compatible_fixes(source, [finding])
    first_row = finding.location.row
    if not edits or source.place(edits[0].start, edits[0].start).location.row < first_row:
        return None
    start = source.line_starts[first_row - 1]
    new = splice(
        source.text[start : edits[-1].end], [(a - start, b - start, c) for a, b, c in edits]
    )
    row, column = source.place(edits[-1].end, edits[-1].end).location
    ends_with_a_line = column == 1 and new[-1:] in ("", "\n")
    last_row = max(row - ends_with_a_line, finding.end_location.row)
    end = source.line_starts[last_row] if last_row < len(source.line_starts) else len(source.text)
    # The service writes UTF-8, which would damage a line of a file in another encoding.
    if source.text[start:end].encode("utf-8", "replace") not in source.to_bytes():
        return None
    text = (new + source.text[edits[-1].end : end]).replace("\r\n", "\n")
    return Suggestion(first_row, last_row, text.removesuffix("\n"))
