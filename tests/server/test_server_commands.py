import subprocess
import sys
from pathlib import Path

import pytest
from lsp_editor import FIXED, HAZARD, until

pytestmark = pytest.mark.asyncio

EXPLAIN, PROVE = "gradlint.explain", "gradlint.prove"


@pytest.mark.parametrize("name", ["explain", "prove"])
async def test_unsaved_text_gets_the_answer_of_the_command_line(editor, name):
    assert f"gradlint.{name}" in editor.capabilities.execute_command_provider.commands
    await editor.open("loss.py", HAZARD)
    answer = await editor.command(f"gradlint.{name}", "loss.py", 2)
    (editor.root / "loss.py").write_text(HAZARD)
    command = [Path(sys.executable).with_name("gradlint"), name, "loss.py:3"]
    assert answer == subprocess.check_output(command, encoding="utf-8")


async def test_cursor_chooses_among_the_findings_of_a_line(editor):
    line = "    return '😀😀😀😀', torch.sqrt((x * x).sum()), torch.sqrt((y * y).sum())\n"
    await editor.open("loss.py", f"import torch\ndef f(x, y):\n{line}")
    first, second = line.index("torch"), line.rindex("torch")
    in_first, in_second = second + 1, second + 4  # Each emoji is two units.
    assert f"loss.py:3:{first + 1}" in await editor.command(PROVE, "loss.py", 2, in_first)
    assert f"loss.py:3:{second + 1}" in await editor.command(PROVE, "loss.py", 2, in_second)


async def test_silent_line_is_explained(editor):
    await editor.open("loss.py", FIXED)
    assert "verdict   not reported" in await editor.command(EXPLAIN, "loss.py", 2)


@pytest.mark.parametrize(
    ("command", "name", "text", "line", "reason"),
    [
        (EXPLAIN, "loss.py", HAZARD, 0, "no operation that gradlint knows"),
        (EXPLAIN, "loss.py", HAZARD, 99, "no operation that gradlint knows"),
        (PROVE, "loss.py", FIXED, 2, "no finding on this line"),
        (PROVE, "loss.py", "def f(:\n", 0, "loss.py: "),
        (EXPLAIN, ".venv/loss.py", HAZARD, 2, "exclude this file"),
        (EXPLAIN, "closed.py", None, 2, "not an open Python file"),
    ],
)
async def test_user_is_told_why_there_is_no_answer(editor, command, name, text, line, reason):
    if text:
        await editor.open(name, text)
    assert await editor.command(command, name, line) is None
    await until(lambda: editor.client.messages)
    [shown] = editor.client.messages
    assert reason in shown.message
    assert "internal error" not in shown.message
