"""Names that a framework gives a meaning to. Unlike a custom, code has no choice in these."""

import ast
import re

FORWARD_METHODS = frozenset({"forward", "call", "__call__"})
CONSTRUCTORS = ("__init__", "__post_init__", "setup", "build")
WEIGHT_FACTORIES = frozenset({"add_weight", "add_variable", "param", "get_parameter"})
TRAINED_WEIGHTS = frozenset(
    {"Parameter", "Variable", "Param", "add_weight", "param", "get_variable"}
)
WEIGHT_OPTIONS = ("constraint", "trainable", "requires_grad")
"""With one of these a weight may be frozen, or kept in a range."""
PROJECTION = r"\b{}\b(\.data\b|\.value =|\.(assign|clamp\w*_|clip_|abs_|relu_|copy_)\()"
"""How code puts a weight back into its range after a step."""
ATTRIBUTE_SETTERS = frozenset({"register_buffer", "register_parameter", "add_module"})
BUFFER_SETTER = "register_buffer"
CONTAINER_METHODS = frozenset({"append", "appendleft", "extend", "insert", "update", "setdefault"})
_VIEW_METHODS = frozenset({"view", "narrow", "diagonal"})
GIVE_A_PART = _VIEW_METHODS | {"get", "setdefault"}
"""What is written to the result of one of these methods is written to its owner."""
PROPERTIES = ("property", "cached_property", "lazy_property")
REGISTRIES = re.compile("regist(er|ry)|export", re.IGNORECASE)
"""In a decorator's name: it hands the definition to code that picks it by a setting."""

GRADIENT_ATTRIBUTE = "grad"
WITHOUT_GRADIENT = frozenset(
    {"shape", "ndim", "dtype", "device", "requires_grad", "indices", "data", GRADIENT_ATTRIBUTE}
)
"""Attributes of a tensor, or of what `max` and `topk` return."""
SAME_TENSOR = frozenset({"T", "mT", "real", "imag", "at"})
SHARE_STORAGE = _VIEW_METHODS | {"data", "detach", "T", "mT"}
"""A write to what one of these gives changes the tensor itself."""
GRADIENT_MODES = {
    **dict.fromkeys(("no_grad", "inference_mode", "stop_recording"), False),
    **dict.fromkeys(("enable_grad", "set_grad_enabled", "GradientTape"), True),
}
"""Contexts and decorators, each with whether gradients are on inside it. `False` turns it round."""
SCRIPTS = frozenset({"script", "script_method"})
WATCH = "watch"
MARK = "requires_grad_"
LEAF_MAKERS = frozenset({MARK, "Parameter"})
"""Their result has a gradient even if it is made under `no_grad`."""
AXES = re.compile(r"(^|_)(dims?|axis)(_|$)")
"""As the frameworks call that argument. It tells `max(x, dim)` from `max(x, other)`."""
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
LOADERS = frozenset({"from_pretrained", "from_config"})
"""These take it as `dtype` too."""
ANNOTATED_LAYERS = frozenset({"Linear", "Conv1d", "Conv2d", "Conv3d", "MultiheadAttention"})
PREDICTION = "y_pred"
"""What Keras passes to a loss."""
FILLS_ANY_PARAMETER = re.compile(
    r"\b(named_)?parameters\(|_parameters\b[^(]|state_dict|getattr\(|torch\.load|__dict__"
)
"""Ways to reach a parameter without naming it."""
REGISTERS_ANY_PARAMETER = re.compile(
    r"add_module|register_(parameter|module)|setattr|\]\.parameters"
)
TORCH_MODULES = ("torch.nn.Module", "torch.nn.modules.Module", "LightningModule")
"""These register an attribute that is a parameter or a layer, and not a list of them."""
PLAIN_BASES = ("nn.Module", "module.Module", "modules.Module", "linen.Module", "object", "ABC")
"""These call no method of a subclass but `forward`, and fill no parameter."""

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
    {"minimize", "compute_gradients", "manual_backward", "add_loss", "update_params", "backward"}
)
"""Of optimizers, trainers and layers. Each differentiates its first argument."""
DIFFERENTIATING_DECORATORS = frozenset(
    {"grad", "value_and_grad", "filter_grad", "filter_value_and_grad", "jacfwd", "jacrev"}
)
GRADIENT_QUERIES = frozenset({"grad", "gradient", "gradients", "jacobian", "batch_jacobian"})
UPDATES = frozenset({"apply_gradients", "apply", "assign_sub", "assign_add", "assign", "step"})
"""The calls that return a gradient, and those that apply one to weights."""
BATCH_HOOK = "training_step"
TRAINING_HOOKS = frozenset({BATCH_HOOK, "compute_loss"})
"""The trainer of a base class differentiates what these return, unless they do so themselves."""
STEP_WITH_LOGS = "train_step"
"""In Keras and MMEngine it takes the gradient itself, and returns what is to be logged."""
FITTING_METHODS = frozenset({"fit", "train_on_batch"})
THE_LAYER_ITSELF = frozenset({"apply", "module", *FORWARD_METHODS})
"""To call one of these members is to call the layer."""
EVALUATION_HOOKS = frozenset({"validation_step", "test_step", "predict_step", "prediction_step"})
UNTRAINED_HOOKS = {
    **dict.fromkeys(("__getitem__", "__iter__"), ("Dataset", "PyDataset")),
    **dict.fromkeys(("step", "update_step"), ("Optimizer",)),
}
"""Methods whose results nobody differentiates, with the ends of the names of their base classes."""
OPTIMIZER_MAKERS = frozenset({"GradientTransformation", "GradientTransformationExtraArgs"})
"""In Optax, what these are given is an optimizer's step."""
TRAINING_FLAGS = frozenset({"training", "is_training"})

