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
    names, lower = [], Lowering.lower_in

    def recording(self, shared, function, *rest):
        names.append(function.name)
        return lower(self, shared, function, *rest)

    monkeypatch.setattr(Lowering, "lower_in", recording)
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


@pytest.mark.parametrize(
    ("strict", "comment", "expected"),
    [
        (False, "", []),
        (True, "", ["length"]),
        (False, "# gradlint: ignore[sqrt-at-zero]\n", ["length"]),
    ],
)
def test_code_with_only_low_findings_is_lowered_if_they_matter(lowered, strict, comment, expected):
    settings = gradlint.Settings(strict=strict)
    found = gradlint.check_source(
        f"import torch\n{comment}{LENGTH}", settings, filename="test_a.py"
    )
    assert lowered == expected
    assert [each.code for each in found] == ["GRD101"] * strict


def test_a_lost_gradient_is_reported_in_a_test_file():
    code = (
        "import torch\n"
        "def test_step(model, x):\n"
        "    loss = model(x).mean()\n"
        "    torch.tensor(loss.item(), requires_grad=True).backward()\n"
    )
    assert [each.code for each in gradlint.check_source(code, filename="test_a.py")] == ["GRD504"]


@pytest.mark.parametrize(
    "code",
    [
        "def step(x): return _loss(x)\ndef _loss(x): return torch.sqrt((x * x).sum())\n",
        "def step():\n    def loss(x): return torch.sqrt((x * x).sum())\n    return loss\n",
    ],
    ids=["helper", "closure"],
)
def test_a_loss_that_a_seldom_differentiated_function_holds_is_reported(code):
    found = gradlint.check_source(f"import torch\n{LENGTH}{code}", filename="sampler.py")
    assert [each.scope.endswith("loss") for each in found] == [True]


def test_a_helper_that_only_a_seldom_differentiated_function_calls_is_not_reported():
    code = f"import torch\n{LENGTH.replace('length', '_length')}def plot(x): return _length(x)"
    assert gradlint.check_source(code) == []
