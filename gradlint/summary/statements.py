"""Summarises statements and definitions, and so a whole file."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from gradlint.frameworks import contracts
from gradlint.outline.custom_gradients import has_custom_gradient
from gradlint.outline.definitions import FunctionOutline, FunctionSyntax
from gradlint.outline.module import Module, Parent
from gradlint.outline.syntax import (
    bindings,
    dotted_name,
    imported_name,
    last_name,
)
from gradlint.summary.expressions import Scope, is_evaluation
from gradlint.summary.terms import NOTHING, Form, Function, Summary
from gradlint.summary.writes import Writes, changed_by

Variables = dict[str, int]
_PLAIN_TYPES = {"int", "float", "bool", "str"}
_OF_PLAIN_TYPES = {"optional", "union", "list", "tuple", "sequence", "none", "ellipsis"}


def summarise(module: Module) -> Summary:
    return _Statements(module).summary()


class _Statements(Writes):
    """Each statement's method returns True if the next statement cannot be reached from it."""

    def __init__(self, module: Module) -> None:
        super().__init__(module.origins)
        self._module = module
        self._parent: Parent = None
        self._waiting: list[tuple[FunctionOutline, int, Scope, int, dict[ast.arg, list[int]]]] = []
        self._at_loop_exits: list[Variables] = []
        self._star_imports: list[int] = []
        self._exports: list[str] = []

    def summary(self) -> Summary:
        top, self.is_off = self.scope, self._module.declarations.is_untrained(0)
        self._block(self._module.tree.body)
        # A body comes after the code around it, whose later variables it can see too.
        functions = {each[1]: self._body(*each) for each in self._waiting}
        self.scope = top
        for name in top.assigned:
            self.variable(top, name)
        results = defaultdict(list)
        for index, term in enumerate(self.terms):
            if term.form is Form.RETURN:
                results[term.scope].append(index)
        functions = {at: each._replace(results=results[at]) for at, each in functions.items()}
        listed = (it for each in self._module.bindings.get("__all__", ()) for it in ast.walk(each))
        self._exports += [str(each.value) for each in listed if isinstance(each, ast.Constant)]
        return Summary(self.terms, functions, self._star_imports, self._exports)

    def define(self, syntax: FunctionSyntax) -> int:
        outline = self._module.function(syntax, self._parent)
        given = {
            parameter: [self._default(default), self._annotation(parameter.annotation)]
            for parameter, default in outline.parameters
        }
        for decorator in outline.decorators:
            self.value(decorator)
        for name in changed_by(syntax, self.now) if not self._class else ():
            self.now[name] = self.either(
                [self.now[name], self.variable(self.holder(name) or self.scope, name)]
            )
        function = self.add(Form.FUNCTION, (), syntax, outline.name)
        self._waiting.append((outline, function, self.scope, self._class, given))
        return function

    def _default(self, syntax: ast.expr | None) -> int:
        """A default such as `0.5` or `(3, 3)` shows that a parameter is a setting."""
        value = self.value(syntax)
        is_plain = not any(self.terms[value].inputs) and (
            not value or self.terms[value].form is Form.PACK
        )
        is_setting = is_plain and syntax is not None and getattr(syntax, "value", ...) is not None
        return self.add(Form.LITERAL, (), None) if is_setting else value

    def _annotation(self, syntax: ast.expr | None) -> int:
        return self.value(syntax) if isinstance(syntax, ast.Name | ast.Attribute) else NOTHING

    def _body(
        self,
        outline: FunctionOutline,
        function: int,
        around: Scope,
        owner: int,
        given: dict[ast.arg, list[int]],
    ) -> Function:
        syntax, is_custom = outline.syntax, has_custom_gradient(self._module, outline)
        self.scope, self.now, self._parent = Scope(function, around), {}, outline
        self.is_off = is_custom or self._module.declarations.is_untrained(syntax.lineno)
        for decorator in outline.decorators:
            self._switch(decorator)
        if owner:
            self._bind("__class__", owner)
        signature, parameters = syntax.args, []
        starred = [
            (mark, it) for mark, it in (("*", signature.vararg), ("**", signature.kwarg)) if it
        ]
        for mark, each in [*(("", it) for it in given), *starred]:
            parameters.append(self.add(Form.PARAMETER, given.get(each, ()), each, mark + each.arg))
            self._bind(each.arg, NOTHING if _is_plain_type(each.annotation) else parameters[-1])
        if isinstance(syntax, ast.Lambda):
            self.add(Form.RETURN, (self.for_effect(syntax.body),), None)
        else:
            self._block(syntax.body)
        positional = len(signature.posonlyargs) + len(signature.args)
        decorators = [_decorator_name(each) for each in outline.decorators]
        return Function(
            parameters, positional, (), decorators, owner, is_custom or _is_stub(syntax)
        )

    def _switch(self, manager: ast.expr) -> None:
        """Enter the like of `no_grad()` and `set_grad_enabled(False)`."""
        mode = contracts.GRADIENT_MODES.get(last_name(manager))
        if mode is not None:
            arguments = manager.args if isinstance(manager, ast.Call) else []
            stated = getattr(arguments[0], "value", None) if arguments else True
            self.is_off = stated != mode if isinstance(stated, bool) else self.is_off

    def _block(self, block: Sequence[ast.stmt]) -> bool:
        was_off = self.is_off
        has_left = any(_READERS.get(type(each), _Statements._other)(self, each) for each in block)
        self.is_off = was_off
        return has_left

    def _other(self, statement: ast.stmt) -> bool:
        self._parts(statement)
        return isinstance(statement, ast.Raise)

    def _assignment(self, statement: ast.Assign) -> None:
        is_none = getattr(statement.value, "value", ...) is None
        value = self.add(Form.LITERAL, (), None) if is_none else self.value(statement.value)
        for target in statement.targets:
            self.assign(target, value)
            if (
                isinstance(target, ast.Subscript)
                and (name := getattr(target.value, "id", "")) in self.now
            ):
                old = self.now[name]
                self._bind(name, new := self.add(Form.EITHER, (old,), statement))  # `x[m] = 0`
                self._changed_from[new] = self._changed_from.get(old, old)

    def _annotated(self, statement: ast.AnnAssign) -> None:
        value = self.value(statement.value)
        # A dataclass's caller may give another value.
        if self._class and not _is_plain_type(statement.annotation):
            field = self.add(Form.FIELD, (self._annotation(statement.annotation),), None)
            value = self.either([value, field])
        if statement.value or self._class:
            self.assign(statement.target, value)

    def _augmented(self, statement: ast.AugAssign) -> None:
        operands = self.value(statement.target), self.value(statement.value)
        self.assign(statement.target, self.arithmetic(statement, *operands))

    def _expression(self, statement: ast.Expr) -> None:
        self.for_effect(statement.value)

    def _return(self, statement: ast.Return) -> bool:
        self.add(Form.RETURN, (self.value(statement.value),), None)
        return True

    def _join(self, ends: Sequence[Variables]) -> bool:
        if ends:
            changed = {name for end in ends[1:] for name, _ in end.items() - ends[0].items()}
            merged = {name: self.either(it.get(name, 0) for it in ends) for name in sorted(changed)}
            self.now = ends[0] | merged
            for name, new in merged.items():
                old = ends[0].get(name, NOTHING)
                self._changed_from.setdefault(new, self._changed_from.get(old, old))
        return not ends

    def _branches(self, blocks: Sequence[Sequence[ast.stmt]], test: ast.expr | None = None) -> bool:
        start, was_off, ends, are_off = self.now, self.is_off, [], []
        for position, block in enumerate(blocks):
            self.now = dict(start)
            self.is_off = was_off or (test is not None and is_evaluation(test, not position))
            if not self._block(block):
                ends.append(self.now)
                are_off.append(self.is_off)
        self.is_off = all(are_off)  # as after `if self.training: return x`
        return self._join(ends)

    def _if(self, statement: ast.If) -> bool:
        self.value(statement.test)
        return self._branches([statement.body, statement.orelse], statement.test)

    def _try(self, statement: ast.Try) -> bool:
        handlers = (each.body for each in statement.handlers)
        has_left = self._branches([statement.body + statement.orelse, *handlers])
        return self._block(statement.finalbody) or has_left

    def _match(self, statement: ast.Match) -> bool:
        subject = self.value(statement.subject)
        for pattern in (it for case in statement.cases for it in ast.walk(case.pattern)):
            if name := getattr(pattern, "name", None):
                self._bind(name, self.either([subject, self.add(Form.ITEM, (subject,), None)]))
        return self._branches([*(case.body for case in statement.cases), []])

    def _with(self, statement: ast.With) -> bool:
        was_off = self.is_off
        for item in statement.items:
            manager = self.value(item.context_expr)
            self._switch(item.context_expr)
            if item.optional_vars:
                self.assign(item.optional_vars, manager)
        has_left = self._block(statement.body)
        self.is_off = was_off
        return has_left

    def _loop(self, loop: ast.For | ast.While) -> None:
        """What the body assigns may come round to its start."""
        iterable = None if isinstance(loop, ast.While) else self.value(loop.iter)
        carried = {name: [self.now.get(name, NOTHING)] for name in bindings(loop.body)}
        self.now |= {name: self.add(Form.EITHER, it, None) for name, it in carried.items()}
        outer, self._at_loop_exits = self._at_loop_exits, [dict(self.now)]
        if isinstance(loop, ast.While):
            self.value(loop.test)
        else:
            self.assign(loop.target, self.add(Form.ITEM, (iterable or NOTHING,), None))
        self._block(loop.body)
        self._join([self.now, *self._at_loop_exits])
        self._at_loop_exits = outer
        for name, values in carried.items():
            values.append(self.now.get(name, NOTHING))
        if isinstance(loop, ast.For):
            self.watch_elements(loop)
        self._block(loop.orelse)

    def _leave_loop(self, statement: ast.Break | ast.Continue) -> bool:
        self._at_loop_exits.append(self.now)
        return True

    def _import(self, statement: ast.Import | ast.ImportFrom) -> None:
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                path = alias.name if alias.asname else imported_name(alias)
                self._bind(imported_name(alias), self.add(Form.MODULE, (), statement, path))
                continue
            path = "." * statement.level + (statement.module or "")
            module = self.add(Form.MODULE, (), statement, path)
            if alias.name == "*":
                self._star_imports.append(module)
            else:
                member = self.add(Form.ATTRIBUTE, (module,), statement, alias.name)
                self._bind(imported_name(alias), member)

    def _class_body(self, statement: ast.ClassDef) -> None:
        bases = [
            self.value(it.value if isinstance(it, ast.Subscript) else it) for it in statement.bases
        ]
        class_ = self.add(Form.CLASS, bases, statement, statement.name)
        outer = self.now, self._class, self._parent
        self.now, self._class = dict(self.now), class_
        self._parent = self._module.class_(statement, self._parent)
        self._block(statement.body)
        self.now, self._class, self._parent = outer
        if any(contracts.REGISTRIES.search(dotted_name(it)) for it in statement.decorator_list):
            self._exports.append(f"@{statement.name}")
        self._bind(statement.name, class_)


