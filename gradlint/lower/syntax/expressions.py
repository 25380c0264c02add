"""Lowers expressions."""

import ast
from collections.abc import Callable
from functools import reduce
from typing import Any

from gradlint.frameworks.arrays import NAMESPACE, NAMESPACE_GETTERS
from gradlint.ir.decisions import decide
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.lower.calls import dispatch, methods, special_forms
from gradlint.lower.context import Context
from gradlint.lower.declared import assumed
from gradlint.lower.merging import choose, element, merge, samples, shallow
from gradlint.lower.objects import attributes
from gradlint.lower.operands import (
    OPERATORS,
    as_node,
    escape,
    evaluate_index,
    hint,
    operate,
    selects_all,
)
from gradlint.lower.syntax import assignments
from gradlint.lower.values import Argument, Call, Entries, External, Function, Items, Value
from gradlint.ops import TRUTHS, UNKNOWNS, Op
from gradlint.outline.definitions import FunctionSyntax
from gradlint.outline.syntax import FORMATTED_STRINGS, dotted_name, last_name

_LONGEST_EXACT_LIST = 64
_OTHER_OPERATORS = {ast.BitAnd: Op.AND, ast.BitOr: Op.OR, ast.BitXor: Op.TEST, ast.Mod: Op.SMOOTH}
_BINARY = OPERATORS | _OTHER_OPERATORS
_COMPARISONS: dict[type[ast.AST], Op] = {
    ast.Lt: Op.LT,
    ast.LtE: Op.LE,
    ast.Gt: Op.GT,
    ast.GtE: Op.GE,
    ast.Eq: Op.EQ,
    ast.NotEq: Op.NE,
}
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def evaluate(ctx: Context, expression: ast.expr) -> Value:
    if type(expression) is ast.Name:  # half of all expressions
        return assumed(ctx, ctx.shared.names.lookup(ctx, expression.id, expression), expression)
    return _EVALUATORS.get(type(expression), _other)(ctx, expression)


def evaluate_node(ctx: Context, expression: ast.expr) -> Node:
    value = evaluate(ctx, expression)
    return value if isinstance(value, Node) else as_node(ctx, value, expression)


def operand(ctx: Context, expression: ast.expr) -> Argument:
    return Argument(evaluate(ctx, expression), expression)


def _constant(ctx: Context, expression: ast.Constant) -> Value:
    value: Any = expression.value
    return ctx.constant("..." if value is Ellipsis else value, expression)


def _owner(ctx: Context, expression: ast.Attribute) -> Value:
    owner = evaluate(ctx, expression.value)
    if ctx.shared.names.aliases and isinstance(owner, Node) and owner.op in UNKNOWNS:
        framework = ctx.shared.names.aliases.get(dotted_name(expression.value))
        return External(framework) if framework else owner
    return owner


def _attribute(ctx: Context, expression: ast.Attribute) -> Value:
    value = attributes.attribute(ctx, _owner(ctx, expression), expression.attr, expression)
    return assumed(ctx, value, expression)


def _call(ctx: Context, expression: ast.Call) -> Value:
    function = expression.func
    if last_name(function) in NAMESPACE_GETTERS:
        return External(NAMESPACE)
    if isinstance(function, ast.Attribute):
        receiver = Argument(_owner(ctx, function), function.value)
        result = methods.call_method(ctx, receiver, function.attr, _arguments(ctx, expression))
    else:
        callee, call = evaluate(ctx, function), _arguments(ctx, expression)
        start = len(ctx.graph.nodes)
        result = dispatch.invoke(ctx, callee, call)
        if isinstance(function, ast.Name) and function.id in ctx.frame.arguments:
            for node in ctx.graph.nodes[start:]:
                node.chosen_for = ctx.frame
    return result


def _arguments(ctx: Context, expression: ast.Call) -> Call:
    positional: list[Argument] = []
    keywords: dict[str, Argument] = {}
    unknown: list[Value] = []
    for argument in expression.args:
        if type(argument) is ast.Starred:
            value = evaluate(ctx, argument.value)
            if not unknown and isinstance(value, Items) and value.exact:
                positional.extend(map(Argument, value.values))
            else:
                unknown.append(value)
        elif unknown:
            unknown.append(evaluate(ctx, argument))
        else:
            positional.append(operand(ctx, argument))
    for keyword in expression.keywords:
        value = evaluate(ctx, keyword.value)
        if keyword.arg is not None:
            keywords[keyword.arg] = Argument(value, keyword.value)
        elif isinstance(value, Entries):
            keywords.update({name: Argument(each) for name, each in value.values.items()})
        else:
            unknown.append(value)
    for value in unknown:
        escape(ctx, value, expression)
    return Call(expression, tuple(positional), keywords, bool(unknown))


