"""Chooses the functions to start from, and their order."""

from __future__ import annotations

from collections.abc import Iterator

from gradlint.outline.custom_gradients import has_custom_gradient
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.module import Module


def callers_first(module: Module) -> Iterator[FunctionOutline]:
    """Yield the public functions, then each private one after those that refer to it.

    The functions of a custom gradient are left out, with the private helpers that only they use.
    """
    functions = module.functions
    private = [each for each in functions if each.is_private]
    silent = {each for each in functions if has_custom_gradient(module, each)}
    yield from (each for each in functions if not each.is_private and each not in silent)
    if not private:
        return
    referrers: dict[str, list[FunctionOutline]] = {each.name: [] for each in private}
    for function in functions:
        for name in function.contents.mentioned(referrers.keys()):
            if name != function.name:
                referrers[name].append(function)
    visited: set[FunctionOutline] = set()
    done: set[FunctionOutline] = set()
    for start in private:
        pending = [start]
        while pending:
            function = pending[-1]
            waiting = [
                each for each in referrers[function.name] if each.is_private and each not in visited
            ]
            if function not in visited:
                visited.add(function)
                if waiting := [each for each in waiting if each is not function]:
                    pending.extend(waiting)
                    continue
            if pending.pop() in done:
                continue
            done.add(function)
            users = referrers[function.name]
            if users and silent.issuperset(users):
                silent.add(function)
            if function not in silent:
                yield function
