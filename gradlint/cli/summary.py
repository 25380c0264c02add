"""The lines that end a run."""

from __future__ import annotations

import shlex

from gradlint.driver.run import Run
from gradlint.finding import Applicability


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def check_summary(run: Run, *, fixing: bool) -> list[str]:
    left = sum(len(result.findings) for result in run.results)
    fixed = sum(result.changes for result in run.results)
    if fixed:
        outcome = f"Found {counted(fixed + left, 'problem')} ({fixed} fixed, {left} remaining)."
    elif left:
        outcome = f"Found {counted(left, 'problem')}."
    elif run.results and not any(result.error for result in run.results):
        outcome = "All checks passed!"
    else:
        return [_checked(run)]
    lines = [f"{_checked(run)} {outcome}"]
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
    return [f"{_checked(run)} Would fix {counted(fixed, 'problem')}{more}."]


def ignores_summary(run: Run) -> list[str]:
    silenced = sum(result.changes for result in run.results)
    left = sum(len(result.findings) for result in run.results)
    lines = [f"{_checked(run)} Added suppression comments for {counted(silenced, 'problem')}."]
    return [*lines, f"{counted(left, 'problem')} could not be silenced."] if left else lines


def baseline_summary(run: Run, recorded: int, name: str) -> list[str]:
    return [f"{_checked(run)} Recorded {counted(recorded, 'problem')} in {name}."]


def old_summary(old: int) -> list[str]:
    return [f"Not shown: {counted(old, 'older problem')} that this branch did not add."] * (old > 0)


def hidden_summary(run: Run) -> list[str]:
    hidden = sum(result.hidden for result in run.results)
    how = f"To see or fix {'it' if hidden == 1 else 'them'}, use --no-baseline."
    return [f"Not shown: {counted(hidden, 'problem')} in the baseline. {how}"] * (hidden > 0)


def stale_summary(stale: int, flags: list[str]) -> list[str]:
    command = shlex.join(["gradlint", "check", *flags, "--prune-baseline"])
    found = f"{counted(stale, 'problem')} in the baseline {'is' if stale == 1 else 'are'} gone"
    return [f"{found}. To drop {'it' if stale == 1 else 'them'}: {command}"] * (stale > 0)


def pruned_summary(dropped: int) -> list[str]:
    return [f"Dropped {counted(dropped, 'problem')} from the baseline."]


def _checked(run: Run) -> str:
    """A pass over too few files is how a wrong exclusion shows."""
    return f"Checked {counted(sum(it.is_checked and not it.error for it in run.results), 'file')}."


def _fix_counts(run: Run) -> tuple[int, int]:
    """Count the fixes that the settings allow, and the unsafe ones that they do not."""
    allowed = [
        task.settings.unsafe_fixes or finding.fix.applicability is Applicability.SAFE
        for task, result in zip(run.tasks, run.results, strict=True)
        for finding in result.findings
        if finding.fix
    ]
    return sum(allowed), len(allowed) - sum(allowed)
