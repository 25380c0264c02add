"""The settings of one check."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What to report and how to fix it. Each field is the settings key of the same name."""

    select: Sequence[str] = ("ALL",)
    extend_select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    strict: bool = False
    unsafe_fixes: bool = False
    fix_style: Literal["epsilon", "exact"] = "epsilon"
    epsilon: float = 1e-12
    target_versions: Mapping[str, str] = field(default_factory=dict)
    module_aliases: Mapping[str, str] = field(default_factory=dict)
