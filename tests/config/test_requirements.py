"""The oldest version that a project's dependencies allow."""

import json
from pathlib import Path

import pytest

WHEEL = "https://example.invalid/torch-2.2.0-cp310-cp310-linux_x86_64.whl"


def project(*requirements):
    return f"[project]\ndependencies = {json.dumps(requirements)}\n"


def poetry(value, name="torch"):
    return f"[tool.poetry.dependencies]\npython = '^3.11'\n{name} = {value}\n"


def oldest(tree, content):
    return tree({"pyproject.toml": content}).resolve(Path.cwd() / "m.py").settings.target_versions


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (project("torch>=2.0,>=2.10"), "2.10"),
        (project("torch>=2.0", "torch>=2.10"), "2.10"),
        (project(" Torch[opt-einsum] (>=2.10, <3) "), "2.10"),
        (project("torch==2.10.*"), "2.10"),
        (project("torch==2.2.1+cu118"), "2.2.1"),
        (project("torch~=2.10.0rc1"), "2.10.0"),
        (project("torch>2.9.1.1"), "2.9.1"),
        (project("torch<=2.12,!=2.11"), None),
        (project("torch===nightly"), None),
        (project("torch; python_version >= '3.10'"), None),
        (project("torch>=2.10; os_name == 'nt'", "torch>=2.2; os_name != 'nt'"), "2.2"),
        (project("torch>=2.10; os_name == 'nt'", "torch>=2.2"), "2.2"),
        (project("torch>=2.2; os_name == 'nt'", "torch>=2.10"), "2.10"),
        (project(f"torch @ {WHEEL}"), None),
        (project("torch>=2.10 <3", "torchvision>=2.10", "pytorch-lightning>=2.10", 7), None),
        (poetry("'^2.10'"), "2.10"),
        (poetry("'~2.10.1'"), "2.10.1"),
        (poetry("'2.10.*'"), "2.10"),
        (poetry("'2.2.0+cpu'"), "2.2.0"),
        (poetry("'>= 2.4 < 3'"), "2.4"),
        (poetry("'^2.10 || ^2.4'"), "2.4"),
        (poetry("'<2.5 || >=2.10'"), None),
        (poetry("'!=2.10'"), None),
        (poetry("'*'"), None),
        (poetry("'latest'"), None),
        (poetry("'>3,<2'"), None),
        (poetry("2.10"), None),
        (poetry(f"{{url = '{WHEEL}', python = '~3.10'}}"), None),
        (poetry("{version = '>=2.4', python = '>=3.12'}"), "2.4"),
        (
            poetry("[{version = '^2.10', python = '>=3.12'}, {version = '2.2', python = '<3'}]"),
            "2.2",
        ),
        (poetry(f"[{{version = '^2.10', platform = 'linux'}}, {{url = '{WHEEL}'}}]"), None),
        (project("torch>=2.10") + poetry("{source = 'wheels'}"), "2.10"),
        (project("torch>=2.2") + poetry("'2.10'"), "2.2"),
    ],
)
def test_the_lower_bound_of_torch(tree, text, expected):
    assert oldest(tree, text) == ({"torch": expected} if expected else {})


def test_every_framework_and_its_builds(tree):
    builds = ["tensorflow_cpu>=2.22; os_name == 'nt'", "tensorflow-macos>=2.16; os_name != 'nt'"]
    text = project(*builds, "jax[cuda12]>=0.4.30", "jaxlib>=9") + poetry("'^3.3'", "Keras")
    assert oldest(tree, text) == {"tensorflow": "2.16", "jax": "0.4.30", "keras": "3.3"}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-16", "\r\n"), ("utf-8-sig", "\r")])
def test_a_file_as_editors_save_it(tree, encoding, newline):
    text = project("torch>=2.10").replace("\n", newline)
    assert oldest(tree, text.encode(encoding)) == {"torch": "2.10"}
