import io
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from report_samples import AWKWARD, awkward, parsed, penalty, render

from gradlint.report import FORMATS, write_report


@pytest.mark.parametrize("format", FORMATS)
def test_no_control_character_gets_through(format):
    output = render(format, *awkward())
    assert "GRD101" in output
    assert all(line.isprintable() for line in output.split("\n"))
    assert "\n::error" not in output


@pytest.mark.parametrize("format", FORMATS)
def test_file_name_that_is_not_utf8(format):
    assert b"caf" in render(format, *penalty("caf\udce9.py")).encode()


@pytest.mark.parametrize("format", FORMATS)
def test_source_that_is_gone(format):
    assert "GRD101" in render(format, penalty()[1])


def test_brackets_and_markup_are_kept_in_a_terminal():
    line = render("concise", *awkward(), colour=True)
    assert line.count(r"100% [red]a[/red],b:c <i>|*d*\x1b[31m\x9b\u202e\r\n::error::e") == 2
    assert line.count("\n") == 1


def test_json_keeps_awkward_text_exactly():
    [finding] = parsed("json", *awkward())
    assert (finding["filename"], finding["message"]) == (f"{AWKWARD}.py", AWKWARD)


@pytest.mark.parametrize(
    ("format", "output"),
    [
        *[(format, "") for format in ("full", "concise", "github")],
        *[(format, "[]\n") for format in ("json", "gitlab", "lsp")],
    ],
)
def test_no_findings(format, output):
    assert render(format) == output


@pytest.mark.parametrize("format", FORMATS)
def test_sources_and_rules_are_fetched_once_and_only_if_needed(format):
    source, finding = penalty()
    calls = Counter()
    write_report(
        format,
        [finding] * 3,
        io.StringIO(),
        sources=lambda _: calls.update(["sources"]) or source,
        rules=lambda: calls.update(["rules"]) or [],
        colour=False,
    )
    assert calls["sources"] == (format in ("full", "sarif", "rdjson", "lsp"))
    assert calls["rules"] == (format == "sarif")


def test_plain_output_imports_no_slow_library():
    script = (
        "import sys, report_samples as samples\n"
        f"for format in {FORMATS}: samples.render(format, *samples.penalty())\n"
        "print(sorted({'rich', 'libcst', 'pygls', 'lsprotocol'} & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent)
    assert output.strip() == b"[]"


def test_unknown_format_is_named():
    with pytest.raises(ValueError, match=r"'junit'.*full, concise"):
        render("junit")
