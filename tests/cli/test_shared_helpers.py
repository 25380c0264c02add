"""The `helpers` setting, and helpers that a project already has."""

import subprocess
import sys

import pytest
from cli_project import FIXED, HAZARD, SAFE_SQRT, notebook

PACKAGE = {"pyproject.toml": '[tool.gradlint]\nhelpers = "fit.safe_math"\n', "fit/__init__.py": ""}
HOME = "fit/safe_math.py"
PUBLIC = SAFE_SQRT.replace("_safe_sqrt", "safe_sqrt")
IMPORTS = HAZARD.replace("torch.sqrt", "safe_sqrt").replace(
    "\ndef", "\n\nfrom fit.safe_math import safe_sqrt\ndef"
)
NORM = "import jax.numpy as jnp\ndef f(x):\n    return jnp.linalg.norm(x - 1)\n"


def fixed(project, files, *arguments):
    project.write(files)
    done = project.check("--fix", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    assert project.check("--diff", *arguments).stdout == ""
    return done


def python(project, code):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=project.root, text=True).strip()


@pytest.mark.frameworks
def test_files_that_spell_torch_differently_share_a_helper_that_works(project):
    other = HAZARD.replace("torch", "th").replace("import th", "import torch as th")
    done = fixed(project, PACKAGE | {"fit/a.py": HAZARD, "fit/b.py": other})
    assert "Checked 3 files. Found 2 problems (2 fixed" in done.stdout
    assert project.read("fit/a.py") == IMPORTS
    assert project.read(HOME).endswith(f'"""\n\nimport torch{PUBLIC}')
    code = "import torch, fit.b; x = torch.zeros(1, requires_grad=True); fit.b.f(x).backward()"
    assert python(project, f"{code}; print(x.grad.item())") == "0.0"


@pytest.mark.parametrize(
    "text",
    [
        NORM,
        "import tensorflow as tf\ndef f(x):\n    return x / tf.norm(x, axis=-1)\n",
        "from keras import ops\ndef f(x):\n    return ops.sqrt(ops.sum(x * x))\n",
        "from jax.numpy import sqrt\ndef f(x):\n    return sqrt((x * x).sum())\n",
    ],
)
def test_other_frameworks_leave_no_copy_and_no_import_behind(project, text):
    fixed(project, PACKAGE | {"fit/a.py": text})
    new = project.read("fit/a.py")
    assert (new.count("def "), new.count("import ")) == (1, 2)
    undefined = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F", HOME]
    assert subprocess.run(undefined, cwd=project.root, check=False).returncode == 0


def test_the_diff_makes_the_module_too(project):
    project.write(PACKAGE | {"fit/a.py": HAZARD})
    assert "`--fix` puts the helper in `fit.safe_math`" in project.check().stdout
    patch = project.check("--diff").stdout.encode()
    assert not (project.root / HOME).exists()
    subprocess.run(["git", "apply", "-p0"], input=patch, cwd=project.root, check=True)
    assert (project.read("fit/a.py"), project.found()) == (IMPORTS, [])


def test_a_module_keeps_its_code_its_names_and_its_line_ends(project):
    own = '"""Maths."""\r\n\r\ndef safe_sqrt(x):\r\n  return x ** 0.5 + 1\r\n'
    fixed(project, PACKAGE | {HOME: own, "fit/a.py": HAZARD}, "fit/a.py")
    added = PUBLIC.replace("safe_sqrt", "safe_sqrt_2").replace("    ", "  ").replace("\n", "\r\n")
    assert project.read(HOME) == own.replace('."""', '."""\r\n\r\nimport torch')[:-2] + added
    assert "return safe_sqrt_2(" in project.read("fit/a.py")


def test_two_helpers_come_in_one_import_in_the_files_own_style(project):
    text = NORM.replace("\ndef", "\nfrom . import b\ndef")
    text += "def g(x):\n    return jnp.sqrt(jnp.sum(x * x))\n"
    fixed(project, PACKAGE | {"fit/a.py": text, "fit/b.py": ""})
    assert "import b\nfrom .safe_math import safe_norm, safe_sqrt\n" in project.read("fit/a.py")


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("fit/a.py", {HOME: "from fit.a import f\n"}),
        ("fit/a.py", {HOME: "from fit import f\n", "fit/__init__.py": "from fit.a import f\n"}),
        ("fit/a.py", {HOME: "import jax\n"}),
        ("fit/a.py", {HOME: "torch = None\n"}),
        ("scripts/a.py", {}),
    ],
)
def test_a_file_keeps_its_own_copy_where_the_import_could_fail(project, name, files):
    fixed(project, PACKAGE | files | {name: HAZARD})
    assert project.read(name) == FIXED
    assert not (project.root / HOME).exists() or project.read(HOME) == files[HOME]


