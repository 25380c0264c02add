"""The functions of a formula that are more than one node: control flow, products and layers."""

from __future__ import annotations

from abc import ABC
from collections.abc import Callable, Sequence
from typing import Any

from gradlint.frameworks.ops import Op
from gradlint.ir.nodes import Node, Syntax
from gradlint.ir.options import Options
from gradlint.lower.attributes import Attributes
from gradlint.lower.values import Argument, Call, Entries, Function, Items, Partial, Value


def _listed(argument: Argument) -> tuple[Argument, ...]:
    """Return the elements of a list, with their syntax if it was written in place."""
    if not isinstance(argument.value, Items) or not argument.value.exact:
        return ()
    values = argument.value.values
    written = getattr(argument.syntax, "elts", ())
    return tuple(
        map(Argument, values, written if len(written) == len(values) else [None] * len(values))
    )


class SpecialForms(Attributes, ABC):
    def operate(self, op: Op, operands: Sequence[Argument], syntax: Syntax) -> Node:
        """Return a node that remembers how its operands were written."""
        inputs, written = [], []
        for operand in operands:
            value = operand.value
            inputs.append(value if isinstance(value, Node) else self.as_node(value, syntax))
            written.append(operand.syntax)
        node = self.emit(op, tuple(inputs), syntax)
        node.operands = tuple(written)
        return node

    def _apply_to(self, syntax: Syntax, callee: Argument, arguments: Argument) -> Value:
        return self.call(callee.value, Call(syntax, _listed(arguments)))

    def _chain(self, syntax: Syntax, layers: Argument, operand: Argument) -> Value:
        value = operand.value
        for layer in _listed(layers):
            value = self.call(layer.value, Call(syntax, (Argument(value),)))
        return self.operate(Op.CALL, [operand], syntax) if value is operand.value else value

    def _cond(
        self, syntax: Syntax, test: Argument, then: Argument, other: Argument, arguments: Argument
    ) -> Value:
        sides = (
            lambda: self._apply_to(syntax, then, arguments),
            lambda: self._apply_to(syntax, other, arguments),
        )
        return self.choose(self.as_node(test.value, syntax), sides, syntax)

    def _switch(self, syntax: Syntax, test: Argument, then: Argument, other: Argument) -> Value:
        if isinstance(then.value, Function) or isinstance(other.value, Function):
            return self._cond(syntax, test, then, other, Argument(Items(())))
        node = self.operate(Op.WHERE, [test, then, other], syntax)
        node.options = Options(broadcasts=False)
        return node

    def _select(self, syntax: Syntax, tests: Argument, sides: Argument, other: Argument) -> Value:
        pairs = list(zip(_listed(tests), _listed(sides), strict=False))
        if not pairs:
            return self.operate(Op.CALL, [tests, sides, other], syntax)
        for test, side in reversed(pairs):
            other = Argument(self.operate(Op.WHERE, [test, side, other], syntax))
        return other.value

    def _piecewise(self, syntax: Syntax, x: Argument, tests: Argument, pieces: Argument) -> Value:
        before = otherwise = self.branch
        guards = []
        for test in _listed(tests) or (tests,):
            condition = self.as_node(test.value, syntax)
            self.branch = before
            guards.append(self.guarded(condition, True))
            self.branch = otherwise
            otherwise = self.guarded(condition, False)
        alternatives = []
        for self.branch, piece in zip([*guards, otherwise], _listed(pieces), strict=False):
            constant = isinstance(piece.value, Node) and piece.value.op is Op.CONSTANT
            value = piece.value if constant else self.call(piece.value, Call(syntax, (x,)))
            alternatives.append((value, self.branch))
        self.branch = before
        if not alternatives:
            return self.operate(Op.CALL, [x, pieces], syntax)
        return self.merge(alternatives, syntax)

    def dot(self, syntax: Syntax, first: Argument, second: Argument) -> Value:
        """A product of matrices, unless it is that of a value with itself, which is a vector's."""
        if first.value is not second.value:
            return self.operate(Op.MATMUL, [first, second], syntax)
        return self._inner_product(syntax, first, second)

    def _inner_product(self, syntax: Syntax, first: Argument, second: Argument) -> Node:
        products = self.operate(Op.MUL, [first, second], syntax)
        products.is_part = True
        node = self.emit(Op.SUM, (products,), syntax)
        node.options = Options(pooled=True)
        return node

    def _einsum(self, syntax: Syntax, equation: Argument, operands: Argument) -> Value:
        factors = _listed(operands)
        text = equation.value.value if isinstance(equation.value, Node) else None
        if len(factors) != 2 or not isinstance(text, str):
            return self.operate(Op.CALL, [operands], syntax)
        left, _, right = text.partition("->")[0].replace(" ", "").partition(",")
        if left == right:
            return self._inner_product(syntax, *factors)
        node = self.operate(Op.MATMUL, factors, syntax)
        node.options = Options(outer=True)
        return node

    def _zipped(self, syntax: Syntax, iterables: Argument) -> Value:
        row = Items(tuple(self.element(each.value, syntax) for each in _listed(iterables)))
        return Items((row,), exact=False) if row.values else self.unknown(None, syntax)

    def _compile_losses(self, syntax: Syntax, model: Argument, losses: Argument) -> Value:
        """Call each loss of a replicated model the way that Keras will."""
        value = losses.value
        listed = value.values if isinstance(value, Items) else (value,)
        for loss in value.values.values() if isinstance(value, Entries) else listed:
            if isinstance(loss, (Function, Partial)):
                output = self.operate(Op.REPLICA_OUTPUT, [Argument(model.value)], syntax)
                arguments = (Argument(self.unknown("y_true", syntax)), Argument(output))
                first_frame = len(self.graph.frames)
                self.escape(self.call(loss, Call(syntax, arguments)), syntax)
                for frame in self.graph.frames[first_frame:]:
                    frame.is_callback = True
        return self.constant(None, syntax)


SPECIAL_FORMS: dict[str, Callable[..., Any]] = {
    "apply": SpecialForms._apply_to,
    "chain": SpecialForms._chain,
    "compile_losses": SpecialForms._compile_losses,
    "cond": SpecialForms._cond,
    "dot": SpecialForms.dot,
    "einsum": SpecialForms._einsum,
    "piecewise": SpecialForms._piecewise,
    "select": SpecialForms._select,
    "switch": SpecialForms._switch,
    "zipped": SpecialForms._zipped,
}
