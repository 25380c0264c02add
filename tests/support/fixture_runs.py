"""Imports the text of a fixture and runs it in its framework."""

import ast
import importlib.util
import sys
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from autodiff import EAGER, Arrays, Function, is_variable, runtime
from fixture_format import MODEL, Case


def load(text: str, folder: Path, driver: str = "") -> Function:
    """Return `entry`, the last function, or an instance of the last class."""
    # TorchScript reads the source from a file, and remembers classes by their module's name.
    path = folder / f"case_{uuid.uuid4().hex}.py"
    path.write_text(text + driver, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(folder))
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(str(folder))
        siblings = {each.stem for each in folder.iterdir() if not each.stem.startswith("case_")}
        for name in [name for name in sys.modules if name.partition(".")[0] in siblings]:
            del sys.modules[name]
    if hasattr(module, "entry"):
        return module.entry
    body = ast.parse(text + driver).body
    last = [each for each in body if isinstance(each, ast.FunctionDef | ast.ClassDef)][-1]
    found = getattr(module, last.name)
    return found() if isinstance(last, ast.ClassDef) else found


def modes(case: Case) -> tuple[str, ...]:
    every = runtime(case.framework).modes
    return tuple(case.options.only.split()) if case.options.only else every


def regular_arguments(case: Case) -> tuple[Any, ...]:
    random = np.random.default_rng(0)
    return case.options.regular or tuple(
        random.uniform(0.2, 0.6, np.shape(each)) if is_variable(each) else each
        for each in case.options.arguments
    )


def is_scriptable(function: Function) -> bool:
    """TorchScript takes a small part of Python. A fix must stay in it if the original does."""
    try:
        runtime("torch").torch.jit.script(function)
    except Exception:
        return False
    return True


def assert_same(old: Arrays, new: Arrays, tolerance: float) -> None:
    assert [(each.shape, each.dtype) for each in new] == [(each.shape, each.dtype) for each in old]
    for before, after in zip(old, new, strict=True):
        np.testing.assert_allclose(after.astype(float), before.astype(float), tolerance, tolerance)


def assert_keeps_finite_values(old: np.ndarray, new: np.ndarray, tolerance: float) -> None:
    kept = np.isfinite(old)
    assert_same([old[kept]], [new[kept]], tolerance)


def trains(case: Case, function: Function) -> bool:
    """Whether the weights of the `model` argument get any gradient from the function."""
    train = _train_torch if runtime(case.framework).name == "torch" else _train_tensorflow
    slopes = [np.asarray(each) for each in train(case, function) if each is not None]
    assert all(np.isfinite(each).all() for each in slopes)
    return any(each.any() for each in slopes)


_WEIGHTS = [[0.5, -0.3], [0.2, 0.8]]


def _with_model(case: Case, model: Function) -> list[Any]:
    convert = runtime(case.framework).convert
    return [model if each is MODEL else convert(each) for each in case.options.arguments]


def _train_torch(case: Case, function: Function) -> list[Any]:
    torch = runtime("torch").torch
    model = torch.nn.Sequential(torch.nn.Linear(2, 2, bias=False), torch.nn.Tanh())
    model[0].weight.data = torch.tensor(_WEIGHTS)
    arguments = _with_model(case, model)
    for given, argument in zip(case.options.arguments, arguments, strict=True):
        if is_variable(given):
            argument.requires_grad_()
    loss = function(*arguments)
    if torch.is_tensor(loss) and loss.requires_grad:
        loss.sum().backward()
    return [model[0].weight.grad]


def _train_tensorflow(case: Case, function: Function) -> list[Any]:
    tensorflow = runtime("tensorflow")
    tf = tensorflow.tf
    weights = tf.Variable(_WEIGHTS)

    def step() -> list[Any]:
        with tf.GradientTape() as tape:
            loss = function(*_with_model(case, lambda x: tf.tanh(tf.matmul(x, weights))))
        return [None if loss is None else tape.gradient(loss, weights)]

    return tensorflow.compile(step, case.options.only or EAGER)()
