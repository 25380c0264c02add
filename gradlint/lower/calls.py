"""Lowers calls: a table's row if there is one, else the project's own code, else an unknown."""

from __future__ import annotations

import ast
from abc import ABC
from dataclasses import replace

from gradlint.frameworks import conventions, find_row, framework_of
from gradlint.frameworks.ops import Op, ops
from gradlint.frameworks.python import DTYPES
from gradlint.frameworks.table import Row
from gradlint.frameworks.tensorflow import IN_VERSION_1
from gradlint.ir.nodes import Frame, Kind, Node, Syntax
from gradlint.lower.following import is_worth_following
from gradlint.lower.formulas import Formulas
from gradlint.lower.objects import annotated_kind
from gradlint.lower.values import (
    Argument,
    Call,
    Class,
    Entries,
    External,
    Function,
    Instance,
    Items,
    Layer,
    Partial,
    Scope,
    Super,
    Value,
    parts_of,
)
from gradlint.outline.syntax import dotted_name, last_name

DEEPEST_CALL = 5
MOST_NODES_PER_CALL = 600
"""How far one call, with all that it calls in turn, may grow the graph."""

_DESCRIPTIVE_KEYWORDS = frozenset({"dtype", "device", "name", "axis", "dim", "shape"})
_ARITHMETIC = ops("constant neg add sub mul div")
_PARTIALS = frozenset({"functools.partial", "jax.tree_util.Partial"})
_GRADIENT_SWITCHES = frozenset({"no_grad", "inference_mode", "enable_grad", "set_grad_enabled"})


