"""`gradlint.watch()` in a notebook, and `pytest --gradlint`."""

import subprocess
import sys

import pytest

NOTEBOOK = '''
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
def run(cell):
    return shell.run_cell(cell, store_history=True).error_in_exec

run("import gradlint, jax\\nimport jax.numpy as jnp")
run("""
def loss(weight, x):
    return jnp.linalg.norm(weight * x)

@jax.jit
def learn(weight, x):
    return weight - 0.1 * jax.grad(loss)(weight, x)

weight = learn(jnp.ones(2), jnp.ones(2))
""")
error = run("""
with gradlint.watch():
    for step in range(4):
        weight = learn(weight, jnp.ones(2) * (step != 2))
""")
(finding,) = error.findings
print("seen:", finding.name, finding.filename, finding.location.row, finding.observed.step)
print("after:", run("weight = learn(jnp.ones(2), jnp.zeros(2))"))
run("with gradlint.watch(): pass")
'''
TESTS = """
import pytest, torch

def slope(x):
    x = torch.tensor(x, requires_grad=True)
    torch.sqrt((x * x).sum()).backward()

def test_at_zero():
    slope([0.0, 0.0])

def test_elsewhere():
    slope([3.0, 4.0])

@pytest.mark.no_gradlint
def test_on_purpose():
    slope([0.0, 0.0])

def test_fails_by_itself():
    slope([0.0, 0.0])
    assert 1 == 2
"""
COUNTING = """
import gc, sys, tracemalloc
import gradlint, torch

model = torch.nn.Linear(4, 4)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
average, total, reads = torch.zeros(4), 0, []

def train(steps):
    global average, total
    for _ in range(steps):
        out = model(torch.rand(8, 4)).exp().log()
        out.square().mean().sqrt().backward()
        optimizer.step()
        optimizer.zero_grad()
        average = 0.9 * average + out.detach().mean(0)
        total = total + out.detach().sum()
    gc.collect()
    return tracemalloc.get_traced_memory()[0]

def count(frame, event, function):
    if event == "c_call" and function.__name__ in ("item", "tolist", "numpy", "cpu"):
        reads.append(function.__name__)

with gradlint.watch():
    tracemalloc.start()
    first, second = train(300), train(600)
    tracemalloc.stop()
    sys.setprofile(count)
    train(50)
    sys.setprofile(None)
print(second - first, len(reads))
"""


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)


@pytest.mark.frameworks
def test_a_notebook_gets_the_rule_and_the_cell_of_a_function_that_was_jitted_before(tmp_path):
    done = python(tmp_path, "-c", NOTEBOOK)
    assert "seen: norm-at-zero Cell In[2] 2 2\nafter: None" in done.stdout
    assert "nothing was watched" in done.stderr


@pytest.mark.frameworks
def test_pytest_fails_the_tests_with_a_nan_gradient(tmp_path):
    (tmp_path / "test_slopes.py").write_text(TESTS)
    out = python(tmp_path, "-m", "pytest", "--gradlint").stdout
    assert "2 failed, 2 passed" in out
    assert "FAILED test_slopes.py::test_at_zero" in out
    assert "assert 1 == 2" in out
    assert out.count("Seen in the backward pass of step 0") >= 2
    assert "watched the gradients of 3 tests" in out


def test_pytest_loads_nothing_unless_asked(tmp_path):
    loaded = "{name for name in sys.modules if name.startswith('gradlint')}"
    test = (
        f"import sys\ndef test():\n    assert {loaded} == {{'gradlint', 'gradlint.pytest_plugin'}}"
    )
    (tmp_path / "test_modules.py").write_text(test)
    assert "1 passed" in python(tmp_path, "-m", "pytest").stdout


@pytest.mark.frameworks
def test_the_record_does_not_grow_and_a_step_reads_the_device_once(tmp_path):
    done = python(tmp_path, "-c", COUNTING)
    assert done.returncode == 0, done.stderr
    growth, reads = map(int, done.stdout.split())
    assert growth < 600 * 100
    assert reads == 50
