"""Recognises the functions that autodiff never looks into."""

from __future__ import annotations

import ast
import re
from weakref import WeakKeyDictionary

from gradlint.frameworks.contracts import CUSTOM_GRADIENT, CUSTOM_GRADIENT_BASES
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.module import Module
from gradlint.outline.syntax import dotted_name, last_name, statements

# Apart, as each is then found by its first word, many times faster.
_MENTIONS = [
    re.compile(each)
    for each in (r"custom_[gjvfb]", r"\.def[jv]", "RegisterGradient", r"Function\b")
]
_registered: WeakKeyDictionary[Module, frozenset[str] | None] = WeakKeyDictionary()


def has_custom_gradient(module: Module, function: FunctionOutline) -> bool:
    """Whether a function is a part of a custom gradient: its forward or its backward pass."""
    if module not in _registered:
        mentioned = any(each.search(module.source.text) for each in _MENTIONS)
        _registered[module] = _registered_names(module) if mentioned else None
    names = _registered[module]
    if names is None:
        return False
    owner = function.owner
    if owner and any(_is_function_base(module, base) for base in owner.syntax.bases):
        return True
    return any(
        each.name in names or any(map(_mentions_custom_gradient, each.decorators))
        for each in function.lineage()
    )


def _is_function_base(module: Module, base: ast.expr) -> bool:
    name = dotted_name(base)
    origins = (getattr(each, "module", "") for each in module.bindings.get(name, ()))
    return any(CUSTOM_GRADIENT_BASES.search(f"{origin}.{name}") for origin in ("", *origins))


def _mentions_custom_gradient(decorator: ast.expr) -> bool:
    parts = [decorator, *decorator.args] if isinstance(decorator, ast.Call) else [decorator]
    return any(CUSTOM_GRADIENT.search(dotted_name(part)) for part in parts)


def _registered_names(module: Module) -> frozenset[str]:
    """Return the names that are passed to `custom_vjp(...)`, `f.defvjp(...)` and the like."""
    names: set[str] = set()
    blocks = [module.tree.body]
    while blocks:
        for statement in statements(blocks.pop()):
            calls = [getattr(statement, "value", None)]
            if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
                blocks.append(statement.body)
                calls = list(statement.decorator_list)
            for call in calls:
                if isinstance(call, ast.Call) and _mentions_custom_gradient(call):
                    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
                    names.update(
                        last_name(part)
                        for argument in arguments
                        for part in ast.walk(argument)
                        if isinstance(part, (ast.Name, ast.Attribute))
                    )
                    names.update("<lambda>" for each in arguments if isinstance(each, ast.Lambda))
    return frozenset(names)
