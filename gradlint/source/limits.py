"""The largest input that is analysed. Each limit is well above what real code has."""

MEBIBYTE = 1 << 20

MAX_CODE_SIZE = 4 * MEBIBYTE
"""Bytes in a Python file, or characters in all the code cells of a notebook."""

MAX_NOTEBOOK_SIZE = 128 * MEBIBYTE
"""Bytes in a notebook, outputs included."""

MAX_DEPTH = 2000
"""Levels of the syntax tree. Each operator of a chain, and each `elif`, is one level."""

TOO_DEEP = f"The code is nested too deeply: the limit is {MAX_DEPTH:,} levels."


def too_large(what: str, limit: int) -> str:
    return f"The {what} is too large: the limit is {limit // MEBIBYTE} MiB."
