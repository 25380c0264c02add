"""The shape of the code: who may import whom, and who may decide what."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import libcst.matchers
import pytest

import gradlint
from gradlint import Op, ops

ROOT = Path(__file__).parents[2]
LAYERS = [
    *("collector", "settings", "finding", "source", "ops", "frameworks", "outline", "summary"),
    *("ir", "reasons", "activity", "lower", "analysis", "rulebook", "policy", "codemods"),
    *("config", "engine", "driver", "report"),
    *("prove", "explain", "server", "api", "codemod", "probe", "running", "pytest_plugin"),
    *("testing", "cli", "__main__"),
]
SOURCES = sorted(set((ROOT / "gradlint").rglob("*.py")) - {ROOT / "gradlint" / "__init__.py"})
RULES = sorted((ROOT / "rules").glob("*.py"))
MANUAL = (ROOT / "docs" / "rule-packs.md").read_text()


def parts(path):
    return list(ast.walk(ast.parse(path.read_text())))


def imports(path):
    """Yield the dotted name of each thing that a file imports from gradlint."""
    for part in parts(path):
        if isinstance(part, ast.Import | ast.ImportFrom):
            prefix = f"{part.module}." if isinstance(part, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in part.names)
            yield from (name for name in names if name.startswith("gradlint."))


def layer(path):
    return path.relative_to(ROOT / "gradlint").parts[0].removesuffix(".py")


def test_a_package_imports_only_earlier_ones():
    backwards = [
        f"{path.relative_to(ROOT)} imports {name}"
        for path in SOURCES
        for name in imports(path)
        if name != "gradlint.__version__"
        and LAYERS.index(name.split(".")[1]) > LAYERS.index(layer(path))
    ]
    assert backwards == []


@pytest.mark.parametrize("package", ["lower", "activity", "summary", "policy", "engine"])
def test_no_modules_import_each_other_in_a_circle(package):
    modules = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): path
        for path in SOURCES
        if layer(path) == package
    }
    graph = {
        module: {it for name in imports(path) for it in (name, name.rpartition(".")[0])}
        for module, path in modules.items()
    }
    assert set(TopologicalSorter(graph).static_order()) >= set(modules)


def test_every_operation_that_is_named_exists():
    """The type checker cannot see the members of `Op`."""
    named = {
        name
        for path in SOURCES + RULES
        for name in re.findall(r"\bOp\.([A-Z][A-Z_0-9]*)", path.read_text())
    }
    assert named - {op.name for op in Op} == set()


def test_only_policy_decides_a_confidence():
    naming = {
        layer(path) if path in SOURCES else path.name
        for path in SOURCES + RULES
        if re.search(r"Confidence\.(HIGH|MEDIUM|LOW)", path.read_text())
    }
    assert naming - {"report", "prove", "server"} == {"policy"}  # those three only show one


def test_only_policy_reads_the_word_lists():
    readers = {
        layer(path) for path in SOURCES if any(".policy.words" in name for name in imports(path))
    }
    assert readers == {"policy"}


def documented(name):
    return re.search(rf"`[^`\n]*\b{name}\b[^`\n]*`", MANUAL) is not None


@pytest.mark.parametrize("path", RULES, ids=lambda path: path.stem)
def test_a_rule_uses_only_what_the_manual_documents(path):
    for name in imports(path):
        module, _, member = name.rpartition(".")
        assert member in {"gradlint": gradlint.__all__, "gradlint.ops": vars(ops)}[module], name
        assert documented(member), name
    attributes = {each.attr for each in parts(path) if isinstance(each, ast.Attribute)}
    foreign = (str, list, dict, libcst.Call(libcst.Name("f")), libcst.matchers)
    undocumented = {name for name in attributes if name.islower() and not documented(name)}
    assert undocumented <= {name for each in foreign for name in dir(each)}
