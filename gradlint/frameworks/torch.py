"""PyTorch."""

import math

from gradlint.frameworks.arrays import (
    BINARY_CROSS_ENTROPY,
    CORRELATION,
    COVARIANCE,
    DENSE,
    FORWARD_MODE,
    HUBER,
    LOGADDEXP,
    NORMAL_QUANTILE,
    transforms,
)
from gradlint.frameworks.needs import Need
from gradlint.frameworks.table import Framework, expand, named_alike
from gradlint.ops import Op

_REAL_FLOATS = Need.FLOATING | Need.REAL
_KEEPS_BOTH = Need.OPERAND_UNCHANGED | Need.RESULT_UNCHANGED

TORCH = Framework(
    name="torch",
    title="PyTorch",
    finite=frozenset({Op.NORM, Op.STD, Op.ANGLE, Op.DISTANCE, Op.COSINE, Op.NORMALIZE}),
    # The second derivative of `cdist` raises, or is finite where it goes through a product.
    finite_only_once=frozenset({Op.NORM, Op.STD, Op.ATAN2, Op.COSINE, Op.NORMALIZE}),
    epsilon_keyword="eps",
    finite_somewhere=frozenset({Op.ATAN2}),
    relu_stops_nan=True,
    breaks_in_script=frozenset({Op.RELU, Op.STD}),
    clamp_stops_nan=True,
    keeps_denormals=True,
    takes_only_tensors=True,
    adds_booleans=True,
    has_mutable_tensors=True,
    tensor_types=("torch.Tensor",),
    templates={
        "floor": "x.clamp(min=low)",
        "clip": "x.clamp(low, high)",
        "where": "torch.where(keep, x, fill)",
        "not": "torch.logical_not(x)",
        "differs": "x != point",
        "is_tensor": "isinstance(x, torch.Tensor)",
        "copy": "x.clone()",
        "floating": "x * 1.0",
        "fill_but_nan": "x.detach().clamp(fill, fill)",
        "exp": "torch.exp(x)",
        "sqrt": "torch.sqrt(x)",
        "square": "torch.square(x)",
        "abs": "torch.abs(x)",
        "hypot": "torch.hypot(x, y)",
        "vector_norm": "torch.linalg.vector_norm(x, dim=axis, keepdim=keepdims)",
        "sum": "torch.sum(x, dim=axis, keepdim=keepdims)",
        "var": "torch.var(x, dim=axis, correction=ddof, keepdim=keepdims)",
        "mean_or_zero": "torch.where(torch.ones_like(x).any(), x.mean(), 0)",
        "is_nan": "torch.isnan(x)",
        "is_finite": "torch.isfinite(x)",
        "softplus": "torch.nn.functional.softplus(x)",
        "sigmoid": "torch.sigmoid(x)",
        "log_sigmoid": "torch.nn.functional.logsigmoid(x)",
        "softmax": "torch.softmax(x, dim=axis)",
        "log_softmax": "torch.log_softmax(x, dim=axis)",
        "logsumexp": "torch.logsumexp(x, dim=axis, keepdim=keepdims)",
        "logsumexp_of_all": "torch.logsumexp(x.flatten(), dim=0)",
        "logaddexp": "torch.logaddexp(x, y)",
    },
    needs={
        **dict.fromkeys(("floor", "clip"), Need.REAL | Need.OPERAND_UNCHANGED),
        **dict.fromkeys(("softplus", "log_sigmoid"), _REAL_FLOATS | Need.OPERAND_UNCHANGED),
        **dict.fromkeys(("softmax", "log_softmax"), _REAL_FLOATS | Need.RESULT_UNCHANGED),
        **dict.fromkeys(("logsumexp", "logsumexp_of_all"), _KEEPS_BOTH),
        **dict.fromkeys(("exp", "sigmoid"), Need.RESULT_UNCHANGED),
        "logaddexp": _REAL_FLOATS | Need.OPERAND_UNCHANGED,
    },
    imports={
        "torch": ("torch", "import torch"),
        "torch.nn.functional": ("F", "import torch.nn.functional as F"),
    },
)

