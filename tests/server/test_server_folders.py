"""Workspaces of no folder, one, or several."""

import asyncio

import pytest
from lsp_editor import FIX_ALL, FIXED, HAZARD, ONLY_STRICT, codes, until
from lsprotocol import types

pytestmark = pytest.mark.asyncio


@pytest.mark.parametrize("folders", [["dist/app"], ["first", "dist/app"], [".", "dist/app"], []])
@pytest.mark.parametrize("settings", [[], ["."], [".", "dist/app"]], ids=str)
async def test_a_project_below_an_excluded_name_is_checked(start_editor, folders, settings):
    editor = await start_editor(folders=dict.fromkeys(folders))
    (editor.root / "dist/app").mkdir(parents=True, exist_ok=True)
    for folder in settings:
        (editor.root / folder / "gradlint.toml").touch()
    assert codes(await editor.open("dist/app/loss.py", HAZARD)) == ["GRD101"]
    assert await editor.open("dist/app/env/site-packages/loss.py", HAZARD) == []
    if folders:
        assert await editor.open("dist/app/dist/loss.py", HAZARD) == []


async def test_a_workspace_that_is_opened_through_a_link(start_editor, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "dist").symlink_to("real")
    editor = await start_editor(folders={"dist/app": None})
    assert codes(await editor.open("dist/app/loss.py", HAZARD)) == ["GRD101"]


async def test_each_folder_has_its_own_settings(start_editor):
    own = {"strict": True, "fix-style": "exact", "path": "for the extension"}
    editor = await start_editor(folders={"a": {"strict": None}, "b": own, "b/inner": {}})
    for folder, is_own in (("a", False), ("b", True), ("b/inner", False), ("elsewhere", False)):
        assert codes(await editor.open(f"{folder}/weak.py", ONLY_STRICT)) == ["GRD101"] * is_own
        await editor.open(f"{folder}/loss.py", HAZARD)
        [action] = await editor.actions(f"{folder}/loss.py", 0, only=[FIX_ALL])
        assert (FIXED not in editor.preview(action).values()) == is_own
    assert not editor.client.messages


async def test_settings_and_folders_are_followed_as_they_change(start_editor):
    editor = await start_editor(folders={"a": None})

    def configure(folder, section):
        editor.client.set_configuration(section, section="gradlint", scope_uri=editor.uri(folder))

    assert await editor.open("b/weak.py", ONLY_STRICT) == []
    configure("b", {"strict": True})
    change = types.WorkspaceFoldersChangeEvent([types.WorkspaceFolder(editor.uri("b"), "b")], [])
    editor.client.workspace_did_change_workspace_folders(
        types.DidChangeWorkspaceFoldersParams(change)
    )
    assert codes(await editor.published("b/weak.py")) == ["GRD101"]

    for folder in "ab":
        configure(folder, {"strict": "no"})
    for _ in range(3):
        editor.configure(None)
    assert await editor.published("b/weak.py") == []
    assert ["`strict` must be" in each.message for each in editor.client.messages] == [True]


@pytest.mark.parametrize("manner", ["late", "with an error"])
async def test_an_editor_that_answers_badly_holds_nothing_up(editor, manner):
    may_answer = asyncio.Event()

    async def answer(params):
        await may_answer.wait()
        if manner == "with an error":
            raise ValueError("no settings here")
        return [{"strict": True}] * len(params.items)

    editor.client.protocol.fm.features[types.WORKSPACE_CONFIGURATION] = answer
    editor.client.report_server_error = lambda *_: None
    assert await editor.open("weak.py", ONLY_STRICT) == []
    editor.configure(None)
    assert await editor.published("weak.py") == []
    may_answer.set()
    if manner == "late":
        await until(lambda: editor.client.diagnostics.get(editor.uri("weak.py")))
    assert codes(await editor.open("loss.py", HAZARD)) == ["GRD101"]
