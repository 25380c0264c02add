"""Where values come from, and the operations that only move them about."""

from __future__ import annotations

from functools import partial

from gradlint.ops import intervals
from gradlint.ops.intervals import INF, NON_NEGATIVE, ZERO, Range
from gradlint.ops.record import Identity, Operation, Sort, Zeros, opaque, same

# An argument. Its one input, if any, is its default.
INPUT = opaque("input", Sort.UNKNOWN, identity=Identity.NEVER)
ATTRIBUTE = opaque("attribute", Sort.UNKNOWN)  # of something unknown
CALL = opaque("call", Sort.UNKNOWN, identity=Identity.BY_TEXT)  # one that is not modelled
# A variable at the top of a loop that reassigns it.
CARRIED = opaque("carried", Sort.UNKNOWN, identity=Identity.NEVER)

_source = partial(opaque, sort=Sort.SOURCE, passes_gradient=False)
CONSTANT = _source("constant")  # a Python literal
FINFO = _source("finfo")
FIXED = _source("fixed", identity=Identity.NEVER)  # a tensor of constants
RANDOM = _source("random", identity=Identity.NEVER)
SIZE = _source("size", values=Range(1.0, INF), identity=Identity.BY_TEXT)  # a shape, or a length
INDICES = _source("indices", values=NON_NEGATIVE)
# A tensor full of one value.
FILLED = Operation("filled", Sort.SOURCE, None, same, Zeros.SAME, None, passes_gradient=False)
# A trainable variable, with its initial value.
WEIGHT = opaque("weight", Sort.SOURCE, identity=Identity.NEVER)

_moves = partial(
    Operation,
    value=float,
    interval=same,
    zeros=Zeros.SAME,
    singular=None,
    is_linear=True,
    keeps_integers=True,
)
IDENTITY = _moves("identity", Sort.VIEW)
CAST = _moves("cast", Sort.VIEW)
PARAMETER = _moves("parameter", Sort.VIEW)  # the start of a weight that a layer can register
RESHAPE = _moves("reshape", Sort.VIEW, identity=Identity.BY_TEXT)
DETACH = _moves("detach", Sort.COPY, passes_gradient=False)
TO_NUMBER = _moves("to_number", Sort.COPY, passes_gradient=False)
TO_ARRAY = _moves("to_array", Sort.COPY, passes_gradient=False)
REBUILD = _moves("rebuild", Sort.COPY, passes_gradient=False)  # a new tensor, with no history
INDEX = _moves("index", Sort.ARRANGEMENT, value=None)  # (tensor, index)

# Its operand, with zeros around it or in place of a part: `pad`, `triu`, `diag_embed`.
PAD = _moves(
    "pad",
    Sort.ARRANGEMENT,
    value=None,
    interval=ZERO.join,
    zeros=Zeros.KEPT,
    identity=Identity.BY_TEXT,
)
# Sums of some elements, with weights that are not negative: `interpolate`, `dropout`.
BLEND = Operation(
    "blend",
    Sort.ARRANGEMENT,
    None,
    lambda x: intervals.total(ZERO.join(x)),
    Zeros.KEPT,
    None,
    is_linear=True,
    identity=Identity.NEVER,
)

_gathers = partial(
    Operation,
    sort=Sort.ARRANGEMENT,
    value=None,
    interval=lambda *parts: intervals.union(parts),
    zeros=Zeros.GATHERED,
    singular=None,
)
JOIN = _gathers("join")
# One of its inputs, chosen by control flow.
MERGE = _gathers("merge", keeps_integers=True, identity=Identity.NEVER)
