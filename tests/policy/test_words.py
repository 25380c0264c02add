"""Each word list moves a finding between the default and `--strict`, and never further."""

import pytest

import gradlint
from gradlint.policy import words

ROOT = "return torch.sqrt((x * x).sum())"


def function(*lines, parameters="x", name="f"):
    return f"def {name}({parameters}):\n" + "".join(f"    {each}\n" for each in lines)


def method(header, name="run"):
    return f"import lib\nclass {header}:\n    def {name}(self, x):\n        {ROOT}\n"


def of(line, parameters="x, @"):
    return function(line, parameters=parameters)


# For each list: a word of it, and code in which `@` stands for that word or for a neutral one.
LOWERING = {
    "DATA": ("labels", of("return torch.sqrt((@ * @).sum())", "@")),
    "POSITIVES": ("sigma", of("return torch.sqrt(x**2 + @**2)")),
    "UNTRAINED_FUNCTIONS": ("predict", function(ROOT, name="@")),
    "UNTRAINED_CLASSES": ("Callback", method("Own(lib.@)")),
    "OPTIMIZERS": ("Optimizer", method("Own(lib.@)")),
    "PREPROCESSORS": ("Preprocessing", method("Own(lib.@Layer)")),
    "EPSILONS": ("jitter", of("return torch.sqrt((x * x).sum() + @.abs().sum())")),
}
PENALTY = function(
    "g = torch.autograd.grad(y, x)[0]", "return g.norm()", parameters="x, y", name="term_@"
)
RAISING = {
    "MASKS": ("valid", of("return x.sum(dim=0) / @.sum()")),
    "LOGARITHMS": ("log", of("return torch.sqrt(x**2 + @_scale**2)", "x, @_scale")),
    "NOT_EPSILONS": ("pred", of("return torch.sqrt((eps_@ * eps_@).sum())", "eps_@")),
    "EXPONENTS": ("gamma", of("return x.sigmoid() ** @")),
    "LOG_PROBABILITIES": ("logp", of("return torch.log1p(-torch.exp(@))")),
    "TRAINED": ("loss", function(ROOT, name="sample_@")),
    "LAYER_BASES": ("Module", method("Sampler(lib.@)", "forward")),
    "LOSSES": ("cost", PENALTY),
    "PENALTIES": ("gp", PENALTY.replace("term_@", "@_term")),
}


def count(code, word="", *, strict=False, filename="shapes.py"):
    source = f"import torch\n{code.replace('@', word)}"
    return len(gradlint.check_source(source, gradlint.Settings(strict=strict), filename=filename))


@pytest.fixture(autouse=True)
def empty_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_list_has_a_case():
    lists = {name for name in vars(words) if name.isupper() and not name.startswith("_")}
    assert lists == {*LOWERING, *RAISING, "UNTRAINED_MODULES", "GRADIENTS"}


@pytest.mark.parametrize("name", LOWERING)
def test_a_word_lowers_a_finding(name):
    word, code = LOWERING[name]
    assert (count(code, "thing"), count(code, word)) == (1, 0)
    assert count(code, word, strict=True) == (name != "EPSILONS")


@pytest.mark.parametrize("name", RAISING)
def test_a_word_raises_a_finding(name):
    word, code = RAISING[name]
    assert (count(code, "thing"), count(code, word)) == (0, 1)


def test_a_word_chooses_between_two_safe_fixes():
    source = f"import torch\n{of('return torch.sqrt((@ * @).sum()) - 1', '@')}"
    fixed = [gradlint.fix_source(source.replace("@", word)) for word in ("thing", "slopes")]
    assert ["1e-12" in each for each in fixed] == [False, True]


def test_a_module_lowers_a_finding():
    code = function(ROOT)
    assert (count(code), count(code, filename="samplers.py")) == (1, 0)
    assert count(code, filename="samplers.py", strict=True) == 1
