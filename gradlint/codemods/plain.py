"""Chooses the forms of a guard for an operand that may be an array or a number, and no tensor.

`torch.where` raises for those, and `jnp.where` and `tf.where` change their type.
"""

from __future__ import annotations

import ast

from gradlint.analysis.aftermath.operands import is_tensor
from gradlint.analysis.search import reachable
from gradlint.codemods import code, helpers
from gradlint.codemods.code import Code
from gradlint.codemods.draft import Draft
from gradlint.frameworks.needs import Need
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import UNKNOWNS, Op


def goes_plain(syntax: ast.expr, node: Node, index: int, draft: Draft) -> bool:
    """Whether the caller is to write such a form. If so, the fix no longer needs a tensor."""
    if draft.framework.adds_booleans:
        is_possible = all(each.adds_booleans for each in draft.module.frameworks)
    else:  # the framework's own tensors get a branch in a helper
        is_possible = draft.can_define_for(syntax)
    is_wanted = draft.lacks(Need.TENSOR, node, index) or _has_plain_guard(syntax, draft)
    if not (is_possible and is_wanted):
        return False
    draft.do_without(Need.TENSOR, node, index)
    return True


def _has_plain_guard(syntax: ast.expr, draft: Draft) -> bool:
    """One variable gets one form of guard, on every line."""
    if not isinstance(syntax, ast.Name):
        return False
    guard, scope = f"{syntax.id} + ({syntax.id} == 0)", draft.scope
    around = (scope.parents[each] for each in scope.reads[syntax.id])
    return any(isinstance(it, ast.BinOp) and draft.module.text(it) == guard for it in around)


def converted(syntax: ast.expr, node: Node, index: int, name: str, draft: Draft) -> Code | None:
    """Bind an operand as its operator would convert it, if the other one is surely a tensor."""
    is_wanted = draft.lacks(Need.TENSOR, node, index) and "like" in draft.framework.templates
    if not (is_wanted and node.frame is draft.frame and len(node.inputs) == 2):
        return None
    other = node.operand_syntax(1 - index)
    if not isinstance(other, ast.expr) or not is_tensor(node, 1 - index, draft.site):
        return None
    if not (draft.can_bind_before(syntax) and draft.can_bind_before(other)):
        return None
    draft.do_without(Need.TENSOR, node, index)
    tensor = draft.repeatable(other, "numerator" if node.op is Op.DIV else "values", replace=True)
    return draft.bind(draft.write("like", x=draft.read(syntax), y=tensor), name, syntax)


def may_be_scripted_number(node: Node, index: int, draft: Draft) -> bool:
    """TorchScript gives a helper only tensors, and `self.scale` may be a number there."""
    value = node.inputs[index]
    if not draft.framework.takes_only_tensors or draft.facts.traits(value).kind > Kind.UNKNOWN:
        return False
    # To TorchScript, a parameter with no annotation is a tensor.
    return not any(
        isinstance(each.syntax, ast.arg) and not each.syntax.annotation and not each.inputs
        for each in reachable(value, lambda at: () if at.op in UNKNOWNS else at.inputs)
        if each.op is Op.INPUT and each.frame is draft.frame
    )


def nonzero(syntax: ast.expr, name: str, draft: Draft) -> Code:
    """Return a divisor with 1 in place of each 0."""
    is_simple = isinstance(syntax, ast.Name | ast.Attribute) or draft.can_bind_before(syntax)
    if draft.framework.adds_booleans and (is_simple or not draft.can_define_for(syntax)):
        return helpers.plain_nonzero(draft.repeatable(syntax, name))
    return code.call(helpers.nonzero_of_any(draft), draft.read(syntax))
