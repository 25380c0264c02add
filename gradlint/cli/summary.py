"""The lines that end a run."""

from __future__ import annotations

from gradlint.driver.run import Run
from gradlint.finding import Applicability


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def check_summary(run: Run, *, fixing: bool) -> list[str]:
    left = sum(len(result.findings) for result in run.results)
    fixed = sum(result.changes for result in run.results)
    if fixed:
        lines = [f"Found {counted(fixed + left, 'problem')} ({fixed} fixed, {left} remaining)."]
    elif left:
        lines = [f"Found {counted(left, 'problem')}."]
    else:
        return [] if any(result.error for result in run.results) else ["All checks passed!"]
    allowed, unsafe = _fix_counts(run)
    if allowed and not fixing:
        more = f" ({unsafe} more with --unsafe-fixes)" if unsafe else ""
        lines.append(f"{allowed} can be fixed with --fix{more}.")
    elif unsafe:
        lines.append(f"{unsafe} can be fixed with --fix --unsafe-fixes.")
    return lines


def diff_summary(run: Run) -> list[str]:
    fixed = sum(result.changes for result in run.results)
    _, unsafe = _fix_counts(run)
    more = f" ({unsafe} more with --unsafe-fixes)" if unsafe else ""
    return [f"Would fix {counted(fixed, 'problem')}{more}."]


def ignores_summary(run: Run) -> list[str]:
    silenced = sum(result.changes for result in run.results)
    left = sum(len(result.findings) for result in run.results)
    lines = [f"Added suppression comments for {counted(silenced, 'problem')}."]
    return [*lines, f"{counted(left, 'problem')} could not be silenced."] if left else lines


def _fix_counts(run: Run) -> tuple[int, int]:
    """Count the fixes that the settings allow, and the unsafe ones that they do not."""
    allowed = [
        task.settings.unsafe_fixes or finding.fix.applicability is Applicability.SAFE
        for task, result in zip(run.tasks, run.results, strict=True)
        for finding in result.findings
        if finding.fix
    ]
    return sum(allowed), len(allowed) - sum(allowed)
