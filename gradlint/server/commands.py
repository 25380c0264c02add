"""The commands that answer with a text: why a line is reported, and a finding's proof."""

from __future__ import annotations

from gradlint.driver.location import Location
from gradlint.engine import Project
from gradlint.explain import account_of
from gradlint.server.checked import Checked
from gradlint.server.messages import EXPLAIN, Client, Command, Refusal
from gradlint.settings import Settings
from gradlint.source import UnreadableSource
from gradlint.source.columns import from_units
from gradlint.source.limits import TOO_DEEP
from gradlint.source.stack import with_deep_stack


def run_command(
    checked: Checked, command: Command, client: Client, project: Project
) -> str | Refusal:
    settings = checked.configuration.settings
    if settings is None:
        return Refusal(checked.configuration.problem or "The settings exclude this file.")
    cursor = _cursor(checked, command, client)
    run = _explain if command.name == EXPLAIN else _prove
    try:
        return with_deep_stack(lambda: run(checked, cursor, settings, project))
    except (UnreadableSource, RecursionError) as error:
        cause = TOO_DEEP if isinstance(error, RecursionError) else error
        return Refusal(f"{checked.source.filename}: {cause}")


def _cursor(checked: Checked, command: Command, client: Client) -> Location:
    uris = [buffer.uri for buffer in checked.document.buffers]
    cell = uris.index(command.buffer) + 1 if checked.document.is_notebook else None
    line = checked.source.line(cell, command.line + 1)
    column = from_units(line, command.character, client.encoding)
    return Location(checked.source.filename, cell, command.line + 1, column + 1)


def _explain(
    checked: Checked, cursor: Location, settings: Settings, project: Project
) -> str | Refusal:
    line = cursor._replace(column=None)
    account = account_of(line, checked.source, settings, project, checked.configuration.accepted)
    return "".join(f"{each}\n" for each in account) or Refusal(
        "This line has no operation that gradlint knows to be risky."
    )


def _prove(
    checked: Checked, cursor: Location, settings: Settings, project: Project
) -> str | Refusal:
    # Most sessions ask for no proof, and need not wait for this import.
    from gradlint.prove import NoProof, build_proof, targets_at, targets_in

    targets = targets_in(checked.source, settings, project)
    found = targets_at(targets, cursor) or targets_at(targets, cursor._replace(column=None))
    if not found:
        return Refusal("There is no finding on this line.")
    try:
        return build_proof(found[0], project).script
    except NoProof as error:
        return Refusal(f"No script can be built for {found[0].title}. {error}")
