"""Turns a finding into a standalone script that shows it, and its fix, in the real framework.

finding -> claim -> region and cut -> terms (as written, and fixed) -> inputs -> script
"""

from gradlint.prove.building import Proof, build_proof
from gradlint.prove.running import Verdict, interpreter, read_verdict, run_script
from gradlint.prove.targets import Target, targets_at, targets_in
from gradlint.prove.terms import NoProof

__all__ = [
    "NoProof",
    "Proof",
    "Target",
    "Verdict",
    "build_proof",
    "interpreter",
    "read_verdict",
    "run_script",
    "targets_at",
    "targets_in",
]
