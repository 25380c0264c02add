"""Shows that a tensor stays in its function, and is only read there.

This goes by the text, which has every branch and closure, and tells `y = y + 1` from `y += 1`.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Iterator, Mapping

from gradlint.analysis.aftermath.site import FixSite
from gradlint.ir.nodes import Node
from gradlint.ops import COPIES, ROOTS, VIEWS, Op

_SHARE_MEMORY = COPIES | {Op.INDEX, Op.BLEND, Op.SMOOTH, Op.WEIGHT}
_DESCRIPTIONS = frozenset({"shape", "dtype", "device", "ndim"})


def is_never_written(value: Node, site: FixSite) -> bool:
    """Whether a value is a new tensor that no code can write to, here or in a caller."""
    is_new = value.frame is site.frame and _is_new(value, site)
    return is_new and _stays(value, _SHARE_MEMORY, _cannot_write, site)


def has_no_own_gradient(value: Node, site: FixSite) -> bool:
    """Whether no code can ask for the gradient with respect to a value."""
    return value.frame is site.frame and _stays(value, VIEWS, _cannot_differentiate, site)


def _is_new(value: Node, site: FixSite) -> bool:
    is_layer = value.op is Op.CALL and any(each.op is Op.WEIGHT for each in value.inputs)
    is_fresh = _cannot_write(value, site) and value.op not in _SHARE_MEMORY
    return is_layer or is_fresh or isinstance(value.syntax, ast.BinOp | ast.UnaryOp)


def _stays(
    value: Node, aliases: Container[Op], only_reads: Callable[[Node, FixSite], bool], site: FixSite
) -> bool:
    """`aliases` are the operations whose result stands for their operand."""
    parents, nodes = site.scope.parents, site.facts.graph.nodes
    calls = {it.syntax: it for it in nodes if it.frame is site.frame and not it.is_part}
    pending: list[ast.AST] = [value.syntax]
    for each in pending:
        use = _use_of(each, parents)
        if isinstance(use, ast.Assign):
            reads = [*_reads_of(use, site)]
            if None in reads:
                return False
            pending += [it for it in reads if it is not None and it not in pending]
        elif isinstance(use, ast.IfExp):
            pending.append(use)
        elif isinstance(use, ast.Subscript) and isinstance(use.ctx, ast.Load):
            pending += [use] if Op.INDEX in aliases else []
        elif isinstance(use, ast.Call) and use in calls and only_reads(calls[use], site):
            pending += [use] if calls[use].op in aliases else []
        elif not (
            isinstance(use, ast.BinOp | ast.Compare | ast.UnaryOp)
            or (isinstance(use, ast.AugAssign) and each is use.value)
            or (isinstance(use, ast.Attribute) and use.attr in _DESCRIPTIONS)
        ):
            return False
    return True


def _use_of(syntax: ast.AST, parents: Mapping[ast.AST, ast.AST]) -> ast.AST | None:
    """Return the parent, or the call for `x` in `x.f()`, `f(y=x)` and `f([x, y])`."""
    parent = parents.get(syntax)
    call = parents.get(parent) if parent else None
    is_part = isinstance(parent, ast.keyword | ast.List | ast.Tuple)
    return call if isinstance(call, ast.Call) and (is_part or call.func is parent) else parent


def _cannot_write(call: Node, site: FixSite) -> bool:
    # A layer may be made with `inplace=True`, and `F.elu(x, 1, True)` is in place too.
    has_options = call.op is Op.SMOOTH and len(getattr(call.syntax, "args", ())) > 1
    return call.syntax in site.facts.graph.pure_calls and bool(call.label) and not has_options


def _cannot_differentiate(call: Node, site: FixSite) -> bool:
    """An unknown method may be `register_hook` or `retain_grad`."""
    is_function = call.framework is not None and "." in (call.label or ".")
    is_harmless = is_function and call.op not in (*ROOTS, Op.WATCH)
    return is_harmless or call.syntax in site.facts.graph.pure_calls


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
