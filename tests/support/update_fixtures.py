"""Writes the current findings and fixes into the hazards whose id contains one of the arguments.

    python tests/support/update_fixtures.py sqrt-at-zero:torch

Read the result before you commit it. A hazard that is no longer reported is left as it is.
"""

import sys
import tempfile
from difflib import SequenceMatcher
from pathlib import Path

import fixture_lint
from fixture_format import STYLES, Case, Expected, all_cases, mark_of


def _marked(mark: str, line: str) -> str:
    return mark + line.removeprefix(" ")


def _kept(old: list[str], new: list[str]) -> dict[int, int]:
    """Map the lines that a fix leaves alone to their new indices."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return {a + step: b + step for a, b, size in blocks for step in range(size)}


def _render(source: str, versions: dict[str, str], found: list[Expected], skip: int) -> list[str]:
    old = source.splitlines()
    new = {mark: text.splitlines() for mark, text in versions.items()}
    kept = {mark: _kept(old, lines) for mark, lines in new.items()}
    done = dict.fromkeys(new, 0)
    rendered = []
    for index, line in enumerate([*old, None]):
        if line is None or all(index in each for each in kept.values()):
            for mark, lines in new.items():
                end = kept[mark].get(index, len(lines))
                rendered += [_marked(mark, each) for each in lines[done[mark] : end]]
                done[mark] = end + 1
            rendered += [] if line is None else [line]
        else:
            rendered.append(_marked("-", line))
        rendered += [f"!   {' '.join(each[1:])}" for each in found if each.row == index + 1]
    return rendered[skip:]


def updated_lines(case: Case) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = case.write_files(Path(folder))
        found = fixture_lint.reported(case, path)
        texts = (fixture_lint.fixed(case, path, style) for style in STYLES)
        auto, epsilon = map(fixture_lint.without_helpers, texts)
    if not found:
        print(f"{case.id}: not reported")
        return case.lines
    versions = {"+": auto} if auto == epsilon else {"+": auto, "=": epsilon}
    # A fix that adds an import shows the prelude that it is added to.
    imports = case.source.count("import ")
    same_imports = all(text.count("import ") == imports for text in versions.values())
    skip = case.prelude.count("\n") if same_imports else 0
    driver = [line for line in case.lines if mark_of(line) == ">"]
    return _render(case.source, versions, found, skip) + driver


def main(patterns: list[str]) -> None:
    # From the end, so that the positions of the earlier cases hold.
    for case in reversed(all_cases()):
        if case.kind == "hazard" and any(pattern in case.id for pattern in patterns):
            lines = case.path.read_text(encoding="utf-8").splitlines()
            lines[case.start : case.start + len(case.lines)] = updated_lines(case)
            case.path.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
