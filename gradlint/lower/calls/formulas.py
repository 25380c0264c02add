"""Turns a call of a framework's function into nodes, by the formula of its table row."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from gradlint.frameworks import contracts, differentiates
from gradlint.frameworks.formulas import Signature, parse_formula, parse_signature
from gradlint.frameworks.python import MATH, NUMPY
from gradlint.frameworks.table import Framework, Row
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Kind, Node
from gradlint.ir.options import Options, Passed
from gradlint.lower.calls import special_forms
from gradlint.lower.context import Context
from gradlint.lower.operands import OPERATORS, as_node, hint, operate
from gradlint.lower.values import Argument, Call, Differentiated, Items, Layer, Value, parts_of
from gradlint.ops import REDUCTIONS, ROOTS, Op, of_sort
from gradlint.ops.record import Sort
from gradlint.outline.syntax import dotted_name

_TAKES_ANYTHING = of_sort(Sort.SOURCE) - {Op.INDICES} | {
    *(Op.CAST, Op.REBUILD, Op.TO_NUMBER, Op.JOIN, Op.GRAD_MODE, Op.AUTOCAST, Op.PARAMETER)
}
_HARMLESS_KEYWORDS = frozenset({"name", "device"})  # for the values and their gradient
_IMPURE_KEYWORDS = frozenset({"inplace", "out"})
_CONSUMERS = frozenset(
    f"builtins.{name}"
    for name in ("sum", "max", "min", "any", "all", "list", "tuple", "sorted", "print")
)
_IMPURE = ROOTS | {Op.ASSERTION, Op.BLEND, Op.RANDOM, Op.WEIGHT, Op.CALL, Op.TAPE, Op.WATCH}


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


def apply_row(ctx: Context, row: Row, call: Call, label: str) -> Value | None:
    """Return the value of a call, or None if its arguments do not fit the row."""
    signature = parse_signature(row.signature)
    arguments, surplus = match(signature, call)
    formula = parse_formula(row.formula)
    unmodelled = bool(surplus or call.is_open or arguments.keys() - _names_in(formula))
    for name, default in signature.defaults.items():
        if name not in arguments:
            arguments[name] = _Expansion(ctx, {}, None, call).expand(default)
    return _Expansion(ctx, arguments, row.framework, call).apply(formula, label, unmodelled)


def apply_layer(ctx: Context, layer: Layer, call: Call) -> Value | None:
    signature = parse_signature(", ".join(each.arg for each in layer.formula.args.args))
    arguments = {name: Argument(each.value) for name, each in layer.arguments.items()}
    arguments.update(match(signature, call)[0])
    return _Expansion(ctx, arguments, layer.framework, call).apply(layer.formula.body, None, False)


@dataclass(slots=True)
class _Expansion:
    """One call, with its arguments under the names that its formula uses."""

    ctx: Context
    arguments: Mapping[str, Argument]
    framework: Framework | None
    call: Call

    def apply(self, formula: ast.expr, label: str | None, unmodelled: bool) -> Value | None:
        """Expand a whole formula, and mark its nodes as coming from the call."""
        graph, syntax = self.ctx.graph, self.call.syntax
        start = len(graph.nodes)
        try:
            result = self.expand(formula).value
        except MissingOperand:
            del graph.nodes[start:]
            return None
        # A built-in may use up an iterator.
        pure = _IMPURE_KEYWORDS.isdisjoint((*self.call.keywords, *self.arguments))
        pure = pure and (self.framework is not None or label not in _CONSUMERS)
        for node in graph.nodes[start:]:
            if node.syntax is syntax:
                node.is_part = node is not result
                node.has_other_arguments = unmodelled
                node.has_unknown_arguments = self.call.is_open
                node.framework = node.framework or self.framework
                node.label = node.label or label
                if node.op is Op.FIXED or node.op is Op.PAD:
                    node.made_from = _nodes_passed(self.call, node.options.uninitialised)
                if node.op in REDUCTIONS:
                    graph.reducing_calls.add(syntax)
                if node.inputs and node.op not in _TAKES_ANYTHING:
                    self._hint_operand(node.inputs[0])
            pure = pure and node.syntax is syntax and node.op not in _IMPURE
        if pure:
            graph.pure_calls.add(syntax)
        return result

    def _hint_operand(self, operand: Node) -> None:
        if differentiates(self.framework):
            self.ctx.graph.calls_framework = True
            hint(self.ctx, operand, Kind.TENSOR, self.framework)
        elif self.framework is NUMPY or self.framework is MATH:
            hint(self.ctx, operand, Kind.ARRAY if self.framework is NUMPY else Kind.NUMBER)

    def expand(self, formula: ast.expr) -> Argument:
        # The commonest parts come first, and apart: `match` takes several times as long.
        if isinstance(formula, ast.Name):
            if formula.id not in self.arguments:
                raise MissingOperand
            return self.arguments[formula.id]
        if isinstance(formula, ast.Call):
            return Argument(self._expand_call(formula))
        ctx, syntax = self.ctx, self.call.syntax
        if isinstance(formula, ast.Constant):
            assert formula.value is not Ellipsis
            return Argument(ctx.constant(formula.value, syntax))
        match formula:
            case ast.IfExp(test=test, body=body, orelse=orelse):
                return self.expand(body if _holds(ctx, test, self.arguments) else orelse)
            case ast.UnaryOp(operand=ast.Constant(value=int(value) | float(value))):
                return Argument(ctx.constant(-value, syntax))
            case ast.UnaryOp(operand=operand):
                return Argument(operate(ctx, Op.NEG, [self.expand(operand)], syntax))
            case ast.BinOp(left=left, op=operator, right=right):
                operands = [self.expand(left), self.expand(right)]
                return Argument(operate(ctx, OPERATORS[type(operator)], operands, syntax))
            case ast.Tuple(elts=parts):
                return Argument(Items(tuple(self.expand(part).value for part in parts)))
            case ast.Lambda():
                return Argument(Layer(formula, self.arguments, self.framework))
        raise ValueError(f"not a formula: {ast.unparse(formula)}")

    def _expand_call(self, formula: ast.Call) -> Value:
        ctx, syntax, name = self.ctx, self.call.syntax, dotted_name(formula.func)
        operands: list[Argument] = []
        for each in formula.args:
            is_absent = isinstance(each, ast.Name) and each.id not in self.arguments
            if name == "clip" and operands and is_absent:
                operands.append(Argument(ctx.constant(None, syntax)))  # a bound that is left out
            else:
                operands.append(self.expand(each))
        options = {}
        for keyword in formula.keywords:
            if not isinstance(keyword.value, ast.Name) or keyword.value.id in self.arguments:
                options[str(keyword.arg)] = self.expand(keyword.value)
        if name == "record":
            return Items(tuple(each.value for each in options.values()), names=tuple(options))
        if name == "differentiated":
            flags = (_is_true(options.get(each)) for each in ("with_value", "has_aux", "forward"))
            return Differentiated(operands[0].value, syntax, self.framework, *flags)
        if name in special_forms.SPECIAL_FORMS:
            return special_forms.SPECIAL_FORMS[name](ctx, syntax, *operands)
        node = operate(ctx, _operation_called(name), operands, syntax)
        if options:
            node.options = Options.of({key: self._passed(each) for key, each in options.items()})
        return node

    def _passed(self, option: Argument) -> Passed:
        return Passed(as_node(self.ctx, option.value, self.call.syntax), option.syntax)


def match(signature: Signature, call: Call) -> tuple[dict[str, Argument], list[Argument]]:
    """Return the arguments by name, and those that the signature does not have."""
    arguments = dict(zip(signature.positional, call.positional, strict=False))
    surplus = list(call.positional[len(signature.positional) :])
    if signature.rest:
        arguments[signature.rest] = Argument(Items(tuple(each.value for each in surplus)))
        surplus = []
    for keyword, argument in call.keywords.items():
        if keyword in signature.keywords:
            arguments[signature.keywords[keyword]] = argument
        elif keyword not in _HARMLESS_KEYWORDS:
            surplus.append(argument)
    return arguments, surplus


def _nodes_passed(call: Call, with_shape: bool) -> dict[int | str, Node]:
    passed: list[tuple[int | str, Argument]] = [*enumerate(call.positional), *call.keywords.items()]
    nodes = {key: each.value for key, each in passed if isinstance(each.value, Node)}
    lengths = (it for _, each in passed for it in parts_of(each.value) if with_shape)
    return nodes | {f"length {at}": it for at, it in enumerate(lengths) if isinstance(it, Node)}


def _holds(ctx: Context, test: ast.expr, arguments: Mapping[str, Argument]) -> bool:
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
        node, expected = default_of(value), _literal(test.comparators[0])
        # `std(0)` names an axis, and `std(False)` does not, though `0 == False`.
        is_axis = subject == "dim" and not isinstance(node.value, bool)
        return node.op is Op.CONSTANT and node.value == expected and not is_axis
    if isinstance(test, ast.Call):
        return not _is_axis(ctx, value)
    return not value.is_none


def _is_axis(ctx: Context, node: Node) -> bool:
    """Tell `torch.max(x, dim)` from `torch.max(x, other)`."""
    is_literal = default_of(node).op is Op.CONSTANT
    return (
        is_literal
        or node.kind is Kind.NUMBER
        or bool(contracts.AXES.search(node.label or node.name or ""))
    )


def _is_true(option: Argument | None) -> bool:
    return option is not None and isinstance(option.value, Node) and option.value.value is True
