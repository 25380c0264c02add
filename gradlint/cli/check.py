"""`gradlint check`."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gradlint.cli.options import FORMATS, CheckOptions
from gradlint.cli.output import Output
from gradlint.cli.progress import progress_bar
from gradlint.cli.summary import hidden_summary, old_summary, pruned_summary, stale_summary
from gradlint.cli.terminal import print_error, print_warning
from gradlint.cli.wildcards import expand_wildcards
from gradlint.config import Resolver
from gradlint.config.discovery import discover
from gradlint.driver.baseline import Baseline
from gradlint.driver.cache import Cache, default_folder
from gradlint.driver.planning import Planner
from gradlint.driver.registry import load_catalogue
from gradlint.driver.run import Run, usable_cores
from gradlint.driver.tasks import Mode, Task
from gradlint.settings import FIX_STYLES
from gradlint.source.reading import absolute

_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
_RULES: dict[str, Any] = {"multiple": True, "metavar": "RULES"}


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--fix", is_flag=True, help="Apply the safe fixes.")
@click.option(
    "--unsafe-fixes/--no-unsafe-fixes", default=None, help="Include fixes that change values."
)
@click.option("-i", "--interactive", is_flag=True, help="With --fix: ask about each fix.")
@click.option("--diff", is_flag=True, help="Print the fixes as a diff, and write nothing.")
@click.option("--fix-style", type=click.Choice(FIX_STYLES), help="How fixes guard a value.")
@click.option("--select", **_RULES, help="Only these rules: names, codes or prefixes, with commas.")
@click.option("--extend-select", **_RULES, help="These rules too.")
@click.option("--ignore", **_RULES, help="Not these rules.")
@click.option("--strict/--no-strict", default=None, help="Also report findings of low confidence.")
@click.option(
    "--output-format", type=click.Choice(FORMATS), default="full", help="The default is full."
)
@click.option("-o", "--output-file", type=_FILE, help="Write the report to this file.")
@click.option("--baseline", type=_FILE, help="Do not report the findings recorded in this file.")
@click.option("--no-baseline", is_flag=True, help="Report and fix what the baseline holds too.")
@click.option("--write-baseline", type=_FILE, help="Record the present findings in this file.")
@click.option("--prune-baseline", is_flag=True, help="Drop the entries that match no finding.")
@click.option(
    "--new-from-rev", metavar="REV", help="Report only what is new since branching from REV."
)
@click.option("--add-ignores", is_flag=True, help="Silence the present findings with comments.")
@click.option("--exclude", multiple=True, metavar="PATTERNS", help="Also leave out these paths.")
@click.option("--force-exclude", is_flag=True, help="Apply exclusions to the named paths too.")
@click.option("--stdin-filename", metavar="PATH", help="The file that standard input stands for.")
@click.option("--config", type=_FILE, help="Use this settings file for every path.")
@click.option("--isolated", is_flag=True, help="Use no settings file.")
@click.option("-n", "--no-cache", is_flag=True, help="Neither read nor write the cache.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Use at most N processes. The default is one for each core.",
)
@click.option("--statistics", is_flag=True, help="Print a count for each rule, not the findings.")
@click.option("-e", "--exit-zero", is_flag=True, help="Exit with 0 even if there are findings.")
@click.option("-q", "--quiet", is_flag=True, help="Print findings and errors, and nothing else.")
def check(**arguments: Any) -> None:
    """Check Python files and notebooks.

    PATHS are files or folders. The default is the working directory, and "-" is standard input.

    The exit status is 0 if nothing is left to report, 1 if there are findings, and 2 on an error.
    """
    options = CheckOptions(**arguments)
    folder = None if options.no_cache or options.reads_stdin else default_folder()
    cache = Cache(folder) if folder else None
    resolver = Resolver(
        cache.catalogue() if cache else load_catalogue(),
        options.overrides,
        config_file=options.config,
        isolated=options.isolated,
    )
    if options.write_baseline:
        Baseline.load_or_start(absolute(options.write_baseline))  # Fails before a long run.
    stdin = sys.stdin.buffer.read() if options.reads_stdin and sys.stdin else b""
    planner = Planner(resolver, use_baselines=not (options.write_baseline or options.no_baseline))
    tasks = _plan(options, resolver, planner, stdin)
    if options.reads_stdin:
        tasks = [replace(task, is_unsaved_work=True) for task in tasks]
    if options.output_file and absolute(options.output_file) in {task.path for task in tasks}:
        raise click.UsageError("--output-file is one of the files to check.")

    if options.prune_baseline and not planner.baselines:
        raise click.UsageError("--prune-baseline needs --baseline, or the `baseline` setting.")

    run, not_shown = _run(tasks, options, planner, cache)
    if options.echoes_source:
        # An editor replaces its buffer by this, so it is printed even if nothing was checked.
        rewritten = run.results[0].rewritten if tasks else None
        sys.stdout.buffer.write(stdin if rewritten is None else rewritten)

    notes = [*not_shown, *_baseline_notes(run, planner, options)]
    errors = [result.error for result in run.results if result.error]
    try:
        remaining = _present(Output(run, options, notes), options)
    finally:
        for error in errors:
            print_error(error)
    sys.exit(2 if errors else 1 if remaining and not options.exit_zero else 0)


def _plan(options: CheckOptions, resolver: Resolver, planner: Planner, stdin: bytes) -> list[Task]:
    if options.stdin_filename:
        path = absolute(options.stdin_filename)
        excluded = options.force_exclude and resolver.is_excluded(path)
        return [] if excluded else [planner.task(path, stdin)]
    if options.reads_stdin:
        return [planner.unnamed_task(stdin)]
    named = list(expand_wildcards(options.paths)) if sys.platform == "win32" else options.paths
    warn = (lambda _: None) if options.quiet else print_warning
    paths = discover(named or ["."], resolver, force_exclude=options.force_exclude, warn=warn)
    if not paths and not options.force_exclude:
        warn("no Python files or notebooks were found.")
    return [planner.task(path) for path in paths]


def _run(
    tasks: list[Task], options: CheckOptions, planner: Planner, cache: Cache | None
) -> tuple[Run, list[str]]:
    """Check and change the files. Also return the lines that count what is not reported."""
    jobs = options.jobs or usable_cores()

    def analysed(mode: Mode) -> Run:
        run = Run(tasks, mode, jobs=jobs, cache=cache)
        with progress_bar(quiet=options.quiet) as progress:
            run.analyse(progress)
        return run

    old = None
    if options.new_from_rev:
        from gradlint.driver.merge_base import MergeBase
        from gradlint.driver.new_findings import OldFindings

        base = MergeBase.with_revision(options.new_from_rev)
        old = OldFindings(base, run := analysed(Mode.CHECK), planner, jobs)
        # From here on a task does not tell the old findings from those of the baseline.
        not_shown = [*old_summary(old.count), *hidden_summary(run)]
        tasks = [*map(old.accepted_by, tasks)]
    if old is None or options.mode is not Mode.CHECK:
        run = analysed(options.mode)
    if options.interactive:
        from gradlint.cli.interactive import Dialogue

        dialogue = Dialogue(offers_unsafe=options.unsafe_fixes is not False)
        dialogue.review(run)
        cache = cache and Cache(cache.folder)  # The first has seen the files as they were.
        dialogue.record_in(run := analysed(Mode.CHECK))
    elif options.mode is not Mode.CHECK and not options.diff:
        run.write()
    if old:
        old.drop_from(run)
    return run, not_shown if old else hidden_summary(run)


def _baseline_notes(run: Run, planner: Planner, options: CheckOptions) -> list[str]:
    if options.prune_baseline:
        from gradlint.driver.recording import prune

        pairs = [*zip(run.tasks, run.results, strict=True)]
        return pruned_summary(
            sum(
                prune(path, [each for each in pairs if planner.baseline_of(each[0]) == path])
                for path in planner.baselines
            )
        )
    stale = sum(sum(result.stale.values()) for result in run.results)
    stale += sum(each.count_in_missing_files() for each in planner.baselines.values())
    flags = ["--config", str(options.config)] if options.config else []
    flags += ["--baseline", str(options.baseline)] if options.baseline else []
    return [] if options.reads_stdin else stale_summary(stale, flags)


def _present(output: Output, options: CheckOptions) -> bool:
    """Return whether anything is left that the user should act on."""
    if options.write_baseline:
        return output.write_baseline(absolute(options.write_baseline))
    return output.write_diffs() if options.diff else output.write_findings()
