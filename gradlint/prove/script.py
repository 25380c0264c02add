"""Puts a script together: what it assumes, the two functions, the inputs and the verdict."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from string import Template
from typing import NamedTuple

from gradlint.finding import Finding
from gradlint.prove.assumed import last_line, simplifications
from gradlint.prove.claim import Claim
from gradlint.prove.dialects import DIALECTS, Dialect
from gradlint.prove.isolation import OWN_PATH
from gradlint.prove.search import Trigger
from gradlint.prove.terms import Fill, Input, Slice, Sort
from gradlint.prove.writer import FunctionWriter, fresh_name, literal
from gradlint.report.content import address

CONFIRMED = "Confirmed"
REFUTED = "Not confirmed"
_WIDTH = 98
_KEEP_THE_HAZARD = (
    "#\n# gradlint: ignore-file[ALL] A fix of this file would leave nothing to prove."
)

_SHOW = """\
def is_finite(title, function):
    value, gradients = differentiate(function)
    print(f"{title}:\\n  value: {value}")
    for name, gradient in gradients.items():
        print(f"  gradient of {name}: {gradient}")
    return all(math.isfinite(x) for $judged for x in part)
"""
_VERDICT_WITH_FIX = f"""\
broken = not is_finite("as written", as_written)
mended = is_finite("with the fix", with_fix)
if not broken:
    print("{REFUTED}: the $subject is finite as written.")
elif not mended:
    print("{REFUTED}: the $subject is not finite with the fix either.")
else:
    print("{CONFIRMED}: the $subject is not finite as written, and is finite with the fix.")
$assumed
sys.exit(0 if broken and mended else 1)
"""
_VERDICT = f"""\
broken = not is_finite("as written", as_written)
if broken:
    print("{CONFIRMED}: the $subject is not finite as written. There is no automatic fix.")
else:
    print("{REFUTED}: the $subject is finite as written.")
$assumed
sys.exit(0 if broken else 1)
"""


class Demonstration(NamedTuple):
    """All that a script shows."""

    before: Slice
    after: Slice | None
    trigger: Trigger
    further: Sequence[Finding] = ()
    """Other findings on the slice, whose fixes are applied too."""


def write_script(finding: Finding, claim: Claim, shown: Demonstration) -> tuple[str, str]:
    """Return the script, and the parts of it that are not the same in every script."""
    dialect, fills = DIALECTS[claim.framework.name], shown.trigger.fills
    names: dict[Input, str] = {}
    for each in sorted(fills, key=lambda each: each.sort is Sort.NUMBER):
        names[each] = fresh_name(each.name, names.values())
    parameters = _parameter_list(
        f"{name}={literal(fills[each][0])}" if each.sort is Sort.NUMBER else name
        for each, name in names.items()
    )
    functions = []
    for title, slice_ in (("as_written", shown.before), ("with_fix", shown.after)):
        if slice_:
            body = FunctionWriter(dialect, names).body(slice_.result)
            functions.append("\n    ".join([f"def {title}({parameters}):", *body]))
    entries = {
        each: f'    "{name}": {_array(each, fills[each], dialect)},\n'
        for each, name in names.items()
        if each.sort is not Sort.NUMBER
    }
    has_data = not all(each.is_differentiated for each in entries)
    header = _header(finding, claim, shown)
    imports = _imports(claim, dialect, [*functions, *entries.values()])
    parts = [
        f"{header}\n{_KEEP_THE_HAZARD}\n\n{imports}",
        *functions,
        _inputs(entries),
        _driver(claim, dialect, has_data),
        *_judgement(shown, dialect, last_line(shown.before, shown.trigger, names)),
    ]
    account = "\n\n".join([header, *functions, _inputs(entries).rstrip()])
    return "\n\n\n".join(part.rstrip() for part in parts) + "\n", account


def _parameter_list(parameters: Iterable[str]) -> str:
    text = ", ".join(parameters)
    if len(text) <= _WIDTH - len("def as_written():"):
        return text
    lines = textwrap.wrap(text, _WIDTH - 4, break_on_hyphens=False)
    return "".join(f"\n    {line}" for line in lines) + "\n"


def _judgement(shown: Demonstration, dialect: Dialect, assumed: str) -> tuple[str, str]:
    subject, judged = "gradient", "part in gradients.values()"
    if not shown.trigger.merit.breaks_gradient:
        value = "value" if shown.before.result.length else "[value]"
        subject, judged = "value", f"part in ({value}, *gradients.values())"
    pieces = textwrap.wrap(assumed, _WIDTH - 6, drop_whitespace=False, break_on_hyphens=False)
    statement = "".join(["print(\n", *(f'    "{piece}"\n' for piece in pieces), ")"])
    template = Template(_VERDICT_WITH_FIX if shown.after else _VERDICT)
    verdict = template.substitute(subject=subject, assumed=statement)
    return Template(_SHOW).substitute(judged=judged), f"print({dialect.version})\n{verdict}"


def _imports(claim: Claim, dialect: Dialect, code: list[str]) -> str:
    gap = "\n" if dialect.imports.startswith("from") else "\n\n"
    text = f"{OWN_PATH}\nimport math{gap}{dialect.imports}"
    if any("optax." in each for each in code):
        text += "\nimport optax"
    if claim.framework.name == "jax" and any("jnp.float64" in each for each in code):
        text += '\n\njax.config.update("jax_enable_x64", True)'
    return text


def _array(input_: Input, fill: Fill, dialect: Dialect) -> str:
    if input_.sort is Sort.TRUTH:
        return f"{dialect.array}({[bool(each) for each in fill]})"
    dtype = input_.dtype
    stated = "" if dtype == "float32" else f", dtype={dialect.dtype.format(dtype)}"
    return f"{dialect.array}([{', '.join(literal(float(each)) for each in fill)}]{stated})"


def _inputs(entries: Mapping[Input, str]) -> str:
    variables = "".join(text for each, text in entries.items() if each.is_differentiated)
    data = "".join(text for each, text in entries.items() if not each.is_differentiated)
    return f"variables = {{\n{variables}}}\n" + (f"data = {{\n{data}}}\n" if data else "")


def _driver(claim: Claim, dialect: Dialect, has_data: bool) -> str:
    compiler = dialect.compilers[bool(claim.breakage.compiled_by)] if claim.is_compiled else "{}"
    return Template(dialect.driver).substitute(
        run=compiler.format("run"),
        data=", **data" if has_data else "",
        parameter=", data" if has_data else "",
    )


def _header(finding: Finding, claim: Claim, shown: Demonstration) -> str:
    # Python takes an encoding from the first two lines, so the user's text must start later.
    lines = ["A proof by gradlint. It exits with 0 only if the finding is confirmed.", ""]
    lines += [_printable(f"{address(finding.place)}: {finding.code} {finding.name}")]
    lines += _wrapped(finding.message)
    if finding.fix:
        lines += _wrapped(f"Fix ({finding.fix.applicability}): {finding.fix.message}.")
    for other in shown.further:
        if other.fix:
            lines += _wrapped(f"Then the fix for {other.code}: {other.fix.message}.")
    lines += ["", "It assumes:"]
    for note in simplifications(finding, claim, shown.before, shown.trigger):
        lines += _wrapped(f"- {note}", "  ")
    return "\n".join(f"# {line}".rstrip() for line in lines)


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(_printable(text), _WIDTH, subsequent_indent=indent)


def _printable(text: str) -> str:
    """Spell out line ends and the like, which would end a comment."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
