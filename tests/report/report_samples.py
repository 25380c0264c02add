"""Findings built by hand, so that each format is tested apart from the analysis."""

import io
import json
import re
from dataclasses import replace

from gradlint.finding import Applicability, Confidence, Edit, Finding, Fix, Place, Position, Step
from gradlint.report import write_report
from gradlint.rulebook.rule import Rule
from gradlint.source import cells_source, text_source

AWKWARD = "100% [red]a[/red],b:c <i>|*d*\x1b[31m\x9b\u202e\r\n::error::e"
"""Text that means something to one format or another."""


class SqrtAtZero(Rule):
    """A square root of a value that
    reaches zero.

    ## Example

    ```python
    torch.sqrt(x[0])
    ```
    """

    code = "GRD101"
    name = "sqrt-at-zero"


def place_of(source, text, cell=None):
    """Return the place of the first `text` in a file or a cell."""
    whole = source.cells[cell - 1] if cell else source.text
    start = whole.index(text)

    def position(offset):
        return Position(whole.count("\n", 0, offset) + 1, offset - whole.rfind("\n", 0, offset))

    return Place(source.filename, cell, position(start), position(start + len(text)))


def after(place):
    return place._replace(location=place.end_location)


def before(place):
    return place._replace(end_location=place.location)


def finding_at(place, **fields):
    message = "the gradient is NaN when `slopes` is all zeros"
    finding = Finding(
        code="GRD101",
        name="sqrt-at-zero",
        confidence=Confidence.MEDIUM,
        message=message,
        place=place,
        operation=place,
    )
    return replace(finding, **fields)


def safe_fix(*edits, message="add an epsilon inside the root"):
    return Fix(Applicability.SAFE, message, edits)


def penalty(filename="loss.py"):
    code = "    total = K.sum(K.square(slopes), axis=1)\n    return K.sqrt(total)\n"
    source = text_source("\n" * 12 + code, filename)
    total = place_of(source, "K.sum(K.square(slopes), axis=1)")
    return source, finding_at(
        place_of(source, "K.sqrt(total)"),
        trigger="slopes == 0",
        label="the slope of a square root is infinite at 0",
        trace=(Step("exactly 0 for such a sample", total),),
        fix=safe_fix(Edit(" + 1e-12", after(place_of(source, "(total")))),
    )


def after_emoji():
    """The call starts at code point 9 of its line: UTF-16 unit 10, and byte 12."""
    source = text_source('y = "😀", sqrt(x)\n', "emoji.py")
    fix = safe_fix(Edit(" + 1e-12", after(place_of(source, "(x"))))
    return source, finding_at(place_of(source, "sqrt(x)"), fix=fix)


def in_notebook():
    source = cells_source(["s = x * x", "import torch\ny = sqrt(s)"], "train.ipynb")
    return source, finding_at(
        place_of(source, "sqrt(s)", 2),
        trace=(Step("0 here", place_of(source, "x * x", 1)),),
        fix=safe_fix(Edit(" + 1e-12", after(place_of(source, "(s", 2)))),
    )


def awkward():
    source = text_source("y = sqrt(x['\x1b[2J [bold]'])\n", f"{AWKWARD}.py")
    place = place_of(source, "sqrt")
    fix = safe_fix(Edit("\x1b[0m", place), message=AWKWARD)
    trace = (Step(AWKWARD, place_of(source, "x[")),)
    return source, finding_at(place, message=AWKWARD, label=AWKWARD, trace=trace, fix=fix)


def render(format, *samples, colour=False):
    """Report the findings among `samples`, with the sources among them."""
    findings = [each for each in samples if isinstance(each, Finding)]
    sources = {each.filename: each for each in samples if not isinstance(each, Finding)}
    out = io.StringIO()
    write_report(
        format, findings, out, sources=sources.get, rules=lambda: [SqrtAtZero()], colour=colour
    )
    return out.getvalue()


def parsed(format, *samples):
    return json.loads(render(format, *samples))


def without_colour(text):
    return re.sub(r"\x1b\[[\d;]*m", "", text)
