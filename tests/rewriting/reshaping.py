"""Says what a function computes in another shape: with temporaries, helpers, a list, a loop."""

import ast
import copy
import itertools
from textwrap import indent

_COMPUTED = (ast.Call, ast.BinOp)
_LAZY = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.GeneratorExp, ast.DictComp)


class Replace(ast.NodeTransformer):
    """Replaces each node, from the leaves up, by what a function gives for it, if anything."""

    def __init__(self, replacement, skipped=()):
        self._replacement, self._skipped = replacement, skipped

    def visit(self, node):
        if isinstance(node, self._skipped):
            return node
        node = self.generic_visit(node)
        return self._replacement(node) or node


def expression(text):
    return ast.parse(text, mode="eval").body


def _reads(tree):
    return [
        it.id
        for it in ast.walk(tree)
        if isinstance(getattr(it, "ctx", None), ast.Load) and isinstance(it, ast.Name)
    ]


def _variables(function):
    written = (it for it in ast.walk(function) if isinstance(it, ast.Name))
    names = [it.arg for it in ast.walk(function) if isinstance(it, ast.arg)]
    return [*dict.fromkeys(names + [it.id for it in written if isinstance(it.ctx, ast.Store)])]


def temporaries(function):
    body, numbers, own = [], itertools.count(), set(_variables(function))

    def stored(node):
        if isinstance(node, _COMPUTED) and not own.isdisjoint(_reads(node)):
            own.add(name := f"t{next(numbers)}")
            body.append(ast.parse(f"{name} = {ast.unparse(node)}").body[0])
            return expression(name)
        return None

    for statement in function.body:
        if isinstance(statement, ast.Assign | ast.Return):
            statement.value = Replace(stored, _LAZY).visit(statement.value)
        body.append(statement)
    function.body = body
    return ast.unparse(function)


def one_expression(function):
    """Return None unless the body only gives names to values, and returns one."""
    *steps, result = function.body
    values = {}

    def substituted(tree):
        known = Replace(lambda it: copy.deepcopy(values.get(getattr(it, "id", None))))
        return known.visit(tree)

    for step in steps:
        if not isinstance(step, ast.Assign) or not isinstance(step.targets[0], ast.Name):
            return None
        values[step.targets[0].id] = substituted(step.value)
    function.body = [substituted(result)]
    return ast.unparse(function) if steps and "rand" not in ast.unparse(function) else None


def meaningless_names(function):
    names = {name: f"v{at}" for at, name in enumerate(_variables(function))}
    for node in ast.walk(function):
        for field in ("id", "arg") if not isinstance(node, ast.keyword) else ():
            if getattr(node, field, None) in names:
                setattr(node, field, names[getattr(node, field)])
    function.name = "g"
    return ast.unparse(function)


# In these, {part} is a piece of the result, and {rest} is the result with {hole} in its place.
_CUTS = {
    "a helper for the operand": (
        "piece_of({reads})",
        "def piece_of({reads}):\n    return {part}\n{head}\n{steps}    return {rest}",
    ),
    "a helper for the operation": (
        "piece",
        "def outer(piece, {all}):\n    return {rest}\n"
        "{head}\n{steps}    return outer({part}, {all})",
    ),
    "a closure": (
        "piece_of()",
        "{head}\n{steps}    def piece_of():\n        return {part}\n    return {rest}",
    ),
    "a list": ("parts[0]", "{head}\n{steps}    parts = [{part}]\n    return {rest}"),
    "a loop": (
        "piece",
        "{head}\n{steps}    results = []\n    for piece in [{part}]:\n"
        "        results.append({rest})\n    return results[0]",
    ),
    "an attribute": (
        "self.piece",
        "class Block:\n    def __call__(self, {signature}):\n{deep_steps}"
        "        self.piece = {part}\n        return {rest}",
    ),
    "a stored module": (
        "self.piece_of({reads})",
        "class Inner:\n    def __call__(self, {reads}):\n        return {part}\n"
        "class Block:\n    def __init__(self):\n        self.piece_of = Inner()\n"
        "    def __call__(self, {signature}):\n{deep_steps}        return {rest}",
    ),
}


def _cut(hole, template):
    def rewrite(function):
        *steps, result = function.body
        own = _variables(function)
        parts = (
            it
            for it in ast.walk(result.value)
            if isinstance(it, _COMPUTED) and it is not result.value and {*_reads(it)} & {*own}
        )
        is_lazy = any(isinstance(it, _LAZY) for it in ast.walk(result))
        part = None if is_lazy else next(parts, None)
        if part is None:
            return None
        reads = ", ".join(each for each in own if each in _reads(part))
        filled = expression(hole.format(reads=reads))
        rest = Replace(lambda it: filled if it is part else None).visit(result.value)
        text = indent("".join(f"{ast.unparse(each)}\n" for each in steps), "    ")
        return template.format(
            head=f"def {function.name}({ast.unparse(function.args)}):",
            signature=ast.unparse(function.args),
            steps=text,
            deep_steps=indent(text, "    "),
            part=ast.unparse(part),
            rest=ast.unparse(rest),
            reads=reads,
            all=", ".join(each for each in own if each in _reads(rest)),
        )

    return rewrite


SHAPES = {
    "temporaries": temporaries,
    "one expression": one_expression,
    "meaningless names": meaningless_names,
    **{name: _cut(*each) for name, each in _CUTS.items()},
}
