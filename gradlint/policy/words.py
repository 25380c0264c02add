"""Every word list. A word belongs here only if it is a custom of the field."""

import re
from functools import lru_cache

_WORD = re.compile(r"(?:pre|post)_process|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """Split a snake_case or CamelCase name into lower-case words, without its digits."""
    return tuple(word.lower().replace("_", "") for word in _WORD.findall(name))


class Words(frozenset[str]):
    def in_(self, name: str | None) -> bool:
        return name is not None and not self.isdisjoint(words(name))

    def end(self, name: str | None) -> bool:
        return name is not None and not self.isdisjoint(words(name)[-1:])


def _list(text: str, *more: Words) -> Words:
    return Words(frozenset(text.split()).union(*more))


# Values.
EPSILONS = _list("eps epsilon tiny jitter small fuzz tol tolerance atol smooth nugget")
NOT_EPSILONS = _list("is use has mask pred predicted hat model theta angle noise")
"""As in `use_eps`, and in the `eps_pred` of a diffusion model."""
GUARDED = _list("safe")
DATA = re.compile(
    r"y_true|labels?|advantages?|gt_\w+|(\w+_)?(ids|idx|indices|lens?)"
    r"|(seq|input|target)_lengths|\w+_shapes?"
)
ACTIVATIONS = _list("features embedding embeddings embeds")
PADDINGS = _list("attention padding pad")
SAMPLE_WEIGHTS = _list("weights")
MASKS = _list("mask masks valid visible visibility keep")
WEIGHTS = _list("weight kernel gamma bias params parameters variables")
LOGARITHMS = _list("log ln logit logits")
"""A `log_var` is no variance, and a `log_scale` is not positive."""

SQUARES = _list("sq sqr squared square sqdist sqnorm sumsq")
VARIANCES = _list("var variance variances")
COVARIANCES = _list("cov covariance covar")
PRESCRIBED = _list("noise prior scale observation likelihood running moving")
POSITIVES = _list(
    "scale scales sigma std stddev temperature temp tau rate concentration lengthscale bandwidth "
    "df dof alpha beta gamma delta lam lambda radius width height size dim dims period dt "
    "precision amplitude weights"
)
MASSES = _list("mass masses")
"""Anywhere in a name, as a unit often follows: `mass_kg`."""
COUNTS = _list("n k m d num total")
DIRECTIONS = _list("quat quaternion unit normalized normalised probs eigenvector")
DIAGONALS = _list("diag diagonal")
SOLVERS = _list("solve inv inverse pinv lstsq qr lu cholesky eig svd null nullspace diag")
TOLERANCES = _list("tol tolerance atol rtol")
THRESHOLDS = _list("threshold thresh cutoff limit min low")
ORDER_STATISTICS = _list("sort sorted topk kthvalue quantile median")
MAXIMA = _list("max maxes maximum shift shifted")
BOUNDED_ABOVE = re.compile(r"(?i)log_?(p|lik)|cos|(^|_)sim")
LOG_PROBABILITIES = re.compile(r"(?i)log_?(p|ps|prob|probs|pi|lik|likelihood)(_|$)")
FOREGROUND = _list("pos positive positives fg foreground")
RETURNS = _list("advantage advantages adv returns rewards")
MATRICES = re.compile(r"[A-Z]\d?|(\w+_)?(matrix|mat)")
EXPONENTS = _list("p q t power pow exponent gamma alpha beta order ord pval")
GRADIENT_LISTS = _list("grads updates")

# Calls, functions and classes.
TRAINED = _list("loss losses penalty regularizer regularization regulariser objective")
LOSSES = _list("reg gp cost", TRAINED)
PENALTIES = _list("penalty gp regularizer regularization regulariser")
_DATA = _list("dataset datasets dataloader augment augmentation preprocessing preprocess")
_INFERENCE = _list("eval evaluation inference sampler tracker assigner matcher planner", _DATA)
UNTRAINED_FUNCTIONS = _list(
    "init initialize initialise initializer initialization reset sample validate "
    "validation predict plot visualize visualise accuracy auc nms postprocess load test",
    _INFERENCE,
)
OPTIMIZERS = _list("optimizer optimiser")
UNTRAINED_CLASSES = _list(
    "scheduler schedule callback evaluator meter constraint initializer processor preprocessor",
    OPTIMIZERS,
    _INFERENCE,
)
UNTRAINED_MODULES = _list(
    "optim optimizers optimisers schedules schedulers callbacks initializer initializers "
    "quantizers samplers sampling trackers assigners planners mcmc hmc gibbs ransac visualization "
    "plotting scripts envs mcts minimize",
    OPTIMIZERS,
    _INFERENCE,
)
PREPROCESSORS = re.compile(r"Preprocess|FeatureExtractor$")
"""The base classes that libraries give to what turns raw data into a model's input."""
LAYER_BASES = _list("module layer model")
