"""Every reason that gradlint gives: which way it argues, on what basis, in words and by example.

A guess stays only while it helps in three projects. `benchmarks/ablation.py` measures that.
"""

from __future__ import annotations

from enum import Enum, unique
from functools import partial

from gradlint.finding import Place
from gradlint.ir.nodes import Node
from gradlint.reasons.reason import Activity, Basis, Occurrence, Reason, Site


def _record(
    says: Occurrence | Activity, basis: Basis, sentence: str, example: str
) -> tuple[Occurrence | Activity, Basis, str, str]:
    return says, basis, sentence, example


_active = partial(_record, Activity.ACTIVE, Basis.DERIVED)
_open = partial(_record, Activity.OPEN, Basis.DERIVED)
_sign = partial(_record, Activity.DOUBTED, Basis.GUESSED)
_idle = partial(_record, Activity.IDLE, Basis.DERIVED)
_seen = partial(_record, Occurrence.OBSERVED, Basis.OBSERVED)
_made = partial(_record, Occurrence.MADE, Basis.DERIVED)
_usual = partial(_record, Occurrence.ORDINARY, Basis.DERIVED)
_rare = partial(_record, Occurrence.UNLIKELY, Basis.DERIVED)
_guess = partial(_record, Occurrence.UNLIKELY, Basis.GUESSED)
_proof = partial(_record, Occurrence.RULED_OUT, Basis.DERIVED)
_stated = partial(_record, Occurrence.RULED_OUT, Basis.DECLARED)
_library = partial(_record, Occurrence.RULED_OUT, Basis.LIBRARY)


