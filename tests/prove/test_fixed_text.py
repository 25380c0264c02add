"""The fixed function comes from the fixed text, whatever form the fix has."""

from dataclasses import replace

import pytest
from proving import definition, run

from gradlint import Settings
from gradlint.engine import Project
from gradlint.finding import Edit
from gradlint.prove import Target, build_proof, targets_in
from gradlint.source import text_source

pytestmark = pytest.mark.frameworks

SOURCE = """\
import torch

def first(x):
    return x

def length(v, eps=0.001):
    unused = v * 2
    return torch.sqrt((v * v).sum())
"""
ROOT = "torch.sqrt((v * v).sum())"
PADDING = "".join(f"    spare_{at} = x + {at}\n" for at in range(60))
SAFE_ROOT = "    return torch.where(x != 0, torch.sqrt(torch.where(x != 0, x, 1)), 0)\n"


def script_with(replacements):
    """Return the proof of the finding, had its fix been these replacements."""
    source, project = text_source(SOURCE, "model.py"), Project()
    (target,) = targets_in(source, Settings(), project)
    finding = target.finding()
    edits = tuple(
        Edit(new, source.place(SOURCE.index(old), SOURCE.index(old) + len(old)))
        for old, new in replacements.items()
    )

    class Rewritten(Target):
        def finding(self):
            return replace(finding, fix=finding.fix._replace(edits=edits))

    return build_proof(Rewritten(*target), project).script


def helper(body):
    return {"def first": f"def _root(x):\n{body}\ndef first", ROOT: "_root((v * v).sum())"}


@pytest.mark.parametrize(
    ("replacements", "shown"),
    [
        (helper(SAFE_ROOT), "torch.where("),
        (helper(PADDING + SAFE_ROOT), "torch.where("),
        ({"unused = v * 2": "total = (v * v).sum() + 0.5", ROOT: "total.sqrt()"}, "+ 0.5"),
        ({"    unused = v * 2\n": "", ROOT: "torch.sqrt((v * v).sum() + eps)"}, "+ eps"),
    ],
    ids=["helper", "long helper", "new local", "the author's epsilon"],
)
def test_a_fix_of_any_form_is_shown(replacements, shown):
    script = script_with(replacements)
    fixed = definition(script, "with_fix")
    assert shown in fixed
    assert "torch.sqrt(" in fixed
    assert run(script).is_confirmed


def test_a_helper_that_mends_nothing_needs_a_further_fix():
    assert "Then the fix for GRD101" in script_with(helper("    return torch.sqrt(x)\n"))
    assert "Then the fix" not in script_with(helper(SAFE_ROOT))


@pytest.mark.parametrize("hazard", ["(v * v).sum().log()", "(2 * (v / v.norm()))"])
def test_a_fix_that_lays_its_statement_out_afresh_shows_the_same_slice(hazard):
    name = "another_term_that_has_a_very_long_name"
    value = f"{hazard} + {name} * {name[:20]}"
    text, project = f"import torch\ndef f(v, {name}):\n    return {value}\n", Project()
    (target,) = targets_in(text_source(text, "model.py"), Settings(), project)
    assert name in target.finding().fix.edits[-1].content
    script = build_proof(target, project).script
    assert name not in definition(script, "with_fix")
    assert run(script).is_confirmed
