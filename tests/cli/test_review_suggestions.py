"""A suggestion that a reviewer accepts leaves the file as `--fix` would."""

import json

import pytest
from cli_project import HAZARD

WHERE = "import torch\ndef f(a, b):\n    return torch.where(b > 0, a / b, 0.0)  # é\nx = 1\n"
UNUSED = "# gradlint: ignore[sqrt-at-zero]"
OVER_LINES = "import torch\ndef f(x):\n    return torch.sqrt(\n        (x * x).sum()\n    )\n"


def diagnostic_of(project, text, *flags):
    project.write({"m.py": text})
    [found] = json.loads(project.check("--output-format=rdjson", *flags).stdout)["diagnostics"]
    return found


@pytest.mark.parametrize(
    "text",
    [
        *(HAZARD, HAZARD.rstrip(), HAZARD.replace("\n", "\r\n"), WHERE, OVER_LINES),
        *(f"a = 1\n{UNUSED}\nb = 2\n", f"a = 1  {UNUSED}\nb = 2\n", f"a = 1\n{UNUSED}\n"),
    ],
)
def test_a_suggestion_is_the_whole_fix(project, text):
    diagnostic = diagnostic_of(project, text, "--fix-style=epsilon")
    [suggestion] = diagnostic["suggestions"]
    # reviewdog takes a range without columns as whole lines, and GitLab counts from the comment.
    first, last = (
        diagnostic["location"]["range"]["start"]["line"],
        suggestion["range"]["end"]["line"],
    )
    assert suggestion["range"] == {"start": {"line": first}, "end": {"line": last}}
    lines = text.splitlines()
    lines[first - 1 : last] = suggestion["text"].split("\n") if suggestion["text"] else []
    project.check("--fix", "--unsafe-fixes", "--fix-style=epsilon")
    assert lines == project.read("m.py").splitlines() != text.splitlines()


@pytest.mark.parametrize(
    "text",
    [
        "from jax.numpy import log\nfrom jax.nn import softmax\nf = lambda x: log(softmax(x))\n",
        HAZARD,
        "import torch\ndef f(a, b):\n    return (\n        torch.where(b > 0, a / b, 0.0)\n    )\n",
        WHERE.replace("\n", "\r"),
        f"# coding: latin-1\n{WHERE}".encode("latin-1"),
    ],
    ids=["an import", "a helper", "a line above", "cr", "latin-1"],
)
def test_a_fix_that_does_not_fit_is_only_described(project, text):
    diagnostic = diagnostic_of(project, text, "--fix-style=exact")
    assert diagnostic["suggestions"] == []
    assert "fix" in diagnostic["message"].lower()
