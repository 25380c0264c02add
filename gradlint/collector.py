"""Keeps Python's cycle collector away from syntax trees, in the processes that gradlint owns."""

import gc

# More objects than the trees that a process keeps. Walking those would take a fifth of a run, and
# find nothing: the analysis leaves no cycles behind. A rule pack's are still collected in the end.
_MOST_NEW_OBJECTS = 3_000_000


def collect_seldom() -> None:
    gc.set_threshold(_MOST_NEW_OBJECTS, 1, 1)
