"""The real command, in a scratch folder."""

import json
import os
import subprocess
import sys
import venv

import pytest
from proving import function

LENGTH = function("torch", "v", "return torch.sqrt(", "    (v * v).sum()", ")")
TWO = function("torch", "a, b", "return torch.sqrt(a * a), torch.log(b * b)")


@pytest.fixture
def prove(tmp_path):
    (tmp_path / "loss.py").write_text(LENGTH)
    (tmp_path / "two.py").write_text(TWO)
    (tmp_path / "gradlint.toml").write_text('fix-style = "epsilon"\n')

    def command(*arguments, **variables):
        environment = {**os.environ, "VIRTUAL_ENV": "", "CONDA_PREFIX": "", **variables}
        return subprocess.run(
            [sys.executable, "-P", "-m", "gradlint", "prove", *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    return command


@pytest.fixture
def bare_environment(tmp_path):
    venv.create(tmp_path / "bare", symlinks=os.name != "nt")
    return tmp_path / "bare"


def assert_refused(done, cause):
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "internal error" not in done.stderr


@pytest.mark.parametrize("place", ["loss.py:4", "loss.py:4:12", "loss.py:4:12:", "loss.py:5"])
def test_a_script_is_printed_and_the_file_is_left_alone(prove, tmp_path, place):
    done = prove(place)
    assert (done.returncode, done.stderr) == (0, "")
    assert "# loss.py:4:12: GRD101 sqrt-at-zero" in done.stdout
    assert "torch.sqrt(torch.sum(v * v) + 1e-12)" in done.stdout
    assert (tmp_path / "loss.py").read_text() == LENGTH


@pytest.mark.parametrize("place", ["train.ipynb:3:2", "train.ipynb:cell 3:2:12"])
def test_a_notebook_is_addressed_by_cell(prove, tmp_path, place):
    cells = [
        {"cell_type": "code", "source": "%load_ext autoreload\nimport torch"},
        {"cell_type": "markdown", "source": "Text"},
        {"cell_type": "code", "source": "def f(v):\n    return torch.sqrt(v * v)"},
    ]
    (tmp_path / "train.ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))
    script = prove(place).stdout
    assert "# train.ipynb:cell 3:2:12: GRD101" in script
    assert "torch.sqrt(v * v + 1e-12)" in script


def test_a_helper_in_another_file_is_followed_and_not_imported(prove, tmp_path):
    (tmp_path / "helper.py").write_text("def energy(x):\n    return (x ** 2).mean()\n")
    caller = function("torch", "v", "return torch.sqrt(energy(v))")
    (tmp_path / "caller.py").write_text(f"from helper import energy\n{caller}")
    script = prove("caller.py:5").stdout
    assert "torch.sqrt(torch.mean(v ** 2) + 1e-12)" in script
    assert "helper" not in script


def test_of_several_findings_the_first_is_proved_and_the_others_are_named(prove):
    done = prove("two.py:4")
    assert "GRD101" in done.stdout
    assert "two.py:4:31 (GRD104 log-at-zero)" in done.stderr
    for choice in (["two.py:4:31"], ["two.py:4", "--rule", "log-at-zero"]):
        done = prove(*choice)
        assert ("GRD104" in done.stdout, done.stderr) == (True, "")


def test_settings_apply(prove, tmp_path):
    settings = 'fix-style = "epsilon"\nepsilon = 1e-9\nignore = ["GRD101"]\n'
    (tmp_path / "gradlint.toml").write_text(settings)
    assert "+ 1e-09" in prove("loss.py:4").stdout
    assert "+ 1e-12" in prove("loss.py:4", "--isolated", "--fix-style", "epsilon").stdout
    assert "torch.where" in prove("loss.py:4", "--fix-style", "exact").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["loss.py"], "Write FILE:LINE"),
        (["train.ipynb:3"], "FILE:CELL:LINE for a notebook"),
        (["loss.py:1"], "There is no finding at loss.py:1"),
        (["absent.py:1"], "absent.py: The file cannot be read"),
        (["broken.py:1"], "broken.py: "),
        (["detached.py:4"], "(GRD504 detached-loss). It is not about an input"),
        (["loss.py:4", "--rule", "sqrt-at-0"], "Did you mean `sqrt-at-zero`?"),
        (["loss.py:4", "--python", sys.executable], "need --run"),
        (["loss.py:4", "--run", "--python", "./absent"], "neither an interpreter nor"),
    ],
)
def test_bad_input_is_named(prove, tmp_path, arguments, cause):
    (tmp_path / "broken.py").write_text("def f(:\n")
    line = "torch.tensor(x.square().mean().item(), requires_grad=True).backward()"
    (tmp_path / "detached.py").write_text(function("torch", "x", line))
    assert_refused(prove(*arguments), cause)


