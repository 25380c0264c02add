"""The data of a summary. A term is one value of the file, and names its inputs by their index."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from functools import cached_property
from typing import Any, NamedTuple

from gradlint.frameworks import framework_of

Key = str | int | None
"""A position in a tuple or a literal key of a dictionary. None stands for any."""
Span = Sequence[int]
"""The first row and column and the last, as `ast` counts them."""

NOTHING = 0
"""The term of all that has no gradient and cannot be called, such as a number or a comparison."""
ANY_NAME = "*"
SLICE = ":"


class Form(IntEnum):
    LITERAL = auto()  # `label` is the value, where a table's row may ask for it
    MODULE = auto()  # as it is imported, with its dots; "" is the file itself
    PARAMETER = auto()  # (default, annotation)
    FIELD = auto()  # (annotation,) of a class member that has no value
    FUNCTION = auto()
    CLASS = auto()  # its bases
    SUPER = auto()  # (class,)
    VARIABLE = auto()  # all that is assigned to it; one of the module has its name as `label`
    EITHER = auto()  # one of its inputs, or the same in another type of container
    PACK = auto()  # a container, with each input under one of `keys`
    ITEM = auto()  # (container,) under the key `label`
    ATTRIBUTE = auto()  # (owner,)
    METHOD = auto()  # (owner,) of an attribute that is called at once
    CALL = auto()  # (callee, *arguments); `keys` has None, a keyword, or "*" for each
    ARITHMETIC = auto()
    WATCHED = auto()  # a tensor that is asked to have a gradient
    STORE = auto()  # (value, owner) of an attribute or a class member
    RETURN = auto()
    ESCAPE = auto()  # (value,) put where other code can see it, as into a list that was passed in


class Term(NamedTuple):
    form: Form
    inputs: Sequence[int]
    label: Key
    keys: Sequence[Key]
    scope: int
    """The function that it is in, or NOTHING."""
    is_off: bool
    """Whether gradients are switched off there."""
    span: Span


class Function(NamedTuple):
    parameters: Sequence[int]
    positional: int
    """How many of the parameters can be passed by position."""
    results: Sequence[int]
    decorators: Sequence[str]
    """Their dotted names."""
    owner: int
    """The class of a method, or NOTHING."""
    is_opaque: bool
    """Whether its body does not say what a call does: it is a stub, or has a custom gradient."""

    def is_decorated(self, *names: str) -> bool:
        return any(each.rpartition(".")[2] in names for each in self.decorators)


class Summary:
    def __init__(
        self,
        terms: Sequence[Term],
        functions: Mapping[int, Function],
        star_imports: Sequence[int],
        exports: Sequence[str],
    ) -> None:
        self.terms = terms
        self.functions = functions
        self.star_imports = star_imports
        self.exports = exports
        """The names in `__all__`, and those of the classes that a decorator registers."""

    def to_data(self) -> object:
        return [self.terms, [*self.functions.items()], self.star_imports, self.exports]

    @classmethod
    def from_data(cls, data: Any) -> Summary:
        terms, functions, star_imports, exports = data
        forms = {form.value: form for form in Form}
        return cls(
            [Term(forms[form], *rest) for form, *rest in terms],
            {index: Function(*fields) for index, fields in functions},
            star_imports,
            exports,
        )

    @cached_property
    def users(self) -> Mapping[int, Sequence[int]]:
        found = defaultdict(list)
        for index, term in enumerate(self.terms):
            for each in term.inputs:
                found[each].append(index)
        return found

    @cached_property
    def labelled(self) -> Mapping[Key, Sequence[int]]:
        found: dict[Key, list[int]] = defaultdict(list)
        for index, term in enumerate(self.terms):
            if term.label is not None:
                found[term.label].append(index)
        return found

    @cached_property
    def classes(self) -> Sequence[int]:
        return [index for index, term in enumerate(self.terms) if term.form is Form.CLASS]

    @cached_property
    def stars_by_module(self) -> Mapping[str, Sequence[int]]:
        """By the module's last name. A framework's, and `from . import *`, are under ""."""
        found = defaultdict(list)
        for at in self.star_imports:
            path = str(self.terms[at].label)
            found["" if framework_of(path) else path.rpartition(".")[2]].append(at)
        return found

    @cached_property
    def at(self) -> Mapping[Span, int]:
        """The term of each expression: the last that was made for it."""
        return {tuple(term.span): index for index, term in enumerate(self.terms)}

    def named(self, name: Key, *forms: Form) -> list[int]:
        return [each for each in self.labelled.get(name, ()) if self.terms[each].form in forms]
