"""The settings of one check."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from keyword import iskeyword
from pathlib import Path
from typing import Literal, get_args

FixStyle = Literal["auto", "epsilon", "exact"]
FIX_STYLES: tuple[FixStyle, ...] = get_args(FixStyle)
_PRECISIONS = ("float16", "bfloat16", "float32", "float64")
VERSIONED_FRAMEWORKS = ("torch", "jax", "tensorflow", "keras")
_VERSION = re.compile(r"[0-9]+(?:\.[0-9]+){0,2}")


class ConfigError(ValueError):
    """A setting that cannot be used. The message names it, and what would be valid."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What to report and how to fix it. Each field is the settings key of the same name."""

    select: Sequence[str] = ("ALL",)
    extend_select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    strict: bool = False
    unsafe_fixes: bool = False
    fix_style: FixStyle = "auto"
    epsilon: float = 1e-12
    precision: str | None = None
    target_versions: Mapping[str, str] = field(default_factory=dict)
    module_aliases: Mapping[str, str] = field(default_factory=dict)
    assume: Sequence[str] = ()
    no_grad: Sequence[str] = ()
    helpers: str | None = None
    root: Path | None = field(default=None, compare=False)
    """Where `helpers` and `no_grad` start. It is no key: by default, the working directory."""
    line_length: int | None = None
    """The longest line that a fix may write. It is no key, but that of the project's formatter."""

    def __post_init__(self) -> None:
        # Copies, so that the caller's lists and dictionaries cannot change what was checked.
        for name in ("select", "extend_select", "ignore", "assume", "no_grad"):
            object.__setattr__(self, name, string_list(_key(name), getattr(self, name)))
        for name in ("target_versions", "module_aliases"):
            object.__setattr__(self, name, _string_table(_key(name), getattr(self, name)))
        for name in ("strict", "unsafe_fixes"):
            if not isinstance(getattr(self, name), bool):
                raise wrong_value(_key(name), "true or false", getattr(self, name))
        if self.fix_style not in FIX_STYLES:
            raise wrong_value("fix-style", '"auto", "epsilon" or "exact"', self.fix_style)
        if self.precision not in (None, *_PRECISIONS):
            listed = ", ".join(f'"{each}"' for each in _PRECISIONS)
            raise wrong_value("precision", f"one of {listed}", self.precision)
        if not isinstance(self.epsilon, float) or not 0 < self.epsilon < 1:
            raise wrong_value("epsilon", "a number between 0 and 1", self.epsilon)
        object.__setattr__(self, "epsilon", float(self.epsilon))
        if self.helpers is not None and not _is_module_name(self.helpers):
            raise wrong_value("helpers", 'a module\'s name, such as "pkg.safe_math"', self.helpers)
        for framework, version in self.target_versions.items():
            _check_target(framework, version)
        for module in (*self.module_aliases, *self.module_aliases.values()):
            if not all(part.isidentifier() for part in module.split(".")):
                raise wrong_value("module-aliases", "a table of dotted module names", module)


def _is_module_name(name: object) -> bool:
    parts = name.split(".") if isinstance(name, str) and not name.endswith(".py") else [""]
    return all(part.isidentifier() and not iskeyword(part) for part in parts)


def wrong_value(key: str, expected: str, value: object) -> ConfigError:
    return ConfigError(f"`{key}` must be {expected}, not {value!r}.")


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """Return a sentence that offers the nearest valid name, if one is close."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in valid}
    nearest = get_close_matches(wrong.lower(), spellings, n=1)
    return f"Did you mean `{spellings[nearest[0]]}`?" if nearest else ""


def string_list(key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple | set | frozenset) or not all(
        isinstance(item, str) for item in value
    ):
        raise wrong_value(key, "a list of strings", value)
    return tuple(value)


def _string_table(key: str, value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise wrong_value(key, "a table of strings", value)
    for name, item in value.items():
        if isinstance(item, Mapping):
            raise ConfigError(f"`{key}.{name}` is a table. Put a name with dots in quotes.")
        if not isinstance(name, str) or not isinstance(item, str):
            raise wrong_value(f"{key}.{name}", "a string in quotes", item)
    return dict(value)


def _check_target(framework: str, version: str) -> None:
    if framework not in VERSIONED_FRAMEWORKS:
        hint = suggestion(framework, VERSIONED_FRAMEWORKS)
        raise ConfigError(f"`target-versions` has the unknown framework `{framework}`. {hint}")
    if not _VERSION.fullmatch(version):
        raise wrong_value(f"target-versions.{framework}", 'a version such as "2.16"', version)


def _key(field_name: str) -> str:
    return field_name.replace("_", "-")
