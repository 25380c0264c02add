"""What a finding says, in the terms that a proof needs."""

from __future__ import annotations

from dataclasses import dataclass

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.gradients.mask_sides import sides
from gradlint.analysis.search import nearby, search
from gradlint.frameworks.table import ALWAYS, Breakage, Framework
from gradlint.ir.nodes import Node
from gradlint.ops import COPIES, FINITENESS_TESTS, Op
from gradlint.ops.singular import Family
from gradlint.policy.placement import Owned
from gradlint.prove.guards import guards_before, with_what_follows
from gradlint.prove.terms import NoProof
from gradlint.rulebook.facts import Facts
from gradlint.rulebook.hazard import Message
from gradlint.rulebook.repairs import Rewrite

_PRECISIONS = ("float16", "bfloat16", "float64")


@dataclass(frozen=True, kw_only=True)
class Claim:
    facts: Facts
    framework: Framework
    dtype: str
    operation: Node
    targets: tuple[Node, ...]
    """The operations of which one must be at its singular point."""
    evidence: frozenset[Node]
    """The operations that the argument rests on, which the slice must compute."""
    guards: frozenset[Node]
    """Those in the statements of the operation and the result. They are part of the evidence."""
    result: Node
    is_masked: bool
    """Whether the singular element must also be discarded."""
    breakage: Breakage
    is_folded: bool
    """Whether it takes a compiler that folds an epsilon away."""
    meets_non_finite: bool
    """Whether the operation is regular, and is given an infinity or a NaN."""
    with_gaps: frozenset[Node]
    """The inputs that the code tests for NaN."""
    exponent: frozenset[Node]
    """What the exponent of a reported power is made of. Only these may leave their defaults."""

    @property
    def is_compiled(self) -> bool:
        return self.is_folded or self.breakage.compiled_by is not None


def claim_of(owned: Owned) -> Claim:
    hazard, facts, operation = owned.hazard, owned.facts, owned.operation
    singularity = facts.singularity(operation)
    if operation.op in (Op.DECOMPOSITION, Op.FACTOR):
        raise NoProof("It takes a matrix, and a slice holds only scalars and vectors.")
    if singularity and facts.second_derivative(singularity):
        raise NoProof("It takes a second derivative, and a script takes only the first.")
    if (singularity is None and operation.op in (Op.MEAN, Op.VAR, Op.STD, Op.ALIGNMENT)) or (
        operation.op is Op.STD and not facts.breakage(operation)
    ):
        raise NoProof("It is about a number of elements, and those of a slice are fixed.")
    tests = [node for node, _ in hazard.evidence if node.op in FINITENESS_TESTS]
    meets_non_finite = bool(tests) or any(
        facts.infinite_fills(each) for each in operation.inputs if operation.op is Op.MUL
    )
    is_softmax = operation.op in (Op.SOFTMAX, Op.LOG_SOFTMAX, Op.LOGSUMEXP)
    if singularity is None and not is_softmax and not meets_non_finite:
        raise NoProof(
            "It is not about an input at which a gradient stops being finite, so it has no slice."
        )
    framework = facts.framework(operation) or facts.framework(hazard.node)
    if framework is None:
        raise NoProof("Its framework is not known.")
    witness = singularity and facts.witness(singularity)
    steps = [node for node, _ in hazard.evidence if node.op is not Op.AUTOCAST]
    evidence = {operation, hazard.node, *hazard.covers, *steps}
    if witness and (witness.origin in steps or not hazard.operation):
        evidence |= {witness.origin, *witness.through}
    if isinstance(hazard.repair, Rewrite):
        evidence |= {node for node, _ in hazard.repair.operands.values()}
    result = _last(hazard.node, steps, facts)
    is_masked = hazard.node is not operation and any(sides(hazard.node, facts))
    if singularity and singularity.family is Family.LOG and not is_masked:
        result = _with_factor(result, facts)
    result = with_what_follows(result, facts)
    guards = guards_before(result, (operation, hazard.node, result), facts)
    evidence |= guards
    dtype = facts.traits(singularity.operand if singularity else operation).dtype
    exponent = nearby(operation.inputs[1], lambda at: at.inputs) if operation.op is Op.POW else ()
    return Claim(
        facts=facts,
        framework=framework,
        dtype=dtype if dtype in _PRECISIONS else "float32",
        operation=operation,
        targets=(operation,) if operation in hazard.covers else (*hazard.covers,) or (operation,),
        evidence=frozenset(each for each in evidence if not facts.traits(each).is_constant),
        guards=guards,
        result=result,
        is_masked=is_masked,
        breakage=hazard.message.breakage if isinstance(hazard.message, Message) else ALWAYS,
        is_folded=bool(witness and witness.folded),
        meets_non_finite=meets_non_finite,
        with_gaps=frozenset(patterns.unwrap(each.inputs[0], COPIES) for each in tests),
        exponent=frozenset(exponent),
    )


def _last(reported: Node, steps: list[Node], facts: Analysis) -> Node:
    """Return the reported node, or a later step of the evidence, such as a guard after it."""
    later = [node for node in search(reported, facts.users).nodes if node in steps]
    return later[-1] if later else reported


def _with_factor(log: Node, facts: Analysis) -> Node:
    """Return `p * log(p)` for its logarithm, since the fix keeps the value only of the product."""
    for user in facts.users(log):
        if user.op is Op.MUL and any(facts.same(each, log.inputs[0]) for each in user.inputs):
            return user
    return log
