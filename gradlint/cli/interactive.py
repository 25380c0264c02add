"""`check --fix --interactive`: asks about each fix, as `git add -p` asks about each hunk."""

from __future__ import annotations

import sys
from dataclasses import replace

from gradlint import report
from gradlint.cli.output import source_of
from gradlint.cli.terminal import harmless, wants_colour
from gradlint.driver.fixing import FixError
from gradlint.driver.registry import load_rules
from gradlint.driver.review import Review
from gradlint.driver.run import Run
from gradlint.driver.tasks import left_alone
from gradlint.engine import Project
from gradlint.finding import Applicability, Finding
from gradlint.source import UnreadableSource, UnwritableSource

_HELP = """\
y - apply this fix
n - skip it; the finding stays
i - ignore the finding, with a comment that gives your reason
q - quit; what you have accepted is saved already"""


class Dialogue:
    """It talks on standard error, which leaves standard output to the report."""

    def __init__(self, *, offers_unsafe: bool) -> None:
        self._offers_unsafe = offers_unsafe
        self._project = Project()
        self._fixed: dict[int, int] = {}
        self._errors: dict[int, str] = {}

    def review(self, checked: Run) -> None:
        pairs = enumerate(zip(checked.tasks, checked.results, strict=True))
        for index, (task, result) in pairs:
            try:
                if any(each.fix for each in result.findings):
                    self._review_file(index, Review(task, self._project))
            except (FixError, UnreadableSource, UnwritableSource) as error:
                self._errors[index] = left_alone(task, error)
                _say(self._errors[index])
            except EOFError:
                return

    def record_in(self, run: Run) -> None:
        """Add what was done to a later check of the same files."""
        for index, result in enumerate(run.results):
            error = self._errors.get(index, result.error)
            run.results[index] = replace(result, changes=self._fixed.get(index, 0), error=error)

    def _review_file(self, index: int, review: Review) -> None:
        for finding in review.fixable():
            is_safe = finding.fix and finding.fix.applicability is Applicability.SAFE
            if not is_safe and not self._offers_unsafe:
                review.skip(finding)
                continue
            report.write_report(
                "full",
                [finding],
                sys.stderr,
                sources=lambda name: source_of(name, None),
                rules=load_rules,
                colour=wants_colour(sys.stderr),
            )
            _say(
                "Safe: it changes no result that was finite."
                if is_safe
                else "Unsafe: it may change results that are right today."
            )
            while not self._decide(index, finding, review):
                pass
            _say("")

    def _decide(self, index: int, finding: Finding, review: Review) -> bool:
        """Return whether the answer settled it."""
        match _ask("Apply this fix? [y]es, [n]o, [i]gnore, [q]uit: ").lower():
            case "y" | "yes":
                if review.apply(finding):
                    self._fixed[index] = self._fixed.get(index, 0) + 1
                    return True
                _say("This line cannot be changed.")
            case "n" | "no":
                review.skip(finding)
                return True
            case "i" | "ignore":
                reason = _ask("Why is it harmless? ")
                if reason and review.ignore(finding, reason):
                    return True
                _say("No comment can silence this." if reason else "It needs a reason.")
            case "q" | "quit":
                raise EOFError
            case _:
                _say(_HELP)
        return False


def _ask(question: str) -> str:
    print(question, end="", file=sys.stderr, flush=True)
    line = sys.stdin.buffer.readline() if sys.stdin else b""
    if not line:
        _say("")
        raise EOFError
    # An arrow key sends control characters, which have no place in a comment.
    text = line.decode(sys.stdin.encoding, "replace")
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _say(text: str) -> None:
    print(harmless(text), file=sys.stderr)
