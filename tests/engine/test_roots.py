"""Each way to take a gradient ends the trace of a hazard on the way to it."""

import pytest

import gradlint

JAX = "import jax, jax.numpy as jnp\ndef sample(x): return jnp.sqrt(jnp.sum(x * x))\n"
TORCH = "import torch\ndef sample(x): return torch.sqrt((x * x).sum())\n"
TF = "import tensorflow as tf\ndef sample(x): return tf.sqrt(tf.reduce_sum(x * x))\n"


@pytest.mark.parametrize(
    ("helper", "root"),
    [
        (JAX, "slope = jax.grad(sample)"),
        (JAX, "def step(x): return jax.jit(jax.value_and_grad(sample))(x)"),
        (JAX, "def step(x): return jax.vjp(sample, x)"),
        (JAX, "from flax import nnx\ndef step(x): return nnx.grad(sample)(x)"),
        (JAX, "import equinox\n@equinox.filter_grad\ndef step(x): return sample(x)"),
        (TORCH, "def step(x): sample(x).backward()"),
        (TORCH, "def step(x): return torch.autograd.grad(sample(x), x)"),
        (TORCH, "def step(x): return torch.func.jacrev(sample)(x)"),
        (TORCH, "def step(x, accelerator): accelerator.backward(sample(x))"),
        (
            TORCH,
            "class Net(Base):\n    def training_step(self, x): return {'loss': sample(self(x))}",
        ),
        (TORCH, "class Own(Trainer):\n    def compute_loss(self, x): return sample(x)"),
        (TF, "def step(x): return tf.gradients(sample(x), x)"),
        (TF, "def step(x, optimizer): optimizer.minimize(sample(x))"),
        (TF, "def build(model): model.compile('adam', loss=lambda y, p: sample(y - p))"),
        (
            TF,
            "def step(x):\n    with tf.GradientTape() as tape:\n        tape.watch(x)\n"
            "        y = sample(x)\n    return tape.gradient(y, x)",
        ),
    ],
)
def test_a_root_overrules_the_name(helper, root):
    assert gradlint.check_source(helper) == []
    [finding] = gradlint.check_source(f"{helper}{root}\n")
    assert finding.code == "GRD101"
    assert finding.trace[-1].message == "and differentiated here"


def test_a_script_that_minimises_the_log_of_a_softmax():
    [finding] = gradlint.check_source(
        "import tensorflow as tf\n"
        "pixels = tf.placeholder(tf.float32)\n"
        "guess = tf.nn.softmax(tf.matmul(pixels, tf.Variable(tf.zeros([64, 4]))))\n"
        "tf.train.GradientDescentOptimizer(0.01).minimize(-tf.reduce_sum(tf.log(guess)))\n"
    )
    assert (finding.name, finding.confidence) == ("log-of-softmax", "high")
