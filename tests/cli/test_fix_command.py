import subprocess
import textwrap

import nbformat
import pytest
from cli_project import CALLER, FIXED, HAZARD, HELPER, LOGARITHM, rule_class
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

SAVED = {
    "crlf.py": lambda text: text.replace("\n", "\r\n").encode(),
    "cr.py": lambda text: text.replace("\n", "\r").encode(),
    "bom.py": lambda text: text.encode("utf-8-sig"),
    "tabs é.py": lambda text: text.replace("    ", "\t").rstrip().encode(),
    "feed.py": lambda text: text.replace("def f", "\fdef f").encode(),
    "emoji.py": lambda text: text.replace("f(x):\n    return", "f(x):\n    return '😀',").encode(),
    "latin.py": lambda text: f"# coding: latin-1\n{text}# é\n".encode("latin-1"),
    "sjis.py": lambda text: f"# coding: shift_jis\n{text}'表'\n".encode("shift_jis"),
    "cp932.py": lambda text: b"# coding: cp932\n# \x87\x90\n" + text.encode(),
}


def contents(project):
    return {name: (project.root / name).read_bytes() for name in SAVED}


def saved(text):
    return {name: save(text) for name, save in SAVED.items()}


def test_files_as_people_save_them(project):
    project.write(saved(HAZARD))
    assert [finding["code"] for finding in project.findings()] == ["GRD101"] * len(SAVED)
    done = project.check("--fix")
    assert done.returncode == 0
    assert done.stdout.endswith(". Found 9 problems (9 fixed, 0 remaining).\n")
    assert contents(project) == saved(FIXED)


def test_the_diff_writes_nothing_and_git_applies_it(project):
    project.write(saved(HAZARD))
    done = project.check("--diff")
    assert done.returncode == 1
    assert done.stderr.endswith(" files. Would fix 9 problems.\n")
    assert contents(project) == saved(HAZARD)
    patch = done.stdout.encode("utf-8", "surrogateescape")
    subprocess.run(["git", "apply", "-p0"], input=patch, cwd=project.root, check=True)
    assert contents(project) == saved(FIXED)
    assert project.check("--diff").returncode == 0


def test_what_is_left_is_reported_at_its_new_place(project):
    project.write({"m.py": "# gradlint: ignore[GRD101]\nx = 1  # gradlint: ignore[typo]\n"})
    assert project.found("--fix") == ["m.py:1 GRD002"]
    assert "1 can be fixed with --fix --unsafe-fixes." in project.check("--fix").stdout
    assert project.found("--fix", "--unsafe-fixes") == []
    assert project.read("m.py") == "x = 1\n"


def test_the_fix_style(project):
    project.write({"m.py": HAZARD})
    assert project.found("--fix", "--fix-style", "epsilon") == []
    assert project.read("m.py") == HAZARD.replace("sum()", "sum() + 1e-12")


def test_standard_input_is_fixed_to_standard_output(project):
    project.write({"m.py": "on disk"})
    done = project.check("--fix", "--stdin-filename", "m.py", stdin=SAVED["crlf.py"](HAZARD))
    assert (done.returncode, done.stdout) == (0, FIXED.replace("\n", "\r\n"))
    assert project.read("m.py") == "on disk"
    broken = project.check("--fix", "-", stdin=b"def f(:")
    assert (broken.returncode, broken.stdout) == (1, "def f(:")
    assert "GRD001" in broken.stderr


def test_a_read_only_file_is_named_and_the_others_are_fixed(project):
    project.write({"a.py": HAZARD, "b.py": HAZARD})
    (project.root / "a.py").chmod(0o444)
    done = project.check("--fix")
    assert (done.returncode, project.read("a.py"), project.read("b.py")) == (2, HAZARD, FIXED)
    assert done.stderr == "error: a.py was left as it is: it is read-only.\n"
    assert "a.py:3:12: GRD101" in done.stdout
    assert "(1 fixed, 1 remaining)" in done.stdout


def test_a_file_saved_during_the_run_is_left_alone(project):
    project.install_pack({"pack.py": rule_class(check="open('a.py', 'w').write('new'); return ()")})
    project.write({"a.py": HAZARD, "b.py": LOGARITHM})
    done = project.check("--fix")
    assert (done.returncode, project.read("a.py")) == (2, "new")
    assert "a.py was left as it is: it changed after it was read" in done.stderr