_ALONG = "axis=dim, keepdims=keepdim"
_REDUCTION = "input, dim|axis, keepdim|keepdims"
_SPREAD = "input, dim|axis, unbiased, keepdim|keepdims, correction"
_LOGIT = "log({0} / (1 - {0})) if eps else log(input / (1 - input))".format(
    "clip(input, eps, 1 - eps)"
)
_CLAMP = "flat_from='2.14'"
_COSINE = "cosine(x1, x2, epsilon=eps)"


def _spread(name: str) -> str:
    call = f"{name}(input, {_ALONG}, ddof={{}})".format
    return (
        f"{name}(input, ddof=0) if dim == False else {name}(input, ddof=1) if dim == True else "
        f"{call('correction')} if correction else {call(0)} if unbiased == False else {call(1)}"
    )


# Each of these is both a function of `torch` and a method, whose receiver is `input`.
FUNCTIONS_AND_METHODS = {
    **named_alike(
        "sqrt rsqrt reciprocal log log1p exp expm1 abs absolute:abs square neg negative:neg "
        "sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh arcsin:asin arccos:acos "
        "arctan:atan arcsinh:asinh arccosh:acosh arctanh:atanh angle sigmoid relu sign sgn:sign "
        "floor:round ceil:round round trunc:round erf:smooth erfc:smooth erfinv "
        "detach clone:identity isnan:is_nan isinf:is_inf isfinite:is_finite logical_not:not_ "
        "numel:size lgamma digamma logdet:factor",
        "input",
    ),
    **named_alike(
        "mul multiply:mul true_divide:div maximum minimum fmax:maximum fmin:minimum "
        "hypot xlogy lt le gt ge eq ne less:lt less_equal:le greater:gt "
        "greater_equal:ge not_equal:ne logical_and:and_ logical_or:or_ isclose:is_close "
        "matmul mm:matmul bmm:matmul",
        "input, other|mat2",
    ),
    "atan2 arctan2(input, other)": "atan2(input, other, fixed_in='2.10')",
    "float_power(input, exponent)": "cast(input, dtype='float64') ** exponent",
    "addcdiv(input, tensor1, tensor2, value)": (
        "input + value * (tensor1 / tensor2) if value else input + tensor1 / tensor2"
    ),
    "cov(input)": COVARIANCE.format("input"),
    "corrcoef(input)": CORRELATION.format("input"),
    "quantile(input, q, *rest)": "quantile(input)",
    "median(input, dim|axis, keepdim)": (
        "record(values=quantile(input), indices=indices(input)) if dim else quantile(input)"
    ),
    "stft(input, n_fft, *rest)": "fourier(input)",
    "log2(input)": "log(input, base=2)",
    "log10(input)": "log(input, base=10)",
    "exp2(input)": "2 ** input",
    "deg2rad(input)": f"input * {math.pi / 180}",
    "rad2deg(input)": f"input * {180 / math.pi}",
    "logaddexp(input, other)": LOGADDEXP.format("input", "other"),
    "logit(input, eps)": _LOGIT,
    "addcmul(input, tensor1, tensor2, value)": (
        "input + value * (tensor1 * tensor2) if value else input + tensor1 * tensor2"
    ),
    "add(input, other, alpha)": "input + other * alpha if alpha else input + other",
    "sub subtract(input, other, alpha)": "input - other * alpha if alpha else input - other",
    "div divide(input, other, rounding_mode)": (
        "round(join(input, other)) if rounding_mode else input / other"
    ),
    "pow(input, exponent)": "input ** exponent",
    "clamp clip(input, min, max)": f"clip(input, min, max, {_CLAMP})",
    "clamp_min(input, min)": f"maximum(input, min, {_CLAMP})",
    "clamp_max(input, max)": f"minimum(input, max, {_CLAMP})",
    "masked_fill(input, mask, value)": "fill(mask, value, input)",
    "masked_select(input, mask)": "index(input, mask)",
    "nan_to_num(input, nan, posinf, neginf)": "nan_to_num(input)",
    f"sum({_REDUCTION})": f"sum(input, {_ALONG})",
    f"mean({_REDUCTION})": f"mean(input, {_ALONG})",
    f"nansum({_REDUCTION})": f"sum(nan_to_num(input), {_ALONG})",
    f"nanmean({_REDUCTION})": f"mean(nan_to_num(input), {_ALONG}, pooled=True)",
    f"prod({_REDUCTION})": f"prod(input, {_ALONG})",
    f"amax({_REDUCTION})": f"max(input, {_ALONG})",
    f"amin({_REDUCTION})": f"min(input, {_ALONG})",
    f"logsumexp({_REDUCTION})": f"logsumexp(input, {_ALONG})",
    f"any({_REDUCTION})": f"any(input, {_ALONG})",
    f"all({_REDUCTION})": f"all(input, {_ALONG})",
    "max(input, dim|axis|other, keepdim|keepdims)": (
        "maximum(input, dim) if is_operand(dim) else "
        f"record(values=max(input, {_ALONG}), indices=indices(input)) if dim else max(input)"
    ),
    "min(input, dim|axis|other, keepdim|keepdims)": (
        "minimum(input, dim) if is_operand(dim) else "
        f"record(values=min(input, {_ALONG}), indices=indices(input)) if dim else min(input)"
    ),
    "sort topk(input, *rest)": (
        "record(values=index(input, indices(input)), indices=indices(input))"
    ),
    "unique(input, sorted, return_inverse, return_counts, dim)": (
        "call(input) if return_inverse else "
        "(index(input, None), indices(input)) if return_counts else index(input, None)"
    ),
    "cumsum(input, dim|axis)": "sum(input, pooled=True)",
    "cumprod(input, dim)": "prod(input, pooled=True)",
    "triu tril diag diag_embed(input, *rest)": "pad(input)",
    "lerp(input, end, weight)": "input * (1 - weight) + end * weight",
    "addmm(input, mat1, mat2, *rest, beta=1, alpha=1)": "input * beta + matmul(mat1, mat2) * alpha",
    "trace(input)": "sum(index(input, None))",
    "equal(input, other)": "all(eq(input, other))",
    "allclose(input, other)": "all(is_close(input, other))",
    "argmax argmin argsort nonzero multinomial(input, *rest)": "indices(input)",
    "count_nonzero(input, dim)": "sum(ne(input, 0), axis=dim)",
    f"var({_SPREAD})": _spread("var"),
    f"std({_SPREAD})": _spread("std"),
    "norm(input, p, dim|axis, keepdim|keepdims)": f"norm(input, ord=p, {_ALONG})",
    "dist(input, other, p)": "norm(input - other, ord=p)",
    "dot vdot inner(input, other|tensor)": "sum(input * other)",
    "softmax(input, dim|axis)": "softmax(input, axis=dim)",
    "log_softmax(input, dim|axis)": "log_softmax(input, axis=dim)",
    "reshape squeeze unsqueeze flatten transpose permute t tile repeat_interleave flip roll "
    "movedim moveaxis swapaxes ravel broadcast_to unflatten(input, *rest)": "reshape(input)",
    "gather index_select(input, dim, index)": "index(input, index)",
    "take_along_dim(input, indices, dim)": "index(input, indices)",
    "unbind chunk split narrow diagonal(input|tensor, *rest)": "index(input, None)",
    "svd(input, some, compute_uv)": (
        "record(U=decomposition(input), S=spectrum(input), V=decomposition(input))"
    ),
}

