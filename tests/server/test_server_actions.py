import pytest
from lsp_editor import FIX_ALL, FIXED, HAZARD, codes, span
from lsprotocol import types

pytestmark = pytest.mark.asyncio


async def test_each_fix_and_each_comment_clears_the_finding(editor):
    [diagnostic] = await editor.open("loss.py", HAZARD)
    actions = await editor.actions("loss.py", 2, only=["quickfix"])
    assert [list(action.diagnostics) for action in actions] == [[diagnostic]] * 5
    assert len({action.title for action in actions}) == 5
    texts = [editor.preview(each)[editor.uri("loss.py")] for each in actions]
    epsilon, exact, silenced, assumed, untrained = texts
    assert "\n    # gradlint: assume[nonzero(grad)]\n    return" in assumed
    assert "\n    # gradlint: no-grad\n    return" in untrained
    assert epsilon == FIXED
    assert "_safe_sqrt((grad**2).sum())" in exact
    assert "# gradlint: ignore[sqrt-at-zero]" in silenced
    for text in texts:
        assert await editor.change("loss.py", text) == []


async def test_configured_style_is_preferred(editor):
    (editor.root / "gradlint.toml").write_text('fix-style = "exact"\n')
    await editor.open("loss.py", HAZARD)
    [action] = [each for each in await editor.actions("loss.py", 2) if each.is_preferred]
    assert "torch.where" in editor.preview(action)[editor.uri("loss.py")]


async def test_fix_that_is_the_same_in_both_styles_is_offered_once(editor):
    text = "import torch\ndef f(a, b):\n    return torch.where(b != 0, a / b, 0.0)\n"
    assert codes(await editor.open("loss.py", text)) == ["GRD201"]
    fix, suppression, _ = await editor.actions("loss.py", 2, only=["quickfix"])
    assert "Ignore" in suppression.title
    assert await editor.apply("loss.py", fix) == []


async def test_nothing_is_offered_away_from_findings_or_for_other_kinds(editor):
    await editor.open("loss.py", HAZARD)
    assert await editor.actions("loss.py", 0) == []
    assert await editor.actions("loss.py", 2, only=["refactor", "source.fixAll.ruff"]) == []


async def test_syntax_error_cannot_be_suppressed(editor):
    assert codes(await editor.open("loss.py", "def f(:\n")) == ["GRD001"]
    assert await editor.actions("loss.py", 0) == []
    assert await editor.actions("loss.py", 0, only=[FIX_ALL]) == []


@pytest.mark.parametrize("kind", ["source", "source.fixAll", FIX_ALL])
async def test_fix_all_keeps_every_other_character(editor, kind):
    def twice(code):
        return f"{code}\f# 😀\n{code.replace('def f', 'def g')}".replace("\n", "\r\n").rstrip()

    assert codes(await editor.open("loss.py", twice(HAZARD))) == ["GRD101", "GRD101"]
    [action] = await editor.actions("loss.py", 0, only=[kind])
    assert action.kind == FIX_ALL
    assert editor.preview(action) == {editor.uri("loss.py"): twice(FIXED)}


async def test_fix_all_leaves_unsafe_fixes_to_quick_fixes(editor):
    (editor.root / "gradlint.toml").write_text("unsafe-fixes = true\n")
    risky = "def g(a, b):\n    return torch.acos(torch.clamp(a * b, -1, 1))\n"
    assert codes(await editor.open("loss.py", HAZARD + risky)) == ["GRD101", "GRD105"]
    [action] = await editor.actions("loss.py", 0, only=[FIX_ALL])
    assert editor.preview(action) == {editor.uri("loss.py"): FIXED + risky}
    unsafe, *_ = await editor.actions("loss.py", 4, only=["quickfix"])
    assert "unsafe" in unsafe.title
    assert not unsafe.is_preferred


async def test_client_with_few_capabilities(start_editor):
    editor = await start_editor(capabilities=types.ClientCapabilities())
    await editor.open("loss.py", HAZARD)
    action, *_ = await editor.actions("loss.py", 2)
    assert action.edit.document_changes is None
    assert editor.preview(action) == {editor.uri("loss.py"): FIXED}
    assert (await editor.hover("loss.py", 2, 11)).contents.kind == types.MarkupKind.PlainText


FIRST, SECOND = "torch.sqrt((a * a).sum())", "torch.sqrt((b * b).sum())"
TWO = f"import torch\ndef f(a, b):\n    return '😀', {FIRST} * {SECOND}\n"


@pytest.mark.parametrize("asked_by", ["cursor", "range", "diagnostic", "range among all"])
async def test_the_actions_at_the_second_finding_of_a_line_are_its_own(editor, asked_by):
    first, second = await editor.open("loss.py", TWO)
    inside = second.range.start.character + 1
    at, named = {
        "cursor": (span(2, inside, inside), []),
        "range": (second.range, []),
        "diagnostic": (2, [second]),
        "range among all": (second.range, [first, second]),
    }[asked_by]
    actions = await editor.actions("loss.py", at, ["quickfix"], named)
    assert [list(each.diagnostics) for each in actions] == [[second]] * 5
    texts = [editor.preview(each)[editor.uri("loss.py")] for each in actions]
    assert all(FIRST in text for text in texts)
    assert SECOND not in texts[0]


@pytest.mark.parametrize(
    ("line", "cursor"),
    [(f"{FIRST} * {SECOND}", 0), ("(((a * a).sum().sqrt() - b) ** 2).sum().sqrt()", 16)],
    ids=["side by side", "nested"],
)
async def test_no_title_repeats_where_two_findings_are_meant(editor, line, cursor):
    found = await editor.open("loss.py", f"import torch\ndef f(a, b):\n    return {line}\n")
    assert codes(found) == ["GRD101", "GRD101"]
    actions = await editor.actions("loss.py", span(2, cursor, cursor), ["quickfix"])
    assert len({each.title for each in actions}) == len(actions)
    [ignore] = [each for each in actions if each.title.startswith("Ignore")]
    assert len(ignore.diagnostics) == 2
    assert len([each for each in actions if each.is_preferred]) == 2


@pytest.mark.parametrize(
    "middle_of_an_edit",
    [
        "# y = x / x.norm()  # gradlint: ignore[zero-denominator] x is never zero",
        "y = x / x.nor()  # gradlint: ignore[zero-denominator] x is never zero",
        "y = x / x.nor()  # gradlint: ignore[zero-denominator]",
        "y = x / x.nor()  # noqa: E501, GRD103",
    ],
)
async def test_saving_removes_no_comment(editor, middle_of_an_edit):
    def with_it(text):
        return text.replace("    return", f"    {middle_of_an_edit}\n\n    return")

    assert codes(await editor.open("loss.py", with_it(HAZARD))) == ["GRD002", "GRD101"]
    [action] = await editor.actions("loss.py", 0, only=[FIX_ALL])
    assert editor.preview(action) == {editor.uri("loss.py"): with_it(FIXED)}


async def test_a_bare_unused_comment_is_removed_on_request(editor):
    assert codes(await editor.open("loss.py", "x = 1  # noqa: GRD101\n")) == ["GRD002"]
    [action] = await editor.actions("loss.py", 0)
    assert editor.preview(action) == {editor.uri("loss.py"): "x = 1\n"}


async def test_saving_a_proof_leaves_it_alone(editor):
    await editor.open("loss.py", HAZARD)
    script = await editor.command("gradlint.prove", "loss.py", 2)
    assert "def as_written(" in script
    assert await editor.open("proof.py", script) == []
    assert await editor.actions("proof.py", 0, only=[FIX_ALL]) == []
