"""The arguments of `gradlint check`, and the combinations that make no sense."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import click

from gradlint.config import Overrides
from gradlint.driver.tasks import Mode
from gradlint.settings import FixStyle
from gradlint.source.reading import absolute

HUMAN_FORMATS = ("full", "concise")
FORMATS = (*HUMAN_FORMATS, "json", "sarif", "github", "gitlab", "rdjson", "lsp")

_EXCLUSIVE = (
    ("fix", "add_ignores", "write_baseline"),
    ("diff", "add_ignores", "write_baseline"),
    ("diff", "statistics"),
    ("diff", "interactive"),
    ("new_from_rev", "write_baseline"),
    ("prune_baseline", "write_baseline"),
    ("prune_baseline", "diff"),
    ("baseline", "no_baseline"),
    ("prune_baseline", "no_baseline"),
    ("config", "isolated"),
)


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    paths: tuple[str, ...]
    fix: bool
    interactive: bool
    unsafe_fixes: bool | None
    diff: bool
    fix_style: FixStyle | None
    select: tuple[str, ...]
    extend_select: tuple[str, ...]
    ignore: tuple[str, ...]
    strict: bool | None
    output_format: str
    output_file: Path | None
    baseline: Path | None
    no_baseline: bool
    write_baseline: Path | None
    prune_baseline: bool
    new_from_rev: str | None
    add_ignores: bool
    exclude: tuple[str, ...]
    force_exclude: bool
    stdin_filename: str | None
    config: Path | None
    isolated: bool
    no_cache: bool
    jobs: int | None
    statistics: bool
    exit_zero: bool
    quiet: bool

    def __post_init__(self) -> None:
        for group in _EXCLUSIVE:
            for pair in combinations(group, 2):
                if all(getattr(self, name) for name in pair):
                    first, second = map(_flag, pair)
                    raise click.UsageError(f"{first} cannot be used with {second}.")
        if self.interactive and not self.fix:
            raise click.UsageError("--interactive needs --fix.")
        if self.interactive and self.reads_stdin:
            raise click.UsageError(
                "--interactive reads your answers from standard input, not code."
            )
        if self.prune_baseline and self.reads_stdin:
            raise click.UsageError("--prune-baseline goes by the saved files, not standard input.")
        if self.reads_stdin and any(path != "-" for path in self.paths):
            raise click.UsageError("Standard input cannot be checked together with other paths.")
        for name in ("write_baseline", "new_from_rev"):
            if self.reads_stdin and getattr(self, name) and not self.stdin_filename:
                raise click.UsageError(f"{_flag(name)} needs --stdin-filename to name the input.")
        if self.statistics and self.output_format not in (*HUMAN_FORMATS, "json"):
            raise click.UsageError("--statistics needs the output format full, concise or json.")

    @property
    def reads_stdin(self) -> bool:
        return "-" in self.paths or self.stdin_filename is not None

    @property
    def mode(self) -> Mode:
        if self.add_ignores:
            return Mode.ADD_IGNORES
        return Mode.FIX if (self.fix and not self.interactive) or self.diff else Mode.CHECK

    @property
    def echoes_source(self) -> bool:
        """Whether standard output carries the rewritten input, and so not the report."""
        return self.reads_stdin and self.mode is not Mode.CHECK and not self.diff

    @property
    def overrides(self) -> Overrides:
        return Overrides(
            select=_split(self.select) if self.select else None,
            extend_select=_split(self.extend_select),
            ignore=_split(self.ignore),
            strict=self.strict,
            unsafe_fixes=self.unsafe_fixes,
            fix_style=self.fix_style,
            exclude=_split(self.exclude),
            baseline=absolute(self.baseline) if self.baseline else None,
        )


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _split(values: tuple[str, ...]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]
