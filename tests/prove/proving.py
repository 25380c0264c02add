"""Builds proofs from text, and runs them in this process so that each framework loads once."""

import contextlib
import io
import sys
import warnings

from gradlint import Settings
from gradlint.engine import Project
from gradlint.prove import build_proof, read_verdict, targets_in
from gradlint.source import text_source

PRELUDES = {
    "torch": "import torch\nimport torch.nn.functional as F\n",
    "jax": "import jax\nimport jax.numpy as jnp\nimport optax\n",
    "tensorflow": "import tensorflow as tf\n",
    "keras": "from keras import ops\n",
}


def proofs(source, *, filename="model.py", low=False, **settings):
    """Return a proof for each finding of default confidence, or of low confidence."""
    project = Project()
    targets = targets_in(text_source(source, filename), Settings(**settings), project)
    return [build_proof(each, project) for each in targets if each.owned.is_low == low]


def proof(source, **options):
    (only,) = proofs(source, **options)
    return only


def function(framework, parameters, *lines):
    body = "".join(f"    {line}\n" for line in lines)
    return f"{PRELUDES[framework]}def f({parameters}):\n{body}"


def definition(script, name):
    """Return the text of one function of a script."""
    return f"def {name}" + script.partition(f"def {name}")[2].partition("\n\n\n")[0]


def run(script):
    output, status, paths = io.StringIO(), 0, (sys.path, sys.meta_path)
    try:
        with contextlib.redirect_stdout(output), warnings.catch_warnings(action="ignore"):
            exec(compile(script, "proof.py", "exec"), {})
    except SystemExit as end:
        status = end.code
    finally:
        sys.path, sys.meta_path = paths
    return read_verdict(status, output.getvalue())


def assert_confirms(script):
    verdict = run(script)
    assert verdict.is_confirmed, script + verdict.output
