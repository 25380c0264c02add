from gradlint import Rule


class UnusedIgnore(Rule):
    """A suppression comment that silences nothing, or names no rule.

    ## Why it matters

    A comment that has outlived its finding will hide the next real one on that line. One with a
    misspelt name does not do what its author believes.

    A comment counts as used if it matches a finding of any confidence, selected or not, so a run
    without `--strict` never removes what a run with it needs. In `# noqa`, only gradlint's own
    codes are judged.

    ## Example

    ```python
    total = a + b  # gradlint: ignore[sqrt-at-zero]
    ```

    Use instead:

    ```python
    total = a + b
    ```

    ## Fix

    The fix removes the idle names, or the whole comment if none is left. It is safe for a rule that
    exists. It is unsafe for an unknown or missing name, which may be a typing mistake or belong to
    a rule pack that is not installed here.

    A comment that gives a reason has no fix, since its code may be commented out or mistyped for a
    moment. Delete it yourself once the reason is out of date. Fixing on save removes no comment.
    """

    code = "GRD002"
    name = "unused-ignore"
