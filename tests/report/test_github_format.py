import html
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from report_samples import awkward, finding_at, in_notebook, penalty, place_of, render

from gradlint.finding import Confidence
from gradlint.source import text_source


@pytest.fixture
def summary(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return tmp_path / "summary.md"


def test_annotation():
    assert render("github", *penalty()) == (
        "::warning title=GRD101 sqrt-at-zero,file=loss.py,line=14,endLine=14,col=12,endColumn=25"
        "::loss.py:14:12: GRD101 sqrt-at-zero: the gradient is NaN when `slopes` is all zeros"
        "%0A  loss.py:13:13: exactly 0 for such a sample"
        "%0Afix (safe): add an epsilon inside the root\n"
    )


@pytest.mark.parametrize(("confidence", "level"), [("high", "::error "), ("low", "::notice ")])
def test_level_follows_confidence(confidence, level):
    finding = replace(penalty()[1], confidence=Confidence(confidence))
    assert render("github", finding).startswith(level)


def test_properties_and_message_are_escaped():
    output = render("github", replace(penalty("%0A,a:b\r\n.py")[1], message="5%, a::b\nc"))
    assert ",file=%250A%2Ca%3Ab%0D%0A.py,line=" in output
    assert ": 5%25, a::b%0Ac%0A" in output


def test_span_of_several_lines_has_no_columns():
    place = place_of(text_source("f(\n)", "a.py"), "f(\n)")
    assert ",line=1,endLine=2::" in render("github", finding_at(place))


def test_notebook_is_annotated_at_its_top():
    output = render("github", *in_notebook())
    assert "file=train.ipynb,line=1,endLine=1,col=1,endColumn=1::train.ipynb:cell 2:2:5" in output


def test_summary_is_appended_and_lists_more_than_ten(summary):
    summary.write_text("Earlier.")
    render("github", *penalty() * 12)
    text = summary.read_text()
    assert text.startswith("Earlier.\n### gradlint: 12 findings\n")
    assert text.count("| GRD101 sqrt-at-zero | medium |") == 12


def test_summary_of_a_clean_run(summary):
    render("github")
    assert summary.read_text().strip() == "### gradlint: no findings"


def test_summary_renders_as_the_plain_text(summary):
    source, finding = awkward()
    render("github", source, replace(finding, message=r"`a\|b` ![c](d) &amp; __e__ ~~f~~ `"))
    page = MarkdownIt().enable(["table", "strikethrough"]).render(summary.read_text())
    place, _, _, message, fix = re.findall(r"<td>(.*?)</td>", page)
    shown = html.escape(r"100% [red]a[/red],b:c <i>|*d*\x1b[31m\x9b\u202e\r\n::error::e")
    assert place == f"<code>{shown}.py:1:5</code>"
    assert message == r"<code>a\|b</code> ![c](d) &amp;amp; __e__ ~~f~~ `"
    assert fix == f"safe: {shown}"


def test_summary_stays_under_githubs_limit(summary):
    render("github", *[replace(penalty()[1], message="é" * 5000)] * 200)
    text = summary.read_text(encoding="utf-8")
    assert summary.stat().st_size < 2**20
    assert text.endswith(f"\n{200 - text.count('GRD101')} more are in the log of this step.\n")


def test_summary_that_cannot_be_written_costs_no_annotation(summary):
    summary.mkdir()
    annotation, warning = render("github", *penalty()).splitlines()
    assert "GRD101" in annotation
    assert f"cannot write the step summary to {summary}" in warning
