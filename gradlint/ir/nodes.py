"""The graph: operations, the calls they were made in, and the conditions they run under."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from gradlint.frameworks.contracts import SCRIPTS
from gradlint.frameworks.table import Framework
from gradlint.ir.options import NO_OPTIONS, Options
from gradlint.ops import Op
from gradlint.outline.assumptions import Assumption
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.module import Module
from gradlint.outline.slices import Slice

Syntax = ast.expr | ast.stmt | ast.arg
Literal = str | bytes | float | complex | None


class Kind(IntEnum):
    """What a value is. Of two operands, the later kind is the result's."""

    NUMBER = 0
    ARRAY = 1  # NumPy
    UNKNOWN = 2
    ARRAY_LIKE = 3  # a tensor or a NumPy array
    TENSOR = 4


class Frame:
    """One call of a function, or the top level of a module."""

    base_names: Sequence[str] = ()
    """For a method, the names of all that its class inherits from."""
    passed: Sequence[Node] = ()
    """The values that the caller gives it, or gave to its object's constructor."""
    only: Slice | None = None
    """The statements to lower, if not all."""
    is_passed_function = False
    is_needed = False
    """Whether its result can become the operand of a risky operation."""
    branch: Branch | None = None
    """The conditions under which the call is made."""
    is_callback = False
    """Whether a framework makes the call, so that the user wrote no line for it."""

    def __init__(
        self,
        module: Module,
        function: FunctionOutline | None = None,
        caller: Frame | None = None,
        call: Syntax | None = None,
    ) -> None:
        self.module = module
        self.function = function
        self.caller = caller
        self.call = call
        self.depth: int = caller.depth + 1 if caller else 0
        self.arguments: dict[str, Syntax | None] = {}
        """For each parameter that the caller passed, the expression that it wrote."""

    def stack(self) -> Iterator[Frame]:
        """Yield this frame and its callers."""
        frame: Frame | None = self
        while frame is not None:
            yield frame
            frame = frame.caller


class Branch(NamedTuple):
    """One link in the chain of conditions that hold where a node is computed."""

    condition: Node
    holds: bool
    by_default: bool
    """False if the function's default arguments take the other way."""
    outer: Branch | None


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """One operation on the values of earlier nodes."""

    op: Op
    inputs: tuple[Node, ...]
    frame: Frame
    syntax: Syntax
    branch: Branch | None
    tapes: tuple[Node, ...] | None
    """The gradient tapes that are recording; None where gradients are switched off."""
    autocast: Node | None = None
    """What lowers the precision of the matrix products here."""
    name: str | None = None
    """The first variable that it was assigned to."""
    label: str | None = None
    """The name of the argument, attribute or function that it comes from."""
    value: Literal = None
    """The value of a constant."""
    options: Options = NO_OPTIONS
    framework: Framework | None = None
    """The framework whose function or method was called; None for an operator."""
    kind: Kind | None = None
    """The kind that an annotation states."""
    dtype: str | None = None
    operands: tuple[Syntax | None, ...] = ()
    """How each input was written, where it was."""
    is_part: bool = False
    """Whether it is only one step of what `syntax` computes."""
    has_other_arguments: bool = False
    """Whether the call has arguments that its row does not model."""
    has_unknown_arguments: bool = False
    """Whether `*` or `**` passes some."""
    in_place: bool = False
    chosen_for: Frame | None = None
    """The call that was passed the function which computes this."""
    assumption: Assumption | None = None
    """What the user declares of the value that this node passes on."""
    sides: tuple[Branch | None, ...] = ()
    """For a merge, the conditions under which each input is the one."""
    made_from: Mapping[int | str, Node] | None = None
    """For the like of `arange(1, n)` and `triu(x, 1)`, the arguments by position or keyword."""

    def __repr__(self) -> str:
        return f"<{self.op} {self.name or self.label or self.value!r} at {self.syntax.lineno}>"

    @property
    def is_none(self) -> bool:
        return self.op is Op.CONSTANT and self.value is None

    @property
    def builds_graph(self) -> bool:
        """False for a gradient that is taken as a constant."""
        asked = self.options.create_graph
        return self.op is not Op.GRAD or (asked is not None and asked.value is not False)

    @property
    def is_scripted(self) -> bool:
        """Whether TorchScript compiles it, as it does all that a scripted function calls."""
        functions = filter(None, (each.function for each in self.frame.stack()))
        return any(not SCRIPTS.isdisjoint(each.decorator_names) for each in functions)

    def operand_syntax(self, index: int) -> Syntax | None:
        return self.operands[index] if index < len(self.operands) else None


def literal(node: Node | None) -> Literal:
    """Return the value of an option, if it is a literal."""
    return node.value if node else None


class Graph:
    """The operations of one function and of what it calls, each after its inputs."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.frames: list[Frame] = []
        self.escaping: set[Node] = set()
        """Values that leave the analysed code, and so may be differentiated."""
        self.unused: set[Node] = set()
        """Those of them that only count as results because nothing uses them."""
        self.stored: dict[Node, str] = {}
        """The values that become attributes of an object, each with its name there."""
        self.listed: dict[Node, str] = {}
        """The weights that an object keeps only in a plain list, each with that list's name."""
        self.returned: dict[Node, Frame] = {}
        self.hints: dict[Node, tuple[Kind, Framework | None]] = {}
        """What unknown values must be, given how they are used."""
        self.counts: set[Node] = set()
        """Values that are used as a length, and so are numbers."""
        self.pure_calls: set[ast.AST] = set()
        """Calls that may be repeated or moved."""
        self.reducing_calls: set[ast.AST] = set()
        """Those of them that are too costly to repeat."""
        self.calls_framework = False
        self.discarded: set[Node] = set()
        """Unknown calls whose results are not used."""
        self.leaked: set[FunctionOutline] = set()
        """The functions that are handed to code that is not followed."""
