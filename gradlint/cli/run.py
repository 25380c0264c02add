"""`gradlint run`."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn, TextIO

import click

from gradlint.cli.options import FORMATS, HUMAN_FORMATS
from gradlint.cli.terminal import harmless, print_error, print_warning, use_utf8, wants_colour
from gradlint.config import Overrides, Resolver
from gradlint.driver.registry import load_catalogue, load_rules
from gradlint.finding import Applicability, Finding
from gradlint.probe.stacks import is_installed
from gradlint.running.account import Account
from gradlint.running.code import Program
from gradlint.running.diagnosis import Diagnoser
from gradlint.running.fixing import changes, with_shared_helpers
from gradlint.running.launch import launch
from gradlint.running.outcome import outcome_of
from gradlint.settings import ConfigError, Settings
from gradlint.source import Source, UnwritableSource

_NO_PROBE = "the probe did not start, so nothing was watched. It needs Python 3.9 or later."
_NO_GRADIENT = "the script took no gradient that the probe could see, so nothing was watched."


@dataclass(frozen=True, kw_only=True)
class _Options:
    command: tuple[str, ...]
    module: bool
    python: str | None
    keep_going: bool
    fix: bool
    unsafe_fixes: bool | None
    diff: bool
    output_format: str
    output_file: Path | None

    @property
    def arguments(self) -> list[str]:
        return [*["-m"] * self.module, *self.command]


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="SCRIPT [ARGS]...")
@click.option("-m", "module", is_flag=True, help="SCRIPT is a module, as for `python -m`.")
@click.option("--python", metavar="PATH", help="The interpreter. [default: the active environment]")
@click.option("--keep-going", is_flag=True, help="Do not stop the script at the first bad step.")
@click.option("--fix", is_flag=True, help="Apply the safe fix for what was observed.")
@click.option(
    "--unsafe-fixes/--no-unsafe-fixes", default=None, help="Include fixes that change values."
)
@click.option("--diff", is_flag=True, help="Print the fix as a diff, and write nothing.")
@click.option(
    "--output-format", type=click.Choice(FORMATS), default="full", help="The default is full."
)
@click.option(
    "-o",
    "--output-file",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Write the report to this file, not to standard error.",
)
def run(**arguments: Any) -> None:
    """Run a training script, and say where its first NaN was born.

    Options stand before SCRIPT. All that follows it is the script's.

    The exit status is 1 if there is a finding, 2 if the probe failed, and else the script's own.
    """
    options = _Options(**arguments)
    python = _interpreter(options.python)
    resolver = Resolver(load_catalogue(), Overrides(unsafe_fixes=options.unsafe_fixes))
    _fail_early(options, resolver)
    started = time.time()
    status, account = launch(python, options.arguments, keep_going=options.keep_going)
    found, has_errors = _Report(options, resolver, started).write(account, status)
    _exit(1 if found else 2 if has_errors else status)


def _interpreter(name: str | None) -> str:
    from gradlint.prove import NoProof, interpreter

    is_active = any(map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    try:
        return interpreter(name or (None if is_active else shutil.which("python")))
    except NoProof as error:
        raise ConfigError(str(error)) from None


def _fail_early(options: _Options, resolver: Resolver) -> None:
    """A wrong setting or report file should not show only after hours of training."""
    script = Path(options.command[0])
    if not options.module and script != Path("-") and not script.exists():
        raise click.UsageError(f"There is no script `{script}`. {_instead_of(str(script))}")
    if not options.module and script.suffix == ".ipynb":
        raise click.UsageError("In a notebook, put the training in `with gradlint.watch():`.")
    resolver.resolve(Path.cwd() / ("-" if options.module else script))
    if path := options.output_file:
        if path.suffix in (".py", ".ipynb") or path.resolve() == script.resolve():
            raise click.UsageError("--output-file would overwrite source code.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("a").close()


def _instead_of(name: str) -> str:
    if re.fullmatch(r"python[\d.]*", name):
        return "Leave it out, or give it as --python."
    if path := shutil.which(name):
        return f"For the command of that name, write its path: {shlex.quote(path)}"
    return "For a module, write -m before it."


def _exit(status: int) -> NoReturn:
    if status < 0:  # A shell stops a loop only if the command itself died of the signal.
        sys.stdout.flush()
        sys.stderr.flush()
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status)


class _Report:
    def __init__(self, options: _Options, resolver: Resolver, started: float) -> None:
        self._options = options
        self._resolver = resolver
        self._started = started
        self._program = Program()
        self._is_for_people = options.output_format in HUMAN_FORMATS

    def write(self, account: Account, status: int) -> tuple[bool, bool]:
        """Return whether there are findings, and whether there are errors."""
        diagnoser = Diagnoser(self._program, self._settings_of)
        findings, warnings, errors = outcome_of(account, diagnoser, has_failed=status != 0)
        if not account.has_started:
            errors.append(_NO_PROBE)
        elif not (account.has_watched or findings or errors):
            warnings.append(_NO_GRADIENT)
        findings = [self._if_fixable(each, warnings) for each in findings]
        for each in warnings:
            print_warning(each)
        self._write_findings(findings)
        if self._options.fix or self._options.diff:
            errors += self._fix(findings, account)
        self._offer_fixes(findings)
        for each in errors:
            print_error(each.rstrip())
        return bool(findings), bool(errors)

    def _settings_of(self, source: Source) -> Settings:
        return self._resolver.resolve(source.path or Path.cwd() / "-").settings

    def _if_fixable(self, finding: Finding, warnings: list[str]) -> Finding:
        source = self._program.source(finding.filename)
        if source is None or source.path is None:
            return finding
        if source.path.stat().st_mtime > self._started:
            warnings.append(f"{finding.filename} changed during the run, so its lines may be off.")
        elif not is_installed(str(source.path)):
            return finding
        return replace(finding, fix=None)

    def _write_findings(self, findings: Sequence[Finding]) -> None:
        from gradlint.report import write_report

        options = self._options
        with self._destination(None if options.diff else options.output_file, sys.stderr) as out:
            if not self._is_for_people:
                use_utf8(out)
            elif findings and out is sys.stderr:
                print(file=out)  # The script's last line may be a progress bar.
            colour = self._is_for_people and out is sys.stderr and wants_colour(out)
            sources = self._program.source
            write_report(
                options.output_format,
                findings,
                out,
                sources=sources,
                rules=load_rules,
                colour=colour,
            )

    def _fix(self, findings: Sequence[Finding], account: Account) -> list[str]:
        """Return the errors."""
        from gradlint.cli.diff import write_diff
        from gradlint.cli.summary import counted
        from gradlint.driver.helper_modules import save

        modules, findings = with_shared_helpers(findings, account, self._program, self._settings_of)
        made = [*modules, *changes(findings, self._program, self._settings_of)]
        if self._options.diff:
            with self._destination(self._options.output_file, sys.stdout) as out:
                for old, new, _ in made:
                    colour = out is sys.stdout and wants_colour(out)
                    write_diff(old if old.is_from_disk else None, new, out, colour=colour)
            return []
        errors = []
        for old, new, fixed in made:
            try:
                save(old, new)
            except UnwritableSource as error:
                errors.append(f"{old.filename} was left as it is: {error}.")
                if not fixed:  # The other files would import the helpers that it lacks.
                    break
            else:
                done = f"Fixed {counted(fixed, 'problem')} in" if fixed else "Added a helper to"
                self._say(f"{done} {old.filename}.")
        return errors

    def _offer_fixes(self, findings: Sequence[Finding]) -> None:
        options = self._options
        needs_unsafe = [
            each.fix.applicability is Applicability.UNSAFE
            and not self._resolver.resolve(Path.cwd() / each.filename).settings.unsafe_fixes
            for each in findings
            if each.fix
        ]
        if any(needs_unsafe) or (needs_unsafe and not options.fix):
            flags = [
                "--fix",
                *["--unsafe-fixes"] * (any(needs_unsafe) or bool(options.unsafe_fixes)),
            ]
            flags += ["--python", options.python] if options.python else []
            flags += ["--keep-going"] * options.keep_going
            command = shlex.join(["gradlint", "run", *flags, *options.arguments])
            self._say(f"To apply the fix: {command}")

    def _say(self, line: str) -> None:
        """Beside a machine format on standard error, it would make that unreadable."""
        if self._is_for_people or (self._options.output_file and not self._options.diff):
            print(harmless(line), file=sys.stderr)

    @contextmanager
    def _destination(self, path: Path | None, stream: TextIO) -> Iterator[TextIO]:
        if path is None:
            yield stream
            stream.flush()
            return
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
