"""Lint the pinned packages, and compare with the committed snapshot and accuracy.

python benchmarks/corpus.py           print what appeared and vanished
python benchmarks/corpus.py --record  accept today's findings and accuracy

The status is 1 if the findings differ from the snapshot, or an accuracy figure has fallen.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Mapping, Set
from functools import cache
from pathlib import Path

from accuracy import SCORERS
from linting import findings
from releases import CORPUS, DATA, labelled_packages, packages

SNAPSHOT = DATA / "snapshot.tsv"
ACCURACY = DATA / "accuracy.json"
# Every other figure is better the higher it is. Remote findings are neither good nor bad.
BETTER_IF_LOWER = ("false findings", "safe sites")
NOT_JUDGED = ("remote findings",)


@cache
def strict_run() -> list[dict]:
    return findings([*packages(), *labelled_packages()], "--strict")


def by_default(paths: set[Path]) -> list[dict]:
    """The packages of the snapshot are not linted a second time."""
    whole = {*packages(), *labelled_packages()}
    others = {each for each in paths if whole.isdisjoint((each, *each.parents))}
    known = [each for each in strict_run() if each["confidence"] != "low"]
    return known + (findings(others) if others else [])


def snapshot() -> set[str]:
    """Return the place, code and confidence of each finding of a strict run."""
    lines = set()
    for finding in strict_run():
        path = Path(CORPUS, finding["filename"]).relative_to(CORPUS).as_posix()
        start, end = finding["location"], finding["end_location"]
        place = f"{path}:{start['row']}:{start['column']}-{end['row']}:{end['column']}"
        lines.add(f"{place}\t{finding['code']}\t{finding['confidence']}")
    return lines


def accuracy() -> dict[str, int]:
    """Return the figures of a default run."""
    return {
        kind: part for scorer in SCORERS for kind, (part, _) in scorer(by_default).counts.items()
    }


def differences(recorded: Set[str], found: Set[str]) -> Iterator[str]:
    """Yield a line for each change. A finding with a new confidence gets two, side by side."""
    for line in sorted(recorded ^ found):
        yield f"{'appeared' if line in found else 'vanished'}\t{line}"


def regressions(recorded: Mapping[str, int], measured: Mapping[str, int]) -> Iterator[str]:
    for kind, before in recorded.items():
        gain = (measured[kind] - before) * (-1 if kind in BETTER_IF_LOWER else 1)
        if gain < 0 and kind not in NOT_JUDGED:
            yield f"worse\t{kind}: {measured[kind]}, and {before} is recorded"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    found, measured = snapshot(), accuracy()
    faults = [
        *differences(set(SNAPSHOT.read_text(encoding="utf-8").splitlines()), found),
        *regressions(json.loads(ACCURACY.read_text()), measured),
    ]
    figures = ", ".join(f"{count} {kind}" for kind, count in measured.items())
    print(*faults, f"{len(found)} findings with --strict. By default: {figures}.", sep="\n")
    if options.record:
        SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(found)), encoding="utf-8")
        ACCURACY.write_text(json.dumps(measured, indent=2) + "\n")
    elif faults:
        print("If each change is meant, run `python benchmarks/corpus.py --record`.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
