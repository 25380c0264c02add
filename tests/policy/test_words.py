"""Each word list moves a finding between the default and `--strict`, and never further."""

import pytest

import gradlint
from gradlint.policy import words

ROOT = "return torch.sqrt((x * x).sum())"


def function(*lines, parameters="x", name="f"):
    return f"def {name}({parameters}):\n" + "".join(f"    {each}\n" for each in lines)


def method(header, name="run", line=ROOT):
    return f"class {header}:\n    def {name}(self, x):\n        {line}\n"


def of(line, parameters="x, @"):
    return function(line, parameters=parameters)


# For each list: a word of it, and code in which `@` stands for that word or for a neutral one.
LOWERING = {
    "DATA": ("labels", of("return torch.sqrt((@ * @).sum())", "@")),
    "ACTIVATIONS": ("features", function("@ = encode(x)", "return @ / @.norm(dim=1)")),
    "PADDINGS": ("attention", of("return x.sum(dim=1) / @_mask.sum(dim=1)", "x, @_mask")),
    "GUARDED": (
        "safe",
        function("y_@ = other(x)", "return (y_@ * y_@).sum().sqrt()"),
    ),
    "WEIGHTS": ("kernel", of("return torch.sqrt((@ * @).sum())", "@")),
    "PRESCRIBED": ("prior", of("return torch.sqrt(@_var)", "@_var")),
    "POSITIVES": ("sigma", of("return torch.sqrt(x**2 + @**2)")),
    "MASSES": ("mass", of("return torch.sqrt(x**2 + @_kg**2)", "x, @_kg")),
    "COUNTS": ("total", of("return @ * torch.log(@)")),
    "DIRECTIONS": ("quat", of("return @ / @.norm(dim=1)")),
    "DIAGONALS": ("diagonal", function("@ = x[0]", "return torch.sqrt((@ * @).sum())")),
    "SOLVERS": ("solve", function("y = @(x)", "return y / y.norm(dim=1)")),
    "TOLERANCES": ("rtol", function("@ = bound(x)", "return torch.sqrt(((x / @) ** 2).sum())")),
    "ORDER_STATISTICS": ("quantile", of("return x.sum(dim=0) / (x > @(x)).sum()", "x")),
    "MAXIMA": ("max", of("return torch.log(torch.exp(x - x_@).sum(1))", "x, x_@")),
    "BOUNDED_ABOVE": ("log_p", of("return torch.log(torch.exp(@).sum(1))")),
    "GRADIENT_LISTS": ("grads", of("return torch.sqrt(sum((g * g).sum() for g in @))")),
    "LOGARITHMS": ("log", of("return torch.sqrt(@_var)", "@_var")),
    "UNTRAINED_FUNCTIONS": ("predict", function(ROOT, name="@")),
    "UNTRAINED_CLASSES": ("Callback", "from lib import @\n" + method("Own(@)")),
    "PREPROCESSORS": ("Preprocessing", "import lib\n" + method("Own(lib.@Layer)", "run")),
    "MATRICES": ("matrix", "import jax.numpy as jnp\n" + of("return jnp.linalg.norm(@, ord=2)")),
    "EPSILONS": ("jitter", of("return torch.sqrt((x * x).sum() + @.abs().sum())")),
}
RAISING = {
    "MASKS": ("valid", of("return x.sum(dim=0) / @.sum()")),
    "SAMPLE_WEIGHTS": ("weights", of("return x.sum(dim=0) / @.sum()")),
    "SQUARES": ("sq", of("return torch.sqrt(x_@)", "x_@")),
    "VARIANCES": ("variance", of("return torch.sqrt(@)")),
    "COVARIANCES": ("cov", of("return torch.sqrt(x - @)")),
    "NOT_EPSILONS": ("pred", of("return torch.sqrt((eps_@ * eps_@).sum())", "eps_@")),
    "EXPONENTS": ("gamma", of("return x.sigmoid() ** @")),
    "THRESHOLDS": ("cutoff", of("return torch.where(x[0] > @, x[1] / x[0], torch.tanh(@))")),
    "LOG_PROBABILITIES": ("logp", of("return torch.log1p(-torch.exp(@))")),
    "FOREGROUND": ("fg", of("return torch.mean(x[@_mask])", "x, @_mask")),
    "PENALTIES": (
        "gp",
        function(
            "g = torch.autograd.grad(y, x)[0]", "return g.norm()", parameters="x, y", name="@_term"
        ),
    ),
}
IN_PATHS = {
    "UNTRAINED_MODULES": ("samplers.py", function(ROOT)),
}
IN_OTHER_TESTS = {"LAYER_BASES", "OPTIMIZERS", "RETURNS", "TRAINED", "LOSSES"}


def count(code, word="", *, strict=False, filename="shapes.py"):
    source = f"import torch\n{code.replace('@', word)}"
    return len(gradlint.check_source(source, gradlint.Settings(strict=strict), filename=filename))


@pytest.fixture(autouse=True)
def empty_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_list_has_a_case():
    lists = {name for name in vars(words) if name.isupper() and not name.startswith("_")}
    assert lists == {*LOWERING, *RAISING, *IN_PATHS, *IN_OTHER_TESTS}


@pytest.mark.parametrize("name", LOWERING)
def test_a_word_lowers_a_finding(name):
    word, code = LOWERING[name]
    assert (count(code, "thing"), count(code, word)) == (1, 0)
    assert count(code, word, strict=True) == (name != "EPSILONS")


@pytest.mark.parametrize("name", RAISING)
def test_a_word_raises_a_finding(name):
    word, code = RAISING[name]
    assert (count(code, "thing"), count(code, word)) == (0, 1)


@pytest.mark.parametrize("name", IN_PATHS)
def test_a_path_lowers_a_finding(name):
    filename, code = IN_PATHS[name]
    assert (count(code), count(code, filename=filename)) == (1, 0)
    assert count(code, filename=filename, strict=True) == 1
