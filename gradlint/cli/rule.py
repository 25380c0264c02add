"""`gradlint rule`."""

from __future__ import annotations

import sys

import click

from gradlint.cli.terminal import wants_colour
from gradlint.driver.registry import load_catalogue, load_rules
from gradlint.settings import ConfigError, suggestion


@click.command()
@click.argument("name", required=False)
def rule(name: str | None) -> None:
    """Explain a rule, or list them all.

    NAME is a rule's name or code.
    """
    from gradlint.report import write_rule_list, write_rule_page

    colour = wants_colour(sys.stdout)
    if name is None:
        write_rule_list(load_rules(), sys.stdout, colour=colour)
        return
    for candidate in load_rules():
        if name.lower() in (candidate.code.lower(), candidate.name):
            write_rule_page(candidate, sys.stdout, colour=colour)
            return
    catalogue = load_catalogue()
    hint = suggestion(name, [*catalogue, *catalogue.values()])
    raise ConfigError(f"There is no rule `{name}`. {hint}")
