"""Names that a framework gives a meaning to. Unlike a custom, code has no choice in these."""

import re

FORWARD_METHODS = frozenset({"forward", "call", "__call__"})
CONSTRUCTORS = ("__init__", "__post_init__", "setup", "build")
WEIGHT_FACTORIES = frozenset({"add_weight", "add_variable", "param", "get_parameter"})
ATTRIBUTE_SETTERS = frozenset({"register_buffer", "register_parameter", "add_module"})

GRADIENT_ATTRIBUTE = "grad"
ZERO_FILLS = (True, "zero", "ZERO")
"""The ways to ask for zeros in place of a missing gradient."""
CUSTOM_GRADIENT = re.compile(
    r"custom_(gradient|jvp|vjp)|\.def(jvp|vjp)|RegisterGradient|custom_(fwd|bwd)"
)
"""Decorators and calls that give a function a gradient of its own."""
CUSTOM_GRADIENT_BASES = re.compile(r"autograd\.(function\.)?Function$")
OPTIMIZER_STATE = re.compile(r"GradientTransformation")
"""What a function returns whose nested functions are an optimizer's updates."""

TENSOR_TYPES = re.compile(r"Tensor|\bArray|jnp\.|jax\.|\bFloat\[")
ARRAY_TYPES = re.compile(r"\bo?np\.ndarray|numpy\.ndarray|NDArray|DataFrame")
NUMBER_TYPES = re.compile(r"\b(float|int|bool|str)\b")
