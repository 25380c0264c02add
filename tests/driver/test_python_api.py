import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import gradlint
from gradlint import Settings, check_paths, check_source, fix_source
from gradlint.source.limits import MAX_DEPTH

HAZARD = "import torch\ndef f(grad):\n    return torch.sqrt((grad**2).sum()) - 1\n"
FIXED = HAZARD.replace("sum()", "sum() + 1e-12")


def test_every_public_name_resolves():
    assert [getattr(gradlint, name).__name__ for name in gradlint.__all__] == gradlint.__all__
    assert not hasattr(gradlint, "analyse")


def test_check_and_fix():
    (finding,) = check_source(HAZARD, filename="loss.py")
    assert (finding.code, finding.filename, finding.location) == ("GRD101", "loss.py", (3, 12))
    assert check_source(HAZARD, Settings(ignore=["sqrt-at-zero"])) == []
    assert fix_source(HAZARD) == FIXED
    assert fix_source("\ufeff" + HAZARD) == "\ufeff" + FIXED


def test_text_that_does_not_parse():
    assert [finding.code for finding in check_source("def f(:")] == ["GRD001"]
    assert fix_source("def f(:") == "def f(:"
    assert fix_source("{", filename="n.ipynb") == "{"


def test_wrong_arguments():
    with pytest.raises(ValueError, match="Did you mean `sqrt-at-zero`"):
        check_source("", Settings(select=["sqrt-zero"]))
    with pytest.raises(TypeError, match="must be a str"):
        check_source(b"")


def test_a_notebook_as_json():
    text = nbformat.writes(new_notebook(cells=[new_code_cell("%ls"), new_code_cell(HAZARD)]))
    assert [finding.cell for finding in check_source(text, filename="n.ipynb")] == [2]
    assert fix_source(text, filename="n.ipynb") == text.replace("sum()", "sum() + 1e-12")


def test_paths_use_their_settings_file_unless_settings_are_given(tmp_path):
    (tmp_path / "m.py").write_text(HAZARD)
    (tmp_path / "gradlint.toml").write_text("ignore = ['GRD101']")
    assert check_paths([tmp_path]) == []
    assert [finding.code for finding in check_paths(str(tmp_path), Settings())] == ["GRD101"]


def test_newer_syntax_is_checked_and_fixed():
    def newer(text):
        return text.replace("f(grad):", 'f[T](grad: T):\n    print(f"{d["k"]}", t"{d}")')

    assert fix_source(newer(HAZARD)) == newer(FIXED)


def test_many_findings_are_all_fixed():
    def many(text):
        return "".join(text.replace("f(", f"f{number}(") for number in range(300))

    assert fix_source(many(HAZARD)) == many(FIXED)


DEPTH = MAX_DEPTH - 20


@pytest.mark.parametrize(
    "body",
    [
        "y = x" + " + x" * DEPTH,
        "y = x" + ".abs()" * (DEPTH // 2),
        "if x: y = x\n" + "    elif x: y = x\n" * DEPTH,
        "y = " + "torch.abs(" * 190 + "x" + ")" * 190,
    ],
    ids=["sum", "methods", "elif", "calls"],
)
def test_code_at_the_nesting_limit_is_analysed(body):
    text = f"import torch\ndef f(x, grad):\n    {body}\n    return y, (grad**2).sum().sqrt() - 1\n"
    assert fix_source(text) == text.replace("(grad**2).sum()", "((grad**2).sum() + 1e-12)")


def test_a_fix_inside_the_deepest_expression_does_no_harm():
    text = HAZARD.replace("(grad**2).sum()", "(grad**2)" + ".sum()" * (DEPTH // 2))
    assert [finding.code for finding in check_source(text)] == ["GRD101"]
    assert fix_source(text, Settings(fix_style="epsilon")).replace(" + 1e-12", "") == text
