"""Chooses the forms of a guard for an operand that may be an array or a number, and no tensor.

`torch.where` raises for those, and `jnp.where` and `tf.where` change their type.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import takewhile

from gradlint.analysis.aftermath.operands import is_tensor
from gradlint.analysis.search import reachable
from gradlint.codemods import code, helpers
from gradlint.codemods.code import Code
from gradlint.codemods.draft import Draft
from gradlint.frameworks.needs import Need
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import UNKNOWNS, Op
from gradlint.policy.safety import Requirement, is_shown
from gradlint.source.concrete import source_of

_MAY_GIVE_NUMBERS = UNKNOWNS | {Op.SIZE, Op.TO_NUMBER}


def goes_plain(syntax: ast.expr, node: Node, index: int, draft: Draft) -> bool:
    """Whether the caller is to write such a form. If so, the fix no longer needs a tensor."""
    if draft.framework.adds_booleans:
        is_possible = all(each.adds_booleans for each in draft.module.frameworks)
    else:  # the framework's own tensors get a branch in a helper
        is_possible = draft.can_define_for(syntax)
    is_wanted = draft.lacks(Need.TENSOR, node, index) or _has_plain_twin(syntax, node, index, draft)
    if not (is_possible and is_wanted):
        return False
    draft.do_without(Need.TENSOR, node, index)
    return True


def _has_plain_twin(syntax: ast.expr, node: Node, index: int, draft: Draft) -> bool:
    """One divisor gets one form of guard, on every line."""
    if node.op is not Op.DIV:
        return False
    for use in uses_of(syntax, draft):
        is_written_out = isinstance(use, ast.BinOp) and draft.module.text(use) == source_of(
            helpers.plain_nonzero(draft.read(syntax))
        )
        if is_written_out or helpers.is_call_of(use, helpers.NONZERO_DIVISOR):
            return True
    twins = (
        user
        for each in draft.facts.equals(node.inputs[index])
        for user in draft.facts.users(each)
        if user.op is Op.DIV and user.inputs[1] is each and user.frame is node.frame
    )
    return any(
        it is not node and not is_shown(Requirement(Need.TENSOR, it, 1), draft.site) for it in twins
    )


def uses_of(syntax: ast.expr, draft: Draft) -> Iterator[ast.AST]:
    """Yield what holds each other copy of an expression in the function."""
    scope, wanted = draft.scope, ast.dump(syntax)
    first = next((each for each in ast.walk(syntax) if isinstance(each, ast.Name)), None)
    for name in scope.reads.get(first.id, ()) if first else ():
        around = takewhile(lambda it: isinstance(it, ast.expr), (name, *scope.ancestors(name)))
        for each in around:
            if type(each) is type(syntax) and each is not syntax and ast.dump(each) == wanted:
                yield scope.parents[each]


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
    # To TorchScript, a parameter with no annotation, and no type comment, is a tensor.
    return "# type: (" in draft.module.source.text or not any(
        isinstance(each.syntax, ast.arg) and not each.syntax.annotation and not each.inputs
        for each in reachable(value, lambda at: () if at.op in _MAY_GIVE_NUMBERS else at.inputs)
        if each.op is Op.INPUT and each.frame is draft.frame
    )


def nonzero(syntax: ast.expr, node: Node, index: int, name: str, draft: Draft) -> Code:
    """Return a divisor with 1 in place of each 0: by a helper, whose name says so, if it can be."""
    is_simple = isinstance(syntax, ast.Name | ast.Attribute) or draft.can_bind_before(syntax)
    is_in_place = is_simple and may_be_scripted_number(node, index, draft)
    if draft.framework.adds_booleans and (is_in_place or not draft.can_define_for(syntax)):
        return helpers.plain_nonzero(draft.repeatable(syntax, name))
    return code.call(helpers.nonzero_of_any(draft), draft.read(syntax))
