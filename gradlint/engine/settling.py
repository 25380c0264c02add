"""Asks the rest of the project about a hazard: is it differentiated, and what do callers pass?"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from gradlint.activity import ActivityAnalysis
from gradlint.activity.files import Files, Ref
from gradlint.finding import Place
from gradlint.frameworks.arrays import ANY_LIBRARY
from gradlint.frameworks.precision import WIDE_DEFAULTS
from gradlint.ir.nodes import Node, Syntax
from gradlint.lower.lowering import Lowering
from gradlint.ops import SELECTIONS, Op
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.imports import Importer
from gradlint.outline.paths import is_aside
from gradlint.policy import names
from gradlint.policy.placement import Owned
from gradlint.policy.signs import Signs
from gradlint.reasons import Activity, Reason, Why
from gradlint.rulebook.facts import Facts
from gradlint.rulebook.rule import Rule
from gradlint.settings import Settings
from gradlint.summary.store import Summaries

_MOST_CALLERS = 6
"""Of more than this, one hardly fails to pass the singular value."""
_SELECTING = SELECTIONS | {Op.INDEX, Op.NAN_TO_NUM}


class Settler:
    """Serves the hazards of one file."""

    def __init__(
        self,
        lowering: Lowering,
        importer: Importer,
        summaries: Summaries,
        settings: Settings,
        rules: Sequence[Rule],
    ) -> None:
        self._lowering = lowering
        self._importer = importer
        self._summaries = summaries
        self._settings = settings
        self._rules = rules
        self._lowered: dict[tuple[Ref, FunctionOutline], Facts | None] = {}

    @cached_property
    def _activity(self) -> ActivityAnalysis:
        checked, declared = self._lowering.checked, self._lowering.shared.declared
        files = Files(checked, self._importer, self._summaries, declared)
        return ActivityAnalysis(files, self._settings.module_aliases, Signs())

    def settled(self, owned: Owned) -> Owned:
        if not owned.is_on_gradient_path:
            return owned
        owned = self._with_activity(owned)
        doubt = not owned.is_low and (
            _of_any_array(owned) or self._wide_default(owned) or self._doubt_of_callers(owned)
        )
        return owned._replace(reasons=[*owned.reasons, doubt]) if doubt else owned

    def _with_activity(self, owned: Owned) -> Owned:
        facts, says = owned.facts, owned.activity.says
        node = owned.hazard.poisons or owned.hazard.node
        # A divisor without a gradient still breaks that of a factor between it and the mask.
        subject = owned.operation if facts.traits(owned.operation).may_have_gradient else node
        subject = owned.hazard.poisons or subject
        term = self._term(owned.site(subject)) or self._term(owned.site(node))
        if term is None or (says is Activity.IDLE and owned.owner.caller is None):
            return owned
        # Forward mode selects the derivative as it does the value.
        in_reverse_only = owned.hazard.operation is not None and node.op in _SELECTING
        root = facts.flow.root(node)
        if root and not (in_reverse_only and root.node.options.forward and root.order == 1):
            if self._activity.is_varied(term):
                return owned
            return owned._replace(activity=Why.NO_SOURCE.at(owned.operation), path=())
        why, end, calls = self._activity.of(
            term,
            in_reverse_only=in_reverse_only,
            with_path=owned.is_likely,
            is_division=owned.is_ordinary_division,
        )
        if why.says is Activity.IDLE and facts.flow.ends_unused(node):
            why = Why.LEFT_FOR_OUTSIDERS if self._activity.is_library else why
        reason = why.at(self._place(end) or owned.operation)
        steps = [
            *((it, "called here") for it in calls if it != end),
            (end, "and differentiated here"),
        ]
        places = ((self._place(ref), text) for ref, text in steps if why is Why.DIFFERENTIATED)
        return owned._replace(activity=reason, path=[(at, text) for at, text in places if at])

    def _term(self, syntax: Syntax) -> Ref | None:
        end = syntax.end_lineno or 0, syntax.end_col_offset or 0
        return self._activity.term((syntax.lineno, syntax.col_offset, *end))

    def _place(self, ref: Ref) -> Place | None:
        source = self._importer.source(ref.file.path)
        if source is None or not ref.term.span:
            return None
        row, column, end_row, end_column = ref.term.span
        return source.place(source.offset(row, column), source.offset(end_row, end_column))

    def _wide_default(self, owned: Owned) -> Reason | None:
        is_lost = any(each.id == Why.LOST_EPSILON.id for each in owned.reasons)
        return next(self._wide_defaults(), None) if is_lost else None

    def _wide_defaults(self) -> Iterator[Reason]:
        """Yield where the project's own code makes 64 bits the default."""
        home = self._lowering.checked.path or ""
        for word, pattern in WIDE_DEFAULTS.items():
            for path in (home, *(self._importer.mentioning(word) or ())):
                source = None if is_aside(path, home) else self._importer.source(path)
                if source and (found := re.search(pattern, source.text)):
                    yield Why.SIXTY_FOUR_BITS.at(source.place(*found.span()))

    def _doubt_of_callers(self, owned: Owned) -> Reason | None:
        """Judge a hazard again in each caller. One that leaves it standing is enough."""
        function = owned.owner.function
        is_alone = function and not owned.owner.caller and function in owned.owner.module.functions
        term = self._term(function.syntax) if function and is_alone else None
        calls = self._activity.callers(term) if term else None
        if not function or not calls or len(calls) > _MOST_CALLERS:
            return None
        for call in calls:
            facts = self._caller(call, function)
            is_followed = facts and any(it.function is function for it in facts.graph.frames)
            if not facts or not is_followed:
                return None
            # Under a mask, a caller's zeros show at the operation itself.
            if any(self._stands(it, facts) for it in {owned.hazard.node, owned.operation}):
                return None
        return Why.NO_CALLER_PASSES.at(self._place(calls[0]) or owned.operation)

    def _stands(self, node: Node, facts: Facts) -> bool:
        """Any rule counts, since a power with a caller's exponent of 0.5 is a root."""
        twins = (it for it in facts.graph.nodes if it.syntax is node.syntax and it.op is node.op)
        rules = [each for each in self._rules if node.op in each.operations]
        hazards = (it for twin in twins for rule in rules for it in rule.check(twin, facts))
        return any(not any(it.is_doubt for it in each.reasons) for each in hazards)

    def _caller(self, call: Ref, callee: FunctionOutline) -> Facts | None:
        if (call.scope, callee) not in self._lowered:
            module = self._importer.module_at(call.file.path)
            graph = module and self._lowering.lower(
                module.function_at(call.term.span[0]), module, {callee.name}
            )
            facts = Facts(graph, self._settings, names.suggests) if graph else None
            self._lowered[call.scope, callee] = facts
        return self._lowered[call.scope, callee]


def _of_any_array(owned: Owned) -> Reason | None:
    """Most code that is written for any library's arrays gets NumPy's."""
    is_generic = owned.facts.framework(owned.operation) is ANY_LIBRARY
    is_shown = owned.activity.says is Activity.ACTIVE or owned.owner.module.frameworks
    return Why.ANY_ARRAY.at(owned.operation) if is_generic and not is_shown else None
