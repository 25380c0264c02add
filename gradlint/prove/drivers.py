"""The part of a script that differentiates a function, for each framework.

`differentiate` returns the value, and the gradient of its sum for each of `variables`.
"""

TORCH = """\
def differentiate(function):
    leaves = {name: x.clone().requires_grad_() for name, x in variables.items()}
    value = function(**leaves$data)
    value.sum().backward()
    gradients = {name: x.grad.tolist() for name, x in leaves.items() if x.grad is not None}
    return value.tolist(), gradients
"""

JAX = """\
def differentiate(function):
    def run(variables$parameter):
        value, backward = jax.vjp(lambda leaves: function(**leaves$data), variables)
        return value, backward(jnp.ones_like(value))[0]

    value, gradients = $run(variables$parameter)
    return value.tolist(), {name: x.tolist() for name, x in gradients.items()}
"""

TENSORFLOW = """\
def differentiate(function):
    def run(variables$parameter):
        with tf.GradientTape() as tape:
            tape.watch(variables)
            value = function(**variables$data)
        return value, tape.gradient(value, variables, unconnected_gradients="zero")

    value, gradients = $run(variables$parameter)
    return value.numpy().tolist(), {name: x.numpy().tolist() for name, x in gradients.items()}
"""

KERAS_IMPORTS = """\
from importlib.util import find_spec
from os import environ

# The finding holds if any backend shows it, and JAX hides the least.
for backend in ("jax", "tensorflow", "torch"):
    if find_spec(backend):
        environ.setdefault("KERAS_BACKEND", backend)

import keras
from keras import ops

backend = keras.backend.backend()"""

KERAS = """\
if backend == "jax":
    from jax import grad, jit
elif backend == "torch":
    from torch import compile as jit
    from torch.func import grad
else:
    import tensorflow as tf
    from tensorflow import function as jit

    def grad(total):
        def gradients(leaves$parameter):
            with tf.GradientTape() as tape:
                tape.watch(leaves)
                value = total(leaves$parameter)
            return tape.gradient(value, leaves, unconnected_gradients="zero")

        return gradients


def differentiate(function):
    run = grad(lambda leaves$parameter: ops.sum(function(**leaves$data)))
    gradients = $run(variables$parameter)
    value = ops.convert_to_numpy(function(**variables$data)).tolist()
    return value, {name: ops.convert_to_numpy(x).tolist() for name, x in gradients.items()}
"""
