"""Which sign against a gradient holds after a path has entered one more function."""

import pytest

from gradlint.policy.signs import Signs
from gradlint.reasons import Why

MODULE, CLASS, FUNCTION = Why.UNTRAINED_MODULE, Why.UNTRAINED_CLASS, Why.UNTRAINED_FUNCTION
LAYER = "torch.nn.Module"


@pytest.mark.parametrize(
    ("earlier", "function", "classes", "module", "expected"),
    [
        (None, "step", [], "pack.optim", MODULE),
        (None, "step", [], "optim", MODULE),
        (None, "step", [], "optim.layers", None),
        (None, "l2_loss", [], "pack.optim", None),
        (None, "predict", [], "pack.net", FUNCTION),
        (None, "predict_loss_terms", [], "pack.net", None),
        (None, "forward", ["PointSampler", LAYER], "pack.net", None),
        (None, "__call__", ["PointSampler", LAYER], "pack.net", CLASS),
        (None, "forward", ["PointSampler"], "pack.net", CLASS),
        (None, "step", ["PointSampler", LAYER], "pack.net", CLASS),
        (None, "update", ["Recall", "torchmetrics.Metric"], "pack.net", CLASS),
        (None, "update", ["Recall", "Metric"], "pack.net", None),
        (FUNCTION, "step", [], "pack.net", FUNCTION),
        (FUNCTION, "forward", ["Net", LAYER], "pack.net", None),
        (FUNCTION, "loss_terms", [], "pack.net", FUNCTION),
        (Why.BESIDE_LAYERS, "loss_terms", [], "pack.net", None),
        (MODULE, "l2_loss", [], "pack.net", MODULE),
        (MODULE, "forward", ["Net", LAYER], "pack.net", MODULE),
    ],
)
def test_sign(earlier, function, classes, module, expected):
    assert Signs.after(earlier, [function], classes, module) is expected
