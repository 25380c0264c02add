import pytest
import pytest_asyncio
from lsp_editor import FIX_ALL, HAZARD, codes, span
from lsprotocol import types

pytestmark = pytest.mark.asyncio

TEXT, SETUP, SQUARES, ROOT = (f"cell:{name}" for name in ("text", "setup", "squares", "root"))
CELLS = {
    TEXT: "# Not ( Python",
    SETUP: "%matplotlib inline\nimport torch",
    SQUARES: "# \f\u2028\ndef reduce(x):\n    '😀'; return (x * x).sum()",
    ROOT: "!ls\ndef f(grad):\n    return torch.sqrt(reduce(grad)) - 1",
}


def cell(uri):
    kinds = types.NotebookCellKind
    return types.NotebookCell(kinds.Markup if uri == TEXT else kinds.Code, uri)


def change_cells(editor, **changes):
    notebook = types.VersionedNotebookDocumentIdentifier(2, editor.uri("train.ipynb"))
    event = types.NotebookDocumentChangeEvent(cells=types.NotebookDocumentCellChanges(**changes))
    editor.client.notebook_document_did_change(
        types.DidChangeNotebookDocumentParams(notebook, event)
    )


@pytest_asyncio.fixture
async def diagnostic(editor):
    """Open the notebook, and return its one diagnostic."""
    notebook = types.NotebookDocument(
        editor.uri("train.ipynb"), "jupyter-notebook", 1, [cell(uri) for uri in CELLS]
    )
    items = [
        editor.item(uri, text, "markdown" if uri == TEXT else "python")
        for uri, text in CELLS.items()
    ]
    editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, items))
    assert await editor.published(SETUP) == await editor.published(SQUARES) == []
    [found] = await editor.published(ROOT)
    return found


async def test_names_flow_from_cell_to_cell(editor, diagnostic):
    assert editor.capabilities.notebook_document_sync
    assert (diagnostic.code, diagnostic.range) == ("GRD101", span(2, 11, 35))
    assert SQUARES in {each.location.uri for each in diagnostic.related_information}
    assert (await editor.hover(ROOT, 2, 12)).range == diagnostic.range
    assert await editor.hover(SQUARES, 2, 12) is None


@pytest.mark.parametrize("kind", ["quickfix", FIX_ALL, "notebook.source.fixAll"])
async def test_fix_edits_only_its_cell(editor, diagnostic, kind):
    action, *_ = await editor.actions(ROOT, 2, only=[kind])
    assert editor.preview(action) == {ROOT: CELLS[ROOT].replace("(grad))", "(grad) + 1e-12)")}


async def test_ranged_edit_after_a_form_feed_and_an_emoji(editor, diagnostic):
    insertion = types.TextDocumentContentChangePartial(span(2, 17, 17), "1e-6 + ")
    content = types.NotebookDocumentCellContentChanges(editor.next_version(SQUARES), [insertion])
    change_cells(editor, text_content=[content])
    assert await editor.published(SQUARES) == await editor.published(ROOT) == []


async def test_cells_are_removed_and_added(editor, diagnostic):
    removal = types.NotebookCellArrayChange(start=2, delete_count=1)
    closed = [types.TextDocumentIdentifier(SQUARES)]
    change_cells(editor, structure=types.NotebookDocumentCellChangeStructure(removal, None, closed))
    assert await editor.published(ROOT) == []

    addition = types.NotebookCellArrayChange(start=0, delete_count=0, cells=[cell("cell:new")])
    opened = [editor.item("cell:new", CELLS[SQUARES])]
    change_cells(editor, structure=types.NotebookDocumentCellChangeStructure(addition, opened))
    assert codes(await editor.published(ROOT)) == ["GRD101"]


async def test_closing_clears_every_cell(editor, diagnostic):
    notebook = types.NotebookDocumentIdentifier(editor.uri("train.ipynb"))
    cells = [types.TextDocumentIdentifier(uri) for uri in CELLS]
    editor.client.notebook_document_did_close(types.DidCloseNotebookDocumentParams(notebook, cells))
    assert await editor.published(ROOT) == []


async def test_commands_count_cells_as_reports_do(editor, diagnostic):
    assert "train.ipynb:cell 4:3:12" in await editor.command("gradlint.explain", ROOT, 2)
    assert "def with_fix(" in await editor.command("gradlint.prove", ROOT, 2)
    assert await editor.command("gradlint.explain", TEXT, 0) is None


async def open_notebook(editor, *cells):
    """Each cell is a language and a text. Those that the server does not ask for are left out."""
    [selector] = editor.capabilities.notebook_document_sync.notebook_selector
    wanted = selector.cells and [each.language for each in selector.cells]
    items = [
        editor.item(f"cell:{number}", text, language)
        for number, (language, text) in enumerate(cells, 1)
        if not wanted or language in wanted
    ]
    listed = [cell(item.uri) for item in items]
    notebook = types.NotebookDocument(editor.uri("train.ipynb"), "jupyter-notebook", 1, listed)
    editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, items))
    return await editor.published(items[-1].uri)


async def test_raw_cells_and_those_of_other_languages_are_counted(editor):
    found = await open_notebook(editor, ("raw", "---"), ("sql", "SELECT 1"), ("python", HAZARD))
    assert codes(found) == ["GRD101"]
    assert "train.ipynb:cell 3:3:12" in await editor.command("gradlint.explain", "cell:3", 2)


async def test_a_request_to_fix_one_cell_changes_no_other(editor):
    norm = "def f(x):\n    return jnp.linalg.norm(x)\n"
    texts = ["import jax.numpy as jnp", "%%timeit\nsum(range(9))", norm, norm.replace("f(", "g(")]
    await open_notebook(editor, *(("python", text) for text in texts))
    assert await editor.actions("cell:1", 0, only=[FIX_ALL]) == []
    for kind in ("quickfix", FIX_ALL):
        action, *_ = await editor.actions("cell:4", 1, only=[kind])
        [(changed, text)] = editor.preview(action).items()
        assert (changed, text.count("def _safe_norm(")) == ("cell:4", 1)
    [action] = await editor.actions("cell:1", 0, only=["notebook.source.fixAll"])
    helpers = {uri: text.count("def _safe_norm(") for uri, text in editor.preview(action).items()}
    assert helpers == {"cell:3": 1, "cell:4": 0}


@pytest.mark.parametrize("how", ["removed", "made text", "made raw", "closed with the notebook"])
async def test_a_cell_loses_its_problems_though_the_editor_does_not_close_it(editor, how):
    assert codes(await open_notebook(editor, ("python", ""), ("python", HAZARD))) == ["GRD101"]
    structure = types.NotebookDocumentCellChangeStructure
    if how == "removed":
        change_cells(editor, structure=structure(types.NotebookCellArrayChange(1, 1)))
    elif how == "made text":
        change_cells(editor, data=[types.NotebookCell(types.NotebookCellKind.Markup, "cell:2")])
    elif how == "made raw":
        same = types.NotebookCellArrayChange(1, 1, [cell("cell:2")])
        change_cells(editor, structure=structure(same, [editor.item("cell:2", HAZARD, "raw")]))
    else:
        notebook = types.NotebookDocumentIdentifier(editor.uri("train.ipynb"))
        editor.client.notebook_document_did_close(
            types.DidCloseNotebookDocumentParams(notebook, [])
        )
    assert await editor.published("cell:2") == []
    assert await editor.actions("cell:2", 2) == []
