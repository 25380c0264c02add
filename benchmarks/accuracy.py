"""Print the accuracy figures: labelled findings, known bugs and labelled sites.

python benchmarks/accuracy.py            the figures
python benchmarks/accuracy.py --verbose  each miss and false report too
python benchmarks/accuracy.py --repos    the research repositories too, which git fetches
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from linting import findings
from releases import CORPUS, release, root_of, rows

# A finding on a long expression counts for its first lines only.
LONGEST_SPAN = 12
Linter = Callable[[set[Path]], list[dict]]
TIERS = {"default": (), "--strict": ("--strict",)}


class Score(NamedTuple):
    counts: dict[str, tuple[int, int]]
    """For each kind of row, how many count, and how many there are."""
    faults: list[str]
    """The misses and the false reports."""

    def __str__(self) -> str:
        return ", ".join(f"{kind} {part}/{whole}" for kind, (part, whole) in self.counts.items())


class Reported:
    """The lines on which a finding, or the operation that it names, lies."""

    def __init__(self, paths: Iterable[Path], lint: Linter) -> None:
        self._spans = defaultdict(list)
        for finding in lint(set(paths)):
            for place in (finding, finding["operation"]):
                first, last = place["location"]["row"], place["end_location"]["row"]
                span = (first, min(last, first + LONGEST_SPAN))
                self._spans[CORPUS / place["filename"]].append(span)

    def touches(self, path: Path, first: int, last: int) -> bool:
        return any(start <= last and end >= first for start, end in self._spans[path])

    def starts_at(self, path: Path, line: int) -> bool:
        return any(start == line for start, _ in self._spans[path])


def score_findings(lint: Linter, data: str = "findings.jsonl") -> Score:
    labelled = rows(data)
    reported = Reported(map(root_of, labelled), lint)
    shown, totals, faults = Counter(), Counter(row["label"] for row in labelled), []
    for row in labelled:
        root = root_of(row)
        places = ((row["path"], row["line"]), (row["op_path"], row["op_line"]))
        hit = any(reported.starts_at(root / path, line) for path, line in places)
        shown[row["label"]] += hit
        if row["label"] == ("false" if hit else "real"):
            verdict = "noise" if hit else "missed"
            faults.append(f"{verdict} {row['path']}:{row['line']} ({row['reason']})")
    labels = ("real", "remote", "false")
    return Score({f"{each} findings": (shown[each], totals[each]) for each in labels}, faults)


def score_bugs(lint: Linter) -> Score:
    bugs = rows("bugs.jsonl")
    old = [release(bug["package"], bug["buggy"]) / bug["path"] for bug in bugs]
    new = [release(bug["package"], bug["fixed"]) / bug["fixed_path"] for bug in bugs]
    reported = Reported([*old, *new], lint)
    missed = [
        f"missed {bug['id']} ({bug['needs']})"
        for bug, path in zip(bugs, old, strict=True)
        if not reported.touches(path, *bug["lines"])
    ]
    complete = [(bug, path) for bug, path in zip(bugs, new, strict=True) if bug["fix_is_complete"]]
    noisy = [
        f"still reported {bug['id']}"
        for bug, path in complete
        if reported.touches(path, *bug["fixed_lines"])
    ]
    counts = {
        "bugs found": (len(bugs) - len(missed), len(bugs)),
        "fixes quiet": (len(complete) - len(noisy), len(complete)),
    }
    return Score(counts, missed + noisy)


def score_sites(lint: Linter) -> Score:
    sites = rows("sites.jsonl")
    paths = [release(site["package"], site["version"]) / site["path"] for site in sites]
    reported = Reported(paths, lint)
    hits, totals, faults = Counter(), Counter(site["label"] for site in sites), []
    for site, path in zip(sites, paths, strict=True):
        hit = reported.touches(path, site["line"], site["line"])
        hits[site["label"]] += hit
        if site["label"] == ("safe" if hit else "hazard"):
            faults.append(f"{'noise' if hit else 'missed'} {site['path']}:{site['line']}")
    labels = ("hazard", "safe")
    return Score({f"{each} sites": (hits[each], totals[each]) for each in labels}, faults)


SCORERS = (score_findings, score_bugs, score_sites)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--verbose", action="store_true")
    parser.add_argument("--repos", action="store_true")
    options = parser.parse_args()
    in_repositories = [partial(score_findings, data="repos.jsonl")] * options.repos
    for tier, flags in TIERS.items():
        for scorer in (*SCORERS, *in_repositories):
            score = scorer(lambda paths, flags=flags: findings(paths, *flags))
            print(f"{tier}: {score}")
            for fault in score.faults if options.verbose else ():
                print(f"    {fault}")


if __name__ == "__main__":
    main()
