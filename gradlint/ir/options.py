"""What a node has beside its operands: arguments such as an axis, and what its row states."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from gradlint.ir.nodes import Node, Syntax


class Passed(NamedTuple):
    """An argument, and how the call writes it, if it does."""

    node: Node
    syntax: Syntax | None


class Options(NamedTuple):
    """The keywords of a row's formula. An argument is None if it is left out, or is None."""

    axis: Node | None = None
    keepdims: Node | None = None
    where: Node | None = None
    ord: Node | None = None
    ddof: Node | None = None
    dtype: Node | None = None
    epsilon: Node | None = None
    create_graph: Node | None = None
    retain_graph: Node | None = None
    zero_filled: Node | None = None
    ignored: Node | None = None
    """The label that a mean of losses leaves out."""
    passed: Mapping[str, Passed] = MappingProxyType({})
    """Each of those above that the call gives, as None too."""

    base: int | None = None
    """Of a logarithm that is not natural."""
    pooled: bool = False
    """Whether a reduction runs over windows, segments or prefixes, and not along an axis."""
    matrix: bool = False
    """Whether a norm of two axes is that of a matrix."""
    rewritable: bool = True
    """Whether a norm can be written as a root of its operand's squares."""
    widens: bool = False
    """Whether it computes in a wider format than its like do, as a layer norm under autocast."""
    finite: bool = False
    """Whether this spelling has a finite gradient even there."""
    fixed_in: str | None = None
    """The release from which on it has."""
    flat_on_bounds: bool = False
    """Whether a clamp passes no gradient on a bound, as well as beyond it."""
    flat_from: str | None = None
    """The release from which on it does so, where the bound is a Python number."""
    broadcasts: bool = True
    """False for a `where` whose condition must have the shape of its sides."""
    outer: bool = False
    """Whether a product pairs each vector with every other."""
    whole: bool = False
    """Whether a tensor of constants holds only whole numbers."""
    uninitialised: bool = False
    """Whether a new tensor holds what its memory did. A copy does if it is given a length."""
    of_data: bool = False
    """Whether a variable may be data that is made a leaf to get its gradient, and no weight."""
    custom: bool = False
    """Whether a call is that of a function with a backward pass of its own."""
    forward: bool = False
    """Whether a derivative is taken in forward mode."""
    of_tensor: bool = False
    """Whether only a tensor has this method."""

    @classmethod
    def of(cls, keywords: Mapping[str, Passed]) -> Options:
        passed = {name: each for name, each in keywords.items() if name in ARGUMENTS}
        fields: dict[str, Any] = {
            name: node.value if name not in passed else None if node.is_none else node
            for name, (node, _) in keywords.items()
        }
        return cls(passed=passed, **fields)

    @property
    def stated(self) -> tuple[object, ...]:
        """All that the row states, to compare two nodes by."""
        return self[len(ARGUMENTS) + 1 :]


ARGUMENTS = frozenset(Options._fields[: Options._fields.index("passed")])
NO_OPTIONS = Options()
