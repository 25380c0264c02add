"""How many findings each rule has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO

from gradlint.finding import Applicability, Finding
from gradlint.report.json import write_json
from gradlint.report.printable import printable
from gradlint.report.styles import HAZARD, PLAIN, SAFE, STRONG, UNSAFE, Line, write_lines


class _Tally(NamedTuple):
    code: str
    name: str
    findings: int
    safe_fixes: int
    unsafe_fixes: int


def write(findings: Sequence[Finding], out: TextIO, *, format: str, colour: bool) -> None:
    tallies = _tally(findings)
    if format == "json":
        write_json([_as_json(tally) for tally in tallies], out)
    elif tallies:
        write_lines(_table(tallies), out, colour=colour)


def _tally(findings: Sequence[Finding]) -> list[_Tally]:
    counts = Counter((finding.code, finding.name) for finding in findings)
    fixes = Counter((each.code, each.fix.applicability) for each in findings if each.fix)
    tallies = [
        _Tally(code, name, n, fixes[code, Applicability.SAFE], fixes[code, Applicability.UNSAFE])
        for (code, name), n in counts.items()
    ]
    return sorted(tallies, key=lambda tally: (-tally.findings, tally.code))


def _as_json(tally: _Tally) -> dict[str, object]:
    # Ruff calls this field "count", which a tuple cannot.
    return {"count" if key == "findings" else key: value for key, value in tally._asdict().items()}


def _table(tallies: Sequence[_Tally]) -> Iterator[Line]:
    count_width = len(str(tallies[0].findings))
    name_width = max(len(tally.name) for tally in tallies)
    for tally in tallies:
        line = [
            (f"{tally.findings:>{count_width}}  ", STRONG),
            (printable(tally.code), HAZARD),
            (f"  {printable(tally.name)}", PLAIN),
        ]
        gap = " " * (name_width - len(tally.name) + 2)
        for count, kind, style in (
            (tally.safe_fixes, "safe", SAFE),
            (tally.unsafe_fixes, "unsafe", UNSAFE),
        ):
            if count:
                line += [(gap, PLAIN), (f"{count} {kind} fix{'es' if count > 1 else ''}", style)]
                gap = ", "
        yield line
