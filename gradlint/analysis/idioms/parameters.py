"""Tells from a class's text whether anything may fill one of its parameters."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gradlint.frameworks import contracts
from gradlint.ir.nodes import Node
from gradlint.outline.module import Module
from gradlint.outline.syntax import dotted_name, last_name
from gradlint.reasons import Reason, Why


def filling(weight: Node, attribute: str) -> Reason:
    """Return how sure it is that a parameter keeps the values that it was made with."""
    module = weight.frame.module
    if _is_written(module, attribute, weight):
        return Why.FILLED.at(weight)
    if contracts.FILLS_ANY_PARAMETER.search(module.source.text):
        return Why.MAY_BE_FILLED.at(weight)
    if not all(each.endswith(contracts.PLAIN_BASES) for each in weight.frame.base_names):
        return Why.MAY_BE_FILLED.at(weight)
    return Why.NEVER_FILLED.at(weight)


def _code_that_may_spell(name: str, module: Module) -> Iterator[ast.AST]:
    skipped = {each.syntax for each in module.functions if name not in each.contents.attributes}
    pending: list[ast.AST] = [module.tree]
    while pending:
        yield (part := pending.pop())
        pending += (each for each in ast.iter_child_nodes(part) if each not in skipped)


def _is_written(module: Module, attribute: str, weight: Node) -> bool:
    written: list[ast.AST]
    for part in _code_that_may_spell(attribute, module):
        if isinstance(part, ast.Expr | ast.AugAssign | ast.For):
            written = [getattr(part, "iter", None) or getattr(part, "target", part)]
        elif isinstance(part, ast.Assign) and weight.syntax not in ast.walk(part):
            # An alias, or the result of an initialiser, may be assigned.
            is_alias = isinstance(part.value, ast.Attribute | ast.List | ast.Tuple)
            is_whole = all(isinstance(each, ast.Attribute) for each in part.targets)
            is_reset = is_whole and getattr(part.value, "value", ...) is None
            written = [*([] if is_reset else part.targets), *([part.value] if is_alias else [])]
        elif isinstance(part, ast.Call) and last_name(part).endswith("_"):
            written = [part]
        else:
            continue
        names = (it for each in written for it in ast.walk(each) if isinstance(it, ast.Attribute))
        if any(each.attr == attribute and dotted_name(each) for each in names):
            return True
    return False


def holding(weight: Node, attribute: str) -> Reason:
    """Return how sure it is that no module or optimizer gets what a plain list holds."""
    module = weight.frame.module
    parts = [*_code_that_may_spell(attribute, module)]
    harmless = {it for each in parts for it in _only_reads(each)}
    uses = (it for it in parts if isinstance(it, ast.Attribute) and it.attr == attribute)
    is_handed_on = any(isinstance(it.ctx, ast.Load) and it not in harmless for it in uses)
    is_held = is_handed_on or contracts.REGISTERS_ANY_PARAMETER.search(module.source.text)
    return (Why.MAY_BE_HELD if is_held else Why.ON_EVERY_RUN).at(weight)


def _only_reads(part: ast.AST) -> list[ast.AST]:
    """Return the lists that some code indexes, counts, appends to, or loops over to call them."""
    if isinstance(part, ast.Subscript) or (
        isinstance(part, ast.Attribute) and part.attr == "append"
    ):
        return [part.value]
    if isinstance(part, ast.For) and "parameters" not in ast.unparse(part):
        return [*ast.walk(part.iter)]
    return [*part.args] if isinstance(part, ast.Call) and last_name(part) == "len" else []
