"""`gradlint prove`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gradlint.cli.terminal import harmless, print_error, print_warning, use_utf8
from gradlint.config import Overrides, Resolver
from gradlint.driver.location import Location
from gradlint.driver.registry import load_catalogue
from gradlint.report.log_commands import without_commands
from gradlint.settings import FIX_STYLES, FixStyle, Settings
from gradlint.source import UnreadableSource, read_source
from gradlint.source.limits import TOO_DEEP
from gradlint.source.reading import absolute
from gradlint.source.stack import with_deep_stack

if TYPE_CHECKING:
    from gradlint.prove import Proof

_DEFAULT_SECONDS = 120.0


@click.command()
@click.argument("place", metavar="FILE:LINE")
@click.option("--run", is_flag=True, help="Run the script and show its output instead.")
@click.option(
    "--python",
    metavar="PATH",
    help="The interpreter or environment for --run. [default: the active environment]",
)
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help=f"The time limit for --run. [default: {_DEFAULT_SECONDS:g}]",
)
@click.option("--rule", metavar="NAME", help="Choose among the findings there, by name or code.")
@click.option("--fix-style", type=click.Choice(FIX_STYLES), help="The kind of fix to show.")
@click.option("--config", type=click.Path(path_type=Path), help="Use this settings file.")
@click.option("--isolated", is_flag=True, help="Ignore all settings files.")
def prove(
    place: str,
    run: bool,
    python: str | None,
    timeout: int | None,
    rule: str | None,
    fix_style: FixStyle | None,
    config: Path | None,
    isolated: bool,
) -> None:
    """Print a standalone script that shows a finding and its fix.

    Name the finding as FILE:LINE, as FILE:CELL:LINE in a notebook, or as a report prints it.
    """
    from gradlint.prove import NoProof, interpreter

    if not run and (python is not None or timeout is not None):
        raise click.UsageError("--python and --timeout need --run.")
    if config and isolated:
        raise click.UsageError("--config cannot be used with --isolated.")
    overrides = Overrides(fix_style=fix_style)
    resolver = Resolver(load_catalogue(), overrides, config_file=config, isolated=isolated)
    try:
        location = Location.parse(place)
        executable = interpreter(python) if run else None
        settings = resolver.resolve(absolute(location.path)).settings
        proof = with_deep_stack(lambda: _build(place, location, settings, rule))
        if executable is None:
            use_utf8(sys.stdout)
            sys.stdout.write(without_commands(proof.script))
        elif not _run(proof, executable, timeout or _DEFAULT_SECONDS):
            raise click.exceptions.Exit(1)
    except NoProof as error:
        print_error(str(error))
        raise click.exceptions.Exit(2) from None


def _build(place: str, location: Location, settings: Settings, rule: str | None) -> Proof:
    from gradlint.engine import Project
    from gradlint.prove import NoProof, build_proof, targets_at, targets_in

    project = Project()
    try:
        targets = targets_in(read_source(Path(location.path)), settings, project)
    except (UnreadableSource, RecursionError) as error:
        cause = TOO_DEEP if isinstance(error, RecursionError) else error
        raise NoProof(f"{location.path}: {cause}") from None
    if rule is not None:
        code = _code_of(rule)
        targets = [each for each in targets if each.owned.rule.code == code]
    found = targets_at(targets, location)
    if not found:
        raise NoProof(f"There is no {f'{rule} ' if rule else ''}finding at {place}.")
    first, *others = (each.title for each in found)
    if others:
        print_warning(f"Proving {first}. To prove another, add its column or --rule:")
        for other in others:
            print(f"  {harmless(other)}".replace("\n", "\\n"), file=sys.stderr)
    try:
        return build_proof(found[0], project)
    except NoProof as error:
        raise NoProof(f"No script can be built for {first}. {error}") from None


def _code_of(rule: str) -> str:
    from gradlint.settings import ConfigError, suggestion

    catalogue = load_catalogue()
    for code, name in catalogue.items():
        if rule.lower() in (code.lower(), name):
            return code
    hint = suggestion(rule, [*catalogue, *catalogue.values()])
    raise ConfigError(f"--rule: there is no rule `{rule}`. {hint}")


def _run(proof: Proof, python: str, seconds: float) -> bool:
    from gradlint.prove import run_script

    verdict = run_script(proof.script, python, seconds)
    print(harmless(f"{proof.account}\n\n{verdict.output}").rstrip())
    if proof.fixed_in and not verdict.is_confirmed:
        print(f"This finding applies only to {proof.framework} before {proof.fixed_in}.")
    return verdict.is_confirmed
