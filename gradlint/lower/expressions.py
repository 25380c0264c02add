"""Lowers expressions."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import reduce
from typing import Any

from gradlint.frameworks import conventions
from gradlint.frameworks.ops import TRUTHS, UNKNOWNS, Op
from gradlint.ir.decisions import decide
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.lower.builder import MOST_SAMPLES
from gradlint.lower.formulas import OPERATORS
from gradlint.lower.methods import Methods
from gradlint.lower.values import (
    Argument,
    Call,
    Entries,
    External,
    Function,
    Items,
    Value,
    parts_of,
)
from gradlint.outline.syntax import dotted_name

_BINARY: dict[type[ast.AST], Op] = {
    **OPERATORS,
    ast.BitAnd: Op.AND,
    ast.BitOr: Op.OR,
    ast.BitXor: Op.TEST,
    ast.Mod: Op.SMOOTH,
}
_COMPARISONS: dict[type[ast.AST], Op] = {
    ast.Lt: Op.LT,
    ast.LtE: Op.LE,
    ast.Gt: Op.GT,
    ast.GtE: Op.GE,
    ast.Eq: Op.EQ,
    ast.NotEq: Op.NE,
}
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class Expressions(Methods, ABC):
    @abstractmethod
    def store(self, target: ast.expr, value: Argument, statement: Syntax) -> None: ...

    def evaluate(self, expression: ast.expr) -> Value:
        if type(expression) is ast.Name:  # half of all expressions
            return self.lookup(expression.id, expression)
        return _EVALUATORS.get(type(expression), Expressions._other)(self, expression)

    def node(self, expression: ast.expr) -> Node:
        value = self.evaluate(expression)
        return value if isinstance(value, Node) else self.as_node(value, expression)

    def _constant(self, expression: ast.Constant) -> Value:
        value: Any = expression.value
        return self.constant("..." if value is Ellipsis else value, expression)

    def _owner(self, expression: ast.Attribute) -> Value:
        owner = self.evaluate(expression.value)
        if self.aliases and isinstance(owner, Node) and owner.op in UNKNOWNS:
            framework = self.aliases.get(dotted_name(expression.value))
            return External(framework) if framework else owner
        return owner

    def _attribute(self, expression: ast.Attribute) -> Value:
        owner = self._owner(expression)
        if isinstance(owner, Node):
            return self.node_attribute(owner, expression.attr, expression)
        return self.object_attribute(owner, expression.attr, expression)

    def _call(self, expression: ast.Call) -> Value:
        function = expression.func
        if isinstance(function, ast.Attribute):
            receiver = Argument(self._owner(function), function.value)
            result = self.call_method(receiver, function.attr, self._arguments(expression))
        else:
            callee, call, start = (
                self.evaluate(function),
                self._arguments(expression),
                len(self.graph.nodes),
            )
            result = self.call(callee, call)
            if isinstance(function, ast.Name) and function.id in self.frame.arguments:
                for node in self.graph.nodes[start:]:
                    node.chosen_for = self.frame
        if (
            isinstance(result, Node)
            and result.op is Op.CALL
            and conventions.only_reports(dotted_name(function), result.label or "")
        ):
            result.op = Op.TO_NUMBER
            result.inputs = (self.as_node(Items(result.inputs), expression),)
        return result

    def _arguments(self, expression: ast.Call) -> Call:
        positional: list[Argument] = []
        keywords: dict[str, Argument] = {}
        unknown: list[Value] = []
        for argument in expression.args:
            if type(argument) is ast.Starred:
                value = self.evaluate(argument.value)
                if not unknown and isinstance(value, Items) and value.exact:
                    positional.extend(map(Argument, value.values))
                else:
                    unknown.append(value)
            elif unknown:
                unknown.append(self.evaluate(argument))
            else:
                positional.append(Argument(self.evaluate(argument), argument))
        for keyword in expression.keywords:
            value = self.evaluate(keyword.value)
            if keyword.arg is not None:
                keywords[keyword.arg] = Argument(value, keyword.value)
            elif isinstance(value, Entries):
                keywords.update({name: Argument(each) for name, each in value.values.items()})
            else:
                unknown.append(value)
        for value in unknown:
            self.escape(value, expression)
        return Call(expression, tuple(positional), keywords, bool(unknown))

    def _binary(self, expression: ast.BinOp) -> Value:
        left = Argument(self.evaluate(expression.left), expression.left)
        right = Argument(self.evaluate(expression.right), expression.right)
        return self.arithmetic(expression.op, left, right, expression)

    def arithmetic(
        self, operator: ast.operator, left: Argument, right: Argument, syntax: Syntax
    ) -> Value:
        if isinstance(left.value, Items) and isinstance(right.value, Items):
            return self.samples([*left.value.values, *right.value.values], syntax)
        if isinstance(left.value, Items) or isinstance(right.value, Items):
            return self.operate(Op.CALL, [left, right], syntax)
        if isinstance(operator, ast.MatMult):
            return self.dot(syntax, left, right)
        return self.operate(_BINARY.get(type(operator), Op.ROUND), [left, right], syntax)

    def _unary(self, expression: ast.UnaryOp) -> Value:
        operand = self.node(expression.operand)
        if isinstance(expression.op, ast.UAdd):
            return operand
        if not isinstance(expression.op, ast.USub):
            return self.operate(Op.NOT, [Argument(operand, expression.operand)], expression)
        if isinstance(expression.operand, ast.Constant) and isinstance(operand.value, (int, float)):
            return self.constant(-operand.value, expression)
        return self.operate(Op.NEG, [Argument(operand, expression.operand)], expression)

    def _boolean(self, expression: ast.BoolOp) -> Value:
        is_or = isinstance(expression.op, ast.Or)
        before, result = self.branch, self.evaluate(expression.values[0])
        for operand in expression.values[1:]:
            left = self.as_node(result, expression)
            decision = decide(left)
            if decision is is_or:
                break
            if decision is not None:
                result = self.evaluate(operand)
                continue
            stops, self.branch = self.guarded(left, is_or), self.guarded(left, not is_or)
            right, goes_on = self.node(operand), self.branch
            self.branch = before
            if is_or and left.op not in TRUTHS and right.op not in TRUTHS:
                result = self.merge([(left, stops), (right, goes_on)], expression)
            else:
                result = self.emit(Op.OR if is_or else Op.AND, (left, right), expression)
        return result

    def _compare(self, expression: ast.Compare) -> Value:
        operands = [
            Argument(self.evaluate(each), each)
            for each in (expression.left, *expression.comparators)
        ]
        tests = [
            self._comparison(operator, left, right, expression)
            for operator, left, right in zip(expression.ops, operands, operands[1:], strict=False)
        ]
        return reduce(lambda left, right: self.emit(Op.AND, (left, right), expression), tests)

    def _comparison(
        self, operator: ast.cmpop, left: Argument, right: Argument, syntax: Syntax
    ) -> Node:
        if type(operator) in _COMPARISONS:
            return self.operate(_COMPARISONS[type(operator)], [left, right], syntax)
        other = right.value
        if isinstance(operator, (ast.Is, ast.IsNot)) and isinstance(other, Node):
            if not other.is_none:
                test = self.operate(
                    Op.EQ if other.op is Op.CONSTANT else Op.TEST, [left, right], syntax
                )
            elif isinstance(left.value, (Node, External, Items)):
                test = self.operate(Op.IS_NONE, [left], syntax)
            else:
                test = self.constant(False, syntax)
        elif isinstance(right.syntax, (ast.Tuple, ast.List)) and isinstance(other, Items):
            options = [self.operate(Op.EQ, [left, Argument(each)], syntax) for each in other.values]
            test = self.emit(Op.OR if options else Op.TEST, tuple(options), syntax)
        else:
            test = self.emit(Op.TEST, (), syntax)
        negated = isinstance(operator, (ast.IsNot, ast.NotIn))
        return self.emit(Op.NOT, (test,), syntax) if negated else test

    def _conditional(self, expression: ast.IfExp) -> Value:
        sides = (lambda: self.evaluate(expression.body), lambda: self.evaluate(expression.orelse))
        return self.choose(self.node(expression.test), sides, expression)

    def _subscript(self, expression: ast.Subscript) -> Value:
        owner = self.evaluate(expression.value)
        index = self.index(expression.slice)
        key = index.value
        if isinstance(owner, Items) and owner.values:
            if isinstance(expression.slice, ast.Slice):
                return Items(owner.values, exact=False)
            if (
                owner.exact
                and isinstance(key, int)
                and -len(owner.values) <= key < len(owner.values)
            ):
                return owner.values[key]
            return self.element(owner, expression)
        if isinstance(owner, Entries) and isinstance(key, str) and key in owner.values:
            return owner.values[key]
        operands = [Argument(owner, expression.value), Argument(index, expression.slice)]
        if isinstance(key, str) and key != "...":
            node = self.operate(Op.ATTRIBUTE, operands[:1], expression)
            node.label = key
            return node
        adds_axes = index.op is Op.CONSTANT and (key is None or key == "...")
        node = self.operate(
            Op.RESHAPE if adds_axes else Op.INDEX, operands[: 2 - adds_axes], expression
        )
        if isinstance(expression.slice, ast.Tuple):
            self.hint(node.inputs[0], Kind.ARRAY_LIKE)
        return node

    def index(self, expression: ast.expr) -> Node:
        """Return an index without the parts that select everything; `...` if nothing is left."""
        parts = expression.elts if isinstance(expression, ast.Tuple) else [expression]
        nodes = [self.node(part) for part in parts]
        selective = [
            node
            for node in nodes
            if not (node.op is Op.CONSTANT and (node.value is None or node.value == "..."))
        ]
        if not selective:
            return self.constant("...", expression)
        if len(nodes) == 1 or (len(selective) == 1 and selective[0].op is not Op.CONSTANT):
            return selective[0]
        return self.emit(Op.JOIN, tuple(nodes), expression)

    def _slice(self, expression: ast.Slice) -> Value:
        bounds = (expression.lower, expression.upper, expression.step)
        if not any(bounds):
            return self.constant("...", expression)
        parts = [self.node(each) if each else self.constant(None, expression) for each in bounds]
        return self.emit(Op.SIZE, tuple(parts), expression)

    def _sequence(self, expression: ast.Tuple | ast.List | ast.Set) -> Value:
        values: list[Value] = []
        exact = True
        for part in expression.elts:
            if not isinstance(part, ast.Starred):
                values.append(self._shallow(part))
                continue
            values.append(self.element(self.evaluate(part.value), part))
            exact = False
        if exact and len(values) <= 4 * MOST_SAMPLES:
            return Items(tuple(values))
        return self.samples(values, expression)

    def _shallow(self, expression: ast.expr) -> Value:
        """Return an element of a container, as one node if it nests containers itself."""
        value = self.evaluate(expression)
        nests = any(map(parts_of, parts_of(value)))
        return self.as_node(value, expression) if nests else value

    def _dictionary(self, expression: ast.Dict) -> Value:
        values = [self._shallow(each) for each in expression.values]
        keys = [getattr(key, "value", None) for key in expression.keys]
        entries = {
            key: each for key, each in zip(keys, values, strict=True) if isinstance(key, str)
        }
        if len(entries) == len(values):
            return Entries(entries)
        return self.operate(Op.CALL, [Argument(Items(tuple(values)))], expression)

    def _comprehension(self, expression: Comprehension) -> Value:
        scope, guard = self.scope, self.branch
        self.scope = self.new_scope(scope)
        for clause in expression.generators:
            element = self.element(self.evaluate(clause.iter), clause.iter)
            self.store(clause.target, Argument(element), expression)
            for test in clause.ifs:
                self.branch = self.guarded(self.node(test), True)
        is_dictionary = isinstance(expression, ast.DictComp)
        value = self.evaluate(
            expression.value if isinstance(expression, ast.DictComp) else expression.elt
        )
        self.scope, self.branch = scope, guard
        if is_dictionary:
            return self.operate(Op.CALL, [Argument(value)], expression)
        return Items((value,), exact=False)

    def _lambda(self, expression: ast.Lambda) -> Value:
        return self.define(expression)

    def define(self, syntax: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Function:
        module = self.frame.module
        function = Function(module.function(syntax, self.frame.function), module, self.scope)
        if self.scope is not None:
            self.cyclic.append(self.scope)
        if module is self.checked and all(
            frame.caller is None or (frame.function and frame.function.is_private)
            for frame in self.frame.stack()
        ):
            self.closures.append((function, self.tapes))
        return function

    def _named(self, expression: ast.NamedExpr) -> Value:
        value = self.evaluate(expression.value)
        self.store(expression.target, Argument(value, expression.value), expression)
        return value

    def _text(self, expression: ast.JoinedStr) -> Value:
        return self.emit(Op.SIZE, (), expression)

    def _other(self, expression: ast.expr) -> Value:
        """Lower `yield`, `await` and the like, whose operands go out of sight."""
        for child in ast.iter_child_nodes(expression):
            if isinstance(child, ast.expr):
                self.escape(self.evaluate(child), expression)
        return self.unknown(None, expression)


_EVALUATORS: dict[type[ast.expr], Callable[[Expressions, Any], Value]] = {
    ast.Constant: Expressions._constant,
    ast.Attribute: Expressions._attribute,
    ast.Call: Expressions._call,
    ast.BinOp: Expressions._binary,
    ast.UnaryOp: Expressions._unary,
    ast.BoolOp: Expressions._boolean,
    ast.Compare: Expressions._compare,
    ast.IfExp: Expressions._conditional,
    ast.Subscript: Expressions._subscript,
    ast.Slice: Expressions._slice,
    ast.Tuple: Expressions._sequence,
    ast.List: Expressions._sequence,
    ast.Set: Expressions._sequence,
    ast.Dict: Expressions._dictionary,
    ast.ListComp: Expressions._comprehension,
    ast.SetComp: Expressions._comprehension,
    ast.GeneratorExp: Expressions._comprehension,
    ast.DictComp: Expressions._comprehension,
    ast.Lambda: Expressions._lambda,
    ast.NamedExpr: Expressions._named,
    ast.JoinedStr: Expressions._text,
}
