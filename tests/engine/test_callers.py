"""What the callers of a function, in any file of the project, say of a hazard in it."""

from textwrap import dedent

import pytest

import gradlint

LENGTH = "import torch\ndef length(x):\n    return torch.sqrt((x * x).sum(-1))\n"
IMPORTS = "import torch\nfrom app.geometry import length\n"
NO_GRAD = "@torch.no_grad()\ndef show(x):\n    return length(x)\n"
TRAINS = "def step(x):\n    length(x).sum().backward()\n"
LAYER = """
    import torch
    class Length(torch.nn.Module):
        def forward(self, x):
            return torch.sqrt((x * x).sum(-1))
"""
BODY = """
    import torch
    class Body:
        @property
        def speed(self):
            return torch.sqrt(((self.after - self.before) ** 2).sum(-1))
"""


@pytest.fixture
def check(tmp_path):
    def run(files, **settings):
        everything = {"pyproject.toml": "", "app/__init__.py": "", "app/geometry.py": LENGTH}
        for name, text in (everything | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(dedent(text))
        chosen = gradlint.Settings(**settings)
        alone = gradlint.check_paths([tmp_path / "app/geometry.py"], chosen)
        assert gradlint.check_paths([tmp_path], chosen) == alone
        return alone

    return run


def confidences(findings):
    return [str(each.confidence) for each in findings]


@pytest.mark.parametrize(
    "caller",
    [
        NO_GRAD,
        "def _step(x): return x - length(x)\n"
        "def run(x):\n    with torch.inference_mode():\n        return _step(x)\n",
        "def nearest(a, b): return length(a - b).argmin()\n",
        "def bins(a, edges): return torch.bucketize(length(a), edges)\n",
        "def table(n: int): return length(torch.arange(n).float()[:, None])\n",
        "def spread(x): return length(torch.sigmoid(x) + 1)\n",
        "class Clips(torch.utils.data.Dataset):\n"
        "    def __getitem__(self, i): return length(self.clips[i])\n",
        "class Net(torch.nn.Module):\n"
        "    def forward(self, x): return x if self.training else length(x)\n",
        "class Net:\n    def validation_step(self, x): return length(x)\n",
        "def plot(x): return length(x)\n",
    ],
)
def test_callers_that_all_refute_it_leave_it_to_strict(check, caller):
    assert check({"app/use.py": IMPORTS + caller}) == []
    assert confidences(check({"app/use.py": IMPORTS + caller}, strict=True)) == ["low"]


@pytest.mark.parametrize(
    "caller",
    [
        "",
        "def size(x): return length(x)\n",
        f"{NO_GRAD}def size(x): return length(x)\n",
        f"{NO_GRAD}def sizes(xs): return list(map(length, xs))\n",
        f"{NO_GRAD}class Net(torch.nn.Module):\n    def __init__(self): self.size = length\n",
        f"{NO_GRAD}class Ruler:\n    measure = length\n",
    ],
)
def test_one_caller_that_may_differentiate_keeps_it(check, caller):
    assert confidences(check({"app/use.py": IMPORTS + caller})) == ["medium"]


def test_one_caller_confirms_it_and_is_in_the_trace(check):
    [finding] = check({"app/use.py": IMPORTS + NO_GRAD, "train.py": IMPORTS + TRAINS})
    assert finding.trace[-1].place.filename.endswith("train.py")


def test_a_root_overrules_a_name(check):
    renamed = (IMPORTS + TRAINS).replace("length", "sample_size")
    assert check({"app/geometry.py": LENGTH.replace("length", "sample_size")}) == []
    found = check({"app/geometry.py": LENGTH.replace("length", "sample_size"), "run.py": renamed})
    assert [each.trace[-1].message for each in found] == ["and differentiated here"]


@pytest.mark.parametrize("path", ["tests/helpers.py", "app/test_use.py", "examples/show.py"])
@pytest.mark.parametrize("caller", [NO_GRAD, TRAINS])
def test_tests_and_demos_never_clear_it(check, path, caller):
    assert confidences(check({path: IMPORTS + caller})) == ["medium"]


@pytest.mark.parametrize(
    "export",
    [
        {"app/__init__.py": "from app.geometry import length\n"},
        {"app/geometry.py": f"{LENGTH}__all__ = ['length']\n"},
        {"app/geometry.py": LENGTH.replace("def", "@MEASURES.register()\ndef")},
    ],
)
def test_outsiders_can_pass_other_values_to_what_is_exported(check, export):
    safe = IMPORTS + "def spread(x): return length(torch.sigmoid(x) + 1)\n"
    assert confidences(check({"app/use.py": safe, **export})) == ["medium"]
    assert confidences(check({"app/use.py": IMPORTS + NO_GRAD, **export})) == ["medium"]


@pytest.mark.parametrize(
    ("use", "expected"),
    [("self.size(x).sum().backward()", ["medium"]), ("return self.size(x).argmax()", [])],
)
def test_a_submodule_is_found_through_its_constructor(check, use, expected):
    user = f"""
        import torch
        from app.geometry import Length
        class Net(torch.nn.Module):
            def __init__(self):
                self.size = Length()
            def run(self, x):
                {use}
    """
    assert confidences(check({"app/geometry.py": LAYER, "app/net.py": user})) == expected


def test_a_property_is_found_by_its_name(check):
    user = "def fastest(body): return body.speed.argmax()\n"
    assert confidences(check({"app/geometry.py": BODY})) == ["medium"]
    assert check({"app/geometry.py": BODY, "app/race.py": user}) == []


def test_a_transform_differentiates_nothing_that_comes_before_its_variable(check):
    user = "def force(x, t):\n    d = length(x)\n    return torch.func.grad(lambda t: d * t)(t)\n"
    assert confidences(check({"app/use.py": IMPORTS + user})) == ["medium"]


def test_the_length_of_a_helper_changes_nothing(check):
    padding = "".join(f"    unused_{i} = x.shape[0] + {i}\n" for i in range(80))
    user = "import torch\nfrom app.parts import energy\ndef size(x): return torch.sqrt(energy(x))\n"
    for tail, expected in (("", ["medium"]), (" + 1e-6", [])):
        helper = f"def energy(x):\n{padding}    return (x * x).sum(){tail}\n"
        assert confidences(check({"app/parts.py": helper, "app/geometry.py": user})) == expected


def test_a_helpers_hazard_is_not_repeated_at_its_callers(check):
    user = IMPORTS + "def size(x, mask): return length(x * mask)\n"
    [finding] = check({"app/use.py": user})
    assert finding.scope == "length"
    silenced = LENGTH.replace("-1))", "-1))  # gradlint: ignore[sqrt-at-zero]")
    assert check({"app/use.py": user, "app/geometry.py": silenced}) == []


def test_a_callers_zeros_leave_a_masked_operation_standing(check):
    helper = "import torch\ndef length(x, mask):\n    return torch.log(x) * mask\n"
    caller = "def step(w, u, mask):\n    length((w - u) * mask, mask).sum().backward()\n"
    found = check({"app/geometry.py": helper, "train.py": IMPORTS + caller})
    assert [each.name for each in found] == ["mask-after-hazard"]
