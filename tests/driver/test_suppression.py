import pytest

from gradlint import Settings, check_source, fix_source
from gradlint.driver.suppression import suppression_edit, suppression_replacements
from gradlint.source import Replacement, text_source

ROOT = "torch.sqrt((x * x).sum())"
IGNORE = "# gradlint: ignore[sqrt-at-zero]"


def module(body):
    return f"import torch\ndef f(x, y):\n    {body}\n"


def codes(body, **settings):
    return [finding.code for finding in check_source(module(body), Settings(**settings))]


@pytest.mark.parametrize(
    "body",
    [
        f"return {ROOT}  {IGNORE}",
        f"return {ROOT}  #gradlint:ignore[ GRD101, ] x is never zero, see #12",
        f"return {ROOT}  # type: ignore  {IGNORE}",
        f"return {ROOT}  # noqa",
        f"return {ROOT}  # NOQA: E501 GRD101 because",
        f"{IGNORE}\n    return {ROOT}",
        f"{IGNORE} as\n    # x is never zero\n    return {ROOT}",
        f"return torch.sqrt(\n(x * x).sum()  {IGNORE}\n)",
        f"return torch.sqrt(\n(x * x).sum()\n)  {IGNORE}",
        f"return {ROOT}\n# gradlint: ignore-file[GRD101]",
        f'return {ROOT}, f"{{y["#"]}}"  {IGNORE}',
    ],
)
def test_silenced(body):
    assert codes(body) == []
    assert fix_source(module(body)) == module(body)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"return {ROOT}, '{IGNORE}'", ["GRD101"]),
        (f"return {ROOT}  # noqa: E501", ["GRD101"]),
        (f"return {ROOT}  # noqa: line-too-long", ["GRD101"]),
        (f"return {ROOT}  # gradlint: ignore[single-where]", ["GRD101", "GRD002"]),
        (f"return {ROOT}  # gradlint: ignore", ["GRD101", "GRD002"]),
        (f"y = 1  {IGNORE}\n    return {ROOT}", ["GRD002", "GRD101"]),
        (f"{IGNORE}\n\n    return {ROOT}", ["GRD002", "GRD101"]),
    ],
)
def test_not_silenced(body, expected):
    assert codes(body) == expected


def test_a_comment_that_other_settings_need_is_not_unused():
    assert codes("return torch.sqrt(x) + y", strict=True) == ["GRD101"]
    assert codes(f"return torch.sqrt(x) + y  {IGNORE}") == []
    assert codes(f"return {ROOT}  {IGNORE}", ignore=["GRD101"]) == []


def test_comments_in_a_broken_file_are_not_judged():
    assert codes(f"return (  {IGNORE}") == ["GRD001"]
    assert codes("return (  # noqa") == ["GRD001"]
    assert codes("return (\n# gradlint: ignore-file[unreadable-source]") == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"return x  {IGNORE}", "return x"),
        (f"{IGNORE}\n    return x", "return x"),
        (f"return x  # pylint: disable=all  {IGNORE}", "return x  # pylint: disable=all"),
        (f"# Own words.\n    return x  {IGNORE}", "# Own words.\n    return x"),
        (f"return x  {IGNORE}  # type: ignore", "return x  # type: ignore"),
        (f"return x  {IGNORE}  # noqa: GRD201", "return x"),
        ("return x  # noqa: E501, GRD101", "return x  # noqa: E501"),
        (f"return {ROOT}  # gradlint: ignore[GRD201, sqrt-at-zero]", f"return {ROOT}  {IGNORE}"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_unused_comment_is_removed(before, after, newline):
    before, after = (module(body).replace("\n", newline) for body in (before, after))
    assert fix_source(before) == after


@pytest.mark.parametrize(
    "body",
    [
        f"return x  {IGNORE} x is never zero, see #12",
        f"return x  {IGNORE}  # x is never zero",
        f"return x  # x is never zero  {IGNORE}",
        f"return x  {IGNORE} 零にならない  # type: ignore",
        f"{IGNORE}\n    # x is never zero\n    return x",
        f"# x is never zero\n    {IGNORE}\n    return x",
        f"# y = {ROOT}  {IGNORE}\n    return x",
        f"{IGNORE}\n    # y = {ROOT}\n    return x",
        f"return {ROOT.replace('sqrt', 'sqr')}  {IGNORE} x is never zero",
        f"return {ROOT}  # gradlint: ignore[GRD201, sqrt-at-zero] y is never zero",
        "return x  # gradlint: ignore[sqrt-at-zer] x is never zero",
        "return x  # gradlint: ignore x is never zero",
        "return x  # noqa: GRD101 - x is never zero",
        "return x\n# gradlint: ignore-file[GRD101] inputs are unit vectors",
    ],
)
def test_an_unused_comment_with_a_reason_is_reported_and_never_removed(body):
    assert codes(body) == ["GRD002"]
    assert fix_source(module(body), Settings(unsafe_fixes=True)) == module(body)


def test_all_silences_every_rule_but_that_for_unreadable_code():
    assert codes(f"return {ROOT}  # gradlint: ignore[ALL]") == []
    assert codes("return x\n# gradlint: ignore-file[ALL]") == []
    assert codes("return (\n# gradlint: ignore-file[ALL]") == ["GRD001"]


def test_a_misspelt_name_gets_a_hint_and_stays():
    text = module("return x  # gradlint: ignore[single-were]")
    (finding,) = check_source(text)
    assert "Did you mean `single-where`?" in finding.message
    assert fix_source(text) == text
    assert fix_source(text, Settings(unsafe_fixes=True)) == module("return x")


def test_unused_ignore_can_itself_be_silenced():
    assert codes("return x  # gradlint: ignore[GRD101, unused-ignore]") == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"return {ROOT} + {ROOT}", f"return {ROOT} + {ROOT}  {IGNORE}"),
        (f"return {ROOT}  # own", f"return {ROOT}  # own  {IGNORE}"),
        (f"return {ROOT} \\\n + 1", f"{IGNORE}\n    return {ROOT} \\\n + 1"),
        (f"return {ROOT}, '''\n'''", f"{IGNORE}\n    return {ROOT}, '''\n'''"),
        (
            f"return {ROOT}  # gradlint: ignore[GRD002] why",
            f"return {ROOT}  # gradlint: ignore[GRD002, sqrt-at-zero] why",
        ),
    ],
)
def test_comments_are_added_where_python_allows_them(before, after):
    source = text_source(module(before), "m.py")
    edited = source.edited(suppression_replacements(source, check_source(source.text)))
    assert edited.text == module(after)
    assert codes(after) == []


def test_the_edit_for_one_finding():
    source = text_source(module(f"return {ROOT}").rstrip(), "m.py")
    edit = suppression_edit(source, *check_source(source.text))
    edited = source.edited([Replacement(*source.span(edit.place), edit.content)])
    assert edited.text == f"{source.text}  {IGNORE}"


def test_there_is_no_edit_between_two_backslashes():
    source = text_source(module(f"return 1 + \\\n {ROOT} \\\n + 1"), "m.py")
    assert suppression_edit(source, *check_source(source.text)) is None
