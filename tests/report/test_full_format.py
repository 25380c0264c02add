from textwrap import dedent

import pytest
from report_samples import (
    after,
    awkward,
    before,
    finding_at,
    in_notebook,
    penalty,
    place_of,
    render,
    safe_fix,
    without_colour,
)

from gradlint.finding import Applicability, Confidence, Edit, Place, Position, Step
from gradlint.source import cells_source, text_source


def body(*samples):
    """Return the lines of one finding that lie under its headline."""
    return render("full", *samples).splitlines()[1:-1]


def test_code_evidence_and_fix():
    assert render("full", *penalty()) == dedent("""\
        loss.py:14:12: GRD101 sqrt-at-zero: the gradient is NaN when `slopes` is all zeros \
[medium confidence]
           |
        13 |     total = K.sum(K.square(slopes), axis=1)
           |             ------------------------------- exactly 0 for such a sample
        14 |     return K.sqrt(total)
           |            ^^^^^^^^^^^^^ the slope of a square root is infinite at 0
           |
        fix (safe): add an epsilon inside the root
           -     return K.sqrt(total)
           +     return K.sqrt(total + 1e-12)

        """)


@pytest.mark.parametrize("format", ["full", "concise"])
@pytest.mark.parametrize("sample", [penalty, in_notebook, awkward])
def test_colour_leaves_the_layout_alone(format, sample):
    coloured = render(format, *sample(), colour=True)
    assert "\x1b[1;31mGRD101\x1b[0m" in coloured
    assert without_colour(coloured) == render(format, *sample())


def test_terminal_underlines_what_the_fix_adds():
    assert "\x1b[1;4;32m + 1e-12\x1b[0m" in render("full", *penalty(), colour=True)


@pytest.mark.parametrize(
    ("prefix", "shown", "columns"),
    [
        ("\t\ty =\t", "        y =    ", 15),
        ("損失 = ", "損失 = ", 7),
        ("'😀', ", "'😀', ", 6),
        ("e\u0301 = ", "e\u0301 = ", 4),
        ("\f'\u2028', ", r"\x0c'\u2028', ", 14),
    ],
)
def test_carets_stand_under_the_span(prefix, shown, columns):
    source = text_source(f"{prefix}sqrt(値)\r\n", "a.py")
    lines = body(source, finding_at(place_of(source, "sqrt(値)")))
    assert lines[1:3] == [f" 1 | {shown}sqrt(値)", "   | " + " " * columns + "^" * 8]


def test_span_of_several_lines_with_evidence_inside():
    source = text_source("y = where(\n    n > 0,\n\n    a / n,\n)\n", "a.py")
    call = place_of(source, "where(\n    n > 0,\n\n    a / n,\n)")
    trace = (Step("runs anyway", place_of(source, "a / n")),)
    assert body(source, finding_at(call, label="discards it", trace=trace))[1:-1] == [
        " 1 | y = where(",
        "   |     ^^^^^^",
        " 2 |     n > 0,",
        "   |     ^^^^^^",
        " 3 |",
        " 4 |     a / n,",
        "   |     ----- runs anyway",
        "   |     ^^^^^^",
        " 5 | )",
        "   | ^ discards it",
    ]


def test_tall_span_shows_its_ends():
    call = "f(\n" + "  x,\n" * 1000 + ")"
    source = text_source(call, "a.py")
    margins = [line[:6] for line in body(source, finding_at(place_of(source, call)))]
    assert [margin for margin in margins if margin != "     |"] == [
        *("   1 |", "   2 |", "   3 |", "     :"),
        *("1000 |", "1001 |", "1002 |"),
    ]


def test_a_gap_of_one_line_is_filled():
    source = text_source("a = 1\nb = 2\nc = 3\n", "a.py")
    finding = finding_at(place_of(source, "c"), trace=(Step("", place_of(source, "a")),))
    assert " 2 | b = 2" in body(source, finding)


