"""`gradlint.watch()`: the probe and the diagnoser in one process."""

from __future__ import annotations

import io
import linecache
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from gradlint.probe.session import Session, Stop
from gradlint.probe.watching import Watching
from gradlint.running.account import Account

if TYPE_CHECKING:
    from gradlint.finding import Finding
    from gradlint.source import Source

_NOT_WATCHED = "no gradient was taken in the `watch()` block, so nothing was watched."
_sessions: list[Session] = []


class NonFiniteError(FloatingPointError):
    """A watched loss or gradient was not finite. Its text is the report."""

    def __init__(self, report: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(report)
        self.findings = findings


class Watched:
    """What a `watch()` block saw. It is filled in when the block ends."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.report = ""
        self.warnings: list[str] = []
        self.saw_gradient = False


@contextmanager
def watch(*, keep_going: bool = False) -> Iterator[Watched]:
    """Watch the training in a `with` block, and raise NonFiniteError at the first bad step.

    With `keep_going` the block runs to its end, and the report goes to standard error.
    """
    watched = None
    try:
        with watching(keep_going=keep_going) as watched:
            yield watched
    except NonFiniteError as error:
        if watched and error.findings is watched.findings:
            watched = None
        raise
    else:
        if not watched.saw_gradient and not watched.findings:
            watched.warnings.append(_NOT_WATCHED)
    finally:
        if watched:
            lines = [watched.report, *(f"gradlint: {each}" for each in watched.warnings)]
            sys.stderr.writelines(f"{each}\n" for each in lines if each)


@contextmanager
def watching(*, keep_going: bool) -> Iterator[Watched]:
    """Like `watch`, but it prints nothing."""
    watched = Watched()
    if _sessions or "_gradlint_probe" in sys.modules:  # An outer watch, or `gradlint run`, reports.
        watched.saw_gradient = True
        yield watched
        return
    account = Account()
    _sessions.append(Session(account, keep_going=keep_going))
    probe, error = Watching(_sessions[0]), None
    try:
        yield watched
    except BaseException as raised:
        error = raised
        if not isinstance(raised, Stop):
            raise
    finally:
        try:
            probe.finish(error)
        finally:
            probe.close()
            _sessions.clear()
        _fill(watched, account, has_failed=error is not None)
    if isinstance(error, Stop) or not (keep_going or all(map(_is_untrained, watched.findings))):
        raise NonFiniteError(f"\n{watched.report}", watched.findings) from None


def _is_untrained(finding: Finding) -> bool:
    return finding.observed is not None and finding.observed.phase == "untrained"


def _fill(watched: Watched, account: Account, *, has_failed: bool) -> None:
    watched.saw_gradient = account.has_watched or bool(account.faults)
    if not (account.observations or account.faults or account.warnings):
        return
    from gradlint.config import Resolver
    from gradlint.driver.registry import load_catalogue, load_rules
    from gradlint.report import write_report
    from gradlint.report.printable import printable
    from gradlint.running.code import Program
    from gradlint.running.diagnosis import Diagnoser
    from gradlint.running.outcome import outcome_of

    resolver, program = Resolver(load_catalogue()), Program(_cell)
    diagnoser = Diagnoser(
        program, lambda it: resolver.resolve(it.path or Path.cwd() / "-").settings
    )
    findings, warnings, errors = outcome_of(account, diagnoser, has_failed=has_failed)
    report = io.StringIO()
    write_report("full", findings, report, sources=program.source, rules=load_rules, colour=False)
    watched.findings, watched.report = findings, report.getvalue().rstrip()
    watched.warnings = [*map(printable, warnings), *errors]


def _cell(file: str) -> Source | None:
    """Return a notebook's cell, followed by the imports that other cells have made for it."""
    from gradlint.source import text_source

    if Path(file).is_file() or not (lines := linecache.getlines(file)):
        return None
    names = vars(sys.modules["__main__"])
    imports = [
        f"import {value.__name__} as {name}\n"
        for name, value in names.items()
        if isinstance(value, ModuleType) and name.isidentifier() and not name.startswith("_")
    ]
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    label = shell and shell.compile.format_code_name(file)
    name = " ".join(label) if label else file
    return text_source("".join([*lines, "\n\n\n", *imports]), name)
