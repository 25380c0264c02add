"""Whether a hazard is active, open or idle, given the rest of its project."""

from functools import partial
from textwrap import dedent

import pytest
from speed_scaling import many_masks, ring

from gradlint import Settings, check_paths
from gradlint.activity.useful import Useful
from gradlint.activity.varied import Varied
from gradlint.driver.registry import load_rules
from gradlint.engine import Project, hazards
from gradlint.reasons import Basis, Occurrence, Why
from gradlint.source import read_source

TORCH = "import torch\ndef length(x):\n    return torch.sqrt((x * x).sum())\n"
JAX = "import jax.numpy as jnp\ndef length(x):\n    return jnp.sqrt((x * x).sum())\n"
TRAINER = """
import jax, optax, torch
from geometry import length
model = torch.nn.Linear(2, 2)
batch = torch.rand(2)
model(batch).sum().backward()
"""

ACTIVE = {
    "a loss": "length(model(batch)).backward()",
    "the first of a pair": """
        def both(y): return length(y), y.sum()
        both(model(batch))[0].backward()
    """,
    "an attribute": """
        class Net:
            def run(self, y): self.extra = length(y)
            def total(self): return self.extra
        net = Net()
        net.run(model(batch))
        net.total().backward()
    """,
    "a list in a dictionary": """
        terms = {}
        terms.setdefault("size", []).append(length(model(batch)))
        sum(terms["size"]).backward()
    """,
    "a write through a view": """
        sizes = torch.zeros(2, 2)
        sizes.view(-1)[0] = length(model(batch))
        sizes.sum().backward()
    """,
    "a second name for a list": """
        def total(y):
            terms = pending = []
            pending.append(length(y))
            return sum(terms)
        total(model(batch)).backward()
    """,
    "a dictionary of functions": "{'a': length}[name](model(batch)).backward()",
}
OPEN = {
    "a second entry in a dictionary that is passed in": """
        def fill(terms, y):
            terms["first"] = y.sum()
            terms["second"] = length(y)
        fill(terms, model(batch))
    """,
    "a trainer that is not in the project": "import lib\nlib.fit(model, criterion=length)",
}
IDLE = {
    "no caller": "",
    "a print": "print(length(model(batch)))",
    "data": "(length(batch) * model(batch).sum()).backward()",
    "a loader's batch": """
        for x in torch.utils.data.DataLoader(rows):
            (length(x) * model(x).sum()).backward()
    """,
    "a detached argument": "(length(model(batch).detach()) + model(batch).sum()).backward()",
    "the logged half of a pair": """
        def both(y): return y.sum(), {"size": length(y)}
        loss, logs = both(model(batch))
        loss.backward()
    """,
    "one caller's gradient and another's loss": """
        print(length(model(batch)))
        (length(batch) * model(batch).sum()).backward()
    """,
    "no_grad": "with torch.no_grad():\n    size = length(model(batch))\nsize.backward()",
}
IN_JAX = {
    "ACTIVE": """
        def step(state, _):
            x, size = state
            return (x / size, length(x)), None
        jax.grad(lambda x: jax.lax.scan(step, (x, 1.0), None, 3)[0][0].sum())
    """,
    "IDLE": """
        def update(updates, state, params): return updates / length(updates), state
        def clipped(): return optax.GradientTransformation(None, update)
    """,
}


def activity(folder, helper, use):
    (folder / "pyproject.toml").write_text("")
    (folder / "geometry.py").write_text(helper)
    (folder / "train.py").write_text(TRAINER + dedent(use))
    project = Project({})
    module = project.outline(read_source(folder / "geometry.py"))
    [hazard] = hazards(module, project, Settings(), load_rules(), with_silent=True)
    return hazard.activity.says.name


@pytest.mark.parametrize("case", [*ACTIVE, *OPEN, *IDLE])
def test_the_use_decides(case, tmp_path):
    expected = "ACTIVE" if case in ACTIVE else "OPEN" if case in OPEN else "IDLE"
    assert activity(tmp_path, TORCH, (ACTIVE | OPEN | IDLE)[case]) == expected


@pytest.mark.parametrize("expected", IN_JAX)
def test_a_loops_state_is_trained_and_an_optimizers_is_not(expected, tmp_path):
    assert activity(tmp_path, JAX, IN_JAX[expected]) == expected


def test_no_guess_silences():
    assert [it for it in Why if it.basis is Basis.GUESSED and it.says is Occurrence.RULED_OUT] == []


def test_every_reason_of_the_catalogue_is_given_somewhere(pytestconfig):
    folders = (pytestconfig.rootpath / each for each in ("gradlint", "rules"))
    text = "".join(path.read_text() for each in folders for path in each.rglob("*.py"))
    assert [each.name for each in Why if f"Why.{each.name}" not in text] == []


@pytest.mark.parametrize("trainer", ["examples/train.py", "test_time_adaptation.py"])
def test_a_caller_without_gradients_does_not_hide_what_an_example_trains(trainer, tmp_path):
    scoring = "import torch, geometry\n@torch.no_grad()\ndef score(x): print(geometry.length(x))"
    files = {"pyproject.toml": "", "geometry.py": TORCH, "evaluate.py": scoring}
    files[trainer] = "import geometry\ndef step(x): geometry.length(x).backward()"
    (tmp_path / "examples").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    [finding] = check_paths([tmp_path / "geometry.py"])
    assert finding.name == "sqrt-at-zero"