def test_a_script_imports_the_module_once_it_shows_that_it_can(project):
    script = HAZARD + 'if __name__ == "__main__":\n    pass\n'
    users = {"fit/b.py": f"import fit\n{script}", "n.ipynb": notebook(HAZARD)}
    fixed(project, PACKAGE | users | {"fit/a.py": script})
    assert ["safe_math" in project.read(it) for it in ("fit/a.py", *users)] == [False, True, True]


def test_the_first_framework_gets_the_module(project):
    fixed(project, PACKAGE | {"fit/a.py": NORM, "fit/b.py": HAZARD})
    assert ("torch" in project.read(HOME), project.read("fit/b.py")) == (False, FIXED)


def test_the_modules_own_fixes_use_the_same_helper(project):
    fixed(project, {"gradlint.toml": 'helpers = "maths"', "maths.py": HAZARD, "a.py": HAZARD})
    assert project.read("maths.py") == FIXED.replace("_safe_sqrt", "safe_sqrt")
    assert "from maths import safe_sqrt" in project.read("a.py")


def test_no_file_imports_a_helper_that_could_not_be_saved(project):
    project.write(PACKAGE | {"fit/a.py": HAZARD, HOME: ""})
    (project.root / HOME).chmod(0o444)
    done = project.check("--fix")
    assert (done.returncode, "read-only" in done.stderr) == (2, True)
    assert project.read("fit/a.py") == HAZARD


def test_standard_input_changes_no_other_file(project):
    project.write(PACKAGE)
    arguments = ("--fix", "--stdin-filename", "fit/a.py")
    assert project.check(*arguments, stdin=HAZARD.encode()).stdout == FIXED
    project.write({HOME: f"import torch\n{PUBLIC}"})
    assert project.check(*arguments, stdin=HAZARD.encode()).stdout == IMPORTS


def test_an_accepted_fix_adds_its_helper(project):
    project.write(PACKAGE | {"fit/a.py": HAZARD})
    project.check("--fix", "--interactive", stdin=b"n\n")
    assert not (project.root / HOME).exists()
    assert project.check("--fix", "--interactive", stdin=b"y\n").returncode == 0
    assert project.read("fit/a.py") == IMPORTS


@pytest.mark.frameworks
def test_a_run_adds_the_helper_of_what_it_saw(project):
    train = "import torch, fit.a\nfit.a.f(torch.zeros(2, requires_grad=True)).backward()\n"
    project.write(PACKAGE | {"fit/a.py": HAZARD, "train.py": train})
    done = project.run("run", "--python", sys.executable, "--fix", "train.py")
    assert f"Added a helper to {HOME}" in done.stderr
    assert (project.read("fit/a.py"), project.found()) == (IMPORTS, [])


@pytest.mark.parametrize("name", ["fit/safe_math.py", "fit.safe_math.py", "fti.safe_math", ""])
def test_a_wrong_name_is_an_error(project, name):
    project.write(PACKAGE | {"gradlint.toml": f'helpers = "{name}"'})
    done = project.check()
    assert (done.returncode, "`helpers`" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("line", "becomes", "called"),
    [
        ("from utils import length as size", "from utils import length as size", "size"),
        ("from utils import other", "from utils import length, other", "length"),
        ("import utils", "import utils\nfrom utils import length", "length"),
    ],
)
def test_a_helper_in_an_imported_module_is_used_with_no_setting(project, line, becomes, called):
    fixed(project, {"utils.py": NORM.replace("def f", "def other")})
    text = NORM.replace("\ndef", f"\n{line}\ndef")
    fixed(
        project,
        {"utils.py": project.read("utils.py").replace("_safe_norm", "length"), "a.py": text},
    )
    assert project.read("a.py") == text.replace(line, becomes).replace("jnp.linalg.norm", called)


def test_the_private_helper_of_another_file_is_left_to_it(project):
    fixed(project, {"utils.py": FIXED, "a.py": f"import utils\n{HAZARD}"})
    assert project.read("a.py") == f"import utils\n{FIXED}"
