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
DATA = re.compile(
    r"y_true|labels?|advantages?|gt_\w+|(\w+_)?(ids|idx|indices|lens?)"
    r"|(seq|input|target)_lengths|\w+_shapes?"
)
MASKS = _list("mask masks valid visible visibility keep")
GRADIENTS = _list("grad grads gradient gradients slopes")

POSITIVES = _list(
    "scale scales sigma std stddev temperature temp tau rate concentration lengthscale bandwidth "
    "df dof alpha beta gamma delta lam lambda radius width height size dim dims period dt "
    "precision amplitude mass masses"
)
LOGARITHMS = _list("log ln logit logits")
"""A `log_scale` is not positive."""

LOG_PROBABILITIES = re.compile(r"(?i)log_?(p|ps|prob|probs|pi|lik|likelihood)(_|$)")
EXPONENTS = _list("p q t power pow exponent gamma alpha beta order ord pval")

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
    "statistics stats metrics data dataloaders plotting scripts envs mcts minimize",
    OPTIMIZERS,
    _INFERENCE,
)
PREPROCESSORS = re.compile(r"Preprocess|FeatureExtractor$")
"""The base classes that libraries give to what turns raw data into a model's input."""
LAYER_BASES = _list("module layer model")
