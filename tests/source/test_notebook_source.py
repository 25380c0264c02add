import ast
import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from gradlint.source import Replacement, UnreadableSource, bytes_source, cells_source, parse


def names(*cells):
    source = cells_source(cells, "n.ipynb")
    assert not source.skipped
    return {node.id for node in ast.walk(parse(source)) if isinstance(node, ast.Name)} - {"_"}


@pytest.mark.parametrize(
    ("cell", "seen"),
    [
        ("%matplotlib inline\na", "a"),
        ("!pip install \\\n  torch\na", "a"),
        ("!echo it's (\na", "a"),
        ("if a:\n    !ls\nelse:\n    %cd é\n", "a"),
        ("a = !ls\nb, c = %sx ls", "a b c"),
        ("torch.sqrt?\n??torch\nnp.*load*?\na", "a"),
        ("%time a = b(c)", "a b c"),
        ("a = %time b(c)", "a b c"),
        ("%timeit -n 3 b(c)\na", "a"),
        ("%time for b in c: pass\na", "a"),
        ("%%time\na = b", "a b"),
        ("\n%%capture out\n%%time\na = b", "a b"),
        ("%%bash\nfor f in *; do", ""),
        ("%%writefile m.py\na = b", "a b"),
        ("%%writefile m.yaml\na: [", ""),
        ("%%writefile m.py.bak\na: [", ""),
        ("%sql\nSELECT * FROM runs", ""),
        ("%md Some *words*\nand more words", ""),
        ("%sql SELECT 1\na", "a"),
        ("time a = b(c)", "a b c"),
        ("pip install torch\ncd ../data\na", "a"),
        ("a = (b\n% c\n!= d)", "a b c d"),
        ("a = b \\\n% c", "a b c"),
        ("a = '''\n%%not\n!magic'''; b", "a b"),
        ("time = a\nrun (b)\nls if c else d", "time a run b ls c d"),
        ("a = await b()\nasync with c: pass", "a b c"),
        ("  a = 1\n  b = a", "a b"),
        ("%ls\r\na = 1\r\n", "a"),
    ],
)
def test_ipython_syntax(cell, seen):
    assert names("first", cell, "last") == {"first", "last", *seen.split()}


def test_a_half_written_cell_costs_only_itself():
    source = cells_source(["a = 1", None, "x = 1\nb = f(", "'''", "c = a"], "n.ipynb")
    assert [ast.unparse(statement) for statement in parse(source).body] == ["a = 1", "c = a"]
    assert [(error.cell, error.position) for error in source.skipped] == [(3, (2, 6)), (4, (1, 1))]


def test_places_are_relative_to_cells_and_lines_are_the_users():
    source = cells_source([None, "a = 1", "%cd é\nb = 'é' + target\n"], "n.ipynb")
    start = source.text.index("target")
    place = source.place(start, start + 6)
    assert place == ("n.ipynb", 3, (2, 11), (2, 17))
    assert source.span(place) == (start, start + 6)
    assert (source.line(3, 1), source.line_count(3), source.line_count(1)) == ("%cd é", 2, 0)


def test_only_the_users_python_can_be_edited():
    source = cells_source(["import a", "%%time\nb = 1\n!ls\n%time c = 2"], "n.ipynb")
    starts, at = source.line_starts, source.text.index
    assert source.can_edit(8, 8)
    assert not source.can_edit(starts[1], starts[1])  # The line after a cell's last.
    assert not source.can_edit(0, at("b"))
    assert not source.can_edit(starts[2], starts[2])  # Above %%time.
    assert source.can_edit(at("b"), at("b"))
    assert source.can_edit(starts[4], starts[4])
    assert not source.can_edit(starts[4] + 3, starts[4] + 3)  # At the end of !ls.
    assert source.can_edit(at("2"), at("2") + 1)


def notebook():
    output = new_output("stream", text='x = TARGET "source": [é]\n')
    cells = [
        new_markdown_cell("TARGET é"),
        new_code_cell("%cd é\nx = OLD\ny = '</é>'", outputs=[output]),
        new_code_cell("z = 1"),
    ]
    return json.loads(nbformat.writes(new_notebook(cells=cells, metadata={"n": 1.50})))


