"""The `gitlab` format: a Code Quality report."""

from __future__ import annotations

from collections import Counter
from functools import cache
from hashlib import sha256
from typing import TextIO

from gradlint.finding import Position
from gradlint.report.content import Report, by_confidence, title
from gradlint.report.json import JsonObject, write_json
from gradlint.report.repository import in_file, naming_cell, repository_path


def write(report: Report, out: TextIO) -> None:
    path_of = cache(repository_path)
    seen: Counter[tuple[str, ...]] = Counter()
    issues = []
    for finding in report.findings:
        path = path_of(finding.filename).as_posix()
        # No row goes in, so moved code is not new. GitLab merges equal fingerprints, so count.
        identity = (path, finding.code, finding.scope, finding.message)
        seen[identity] += 1
        _, _, start, end = in_file(finding.place)
        issues.append(
            {
                # GitLab does not display `check_name`.
                "description": f"{title(finding)}: {naming_cell(finding.message, finding.place)}",
                "check_name": finding.code,
                "fingerprint": sha256(ascii((identity, seen[identity])).encode()).hexdigest(),
                "severity": by_confidence(finding, "critical", "major", "minor"),
                "location": {
                    "path": path,
                    "positions": {"begin": _position(start), "end": _position(end)},
                },
            }
        )
    write_json(issues, out)


def _position(position: Position) -> JsonObject:
    return {"line": position.row, "column": position.column}
