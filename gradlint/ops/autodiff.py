"""Differentiation itself."""

from functools import partial

from gradlint.ops.record import Identity, Sort, opaque

_step = partial(opaque, sort=Sort.DIFFERENTIATION)

GRAD = _step("grad")  # (outputs, inputs)
BACKWARD = _step("backward")
# Of a function's result, by an optimizer or a trainer, or from a `watch` on, as by `jax.grad`.
DERIVATIVE = _step("derivative")
TAPE_GRADIENT = _step("tape_gradient")  # (target, sources, tape)
SYMBOLIC_GRADIENT = _step("symbolic_gradient")  # (target, sources)
TAPE = _step("tape", passes_gradient=False, identity=Identity.NEVER)
WATCH = _step("watch", passes_gradient=False)  # (tape, tensor)
# A context or decorator. Its input says whether gradients are on.
GRAD_MODE = _step("grad_mode", passes_gradient=False, identity=Identity.NEVER)
# A context or decorator: (enabled, device). Its `dtype` is that of the matrix products inside.
AUTOCAST = _step("autocast", passes_gradient=False, identity=Identity.NEVER)
# One that divides by a running mean of squares, with its `epsilon`.
OPTIMIZER = _step("optimizer", passes_gradient=False, identity=Identity.NEVER)
DROP = _step("drop", passes_gradient=False)  # a statement that ignores a custom function's result
REPLICATE = _step("replicate")  # a model split over several devices
REPLICA_OUTPUT = _step("replica_output")
