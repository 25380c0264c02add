"""What a fix can need of the code around it, and the spellings that tell whether that holds."""

import re
from enum import Flag, auto


class Need(Flag):
    """A condition that the original code did without."""

    TENSOR = auto()  # the operand is this framework's tensor, and no array or number
    FLOATING = auto()  # it holds no integers or booleans
    REAL = auto()  # it is not complex
    NO_NAN = auto()  # it holds no NaN
    OPERAND_UNCHANGED = auto()  # the backward pass reads it, so nothing may write to it later
    RESULT_UNCHANGED = auto()  # the same, of the result
    NO_OWN_GRADIENT = auto()  # nobody asks for the gradient of a step that the fix leaves out


NOTHING = Need(0)

READS_NAN = re.compile(
    r"is_?(nan|inf|finite|na|null)|not(na|null)|(drop|fill)na|masked_invalid|fm(ax|in)|"
    r"nan(_to_num_?|(cum)?(sum|prod)|(arg)?(max|min)|mean|median|std|var|quantile|percentile)"
)
"""Functions of any library that test for NaN, or skip it."""
HANDLES_COMPLEX = re.compile(
    r"(view_as_|is_?)?complex(32|64|128)?|c(half|float|double)|polar|imag|conj(ugate)?|eig(vals)?|"
    r"[ir]*fft[2n]?d?|stft"
)
"""The functions and dtypes without which code has no complex numbers, but for a literal."""
LAYER_CALLS = frozenset({"forward", "call", "__call__"})
"""The methods that run when an object is called."""
NUMPY_METHODS = frozenset({"cumprod", "cumsum", "diagonal", "round", "sort", "trace", "view"})
"""Those that only PyTorch's table lists, and that an array has too."""
