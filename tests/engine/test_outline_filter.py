"""The outline decides what is lowered, never what is reported."""

import pytest
from fixture_format import all_cases

import gradlint
from gradlint.graph.lowering import Lowering
from gradlint.graph.relevance import Relevance


@pytest.mark.parametrize("name", sorted({case.path.stem for case in all_cases()}))
def test_findings_are_the_same_with_the_filter_off(name, tmp_path_factory, monkeypatch):
    cases = [case for case in all_cases() if case.path.stem == name]
    paths = [case.write_files(tmp_path_factory.mktemp("case")) for case in cases]

    def check_all():
        return [
            gradlint.check_source(case.source, case.settings(strict=True), filename=str(path))
            for case, path in zip(cases, paths, strict=True)
        ]

    filtered = check_all()
    monkeypatch.setattr(Relevance, "is_candidate", lambda *_: True)
    assert check_all() == filtered


def test_a_function_without_a_candidate_is_not_lowered(monkeypatch):
    lowered, lower = [], Lowering.lower
    monkeypatch.setattr(
        Lowering, "lower", lambda self, it: lowered.append(it.name) or lower(self, it)
    )
    gradlint.check_source(
        "import math, torch\n"
        "def plain(x): return x * 2 / 3 + math.sqrt(2) ** 2\n"
        "def root(x): return torch.sqrt(x)\n"
        "def caller(x): return root(x * x)\n"
    )
    assert lowered == ["root", "caller"]
