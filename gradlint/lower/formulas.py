"""Turns a call of a framework's function into nodes, by the formula of its table row."""

from __future__ import annotations

import ast
from abc import ABC
from collections.abc import Mapping
from functools import cache, partial

from gradlint.frameworks import differentiates
from gradlint.frameworks.ops import REDUCTIONS, Op, ops
from gradlint.frameworks.python import MATH, NUMPY
from gradlint.frameworks.table import Framework, Row
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.ir.options import Options, Passed
from gradlint.lower.signatures import match, parse_formula, parse_signature
from gradlint.lower.special_forms import SPECIAL_FORMS, SpecialForms
from gradlint.lower.values import Argument, Call, Items, Layer, Value
from gradlint.outline.syntax import dotted_name

OPERATORS: dict[type[ast.AST], Op] = {
    ast.Add: Op.ADD,
    ast.Sub: Op.SUB,
    ast.Mult: Op.MUL,
    ast.Div: Op.DIV,
    ast.Pow: Op.POW,
}
_TAKES_ANYTHING = ops("cast rebuild filled size weight join to_number finfo grad_mode")
_IMPURE = ops("random weight call backward grad tape watch tape_gradient")


class MissingOperand(Exception):
    """The call lacks an argument that the row needs, so it is some other function."""


@cache
def _names_in(formula: ast.expr) -> frozenset[str]:
    return frozenset(part.id for part in ast.walk(formula) if isinstance(part, ast.Name))


@cache
def _operation_called(name: str) -> Op:
    return Op(name.rstrip("_"))


@cache
def _subject_of(test: ast.expr) -> str:
    return next(name for name in _names_in(test) if name != "is_operand")


_literal = cache(ast.literal_eval)


