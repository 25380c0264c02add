"""The spellings that programs are made of, read from the frameworks' tables."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from analysed_program import analyse
from op_sets import ops
from program_terms import Sort, Term

from gradlint import frameworks
from gradlint.frameworks.formulas import parse_signature
from gradlint.frameworks.table import Row
from gradlint.ir.nodes import Node, literal
from gradlint.ops import COMPARISONS, ELEMENTWISE, FINITENESS_TESTS, Op

Accepts = Callable[[str, tuple[Sort, ...], Sort], bool]

_TESTS = COMPARISONS | FINITENESS_TESTS | ops("and or not is_close")
_REDUCTIONS = ops("sum mean max min prod var std norm logsumexp any all")
_ALONG_ROWS = _REDUCTIONS | ops("softmax log_softmax normalize")
_PER_ELEMENT = (ELEMENTWISE | _TESTS | ops("sign round detach")) - ops("complex angle")

_OPERATORS = {
    "add": "_0 + _1",
    "sub": "_0 - _1",
    "mul": "_0 * _1",
    "div": "_0 / _1",
    "pow": "_0 ** _1",
    "lt": "_0 < _1",
    "le": "_0 <= _1",
    "gt": "_0 > _1",
    "ge": "_0 >= _1",
    "eq": "_0 == _1",
    "ne": "_0 != _1",
    "and": "_0 & _1",
    "or": "_0 | _1",
    "not": "~_0",
    "neg": "-_0",
    "abs": "abs(_0)",
}
_CONVERSIONS = {
    "torch": ("_0.float()", "torch.ones_like(_0)", "torch.zeros_like(_0)"),
    "jax": ("_0.astype(jax.numpy.float32)", "jax.numpy.ones_like(_0)", "jax.numpy.zeros_like(_0)"),
    "tensorflow": (
        "tensorflow.cast(_0, tensorflow.float32)",
        "tensorflow.ones_like(_0)",
        "tensorflow.zeros_like(_0)",
    ),
}
FRAMEWORKS = tuple(_CONVERSIONS)


class Vocabulary:
    """For each operation, the ways to write it.

    A row whose formula has several steps is filed under `compound` and its number of operands.
    `accepts` leaves out what the installed framework refuses, such as a number for a tensor.
    """

    def __init__(self, framework: str, accepts: Accepts = lambda *_: True) -> None:
        self.framework = framework
        self._accepts = accepts
        self.spellings: dict[str, list[str]] = defaultdict(list)
        for name, spelling in _OPERATORS.items():
            self.spellings[name] += [spelling] * 3  # as common as all the named forms together
        for name, spelling in zip(("float", "ones", "zeros"), _CONVERSIONS[framework], strict=True):
            self.spellings[name].append(spelling)
        for name, spelling in _table_spellings(framework):
            self.spellings[name].append(spelling)

    def terms(self, name: str, operands: tuple[Term, ...]) -> list[Term]:
        """Return every way to apply an operation to these operands."""
        sorts = tuple(each.sort for each in operands)
        shape = (1,) if name in _REDUCTIONS else max(each.row_shape for each in sorts)
        result = Sort((shape, name in _TESTS or name in ("any", "all")))
        return [
            Term(spelling, result, operands)
            for spelling in self.spellings.get(name, ())
            if _fits(spelling, operands) and self._accepts(spelling, sorts, result)
        ]


def _fits(spelling: str, operands: tuple[Term, ...]) -> bool:
    """A number has no methods, and `integer_pow` checks its exponent only when it runs."""
    if "integer_pow" in spelling and not operands[1].spelling.lstrip("-").isdigit():
        return False
    return not any(
        each.sort is Sort.NUMBER and f"_{index}." in spelling for index, each in enumerate(operands)
    )


def _rows(framework: str) -> Iterator[tuple[str, Row, bool]]:
    for path, row in frameworks.FUNCTIONS.items():
        if path.startswith(f"{framework}.") and not path.startswith("torch.Tensor."):
            yield path, row, False
    methods = {"torch": frameworks.TORCH_METHODS, "jax": frameworks.ARRAY_METHODS}
    for name, row in methods.get(framework, {}).items():
        if not name.endswith("_") and name not in ("cuda", "half", "bfloat16"):
            yield name, row, True


def _calls(framework: str) -> Iterator[str]:
    """Yield the calls worth trying for each row. The lowering then says what each one means."""
    for name, row, is_method in _rows(framework):
        signature = parse_signature(row.signature)
        keywords = signature.keywords
        axis = next((f"{each}=-1" for each in keywords if each in ("dim", "axis")), None)
        keep = [f"{each}=True" for each in keywords if each in ("keepdim", "keepdims")][:1]
        tails = [["_1", "_2"][:count] for count in range(min(len(signature.positional), 3))]
        tails += [[f"{bound}=_1"] for bound in ("min", "max") if bound in keywords]
        if axis:
            orders = [[f"{each}={p}"] for each in ("p", "ord") if each in keywords for p in (1, 3)]
            tails += [[axis, *keep, *order] for order in ([], [], *orders)]
        for tail in tails:
            arguments = ", ".join(tail if is_method else ["_0", *tail])
            yield f"_0.{name}({arguments})" if is_method else f"{name}({arguments})"


def _table_spellings(framework: str) -> Iterator[tuple[str, str]]:
    calls = list(_calls(framework))
    functions = (f"def f{at}(_0, _1, _2): return {call}\n" for at, call in enumerate(calls))
    graphs = analyse(f"import {framework}\n{''.join(functions)}").facts_by_function
    for at, call in enumerate(calls):
        returned = graphs[f"f{at}"].graph.returned if f"f{at}" in graphs else {}
        if len(returned) == 1 and (meaning := _meaning(call, *returned)):
            yield meaning


def _meaning(call: str, result: Node) -> tuple[str, str] | None:
    """Return a call's operation, and the call with its operands in that operation's order."""
    parts = [result]
    for part in parts:
        parts.extend(part.inputs)
    holes = sorted(set(re.findall(r"\b_\d\b", call)))
    steps = [each for each in parts if each.op not in (Op.INPUT, Op.CONSTANT)]
    if sorted({str(each.label) for each in parts if each.op is Op.INPUT}) != holes or not all(
        each.op in _PER_ELEMENT or (each.op in _ALONG_ROWS and literal(each.options.axis) == -1)
        for each in steps
    ):
        return None
    operands = [each for each in result.inputs if not each.is_none]
    if any(each.op is not Op.INPUT for each in operands) or len(operands) != len(holes):
        by_element = all(each.op in _PER_ELEMENT - _TESTS for each in steps)
        name = f"compound{len(holes)}" if by_element else str(result.op)
        return (name, call) if by_element or (name in _REDUCTIONS and len(holes) == 1) else None
    name = str(result.op)
    if result.op is Op.CLIP and len(operands) < 3:
        if len(operands) == 1:
            return None
        name = "maximum" if result.inputs[2].is_none else "minimum"
    order = {each.label: f"_{index}" for index, each in enumerate(operands)}
    return name, re.sub(r"\b_\d\b", lambda hole: order[hole[0]], call)