METHODS = {
    **FUNCTIONS_AND_METHODS,
    "where(input, condition, other)": "where(condition, input, other)",
    "contiguous cpu cuda(input, *rest)": "identity(input)",
    "view view_as reshape_as expand expand_as repeat(input, *rest)": "reshape(input)",
    "to type(input, dtype|device, *rest)": "cast(input, dtype=dtype)",
    "type_as(input, other)": "cast(input)",
    "float(input)": "cast(input, dtype='float32')",
    "double(input)": "cast(input, dtype='float64')",
    "half(input)": "cast(input, dtype='float16')",
    "bfloat16(input)": "cast(input, dtype='bfloat16')",
    "long int(input)": "cast(input, dtype='int')",
    "bool(input)": "cast(input, dtype='bool')",
    "size dim nelement(input, *rest)": "size(input)",
    "new_zeros(input, *rest)": "filled(0)",
    "new_ones(input, *rest)": "filled(1)",
    "new_empty(input, *rest)": "fixed(uninitialised=True)",
    "new_full(input, size, fill_value)": "filled(fill_value)",
    "new_tensor(input, data)": "rebuild(data)",
    "zero_(input)": "filled(0)",
    "fill_(input, value)": "filled(value)",
    "fill_diagonal_(input, fill_value)": "fill(fixed(), fill_value, input)",
    "scatter_ index_fill_(input, dim, index, value|src)": (
        "fill(fixed(), 0, input) if value == 0 else call(input, index, value)"
    ),
    "normal_ uniform_ exponential_(input, *rest)": "random()",
    "requires_grad_(input, requires_grad)": (
        "detach(input) if requires_grad == False else weight(input, of_data=True)"
    ),
    "backward(input, *rest)": "backward(input)",
}