def test_a_missing_framework_is_named_and_no_local_file_stands_in(
    prove, tmp_path, bare_environment
):
    marker = tmp_path / "imported"
    (tmp_path / "torch.py").write_text(f"open({str(marker)!r}, 'w').close()\n")
    search_path = os.pathsep.join([".", "", str(tmp_path)])
    named = prove("loss.py:4", "--run", "--python", "bare", PYTHONPATH=search_path)
    active = prove("loss.py:4", "--run", VIRTUAL_ENV=str(bare_environment))
    for done in (named, active):
        assert_refused(done, f"`torch` is not installed for {bare_environment}")
    assert not marker.exists()


def plant_modules(folder, *names):
    """Write modules that leave a file behind if a script's interpreter imports them."""
    marker = folder / "imported"
    text = f"import sys\nif 'proof.py' in sys.orig_argv[-1]: open({str(marker)!r}, 'w').close()\n"
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / f"{name}.py").write_text(text)
    return marker


# What `pip install -e` writes for a project without a `src` folder, in short.
EDITABLE_HOOK = """\
import sys
from importlib.machinery import PathFinder

class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return PathFinder.find_spec(name, [{project!r}])

sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("way", ["PYTHONPATH", "editable folder", "editable hook"])
def test_no_module_of_the_project_is_imported(prove, tmp_path, bare_environment, way):
    project = tmp_path / "src"
    marker = plant_modules(project, "torch", "sitecustomize", "usercustomize")
    packages = next(bare_environment.rglob("site-packages"))
    if way == "editable folder":
        (packages / "project.pth").write_text(f"{project}\n")
    if way == "editable hook":
        hook = "__editable___project_finder"
        (packages / f"{hook}.py").write_text(EDITABLE_HOOK.format(project=str(project)))
        (packages / "project.pth").write_text(f"import {hook}\n")
    variables = {way: str(project)} if way == "PYTHONPATH" else {}
    done = prove("loss.py:4", "--run", "--python", "bare", **variables)
    assert_refused(done, "`torch` is not installed")
    assert not marker.exists()


def test_the_installations_own_sitecustomize_still_runs(prove, bare_environment):
    marker = plant_modules(next(bare_environment.rglob("site-packages")), "sitecustomize")
    assert_refused(prove("loss.py:4", "--run", "--python", "bare"), "`torch` is not installed")
    assert marker.exists()


@pytest.mark.frameworks
def test_a_saved_script_imports_nothing_beside_it_or_on_the_path(prove, tmp_path):
    (tmp_path / "proof.py").write_text(prove("loss.py:4").stdout)
    markers = [plant_modules(each, "torch", "numpy") for each in (tmp_path, tmp_path / "src")]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "src")}
    done = subprocess.run([sys.executable, "proof.py"], cwd=tmp_path, env=environment, timeout=300)
    assert done.returncode == 0
    assert not any(each.exists() for each in markers)


@pytest.mark.parametrize(
    ("start_up", "cause"),
    [
        ("import time; time.sleep(600)", "did not finish in 2 seconds"),
        ("import os; os._exit(0)", "status 0 and no verdict"),
        ("import os; os.write(2, b'out of memory'); os._exit(1)", "out of memory"),
    ],
)
def test_an_interpreter_that_hangs_or_dies_proves_nothing(prove, bare_environment, start_up, cause):
    (next(bare_environment.rglob("site-packages")) / "start.pth").write_text(f"{start_up}\n")
    limit = "2" if "sleep" in start_up else "60"
    assert_refused(prove("loss.py:4", "--run", "--python", "bare", "--timeout", limit), cause)


@pytest.mark.frameworks
def test_run_shows_before_and_after(prove, tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('the wrong torch')\n")
    done = prove("loss.py:4", "--run")
    assert done.returncode == 0, done.stderr
    before, after = done.stdout.partition("as written:\n")[2].split("with the fix:\n")
    assert "gradient of v: [nan, nan]" in before
    assert "gradient of v: [0.0, 0.0]" in after


@pytest.mark.frameworks
def test_a_finding_for_older_versions_says_so(prove, tmp_path):
    import tensorflow as tf

    (tmp_path / "norm.py").write_text(function("tensorflow", "a, b", "return tf.norm(a - b)"))
    done = prove("norm.py:3", "--run")
    is_mended = tuple(map(int, tf.__version__.split(".")[:2])) >= (2, 22)
    assert done.returncode == is_mended
    assert ("applies only to TensorFlow before 2.22" in done.stdout) == is_mended
    assert done.stdout.splitlines()[-1].startswith("Assumed: a = [")


@pytest.mark.frameworks
@pytest.mark.parametrize("backend", ["tensorflow", "torch"])
def test_keras_runs_on_the_backend_that_is_set(prove, tmp_path, backend):
    source = function("keras", "y_true, y_pred", "return ops.sqrt(ops.square(y_pred - y_true))")
    (tmp_path / "error.py").write_text(source)
    done = prove("error.py:3", "--run", KERAS_BACKEND=backend)
    assert done.returncode == 0, done.stderr
    assert f"on {backend}" in done.stdout