def with_string_sources():
    document = notebook()
    for cell in document["cells"]:
        cell["source"] = "".join(cell["source"])
    return document


LAYOUTS = {
    "jupyter": lambda: (json.dumps(notebook(), indent=1, ensure_ascii=False) + "\n").encode(),
    "escaped": lambda: json.dumps(notebook(), indent=2).replace("</", "<\\/").encode(),
    "minified": lambda: json.dumps(notebook(), separators=(",", ":")).encode(),
    "strings": lambda: json.dumps(with_string_sources(), indent="\t", ensure_ascii=False).encode(),
    "windows": lambda: json.dumps(notebook(), indent=1).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda: json.dumps(notebook(), indent=1, ensure_ascii=False).encode("utf-16"),
}


def replace_old(data, content):
    source = bytes_source(data, "n.ipynb")
    start = source.text.index("OLD")
    return source.edited([Replacement(start, start + 3, content)]).to_bytes()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edit_changes_nothing_else_in_the_json(layout):
    data = LAYOUTS[layout]()
    encoding = "utf-16" if layout == "utf-16" else "utf-8"
    assert replace_old(data, "NEW") == data.decode(encoding).replace("OLD", "NEW").encode(encoding)


def test_new_lines_are_written_as_jupyter_would():
    data = LAYOUTS["jupyter"]()
    expected = nbformat.reads(data.decode(), 4)
    expected.cells[1].source = expected.cells[1].source.replace("OLD", '1\nw = "é"')
    edited = replace_old(data, '1\nw = "é"').decode()
    nbformat.validate(nbformat.reads(edited, 4))
    assert edited == nbformat.writes(expected) + "\n"


def test_other_languages_hold_no_python():
    document = notebook()
    document["cells"][2]["metadata"] = {"vscode": {"languageId": "sql"}}
    assert bytes_source(json.dumps(document).encode(), "n.ipynb").cells[2] is None
    document["metadata"] = {"kernelspec": {"language": "R"}}
    assert parse(bytes_source(json.dumps(document).encode(), "n.ipynb")).body == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"cells": [\n<<<<<<< HEAD', "not valid JSON"),
        (b"[]", "no list of cells"),
        (b'{"worksheets": []}', "format 3"),
        (b'{"cells": [1]}', "Cell 1"),
        (b'{"cells": [{"cell_type": "Code"}]}', "unknown `cell_type`"),
        (b'{"cells": [{"cell_type": "code", "source": [1]}]}', "cell 1 .* not text"),
        (b"[" * 200_000, "JSON cannot be read"),
        (b'{"cells": "\xe9"}', "not valid utf-8"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_notebook_names_its_fault(data, message):
    with pytest.raises(UnreadableSource, match=message):
        bytes_source(data, "n.ipynb")


def test_a_cell_type_of_a_later_version_is_passed_over():
    cells = [{"cell_type": "widget"}, {"cell_type": "code", "source": "a"}]
    data = json.dumps({"nbformat_minor": 6, "cells": cells}).encode()
    assert bytes_source(data, "n.ipynb").cells == (None, "a")


@pytest.mark.parametrize(("language", "plain"), [("python", "b"), ("sql", None)])
def test_databricks_names_the_language_of_a_cell(language, plain):
    sources = ["%sql SELECT *\nFROM runs", "%python\na", "b"]
    document = {
        "metadata": {"application/vnd.databricks.v1+notebook": {"language": language}},
        "cells": [{"cell_type": "code", "source": source} for source in sources],
    }
    cells = bytes_source(json.dumps(document).encode(), "n.ipynb").cells
    assert cells == (None, "%python\na", plain)


@pytest.mark.parametrize(
    "cell", ["%sql SELECT 1\nx = = 1", "history += (", "config  = (", "%%writefile m.py\n!ls"]
)
def test_a_mistake_does_not_pass_as_a_magic(cell):
    [error] = cells_source([cell], "n.ipynb").skipped
    assert str(error).startswith("Syntax error")


def test_a_line_with_a_prompt_can_be_edited_only_within():
    source = cells_source([">>> a = 1\n>>> b = 2"], "n.ipynb")
    start = source.line_starts[1]
    assert not source.can_edit(start, start)
    assert source.can_edit(start - 1, start - 1)
    assert source.can_edit(start + 4, start + 9)
