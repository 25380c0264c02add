"""Summarises what changes a variable: an assignment, or a write into the thing that it holds."""

from __future__ import annotations

import ast
from collections.abc import Container

from gradlint.frameworks import contracts
from gradlint.outline.definitions import FunctionSyntax
from gradlint.outline.syntax import dotted_name, last_name, statements, targets
from gradlint.summary.expressions import Expressions, key_of
from gradlint.summary.terms import NOTHING, Form


class Writes(Expressions):
    def __init__(self, imported: Container[str]) -> None:
        super().__init__(imported)
        self._class = NOTHING
        """Set while the body of a class is read."""
        self._changed_from: dict[int, int] = {}
        """For a container that something was put into, what it was at first."""

    def _bind(self, name: str, value: int) -> None:
        self.now[name] = value
        if self._class:
            self.add(Form.STORE, (value, self._class), None, name)
        else:
            scope = (name in self.scope.foreign and self.holder(name)) or self.scope
            scope.assigned.setdefault(name, []).append(value)

    def assign(self, target: ast.expr, value: int) -> None:
        if isinstance(target, ast.Name):
            self._bind(target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            is_exact = ast.Starred not in map(type, target.elts)
            form, inputs, _, keys, *_ = self.terms[value]
            is_paired = form is Form.PACK and [*keys] == [*range(len(target.elts))]
            for at, each in enumerate(target.elts):
                key = at if is_exact else None
                self.assign(
                    each, inputs[at] if is_paired else self.add(Form.ITEM, (value,), None, key)
                )
        elif isinstance(target, ast.Starred):
            self.assign(target.value, self.pack([value]))
        elif isinstance(target, ast.Subscript):
            self.value(target.slice)
            self._change(target.value, self.pack([value], None, [key_of(target.slice)]))
        elif getattr(target, "attr", "") == "__dict__" or dotted_name(target) == "vars":
            self.add(Form.ESCAPE, (value,), target)  # as an attribute of any name
        elif isinstance(target, ast.Call) and last_name(target) in contracts.GIVE_A_PART:
            if isinstance(target.func, ast.Attribute):  # `terms.setdefault(name, []).append(x)`
                self._change(target.func.value, self.pack([value]))
        elif isinstance(target, ast.Attribute) and target.attr == "requires_grad":
            self.watch(target.value)
        elif isinstance(target, ast.Attribute) and target.attr not in contracts.WITHOUT_GRADIENT:
            self.add(Form.STORE, (value, self.value(target.value)), None, target.attr)

    def _change(self, place: ast.expr, added: int, *, is_shared: bool = True) -> None:
        """Put a value into the container or the tensor that an expression names."""
        if not isinstance(place, ast.Name):
            self.assign(place, added)
            return
        old = self.read(place.id)
        form, inputs, label, *_ = self.terms[self._changed_from.get(old, old)]
        if form is Form.VARIABLE and (scope := self.holder(place.id)):
            scope.assigned[place.id].append(added)
            return
        if form is Form.ATTRIBUTE and is_shared:  # `state = self.state`, then `state[0] = x`
            self.add(Form.STORE, (added, inputs[0]), None, label)
        elif form in (Form.PARAMETER, Form.ITEM) and is_shared:
            self.add(Form.ESCAPE, (added,), place)
        first, new = self._changed_from.get(old, old), self.either([old, added])
        aliases = [it for it, held in self.now.items() if held == old] if form is Form.PACK else []
        for name in dict.fromkeys((place.id, *aliases)):
            self._bind(name, new)
        self._changed_from[new] = first

    def watch(self, place: ast.expr) -> None:
        self._change(place, self.add(Form.WATCHED, (), None), is_shared=False)

    def watch_elements(self, loop: ast.For) -> None:
        """`for it in (a, b): it.requires_grad_()` gives `a` and `b` a gradient."""
        name = getattr(loop.target, "id", "_")
        if any(_marked_by(each) == name for each in loop.body):
            source = loop.iter
            if isinstance(source, ast.Call) and last_name(source) == "values":
                source = getattr(source.func, "value", source)
            for each in getattr(source, "elts", [source]):
                self.watch(each)

    def for_effect(self, syntax: ast.expr) -> int:
        """Read an expression that stands alone. Only there is `a.update(b)` taken to change `a`."""
        result = self.value(syntax)
        if isinstance(syntax, ast.Call) and self.terms[result].form is Form.CALL:
            self._write_by(syntax, result)
        return result

    def _write_by(self, call: ast.Call, result: int) -> None:
        name, (callee, *given) = last_name(call), self.terms[result].inputs
        owner = call.func.value if isinstance(call.func, ast.Attribute) else None
        if name in ("setattr", "__setattr__") and call.args[2:]:
            self._store(call.args[1], given[2], given[0])
        elif owner and name in contracts.ATTRIBUTE_SETTERS and call.args and given[1:]:
            value = NOTHING if name == contracts.BUFFER_SETTER else given[1]
            self._store(call.args[0], value, self.terms[callee].inputs[0])
        elif owner and name in contracts.CONTAINER_METHODS:
            added = self.either(given)
            self._change(owner, added if name == "update" else self.pack([added]))
        elif name == contracts.WATCH and call.args:
            for each in getattr(call.args[0], "elts", call.args[:1]):
                self.watch(each)
        elif owner and name.endswith("_") and not name.endswith("__"):  # `x.add_(y)`
            self._change(owner, result)

    def _store(self, name: ast.expr, value: int, owner: int) -> None:
        label = key_of(name)
        self.add(Form.STORE if label else Form.ESCAPE, (value, owner), name, label)


def changed_by(function: FunctionSyntax, outer: Container[str]) -> list[str]:
    """Return the variables around a function that it may assign to, or put something into."""
    names: list[str] = []
    body = function.body if isinstance(function.body, list) else [ast.Expr(function.body)]
    for each in statements(body):
        if isinstance(each, ast.Nonlocal | ast.Global):
            names += each.names
        elif isinstance(each, ast.Expr) and last_name(each.value) in contracts.CONTAINER_METHODS:
            names.append(dotted_name(each.value).rpartition(".")[0])
        names += [dotted_name(it) for it in targets(each) if isinstance(it, ast.Subscript)]
    return [each for each in dict.fromkeys(names) if each in outer]


def _marked_by(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Assign(targets=[ast.Attribute(value=ast.Name(id=name), attr="requires_grad")]):
            return name
        case ast.Expr(ast.Call(ast.Attribute(value=ast.Name(id=name), attr=contracts.MARK))):
            return name
    return None
