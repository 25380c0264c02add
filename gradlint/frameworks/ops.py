"""The framework-neutral operations that every spelling is lowered to."""

from enum import StrEnum, auto


class Op(StrEnum):
    """The kind of a node. Its inputs are the operands of the function of the same name."""

    # Leaves.
    CONSTANT = auto()  # a Python literal
    INPUT = auto()  # an argument; its one input, if any, is its default
    ATTRIBUTE = auto()  # an attribute of something unknown
    CALL = auto()  # a call that is not modelled
    CARRIED = auto()  # a variable at the top of a loop that reassigns it
    WEIGHT = auto()  # a trainable variable, with its initial value
    FILLED = auto()  # a tensor full of one value
    FIXED = auto()  # a tensor of constants
    RANDOM = auto()
    SIZE = auto()  # a shape, or one length of it
    FINFO = auto()

    # The same values in another form.
    MERGE = auto()  # one of its inputs, chosen by control flow
    IDENTITY = auto()
    CAST = auto()
    RESHAPE = auto()
    INDEX = auto()  # (tensor, index)
    JOIN = auto()
    DETACH = auto()
    TO_NUMBER = auto()
    TO_ARRAY = auto()
    REBUILD = auto()  # a new tensor copied from data, with no history

    # Elementwise.
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    POW = auto()
    NEG = auto()
    ABS = auto()
    SQUARE = auto()
    SQRT = auto()
    RSQRT = auto()
    RECIPROCAL = auto()
    LOG = auto()  # option `base`
    LOG1P = auto()
    EXP = auto()
    EXPM1 = auto()
    SIN = auto()
    COS = auto()
    TAN = auto()
    SINH = auto()
    COSH = auto()
    TANH = auto()
    ASIN = auto()
    ACOS = auto()
    ATAN = auto()
    ASINH = auto()
    ACOSH = auto()
    ATANH = auto()
    ATAN2 = auto()
    ANGLE = auto()
    HYPOT = auto()
    XLOGY = auto()
    SIGMOID = auto()
    LOG_SIGMOID = auto()
    SOFTPLUS = auto()
    RELU = auto()
    MAXIMUM = auto()
    MINIMUM = auto()
    CLIP = auto()  # (x, low, high); a missing bound is the constant None
    DIVIDE_NO_NAN = auto()
    COMPLEX = auto()
    SMOOTH = auto()  # any other elementwise function that is regular everywhere
    SIGN = auto()
    ROUND = auto()

    # Along an axis: options `axis`, `keepdims` and `where`.
    SUM = auto()
    MEAN = auto()
    MAX = auto()
    MIN = auto()
    PROD = auto()
    VAR = auto()
    STD = auto()
    NORM = auto()  # option `ord`
    NORMALIZE = auto()
    COSINE = auto()
    DISTANCE = auto()
    MATMUL = auto()
    SOFTMAX = auto()
    LOG_SOFTMAX = auto()
    LOGSUMEXP = auto()
    DECOMPOSITION = auto()  # the vectors of an SVD or eigendecomposition
    SPECTRUM = auto()  # its values

    # Truth values and indices.
    LT = auto()
    LE = auto()
    GT = auto()
    GE = auto()
    EQ = auto()
    NE = auto()
    AND = auto()
    OR = auto()
    NOT = auto()
    ANY = auto()
    ALL = auto()
    IS_FINITE = auto()
    IS_NAN = auto()
    IS_INF = auto()
    IS_CLOSE = auto()
    IS_NONE = auto()
    TEST = auto()  # any other truth value
    INDICES = auto()

    # Masks.
    WHERE = auto()  # (condition, if true, if false), both sides computed
    FILL = auto()  # the same, spelled as overwriting some elements
    NAN_TO_NUM = auto()
    MULTIPLY_NO_NAN = auto()

    # Differentiation itself.
    GRAD = auto()  # (outputs, inputs); option `create_graph`
    BACKWARD = auto()
    TAPE = auto()
    WATCH = auto()  # (tape, tensor)
    TAPE_GRADIENT = auto()  # (target, sources, tape)
    SYMBOLIC_GRADIENT = auto()  # (target, sources)
    REPLICATE = auto()  # a model split over several devices
    REPLICA_OUTPUT = auto()
    GRAD_MODE = auto()  # a context or decorator; its input says whether gradients are on


def ops(names: str) -> frozenset[Op]:
    """Return the operations named in a space-separated string."""
    return frozenset(map(Op, names.split()))


COMPARISONS = ops("lt le gt ge eq ne")
FINITENESS_TESTS = ops("is_finite is_nan is_inf")
TRUTHS = COMPARISONS | FINITENESS_TESTS | ops("and or not any all is_close is_none test")
SELECTIONS = ops("where fill")
UNKNOWNS = ops("input attribute call carried")
GRADIENTS = ops("grad tape_gradient symbolic_gradient")
REDUCTIONS = ops("sum mean max min prod var std norm cosine distance matmul logsumexp")

VIEWS = ops("identity cast reshape")
"""Operations that keep every value and its gradient."""

COPIES = VIEWS | ops("detach to_number to_array rebuild")
"""Operations that keep every value."""

ELEMENTWISE = SELECTIONS | ops(
    "identity cast merge add sub mul div pow neg abs square sqrt rsqrt reciprocal log log1p exp "
    "expm1 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh atan2 angle hypot xlogy "
    "sigmoid log_sigmoid softplus relu maximum minimum clip divide_no_nan complex smooth "
    "nan_to_num multiply_no_nan"
)

NO_GRADIENT = TRUTHS | ops(
    "constant filled fixed random size finfo detach to_number to_array rebuild sign round "
    "indices tape watch grad_mode"
)
"""Operations that pass no gradient back to their inputs."""