def _binary(ctx: Context, expression: ast.BinOp) -> Value:
    left, right = operand(ctx, expression.left), operand(ctx, expression.right)
    return arithmetic(ctx, expression.op, left, right, expression)


def arithmetic(
    ctx: Context, operator: ast.operator, left: Argument, right: Argument, syntax: Syntax
) -> Value:
    if isinstance(left.value, Items) and isinstance(right.value, Items):
        return samples(ctx, [*left.value.values, *right.value.values], syntax)
    if isinstance(left.value, Items) or isinstance(right.value, Items):
        return operate(ctx, Op.CALL, [left, right], syntax)
    if isinstance(operator, ast.MatMult):
        return special_forms.dot(ctx, syntax, left, right)
    return operate(ctx, _BINARY.get(type(operator), Op.ROUND), [left, right], syntax)


def _unary(ctx: Context, expression: ast.UnaryOp) -> Value:
    node = evaluate_node(ctx, expression.operand)
    if isinstance(expression.op, ast.UAdd):
        return node
    op = Op.NEG if isinstance(expression.op, ast.USub) else Op.NOT
    is_literal = isinstance(expression.operand, ast.Constant)
    if op is Op.NEG and is_literal and isinstance(node.value, (int, float)):
        return ctx.constant(-node.value, expression)
    return operate(ctx, op, [Argument(node, expression.operand)], expression)


def _boolean(ctx: Context, expression: ast.BoolOp) -> Value:
    is_or = isinstance(expression.op, ast.Or)
    result = evaluate(ctx, expression.values[0])
    for part in expression.values[1:]:
        left = as_node(ctx, result, expression)
        decision = decide(left)
        if decision is is_or:
            break
        if decision is not None:
            result = evaluate(ctx, part)
            continue
        goes_on = ctx.given(left, not is_or)
        right = evaluate_node(goes_on, part)
        if is_or and left.op not in TRUTHS and right.op not in TRUTHS:  # `eps or 1e-6`
            stops = ctx.given(left, is_or)
            result = merge(ctx, [(left, stops.branch), (right, goes_on.branch)], expression)
        else:
            result = ctx.emit(Op.OR if is_or else Op.AND, (left, right), expression)
    return result


def _compare(ctx: Context, expression: ast.Compare) -> Value:
    operands = [operand(ctx, each) for each in (expression.left, *expression.comparators)]
    links = zip(expression.ops, operands, operands[1:], strict=False)
    tests = [_comparison(ctx, *link, expression) for link in links]
    return reduce(lambda left, right: ctx.emit(Op.AND, (left, right), expression), tests)


def _comparison(
    ctx: Context, operator: ast.cmpop, left: Argument, right: Argument, syntax: Syntax
) -> Node:
    other = right.value
    if isinstance(other, Node) and other.is_none and type(operator) in (ast.Eq, ast.NotEq):
        operator = ast.Is() if isinstance(operator, ast.Eq) else ast.IsNot()
    if type(operator) in _COMPARISONS:
        return operate(ctx, _COMPARISONS[type(operator)], [left, right], syntax)
    if isinstance(operator, (ast.Is, ast.IsNot)) and isinstance(other, Node):
        if not other.is_none:
            op = Op.EQ if other.op is Op.CONSTANT else Op.TEST
            test = operate(ctx, op, [left, right], syntax)
        elif isinstance(left.value, (Node, External, Items)):
            test = operate(ctx, Op.IS_NONE, [left], syntax)
        else:
            test = ctx.constant(False, syntax)
    elif isinstance(right.syntax, (ast.Tuple, ast.List)) and isinstance(other, Items):
        options = [operate(ctx, Op.EQ, [left, Argument(each)], syntax) for each in other.values]
        test = ctx.emit(Op.OR if options else Op.TEST, tuple(options), syntax)
    elif isinstance(other, Node) and isinstance(left.value, Node):
        test = ctx.emit(Op.CONTAINS, (other, left.value), syntax)
    else:
        test = ctx.emit(Op.TEST, (), syntax)
    negated = isinstance(operator, (ast.IsNot, ast.NotIn))
    return ctx.emit(Op.NOT, (test,), syntax) if negated else test


def _conditional(ctx: Context, expression: ast.IfExp) -> Value:
    def side(inner: Context, holds: bool) -> Value:
        return evaluate(inner, expression.body if holds else expression.orelse)

    return choose(ctx, evaluate_node(ctx, expression.test), side, expression)


