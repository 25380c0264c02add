"""Shows that a tensor stays in its function, and is only read there.

This goes by the text, which has every branch and closure, and tells `y = y + 1` from `y += 1`.
"""

from __future__ import annotations

import ast
from collections.abc import Container, Iterator

from gradlint.analysis.aftermath.site import FixSite
from gradlint.ir.nodes import Node
from gradlint.ops import COPIES, ROOTS, VIEWS, Op

_SHARE_MEMORY = COPIES | {Op.INDEX, Op.BLEND, Op.SMOOTH, Op.WEIGHT}
_FACTS = frozenset({"shape", "dtype", "device", "ndim"})


def is_never_written(value: Node, site: FixSite) -> bool:
    """Whether a value is a new tensor that no code can write to, here or in a caller."""
    return value.frame is site.frame and _is_new(value, site) and _stays(value, _SHARE_MEMORY, site)


def has_no_own_gradient(value: Node, site: FixSite) -> bool:
    """Whether no code can ask for the gradient with respect to a value."""
    return value.frame is site.frame and _stays(value, VIEWS, site, is_library_harmless=True)


def _is_new(value: Node, site: FixSite) -> bool:
    is_layer = value.op is Op.CALL and any(each.op is Op.WEIGHT for each in value.inputs)
    is_pure = value.syntax in site.facts.graph.pure_calls and value.op not in _SHARE_MEMORY
    return is_layer or is_pure or isinstance(value.syntax, ast.BinOp | ast.UnaryOp)


def _stays(
    value: Node, aliases: Container[Op], site: FixSite, *, is_library_harmless: bool = False
) -> bool:
    """`aliases` are the operations whose result stands for their operand."""
    facts, parents = site.facts, site.scope.parents
    pending: list[ast.AST] = [value.syntax]
    calls = {it.syntax: it for it in facts.graph.nodes if it.frame is site.frame and not it.is_part}
    for each in pending:
        use = parents.get(each)
        if isinstance(use, ast.Attribute) and use.attr in _FACTS:
            continue
        is_receiver = isinstance(use, ast.Attribute) and getattr(parents[use], "func", 0) is use
        if use is not None and (is_receiver or isinstance(use, ast.keyword)):
            use = parents[use]
        if isinstance(use, ast.BinOp | ast.Compare | ast.UnaryOp):
            continue
        if isinstance(use, ast.AugAssign) and each is use.value:
            continue
        if isinstance(use, ast.Assign):
            reads = [*_reads_of(use, site)]
            if None in reads:
                return False
            pending += [it for it in reads if it is not None and it not in pending]
        elif isinstance(use, ast.Subscript) and isinstance(use.ctx, ast.Load):
            pending += [use] if Op.INDEX in aliases else []
        elif isinstance(use, ast.Call) and (call := calls.get(use)):
            is_library = call.framework is not None and call.op not in (*ROOTS, Op.WATCH)
            is_harmless = is_library_harmless and is_library and not (is_receiver and _hooks(call))
            if not (use in facts.graph.pure_calls or is_harmless):
                return False
            pending += [use] if call.op in aliases else []
        else:
            return False
    return True


def _hooks(method: Node) -> bool:
    return method.op in (Op.CALL, Op.WEIGHT)


def _reads_of(assignment: ast.Assign, site: FixSite) -> Iterator[ast.Name | None]:
    """Yield each read of the variables that a statement binds, and None for any other use."""
    scope = site.scope
    for target in assignment.targets:
        name = target.id if isinstance(target, ast.Name) else None
        if name is None or name in scope.exported or site.frame.function is None:
            yield None
        else:
            yield from scope.reads.get(name, ())
            stores = (scope.parents[each] for each in scope.stores[name])
            yield from (None for each in stores if isinstance(each, ast.AugAssign))