class Calls(Formulas, ABC):
    def call(self, callee: Value, call: Call) -> Value:
        result: Value | None = None
        if isinstance(callee, External):
            return self._call_external(callee, call)
        if isinstance(callee, Function):
            result = self._inline(callee, call)
        elif isinstance(callee, Class):
            for argument in call.arguments():
                self.escape(argument.value, call.syntax)
            result = self.new_instance(callee, call)
        elif isinstance(callee, Instance):
            result = self._call_instance(callee, call)
        elif isinstance(callee, Layer):
            result = self.apply_layer(callee, call)
        elif isinstance(callee, Partial):
            given = callee.call
            # The first arguments were written elsewhere, so no fix may edit them here.
            positional = (*(Argument(each.value) for each in given.positional), *call.positional)
            keywords = {name: Argument(each.value) for name, each in given.keywords.items()}
            is_open = call.is_open or given.is_open
            whole = Call(call.syntax, positional, {**keywords, **call.keywords}, is_open)
            result = self.call(callee.callee, whole)
        elif isinstance(callee, Node) and callee.op is Op.GRAD_MODE and call.positional:
            result = call.positional[0].value
        return result or self.unknown_call(callee, call)

    def unknown_call(self, callee: Value | None, call: Call, name: str | None = None) -> Node:
        """Return the result of a call that is not followed."""
        syntax = call.syntax
        name = name or dotted_name(syntax)
        inputs = [self.as_node(each.value, syntax) for each in call.positional]
        for key, each in call.keywords.items():
            if key not in _DESCRIPTIVE_KEYWORDS:
                inputs.append(self.as_node(each.value, syntax))
        last = name.rpartition(".")[2]
        if last.endswith("dtype") and len(inputs) == 1 and inputs[0].op in _ARITHMETIC:
            return self.operate(
                Op.CAST, call.positional or [Argument(inputs[0])], syntax
            )  # `dtype(1.0)`
        if callee is not None:
            inputs.append(self.as_node(callee, syntax))
        if last in conventions.WEIGHT_FACTORIES:
            return self.emit(Op.WEIGHT, (self.emit(Op.RANDOM, (), syntax),), syntax)
        node = self.emit(Op.CALL, tuple(inputs), syntax)
        node.label = last
        if isinstance(callee, Function) and not isinstance(callee.outline.syntax, ast.Lambda):
            node.kind = annotated_kind(callee.outline.syntax.returns)
        return node

    def _call_external(self, callee: External, call: Call) -> Value:
        path = callee.path
        if row := find_row(path):
            if path in IN_VERSION_1 and self.frame.module.uses_tensorflow_1:
                row = find_row(IN_VERSION_1[path]) or row
            if (result := self.apply_row(row, call, path)) is not None:
                return result
        elif path in _PARTIALS and call.positional:
            return Partial(call.positional[0].value, replace(call, positional=call.positional[1:]))
        elif path == "builtins.super":
            return self._super() or self.unknown("super", call.syntax)
        framework = framework_of(path)
        name = path.rpartition(".")[2]
        if framework and name in DTYPES and len(call.positional) == 1:
            cast = Row(framework, "x", f"cast(x, dtype={DTYPES[name]!r})")
            return self.apply_row(cast, call, path) or self.unknown(name, call.syntax)
        followed = self.follow(callee) if framework else callee
        if followed is not callee and (not isinstance(followed, External) or not row):
            return self.call(followed, call)
        if framework is None or name[:1].isupper():  # a class makes a layer, not a tensor
            return self.unknown_call(self.unknown(name, call.syntax, Op.ATTRIBUTE), call, path)
        node = self.unknown_call(None, call, path)
        node.framework = framework
        return node

    def _super(self) -> Super | None:
        method = next(
            (
                each
                for each in (self.frame.function.lineage() if self.frame.function else ())
                if each.parent is each.owner and each.syntax.args.args
            ),
            None,
        )
        if method is None or method.owner is None or isinstance(method.syntax, ast.Lambda):
            return None
        receiver = self.lookup(method.syntax.args.args[0].arg, method.syntax)
        return Super(receiver, method.owner) if isinstance(receiver, Instance) else None

    def _call_instance(self, instance: Instance, call: Call) -> Value | None:
        lineage = self.lineage(instance.of)
        for name in ("forward", "call", "__call__"):
            if isinstance(method := self.class_member(lineage, name), Function):
                method.receiver = instance
                return self.call(method, call)
        return None

    def _inline(self, function: Function, call: Call) -> Value | None:
        if self.frame.depth == 0:
            self.budget_start = len(self.graph.nodes)
        if (
            self.frame.depth >= DEEPEST_CALL
            or len(self.graph.nodes) - self.budget_start > MOST_NODES_PER_CALL
            or not is_worth_following(function, self.checked, self.frame.depth + self.asides)
            or any(frame.function is function.outline for frame in self.frame.stack())
        ):
            return None
        frame = Frame(function.module, function.outline, self.frame, call.syntax)
        frame.branch = self.branch
        if not self.asides:  # the calls made there are never checked
            _note_what_is_passed(frame, function, call)
        return self._run(function, frame, call)

    def run_alone(self, function: Function) -> None:
        frame = Frame(function.module, function.outline)
        if isinstance(function.receiver, Instance):
            frame.base_names = self.base_names(function.receiver.of)
        result = self._run(function, frame, None)
        if result is not None:
            self.escape(result, function.outline.syntax)

    def _run(self, function: Function, frame: Frame, call: Call | None) -> Value | None:
        syntax = function.outline.syntax
        saved = self.frame, self.scope, self.branch, self.tapes, self.returns
        self.graph.frames.append(frame)
        frame.only = self.slice_of(function)
        self.frame, self.scope, self.returns = frame, function.closure, []
        try:
            if not _GRADIENT_SWITCHES.isdisjoint(function.outline.decorator_names):
                self._enter_decorators(function.outline.decorators)
            scope = self.new_scope(function.closure)
            self._bind(function, call, scope)
            self.scope = scope
            if isinstance(syntax, ast.Lambda):
                self.returns.append((self.evaluate(syntax.body), None))
            elif (
                self.execute(syntax.body) and not self.returns and not (frame.depth or self.asides)
            ):
                self.escape_unfinished(scope, syntax)
            if not self.returns:
                return None
            self.branch = saved[2]
            result = self.merge(self.returns, syntax)
            for value in result.values if isinstance(result, Items) else (result,):
                if isinstance(value, Node):
                    self.graph.returned.setdefault(value, frame)
            return result
        finally:
            self.frame, self.scope, self.branch, self.tapes, self.returns = saved

    def _enter_decorators(self, decorators: list[ast.expr]) -> None:
        for decorator in decorators:
            if last_name(decorator) in _GRADIENT_SWITCHES:
                mode = self.evaluate(decorator)
                self.enter(mode if isinstance(mode, Node) else self.call(mode, Call(decorator)))

    def escape_unfinished(self, scope: Scope, syntax: Syntax) -> None:
        """Take the values that nothing uses yet as results: of a script, or of half-typed code."""
        used = {each for node in self.graph.nodes for each in node.inputs}
        for name, value in scope.variables.items():
            if isinstance(value, Node) and value not in used and name != "_":
                self.escape(value, syntax)

    def enter(self, context: Value) -> None:
        """Apply the effect of a context manager or decorator on gradients."""
        if isinstance(context, Node):
            if context.op is Op.TAPE:
                self.tapes = (*(self.tapes or ()), context)
            elif context.op is Op.GRAD_MODE and context.inputs[0].op is Op.CONSTANT:
                self.tapes = (self.tapes or ()) if context.inputs[0].value else None

    def _bind(self, function: Function, call: Call | None, scope: Scope) -> None:
        """Give each parameter its argument, its default, or an unknown value."""
        syntax = function.outline.syntax
        signature = syntax.args
        count = len(signature.posonlyargs) + len(signature.args)
        positional = [Argument(function.receiver)] if function.receiver is not None else []
        positional += call.positional if call else ()
        passed = iter(positional[:count])
        keywords = dict(call.keywords) if call else {}
        is_open = call is None or call.is_open
        for parameter, default in function.outline.parameters:
            name = parameter.arg
            argument = next(passed, None) or keywords.pop(name, None)
            if argument is None and self.frame.only and name not in self.frame.only.names:
                continue
            if argument is not None:
                self.frame.arguments[name] = argument.syntax
                value = argument.value
            elif default is not None and not is_open:
                value = self.evaluate(default)
            else:
                value = self._chosen_by_caller(function, parameter, default)
            if isinstance(value, Node) and value.name is None and argument is None:
                value.name = name
            scope.variables[name] = value
        if signature.vararg:
            rest = Items(tuple(each.value for each in positional[count:]))
            name = signature.vararg.arg
            scope.variables[name] = self.unknown(name, syntax) if is_open else rest
        if signature.kwarg:
            entries = Entries({name: each.value for name, each in keywords.items()})
            name = signature.kwarg.arg
            scope.variables[name] = self.unknown(name, syntax) if is_open else entries

    def _chosen_by_caller(
        self, function: Function, parameter: ast.arg, default: ast.expr | None
    ) -> Value:
        value = self.evaluate(default) if default else None
        if isinstance(value, Function):
            return value
        syntax = function.outline.syntax
        node = None if value is None or isinstance(value, Items) else self.as_node(value, syntax)
        argument = self.argument(parameter.arg, parameter.annotation, node, syntax)
        if default is None and function.outline.name in conventions.FORWARD_METHODS:
            self.hint(argument, Kind.ARRAY_LIKE)
        return argument


def _note_what_is_passed(frame: Frame, function: Function, call: Call) -> None:
    construction = getattr(function.receiver, "construction", None)
    frame.passed = passed = []
    for argument in (*call.arguments(), *(construction.arguments() if construction else ())):
        value = argument.value
        if isinstance(value, Node):
            passed.append(value)
        elif isinstance(value, (Function, External)):
            frame.is_passed_function = True
        else:
            passed += [part for part in parts_of(value) if isinstance(part, Node)]
