from textwrap import dedent

import pytest

from gradlint import Settings, check_paths

SQUARES = "def squared_distance(a, b):\n    return ((a - b) ** 2).sum(-1)\n"
ROOTS = """
    import torch

    def root(s):
        return torch.sqrt(s)

    def safe_root(s):
        return torch.sqrt(s + 1e-12)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in {"pyproject.toml": "", **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(dedent(text))

    return write


def places(*paths, **settings):
    found = check_paths(paths, Settings(**settings))
    return [(each.filename, each.location.row, each.name) for each in found]


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("from pkg.util.geometry import squared_distance", "squared_distance"),
        ("from .util.geometry import squared_distance as sq", "sq"),
        ("from . import util", "util.geometry.squared_distance"),
        ("from .util import squared_distance", "squared_distance"),
        ("from .util import *", "squared_distance"),
        ("import pkg.util.geometry", "pkg.util.geometry.squared_distance"),
        ("import pkg.util.geometry as geo", "geo.squared_distance"),
    ],
)
@pytest.mark.parametrize("layout", ["", "src/"])
def test_every_import_style_is_followed_from_one_file_or_the_tree(project, statement, name, layout):
    loss = f"{layout}pkg/loss.py"
    project(
        {
            f"{layout}pkg/__init__.py": "",
            f"{layout}pkg/util/__init__.py": "from .geometry import squared_distance\n",
            f"{layout}pkg/util/geometry.py": SQUARES,
            loss: f"import torch\n{statement}\ndef f(a, b):\n    return torch.sqrt({name}(a, b))\n",
        }
    )
    assert places(".") == places(loss) == [(loss, 4, "sqrt-at-zero")]


def test_a_script_finds_the_package_under_src(project):
    script = (
        "import torch\nfrom pkg.geo import squared_distance\n"
        "def f(a, b):\n    return squared_distance(a, b).sqrt()\n"
    )
    project({"src/pkg/__init__.py": "", "src/pkg/geo.py": SQUARES, "scripts/train.py": script})
    assert places("scripts/train.py") == [("scripts/train.py", 4, "sqrt-at-zero")]


def test_a_hazard_that_needs_the_argument_is_reported_and_fixed_at_the_caller(project):
    loss = """\
        from roots import root, safe_root

        def bad(x):
            return root((x * x).sum())

        def good(x):
            return safe_root((x * x).sum())
    """
    project({"roots.py": ROOTS, "loss.py": loss})
    (finding,) = check_paths(["."])
    assert (finding.filename, finding.location.row) == ("loss.py", 4)
    assert (finding.operation.filename, finding.operation.location.row) == ("roots.py", 5)
    assert [edit.content for edit in finding.fix.edits] == ["(x * x).sum() + 1e-12"]


def test_a_caller_that_only_joins_two_helpers_is_reported(project):
    loss = (
        "from roots import root\nfrom geo import squared_distance\n"
        "def f(a, b):\n    return root(squared_distance(a, b))\n"
    )
    project({"roots.py": ROOTS, "geo.py": SQUARES, "loss.py": loss})
    assert places(".") == [("loss.py", 4, "sqrt-at-zero")]


def test_a_hazard_inside_a_helper_is_reported_there_only(project):
    helper = "import torch\ndef length(x):\n    return torch.sqrt((x * x).sum())\n"
    project(
        {
            "geo.py": helper,
            "loss.py": "from geo import length\ndef f(a, b):\n    return length(a - b) * 2\n",
        }
    )
    assert places(".") == [("geo.py", 3, "sqrt-at-zero")]


@pytest.mark.parametrize(("value", "count"), [("1e-8", 0), ("0.0", 1)])
def test_a_constant_and_a_base_class_decide(project, value, count):
    base = """
        from torch import nn
        from constants import FLOOR

        class Base(nn.Module):
            def __init__(self):
                super().__init__()
                self.floor = FLOOR

            def energy(self, x):
                return x.square().sum() + self.floor
    """
    model = """
        from base import Base

        class Length(Base):
            def forward(self, x):
                return self.energy(x).sqrt()
    """
    project({"constants.py": f"FLOOR = {value}\n", "base.py": base, "model.py": model})
    assert len(places("model.py")) == count


def test_a_submodule_from_another_file_takes_its_epsilon_from_the_parent(project):
    norm = """
        import torch

        class Length(torch.nn.Module):
            def __init__(self, eps=1e-8):
                self.eps = eps

            def forward(self, x):
                return torch.sqrt(x.square().sum() + self.eps)
    """
    model = """\
        import torch
        from norm import Length

        class Model(torch.nn.Module):
            def __init__(self):
                self.guarded = Length()
                self.bare = Length(eps=0)

            def forward(self, x):
                first = self.guarded(x)
                return first + self.bare(x)
    """
    project({"norm.py": norm, "model.py": model})
    assert places(".") == [("model.py", 11, "sqrt-at-zero")]


def test_a_function_passed_as_an_argument_is_called(project):
    masking = """
        import jax.numpy as jnp

        def single(mask, function, x):
            return jnp.where(mask, function(x), 0)

        def double(mask, function, x):
            return jnp.where(mask, function(jnp.where(mask, x, 1)), 0)
    """
    loss = """\
        import jax.numpy as jnp
        import masking

        def bad(x):
            return masking.single(x > 0, jnp.log, x)

        def good(x):
            return masking.double(x > 0, jnp.log, x)
    """
    project({"masking.py": masking, "loss.py": loss})
    assert places(".") == [("loss.py", 5, "single-where")]


def test_a_backend_shim_is_followed_or_named_in_the_settings(project):
    loss = "from backend import xp\ndef f(x):\n    return xp.sqrt(xp.sum(x * x))\n"
    project({"backend.py": "import jax.numpy as xp\n", "loss.py": loss})
    assert places("loss.py") == [("loss.py", 3, "sqrt-at-zero")]
    project({"backend.py": "xp = load()\n"})
    assert places("loss.py") == []
    assert len(places("loss.py", module_aliases={"backend.xp": "jax.numpy"})) == 1


def test_two_versions_of_a_package_do_not_mix(project):
    loss = (
        "import torch\nfrom pkg.constants import FLOOR\n"
        "def f(x):\n    return torch.sqrt((x * x).sum() + FLOOR)\n"
    )
    for version, floor in (("old", 0), ("new", 1e-8)):
        files = {"__init__.py": "", "constants.py": f"FLOOR = {floor}\n", "loss.py": loss}
        project({f"{version}/pkg/{name}": text for name, text in files.items()})
    assert places(".") == [("old/pkg/loss.py", 4, "sqrt-at-zero")]


def test_circular_and_broken_imports_cost_nothing(project):
    loss = (
        "import torch\nfrom a import x, y\n"
        "from broken import z\ndef f(v):\n    return x(y, z) + torch.sqrt(v * v)\n"
    )
    project(
        {
            "a.py": "from b import x\nfrom b import *\n",
            "b.py": "from a import x\nfrom a import *\n",
            "broken.py": "def (",
            "loss.py": loss,
        }
    )
    assert places("loss.py") == [("loss.py", 5, "sqrt-at-zero")]


PADDED = "def squared_distance(a, b):\n    return ((a - b) ** 2).sum(-1) + 1e-6\n"
LATE_EXPORTERS = {
    "module": ("late", {"late.py": SQUARES}),
    "package": ("late", {"late/__init__.py": SQUARES}),
    "re-export": ("late", {"late.py": "from .deep import *\n", "deep.py": SQUARES}),
    "terse re-export": ("late", {"late.py": "from .deep import*\n", "deep.py": SQUARES}),
    "namesake": ("a.late", {"a/late.py": SQUARES}),
}


def write_star_package(project, fillers, first, last, files, expression):
    """`pkg` star-imports `first`, the fillers, `last`, and a module that has nothing to add."""
    empty = [f"m{at}" for at in range(fillers)]
    modules = [first, *(f".{each}" for each in empty), last, ".b.late"]
    package = {
        "__init__.py": "".join(f"from {each} import *\n" for each in modules),
        "b/late.py": "",
        **{f"{each}.py": "" for each in empty},
        **files,
    }
    project({f"pkg/{name}": text for name, text in package.items()})
    project({"loss.py": f"import pkg, torch\ndef f(a, b):\n    return {expression}\n"})


@pytest.mark.parametrize("fillers", [0, 40])
@pytest.mark.parametrize("exporter", LATE_EXPORTERS)
def test_the_last_star_import_of_a_name_wins_among_few_or_many(project, exporter, fillers):
    late, files = LATE_EXPORTERS[exporter]
    files = {"early.py": PADDED, **files}
    root = "torch.sqrt(pkg.squared_distance(a, b))"
    write_star_package(project, fillers, ".early", f".{late}", files, root)
    assert places("loss.py") == [("loss.py", 3, "sqrt-at-zero")]
    write_star_package(project, fillers, f".{late}", ".early", files, root)
    assert places("loss.py") == []


@pytest.mark.parametrize("fillers", [0, 40])
def test_a_later_star_import_of_a_framework_hides_the_project_s_function(project, fillers):
    files = {"own.py": "import torch\ndef sqrt(s):\n    return torch.sqrt(s + 1e-6)\n"}
    root = "pkg.sqrt(torch.sum(a * a))"
    write_star_package(project, fillers, ".own", "torch", files, root)
    assert places("loss.py") == [("loss.py", 3, "sqrt-at-zero")]
    write_star_package(project, fillers, "torch", ".own", files, root)
    assert places("loss.py") == []
