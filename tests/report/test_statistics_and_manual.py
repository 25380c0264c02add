import io
import json
from dataclasses import replace

import pytest
from report_samples import SqrtAtZero, penalty, without_colour

from gradlint.finding import Applicability
from gradlint.report import write_rule_list, write_rule_page, write_statistics


def written(write, subject, **options):
    out = io.StringIO()
    write(subject, out, **options)
    return out.getvalue()


@pytest.fixture
def findings():
    _, safe = penalty()
    unsafe = replace(safe, fix=safe.fix._replace(applicability=Applicability.UNSAFE))
    return [replace(safe, code="GRD001", name="unreadable-source", fix=None), unsafe, *[safe] * 9]


def test_statistics_put_the_commonest_first(findings):
    assert written(write_statistics, findings, format="full", colour=False).splitlines() == [
        "10  GRD101  sqrt-at-zero       9 safe fixes, 1 unsafe fix",
        " 1  GRD001  unreadable-source",
    ]


def test_statistics_as_json(findings):
    assert json.loads(written(write_statistics, findings, format="json", colour=False))[0] == {
        "code": "GRD101",
        "name": "sqrt-at-zero",
        "count": 10,
        "safe_fixes": 9,
        "unsafe_fixes": 1,
    }


@pytest.mark.parametrize(("format", "output"), [("concise", ""), ("json", "[]\n")])
def test_statistics_of_nothing(format, output):
    assert written(write_statistics, [], format=format, colour=False) == output


def test_piped_page_is_markdown():
    page = written(write_rule_page, SqrtAtZero(), colour=False)
    assert page == f"# sqrt-at-zero (GRD101)\n\n{SqrtAtZero.explanation()}\n"


def test_page_is_rendered_in_a_terminal():
    page = written(write_rule_page, SqrtAtZero(), colour=True)
    assert "\x1b[" in page
    assert "```" not in page
    assert "torch.sqrt(x[0])" in without_colour(page)


def test_rule_list():
    assert written(write_rule_list, [SqrtAtZero()], colour=False) == (
        "GRD101  sqrt-at-zero  A square root of a value that reaches zero.\n"
    )
