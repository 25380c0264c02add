"""The whole answer about a line, for the command line and for editors."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

from gradlint.driver.baseline import Accepted
from gradlint.driver.lint import lint_source
from gradlint.driver.location import Location
from gradlint.driver.suppression import Suppressions
from gradlint.engine import Project
from gradlint.explain.calls import calls_at
from gradlint.explain.text import about_call, explanation
from gradlint.explain.views import views_at, views_in, views_of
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
    """Yield lines of text, and none if the line has no risky operation and no call."""
    module = project.outline(source)
    everything = cache(lambda it: views_of(it, settings, project))
    obstacle = partial(
        _obstacle, source, settings, lint_source(source, settings, project, accepted)
    )
    views = views_at(location, everything(module))
    blocks = [[*explanation(each, obstacle)] for each in views]
    seen = {each.node.syntax for each in views}
    for call in calls_at(location, module, settings, project):
        inner = []
        for frame in call.bodies:
            for view in views_in(frame, everything(frame.module)):
                if view.node.syntax not in seen:
                    seen.add(view.node.syntax)
                    # Another file may have settings and a baseline of its own.
                    inner.append([*explanation(view, obstacle if frame.module is module else None)])
        is_explained = any(each.place == call.place for each in views)
        if inner or call.unknown or not is_explained:
            blocks += [[*about_call(call, has_operations=bool(inner) or is_explained)], *inner]
    for number, block in enumerate(blocks):
        yield from [""] * bool(number) + block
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
