"""Lowers the functions of one file, each into a graph of its own."""

from __future__ import annotations

from gradlint.ir.nodes import Frame, Graph
from gradlint.lower.statements import Statements
from gradlint.lower.values import Function
from gradlint.outline.custom_gradients import has_custom_gradient
from gradlint.outline.definitions import ClassOutline, FunctionOutline


class Lowering(Statements):
    """Holds what the functions of a file share: its constants, classes and imports."""

    def lower(self, outline: FunctionOutline | None) -> Graph:
        """Return the graph of a function or method, or of the top level of the file."""
        module = self.checked
        self.graph, self.frame = Graph(), Frame(module)
        self.branch, self.tapes = None, ()
        if outline is None:
            self._lower_top_level()
        elif isinstance(outline.parent, ClassOutline):
            self.run_alone(self.method_alone(self.class_of(module, outline.parent), outline))
        else:
            self.run_alone(Function(outline, module))
        self._lower_closures()
        self.undo(0)
        return self.graph

    def _lower_top_level(self) -> None:
        body = self.checked.tree.body
        self.graph.frames.append(self.frame)
        scope = self.scope = self.new_scope(None)
        if body:
            self.execute(body)
            self.escape_unfinished(scope, body[0])
        self.scope = None

    def _lower_closures(self) -> None:
        """Lower the nested functions that nothing here calls, or that others may call too."""
        called = {frame.function for frame in self.graph.frames}
        lowered: set[FunctionOutline] = set()
        while self.closures:
            function, self.tapes = self.closures.pop()
            outline = function.outline
            if outline in lowered or has_custom_gradient(function.module, outline):
                continue
            if outline not in called or outline in self.leaked:
                lowered.add(outline)
                first_frame = len(self.graph.frames)
                self.run_alone(function)
                called.update(frame.function for frame in self.graph.frames[first_frame:])