_FUNCTIONS = {
    **FUNCTIONS_AND_METHODS,
    "where(condition, input|self, other)": (
        "where(condition, input, other) if input else indices(condition)"
    ),
    "tensor(data, dtype, requires_grad)": (
        "weight(rebuild(data, dtype=dtype)) if requires_grad == True "
        "else rebuild(data, dtype=dtype)"
    ),
    "from_numpy(data)": "rebuild(data)",
    "Tensor FloatTensor(data, *sizes)": (
        "fixed(uninitialised=True) if sizes else rebuild(data, uninitialised=True)"
    ),
    "empty empty_like(*rest)": "fixed(uninitialised=True)",
    "fft.fft fft.rfft fft.fft2 fft.rfft2 fft.fftn fft.rfftn(input, *rest)": "fourier(input)",
    "slogdet linalg.slogdet(input|A)": "record(sign=sign(call(input)), logabsdet=factor(input))",
    "svd_lowrank(A, *rest)": "(decomposition(A), call(A), decomposition(A))",
    "autocast amp.autocast(device_type, dtype, enabled=True)": (
        "autocast(enabled, device_type, dtype=dtype)"
    ),
    "cuda.amp.autocast(enabled=True, dtype)": "autocast(enabled, 'cuda', dtype=dtype)",
    "optim.Adam optim.AdamW optim.Adamax optim.NAdam optim.RMSprop(params, lr, rates|betas|alpha, "
    "eps=1e-8)": "optimizer(params, epsilon=eps)",
    "as_tensor(data, dtype)": "cast(data, dtype=dtype)",
    "zeros zeros_like(*size, dtype, requires_grad)": (
        "weight(filled(0, dtype=dtype)) if requires_grad == True else filled(0, dtype=dtype)"
    ),
    "ones ones_like(*size, dtype, requires_grad)": (
        "weight(filled(1, dtype=dtype)) if requires_grad == True else filled(1, dtype=dtype)"
    ),
    "full full_like(size|input, fill_value, dtype)": "filled(fill_value, dtype=dtype)",
    "linspace logspace eye hann_window(*rest)": "fixed()",
    "arange(*limits, start, end)": "counted((end,)) if end else counted(limits)",
    "fft.fftfreq fft.rfftfreq(n, d)": "pad(fixed()) / d if d else pad(fixed())",
    "meshgrid(*tensors, indexing)": "join(tensors)",
    "bucketize(input, *rest)": "indices(input)",
    "searchsorted(sorted_sequence, input, *rest)": "indices(input)",
    "tensordot(a, b, dims)": "matmul(a, b, outer=True)",
    "rand rand_like randn randn_like randint randperm(*size, requires_grad)": (
        "weight(random()) if requires_grad == True else random()"
    ),
    "cat concat concatenate stack hstack vstack(tensors, dim|axis)": "join(tensors)",
    "einsum(equation, *operands)": "einsum(equation, operands)",
    "real imag(input)": "smooth(input)",
    "complex(real, imag)": "complex(real, imag)",
    "cdist(x1, x2, p)": "distance(x1, x2)",
    "pdist(input, p)": "distance(input, input)",
    "cosine_similarity(x1, x2, dim, eps=1e-8)": _COSINE,
    f"var_mean({_SPREAD})": f"({_spread('var')}, mean(input, {_ALONG}))",
    f"std_mean({_SPREAD})": f"({_spread('std')}, mean(input, {_ALONG}))",
    "finfo(*rest)": "finfo()",
    "no_grad()": "grad_mode(False)",
    "inference_mode(mode)": "grad_mode(True) if mode == False else grad_mode(False)",
    "enable_grad()": "grad_mode(True)",
    "set_grad_enabled(mode)": "grad_mode(mode)",
    "compile jit.script(function|model|obj, *rest)": "function",
    "vmap func.vmap(func, *rest)": "mapped(func)",
    "utils.checkpoint.checkpoint(function, *arguments)": "apply(function, arguments)",
    "autograd.Variable(data, requires_grad)": (
        "weight(data, of_data=True) if requires_grad == True else data"
    ),
    **transforms("func.grad func.jacrev", "", "func.jacfwd"),
    "func.grad_and_value(func, *rest)": "differentiated(func)",
    "func.hessian(func, *rest)": "differentiated(differentiated(func))",
    "func.vjp(func, *primals)": "apply(differentiated(func, with_value=True), primals)",
    "func.jvp(func, primals, tangents)": FORWARD_MODE.format("func", "primals"),
    "autograd.functional.jacobian(func, inputs)": "apply(differentiated(func), inputs)",
    "autograd.functional.vjp autograd.functional.jvp(func, inputs)": (
        "apply(differentiated(func, with_value=True), inputs)"
    ),
    "autograd.functional.hessian(func, inputs)": (
        "apply(differentiated(differentiated(func)), inputs)"
    ),
    "_assert _assert_async _check(condition|input|cond, *rest)": "assertion(condition)",
    "autograd.backward(tensors, *rest)": "backward(tensors)",
    "autograd.grad(outputs, inputs, grad_outputs, retain_graph, create_graph, only_inputs, "
    "allow_unused, is_grads_batched, materialize_grads)": (
        "grad(outputs, inputs, create_graph=create_graph, retain_graph=retain_graph, "
        "zero_filled=materialize_grads)"
    ),
}

