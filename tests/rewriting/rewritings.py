"""Writes each fixture anew in other words, and sees whether its verdict stays."""

import ast
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from fixture_format import MODEL, PRELUDES, Case, all_cases
from reshaping import SHAPES
from respelling import MODULES, as_functions, as_methods, translated

from gradlint import check_source

FRAMEWORKS = ("torch", "jax", "tensorflow", "keras")
KEPT, CHANGED = "kept", "changed"
EXCUSED = "the real gradient differs too"
INVALID = "it does not run"


class Rewriting(NamedTuple):
    case: Case
    kind: str
    framework: str
    source: str


def _function(case: Case) -> ast.FunctionDef | None:
    """Return the one function of a fixture that is run with tensors, if it has nothing else."""
    body = ast.parse(case.source.removeprefix(case.prelude)).body
    is_plain = case.prelude and not (case.other_files or case.driver or "#" in case.source)
    is_run = case.options.arguments and MODEL not in case.options.arguments
    if not (is_plain and is_run and len(body) == 1 and isinstance(body[0], ast.FunctionDef)):
        return None
    ends = isinstance(body[0].body[-1], ast.Return) and not body[0].decorator_list
    return body[0] if ends else None


def rewritings_of(case: Case) -> Iterator[Rewriting]:
    own = case.framework
    ways = [
        *((kind, own, rewrite) for kind, rewrite in SHAPES.items()),
        ("methods", own, partial(as_methods, framework=own)),
        ("functions", own, partial(as_functions, framework=own)),
        *((f"in {it}", it, partial(translated, framework=it)) for it in MODULES if it != own),
    ]
    for kind, framework, rewrite in ways:
        text = rewrite(_function(case))
        if text and text != ast.unparse(_function(case)):
            yield Rewriting(
                case, kind, framework, f"{PRELUDES.get(framework, PRELUDES['jax'])}{text}\n"
            )


@cache
def all_rewritings() -> list[Rewriting]:
    cases = (it for it in all_cases() if it.framework in FRAMEWORKS and _function(it))
    return [each for case in cases for each in rewritings_of(case)]


def verdict(case: Case, source: str) -> set[str]:
    return {each.name for each in check_source(source, case.settings(strict=False))}


def outcome(rewriting: Rewriting, folder: Path) -> str:
    """The frameworks are asked only where the verdicts differ."""
    case = rewriting.case
    if verdict(case, case.source) == verdict(case, rewriting.source):
        return KEPT
    before = _is_finite(case, case.framework, case.source, folder)
    try:
        after = _is_finite(case, rewriting.framework, rewriting.source, folder)
    except Exception:
        return INVALID
    return CHANGED if before == after else EXCUSED


def _is_finite(case: Case, framework: str, source: str, folder: Path) -> bool:
    from autodiff import EAGER, finite, runtime
    from fixture_runs import load

    runner = runtime("jax" if framework == "xp" else framework)
    mode = runner.modes[-1] if case.options.says == "XLA" else EAGER
    gradient = runner.differentiator(load(source, folder), mode)
    return finite(gradient(*case.options.arguments, dtype=case.options.dtype))
