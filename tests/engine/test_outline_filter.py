"""The outline decides what is lowered, never what is reported."""

import pytest
from fixture_format import all_cases

import gradlint
from gradlint.lower.lowering import Lowering
from gradlint.lower.relevance import Relevance

CASE_FILES = sorted({case.path.stem for case in all_cases()})
LENGTH = "def length(x): return torch.sqrt((x * x).sum())\n"


def checker(name, tmp_path_factory):
    cases = [case for case in all_cases() if case.path.stem == name]
    paths = [case.write_files(tmp_path_factory.mktemp("case")) for case in cases]

    def check_all(strict):
        return [
            finding
            for case, path in zip(cases, paths, strict=True)
            for finding in gradlint.check_source(
                case.source, case.settings(strict=strict), filename=str(path)
            )
        ]

    return check_all


@pytest.fixture
def lowered(monkeypatch):
    names, lower = [], Lowering.lower

    def recording(self, function, *rest):
        names.append(function and function.name)
        return lower(self, function, *rest)

    monkeypatch.setattr(Lowering, "lower", recording)
    return names


@pytest.mark.parametrize("name", CASE_FILES)
def test_findings_are_the_same_with_the_filter_off(name, tmp_path_factory, monkeypatch):
    check_all = checker(name, tmp_path_factory)
    filtered = check_all(strict=True), check_all(strict=False)
    monkeypatch.setattr(Relevance, "is_candidate", lambda *_: True)
    assert (check_all(strict=True), check_all(strict=False)) == filtered


def test_a_function_without_a_candidate_is_not_lowered(lowered):
    gradlint.check_source(
        "import math, torch\n"
        "def plain(x): return x * 2 / 3 + math.sqrt(2) ** 2\n"
        "def root(x): return torch.sqrt(x)\n"
        "def caller(x): return root(x * x)\n"
        "class Block(torch.nn.Module):\n"
        "    def forward(self, x): return self.norm(x)\n"
    )
    assert lowered == ["root", "caller"]


def test_a_function_with_a_finding_is_lowered_once(lowered):
    found = gradlint.check_source(f"import torch\n{LENGTH}length(model(data)).backward()")
    assert (len(found), lowered.count("length")) == (1, 1)


def test_a_lost_gradient_is_reported_in_a_test_file():
    code = (
        "import torch\n"
        "def test_step(model, x):\n"
        "    loss = model(x).mean()\n"
        "    torch.tensor(loss.item(), requires_grad=True).backward()\n"
    )
    assert [each.code for each in gradlint.check_source(code, filename="test_a.py")] == ["GRD504"]


def test_a_loss_in_a_module_that_is_not_for_training_is_reported():
    code = "def step():\n    def loss(x): return torch.sqrt((x * x).sum())\n    return loss\n"
    found = gradlint.check_source(f"import torch\n{LENGTH}{code}", filename="sampler.py")
    assert [each.scope for each in found] == ["step.loss"]


def test_a_helper_that_only_a_seldom_differentiated_function_calls_is_not_reported():
    code = f"import torch\n{LENGTH.replace('length', '_length')}def plot(x): return _length(x)"
    assert gradlint.check_source(code) == []
