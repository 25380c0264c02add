"""Summarises expressions, and keeps track of what each name holds."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

from gradlint.frameworks import contracts
from gradlint.outline.definitions import FunctionSyntax
from gradlint.outline.syntax import dotted_name, last_name
from gradlint.summary.terms import ANY_NAME, NOTHING, SLICE, Form, Key, Term

_NAMESPACES = ("globals", "locals", "eval")


class Scope:
    def __init__(self, function: int, parent: Scope | None) -> None:
        self.function = function
        self.parent = parent
        self.assigned: dict[str, list[int]] = {}
        """All that each of its variables ever holds, which is what an inner function sees."""
        self.variables: dict[str, int] = {}
        self.foreign: set[str] = set()
        """Those declared `global` or `nonlocal`."""


class Expressions:
    """`now` has the term that each local variable holds at the statement being read."""

    def __init__(self, imported: Container[str]) -> None:
        self.imported = imported
        self.terms = [Term(Form.LITERAL, (), None, (), NOTHING, False, ())]
        self.scope = Scope(NOTHING, None)
        self.now: dict[str, int] = {}
        self.is_off = False
        self.file = self.add(Form.MODULE, (), None, "")
        self._unbound: dict[str, int] = {}

    def define(self, syntax: FunctionSyntax) -> int:
        raise NotImplementedError

    def assign(self, target: ast.expr, value: int) -> None:
        raise NotImplementedError

    def watch(self, place: ast.expr) -> None:
        raise NotImplementedError

    def add(
        self,
        form: Form,
        inputs: Sequence[int],
        at: Any,
        label: Key = None,
        keys: Sequence[Key] = (),
    ) -> int:
        span = (at.lineno, at.col_offset, at.end_lineno, at.end_col_offset) if at else ()
        self.terms.append(Term(form, inputs, label, keys, self.scope.function, self.is_off, span))
        return len(self.terms) - 1

    def either(self, values: Iterable[int]) -> int:
        distinct = [each for each in dict.fromkeys(values) if each]
        return self.add(Form.EITHER, distinct, None) if distinct[1:] else sum(distinct)

    def read(self, name: str) -> int:
        if name in self.now:
            return self.now[name]
        scope = self.holder(name)
        if scope is None:  # a built-in, or one of a star import
            if name not in self._unbound:
                self._unbound[name] = self.add(Form.ATTRIBUTE, (self.file,), None, name)
            return self._unbound[name]
        return self.variable(scope, name)

    def holder(self, name: str) -> Scope | None:
        scope: Scope | None = self.scope
        while scope and name not in scope.assigned:
            scope = scope.parent
        return scope

    def variable(self, scope: Scope, name: str) -> int:
        if name not in scope.variables:
            label = None if scope.parent else name
            scope.variables[name] = self.add(
                Form.VARIABLE, scope.assigned.setdefault(name, []), None, label
            )
        return scope.variables[name]

    def value(self, syntax: Any) -> int:
        kind = type(syntax)
        if kind is ast.Name:
            return self.read(syntax.id)
        if kind is ast.Constant or syntax is None:
            return NOTHING
        return _READERS.get(kind, Expressions._test)(self, syntax)

    def _parts(self, syntax: ast.AST) -> list[int]:
        return [self.value(it) for it in ast.iter_child_nodes(syntax) if isinstance(it, ast.expr)]

    def _test(self, syntax: ast.expr) -> int:
        """A comparison, a slice or a text. It has no gradient, but the calls in it count."""
        self._parts(syntax)
        return NOTHING

    def _attribute(self, syntax: ast.Attribute, form: Form = Form.ATTRIBUTE) -> int:
        owner = self.value(syntax.value)
        is_plain = syntax.attr in contracts.WITHOUT_GRADIENT and form is Form.ATTRIBUTE
        if is_plain and dotted_name(syntax).partition(".")[0] not in self.imported:  # `tf.data`
            return NOTHING
        if syntax.attr in contracts.SAME_TENSOR and form is Form.ATTRIBUTE:
            return owner
        return self.add(
            form, (owner,), syntax, ANY_NAME if syntax.attr == "__dict__" else syntax.attr
        )

    def _subscript(self, syntax: ast.Subscript) -> int:
        owner = self.value(syntax.value)
        self.value(syntax.slice)
        key = SLICE if type(syntax.slice) is ast.Slice else key_of(syntax.slice)
        return self.add(Form.ITEM, (owner,), syntax, key)

    def _call(self, syntax: ast.Call) -> int:
        function = syntax.func
        if isinstance(function, ast.Attribute):
            callee = self._attribute(function, Form.METHOD)
        elif (picked := self._picked(syntax)) is not None:
            return picked
        else:
            callee = self.value(function)
        inputs, keys = [callee], list[Key]([None])
        for each in syntax.args:
            inputs.append(self._argument(each))
            keys.append(ANY_NAME if type(each) is ast.Starred else None)
        for keyword in syntax.keywords:
            inputs.append(self._argument(keyword.value))
            keys.append(keyword.arg or ANY_NAME)
        name = last_name(function)
        if name not in contracts.LEAF_MAKERS:
            return self.add(Form.CALL, inputs, syntax, None, keys)
        owner = getattr(function, "value", None)
        is_freezing = any(self.terms[each].label == 0 for each in inputs[1:])
        if name == contracts.MARK and isinstance(owner, ast.Name) and not is_freezing:
            self.watch(owner)  # as in `Adam([x.requires_grad_()])`
        was_off, self.is_off = self.is_off, False
        result = self.add(Form.CALL, inputs, syntax, None, keys)
        self.is_off = was_off
        return result

    def _argument(self, syntax: ast.expr) -> int:
        if type(syntax) is ast.Constant and isinstance(syntax.value, int) and syntax.value < 10:
            return self.add(Form.LITERAL, (), None, syntax.value)
        return self.value(syntax)

    def _picked(self, call: ast.Call) -> int | None:
        """Return the term of `super()`, or of a member that is chosen by its name."""
        name = getattr(call.func, "id", None)
        if name == "super":
            return self.add(Form.SUPER, (self.read("__class__"),), call)
        if name in _NAMESPACES:
            return self.add(Form.ATTRIBUTE, (self.file,), call, ANY_NAME)
        if name not in ("getattr", "vars") or not call.args:
            return None
        owner, *others = map(self.value, call.args)
        member = key_of(call.args[1]) if others else None
        return self.either(
            [self.add(Form.ATTRIBUTE, (owner,), call, member or ANY_NAME), *others[1:]]
        )

    def _binary(self, syntax: ast.BinOp) -> int:
        return self.arithmetic(syntax, self.value(syntax.left), self.value(syntax.right))

    def arithmetic(self, syntax: ast.BinOp | ast.AugAssign, left: int, right: int) -> int:
        if Form.PACK in (self.terms[left].form, self.terms[right].form):  # `layers + [head]`
            return self.pack([self.add(Form.ITEM, (each,), None) for each in (left, right)], syntax)
        return self.add(Form.ARITHMETIC, (left, right), syntax)

    def _unary(self, syntax: ast.UnaryOp) -> int:
        operand = self.value(syntax.operand)
        return operand if isinstance(syntax.op, ast.USub | ast.UAdd) else NOTHING

    def _conditional(self, syntax: ast.IfExp) -> int:
        self.value(syntax.test)
        was_off, sides = self.is_off, []
        for side, holds in ((syntax.body, True), (syntax.orelse, False)):
            self.is_off = was_off or is_evaluation(syntax.test, holds)
            sides.append(self.value(side))
        self.is_off = was_off
        return self.either(sides)

    def pack(self, values: Sequence[int], at: Any = None, keys: Sequence[Key] = ()) -> int:
        return self.add(Form.PACK, values, at, None, keys or [None] * len(values))

    def _sequence(self, syntax: ast.Tuple | ast.List | ast.Set) -> int:
        values = [self.value(each) for each in syntax.elts]
        is_exact = ast.Starred not in map(type, syntax.elts)
        return self.pack(values, syntax, [*range(len(values))] if is_exact else ())

    def _dictionary(self, syntax: ast.Dict) -> int:
        pairs = [(key, self.value(it)) for key, it in zip(syntax.keys, syntax.values, strict=True)]
        own = [(key_of(key), value) for key, value in pairs if key]
        packed = self.pack([value for _, value in own], syntax, [key for key, _ in own])
        return self.either([packed, *(value for key, value in pairs if key is None)])

    def _comprehension(self, syntax: ast.ListComp | ast.DictComp) -> int:
        outer, self.now = self.now, dict(self.now)
        for clause in syntax.generators:
            self.assign(clause.target, self.add(Form.ITEM, (self.value(clause.iter),), None))
            for test in clause.ifs:
                self.value(test)
        element = self.value(syntax.value if isinstance(syntax, ast.DictComp) else syntax.elt)
        self.now = outer
        return self.pack([element], syntax)

    def _named(self, syntax: ast.NamedExpr) -> int:
        self.assign(syntax.target, value := self.value(syntax.value))
        return value

    def _yield(self, syntax: ast.Yield | ast.YieldFrom) -> int:
        value = self.value(syntax.value)
        self.add(Form.RETURN, (self.pack([value]) if type(syntax) is ast.Yield else value,), None)
        return NOTHING


def key_of(syntax: ast.expr | None) -> Key:
    value = syntax.value if type(syntax) is ast.Constant else None
    return value if isinstance(value, str) or (isinstance(value, int) and value < 1000) else None


def is_evaluation(test: ast.expr, holds: bool) -> bool:
    """Whether one side of a condition runs only where `self.training` is false."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return is_evaluation(test.operand, not holds)
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == holds:
        return any(is_evaluation(each, holds) for each in test.values)
    return not holds and getattr(test, "attr", getattr(test, "id", "")) in contracts.TRAINING_FLAGS


_READERS: dict[type, Callable[[Expressions, Any], int]] = {
    ast.Attribute: Expressions._attribute,
    ast.Subscript: Expressions._subscript,
    ast.Call: Expressions._call,
    ast.BinOp: Expressions._binary,
    ast.UnaryOp: Expressions._unary,
    ast.IfExp: Expressions._conditional,
    ast.Dict: Expressions._dictionary,
    ast.NamedExpr: Expressions._named,
    ast.Lambda: lambda self, syntax: self.define(syntax),
    ast.Starred: lambda self, syntax: self.add(Form.ITEM, (self.value(syntax.value),), None),
    **dict.fromkeys((ast.BoolOp, ast.Await), lambda self, it: self.either(self._parts(it))),
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), Expressions._sequence),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), Expressions._yield),
    **dict.fromkeys(
        (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), Expressions._comprehension
    ),
}
