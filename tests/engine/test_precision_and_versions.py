"""What a project says of its precision and its frameworks' versions, outside any one function."""

import pytest

from gradlint import Settings, check_paths, check_source
from gradlint.settings import ConfigError

STEP = """
import torch
def unit(z):
    return z / (z.abs().amax() + 1e-8)
class Model(Base):
    def training_step(self, batch):
        return unit(self.encoder(batch)).sum()
"""
LAYER = """
import keras
class Unit(keras.Layer):
    def call(self, z):
        return z / (keras.ops.max(keras.ops.abs(z)) + 1e-8)
"""
ANGLE = "import torch\ndef angle(c):\n    return torch.acos(c.clamp(-1, 1))\n"


@pytest.mark.parametrize(
    ("call", "count"),
    [
        ("Trainer(precision='16-mixed')", 1),
        ("TrainingArguments('out', fp16=True)", 1),
        ("Accelerator(mixed_precision='fp16')", 1),
        ("Trainer(precision='bf16-mixed')", 0),
        ("TrainingArguments('out', fp16=False)", 0),
        ("export(fp16=True)", 0),
        ("Trainer(precision=16) if gpu else Trainer(precision='bf16')", 0),
    ],
)
def test_a_trainers_precision_reaches_the_helpers_of_its_step(call, count):
    found = check_source(f"{STEP}trainer = {call}\n")
    assert [each.code for each in found] == ["GRD302"] * count


@pytest.mark.parametrize(("policy", "count"), [("mixed_float16", 1), ("mixed_bfloat16", 0)])
def test_a_keras_policy_casts_a_layers_input(policy, count):
    source = f"{LAYER}keras.mixed_precision.set_global_policy({policy!r})\n"
    assert [each.code for each in check_source(source)] == ["GRD302"] * count


@pytest.mark.frameworks
@pytest.mark.parametrize(("policy", "is_nan"), [("mixed_float16", True), ("mixed_bfloat16", False)])
def test_that_layer_in_keras(policy, is_nan):
    import keras

    names = {}
    exec(LAYER, names)
    result = names["Unit"](dtype=policy)(keras.ops.zeros(2))
    assert bool(keras.ops.any(keras.ops.isnan(result))) == is_nan


@pytest.mark.parametrize(("precision", "limit"), [(None, 88), ("float16", 11), ("bfloat16", 88)])
def test_the_overflow_limit_follows_the_setting(precision, limit):
    source = "import torch\ndef f(x):\n    return torch.log(1 + torch.exp(x))\n"
    [finding] = check_source(source, Settings(precision=precision))
    assert finding.trigger == f"x is above {limit}"


def test_an_unknown_precision_is_named():
    with pytest.raises(ConfigError, match=r"`precision` must be one of .*not 'fp16'"):
        Settings(precision="fp16")


@pytest.mark.parametrize(
    ("project", "is_reported"),
    [
        ("", True),
        ('[project]\ndependencies = ["torch>=2.14"]', False),
        ("[project]\ndependencies = [\"Torch[opt-einsum] ~= 2.14.1, <3; os_name == 'nt'\"]", False),
        ('[project]\ndependencies = ["torch>=2.9", "torchvision>=2.14"]', True),
        ('[project]\ndependencies = ["torch<2.20", "torch-geometric>=2.14"]', True),
        ('[project]\ndependencies = ["torch>=2.14; os_name == \'nt\'", "torch"]', True),
        ('[tool.poetry.dependencies]\ntorch = {version = "^2.14"}', False),
        ("[project]\ndependencies = 3", True),
        (
            '[project]\ndependencies = ["torch>=2.14"]\n'
            '[tool.gradlint]\ntarget-versions = {torch = "2.0"}',
            True,
        ),
    ],
)
def test_the_oldest_version_comes_from_the_dependencies(tmp_path, project, is_reported):
    (tmp_path / "pyproject.toml").write_text(project)
    (tmp_path / "m.py").write_text(ANGLE)
    messages = [each.message for each in check_paths([tmp_path])]
    assert ["in PyTorch before 2.14" in each for each in messages] == [True] * is_reported
