"""Builds a proof: the widest slice that is short enough to read, and inputs that break it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

from gradlint.engine import Project
from gradlint.finding import Finding
from gradlint.ops import Op
from gradlint.prove.claim import claim_of
from gradlint.prove.cut import Cut
from gradlint.prove.fixed import Version, further_findings, with_fixes
from gradlint.prove.identity import Identities
from gradlint.prove.region import TOO_LONG, Independence, Region
from gradlint.prove.script import Demonstration, write_script
from gradlint.prove.search import Search
from gradlint.prove.slicer import slice_of
from gradlint.prove.targets import Target
from gradlint.prove.terms import NoProof, Slice, in_order

# How many operations before the evidence are kept, how independent the inputs must be, and how
# many terms the slice may then have. From wide to narrow.
_CUTS = (
    (3, Independence.OF_EACH_OTHER, 24),
    (1, Independence.OF_EACH_OTHER, 30),
    (0, Independence.OF_EACH_OTHER, 30),
    (0, Independence.OF_THE_SLICE, 45),
    (0, Independence.NONE, 150),
)
_MOST_FURTHER_PASSES = 2


class Proof(NamedTuple):
    finding: Finding
    script: str
    account: str
    """The parts of the script that are about this finding: header, functions and inputs."""
    framework: str
    fixed_in: str | None
    """The release of the framework from which on the gradient is finite as written."""


def build_proof(target: Target, project: Project) -> Proof:
    """Return the script for a finding, or raise NoProof with the reason that there is none."""
    builder = _Builder(target, project)
    try:
        finding, claim, shown = builder.finding, builder.claim, builder.demonstration()
    except RecursionError:
        raise NoProof(TOO_LONG) from None
    script, account = write_script(finding, claim, shown)
    framework, fixed_in = claim.framework.title, claim.breakage.fixed_in
    return Proof(finding, script, account, framework, fixed_in)


class _NoTrigger(NoProof):
    """A slice was built, and the search did not break it."""


class _Builder:
    def __init__(self, target: Target, project: Project) -> None:
        self.claim = claim_of(target.owned)
        self.finding = target.finding()
        self._module = target.module
        self._project = project
        self._obstacle: NoProof | None = None

    @cached_property
    def _fixed(self) -> Version | None:
        original = Version(self._module, self.claim.facts, self.claim.result)
        return with_fixes(original, [self.finding], self._project) if self.finding.fix else None

    def demonstration(self) -> Demonstration:
        best, withstood = None, set()
        for region, cut, before in self._slices():
            # A narrower cut would break only because it drops the code that prevents it.
            if region in withstood:
                continue
            try:
                shown = self._show(cut, before)
            except NoProof as obstacle:
                self._obstacle = obstacle
                if isinstance(obstacle, _NoTrigger):
                    withstood.add(region)
                continue
            if best is None or shown.trigger.merit[:2] > best.trigger.merit[:2]:
                best = shown
            if best.trigger.merit.is_mended and not best.trigger.merit.nearness:
                break
        if best is None:
            raise self._obstacle or NoProof(TOO_LONG)
        return best

    def _slices(self) -> Iterator[tuple[Region, Cut, Slice]]:
        claim, identities = self.claim, Identities()
        regions = [Region(claim, prefers_last) for prefers_last in (False, True)]
        seen = set()
        for (reach, independence, most), region in product(_CUTS, regions):
            inside = region.around(reach, independence)
            # Vectors of one element fit together where longer ones do not.
            for single in (False, True):
                cut = Cut(claim, region, inside, identities, single)
                try:
                    before = slice_of(claim.result, claim.facts, cut)
                except NoProof as obstacle:
                    self._obstacle = self._obstacle or obstacle
                    continue
                terms = in_order(before.result)
                shape = tuple((term.op, term.name, term.value) for term in terms)
                if sum(term.op != Op.CONSTANT for term in terms) <= most and shape not in seen:
                    seen.add(shape)
                    yield region, cut, before
                break

    def _show(self, cut: Cut, before: Slice) -> Demonstration:
        """Like `--fix`, go on while the fixed slice holds another finding that breaks it."""
        version = self._fixed
        shown = self._search(cut, before, version)
        for _ in range(_MOST_FURTHER_PASSES):
            outcome = shown.trigger.after
            if not (version and shown.after and outcome and outcome.broken):
                break
            sources = shown.after.sources
            operations = {node.syntax for node, term in sources.items() if term in outcome.hits}
            findings = further_findings(version, operations, self._project)
            if not findings:
                break
            version = with_fixes(version, findings, self._project)
            shown = self._search(cut, before, version)._replace(further=[*shown.further, *findings])
        return shown

    def _search(self, cut: Cut, before: Slice, version: Version | None) -> Demonstration:
        after = slice_of(version.result, version.facts, cut) if version else None
        trigger = Search(self.claim, before, after).best()
        if trigger is None:
            raise _NoTrigger(
                "No inputs were found that break its slice as it says. The code's guards, "
                "constants or defaults may rule them out, and then it is a false alarm."
            )
        return Demonstration(before, after, trigger)
