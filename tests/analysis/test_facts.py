"""Checks each `# want:` comment in fixtures/facts against the facts about that line's variable."""

import re
from pathlib import Path

import pytest

from gradlint import Facts, Settings
from gradlint.engine import Project, lowering_of
from gradlint.outline.imports import Importer
from gradlint.policy import names
from gradlint.source import read_source

FILES = sorted((Path(__file__).parents[2] / "fixtures" / "facts").glob("*.py"))
WANTED = [
    pytest.param(path, row, match[1], match[2], id=f"{path.stem}:{row}")
    for path in FILES
    for row, line in enumerate(path.read_text().splitlines(), 1)
    if (match := re.match(r" *(\w+) = .*# want: (.*)", line))
]


def zero(facts, node):
    witness = facts.bounds(node).zero
    return f"{witness.cause.name} {witness.reason.strength.name}".lower() if witness else "none"


def guard(facts, node):
    reason = facts.bounds(node).guard
    return reason.basis.name.lower() if reason else "none"


QUESTIONS = {
    "range": lambda facts, node: str(facts.bounds(node).range),
    "zero": zero,
    "guard": guard,
    "demand": lambda facts, node: facts.flow.demand(node).says.name.lower(),
    "gradient": lambda facts, node: "yes" if facts.traits(node).has_gradient else "no",
    "dtype": lambda facts, node: str(facts.traits(node).dtype),
    "stops": lambda facts, node: "yes" if facts.bounds(node).passage.stop else "no",
}


@pytest.mark.parametrize(("path", "row", "name", "wanted"), WANTED)
def test_fact(path, row, name, wanted):
    project, settings = Project({}), Settings()
    module = project.outline(read_source(path))
    function = [each for each in module.functions if each.syntax.lineno <= row][-1]
    graph = lowering_of(module, Importer(project, module), settings).lower(function)
    node = [each for each in graph.nodes if (each.name, each.syntax.lineno) == (name, row)][-1]
    facts = Facts(graph, settings, names.suggests)
    asked = [each.partition(" ")[0] for each in wanted.split("; ")]
    assert "; ".join(f"{each} {QUESTIONS[each](facts, node)}" for each in asked) == wanted
