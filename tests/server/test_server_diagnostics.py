import pytest
from lsp_editor import FIXED, HAZARD, codes, span
from lsprotocol import types

pytestmark = pytest.mark.asyncio

CALLER = "import torch\nfrom ops import reduce\ndef f(x):\n    return torch.sqrt(reduce(x))\n"
HELPER = "def reduce(x):\n    return (x * x).sum()\n"
GUARDED_HELPER = "def reduce(x):\n    return (x * x).sum() + 1e-6\n"


@pytest.mark.parametrize(
    ("offered", "start"), [(None, 17), (["utf-8", "utf-16"], 19), (["utf-32"], 16)]
)
async def test_emoji_before_a_hazard_and_its_quick_fix(start_editor, offered, start):
    editor = await start_editor(encodings=offered)
    assert editor.capabilities.position_encoding == (offered or ["utf-16"])[0]
    [diagnostic] = await editor.open("loss.py", HAZARD.replace("return", 'return "😀",'))
    assert (diagnostic.code, diagnostic.source) == ("GRD101", "gradlint")
    assert diagnostic.range == span(2, start, start + len("torch.sqrt((grad**2).sum())"))

    [action] = [each for each in await editor.actions("loss.py", 2) if each.is_preferred]
    assert await editor.apply("loss.py", action) == []
    assert editor.texts[editor.uri("loss.py")] == FIXED.replace("return", 'return "😀",')


async def test_only_line_ends_end_lines(editor):
    [diagnostic] = await editor.open("loss.py", "# \f \u2028 \x85\r\n" + HAZARD.replace("\n", "\r"))
    assert diagnostic.range == span(3, 11, 38)


async def test_closing_clears(editor):
    assert codes(await editor.open("50% [é].py", HAZARD)) == ["GRD101"]
    assert await editor.close("50% [é].py") == []


async def test_buffer_that_has_no_file(editor):
    [diagnostic] = await editor.open("untitled:Untitled-1", HAZARD)
    assert {each.location.uri for each in diagnostic.related_information} == {"untitled:Untitled-1"}


async def test_other_languages_are_left_alone(editor):
    item = editor.item("notes.md", "# Not ( Python\n)(", language="markdown")
    editor.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    await editor.open("loss.py", HAZARD)
    assert await editor.actions("notes.md", 0) == []
    assert item.uri not in editor.client.diagnostics


async def test_typing_is_debounced_but_requests_see_the_latest_text(start_editor):
    editor = await start_editor(debounceMs=3_600_000)
    assert await editor.open("loss.py", FIXED) == []
    editor.type("loss.py", HAZARD)
    assert await editor.hover("loss.py", 2, 12)
    await editor.open("other.py", "")
    assert editor.uri("loss.py") not in editor.client.diagnostics


async def test_burst_of_edits_is_answered_for_the_last(start_editor):
    editor = await start_editor(debounceMs=1000)
    await editor.open("loss.py", "")
    for length in range(len(HAZARD) + 1):
        editor.type("loss.py", HAZARD[:length])
    assert codes(await editor.published("loss.py")) == ["GRD101"]


async def test_trace_leads_into_a_file_that_is_not_open(editor):
    (editor.root / "ops.py").write_text(HELPER.replace("return", "_ = '😀'; return"), "utf-8")
    [diagnostic] = await editor.open("loss.py", CALLER)
    locations = [each.location for each in diagnostic.related_information]
    inside = [each.range for each in locations if each.uri == editor.uri("ops.py")]
    assert span(1, 21, 34) in inside


async def test_callers_follow_an_unsaved_helper(editor):
    (editor.root / "ops.py").write_text(HELPER)
    await editor.open("ops.py", HELPER)
    assert codes(await editor.open("loss.py", CALLER)) == ["GRD101"]

    await editor.change("ops.py", GUARDED_HELPER)
    assert await editor.published("loss.py") == []

    await editor.close("ops.py")
    assert codes(await editor.published("loss.py")) == ["GRD101"]


async def test_callers_follow_a_helper_that_was_never_saved(editor):
    assert await editor.open("loss.py", CALLER) == []
    await editor.open("ops.py", HELPER)
    assert codes(await editor.published("loss.py")) == ["GRD101"]


async def test_callers_follow_a_helper_on_disk(editor):
    (editor.root / "ops.py").write_text(HELPER)
    assert codes(await editor.open("loss.py", CALLER)) == ["GRD101"]
    editor.save_elsewhere("ops.py", GUARDED_HELPER)
    assert await editor.published("loss.py") == []


async def test_unrelated_documents_are_not_analysed_again(editor):
    # A file that mentions `grad` may train, which concerns every other.
    hazard, fixed = (each.replace("grad", "x") for each in (HAZARD, FIXED))
    await editor.open("other.py", hazard.replace("def f", "def unrelated"))
    await editor.open("loss.py", hazard)
    await editor.change("loss.py", fixed)
    await editor.hover("loss.py", 0, 0)
    assert editor.uri("other.py") not in editor.client.diagnostics


LENGTH = HAZARD.replace("def f", "def length")
UNTRAINED = (
    "import torch\nfrom ops import length\n@torch.no_grad()\ndef show(x): return length(x)\n"
)


async def test_a_new_caller_on_disk_reaches_an_open_document(editor):
    assert codes(await editor.open("ops.py", LENGTH)) == ["GRD101"]
    editor.client.diagnostics.clear()
    (editor.root / "view.py").write_text(UNTRAINED)
    assert await editor.published("ops.py") == []


async def test_an_unsaved_caller_reaches_an_open_document(editor):
    (editor.root / "ops.py").write_text(LENGTH)
    await editor.open("view.py", "")
    assert codes(await editor.open("ops.py", LENGTH)) == ["GRD101"]
    editor.client.diagnostics.clear()
    await editor.change("view.py", UNTRAINED)
    assert await editor.published("ops.py") == []


async def test_hover_explains_the_rule(editor):
    [diagnostic] = await editor.open("loss.py", HAZARD)
    hover = await editor.hover("loss.py", 2, 11)
    assert hover.range == diagnostic.range
    assert hover.contents.kind == types.MarkupKind.Markdown
    assert hover.contents.value.startswith("`sqrt-at-zero`: A square root")
    assert hover.contents.value.endswith("`gradlint rule sqrt-at-zero` has an example and the fix.")
    ask = types.ExecuteCommandParams("gradlint.rule", ["sqrt-at-zero"])
    assert "```python" in await editor.client.workspace_execute_command_async(ask)
    assert await editor.hover("loss.py", 2, 10) is None
    assert await editor.hover("loss.py", 99, 99) is None
