"""Lowers the functions of one file, each into a graph of its own."""

from collections.abc import Mapping, Set

from gradlint.ir.nodes import Graph
from gradlint.lower.calls.dispatch import invoke
from gradlint.lower.calls.inlining import run_alone
from gradlint.lower.context import Context, Shared
from gradlint.lower.declared import entering
from gradlint.lower.heap import Heap
from gradlint.lower.objects import classes
from gradlint.lower.objects.names import Names
from gradlint.lower.operands import escape_unused
from gradlint.lower.syntax.expressions import evaluate
from gradlint.lower.syntax.statements import execute
from gradlint.lower.values import Function
from gradlint.outline.assumptions import Declared
from gradlint.outline.custom_gradients import has_custom_gradient
from gradlint.outline.definitions import ClassOutline, FunctionOutline
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module


class Lowering:
    """Holds what the functions of a file share: its constants, classes and imports."""

    def __init__(
        self, module: Module, importer: Importer, aliases: Mapping[str, str], declared: Declared
    ) -> None:
        self.checked = module
        names = Names(importer, aliases)
        self.shared = Shared(
            module, names, Heap(), declared, set(), frozenset(), invoke, evaluate, execute
        )

    def lower(
        self,
        outline: FunctionOutline | None,
        module: Module | None = None,
        wanted: Set[str] = frozenset(),
    ) -> Graph:
        """Return the graph of a function, or of the top level, of this file or of another."""
        module, heap = module or self.checked, self.shared.heap
        ctx = self.shared._replace(checked=module, wanted=wanted, leaked=set()).new_graph(module)
        try:
            if outline is None:
                ctx = _lower_top_level(ctx)
            elif isinstance(outline.parent, ClassOutline):
                class_ = heap.class_of(module, outline.parent)
                run_alone(ctx, classes.method_alone(heap, class_, outline))
            else:
                run_alone(ctx, Function(outline, module))
            _lower_closures(ctx)
        finally:
            ctx.closures.clear()  # they and their contexts refer to each other
        ctx.trail.undo()  # the next method must find `self` as its constructor left it
        ctx.graph.leaked = ctx.shared.leaked
        return ctx.graph

    def close(self) -> None:
        """Break the cycles among values, which would keep whole syntax trees in memory."""
        self.shared.heap.release()


def _lower_top_level(ctx: Context) -> Context:
    ctx.graph.frames.append(ctx.frame)
    scope = ctx.shared.heap.new_scope(None)
    end = execute(entering(ctx, 0)._replace(scope=scope), ctx.frame.module.tree.body)
    escape_unused(ctx, scope.variables)
    return end or ctx


def _lower_closures(ctx: Context) -> None:
    """Lower the nested functions that nothing here calls, or that others may call too."""
    called = {frame.function for frame in ctx.graph.frames}
    lowered: set[FunctionOutline] = set()
    while ctx.closures:
        function, defined = ctx.closures.pop()
        outline = function.outline
        if outline in lowered or has_custom_gradient(function.module, outline):
            continue
        if outline not in called or outline in ctx.shared.leaked:
            lowered.add(outline)
            first_frame = len(ctx.graph.frames)
            run_alone(defined._replace(frame=ctx.frame, branch=ctx.branch), function)
            called.update(frame.function for frame in ctx.graph.frames[first_frame:])