def _subscript(ctx: Context, expression: ast.Subscript) -> Value:
    owner = evaluate(ctx, expression.value)
    index = evaluate_index(ctx, expression.slice)
    key = index.value
    if isinstance(owner, Items) and owner.values:
        if isinstance(expression.slice, ast.Slice):
            return Items(owner.values, exact=False)
        if owner.exact and isinstance(key, int) and -len(owner.values) <= key < len(owner.values):
            return owner.values[key]
        return element(ctx, owner, expression)
    if isinstance(owner, Entries) and isinstance(key, str) and key in owner.values:
        return owner.values[key]
    operands = [Argument(owner, expression.value)]
    if isinstance(key, str) and key != "...":
        node = operate(ctx, Op.ATTRIBUTE, operands, expression)
        node.label = key
        return node
    if selects_all(index):
        node = operate(ctx, Op.RESHAPE, operands, expression)
    else:
        node = operate(ctx, Op.INDEX, [*operands, Argument(index, expression.slice)], expression)
    if isinstance(expression.slice, ast.Tuple):
        hint(ctx, node.inputs[0], Kind.ARRAY_LIKE)
    return node


def _slice(ctx: Context, span: ast.Slice) -> Value:
    bounds = (span.lower, span.upper, span.step)
    if not any(bounds):
        return ctx.constant("...", span)
    parts = [evaluate_node(ctx, each) if each else ctx.constant(None, span) for each in bounds]
    return ctx.emit(Op.SIZE, tuple(parts), span)


def _sequence(ctx: Context, expression: ast.Tuple | ast.List | ast.Set) -> Value:
    values: list[Value] = []
    for part in expression.elts:
        if isinstance(part, ast.Starred):
            values.append(element(ctx, evaluate(ctx, part.value), part))
        else:
            values.append(shallow(ctx, evaluate(ctx, part), part))
    exact = ast.Starred not in map(type, expression.elts)
    if exact and len(values) <= _LONGEST_EXACT_LIST:
        return Items(tuple(values))
    return samples(ctx, values, expression)


def _dictionary(ctx: Context, expression: ast.Dict) -> Value:
    values = [shallow(ctx, evaluate(ctx, each), each) for each in expression.values]
    keys = [getattr(key, "value", None) for key in expression.keys]
    entries = {key: each for key, each in zip(keys, values, strict=True) if isinstance(key, str)}
    if len(entries) == len(values):
        return Entries(entries)
    return operate(ctx, Op.CALL, [Argument(Items(tuple(values)))], expression)


def _comprehension(ctx: Context, expression: Comprehension) -> Value:
    inner = ctx._replace(scope=ctx.shared.heap.new_scope(ctx.scope))
    for clause in expression.generators:
        each = element(inner, evaluate(inner, clause.iter), clause.iter)
        assignments.store(inner, clause.target, Argument(each), expression)
        for test in clause.ifs:
            inner = inner.given(evaluate_node(inner, test), True)
    if isinstance(expression, ast.DictComp):
        return operate(ctx, Op.CALL, [Argument(evaluate(inner, expression.value))], expression)
    return Items((evaluate(inner, expression.elt),), exact=False)


def define(ctx: Context, syntax: FunctionSyntax) -> Function:
    module = ctx.frame.module
    function = Function(module.function(syntax, ctx.frame.function), module, ctx.scope)
    if ctx.scope is not None:
        ctx.shared.heap.release_later(ctx.scope)  # it may come to hold the function
    # A public callee is lowered on its own too, and its closures with it.
    if module is ctx.shared.checked and all(
        frame.caller is None or (frame.function and frame.function.is_private)
        for frame in ctx.frame.stack()
    ):
        ctx.defer(function)
    return function


def _named(ctx: Context, expression: ast.NamedExpr) -> Value:
    value = operand(ctx, expression.value)
    assignments.store(ctx, expression.target, value, expression)
    return value.value


def _other(ctx: Context, expression: ast.expr) -> Value:
    """Lower `yield`, `await` and the like, whose operands go out of sight."""
    for child in ast.iter_child_nodes(expression):
        if isinstance(child, ast.expr):
            escape(ctx, evaluate(ctx, child), expression)
    return ctx.unknown(None, expression)


_EVALUATORS: dict[type[ast.expr], Callable[[Context, Any], Value]] = {
    ast.Constant: _constant,
    ast.Attribute: _attribute,
    ast.Call: _call,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: _boolean,
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.Subscript: _subscript,
    ast.Slice: _slice,
    **dict.fromkeys([ast.Tuple, ast.List, ast.Set], _sequence),
    ast.Dict: _dictionary,
    **dict.fromkeys([ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp], _comprehension),
    ast.Lambda: define,
    ast.NamedExpr: _named,
    **dict.fromkeys(FORMATTED_STRINGS, lambda ctx, text: ctx.emit(Op.SIZE, (), text)),
}
