"""`gradlint explain`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

from gradlint.cli.terminal import harmless
from gradlint.config import Overrides, Resolver
from gradlint.driver.location import Location
from gradlint.driver.planning import Planner
from gradlint.driver.registry import load_catalogue
from gradlint.driver.tasks import Task
from gradlint.settings import ConfigError
from gradlint.source import UnreadableSource, read_source
from gradlint.source.limits import TOO_DEEP
from gradlint.source.reading import absolute
from gradlint.source.stack import with_deep_stack


@click.command()
@click.argument("place", metavar="FILE:LINE")
@click.option("--graph", is_flag=True, help="Also print the graph of the function.")
@click.option("--strict/--no-strict", default=None, help="Judge as `check --strict` does.")
@click.option("--config", type=click.Path(path_type=Path), help="Use this settings file.")
@click.option("--isolated", is_flag=True, help="Ignore all settings files.")
def explain(
    place: str, graph: bool, strict: bool | None, config: Path | None, isolated: bool
) -> None:
    """Say why a line is reported, or why it is not.

    Name the line as FILE:LINE, as FILE:CELL:LINE in a notebook, or as a report prints it.
    """
    if config and isolated:
        raise click.UsageError("--config cannot be used with --isolated.")
    location = Location.parse(place)
    overrides = Overrides(strict=strict)
    resolver = Resolver(load_catalogue(), overrides, config_file=config, isolated=isolated)
    task = Planner(resolver).task(absolute(location.path))
    try:
        lines = with_deep_stack(lambda: list(_lines(location, task, graph)))
    except (UnreadableSource, RecursionError) as error:
        cause = TOO_DEEP if isinstance(error, RecursionError) else error
        raise ConfigError(f"{location.path}: {cause}") from None
    for line in lines or [f"gradlint knows of no risky operation at {place}."]:
        print(harmless(line).replace("\n", "\\n"))


def _lines(location: Location, task: Task, with_graph: bool) -> Iterator[str]:
    from gradlint.engine import Project
    from gradlint.explain import account_of

    source = read_source(Path(location.path))
    return account_of(
        location, source, task.settings, Project(), task.accepted, with_graph=with_graph
    )
