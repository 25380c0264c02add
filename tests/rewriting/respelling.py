"""Says what a function computes in other words: as methods, as functions, in another framework."""

import ast

from reshaping import Replace, expression

MODULES = {"torch": "torch", "jax": "jnp", "tensorflow": "tf", "keras": "ops", "xp": "xp"}
_PLAIN = "sqrt exp abs square tanh sin cos where zeros_like ones_like minimum divide multiply add"
# For each function, how it is spelled in the frameworks of `MODULES`. A dash is none.
_FUNCTIONS = [
    *([f"{module}.{name}" for module in MODULES.values()] for name in _PLAIN.split()),
    *(
        row.split()
        for row in (
            "torch.log jnp.log tf.math.log ops.log xp.log",
            "torch.log1p jnp.log1p tf.math.log1p ops.log1p xp.log1p",
            "torch.expm1 jnp.expm1 tf.math.expm1 ops.expm1 xp.expm1",
            "torch.acos jnp.arccos tf.acos ops.arccos xp.acos",
            "torch.asin jnp.arcsin tf.asin ops.arcsin xp.asin",
            "torch.atanh jnp.arctanh tf.atanh ops.arctanh xp.atanh",
            "torch.rsqrt lax.rsqrt tf.math.rsqrt ops.rsqrt -",
            "torch.pow jnp.power tf.pow ops.power xp.pow",
            "torch.sub jnp.subtract tf.subtract ops.subtract xp.subtract",
            "torch.clamp_min jnp.maximum tf.maximum ops.maximum xp.maximum",
            "torch.clamp jnp.clip tf.clip_by_value ops.clip xp.clip",
            "torch.sum jnp.sum tf.reduce_sum ops.sum xp.sum",
            "torch.mean jnp.mean tf.reduce_mean ops.mean xp.mean",
            "torch.amax jnp.max tf.reduce_max ops.max xp.max",
            "torch.std jnp.std tf.math.reduce_std ops.std xp.std",
            "torch.var jnp.var tf.math.reduce_variance ops.var xp.var",
            "torch.linalg.norm jnp.linalg.norm tf.norm ops.norm xp.linalg.vector_norm",
            "torch.isnan jnp.isnan tf.math.is_nan ops.isnan xp.isnan",
            "torch.sigmoid jax.nn.sigmoid tf.sigmoid ops.sigmoid -",
            "torch.softmax jax.nn.softmax tf.nn.softmax ops.softmax -",
            "F.softplus jax.nn.softplus tf.nn.softplus ops.softplus -",
            "torch.relu jax.nn.relu tf.nn.relu ops.relu -",
        )
    ),
]
_OPERATORS = {
    ast.Div: "torch.divide",
    ast.Mult: "torch.multiply",
    ast.Add: "torch.add",
    ast.Sub: "torch.sub",
    ast.Pow: "torch.pow",
}
_ROWS = {name: row for row in _FUNCTIONS for name in row}
_METHODS = {row[0].rpartition(".")[2]: row for row in _FUNCTIONS if row[0] != "torch.where"}
_ARRAY_METHODS = ("sum", "mean", "max", "std", "var", "clip")
_KEYWORDS = {"dim": "axis", "keepdim": "keepdims"}


class Untranslatable(Exception):
    pass


def _call(name, arguments, keywords=()):
    return ast.Call(expression(name), [*arguments], [*keywords])


def _is_tensor(node, function):
    """An argument with a default or a plain type is a setting."""
    count = len(function.args.args) - len(function.args.defaults)
    plain = [it.arg for it in function.args.args[count:]]
    plain += [it.arg for it in function.args.args if isinstance(it.annotation, ast.Name)]
    names = {it.id for it in ast.walk(node) if isinstance(it, ast.Name)}
    return bool(names - {"math", *plain}) and "shape" not in ast.unparse(node)


def as_methods(function, framework):
    def method(node):
        row = _ROWS.get(ast.unparse(node.func)) if isinstance(node, ast.Call) else None
        name = row and node.func.attr
        exists = name in _ARRAY_METHODS if framework == "jax" else framework == "torch"
        if (
            exists
            and name in (*_METHODS, *_ARRAY_METHODS)
            and "like" not in name
            and name != "softplus"
        ):
            first, *rest = node.args or [None]
            if first and _is_tensor(first, function):
                return ast.Call(ast.Attribute(first, name), rest, node.keywords)
        return None

    return ast.unparse(Replace(method).visit(function))


def as_functions(function, framework):
    column = [*MODULES].index(framework)

    def call(node):
        is_operator = isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS
        if is_operator and _is_tensor(node.left, function):
            return _call(_ROWS[_OPERATORS[type(node.op)]][column], (node.left, node.right))
        return None

    return ast.unparse(Replace(call).visit(function))


def translated(function, framework):
    """Return None if the function calls anything that has no like in the other framework."""
    column = [*MODULES].index(framework)
    keywords = {new: old for old, new in _KEYWORDS.items()} if framework == "torch" else _KEYWORDS

    def call(node):
        if not isinstance(node, ast.Call):
            return None
        name, arguments = ast.unparse(node.func), node.args
        row, head = _ROWS.get(name), name.partition(".")[0]
        if not row and isinstance(node.func, ast.Attribute) and head not in ("torch", "F", "jnp"):
            row, arguments = _METHODS.get(node.func.attr), [node.func.value, *arguments]
        if not row or row[column] == "-":
            raise Untranslatable
        given = [ast.keyword(keywords.get(it.arg, it.arg), it.value) for it in node.keywords]
        return _call(row[column], arguments, given)

    try:
        function = Replace(call).visit(function)
    except Untranslatable:
        return None
    for parameter in function.args.args:
        is_plain = isinstance(parameter.annotation, ast.Name)
        parameter.annotation = parameter.annotation if is_plain else None
    if framework == "xp":
        first = function.args.args[0].arg
        function.body.insert(0, ast.parse(f"xp = {first}.__array_namespace__()").body[0])
    return ast.unparse(function)
