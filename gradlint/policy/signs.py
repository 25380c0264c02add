"""Signs, in the names along a path, that nobody differentiates it: a sampler, an optimizer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from gradlint.frameworks.contracts import FORWARD_METHODS
from gradlint.policy import words
from gradlint.reasons import Why


class Signs:
    @staticmethod
    def after(
        earlier: Why | None, functions: Sequence[str], classes: Sequence[str], module: str
    ) -> Why | None:
        """A loss or a layer trains through a function that it calls, even one called `sample`."""
        kept = earlier if earlier and Signs.is_lasting(earlier) else None
        if any(map(words.TRAINED.end, (*functions, *classes[:1]))):
            return kept
        if earlier is Why.BESIDE_LAYERS and any(map(words.TRAINED.in_, (*functions, *classes[:1]))):
            earlier = None
        is_forward = not FORWARD_METHODS.isdisjoint(functions)
        is_layer = "__call__" not in functions and any(map(words.LAYER_BASES.end, classes[1:]))
        signs = {
            Why.UNTRAINED_MODULE: _is_untrained_module(module),
            # A layer may well be called a sampler or a processor, and be trained.
            Why.UNTRAINED_CLASS: not (is_forward and is_layer) and any(map(_is_untrained, classes)),
            Why.UNTRAINED_FUNCTION: any(map(_is_untrained_function, functions)),
        }
        return kept or first(signs) or (None if is_forward else earlier)

    @staticmethod
    def of_division() -> Why | None:
        """Most normalising is of data: `image / image.max()`. A layer or a loss lifts this."""
        return first({Why.BESIDE_LAYERS: True})

    @staticmethod
    def is_lasting(sign: Why) -> bool:
        return sign not in (Why.UNTRAINED_FUNCTION, Why.BESIDE_LAYERS)


def first(signs: dict[Why, bool]) -> Why | None:
    return next((it for it, holds in signs.items() if holds), None)


@lru_cache(maxsize=256)
def _is_untrained_module(dotted_name: str) -> bool:
    """The name of the whole package says nothing: an `optimizers` library has losses too."""
    return any(map(words.UNTRAINED_MODULES.in_, dotted_name.split(".")[1:] or [dotted_name]))


def _is_untrained(class_: str) -> bool:
    is_foreign_metric = "." in class_ and class_.endswith("Metric")  # a project's own may be a loss
    is_preprocessor = words.PREPROCESSORS.search(class_) is not None
    return words.UNTRAINED_CLASSES.end(class_) or is_foreign_metric or is_preprocessor


def _is_untrained_function(name: str) -> bool:
    return words.UNTRAINED_FUNCTIONS.in_(name) and not words.TRAINED.in_(name)