def test_long_line_is_cut_around_each_span_and_in_the_fix():
    filler = "0, " * 5000
    source = text_source(f"y = [{filler}x * x, {filler}sqrt(s), {filler}]\n", "a.py")
    finding = finding_at(
        place_of(source, "sqrt(s)"),
        trace=(Step("zero", place_of(source, "x * x")),),
        fix=safe_fix(Edit(" + 1e-12", after(place_of(source, "(s")))),
    )
    lines = body(source, finding)
    assert max(map(len, lines)) < 100
    assert lines[1].index("x * x") == lines[2].index("----- zero")
    assert lines[3].index("sqrt(s)") == lines[4].index("^^^^^^^")
    assert "sqrt(s + 1e-12)" in lines[-1]


def test_label_that_does_not_fit_moves_down():
    source = text_source(" " * 40 + "f" * 50, "a.py")
    lines = body(source, finding_at(place_of(source, "f" * 50), label="infinite at zero"))
    assert lines[2:4] == ["   | " + " " * 40 + "^" * 50, "   | " + " " * 40 + "infinite at zero"]


def test_evidence_in_other_files():
    source = text_source("y = root(s)\n", "a.py")
    helper = text_source("def root(v):\n    return sqrt(v)\n", "lib/ops.py")
    inside = place_of(helper, "sqrt(v)")
    trace = (Step("infinite slope", inside), Step("lost", inside._replace(filename="gone.py")))
    assert body(source, helper, finding_at(place_of(source, "root(s)"), trace=trace)) == [
        "   |",
        " 1 | y = root(s)",
        "   |     ^^^^^^^",
        "   |",
        "  --> lib/ops.py:2:12",
        "   |",
        " 2 |     return sqrt(v)",
        "   |            ------- infinite slope",
        "   |",
        "   = gone.py:2:12: lost",
    ]


def test_evidence_in_another_cell():
    lines = render("full", *in_notebook()).splitlines()
    assert lines[0].startswith("train.ipynb:cell 2:2:5: GRD101")
    assert lines[5:8] == ["  --> train.ipynb:cell 1:1:5", "   |", " 1 | s = x * x"]


def test_fix_with_an_import_a_new_statement_and_a_change():
    source = cells_source(["import os", "a = 1\ny = f(\n  keep,\n  g(x),\n)"], "a.ipynb")
    call = place_of(source, "f(\n  keep,\n  g(x),\n)", 2)
    fix = safe_fix(
        Edit("f(\r\n  keep,\r\n  safe,\r\n)", call),
        Edit("safe = g(x)\r\n", before(place_of(source, "y", 2))),
        Edit("\r\nimport torch", after(place_of(source, "os", 1))),
    )._replace(applicability=Applicability.UNSAFE, message="guard it")
    assert body(source, finding_at(call, fix=fix))[-7:] == [
        "fix (unsafe): guard it",
        "   in cell 1:",
        "   + import torch",
        "   in cell 2:",
        "   + safe = g(x)",
        "   -   g(x),",
        "   +   safe,",
    ]


def test_fix_that_removes_a_line():
    source = text_source("# gradlint: ignore[GRD101]\nx = 1\n", "a.py")
    line = place_of(source, "# gradlint: ignore[GRD101]\n")
    assert body(source, finding_at(line, fix=safe_fix(Edit("", line), message="remove it"))) == [
        "   |",
        " 1 | # gradlint: ignore[GRD101]",
        "   | ^^^^^^^^^^^^^^^^^^^^^^^^^^",
        "   |",
        "fix (safe): remove it",
        "   - # gradlint: ignore[GRD101]",
    ]


def test_empty_span_gets_one_caret():
    source = text_source("f(", "a.py")
    assert body(source, finding_at(after(place_of(source, "f("))))[2] == "   |   ^"


def test_file_that_cannot_be_read_gets_only_a_headline():
    assert body(finding_at(Place("gone.py", None, Position(1, 1), Position(1, 1)))) == []


def test_low_confidence_is_said():
    source = text_source("sqrt(x)", "a.py")
    finding = finding_at(place_of(source, "sqrt(x)"), confidence=Confidence.LOW)
    assert body(source, finding)[-1].startswith("   = the input that breaks this may never occur")