DISPATCHERS = ("abstractmethod", "contextmanager", "singledispatch", "dispatch")
"""Decorators under which a call does not compute what the body says."""
READ_CONTAINER = frozenset({"get", "pop", "items", "values"})
RETURN_SELF = READ_CONTAINER | {
    *("to", "cuda", "cpu", "float", "half", "double", "train", "eval", "copy", "requires_grad_")
}
"""Methods that give back a layer itself, or the elements of a container."""
KEEP_STRUCTURE = frozenset({"deepcopy", "copy", "device_get", "device_put", "pmean", "dict"})
WRAPPERS = frozenset(
    {"list", "tuple", "dict", "zip", "enumerate", "reversed", "iter", "next", "deepcopy", "tqdm"}
    | {"OrderedDict", "ModuleList", "ModuleDict", "DataParallel", "DistributedDataParallel"}
)
"""Functions whose result is used as their argument would be."""
PLUMBING_MODULES = frozenset(
    {"builtins", "collections", "copy", "dataclasses", "functools", "importlib", "itertools"}
    | {"operator", "pickle", "types", "typing"}
)
"""Those of the standard library that a tensor or a layer can pass through."""
MODULES_WITHOUT_GRADIENT = tuple(
    f"{module}."
    for module in (
        *("torch.utils.data", "torch.utils.tensorboard", "torch.save", "torch.optim"),
        *("tensorflow.data", "tensorflow.summary", "tensorflow_datasets", "keras.datasets"),
        *("torchvision.datasets", "torchvision.io", "torchvision.utils", "jax.debug"),
        *("PIL", "cv2", "h5py", "imageio", "librosa", "skimage", "soundfile", "yaml"),
        *("matplotlib", "mlflow", "seaborn", "tensorboardX", "wandb", "jax.random"),
        *("absl", "configargparse", "hydra.compose", "ml_collections", "omegaconf", "yacs"),
    )
)
LOGGING_METHODS = frozenset(
    {"log", "log_dict", "log_metric", "log_metrics", "debug", "info", "warning", "set_postfix"}
    | {"add_scalar", "add_scalars", "add_histogram", "add_image", "add_images", "scalar"}
    | {"histogram", "plot", "imshow", "format", "create_dataset", "update_state", "print"}
)
"""Of Lightning, TensorBoard, `logging` and their like. They only record what they are given."""
