"""Builds expressions with LibCST, adding the parentheses that precedence needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import libcst as cst

from gradlint.source.concrete import parse_expression, source_of

Code = cst.BaseExpression

PRIMARY, _POWER, _UNARY, _PRODUCT, _SUM, _BITWISE, _COMPARISON, _LOOSE = range(8, 0, -1)
_BINARY = {
    cst.Power: _POWER,
    cst.Multiply: _PRODUCT,
    cst.Divide: _PRODUCT,
    cst.FloorDivide: _PRODUCT,
    cst.Modulo: _PRODUCT,
    cst.MatrixMultiply: _PRODUCT,
    cst.Add: _SUM,
    cst.Subtract: _SUM,
}


class Unwritable(Exception):
    """A repair cannot be written here without risk, so no fix is offered."""


def parse(text: str) -> Code:
    if (code := parse_expression(text)) is None:
        raise Unwritable
    return code


def number(value: float) -> Code:
    """Return a number the way people write it: `1e-12`, `1`, `-1e4`."""
    if isinstance(value, bool):
        return _template(str(value))
    mantissa, _, exponent = f"{value:.14e}".partition("e")
    scientific = f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"
    return _template(f"{value:.15g}" if value == 0 or 1e-2 <= abs(value) < 1e3 else scientific)


def precedence(code: Code) -> int:
    if code.lpar:
        return PRIMARY
    if isinstance(code, cst.BinaryOperation):
        return _BINARY.get(type(code.operator), _BITWISE)
    if isinstance(code, cst.UnaryOperation):
        return _LOOSE if isinstance(code.operator, cst.Not) else _UNARY
    if isinstance(code, cst.Comparison):
        return _COMPARISON
    loose = (cst.BooleanOperation, cst.IfExp, cst.Lambda, cst.NamedExpr, cst.Await, cst.Yield)
    return _LOOSE if isinstance(code, loose) else PRIMARY


def parenthesised(code: Code, below: int = PRIMARY) -> Code:
    """Return the code in parentheses if it binds more loosely than `below`."""
    if precedence(code) >= below:
        return code
    return code.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def negated(code: Code) -> Code:
    """Return `-code`, without a double minus."""
    if isinstance(code, cst.UnaryOperation) and isinstance(code.operator, cst.Minus):
        return code.expression
    if isinstance(code, cst.BinaryOperation) and isinstance(
        code.operator, cst.Multiply | cst.Divide
    ):
        left = negated(code.left)
        if not source_of(left).startswith("-"):
            return code.with_changes(left=parenthesised(left, _PRODUCT))
    return cst.UnaryOperation(cst.Minus(), parenthesised(code, _UNARY))


@cache
def _template(text: str) -> Code:
    return cst.parse_expression(text)


_template_source = cache(source_of)


def fill(
    template: str,
    values: Mapping[str, Code | None],
    resolve: Callable[[str], Code] | None = None,
    expand: Callable[[str, list[Code]], Code] | None = None,
) -> Code:
    """Return a template with code in its placeholders. A keyword with no value is left out.

    `resolve` spells a function's full dotted path, and `expand` a call of a bare name.
    """
    with_literals = {"None": cst.Name("None"), **values}  # LibCST takes it for a name
    return _Filler(with_literals, resolve, expand).build(_template(template))


class _Filler(NamedTuple):
    values: Mapping[str, Code | None]
    resolve: Callable[[str], Code] | None
    expand: Callable[[str, list[Code]], Code] | None

    def build(self, part: Code) -> Code:
        if isinstance(part, cst.Name):
            value = self.values.get(part.value)
            if value is None:
                raise Unwritable
            return value
        if isinstance(part, cst.Call):
            return self.call(part)
        if isinstance(part, cst.Attribute) and _template_source(part.value) not in self.values:
            assert self.resolve is not None
            return self.resolve(_template_source(part))
        if isinstance(part, cst.BooleanOperation):
            return part.with_changes(left=self.build(part.left), right=self.build(part.right))
        if isinstance(part, cst.Attribute):
            return part.with_changes(value=parenthesised(self.build(part.value)))
        if isinstance(part, cst.BinaryOperation):
            level = _BINARY.get(type(part.operator), _BITWISE)
            left, right = parenthesised(self.build(part.left), level), self.build(part.right)
            return cst.BinaryOperation(left, part.operator, parenthesised(right, level + 1))
        if isinstance(part, cst.UnaryOperation):
            operand = self.build(part.expression)
            if isinstance(part.operator, cst.Minus):
                return negated(operand)
            return cst.UnaryOperation(part.operator, parenthesised(operand, _UNARY))
        if isinstance(part, cst.IfExp):
            parts = {name: self.build(getattr(part, name)) for name in ("test", "body", "orelse")}
            return part.with_changes(**parts)
        if isinstance(part, cst.Comparison):
            target = part.comparisons[0]
            right = parenthesised(self.build(target.comparator), _BITWISE)
            left = parenthesised(self.build(part.left), _BITWISE)
            return cst.Comparison(left, [target.with_changes(comparator=right)])
        return part

    def call(self, part: cst.Call) -> Code:
        arguments = [
            each.with_changes(value=self.build(each.value), comma=cst.MaybeSentinel.DEFAULT)
            for each in part.args
            if not (each.keyword and isinstance(each.value, cst.Name))
            or self.values.get(each.value.value)
        ]
        function = part.func
        if isinstance(function, cst.Name) and self.expand:
            return self.expand(function.value, [each.value for each in arguments])
        if isinstance(function, cst.Name):  # a built-in
            return cst.Call(function, arguments)
        if isinstance(function, cst.Attribute) and (
            isinstance(function.value, cst.Call) or _template_source(function.value) in self.values
        ):
            return cst.Call(
                function.with_changes(value=parenthesised(self.build(function.value))), arguments
            )
        assert self.resolve is not None
        return cst.Call(self.resolve(_template_source(function)), arguments)


def opposite(code: Code) -> Code | None:
    """Return the negation of `a == b`, `a != b` or `~a`, and None for anything else."""
    if isinstance(code, cst.UnaryOperation) and isinstance(code.operator, cst.BitInvert):
        return code.expression
    if not isinstance(code, cst.Comparison) or len(code.comparisons) != 1:
        return None
    target = code.comparisons[0]
    if not isinstance(target.operator, (cst.Equal, cst.NotEqual)):
        return None
    operator = cst.NotEqual() if isinstance(target.operator, cst.Equal) else cst.Equal()
    return code.with_changes(comparisons=[target.with_changes(operator=operator)])


def with_keyword(call: Code, name: str, value: Code) -> Code:
    """Return a call with one more argument, laid out like its last."""
    if not isinstance(call, cst.Call) or not call.args:
        raise Unwritable
    *earlier, last = call.args
    tight = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
    new = last.with_changes(keyword=cst.Name(name), value=value, equal=tight, star="")
    separator = earlier[-1].comma if earlier else cst.MaybeSentinel.DEFAULT
    if "#" in source_of(separator if isinstance(separator, cst.Comma) else cst.Comma()):
        separator = cst.MaybeSentinel.DEFAULT
    last = last.with_changes(comma=separator, whitespace_after_arg=cst.SimpleWhitespace(""))
    return call.with_changes(args=[*earlier, last, new])


def call(function: Code, *arguments: Code, **keywords: Code | None) -> Code:
    built: Code = cst.Call(function, [cst.Arg(each) for each in arguments])
    for name, value in keywords.items():
        built = with_keyword(built, name, value) if value else built
    return built
