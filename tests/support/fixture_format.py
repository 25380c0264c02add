"""Reads the `.cases` files that fixtures/README.md describes."""

import math
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from gradlint import Settings

FIXTURES = Path(__file__).parents[2] / "fixtures"
STYLES = ("auto", "epsilon")
"""Those whose text a fixture writes down."""
PRELUDES = {
    "torch": "import math\nimport torch\nimport torch.nn.functional as F\nfrom torch import nn\n",
    "jax": "import jax\nimport jax.numpy as jnp\nfrom jax import lax\n",
    "tensorflow": "import tensorflow as tf\n",
    "keras": "import keras\nfrom keras import ops\n",
    "backend": "from tf_keras import backend as K\n",
}
MODEL = "a small trainable model"

_SECTION = re.compile(r"== (\w+)")
_HEADER = re.compile(r"## (hazard|quiet|silent) ([\w-]+)(\(.*\))?")
_MARKS = "-+=!>"


class Data(NamedTuple):
    """A tensor argument that is not differentiated."""

    values: Any
    dtype: str | None = None


class Expected(NamedTuple):
    row: int
    rule: str
    confidence: str
    fixes: str
    """`safe`, `unsafe` or `none`; `unsafe/safe` if the epsilon style differs."""


@dataclass(frozen=True)
class Options:
    arguments: tuple[Any, ...] = ()
    regular: tuple[Any, ...] | None = None
    dtype: str = "float32"
    only: str | None = None
    breaks_on: str = "jax"
    rounds: bool = False
    always: bool = False
    probe: bool = False
    says: str = ""
    strict: bool = False
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass
class Case:
    path: Path
    framework: str
    kind: str
    name: str
    options: Options
    start: int
    """The index in the file of the line after the header."""
    lines: list[str] = field(default_factory=list)
    other_files: dict[str, list[str]] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return f"{self.path.stem}:{self.framework}:{self.name}"

    @property
    def prelude(self) -> str:
        own = any(re.match(r"-?(import|from) ", line) for line in self.lines)
        return "" if own else PRELUDES[self.framework]

    @property
    def source(self) -> str:
        return self.prelude + self._text("-", unmarked=True)

    @property
    def driver(self) -> str:
        return self._text(">", unmarked=False)

    def fixed(self, style: str) -> str:
        differs = style == "epsilon" and any(mark_of(line) == "=" for line in self.lines)
        return self.prelude + self._text("=" if differs else "+", unmarked=True)

    @property
    def expected(self) -> list[Expected]:
        row, found = self.prelude.count("\n"), []
        for line in self.lines:
            row += mark_of(line) in ("", "-")
            if mark_of(line) == "!":
                found.append(Expected(row, *line[1:].split()))
        return sorted(found)

    def settings(self, **changes: Any) -> Settings:
        strict = self.options.strict or self.kind == "silent"
        return Settings(**{"strict": strict, **self.options.settings, **changes})

    def write_files(self, folder: Path) -> Path:
        """Write the case's modules, and return the path of the one that is linted."""
        for name, lines in {"case.py": self.source.splitlines(), **self.other_files}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return folder / "case.py"

    def _text(self, mark: str, *, unmarked: bool) -> str:
        wanted = (mark, "") if unmarked else (mark,)
        return "".join(f"{unmark(line)}\n" for line in self.lines if mark_of(line) in wanted)


def mark_of(line: str) -> str:
    return line[0] if line and line[0] in _MARKS else ""


def unmark(line: str) -> str:
    """A mark stands in place of the first space of an indented line, and before any other."""
    if not mark_of(line):
        return line
    return f" {line[1:]}" if line[1:2] == " " else line[1:]


def _options(call: str) -> Options:
    names = {
        "options": lambda *arguments, **keywords: Options(arguments, **keywords),
        "const": Data,
        "ints": lambda values: Data(values, "int32"),
        "model": MODEL,
        "inf": math.inf,
        "nan": math.nan,
    }
    return eval(f"options{call}", names)


def read_cases(path: Path) -> list[Case]:
    cases: list[Case] = []
    framework, body = "", []
    for index, line in enumerate(path.read_text(encoding="utf-8").splitlines()):
        if section := _SECTION.fullmatch(line):
            framework, body = section[1], []
        elif line.startswith("## "):
            header = _HEADER.fullmatch(line)
            if not header or framework not in PRELUDES:
                raise ValueError(f"{path}:{index + 1}: a bad header, or no framework above it")
            options = _options(header[3] or "()")
            cases.append(Case(path, framework, header[1], header[2], options, index + 1))
            body = cases[-1].lines
        elif line.startswith("@ "):
            body = cases[-1].other_files.setdefault(line[2:], [])
        else:
            body.append(line)
    for case in cases:
        while not case.lines[-1]:
            case.lines.pop()
    return cases


@cache
def all_cases() -> list[Case]:
    return [case for path in sorted(FIXTURES.rglob("*.cases")) for case in read_cases(path)]


def case_id(case: Case) -> str:
    return case.id
