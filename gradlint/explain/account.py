"""The whole answer about a line, for the command line and for editors."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from gradlint.driver.baseline import Accepted
from gradlint.driver.lint import lint_source
from gradlint.driver.location import Location
from gradlint.driver.suppression import Suppressions
from gradlint.engine import Project
from gradlint.explain.text import explanation
from gradlint.explain.views import views_at
from gradlint.finding import Finding
from gradlint.ir.printer import graph_lines
from gradlint.policy.confidence import is_shown
from gradlint.settings import Settings
from gradlint.source import Source


def account_of(
    location: Location,
    source: Source,
    settings: Settings,
    project: Project,
    accepted: Accepted | None,
    *,
    with_graph: bool = False,
) -> Iterator[str]:
    """Yield lines of text, and none if no operation there can have an infinite gradient."""
    views = views_at(location, source, settings, project)
    shown = lint_source(source, settings, project, accepted)
    for number, view in enumerate(views):
        yield from [""] if number else []
        yield from explanation(view, partial(_obstacle, source, settings, shown))
    for graph in dict.fromkeys(view.facts.graph for view in views if with_graph):
        yield ""
        yield from graph_lines(graph)


def _obstacle(
    source: Source, settings: Settings, shown: list[Finding], finding: Finding
) -> str | None:
    if any((each.code, each.place) == (finding.code, finding.place) for each in shown):
        return None
    if finding.code not in settings.select:
        return "as its rule is not selected"
    if Suppressions(source).silences(finding):
        return "by a comment"
    is_low = not is_shown(finding.confidence, strict=settings.strict)
    return "without --strict" if is_low else "by the baseline"
