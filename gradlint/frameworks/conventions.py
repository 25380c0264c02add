"""What names say, by the customs of the field. Structure is always asked first."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """Split a snake_case or CamelCase name into lower-case words."""
    return tuple(word.lower() for word in _WORD.findall(name))


def mentions(name: str | None, vocabulary: frozenset[str]) -> bool:
    """Whether any word of `name` is in `vocabulary`."""
    return name is not None and not vocabulary.isdisjoint(words(name))


@lru_cache(maxsize=8192)
def _last_word(name: str | None) -> str:
    return next((word for word in reversed(words(name or "")) if not word.isdigit()), "")


def ends_in(name: str | None, vocabulary: frozenset[str]) -> bool:
    """Whether the last word of `name`, digits aside, is in `vocabulary`."""
    return _last_word(name) in vocabulary


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Values.
_EPSILONS = _set("eps epsilon tiny jitter small fuzz tol tolerance atol smooth nugget")
_NOT_NUMBERS = _set("is use has mask pred predicted hat model theta angle noise")
LABELS = _set("y_true labels label")
DIAGONALS = _set("diag diagonal")
"""Of a factor or a covariance, and so positive."""
NOISE = _set("random rand randn normal uniform noise")
MAXIMA = _set("max maxes maximum shift shifted")
BOUNDED_ABOVE = re.compile(r"(?i)log_?(p|lik)|cos|(^|_)sim")
"""Log-probabilities and similarities."""
COVARIANCES = _set("cov covariance covar")
PRESCRIBED = _set("noise prior scale observation likelihood running moving")
"""A variance with one of these in its name is a parameter, not a statistic of the data."""
DIRECTIONS = _set("quat quaternion unit normalized normalised probs eigenvector")
SOLVERS = _set("solve inv inverse pinv lstsq qr lu cholesky eig svd null nullspace diag")
THRESHOLDS = _set("threshold thresh cutoff limit min low")
COUNTS = _set("n k m d num total")
EXPONENTS = _set("p q t power pow exponent gamma alpha beta order ord pval")
TOLERANCES = _set("tol tolerance atol rtol")
ORDER_STATISTICS = _set("sort sorted topk kthvalue quantile median")
GUARDED = _set("safe")
MASKS = _set("mask masks valid visible visibility keep")
VARIANCES = _set("var variance variances")
SQUARES = _set("sq sqr squared square sqdist sqnorm sumsq")
PROBABILITIES = _set("p prob probs probability probabilities")
LOGARITHMS = _set("log ln logit logits")
WEIGHTS = _set("weight kernel gamma bias params parameters variables")
POSITIVES = _set(
    "scale scales sigma std stddev temperature temp tau rate concentration lengthscale bandwidth "
    "df dof alpha beta gamma delta lam lambda radius width height size dim dims mass period dt "
    "precision amplitude weights"
)

# Functions and classes.
LOSSES = _set("loss losses penalty regularizer regularization regulariser reg gp objective cost")
PENALTIES = _set("penalty gp r1 regularizer regularization regulariser")
LOGGING = _set(
    "print logger logging debug warn warning summary histogram plot plt imshow assert wandb writer"
)
LOGGING_CALLS = re.compile(r"(self|logger|wandb|run|accelerator|mlflow)\.log(_dict|_metrics?)?$")
"""Calls that record a value, though their name could be a logarithm's."""
FORWARD_METHODS = _set("forward call __call__")
CONSTRUCTORS = ("__init__", "__post_init__", "setup", "build")
_DATA = _set("dataset datasets dataloader augment augmentation preprocessing preprocess")
UNTRAINED_FUNCTIONS = _DATA | _set(
    "init initialize initialise initializer reset sample sampler metric metrics eval evaluation "
    "validate validation plot visualize visualise accuracy auc nms postprocess"
)
UNTRAINED_BASES = _DATA | _set(
    "optimizer optimiser scheduler schedule metric callback evaluator meter sampler constraint "
    "initializer"
)
UNTRAINED_MODULES = _set(
    "optim optimizer optimizers optimiser optimisers schedules schedulers metric metrics "
    "evaluation callbacks initializer initializers quantizers dataset datasets preprocessing "
    "sampler samplers mcmc hmc gibbs ransac visualization plotting"
)
IMAGE_METRICS = _set("psnr ssim msssim lpips dice")
"""These are filed under metrics, and trained on all the same."""
TRAINED = LOSSES | IMAGE_METRICS
_SAYS_NO_GRADIENT = re.compile(
    r"under .{0,9}no_grad|no gradients? (flow|is|are)|"
    r"(not |non-?)differentiable(\.|,| and)|gradient-free"
)
GRADIENT_ATTRIBUTE = "grad"
ZERO_FILLS = (True, "zero", "ZERO")
"""The ways to ask for zeros in place of a missing gradient."""
CREATE_GRAPH = "create_graph"
"""The keyword that makes a gradient differentiable in turn."""
RETAIN_GRAPH = "retain_graph"
"""The keyword that keeps a graph after a gradient has been taken through it."""
GRADIENT_LISTS = _set("grads updates")
GRADIENT_QUERIES = re.compile(r"(requires|needs)_grad$|is_grad_enabled")
LAYER_BASES = re.compile(r"(Module|Layer|Model)$")

CUSTOM_GRADIENT = re.compile(
    r"custom_(gradient|jvp|vjp)|\.def(jvp|vjp)|RegisterGradient|custom_(fwd|bwd)"
)
"""Decorators and calls that give a function a gradient of its own."""
CUSTOM_GRADIENT_BASES = re.compile(r"autograd\.(function\.)?Function$")
OPTIMIZER_STATE = re.compile(r"GradientTransformation")
"""What a function returns whose nested functions are an optimizer's updates."""
WEIGHT_FACTORIES = _set("add_weight add_variable param get_parameter")
ATTRIBUTE_SETTERS = _set("register_buffer register_parameter add_module")
TENSOR_TYPES = re.compile(r"Tensor|\bArray|jnp\.|jax\.|\bFloat\[")
ARRAY_TYPES = re.compile(r"\bo?np\.ndarray|numpy\.ndarray|NDArray|DataFrame")
NUMBER_TYPES = re.compile(r"\b(float|int|bool|str)\b")


@lru_cache(maxsize=8192)
def names_epsilon(name: str) -> bool:
    """Whether a name is that of a small positive number."""
    return mentions(name, _EPSILONS) and not mentions(name, _NOT_NUMBERS)


@lru_cache(maxsize=8192)
def only_reports(path: str, name: str) -> bool:
    """Whether an unknown call prints, logs or checks its arguments."""
    if mentions(name, LOGARITHMS):
        return LOGGING_CALLS.search(path) is not None
    return mentions(path, LOGGING)


def says_no_gradient(docstring: str) -> bool:
    """Whether a docstring says that its function is never trained through."""
    text = docstring.lower()
    is_on_topic = "grad" in text or "differentiable" in text
    return is_on_topic and _SAYS_NO_GRADIENT.search(" ".join(text.split())) is not None


def is_optimizer(name: str) -> bool:
    return name.endswith(("Optimizer", "Optimiser"))