_LINALG = {
    "norm vector_norm(input|x|A, ord, dim|axis, keepdim|keepdims)": (
        f"norm(input, ord=ord, {_ALONG})"
    ),
    "matrix_norm(input|A, ord, dim, keepdim)": f"norm(input, ord=ord, {_ALONG}, matrix=True)",
    "svdvals eigvalsh(A|input)": "spectrum(A)",
    "cholesky(A|input)": "factor(A)",
    "cholesky_ex(A|input)": "record(L=factor(A), info=indices(A))",
    "qr(A|input)": "record(Q=factor(A), R=factor(A))",
    "eig(A|input)": "record(eigenvalues=spectrum(A), eigenvectors=decomposition(A))",
    "vecdot(x, y, *rest, dim=-1)": "sum(x * y, axis=dim)",
    "svd(A, full_matrices)": "record(U=decomposition(A), S=spectrum(A), Vh=decomposition(A))",
    "eigh(A|input, UPLO)": "record(eigenvalues=spectrum(A), eigenvectors=decomposition(A))",
}

_SPECIAL = {
    **named_alike("expit:sigmoid log1p expm1 erfinv gammaln:lgamma digamma psi:digamma", "input"),
    "ndtri(input)": NORMAL_QUANTILE.format("input"),
    "xlogy(input, other)": "xlogy(input, other)",
    "xlog1py(input, other)": "xlogy(input, 1 + other)",
    "logit(input, eps)": _LOGIT,
    "entr(input)": "-xlogy(input, input)",
    "softmax(input, dim)": "softmax(input, axis=dim)",
    "log_softmax(input, dim)": "log_softmax(input, axis=dim)",
    f"logsumexp({_REDUCTION})": f"logsumexp(input, {_ALONG})",
}


