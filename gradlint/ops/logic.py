"""Truth values, and the selections that they steer."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from gradlint.ops.intervals import UNIT, Range
from gradlint.ops.record import Identity, Operation, Sort, Zeros, always, opaque


def _truth(
    name: str,
    value: Callable[..., object] | None,
    sort: Sort = Sort.TEST,
    identity: Identity = Identity.BY_INPUTS,
) -> Operation:
    return Operation(
        name, sort, value, always(UNIT), Zeros.LOST, None, passes_gradient=False, identity=identity
    )


def _selection(name: str) -> Operation:
    def interval(_: Range, then: Range, otherwise: Range) -> Range:
        return then.join(otherwise)

    def value(condition: float, then: float, otherwise: float) -> float:
        return then if condition else otherwise

    return Operation(name, Sort.SELECTION, value, interval, Zeros.KEPT, None, is_linear=True)


LT = _truth("lt", operator.lt, Sort.COMPARISON)
LE = _truth("le", operator.le, Sort.COMPARISON)
GT = _truth("gt", operator.gt, Sort.COMPARISON)
GE = _truth("ge", operator.ge, Sort.COMPARISON)
EQ = _truth("eq", operator.eq, Sort.COMPARISON, Identity.BY_UNORDERED_INPUTS)
NE = _truth("ne", operator.ne, Sort.COMPARISON, Identity.BY_UNORDERED_INPUTS)
IS_FINITE = _truth("is_finite", math.isfinite, Sort.FINITENESS_TEST)
IS_NAN = _truth("is_nan", math.isnan, Sort.FINITENESS_TEST)
IS_INF = _truth("is_inf", math.isinf, Sort.FINITENESS_TEST)
IS_CLOSE = _truth("is_close", lambda x, y: abs(x - y) <= 1e-8 + 1e-5 * abs(y))
AND = _truth("and", lambda x, y: bool(x and y))
OR = _truth("or", lambda x, y: bool(x or y))
NOT = _truth("not", operator.not_)
ANY = _truth("any", any)
ALL = _truth("all", all)
IS_NONE = _truth("is_none", None)
CONTAINS = _truth("contains", None)  # (whole, element), from `element in whole`
TEST = _truth("test", None, identity=Identity.NEVER)  # any other truth value

WHERE = _selection("where")
FILL = _selection("fill")  # spelled as overwriting some elements

# A call after which its operand holds.
ASSERTION = opaque("assertion", Sort.TEST, passes_gradient=False, identity=Identity.NEVER)
