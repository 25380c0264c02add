"""Every word list. A word belongs here only if it is a custom of the field."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """Split a snake_case or CamelCase name into lower-case words, without its digits."""
    return tuple(word.lower() for word in _WORD.findall(name) if not word.isdigit())


class Words(frozenset[str]):
    def in_(self, name: str | None) -> bool:
        return name is not None and not self.isdisjoint(words(name))

    def end(self, name: str | None) -> bool:
        return name is not None and not self.isdisjoint(words(name)[-1:])


def _list(text: str, *more: Words) -> Words:
    return Words(frozenset(text.split()).union(*more))


# Values.
AXES = _list("dim dims axis")
EPSILONS = _list("eps epsilon tiny jitter small fuzz tol tolerance atol smooth nugget")
NOT_EPSILONS = _list("is use has mask pred predicted hat model theta angle noise")
"""As in `use_eps`, and in the `eps_pred` of a diffusion model."""
GUARDED = _list("safe")
LABELS = frozenset({"y_true", "labels", "label"})
MASKS = _list("mask masks valid visible visibility keep")
NOISE = _list("random rand randn normal uniform noise")
WEIGHTS = _list("weight kernel gamma bias params parameters variables")
LOGARITHMS = _list("log ln logit logits")
"""A `log_var` is no variance, and a `log_scale` is not positive."""

SQUARES = _list("sq sqr squared square sqdist sqnorm sumsq")
VARIANCES = _list("var variance variances")
COVARIANCES = _list("cov covariance covar")
PRESCRIBED = _list("noise prior scale observation likelihood running moving")
POSITIVES = _list(
    "scale scales sigma std stddev temperature temp tau rate concentration lengthscale bandwidth "
    "df dof alpha beta gamma delta lam lambda radius width height size dim dims mass period dt "
    "precision amplitude weights"
)
COUNTS = _list("n k m d num total")
DIRECTIONS = _list("quat quaternion unit normalized normalised probs eigenvector")
DIAGONALS = _list("diag diagonal")
SOLVERS = _list("solve inv inverse pinv lstsq qr lu cholesky eig svd null nullspace diag")
TOLERANCES = _list("tol tolerance atol rtol")
THRESHOLDS = _list("threshold thresh cutoff limit min low")
ORDER_STATISTICS = _list("sort sorted topk kthvalue quantile median")
MAXIMA = _list("max maxes maximum shift shifted")
BOUNDED_ABOVE = re.compile(r"(?i)log_?(p|lik)|cos|(^|_)sim")
EXPONENTS = _list("p q t power pow exponent gamma alpha beta order ord pval")
GRADIENT_LISTS = _list("grads updates")

# Calls, functions and classes.
LOSSES = _list("loss losses penalty regularizer regularization regulariser reg gp objective cost")
PENALTIES = _list("penalty gp regularizer regularization regulariser")
LOGGING = _list(
    "print logger logging debug warn warning summary histogram plot plt imshow assert wandb writer"
)
LOGGING_CALLS = re.compile(r"(self|logger|wandb|run|accelerator|mlflow)\.log(_dict|_metrics?)?$")
"""Calls that record a value, though their name could be a logarithm's."""
_DATA = _list("dataset datasets dataloader augment augmentation preprocessing preprocess")
UNTRAINED_FUNCTIONS = _list(
    "init initialize initialise initializer reset sample sampler metric metrics eval evaluation "
    "validate validation plot visualize visualise accuracy auc nms postprocess",
    _DATA,
)
UNTRAINED_BASES = _list(
    "optimizer optimiser scheduler schedule metric callback evaluator meter sampler constraint "
    "initializer",
    _DATA,
)
OPTIMIZERS = _list("optimizer optimiser")
UNTRAINED_MODULES = _list(
    "optim optimizer optimizers optimiser optimisers schedules schedulers metric metrics "
    "evaluation callbacks initializer initializers quantizers dataset datasets preprocessing "
    "sampler samplers mcmc hmc gibbs ransac visualization plotting"
)
IMAGE_METRICS = _list("psnr ssim msssim lpips dice")
"""These are filed under metrics, and trained on all the same."""
TRAINED = _list("", LOSSES, IMAGE_METRICS)
LAYER_BASES = _list("module layer model")
TEST_FILES = re.compile(r"test_.*|.*_test|conftest|tests|testing")
TEST_FOLDERS = frozenset({"tests", "test"})
GRADIENT_QUERIES = re.compile(r"(requires|needs)_grad$|is_grad_enabled")
NO_GRADIENT_PHRASES = re.compile(
    r"under .{0,9}no_grad|no gradients? (flow|is|are)|"
    r"(not |non-?)differentiable(\.|,| and)|gradient-free"
)