def _loss(elementwise: str, of_mean: str = "") -> str:
    return (
        f"{elementwise} if reduction == 'none' else "
        f"sum({elementwise}) if reduction == 'sum' else mean({elementwise}{of_mean})"
    )


_LOSS_OPTIONS = "size_average, reduce, reduction"
_CLASS_OPTIONS = "size_average, ignore_index=-100, reduce, reduction"
_SQUARED_ERROR = _loss("square(input - target)")
_ABSOLUTE_ERROR = _loss("abs(input - target)")
_HUBER = _loss(f"({HUBER.format('input - target', 'delta')})")
_SMOOTH_L1 = _loss(
    f"(abs(input - target) if beta == 0 else "
    f"({HUBER.format('input - target', 'beta')}) / to_number(beta))"
)
_SOFTPLUS = "softplus(input * beta) / to_number(beta) if beta else softplus(input)"
_IGNORING = ", ignored=ignore_index"
_CROSS_ENTROPY = _loss("-index(log_softmax(input, axis=1), indices(target))", _IGNORING)
_NEGATIVE_LIKELIHOOD = _loss("-index(input, indices(target))", _IGNORING)
_DIVERGENCE = "call(input, target) if log_target == True else " + (
    "sum(kl(input, target)) / size(input) if reduction == 'batchmean' else "
    + _loss("kl(input, target)")
)
_ALIGNMENT = "call(log_probs) if zero_infinity == True else alignment(log_probs)"
_SCORES = (
    "fill(or_(attn_mask, key_padding_mask) if attn_mask else key_padding_mask, -1e999, "
    "call(query, key))"
)
# Without the weights it calls `scaled_dot_product_attention`, which gives 0 for a hidden row.
_ATTENTION = (
    "lambda query, key, value, key_padding_mask, need_weights, attn_mask: "
    f"{DENSE.format('query, key, value')} if need_weights == False else "
    f"{DENSE.format(f'softmax({_SCORES}, axis=-1), value')} if key_padding_mask else "
    + DENSE.format("query, key, value")
)
_BINARY_ENTROPY = _loss(f"({BINARY_CROSS_ENTROPY.format('input', 'target')})")

