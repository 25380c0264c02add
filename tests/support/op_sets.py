"""Sets of operations that a test states by itself, so as not to lean on the records."""

from gradlint import Op


def ops(names: str) -> frozenset[Op]:
    return frozenset(map(Op, names.split()))
