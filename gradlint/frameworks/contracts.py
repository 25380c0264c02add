"""Names that a framework gives a meaning to. Unlike a custom, code has no choice in these."""

import ast
import re

FORWARD_METHODS = frozenset({"forward", "call", "__call__"})
CONSTRUCTORS = ("__init__", "__post_init__", "setup", "build")
WEIGHT_FACTORIES = frozenset({"add_weight", "add_variable", "param", "get_parameter"})
ATTRIBUTE_SETTERS = frozenset({"register_buffer", "register_parameter", "add_module"})

GRADIENT_ATTRIBUTE = "grad"
NEW_AXIS = frozenset({"unsqueeze", "expand_dims"})
ZERO_FILLS = (True, "zero", "ZERO")
"""The ways to ask for zeros in place of a missing gradient."""
CUSTOM_GRADIENT = re.compile(
    r"custom_(gradient|jvp|vjp)|\.def(jvp|vjp)|RegisterGradient|custom_(fwd|bwd)"
)
"""Decorators and calls that give a function a gradient of its own."""
CUSTOM_GRADIENT_BASES = re.compile(r"autograd\.(function\.)?Function$")
CUSTOM_GRADIENT_CALL = "apply"
IN_PLACE_MARK = "mark_dirty"
MODEL_CONVERSIONS = frozenset({"half", "bfloat16"})
MODEL_WEIGHTS = frozenset({"parameters", "trainable_variables", "trainable_weights"})
LOADED_DTYPE = "torch_dtype"
ANNOTATED_LAYERS = frozenset({"Linear", "Conv1d", "Conv2d", "Conv3d", "MultiheadAttention"})
PREDICTION = "y_pred"
"""What Keras passes to a loss."""
FILLS_ANY_PARAMETER = re.compile(
    r"\b(named_)?parameters\(|_parameters\b[^(]|state_dict|getattr\(|torch\.load|__dict__"
)
"""Ways to reach a parameter without naming it."""
PLAIN_BASES = ("nn.Module", "modules.module.Module", "nn.modules.Module")
OPTIMIZER_STATE = re.compile(r"GradientTransformation")
"""What a function returns whose nested functions are an optimizer's updates."""

TENSOR_TYPES = re.compile(r"Tensor|\bArray|jnp\.|jax\.|\bFloat\[")
MASK_TYPES = frozenset({"BoolTensor"})
ARRAY_TYPES = re.compile(r"\bo?np\.ndarray|numpy\.ndarray|NDArray|DataFrame")
NUMBER_TYPES = re.compile(r"\b(float|int|bool|str)\b")

BOUNDED_TYPES: dict[str, type[ast.cmpop]] = {
    **dict.fromkeys(("Gt", "greater_than"), ast.Gt),
    **dict.fromkeys(("Ge", "greater_than_eq"), ast.GtE),
    **dict.fromkeys(("Lt", "less_than"), ast.Lt),
    "Le": ast.LtE,
}
"""Those of `annotated_types`, and the constraints of a distribution."""
POSITIVE_CONSTRAINTS = frozenset({"PositiveFloat", "PositiveInt", "positive", "Softplus", "Exp"})
CONSTRAINT_WORDS = (
    *("annotated_types", "PositiveFloat", "PositiveInt", "arg_constraints"),
    *("register_parametrization", "TransformedVariable", "PyroParam"),
)
"""A file that has none of these states no constraint."""

DIFFERENTIATING_METHODS = frozenset(
    {"minimize", "compute_gradients", "manual_backward", "add_loss"}
)
"""Of optimizers, trainers and layers. Each differentiates its first argument."""
DIFFERENTIATING_DECORATORS = frozenset(
    {"grad", "value_and_grad", "filter_grad", "filter_value_and_grad", "jacfwd", "jacrev"}
)
TRAINING_HOOKS = frozenset({"training_step", "compute_loss", "train_step"})
"""A trainer differentiates what these return, unless they do so themselves."""
EVALUATION_HOOKS = frozenset({"validation_step", "test_step", "predict_step", "prediction_step"})
UNTRAINED_HOOKS = {
    **dict.fromkeys(("__getitem__", "__iter__"), ("Dataset", "PyDataset")),
    **dict.fromkeys(("step", "update_step"), ("Optimizer",)),
}
"""Methods whose results nobody differentiates, with the ends of the names of their base classes."""
TRAINING_FLAGS = frozenset({"training", "is_training"})