_FUNCTIONAL = {
    **named_alike("sigmoid tanh logsigmoid:log_sigmoid", "input"),
    "relu(input, inplace)": "relu(input)",
    "relu6(input, inplace)": "clip(input, 0, 6, flat_on_bounds=True)",
    "hardtanh(input, min_val=-1, max_val=1, inplace)": (
        "clip(input, min_val, max_val, flat_on_bounds=True)"
    ),
    "softplus(input, beta, threshold)": _SOFTPLUS,
    "gelu silu elu leaky_relu mish(input, *rest)": "smooth(input)",
    "softmin(input, dim)": "softmax(-input, axis=dim)",
    "softmax(input, dim)": "softmax(input, axis=dim)",
    "log_softmax(input, dim)": "log_softmax(input, axis=dim)",
    "normalize(input, p, dim=1, eps=1e-12)": "normalize(input, ord=p, axis=dim, epsilon=eps)",
    "cosine_similarity(x1, x2, dim, eps=1e-8)": _COSINE,
    f"kl_div(input, target, {_LOSS_OPTIONS}, log_target)": _DIVERGENCE,
    "ctc_loss(log_probs, targets, input_lengths, target_lengths, blank, reduction, "
    "zero_infinity)": _ALIGNMENT,
    "pairwise_distance(x1, x2, p, eps=1e-6, keepdim)": "norm(x1 - x2 + eps, ord=p, axis=-1)",
    "pdist(input, p)": "distance(input, input)",
    "linear(input, weight, bias)": (
        "matmul(input, reshape(weight)) + bias if bias else matmul(input, reshape(weight))"
    ),
    "avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d(input, *rest)": (
        "mean(input, pooled=True)"
    ),
    "max_pool1d max_pool2d max_pool3d(input, *rest, return_indices)": (
        "call(input) if return_indices else max(input, pooled=True)"
    ),
    "adaptive_max_pool1d adaptive_max_pool2d(input, output_size, return_indices)": (
        "call(input) if return_indices else max(input, pooled=True)"
    ),
    "one_hot(tensor, num_classes)": "cast(test(tensor), dtype='int')",
    "pad(input, pad, mode='constant', value=0)": (
        "(pad(input) if value == 0 else join(input, value)) if mode == 'constant' "
        "else index(input, None)"
    ),
    "interpolate(input, size, scale_factor, mode)": (
        "call(input) if mode == 'bicubic' else blend(input, widens=True)"
    ),
    "dropout dropout2d(input, *rest)": "blend(input)",
    "gumbel_softmax(logits, tau, hard, eps, dim=-1)": "softmax(logits + random(), axis=dim)",
    f"nll_loss(input, target, weight, {_CLASS_OPTIONS})": _NEGATIVE_LIKELIHOOD,
    f"binary_cross_entropy_with_logits(input, target, weight, {_LOSS_OPTIONS})": _BINARY_ENTROPY,
    f"mse_loss(input, target, {_LOSS_OPTIONS})": _SQUARED_ERROR,
    f"l1_loss(input, target, {_LOSS_OPTIONS})": _ABSOLUTE_ERROR,
    f"smooth_l1_loss(input, target, {_LOSS_OPTIONS}, beta=1.0)": _SMOOTH_L1,
    "huber_loss(input, target, reduction, delta=1.0)": _HUBER,
    f"cross_entropy(input, target, weight, {_CLASS_OPTIONS})": _CROSS_ENTROPY,
}

