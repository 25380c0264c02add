"""What users declare, in comments, settings, assertions and annotations."""

import pytest

import gradlint

ENERGY = "import torch\n{}def energy(p, m{}):{}\n{}    return torch.sqrt(p**2 + m**2)\n"


def codes(line="", above="", annotation="", header="", **settings):
    source = ENERGY.format(above, annotation, header, f"    {line}\n" if line else "")
    return [each.code for each in gradlint.check_source(source, gradlint.Settings(**settings))]


def test_it_is_reported_without_one():
    assert codes() == ["GRD101"]


@pytest.mark.parametrize(
    "line",
    [
        "# gradlint: assume[m > 0] a rest mass",
        "# gradlint: assume[0.5 < m <= 2, p >= 0]",
        "# gradlint: assume[m != 0]",
        "# gradlint: assume[nonzero(m)]",
        "# gradlint: assume[unit(p)]",
        "# gradlint: no-grad only plotted",
        "torch._assert_async((m > 0).all())",
        "assert (m > 0).all()",
    ],
)
def test_in_the_function(line):
    assert codes(line) == []


@pytest.mark.parametrize("line", ["# gradlint: assume[m >= 0]", "# m is positive, assume[m > 0]"])
def test_one_that_does_not_rule_it_out(line):
    assert codes(line) == ["GRD101"]


@pytest.mark.parametrize(
    "text", ["n > 0", "m >", "m > p", "", "__import__('os').abort()", "nonzero(m, p)"]
)
def test_one_that_cannot_be_read_is_reported(text):
    assert codes(f"# gradlint: assume[{text}]") == ["GRD002", "GRD101"]


def test_an_assumption_ends_with_its_function():
    other = "def other(m):\n    # gradlint: assume[m > 0]\n    return m\n"
    assert codes(above=other) == ["GRD101"]
    assert codes(above="# gradlint: assume[m > 0]\n") == []


def test_an_ignore_on_the_def_line_covers_the_body():
    assert codes(header="  # gradlint: ignore[sqrt-at-zero]") == []


def test_an_annotation():
    imports = "from typing import Annotated\nfrom annotated_types import Ge, Gt\n"
    assert codes(above=imports, annotation=": Annotated[torch.Tensor, Gt(0)]") == []
    assert codes(above=imports, annotation=": Annotated[torch.Tensor, Ge(0)]") == ["GRD101"]


@pytest.mark.parametrize(
    ("member", "expected"),
    [
        ("pass", ["GRD101"]),
        ("arg_constraints = {'m': constraints.positive}", []),
        ("def __init__(self): register_parametrization(self, 'm', torch.nn.Softplus())", []),
    ],
)
def test_a_constraint_of_a_class(member, expected):
    source = (
        f"import torch\nclass Beam:\n    {member}\n"
        "    def energy(self, p): return torch.sqrt(p**2 + self.m**2)\n"
    )
    found = gradlint.check_source(source, gradlint.Settings(strict=True))
    assert [each.code for each in found] == expected


def test_in_the_settings(tmp_path):
    assert codes(assume=["m > 0"]) == []
    (tmp_path / "beam.py").write_text(ENERGY.format("", "", "", ""))
    for pattern, count in (("beam.py", 0), ("viewer/", 1)):
        (tmp_path / "gradlint.toml").write_text(f"no-grad = ['{pattern}']\n")
        assert len(gradlint.check_paths([tmp_path])) == count


@pytest.mark.parametrize("pattern", ["viewer", "viewer/", "./viewer"])
def test_a_folder_in_no_grad_covers_all_that_is_in_it(tmp_path, pattern):
    (tmp_path / "viewer/plots").mkdir(parents=True)
    (tmp_path / "viewer/plots/beam.py").write_text(ENERGY.format("", "", "", ""))
    assert gradlint.check_paths([tmp_path])
    (tmp_path / "gradlint.toml").write_text(f"no-grad = ['{pattern}']\n")
    assert gradlint.check_paths([tmp_path]) == []


def test_a_setting_that_cannot_be_read_is_an_error():
    with pytest.raises(ValueError, match="`m >`"):
        codes(assume=["m >"])
