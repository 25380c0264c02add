"""`gradlint server`."""

from __future__ import annotations

import click


@click.command()
# Some editors add this to the command of every language server.
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)
def server() -> None:
    """Run the language server on standard input and output."""
    from gradlint.server import serve

    raise click.exceptions.Exit(serve())
