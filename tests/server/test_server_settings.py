import subprocess
import sys
from pathlib import Path

import pytest
from lsp_editor import FIX_ALL, FIXED, HAZARD, ONLY_STRICT, codes, until

pytestmark = pytest.mark.asyncio


async def test_settings_are_followed_as_they_appear_change_and_go(editor):
    assert codes(await editor.open("loss.py", HAZARD)) == ["GRD101"]
    editor.save_elsewhere("pyproject.toml", '[tool.gradlint]\nignore = ["sqrt-at-zero"]\n')
    assert await editor.published("loss.py") == []
    editor.save_elsewhere("pyproject.toml", "[tool.gradlint]\nepsilon = 1e-6\n")
    assert codes(await editor.published("loss.py")) == ["GRD101"]
    [action] = await editor.actions("loss.py", 0, only=[FIX_ALL])
    assert "1e-12" not in editor.preview(action)[editor.uri("loss.py")]
    (editor.root / "pyproject.toml").unlink()
    [action] = await editor.actions("loss.py", 0, only=[FIX_ALL])
    assert editor.preview(action) == {editor.uri("loss.py"): FIXED}


async def test_each_file_has_its_nearest_settings(editor):
    (editor.root / "old").mkdir()
    (editor.root / "old/gradlint.toml").write_text('ignore = ["GRD1"]\n')
    (editor.root / "gradlint.toml").write_text('per-file-ignores = {"demo_*.py" = ["GRD101"]}\n')
    assert await editor.open("old/loss.py", HAZARD) == []
    assert await editor.open("demo_loss.py", HAZARD) == []
    assert codes(await editor.open("loss.py", HAZARD)) == ["GRD101"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("gradlint.toml", "strcit = true\n", "Did you mean `strict`?"),
        ("pyproject.toml", "[tools.gradlint]\nstrict = true\n", "`[tool.gradlint]`"),
        ("pyproject.toml", "[tool.gradlint\n", "not valid TOML"),
        ("gradlint.toml", "baseline = 'gone.json'\n", "gone.json cannot be read"),
    ],
)
async def test_wrong_settings_stay_in_sight_until_they_are_mended(editor, name, text, cause):
    (editor.root / name).write_text(text)
    [diagnostic] = await editor.open("loss.py", HAZARD)
    assert diagnostic.message.startswith("This file was not checked")
    assert cause in diagnostic.message
    assert await editor.change("loss.py", HAZARD + "\n") == [diagnostic]
    assert await editor.open("other.py", "") == [diagnostic]
    assert await editor.actions("loss.py", 0) == await editor.actions("loss.py", 2) == []
    [shown] = editor.client.messages
    assert cause in shown.message
    editor.save_elsewhere(name, "[tool.gradlint]\n")
    assert codes(await editor.published("loss.py")) == ["GRD101"]
    assert await editor.published("other.py") == []


@pytest.mark.parametrize("name", ["vendored/loss.py", ".venv/lib/loss.py"])
async def test_excluded_files_are_neither_reported_nor_fixed(editor, name):
    (editor.root / "gradlint.toml").write_text('extend-exclude = ["vendored"]\n')
    assert await editor.open(name, HAZARD) == []
    assert await editor.actions(name, 2, only=[FIX_ALL]) == []


async def test_baselined_findings_are_neither_reported_nor_fixed(editor):
    (editor.root / "loss.py").write_text(HAZARD)
    command = [Path(sys.executable).with_name("gradlint"), "check", "--no-cache"]
    subprocess.run([*command, "--write-baseline", "known.json"], check=True, capture_output=True)
    (editor.root / "gradlint.toml").write_text('baseline = "known.json"\n')
    moved = "\n\n" + HAZARD
    [diagnostic] = await editor.open("loss.py", moved + HAZARD.replace("def f", "def g"))
    assert diagnostic.range.start.line == 7
    [action] = await editor.actions("loss.py", 0, only=[FIX_ALL])
    assert editor.preview(action)[editor.uri("loss.py")] == moved + FIXED.replace("def f", "def g")

    (editor.root / "loss.py").write_text("")
    subprocess.run([*command, "--write-baseline", "new.json"], check=True, capture_output=True)
    (editor.root / "new.json").replace(editor.root / "known.json")
    assert codes(await editor.published("loss.py")) == ["GRD101", "GRD101"]


async def test_wrong_initialization_options_are_named(start_editor):
    editor = await start_editor(debounce=5, timeoutMs="soon")
    await until(lambda: len(editor.client.messages) == 2)
    unknown, wrong = (shown.message for shown in editor.client.messages)
    assert "`debounce`; the nearest is `debounceMs`" in unknown
    assert "`timeoutMs` must be a number" in wrong
    assert codes(await editor.open("loss.py", HAZARD)) == ["GRD101"]


async def test_editor_settings_lie_over_the_projects_until_they_are_unset(editor):
    (editor.root / "gradlint.toml").write_text("strict = true\n")
    assert codes(await editor.open("loss.py", ONLY_STRICT)) == ["GRD101"]
    editor.configure({"gradlint": {"strict": False}})
    assert await editor.published("loss.py") == []
    editor.configure({"pylsp": {"strict": True}})
    assert await editor.published("loss.py") == []
    editor.configure({"gradlint": {"strict": None}})
    assert codes(await editor.published("loss.py")) == ["GRD101"]
    assert not editor.client.messages


async def test_editor_settings_are_also_initialization_options(start_editor):
    editor = await start_editor(**{"strict": True, "fix-style": "exact"})
    assert codes(await editor.open("weak.py", ONLY_STRICT)) == ["GRD101"]
    await editor.open("loss.py", HAZARD)
    [action] = await editor.actions("loss.py", 0, only=[FIX_ALL])
    assert "torch.where" in editor.preview(action)[editor.uri("loss.py")]
    editor.configure({"gradlint": {"fix-style": "epsilon"}})
    [action] = await editor.actions("loss.py", 0, only=[FIX_ALL])
    assert editor.preview(action) == {editor.uri("loss.py"): FIXED}


async def test_wrong_editor_settings_are_named(editor):
    editor.configure({"gradlint": {"fixStyle": "exact", "fix-style": ["exact"], "strict": "yes"}})
    await until(lambda: len(editor.client.messages) == 3)
    unknown, style, strict = (shown.message for shown in editor.client.messages)
    assert "`fixStyle`; the nearest is `fix-style`" in unknown
    assert '"epsilon", "exact"' in style
    assert "`strict` must be true, false or null" in strict
    assert await editor.open("loss.py", ONLY_STRICT) == []