_MODULES = {
    "Parameter parameter.Parameter(data, requires_grad)": (
        "detach(data) if requires_grad == False else weight(parameter(data))"
    ),
    "Sequential(*layers)": "lambda input: chain(layers, input)",
    "Flatten(*rest)": "lambda input: reshape(input)",
    "Identity()": "lambda input: input",
    "Dropout Dropout2d(*rest)": "lambda input: blend(input)",
    "Linear Conv1d Conv2d Conv3d(*rest)": f"lambda input: {DENSE.format('input')}",
    "LayerNorm(*rest)": "lambda input: call(input, weight(random()), widens=True)",
    "MultiheadAttention(*rest)": _ATTENTION,
    f"KLDivLoss({_LOSS_OPTIONS}, log_target)": f"lambda input, target: {_DIVERGENCE}",
    "CTCLoss(blank, reduction, zero_infinity)": (
        f"lambda log_probs, targets, input_lengths, target_lengths: {_ALIGNMENT}"
    ),
    f"BCEWithLogitsLoss(weight, {_LOSS_OPTIONS})": f"lambda input, target: {_BINARY_ENTROPY}",
    "ReLU(inplace)": "lambda input: relu(input)",
    "ReLU6(inplace)": "lambda input: clip(input, 0, 6, flat_on_bounds=True)",
    "Hardtanh(min_val=-1, max_val=1, inplace)": (
        "lambda input: clip(input, min_val, max_val, flat_on_bounds=True)"
    ),
    "AvgPool1d AvgPool2d AvgPool3d AdaptiveAvgPool1d AdaptiveAvgPool2d(*rest)": (
        "lambda input: mean(input, pooled=True)"
    ),
    "Sigmoid()": "lambda input: sigmoid(input)",
    "Tanh()": "lambda input: tanh(input)",
    "Softplus(beta, threshold)": f"lambda input: {_SOFTPLUS}",
    "LogSigmoid()": "lambda input: log_sigmoid(input)",
    "Softmax(dim)": "lambda input: softmax(input, axis=dim)",
    "LogSoftmax(dim)": "lambda input: log_softmax(input, axis=dim)",
    "CosineSimilarity(dim, eps=1e-8)": f"lambda x1, x2: {_COSINE}",
    "PairwiseDistance(p, eps=1e-6, keepdim)": "lambda x1, x2: norm(x1 - x2 + eps, ord=p, axis=-1)",
    f"MSELoss({_LOSS_OPTIONS})": f"lambda input, target: {_SQUARED_ERROR}",
    f"L1Loss({_LOSS_OPTIONS})": f"lambda input, target: {_ABSOLUTE_ERROR}",
    f"SmoothL1Loss({_LOSS_OPTIONS}, beta=1.0)": f"lambda input, target: {_SMOOTH_L1}",
    "HuberLoss(reduction, delta=1.0)": f"lambda input, target: {_HUBER}",
    f"CrossEntropyLoss(weight, {_CLASS_OPTIONS})": f"lambda input, target: {_CROSS_ENTROPY}",
}

# Any other member of one of these is unknown.
_DISTRIBUTIONS = {
    "Normal normal.Normal(loc, scale)": (
        "record(loc=loc, mean=loc, scale=scale, stddev=scale, "
        "rsample=lambda: loc + scale * random(), sample=lambda: detach(loc + random()), "
        "log_prob=lambda value: -square(value - loc) / (2 * square(scale)) + call(scale))"
    ),
    "MultivariateNormal multivariate_normal.MultivariateNormal(loc, covariance_matrix)": (
        "call(loc, factor(covariance_matrix)) if covariance_matrix else call(loc)"
    ),
    "Beta beta.Beta(concentration1, concentration0)": (
        "record(concentration1=concentration1, concentration0=concentration0, "
        "log_prob=lambda value: xlogy(concentration1 - 1, value) + "
        "xlogy(concentration0 - 1, 1 - value) + call(concentration1, concentration0))"
    ),
    "Dirichlet dirichlet.Dirichlet(concentration)": (
        "record(concentration=concentration, log_prob=lambda value: "
        "call(concentration) + sum(xlogy(concentration - 1, value), axis=-1))"
    ),
    "TanhTransform transforms.TanhTransform(cache_size=0)": (
        "(lambda x: tanh(x)) if cache_size == 0 else call()"
    ),
    "TransformedDistribution(base_distribution, transforms)": (
        "record(base_dist=base_distribution, "
        "rsample=lambda: chain(transforms, call(base_distribution)), "
        "log_prob=lambda value: call(base_distribution, inverse(transforms, value)))"
    ),
}

ROWS = [
    *expand(TORCH, "torch.distributions", _DISTRIBUTIONS),
    *expand(TORCH, "torch", _FUNCTIONS),
    *expand(TORCH, "torch.Tensor", METHODS),
    *expand(TORCH, "torch.linalg", _LINALG),
    *expand(TORCH, "torch.special", _SPECIAL),
    *expand(TORCH, "torch.nn.functional", _FUNCTIONAL),
    *expand(TORCH, "torch.nn", _MODULES),
]
