"""Every row of every table, by a path of its own. Nothing here imports a framework."""

from gradlint.frameworks import (
    ARRAY_ATTRIBUTES,
    ARRAY_METHODS,
    FUNCTIONS,
    OBJECT_METHODS,
    TORCH_METHODS,
)

ROWS = {
    **FUNCTIONS,
    **{f"torch.Tensor.{name}": row for name, row in TORCH_METHODS.items()},
    **{f"method.{name}": row for name, row in ARRAY_METHODS.items()},
    **{f"attribute.{name}": row for name, row in ARRAY_ATTRIBUTES.items()},
    **{f"{op}.{name}": row for op, rows in OBJECT_METHODS.items() for name, row in rows.items()},
}

GRADIENT_MODES = (
    "torch.no_grad",
    "torch.inference_mode",
    "torch.enable_grad",
    "torch.set_grad_enabled",
)
BACKWARDS = ("torch.autograd.backward", "torch.Tensor.backward")
TAPE_GRADIENTS = ("tape.gradient", "tape.jacobian", "tape.batch_jacobian")
SYMBOLIC_GRADIENTS = ("tensorflow.gradients", "keras.backend.gradients")
WITHDRAWN = tuple(path for path in ROWS if path.endswith(".multi_gpu_model"))

TRANSFORMS = tuple(path for path, row in ROWS.items() if "differentiated(" in row.formula)
ASSERTIONS = tuple(path for path, row in ROWS.items() if row.formula.startswith("assertion("))

ABOUT_DIFFERENTIATION = {
    *GRADIENT_MODES,
    *BACKWARDS,
    *TAPE_GRADIENTS,
    *SYMBOLIC_GRADIENTS,
    *WITHDRAWN,
    *("torch.autograd.grad", "tensorflow.GradientTape", "tape.watch", "tape.stop_recording"),
    *("replicate.compile", "tensorflow.placeholder"),
}
"""Rows with no value to compare. test_differentiation_rows.py has a test for each."""

OF_OBJECTS = tuple(
    path
    for path, row in ROWS.items()
    if row.formula.startswith(("autocast(", "optimizer("))
    or path.startswith(("torch.distributions.", "torch.nn.MultiheadAttention"))
)
"""test_object_rows.py and the fixtures run these."""
COMPUTING = sorted(ROWS.keys() - ABOUT_DIFFERENTIATION - {*TRANSFORMS, *ASSERTIONS, *OF_OBJECTS})
