"""Hypothesis strategies for programs: chains, hazards, guards right and wrong, and masks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from hypothesis import reject
from hypothesis import strategies as st
from program_styles import HELPERS, IMPORTS, LAYOUTS, NAMES, Style
from program_terms import INPUTS, Sort, Term, number
from program_vocabulary import Vocabulary

T = TypeVar("T")

_REGULAR = (
    "neg abs square exp expm1 sin cos tan sinh cosh tanh atan asinh sigmoid log_sigmoid softplus "
    "relu smooth identity sign round detach softmax log_softmax normalize compound1"
)
_REDUCTIONS = "sum mean max min prod var std norm logsumexp"
_BINARY = "add sub mul maximum minimum div hypot atan2 xlogy divide_no_nan pow compound2"
_COMPARISONS = "gt ge lt le ne eq"
_CONSTANTS = (1.0, 0.0, 2.0, 0.5, -1.0, -2.0, 1e-6, 20.0)
_EPSILONS = (1e-6, 1e-8, 1e-12, 1e-3)
_MOST_OPERATIONS = 24


class Program(NamedTuple):
    framework: str
    term: Term
    style: Style
    fix_style: str


def programs(vocabulary: Vocabulary) -> st.SearchStrategy[Program]:
    choices = (LAYOUTS, NAMES, IMPORTS, HELPERS, range(8))
    return st.builds(
        Program,
        st.just(vocabulary.framework),
        st.composite(lambda draw: _Writer(draw, vocabulary).program())(),
        st.builds(Style, *map(st.sampled_from, choices)),
        st.sampled_from(("auto", "epsilon", "exact")),
    )


class _Writer:
    def __init__(self, draw: st.DrawFn, vocabulary: Vocabulary) -> None:
        self._draw = draw
        self._vocabulary = vocabulary
        self._values = list(INPUTS)

    def pick(self, options: Sequence[T]) -> T:
        return options[self._draw(st.integers(0, len(options) - 1))]

    def either(self, *options: Callable[[], Term]) -> Term:
        return self.pick(options)()

    def op(self, names: str, *operands: Term | float) -> Term:
        """Apply one of the named operations, in one of the framework's spellings."""
        terms = tuple(each if isinstance(each, Term) else number(each) for each in operands)
        known = [name for name in names.split() if name in self._vocabulary.spellings]
        ways = self._vocabulary.terms(self.pick(known), terms) if known else []
        return self.pick(ways) if ways else reject()

    def program(self) -> Term:
        for _ in range(self.pick((0, 0, 1, 1, 2, 3))):
            self._values.append(self.step())
        self._values.append(self.either(self.hazard, self.hazard, self.hazard, self.step))
        for _ in range(self.pick((0, 0, 0, 1, 1, 2))):
            self._values.append(self.either(self.step, self.step, self.hazard))
        result = self._values[-1]
        if sum(bool(each.operands) for each in set(result.walk())) > _MOST_OPERATIONS:
            reject()
        return result

    def latest(self) -> Term:
        return self._values[-1]

    def other(self) -> Term:
        return self.pick(self._values)

    def step(self) -> Term:
        x, op = self.latest(), self.op
        return self.either(
            lambda: op(_REGULAR, x),
            lambda: op(_REGULAR, x),
            lambda: op(_BINARY, x, self.other()),
            lambda: op("add sub mul maximum minimum", x, self.pick(_CONSTANTS)),
            lambda: op("add sub mul", self.pick(_CONSTANTS), x),
            lambda: op(_REDUCTIONS, self.vectors(x)),
            lambda: op("clip", x, *self.pick(((0.0, 1.0), (-1.0, 1.0), (0.5, 2.0), (-20.0, 20.0)))),
            lambda: op("where", self.condition(x), x, self.fallback()),
            lambda: op("where", self.condition(x), self.fallback(), x),
        )

    def vectors(self, x: Term) -> Term:
        return x if x.sort is Sort.VECTORS else self.op("mul sub", x, self.pick(INPUTS))

    def fallback(self) -> Term:
        return self.either(lambda: number(self.pick(_CONSTANTS)), self.other)

    def condition(self, x: Term) -> Term:
        op = self.op

        def test(subject: Term) -> Term:
            return op(_COMPARISONS, subject, self.pick((0.0, 0.0, 1.0, 1e-6, -1.0, 0.5)))

        return self.either(
            lambda: test(x),
            lambda: test(x),
            lambda: test(op("abs square neg", x)),
            lambda: test(op("add sub mul div", x, self.pick((1.0, 2.0, -2.0, 0.5)))),
            lambda: test(op("add sub mul", x, self.other())),
            lambda: test(op("sum max min norm", self.vectors(x))),
            lambda: test(self.other()),
            lambda: op(_COMPARISONS, x, self.other()),
            lambda: op("and or", test(x), test(self.other())),
            lambda: op("not", test(x)),
            lambda: op("any all", test(self.vectors(x))),
        )

    def squared(self, x: Term) -> Term:
        op = self.op
        return self.either(
            lambda: op("square", x), lambda: op("mul", x, x), lambda: op("pow", x, 2)
        )

    def length(self, x: Term) -> Term:
        op = self.op
        return self.either(lambda: op("norm", x), lambda: op("sqrt", op("sum", self.squared(x))))

    def cosine(self) -> Term:
        op, x, y = self.op, self.vectors(self.latest()), self.pick(INPUTS)
        lengths = op("mul", self.length(x), self.length(y))
        return op("div", op("sum", op("mul", x, y)), op("add maximum", lengths, 1e-8))

    def vanishing(self) -> Term:
        """Return a value that ordinary inputs take to 0."""
        x, op, squared = self.latest(), self.op, self.squared
        return self.either(
            lambda: op("sum mean", squared(self.vectors(x))),
            lambda: op("sum mean", squared(op("sub", self.vectors(x), self.other()))),
            lambda: op("add", squared(x), squared(self.other())),
            lambda: op("var std norm", self.vectors(x)),
            lambda: op("sum mean", op("float", self.condition(self.vectors(x)))),
            lambda: op("sigmoid softmax", self.vectors(x)),
            lambda: op("sub", 1.0, op("sigmoid", x)),
            lambda: op("sub", 1.0, squared(self.either(self.latest, self.bounded))),
            lambda: op("sub", squared(x), squared(self.other())),
            lambda: op("abs relu square", x),
            lambda: op("maximum", x, 0.0),
            self.latest,
            self.latest,
        )

    def bounded(self) -> Term:
        """Return a value that ordinary inputs take to 1 or -1."""
        x, op = self.latest(), self.op
        return self.either(
            lambda: op("tanh sin cos sigmoid", x), lambda: op("clip", x, -1.0, 1.0), self.cosine
        )

    def guarded_at_zero(self, x: Term) -> Term:
        op = self.op
        return self.either(
            lambda: x,
            lambda: x,
            lambda: x,
            lambda: op("add maximum", x, self.pick(_EPSILONS)),
            lambda: op("add maximum", x, self.pick((0.0, 1e-50, 1.0))),
            lambda: op("where", op("gt ne ge", x, 0.0), x, self.pick((1.0, 1e-6, 0.0))),
        )

    def guarded_at_one(self, x: Term) -> Term:
        margin = self.pick((None, None, 0.0, 1e-3, 1e-7, 1e-8))
        return x if margin is None else self.op("clip", x, -1 + margin, 1 - margin)

    def singular(self) -> tuple[Term, Callable[[Term], Term]]:
        """Return an operand, and an operation that is singular near it."""
        op = self.op
        at_zero: list[Callable[[Term], Term]] = [
            lambda x: op("sqrt", x),
            lambda x: op("log", x),
            lambda x: op("div", self.other(), x),
            lambda x: op("sqrt rsqrt reciprocal log1p", x),
            lambda x: op("pow", x, self.pick((0.5, -0.5, 0.3, 1.5, -1.0, -2, 3))),
            lambda x: op("mul", self.pick((x, self.other())), op("log", x)),
        ]
        family = self.pick(range(len(at_zero) + 3))
        if family < len(at_zero):
            return self.guarded_at_zero(self.vanishing()), at_zero[family]
        if family == len(at_zero):
            operand = self.guarded_at_one(self.either(self.bounded, self.latest))
            return operand, lambda x: op("acos asin atanh acosh", x)
        if family == len(at_zero) + 1:
            return self.latest(), self.exponential
        return self.latest(), lambda x: self.either(
            lambda: op("norm std", self.vectors(x)),
            lambda: op("div", x, self.guarded_at_zero(self.length(self.vectors(x)))),
            lambda: op("hypot atan2", op("sub", x, INPUTS[0]), op("sub", INPUTS[1], INPUTS[0])),
        )

    def exponential(self, x: Term) -> Term:
        op = self.op
        exp = op("exp", self.either(lambda: self.vectors(x), lambda: op("neg", self.vectors(x))))
        return self.either(
            lambda: op("log", op("add", 1.0, exp)),
            lambda: op("log1p reciprocal", exp),
            lambda: op("div", self.pick((number(1.0), exp, self.other())), op("add", exp, 1.0)),
            lambda: op("div", exp, op("sum", exp)),
            lambda: op("log", op("sum", exp)),
            lambda: op("log", op("add", exp, op("exp", self.other()))),
            lambda: op("log", op("cosh", x)),
            lambda: exp,
        )

    def hazard(self) -> Term:
        op, (x, apply) = self.op, self.singular()
        return self.either(
            lambda: apply(x),
            lambda: apply(x),
            lambda: op("add maximum", apply(x), self.pick(_EPSILONS)),
            lambda: self.masked(self.condition(x), apply(x)),
            lambda: self.masked(op("gt ne", x, 0.0), apply(x)),
            lambda: self.masked_twice(x, apply),
        )

    def masked(self, keep: Term, value: Term) -> Term:
        op = self.op
        return self.either(
            lambda: op("where", keep, value, self.fallback()),
            lambda: op("where", keep, value, op("zeros", value)),
            lambda: op("where fill", op("not", keep), 0.0, value),
            lambda: op("where", keep, op("mul add", value, self.other()), 0.0),
            lambda: op("mul multiply_no_nan", value, op("float", keep)),
            lambda: op("nan_to_num identity", value),
        )

    def masked_twice(self, x: Term, apply: Callable[[Term], Term]) -> Term:
        op = self.op
        keep = self.either(lambda: op("gt ne", x, 0.0), lambda: self.condition(x))
        inner = self.either(
            lambda: op("where", keep, x, self.pick((1.0, 0.5, 0.0))),
            lambda: op("where", keep, x, op("ones", x)),
            lambda: op("where", keep, 1.0, x),
        )
        return op("where", keep, apply(inner), self.fallback())