@unique
class Why(Enum):
    def __init__(
        self, says: Occurrence | Activity, basis: Basis, sentence: str, example: str
    ) -> None:
        self.says = says
        self.basis = basis
        self.sentence = sentence
        self.example = example
        self.id = self.name.lower().replace("_", "-")
        self.is_against = says in (Activity.IDLE, Activity.DOUBTED)

    def at(self, site: Node | Site | Place, detail: object = "") -> Reason:
        """Return the reason at one place. `detail` fills the sentence's gap."""
        return Reason(self.says, site, self.sentence.format(detail), self.basis, self.id)

    # Does a gradient pass through the operation?
    DIFFERENTIATED = _active("the result is differentiated here", "loss.backward()")
    TO_BE_TRAINED = _active("this is there to be trained", "nn.Parameter(w)")
    MAY_BE_DIFFERENTIATED = _open("a call that may be this one leads here", "model(x).backward()")
    OFFERED = _open("other projects may call this, and take its gradient", "__all__ = ['length']")
    PUBLIC = _open("nothing here calls this, so it is for other projects", "def length(x):")
    REGISTERED = _open("a setting may pick this from a registry", "@LOSSES.register()")
    CALLED_UNSEEN = _open("code that does not name this may call it", "model(x)")
    HANDED_ON = _open("this hands it to code that may differentiate it", "trainer.fit(net)")
    LEFT_FOR_OUTSIDERS = _open("this keeps it where other projects can read it", "self.penalty = p")
    TOO_COMMON = _open("this is used in too many places to follow", "self.loss")
    CALLED = _open("it is called here", "length(x)")
    WRAPPED = _open("a function of the framework calls it here", "lax.scan(step, state, xs)")
    VARIED = _open("this has a gradient, or may have one", "self.linear(x)")
    RETURNED = _open("the result leaves the function here", "return length")
    SWITCHED_OFF = _idle("gradients are switched off here", "with torch.no_grad():")
    SWITCHED_OFF_BY_CALLERS = _idle("every caller switches gradients off", "@torch.no_grad()")
    OUTSIDE_TRAINING = _idle("it is used only outside training", "if not self.training:")
    STOPPED = _idle("the result ends here, in a step that passes no gradient", "d.argmin()")
    LEADS_NOWHERE = _idle("the result reaches no loss", "print(f'{psnr:.2f}')")
    UNUSED = _idle("the project trains, and nothing in it calls this", "def old_loss(x):")
    ONLY_IN_TESTS = _idle("a test or an example uses it, and takes no gradient", "check(f(x))")
    NOT_FOR_TRAINING = _idle("nobody differentiates what this returns", "def validation_step")
    NO_SOURCE = _idle("this is made of data, constants and settings", "torch.rand(3).norm()")
    NO_GRADIENT_PASSED = _idle("no caller passes anything that has a gradient", "f(y.detach())")
    UNTRAINED_MODULE = _sign(
        "it is used only by an optimizer, a sampler, data or the like", "optim/adam.py"
    )
    UNTRAINED_CLASS = _sign(
        "it is used only by a kind of class that is not trained", "class Recall(Metric):"
    )
    UNTRAINED_FUNCTION = _sign(
        "it is used only by functions that are not named for training", "def predict(x):"
    )
    BESIDE_LAYERS = _sign(
        "no layer or loss of the package uses this division, and it is not exported",
        "def to_unit_range(image):",
    )

    # A run shows the singular value, or the code makes it or expects it.
    OBSERVED = _seen("a run had this: {}", "gradlint run train.py")
    MASKED_PRODUCT = _made("a product with a mask is 0 wherever the mask is", "x * mask")
    EXACT_ZEROS = _made("this puts in exact zeros", "x.masked_fill(m, 0)")
    SELF_PAIRS = _made("each point is paired with itself too", "x[:, None] - x[None]")
    FIRST_PASS = _made("the state is 0 in the first pass of this loop", "u = zeros_like(x)")
    STARTS_THERE = _made("the variable starts at the bad value", "tf.Variable(0.0)")
    BOUND_ON_POINT = _made("the bound is the bad value itself", "x.clamp(min=0).sqrt()")
    LOST_EPSILON = _made("the epsilon shows that the code expects the value", "x + 1e-100")
    LOST_IN_FORMAT = _made(
        "the epsilon is lost in the format that the code asks for", "x.half() + 1e-8"
    )
    LATE_GUARD = _made("this guard shows that the code expects the value", "x.sqrt() + eps")
    LATE_TEST = _made("this test shows that the code expects the value", "if c >= 1:")
    PUSHED_PAST = _made("this epsilon pushes the value past the point", "sqrt(1 - (p + eps))")
    MASK_TESTS_POINT = _made("the mask tests for the bad value", "where(x > 0, log(x), 0)")
    SIBLING_TESTS = _made("another mask tests for the bad value", "abs(w) < eps")
    MASK_MENDS_VALUE = _made("the mask replaces a value that is not finite", "nan_to_num(a / b)")
    DATA_WITH_GAPS = _made("this test shows that the data have gaps", "isnan(y)")
    STABLE_FORM = _made("a stable function exists for this expression", "log(1 + exp(x))")
    DRIVEN_TO_SATURATE = _made("training drives this to saturation", "log(softmax(z))")
    HIDDEN_QUERIES = _made("a mask of the queries hides whole rows", "mask[..., None]")
    INFINITE_FILL = _made("the code puts in minus infinity", "z.masked_fill(m, -inf)")
    ZERO_PROBABILITY = _made("the code expects a probability of 0", "where(p == 0, 0, p * logp)")
    HALF_WEIGHTS = _made("the square of a gradient below 0.005 is lost too", "model.half()")
    ON_EVERY_RUN = _made("this happens on every run, whatever the input", "torch.tensor(loss)")
    EXPECTS_NONE = _made("the code expects the gradient to be None", "0 if g is None else g")
    ADDED_TERM = _made("a term is added for training", "total = loss + 0.1 * penalty")
    NEVER_READ = _made("nothing reads this variable", "weighted = loss * weights")

    # An ordinary input gives it.
    ORDINARY_ZERO = _usual("an ordinary input makes this 0", "a - b")
    ZERO_VECTOR = _usual("a vector that is 0, or short, is an ordinary input", "atan2(y, x)")
    CONSTANT_DATA = _usual("constant data are an ordinary input", "x.std()")
    PARALLEL_VECTORS = _usual("parallel vectors are an ordinary input", "acos(cosine)")
    SATURATION = _usual("a large input saturates this", "sigmoid(z)")
    EMPTY_MASK = _usual("a mask can be empty", "total / mask.sum()")
    EMPTY_REGIONS = _usual("two empty regions are an ordinary input", "overlap / union")
    EMPTY_CLASS = _usual("a batch may have too few of the samples that this picks", "x[y == 1]")
    CANCELLATION = _usual("a difference of squares cancels for ordinary inputs", "1 - c * c")
    UNSHIFTED = _usual("a masked element can exceed the maximum of the others", "max(z, where=m)")
    MASK_COMPARES = _usual("the mask compares the operand", "where(n > limit, limit / n, 1)")
    MASK_CUTS_LOG = _usual(
        "the mask cuts off the logarithm, which is minus infinity", "log(p) > -9"
    )
    PLAIN_FALLBACK = _usual(
        "the mask puts a plain value in place of an argument's result", "where(m, log(x), 0)"
    )
    ENTROPY = _usual("an entropy is taken of probabilities, which reach 0", "p * log(p)")
    SURE_EVENT = _usual("the log-probability of a sure event rounds to 0", "log(1 - exp(logp))")
    CAUSAL_MASK = _usual("a causal mask leaves a leading pad no key", "tril(ones) & padding")
    SHRINKING_SCALE = _usual("training can shrink a scale", "error**2 / exp(s)")
    CLOSE_POINTS = _usual("close points are an ordinary input", "cholesky(exp(-d))")
    LOW_RANK = _usual("repeated or too few samples are an ordinary input", "logdet(x @ x.T)")
    HALF_RATIO = _usual("two log-probabilities often differ by 11", "exp(new - old)")
    NEVER_FILLED = _usual("nothing in the file fills it", "nn.Parameter(torch.empty(3))")
    UNCONSTRAINED = _usual("nothing keeps this learned value from being negative", "log(weight)")
    PERFECT_OVERLAP = _usual("an overlap is exactly 1 for a perfect prediction", "1 - dice")
    ZERO_WEIGHTS = _usual("the weights of a mean can all be 0", "(w * x).sum() / w.sum()")
    FAR_APART = _usual("a distance of 11 makes this exponential 0", "log(sum(exp(-d**2)))")
    MASK_TESTS_NUMERATOR = _usual("the mask expects 0 / 0", "where(a == 0, 0, a / (a + b))")
    PADDED_RATIO = _usual("nothing keeps the two together on padding", "exp(new - old) * mask")

    # It takes a coincidence, or nothing is known.
    NO_EVIDENCE = _rare("nothing shows that the bad value occurs", "sqrt(x)")
    TOO_LONG = _rare("unknown: the code around this is too long to search", "hundreds of masks")
    NO_CALLER_PASSES = _rare("no caller passes the bad value", "length(sigmoid(x) + 1)")
    SIXTY_FOUR_BITS = _rare(
        "this asks for 64 bits, in which the epsilon survives", "jax_enable_x64"
    )
    TRAINED_WEIGHT = _rare("this is a trained weight", "self.weight.norm()")
    DENSE_ACTIVATION = _rare("this is a dense activation", "linear(x).norm()")
    NOT_ZERO_THERE = _rare("this is not 0 where its operand is", "cos(x)")
    TERMS_TOGETHER = _rare(
        "the terms of this sum would have to be 0 together, or cancel", "f(x) + g(y)"
    )
    ELEMENTS_TOGETHER = _rare("every element would have to be 0 at once", "sigmoid(z).sum()")
    SOME_PARTS = _rare("only some of the parts of this are known to be 0", "cat([a * m, b])")
    FIXED_PART = _rare("a part of this is a constant other than 0", "cat([x, ones])")
    NORMALISED = _rare("this is normalised", "normalize(x)")
    PLAIN_NUMBER = _rare("this is a plain number, and so a setting", "def f(x, scale: float):")
    ONE_HOT = _rare("a one-hot row, or a mask like it, is never empty", "one_hot(y).sum(-1)")
    EXTREME = _rare("the mask compares a value with one of its own elements", "x == x.max()")
    TRIANGULAR = _rare("a triangular factor has full rank unless its diagonal has a 0", "tril(a)")
    LOG1MEXP = _rare("these two forms of `log(1 - exp(x))` fail only within 3e-8 of 0", "log1mexp")
    SELDOM_EMPTY = _rare(
        "a mask of valid elements seldom leaves so few in a whole batch", "x[valid].mean()"
    )
    UNRELATED_MASK = _rare(
        "nothing shows that the mask is about this operand", "where(m, a / b, c)"
    )
    NEGATIVE_INPUT = _rare("it takes a negative input, which the mask is not about", "log(x + 1)")
    FINITE_VALUE = _rare(
        "this operation's value is finite, so the mask is for another", "nan_to_num(sqrt(x))"
    )
    OLD_AND_COMPILED = _rare("it takes both a compiler and an older version", "tf.norm under XLA")
    OLD_VERSION = _rare("nothing shows that so old a version trains this", "atan2 before 2.10")
    NO_EMPTY_DIVISOR = _rare("this is no norm, spread or count", "a / b**2")
    NO_VECTOR = _rare("nothing shows that this is a vector's angle", "atan2(f(a), g(b))")
    UNKNOWN_EXPONENT = _rare("nothing shows that the exponent gets below 1", "x ** f(y)")
    USUAL_EXPONENT = _rare("its default keeps the exponent at 1 or above", "gamma=2")
    FAR_BELOW_ZERO = _rare("the operand may stay far below 0", "log(1 - exp(x))")
    DECAY = _rare("this is minus a size or a divergence, so its exponential decays", "exp(-kl)")
    NO_HIDDEN_ROW = _rare("many masks never hide a whole row", "z.masked_fill(m, -inf)")
    DISTINCT_VALUES = _rare("most matrices have distinct values", "svd(a)")
    LONG_TARGET = _rare("the data may have been filtered by length", "ctc_loss(...)")
    STEADY_SCALE = _rare("nothing shows that training shrinks this", "x / softplus(s)")
    CLOSE_POLICIES = _rare("the two policies seldom get so far apart", "exp(new - old)")
    ALL_SATURATED = _rare("this would have to saturate everywhere", "dice(sigmoid(z), y)")
    FOR_THE_LOGS = _rare("the sum may be for the logs", "print(loss + other)")
    FROZEN_TARGET = _rare("the target may come from a frozen model", "kl_div(a, softmax(b))")
    MAY_BE_FILLED = _rare(
        "a base class, a checkpoint or a loop over the parameters may fill it", "load_state_dict"
    )
    CHOSEN_ELEMENTS = _rare("this may leave out or replace the bad elements", "x[mask]")
    NAN_IS_READ = _rare("this looks for the NaN", "nanmean(means)")
    ONLY_DATA = _rare("this is made of data, and no gradient is in sight", "y / y.norm()")
    ANY_ARRAY = _rare("nothing shows that a framework's arrays get here", "xp.sqrt(x)")
    MAY_BE_HELD = _rare("other code may register or optimize this list", "add_module(name, it)")

    # Guesses. They move a finding to --strict, and never silence it.
    NAME = _guess("the name suggests {}", "temperature")
    UNKNOWN_BOUND = _guess("the author chose this bound", "maximum(w, low)")
    NEARBY_BOUND = _guess("this may bound or shift the operand", "exp(clip(x, a, b) * t)")
    SETTING = _guess("an attribute that is never used as a tensor is a setting", "config.width")
    EACH_ROW = _guess("a mask seldom leaves nothing of a whole sequence", "mask.sum(dim=1)")
    LOG_SLOPE = _guess("`log(abs(x))` is mostly of an invertible map's slope", "log(abs(scale))")
    MAY_REPLACE_ROWS = _guess("this may replace the hidden rows", "nan_to_num(softmax(z))")

    # Proofs and declarations. Only these silence.
    OUT_OF_RANGE = _proof("it cannot reach the bad value", "sqrt(sigmoid(x) + 1)")
    NO_OVERFLOW = _proof("its range stays below the overflow", "exp(-abs(x))")
    NO_GRADIENT = _proof("this has no gradient", "exp(x.detach())")
    NO_TENSOR = _proof("nothing shows that this is a tensor of any framework", "a / b")
    NEVER_ZERO = _proof(
        "no input makes this 0: it is constant, noise, or has an element that is not 0",
        "randn(3).norm()",
    )
    SHIFTED = _proof("this shifts the operand, so that one element is 0", "x - x.max()")
    REPLACED = _proof("this replaces the bad elements", "sqrt(where(s > 0, s, 1))")
    LIFTED = _proof("a mask lifts the zeros", "d + (d == 0) * eps")
    FLAT = _library("this passes no gradient back where it is flat", "sqrt(relu(x))")
    CUT_OFF = _proof("this passes no gradient back to what it replaces", "x.masked_fill(m, 0)")
    GUARDED_BY_FIX = _proof("the fix of this operation guards it", "log(sqrt(x))")
    GUARDED_EXPONENTS = _proof("the exponents below 1 get a guard", "if p < 1: x = x + eps")
    FIXED_SELECTION = _proof("this selects the same elements whatever the data", "x[eye]")
    FILLED = _proof("the file passes it to an initialiser, or writes to it", "init.zeros_(w)")
    SINGULAR_VALUE = _proof("this is a singular value of a matrix", "norm(a, 2, axis=(0, 1))")
    FINITE_HERE = _library("{}", "torch.linalg.norm(x)")
    EPSILON = _stated("this adds an epsilon", "sqrt(s + eps)")
    MARGIN = _stated("this leaves a margin", "clip(c, -1 + eps, 1 - eps)")
    ASSUMED = _stated("`{}` is assumed", "# gradlint: assume[m > 0]")
    CONDITION = _stated("this condition holds there", "if n > 0:")
    DEFAULT = _stated("its default is {}", "eps=1e-6")
    GUARDED_BY_DEFAULT = _stated(
        "with the default arguments this is never 0", "if eps: s = s + eps"
    )
    COUNTED = _stated("this asks how many elements there are", "if mask.any():")
