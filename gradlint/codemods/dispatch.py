"""The function that each kind of repair registers its writer with."""

from __future__ import annotations

from functools import singledispatch

from gradlint.codemods.code import Unwritable
from gradlint.codemods.draft import Draft
from gradlint.rulebook import repairs


@singledispatch
def write(repair: repairs.Repair, draft: Draft) -> None:
    """Add the edits of a repair to a draft, or raise `Unwritable`."""
    raise Unwritable
