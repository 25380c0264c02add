"""Words what a proof takes for granted: in the script's header, and in its last line."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from gradlint.finding import Confidence, Finding
from gradlint.prove.claim import Claim
from gradlint.prove.search import Trigger
from gradlint.prove.terms import Fill, Input, Origin, Slice, Sort, in_order
from gradlint.prove.writer import fresh_name, literal


def simplifications(
    finding: Finding, claim: Claim, before: Slice, trigger: Trigger
) -> Iterator[str]:
    yield "The inputs below can occur together. What computes them is not a part of the slice."
    if finding.confidence is Confidence.LOW:
        yield "The finding has low confidence: little in the code says that they do."
    if trigger.merit.nearness:
        yield "The operand can lie outside the operation's domain by more than rounding."
    dtypes = {term.dtype for term in in_order(before.result) if term.sort is Sort.REAL}
    precision = " or ".join(sorted(dtypes))
    yield f"Each tensor is one sample in {precision}, and a reduction runs over all of it."
    yield from sorted(before.notes)
    if not trigger.merit.breaks_gradient:
        yield "A NaN value counts as broken: no element is selected, so none gets a gradient."
    if claim.is_compiled:
        compiler = claim.breakage.compiled_by or claim.framework.folds_constants
        yield f"The code is compiled by {compiler}."
    if claim.breakage.fixed_in:
        yield f"{claim.framework.title} is older than {claim.breakage.fixed_in}."


def last_line(before: Slice, trigger: Trigger, names: Mapping[Input, str]) -> str:
    """Return each value that gradlint chose. Grids and defaults are the code's own."""
    chosen = [_chosen(each, name, trigger.fills[each]) for each, name in names.items()]
    chosen += [f"{fresh_name(name, ())} is not at its default" for name in sorted(before.changed)]
    listed = "; ".join(filter(None, chosen))
    return f"Assumed: {listed}. This has not shown that these inputs occur in your program."


def _chosen(input_: Input, name: str, fill: Fill) -> str | None:
    if input_.origin is Origin.GRID:
        return None
    values = [str(bool(each)) if input_.sort is Sort.TRUTH else literal(each) for each in fill]
    text = f"{name} = {values[0]}" if not input_.length else f"{name} = [{', '.join(values)}]"
    if input_.origin is Origin.CONSTANT:
        return f"{text}, in place of a constant that gradlint cannot compute"
    if input_.origin is Origin.DEFAULT and input_.default is not None:
        is_kept = set(fill) == {input_.default}
        return None if is_kept else f"{text}, in place of its default {literal(input_.default)}"
    return text
