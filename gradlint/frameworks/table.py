"""The shape of a framework's table.

A row maps a call's signature to a formula over the operations of `Op`:

    "clamp clip(input, min, max)": "clip(input, min, max)"

Several spellings may share a signature, `a|b` is a parameter with two names, `*rest` takes the
remaining arguments, and a parameter may have a default. In a formula, keywords become a node's
options, `x if p else y` is decided by the call's own arguments, and a lambda is a layer.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gradlint.frameworks.needs import Need
from gradlint.ops import Op

Rows = Mapping[str, str]


class Breakage(NamedTuple):
    """The circumstances in which a gradient is not finite. By default: all."""

    compiled_by: str | None = None
    fixed_in: str | None = None


ALWAYS = Breakage()


@dataclass(frozen=True, eq=False)
class Framework:
    """All that gradlint knows of one way to write tensor code."""

    name: str
    """The key in `target-versions`."""
    title: str
    finite: frozenset[Op] = frozenset()
    """Operations that are singular on paper, and have a finite gradient here all the same."""
    finite_only_once: frozenset[Op] = frozenset()
    """Those whose second derivative is not finite, whatever the first is."""
    epsilon_keyword: str = "epsilon"
    finite_somewhere: frozenset[Op] = frozenset()
    """Operations to which some backend or version gives a finite gradient that a guard changes."""
    finite_normalize_orders: tuple[int | None, ...] | None = None
    """The orders of the norm for which `normalize` is finite, if not all."""
    when_discarded: Mapping[Op, Breakage] = field(default_factory=dict)
    """Operations whose gradient can be finite at the singular point if the result is unused."""
    relu_stops_nan: bool = False
    """Whether `relu` selects in its backward pass, and so drops an infinite gradient at 0."""
    breaks_in_script: frozenset[Op] = frozenset()
    """Those for which TorchScript has a derivative of its own, which lets a NaN through."""
    clamp_stops_nan: bool = False
    """Whether a clamp selects too, beyond its bounds. JAX multiplies by 0 there."""
    keeps_denormals: bool = False
    needs_full_fillers: bool = False
    """Whether both sides of a `where` must have the same shape, as in TensorFlow 1."""
    has_weak_scalars: bool = False
    """Whether what `where` makes of Python numbers takes the dtype of the next operand."""
    takes_only_tensors: bool = False
    """Whether its functions raise for an array or a number, where others convert it."""
    adds_booleans: bool = False
    """Whether `x + (x == 0)` works on its tensors, as it does on arrays and numbers."""
    has_mutable_tensors: bool = False
    records_history: bool = True
    """Whether a gradient can be asked for afterwards, with respect to any step on the way."""
    has_complex_norms: bool = False
    """Whether the norm of a complex tensor is complex."""
    orders_complex: bool = False
    """Whether `x > 0` and `maximum` take complex tensors, and so show nothing of their operands."""
    promoting_module: str | None = None
    """The module, if any, whose functions give another dtype than the templates' do."""
    folds_constants: str | None = None
    """The compiler, if any, that rewrites `1 - x + eps` as `(1 + eps) - x`."""
    tensor_types: tuple[str, ...] = ()
    """The full names under which a tensor is annotated."""
    templates: Mapping[str, str] = field(default_factory=dict)
    """How a fix is written: expressions over full module paths and placeholder names."""
    needs: Mapping[str, Need] = field(default_factory=dict)
    """What a template asks of its operand and its result, beyond what `exp` does."""
    imports: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """For a module that templates use, its customary name and the statement that binds it."""


class Row(NamedTuple):
    """One spelling of one function."""

    framework: Framework | None
    signature: str
    formula: str


def expand(framework: Framework | None, modules: str, rows: Rows) -> Iterator[tuple[str, Row]]:
    """Yield each row under its full dotted name in each of `modules`."""
    prefixes = [f"{module}." for module in modules.split()] or [""]
    for heading, formula in rows.items():
        names, _, signature = heading.partition("(")
        row = Row(framework, signature[:-1], formula)
        for name in names.split():
            for prefix in prefixes:
                yield prefix + name, row


def named_alike(names: str, parameters: str) -> dict[str, str]:
    """Return rows for functions that are spelled as their operation, or as `spelling:op`."""
    operands = ", ".join(parameter.partition("|")[0] for parameter in parameters.split(", "))
    pairs = (name.partition(":") for name in names.split())
    return {f"{name}({parameters})": f"{op or name}({operands})" for name, _, op in pairs}
