from gradlint import Rule


class UnreadableSource(Rule):
    """A file or notebook cell that gradlint could not analyse.

    ## Why it matters

    Nothing in it was checked, so silence there says nothing about its gradients. The message names
    the cause: a syntax error, bytes that do not fit the file's encoding, a file that is missing or
    may not be read, a notebook that is not valid JSON, or input past a size or nesting limit.

    The run goes on with the other files. In a notebook, the other cells are still checked.

    ## Example

    ```python
    def loss(x:
        return x.sum()
    ```

    ## Fix

    There is no automatic fix. Mend the file, or add it to `extend-exclude` if it is not meant to be
    Python, as with a template. Syntax newer than the Python that runs gradlint is not an error.
    """

    code = "GRD001"
    name = "unreadable-source"
