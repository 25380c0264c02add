"""Switch each guess off in turn, and count the labelled rows that move, by project.

python benchmarks/ablation.py               every guess
python benchmarks/ablation.py mask setting  only these

A guess helps in a project if, without it, more rows there turn out wrong than right: a false
finding appears, or a real one goes. The status is 1 if a guess helps in fewer than three.
"""

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from releases import release, root_of, rows

from gradlint import Settings
from gradlint.codemods import Codemods
from gradlint.driver.lint import lint_source
from gradlint.engine import Project
from gradlint.lower.relevance import Relevance
from gradlint.outline.definitions import FunctionOutline
from gradlint.policy import names, signs
from gradlint.reasons import Basis, Occurrence, Role, Why
from gradlint.source import read_source

FEWEST_PROJECTS = 3
GUESSES = {
    **{why.id: why for why in Why if why.basis is Basis.GUESSED and why is not Why.NAME},
    **{role.name.lower().replace("_", "-"): role for role in Role},
}


class Row(NamedTuple):
    project: str
    is_real: bool
    lines: range


def labelled_files() -> dict[Path, list[Row]]:
    found = defaultdict(list)
    for row in (*rows("repos.jsonl"), *rows("findings.jsonl"), *rows("added.jsonl")):
        if row["label"] in ("real", "false"):
            project, lines = row.get("repo") or row["package"], range(row["line"], row["line"] + 1)
            found[root_of(row) / row["path"]].append(Row(project, row["label"] == "real", lines))
    for row in rows("sites.jsonl"):
        if row["label"] in ("hazard", "safe"):
            site = Row(
                row["package"], row["label"] == "hazard", range(row["line"], row["line"] + 1)
            )
            found[root_of(row) / row["path"]].append(site)
    for bug in rows("bugs.jsonl"):
        sides = [("buggy", "path", "lines"), ("fixed", "fixed_path", "fixed_lines")]
        for version, path, lines in sides[: 1 + bug["fix_is_complete"]]:
            first, last = bug[lines]
            row = Row(bug["package"], version == "buggy", range(first, last + 1))
            found[release(bug["package"], bug[version]) / bug[path]].append(row)
    return found


class Switchboard:
    """Stands between gradlint and its guesses, notes which are made, and can withhold one."""

    def __init__(self) -> None:
        self.off: Why | Role | None = None
        self.made: set[Why | Role] = set()
        self.lines: set[int] = set()
        suggests, at, first = names.suggests, Why.at, signs.first
        is_candidate = Relevance.is_candidate

        # Only to save time. A private function is judged in its callers, so those count too.
        def is_near_a_row(relevance, module, function):
            near = [each for each in module.functions if not self.lines.isdisjoint(_lines(each))]
            for helper in (each for each in near if each.is_private):
                near += [
                    each
                    for each in module.functions
                    if each not in near and any(each.contents.mentioned({helper.name}))
                ]
            return function in (None, *near) and is_candidate(relevance, module, function)

        def switched_role(node, role):
            answer = role is not self.off and suggests(node, role)
            self.made.update([role] * bool(answer))
            return answer

        def switched_reason(why, *arguments):
            self.made.add(why)
            reason = at(why, *arguments)
            return reason._replace(says=Occurrence.ORDINARY) if why is self.off else reason

        def switched_sign(found):
            self.made.update(why for why, holds in found.items() if holds)
            return first({why: holds for why, holds in found.items() if why is not self.off})

        names.suggests, Why.at, signs.first = switched_role, switched_reason, switched_sign
        Relevance.is_candidate, Codemods.render = is_near_a_row, lambda *_: None


def _lines(function: FunctionOutline) -> range:
    return range(function.syntax.lineno, function.syntax.end_lineno + 1)


def start() -> None:
    global SWITCHBOARD, PROJECT
    SWITCHBOARD, PROJECT = Switchboard(), Project({})


def are_right(path: Path, labelled: list[Row], off: Why | Role | None) -> list[bool]:
    SWITCHBOARD.off = off
    found = lint_source(read_source(path), Settings(), PROJECT)
    places = (place for each in found for place in (each.place, each.operation))
    lines = {place.location.row for place in places if Path(place.filename).resolve() == path}
    return [row.is_real != lines.isdisjoint(row.lines) for row in labelled]


def moves(path: Path, labelled: list[Row], chosen: list[str]) -> list[tuple[str, str, int]]:
    """Return a guess, a project and 1 for each row that the guess puts right, or -1 for wrong."""
    SWITCHBOARD.made.clear()
    SWITCHBOARD.lines = {line for row in labelled for line in row.lines}
    before = are_right(path, labelled, None)
    made = [each for each in chosen if GUESSES[each] in SWITCHBOARD.made]
    return [
        (guess, row.project, was - now)
        for guess in made
        for row, was, now in zip(
            labelled, before, are_right(path, labelled, GUESSES[guess]), strict=True
        )
        if was != now
    ]


def all_moves(chosen: list[str], jobs: int | None) -> Iterator[tuple[str, str, int]]:
    paths, labelled = zip(*sorted(labelled_files().items()), strict=True)
    with ProcessPoolExecutor(jobs, initializer=start) as pool:
        for found in pool.map(moves, paths, labelled, [chosen] * len(paths), chunksize=8):
            yield from found


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("guesses", nargs="*", metavar="GUESS")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if unknown := {*options.guesses} - {*GUESSES}:
        parser.error(f"no such guess: {', '.join(unknown)}. Choose from {', '.join(GUESSES)}")
    gains = {guess: Counter() for guess in options.guesses or GUESSES}
    for guess, project, gain in all_moves([*gains], options.jobs):
        gains[guess][project] += gain
    print(f"{'guess':24}{'helps in':>9}{'harms in':>9}  rows put right, by project")
    for guess, counts in sorted(gains.items(), key=lambda it: -len(+it[1])):
        detail = ", ".join(f"{project} {count:+}" for project, count in counts.most_common())
        print(f"{guess:24}{len(+counts):9}{len(-counts):9}  {detail}")
    return any(len(+counts) < FEWEST_PROJECTS for counts in gains.values())


if __name__ == "__main__":
    sys.exit(main())
