"""Mixed precision: how it is asked for, and which operations it leaves in float32."""

from __future__ import annotations

from gradlint.ops import Op

CUDA, CPU = "cuda", "cpu"
LAYERS = "layers"
"""In a device's place, for a Keras policy: a layer's input is cast, and nothing is cast back."""
WHOLE = "whole"
"""In a device's place, where a trainer converts the model and its inputs."""
LAYER_METHOD = "call"

USUAL_DTYPES = {CUDA: "float16", CPU: "bfloat16"}
LOWERED = frozenset({Op.MATMUL})
_ON_ANY_DEVICE = frozenset({Op.PROD, Op.DISTANCE, Op.KL, Op.FACTOR, Op.ALIGNMENT})
IN_FLOAT32 = {
    CPU: _ON_ANY_DEVICE | {Op.QUANTILE, Op.FOURIER},
    # The lists of PyTorch's `ATen/autocast_mode.h`, with what is made of their functions.
    CUDA: _ON_ANY_DEVICE
    | {Op.EXP, Op.EXPM1, Op.LOG, Op.LOG1P, Op.SOFTPLUS, Op.POW, Op.SQUARE, Op.RSQRT, Op.RECIPROCAL}
    | {Op.ACOS, Op.ASIN, Op.COSH, Op.SINH, Op.TAN, Op.ERFINV}
    | {Op.SUM, Op.SOFTMAX, Op.LOG_SOFTMAX, Op.LOGSUMEXP, Op.NORM, Op.NORMALIZE, Op.COSINE},
    LAYERS: frozenset(),
    WHOLE: frozenset(),
}
LOSS_ENDINGS = ("_loss", "cross_entropy", "_with_logits")
"""Of the functions that autocast runs in float32 on every device."""

TRAINERS = ("Trainer", "Arguments", "Args", "Config", "Fabric", "Accelerator")
"""How the names end of what takes one of these arguments, as `SFTConfig` does."""
TRAINER_ARGUMENTS: dict[tuple[str | None, object], str] = {
    **dict.fromkeys((("fp16", True), ("mixed_precision", "fp16")), "float16"),
    **dict.fromkeys((("bf16", True), ("mixed_precision", "bf16")), "bfloat16"),
    **{("precision", each): "float16" for each in (16, "16", "16-mixed", "16-true")},
    **{("precision", each): "bfloat16" for each in ("bf16", "bf16-mixed", "bf16-true")},
}
POLICY_SETTERS = frozenset({"set_global_policy", "set_dtype_policy"})
POLICIES: dict[object, str] = {
    f"{prefix}{dtype}": dtype for dtype in ("float16", "bfloat16") for prefix in ("", "mixed_")
}
WIDE_DEFAULTS = {
    "jax_enable_x64": r"jax_enable_x64\W+True",
    "JAX_ENABLE_X64": r"JAX_ENABLE_X64\W+(1|[Tt]rue)",
    "set_default_dtype": r"set_default_dtype\(\s*\w+\.(float64|double)\b",
    "set_floatx": r"set_floatx\(\W+float64",
}
"""The calls that make float64 the default of a whole program, by a word that each must hold."""