def _is_stub(function: FunctionSyntax) -> bool:
    body = function.body if isinstance(function.body, list) else [function]
    return all(
        isinstance(it, ast.Raise | ast.Pass)
        or (isinstance(it, ast.Expr) and isinstance(it.value, ast.Constant))
        for it in body
    )


def _is_plain_type(annotation: ast.expr | None) -> bool:
    """Whether it allows only numbers and texts, as `tuple[int, ...] | None` does."""
    if annotation is None or isinstance(annotation, ast.Attribute):
        return False
    parts = (it for it in ast.walk(annotation) if isinstance(it, ast.Name | ast.Constant))
    words = {str(it.id if isinstance(it, ast.Name) else it.value).lower() for it in parts}
    return bool(words & _PLAIN_TYPES) and words <= _PLAIN_TYPES | _OF_PLAIN_TYPES


def _decorator_name(decorator: ast.expr) -> str:
    """Return `jax.grad` for `partial(jax.grad, argnums=1)` too."""
    if isinstance(decorator, ast.Call) and last_name(decorator) == "partial" and decorator.args:
        return dotted_name(decorator.args[0])
    return dotted_name(decorator)


_READERS: dict[type, Callable[[_Statements, Any], bool | None]] = {
    ast.Assign: _Statements._assignment,
    ast.AnnAssign: _Statements._annotated,
    ast.AugAssign: _Statements._augmented,
    ast.Expr: _Statements._expression,
    ast.Return: _Statements._return,
    ast.If: _Statements._if,
    ast.Match: _Statements._match,
    ast.ClassDef: _Statements._class_body,
    **dict.fromkeys((ast.Try, ast.TryStar), _Statements._try),
    **dict.fromkeys((ast.With, ast.AsyncWith), _Statements._with),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.While), _Statements._loop),
    **dict.fromkeys((ast.Break, ast.Continue), _Statements._leave_loop),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _Statements._import),
    **dict.fromkeys(
        (ast.Global, ast.Nonlocal), lambda self, it: self.scope.foreign.update(it.names)
    ),
    **dict.fromkeys(
        (ast.FunctionDef, ast.AsyncFunctionDef),
        lambda self, it: self._bind(it.name, self.define(it)),
    ),
}