def test_a_second_run_has_nothing_to_do_across_files(project):
    project.write({"caller.py": CALLER, "helper.py": HELPER + HAZARD})
    assert project.found("--fix") == []
    assert "_safe_sqrt(measure(x))" in project.read("caller.py")
    assert project.check("--diff", "--no-cache").stdout == ""


def test_a_comment_that_another_files_fix_makes_idle_goes_in_the_same_run(project):
    helper = "import torch\ndef length(x):\n    return torch.sqrt((x * x).sum())\n"
    caller = "from helper import length\ndef unit(x):\n    return x / length(x)"
    project.write({"helper.py": helper, "caller.py": f"{caller}  # gradlint: ignore[GRD103]"})
    assert project.found() == ["helper.py:3 GRD101"]
    assert project.found("--fix", "--fix-style=epsilon", "--unsafe-fixes") == []
    assert project.read("caller.py") == caller


def test_add_ignores(project):
    project.write({"a.py": SAVED["crlf.py"](HAZARD), "b.py": "def f(:"})
    done = project.check("--add-ignores")
    assert "comments for 1 problem.\n1 problem could not be silenced." in done.stdout
    assert project.read("a.py").endswith("sum())  # gradlint: ignore[sqrt-at-zero]\r\n")
    assert project.found() == ["b.py:1 GRD001"]


@pytest.fixture
def notebook(project):
    cells = [
        new_markdown_cell("# Title é"),
        new_code_cell("%matplotlib inline\nimport torch\n!ls"),
        new_code_cell("def measure(x):\n    return (x * x).sum()"),
        new_code_cell("half = written("),
        new_code_cell(
            "%%time\nawait go()\ndef f(x):\n    return torch.sqrt(measure(x))",
            outputs=[new_output("stream", text="measure(x))")],
        ),
    ]
    project.write({"n.ipynb": nbformat.writes(new_notebook(cells=cells))})
    return project.read("n.ipynb")


def test_a_notebook_is_checked_across_cells_and_fixed_in_place(project, notebook):
    places = [(f["code"], f["cell"], f["location"]["row"]) for f in project.findings()]
    assert places == [("GRD001", 4, 1), ("GRD101", 5, 4)]
    assert "--- n.ipynb:cell 5" in project.check("--diff").stdout
    assert project.found("--fix", "--fix-style=epsilon") == ["n.ipynb:1 GRD001"]
    assert project.read("n.ipynb") == notebook.replace("sqrt(measure(x)", "sqrt(measure(x) + 1e-12")
    nbformat.validate(nbformat.reads(project.read("n.ipynb"), 4))


def test_ignores_are_added_to_a_notebook(project, notebook):
    project.check("--add-ignores")
    line = "sqrt(measure(x))"
    expected = notebook.replace(line, f"{line}  # gradlint: ignore[sqrt-at-zero]")
    assert project.read("n.ipynb") == expected


def test_a_suppression_is_kept_while_a_helper_cannot_be_read(project):
    silenced = CALLER.replace("(x))", "(x))  # gradlint: ignore[sqrt-at-zero] never flat")
    project.write({"loss.py": silenced, "helper.py": "def measure(:\n"})
    assert project.check("--fix", "loss.py").returncode == 0
    assert project.read("loss.py") == silenced


def test_a_fix_that_does_not_parse_costs_only_itself(project):
    pack = textwrap.dedent('''
        import libcst as cst
        from gradlint import Confidence, Hazard, Op, Replace, Rule
        class Broken(Rule):
            """Its fix is no expression."""
            code, name, operations = "ABC1", "broken-fix", [Op.LOG]
            def check(self, node, facts):
                repair = Replace(node, cst.Name("def"), safe=True)
                yield Hazard(node, "Broken.", confidence=Confidence.HIGH, repair=repair)
    ''')
    project.install_pack({"pack.py": pack})
    project.write({"m.py": f"{HAZARD}def g(x):\n    return torch.log(x)\n"})
    [left] = project.findings("--fix")
    assert (left["code"], left["fix"]) == ("ABC1", None)
    assert "return _safe_sqrt((x * x).sum())" in project.read("m.py")


def test_fixing_standard_input_keeps_a_comment_that_is_unused_for_a_moment(project):
    comment = "# y = torch.sqrt(x)  # gradlint: ignore[sqrt-at-zero]\ny = 1  # noqa: GRD101\n"
    for name in (["-"], ["--stdin-filename", "a.py"]):
        done = project.check("--fix", "--unsafe-fixes", *name, stdin=(HAZARD + comment).encode())
        assert done.stdout == FIXED + comment
        assert "GRD002" in done.stderr
