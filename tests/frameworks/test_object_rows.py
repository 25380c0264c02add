"""Rows that make an object and no value: autocast, optimizers, distributions and attention."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest
from table_rows import OF_OBJECTS, ROWS

from gradlint.frameworks import precision
from gradlint.frameworks.formulas import parse_signature
from gradlint.ops import Op

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]

# One call for each operation that autocast may treat specially, and for some that it does not.
CALLS = {
    **{
        op: f"x.{op}()"
        for op in ["prod", "exp", "expm1", "log", "log1p", "rsqrt", "reciprocal", "acos", "asin"]
    },
    **{
        op: f"x.{op}()"
        for op in ["cosh", "sinh", "tan", "erfinv", "sum", "norm", "sqrt", "abs", "mean", "tanh"]
    },
    **{op: f"x.{op}(0)" for op in ("softmax", "log_softmax", "logsumexp")},
    "pow": "x.pow(3)",
    "softplus": "F.softplus(x)",
    "cosine": "F.cosine_similarity(x, x)",
    "distance": "torch.cdist(x, x)",
    "kl": "F.kl_div(x, x)",
    "quantile": "x.quantile(0.5)",
    "fourier": "torch.fft.rfft(x).abs()",
    "factor": "torch.linalg.qr(x).Q",
}
ONLY_ON_THE_CPU = {"quantile", "fourier", "factor"}


@pytest.mark.parametrize("path", OF_OBJECTS)
def test_parameters_and_defaults_are_the_real_ones(path):
    real = inspect.signature(pkgutil.resolve_name(path)).parameters
    signature = parse_signature(ROWS[path].signature)
    for name, parameter in zip(signature.positional, real.values(), strict=False):
        assert signature.keywords[parameter.name] == name
        if name in signature.defaults:
            assert signature.defaults[name].value == parameter.default


@pytest.mark.parametrize("name", CALLS)
def test_what_autocast_keeps_in_float32_on_the_cpu(name):
    import torch

    names = {"torch": torch, "F": torch.nn.functional, "x": torch.rand(2, 2).half()}
    with torch.autocast("cpu", torch.float16):
        dtype = eval(CALLS[name], names).dtype
    assert (dtype == torch.float32) == (Op(name) in precision.IN_FLOAT32[precision.CPU])


@pytest.mark.parametrize("name", sorted(CALLS.keys() - ONLY_ON_THE_CPU))
def test_the_cuda_list_is_that_of_the_installed_header(name):
    import torch

    header = Path(torch.__file__).with_name("include").joinpath("ATen/autocast_mode.h").read_text()
    lists = header[
        header.index("define AT_FORALL_FP32(") : header.index("define AT_FORALL_PROMOTE")
    ]
    function = re.search(r"(\w+)\(", CALLS[name])[1]
    is_listed = re.search(rf"\({function}[,)]", lists) is not None
    assert is_listed == (Op(name) in precision.IN_FLOAT32[precision.CUDA])


def test_the_part_of_a_normal_that_is_written_out():
    import torch

    values = torch.tensor([0.5, 2.0])
    rest = torch.distributions.Normal(1.0, 3.0).log_prob(values) + ((values - 1) / 3).square() / 2
    assert rest[0].item() == pytest.approx(rest[1].item())