class Formulas(SpecialForms, ABC):
    def apply_row(self, row: Row, call: Call, label: str) -> Value | None:
        """Return the value of a call, or None if its arguments do not fit the row."""
        signature = parse_signature(row.signature)
        arguments, surplus = match(signature, call)
        formula = parse_formula(row.formula)
        unmodelled = bool(surplus or call.is_open or arguments.keys() - _names_in(formula))
        for name, default in signature.defaults.items():
            if name not in arguments:
                arguments[name] = self._expand(default, {}, None, call.syntax)
        return self._apply(formula, arguments, row.framework, call, label, unmodelled)

    def apply_layer(self, layer: Layer, call: Call) -> Value | None:
        signature = parse_signature(", ".join(each.arg for each in layer.formula.args.args))
        arguments = {name: Argument(each.value) for name, each in layer.arguments.items()}
        arguments.update(match(signature, call)[0])
        return self._apply(layer.formula.body, arguments, layer.framework, call, None, False)

    def _apply(
        self,
        formula: ast.expr,
        arguments: Mapping[str, Argument],
        framework: Framework | None,
        call: Call,
        label: str | None,
        unmodelled: bool,
    ) -> Value | None:
        nodes, syntax = self.graph.nodes, call.syntax
        start = len(nodes)
        try:
            result = self._expand(formula, arguments, framework, syntax).value
        except MissingOperand:
            del nodes[start:]
            return None
        pure = True
        for node in nodes[start:]:
            if node.syntax is syntax:
                node.is_part = node is not result
                node.has_other_arguments = unmodelled
                node.has_unknown_arguments = call.is_open
                node.framework = node.framework or framework
                node.label = node.label or label
                if node.op in REDUCTIONS:
                    self.graph.reducing_calls.add(syntax)
                if node.inputs and node.op not in _TAKES_ANYTHING:
                    self._hint_operand(node.inputs[0], framework)
            pure = pure and node.syntax is syntax and node.op not in _IMPURE
        if pure:
            self.graph.pure_calls.add(syntax)
        return result

    def _hint_operand(self, operand: Node, framework: Framework | None) -> None:
        if differentiates(framework):
            self.graph.calls_framework = True
            self.hint(operand, Kind.TENSOR, framework)
        elif framework is NUMPY or framework is MATH:
            self.hint(operand, Kind.ARRAY if framework is NUMPY else Kind.NUMBER)

    def _expand(
        self,
        formula: ast.expr,
        arguments: Mapping[str, Argument],
        framework: Framework | None,
        syntax: Syntax,
    ) -> Argument:
        # The commonest parts come first, and apart: `match` takes several times as long.
        if isinstance(formula, ast.Name):
            if formula.id not in arguments:
                raise MissingOperand
            return arguments[formula.id]
        if isinstance(formula, ast.Call):
            return Argument(self._expand_call(formula, arguments, framework, syntax))
        if isinstance(formula, ast.Constant):
            assert formula.value is not Ellipsis
            return Argument(self.constant(formula.value, syntax))
        expand = partial(self._expand, arguments=arguments, framework=framework, syntax=syntax)
        match formula:
            case ast.IfExp(test=test, body=body, orelse=orelse):
                return expand(body if self._holds(test, arguments, syntax) else orelse)
            case ast.UnaryOp(operand=ast.Constant(value=int(value))):
                return Argument(self.constant(-value, syntax))
            case ast.UnaryOp(operand=operand):
                return Argument(self.operate(Op.NEG, [expand(operand)], syntax))
            case ast.BinOp(left=left, op=operator, right=right):
                op = OPERATORS[type(operator)]
                return Argument(self.operate(op, [expand(left), expand(right)], syntax))
            case ast.Tuple(elts=parts):
                return Argument(Items(tuple(expand(part).value for part in parts)))
            case ast.Lambda():
                return Argument(Layer(formula, arguments, framework))
        raise ValueError(f"not a formula: {ast.unparse(formula)}")

    def _expand_call(
        self,
        formula: ast.Call,
        arguments: Mapping[str, Argument],
        framework: Framework | None,
        syntax: Syntax,
    ) -> Value:
        name = dotted_name(formula.func)
        operands: list[Argument] = []
        for each in formula.args:
            if name == "clip" and operands and getattr(each, "id", "") not in arguments:
                operands.append(Argument(self.constant(None, syntax)))  # a bound that is left out
            else:
                operands.append(self._expand(each, arguments, framework, syntax))
        options = {}
        for keyword in formula.keywords:
            if not isinstance(keyword.value, ast.Name) or keyword.value.id in arguments:
                options[str(keyword.arg)] = self._expand(
                    keyword.value, arguments, framework, syntax
                )
        return self._operation(name, operands, options, syntax)

    def _operation(
        self, name: str, operands: list[Argument], options: dict[str, Argument], syntax: Syntax
    ) -> Value:
        if name == "record":
            return Items(tuple(each.value for each in options.values()), names=tuple(options))
        if name in SPECIAL_FORMS:
            return SPECIAL_FORMS[name](self, syntax, *operands)  # type: ignore[no-any-return]
        node = self.operate(_operation_called(name), operands, syntax)
        if options:
            node.options = Options.of(
                {
                    key: Passed(self.as_node(each.value, syntax), each.syntax)
                    for key, each in options.items()
                }
            )
        return node

    def _holds(self, test: ast.expr, arguments: Mapping[str, Argument], syntax: Syntax) -> bool:
        """Decide a formula's condition: `p` is given, `p == literal`, or `is_operand(p)`."""
        subject = _subject_of(test)
        if subject not in arguments:
            return False
        value = arguments[subject].value
        if isinstance(value, Items):
            return bool(value.values or not value.exact) and isinstance(test, ast.Name)
        if not isinstance(value, Node):
            return isinstance(test, ast.Name)
        if isinstance(test, ast.Compare):
            node = default_of(value)
            return node.op is Op.CONSTANT and node.value == _literal(test.comparators[0])
        if isinstance(test, ast.Call):
            return not _is_axis(value)
        return not value.is_none


def _is_axis(node: Node) -> bool:
    """Tell `torch.max(x, dim)` from `torch.max(x, other)`."""
    name = node.label or node.name or ""
    literal = default_of(node).op is Op.CONSTANT
    return literal or node.kind is Kind.NUMBER or "dim" in name or "axis" in name
