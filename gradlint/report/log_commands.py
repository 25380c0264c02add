"""Keeps users' text from being read as a command by the runner of a CI job."""

import re

# GitHub obeys `##[` anywhere in a line, and Azure Pipelines `##vso[`.
_COMMAND = re.compile(r"#(?=#\w*\[)")


def has_command(text: str) -> bool:
    return bool(_COMMAND.search(text))


def without_commands(text: str, escape: str = r"\x23") -> str:
    """Spell the first `#` of each command as `escape`."""
    return _COMMAND.sub(lambda _: escape, text) if "##" in text else text


def as_line_start(path: str) -> str:
    """GitHub also obeys `::` at the start of a line. `./` leaves the path its meaning."""
    return f"./{path}" if path.lstrip().startswith("::") else path