RESCALING = {
    "torch": ("import torch\nfrom torch.nn import Module", "Module", "forward", "x / x.norm()"),
    "flax": (
        "import jax.numpy as jnp\nfrom flax import linen as nn",
        "nn.Module",
        "__call__",
        "(x - jnp.min(x)) / (jnp.max(x) - jnp.min(x))",
    ),
    "keras": ("import keras", "keras.layers.Layer", "call", "x / keras.ops.max(keras.ops.abs(x))"),
}


@pytest.mark.parametrize("user", ["nobody", "a layer", "a loss", "the package's list"])
@pytest.mark.parametrize("framework", RESCALING)
def test_a_librarys_division_is_reported_if_it_is_for_training(framework, user, tmp_path):
    imports, base, method, quotient = RESCALING[framework]
    layers = f"{imports}\nfrom .utils import rescale\nclass Net({base}):\n"
    layers += f"    def {method}(self, x): return {'rescale(x)' if user == 'a layer' else 'x'}\n"
    layers += "def loss_function(x): return rescale(x).sum()" if user == "a loss" else ""
    files = {
        "__init__.py": "from .utils import rescale" if user == "the package's list" else "",
        "layers.py": layers,
        "utils.py": f"{imports}\ndef rescale(x): return {quotient}\n",
    }
    (tmp_path / "pyproject.toml").write_text("")
    (tmp_path / "library").mkdir()
    for name, text in files.items():
        (tmp_path / "library" / name).write_text(text)
    found = check_paths([tmp_path / "library/utils.py"], Settings(strict=True))
    [finding] = [each for each in found if each.name == "zero-denominator"]
    assert finding.confidence == ("low" if user == "nobody" else "medium")


def test_unpacked_arguments_are_followed_in_the_order_of_the_parameters(tmp_path):
    """A search stops at its first answer, so any other order would change from run to run."""
    names = [f"term{at}" for at in range(20)]
    roots = "".join(f"    {name}.backward()\n" for name in names)
    main = "def main(x): step(**{key: length(x) for key in KEYS})\n"
    (tmp_path / "train.py").write_text(f"{TORCH}def step({', '.join(names)}):\n{roots}{main}")
    [finding] = check_paths([tmp_path / "train.py"])
    assert finding.trace[-1].place.location.row == 5


CONSTRUCTORS = {
    "raise NotImplementedError": "ACTIVE",
    "...": "ACTIVE",
    "object.__setattr__(self, 'loss', parts['loss'])": "ACTIVE",
    "super().__setattr__('loss', parts['loss'])": "OPEN",
    "self.__dict__.update(parts)": "OPEN",
    "self.__dict__['loss'] = parts['loss']": "OPEN",
    "self.__dict__ = parts": "OPEN",
    "vars(self).update(parts)": "OPEN",
    "for name in parts: object.__setattr__(self, name, parts[name])": "OPEN",
    "self.loss = parts['other']": "IDLE",
}


@pytest.mark.parametrize("helper", [TORCH, JAX], ids=["torch", "jax"])
@pytest.mark.parametrize("body", CONSTRUCTORS)
def test_a_value_is_not_lost_in_a_constructor(body, helper, tmp_path):
    use = f"""
        class Output:
            def __init__(self, **parts):
                {body}
        def objective(x): return Output(loss=length(x), other=x).loss
        {"jax.grad(objective)" if helper is JAX else "objective(model(batch)).backward()"}
    """
    assert activity(tmp_path, helper, use) == CONSTRUCTORS[body]


SOURCES = {
    "x = torch.rand(2); torch.optim.Adam([x.requires_grad_()])": True,
    "x = torch.rand(2); torch.optim.Adam([x.requires_grad_(True)])": True,
    "x = torch.rand(2); print(x.requires_grad_(False))": False,
    "x, y = torch.rand(2), torch.rand(2)\nfor it in (x, y): it.requires_grad = True": True,
    "x, y = torch.rand(2), torch.rand(2)\nfor it in (x, y): print(it.requires_grad)": False,
    "xs = {0: torch.rand(2)}\nfor it in xs.values(): it.requires_grad_()\nx = xs[0]": True,
    "with torch.no_grad(): x = torch.nn.Parameter(batch)": True,
    "with torch.no_grad(): x = torch.rand(2).requires_grad_()": True,
    "with torch.no_grad(): x = model(batch)": False,
    "def fill(into): into.append(model(batch))\nxs = []; fill(xs); x = xs[0]": True,
    "xs = []; model.register_forward_hook(lambda m, i, o: xs.append(o)); x = xs[0]": True,
    "xs = []; xs.append(batch); x = torch.cat(xs)": False,
}


@pytest.mark.parametrize("setup", SOURCES)
def test_where_a_gradient_starts(setup, tmp_path):
    found = activity(tmp_path, TORCH, f"{setup}\n(length(x) + model(batch).sum()).backward()")
    assert (found != "IDLE") == SOURCES[setup]


@pytest.mark.parametrize(
    ("generate", "count"),
    [(many_masks, 600), (partial(ring, calls=True), 100)],
    ids=["masks", "ring"],
)
def test_hazards_along_a_chain_share_their_searches(generate, count, tmp_path, monkeypatch):
    steps = []
    for kind in (Useful, Varied):
        moves = kind.moves
        monkeypatch.setattr(kind, "moves", lambda *it, moves=moves: steps.append(it) or moves(*it))
    (tmp_path / "m.py").write_text(generate(count)["m.py"])
    assert len(check_paths([tmp_path / "m.py"], Settings(strict=True))) == count
    assert 1 < len(steps) / count < 100
