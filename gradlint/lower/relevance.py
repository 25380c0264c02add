"""Tells from outlines alone which functions can matter, so that the rest are never lowered."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from gradlint.frameworks import contracts, differentiates, framework_of
from gradlint.lower.following import NUMERICAL, can_follow
from gradlint.lower.lowering import Lowering
from gradlint.lower.objects import classes
from gradlint.lower.values import Class, External, Function, Package, Value
from gradlint.ops import Op
from gradlint.outline.contents import Contents
from gradlint.outline.definitions import ClassOutline, FunctionOutline
from gradlint.outline.module import Module
from gradlint.outline.syntax import imported_name
from gradlint.outline.vocabulary import ANY_TENSOR, Vocabulary, vocabulary

_DEEPEST = 2
"""How many references are followed from a function."""
_FOUND_ALONE = {Op.PARAMETER, Op.OPTIMIZER, Op.DROP, Op.IS_NAN, Op.IS_FINITE, Op.DECOMPOSITION}


class _Code(NamedTuple):
    """The body of a function, or what gives a global or an attribute its value."""

    contents: Contents
    module: Module
    owner: ClassOutline | None


Referent = Value | _Code


class Relevance:
    """A function is a candidate if it holds one of some operations, or refers to one that does."""

    def __init__(self, lowering: Lowering, words: Vocabulary) -> None:
        self._lowering = lowering
        self._names = lowering.shared.names
        self._ctx = lowering.shared.new_graph(lowering.checked)
        self._vocabulary = words
        self._known: dict[tuple[object, int], bool] = {}
        self._globals: dict[tuple[Module, str], Referent | None] = {}

    def is_candidate(self, module: Module, function: FunctionOutline | None) -> bool:
        if not self._vocabulary.is_complete or "*" in module.bindings:
            return True
        if not self._holds_or_calls(module, function):
            return False
        # In a file that imports no framework, most arithmetic is not on tensors.
        if module.frameworks or self._names.aliases:
            return True
        contents = function.contents if function else module.top_level
        code = _Code(contents, module, function.owner if function else None)
        return self._tensors._reaches(code, _DEEPEST)

    @cached_property
    def _tensors(self) -> Relevance:
        return Relevance(self._lowering, ANY_TENSOR)

    def _holds_or_calls(self, module: Module, function: FunctionOutline | None) -> bool:
        if function is None:
            return self._reaches(_Code(module.top_level, module, None), _DEEPEST)
        if self._vocabulary.occurs_in_function(function, module):
            return True
        # What computes nothing itself gives a helper no evidence and no mask.
        passes_on = function.is_relay or vocabulary(NUMERICAL).occurs_in_function(function, module)
        code = _Code(function.contents, module, function.owner)
        return passes_on and function.name != "__init__" and self._risks._refers(code, _DEEPEST)

    @cached_property
    def _risks(self) -> Relevance:
        """What a rule finds in a helper by itself, such as a parameter, is no caller's concern."""
        return Relevance(self._lowering, vocabulary(self._vocabulary.operations - _FOUND_ALONE))

    def _function_reaches(self, function: FunctionOutline, module: Module, depth: int) -> bool:
        key = (function, depth)
        if key not in self._known:
            self._known[key] = self._vocabulary.occurs_in_function(function, module) or (
                (function.is_relay or function.is_private)
                and self._refers(_Code(function.contents, module, function.owner), depth)
            )
        return self._known[key]

    def _reaches(self, code: _Code, depth: int) -> bool:
        return self._vocabulary.occurs_in(code.contents, code.module) or self._refers(code, depth)

    def _refers(self, code: _Code, depth: int) -> bool:
        referents = self._referents(code) if depth > 0 else ()
        return any(self._value_reaches(each, code.contents, depth - 1) for each in referents)

    def _value_reaches(self, value: Referent, user: Contents, depth: int) -> bool:
        if isinstance(value, External):
            is_spelled = self._vocabulary.includes(value.path.rpartition(".")[2])
            if is_spelled and differentiates(framework_of(value.path)):
                return True
            value = self._names.follow(self._ctx, value)
        if isinstance(value, Function):
            followed = value.outline.name != "__init__" and can_follow(value)
            return followed and self._function_reaches(value.outline, value.module, depth)
        if isinstance(value, Class):
            lineage = classes.lineage(self._ctx, value)
            members = lineage[0].outline.members.keys() | contracts.FORWARD_METHODS
            names = sorted(members & (user.attributes | {"forward", "call", "__call__"}))
            methods = (classes.method(lineage, name) for name in names)
            return any(each and self._value_reaches(each, user, depth) for each in methods)
        if isinstance(value, _Code):
            contents = value.contents
            if depth:  # the user may call any method of the object that is assigned
                contents = replace(contents, attributes=contents.attributes | user.attributes)
            return self._reaches(_Code(contents, value.module, value.owner), depth)
        return False

    def _referents(self, code: _Code) -> Iterator[Referent]:
        contents, module, owner = code
        local = {
            imported_name(alias): self._names.imported(self._ctx, module, statement, alias)
            for statement in contents.imports
            for alias in statement.names
        }
        for reference in sorted(contents.references):
            head, _, rest = reference.partition(".")
            if owner and head in ("self", "cls", "super"):
                for name in sorted(contents.methods) if head == "super" else rest.split(".")[:1]:
                    yield from self._members(module, owner, name)
            elif head in local:
                yield self._descend(local[head], rest)
            elif head in module.bindings:
                if (module, reference) not in self._globals:
                    self._globals[module, reference] = self._global(module, head, rest)
                if value := self._globals[module, reference]:
                    yield value

    def _global(self, module: Module, name: str, attributes: str) -> Referent | None:
        binders = module.bindings[name]
        if len(binders) == 1 and isinstance(binders[0], (ast.Assign, ast.AnnAssign)):
            return _Code(module.contents_bound_to(name), module, None)
        value = self._names.global_value(self._ctx, module, name)
        return value and self._descend(value, attributes)

    def _descend(self, value: Value, attributes: str) -> Value:
        """Follow a dotted path for as long as it leads through modules."""
        while attributes and isinstance(value, (External, Package)):
            name, _, attributes = attributes.partition(".")
            value = self._names.member(self._ctx, value, name)
        return value

    def _members(self, module: Module, owner: ClassOutline, name: str) -> Iterator[Referent]:
        for each in classes.lineage(self._ctx, self._ctx.shared.heap.class_of(module, owner)):
            outline = each.outline
            if name in outline.members and (method := classes.method([each], name)):
                yield method
            if name in outline.assignments:
                yield _Code(outline.contents_assigned_to(name), each.module, outline)
