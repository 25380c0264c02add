"""The training programs of running.py. Each line of input asks for so many steps of Adam."""

import itertools
import os
import sys
import time

import numpy as np
import psutil

BATCH, CLASSES = 32, 10
SHAPES = {"transformer": (32, 64), "convnet": (32, 32, 3), "mlp": (32,)}


def torch_step(model, with_own_tool):
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.autograd.set_detect_anomaly(with_own_tool)
    if model == "transformer":
        layer = nn.TransformerEncoderLayer(64, 4, 256, dropout=0.0, batch_first=True)
        layers = [nn.TransformerEncoder(layer, 2), nn.Flatten(), nn.Linear(32 * 64, CLASSES)]
    elif model == "convnet":
        layers = [nn.Conv2d(3, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3, 2), nn.ReLU()]
        layers += [nn.Flatten(), nn.Linear(64 * 14 * 14, CLASSES)]
    else:
        layers = [
            nn.Linear(32, 32),
            nn.ReLU(),
            nn.Linear(32, 32),
            nn.ReLU(),
            nn.Linear(32, CLASSES),
        ]
    net = nn.Sequential(*layers)
    optimizer = torch.optim.Adam(net.parameters(), lr=1e-4)

    def step(x, y):
        x = torch.from_numpy(x)
        logits = net(x.permute(0, 3, 1, 2) if model == "convnet" else x)
        loss = nn.functional.cross_entropy(logits, torch.from_numpy(y))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def jax_step(model, with_own_tool):
    import flax.linen as nn
    import jax
    import optax

    jax.config.update("jax_debug_nans", with_own_tool)

    class Net(nn.Module):
        @nn.compact
        def __call__(self, x):
            for layer in range(2):
                if model == "transformer":
                    x = nn.LayerNorm()(x + nn.MultiHeadDotProductAttention(4)(x))
                    x = nn.LayerNorm()(x + nn.Dense(64)(nn.relu(nn.Dense(256)(x))))
                elif model == "convnet":
                    x = nn.relu(nn.Conv(32 << layer, (3, 3), layer + 1, padding="VALID")(x))
                else:
                    x = nn.relu(nn.Dense(32)(x))
            return nn.Dense(CLASSES)(x.reshape(len(x), -1))

    def loss_of(params, x, y):
        return optax.softmax_cross_entropy_with_integer_labels(Net().apply(params, x), y).mean()

    def learn(params, moments, x, y):
        loss, gradient = jax.value_and_grad(loss_of)(params, x, y)
        updates, moments = optimizer.update(gradient, moments)
        return optax.apply_updates(params, updates), moments, loss

    optimizer, learn = optax.adam(1e-4), jax.jit(learn, donate_argnums=(0, 1))
    params = jax.jit(Net().init)(jax.random.key(0), np.zeros((1, *SHAPES[model]), np.float32))
    state = [params, optimizer.init(params)]

    def step(x, y):
        *state[:], loss = learn(*state, x, y)
        return loss

    return step


def tensorflow_step(model, with_own_tool):
    os.environ |= {"KERAS_BACKEND": "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "3"}
    import keras
    import tensorflow as tf
    from keras import layers

    if with_own_tool:
        tf.debugging.enable_check_numerics()
    x = inputs = keras.Input(SHAPES[model])
    for layer in range(2):
        if model == "transformer":
            x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 16)(x, x))
            x = layers.LayerNormalization()(x + layers.Dense(64)(layers.Dense(256, "relu")(x)))
        elif model == "convnet":
            x = layers.Conv2D(32 << layer, 3, layer + 1, activation="relu")(x)
        else:
            x = layers.Dense(32, "relu")(x)
    net = keras.Model(inputs, layers.Dense(CLASSES)(layers.Flatten()(x)))
    optimizer = keras.optimizers.Adam(1e-4)

    @tf.function
    def step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, net(x)))
        optimizer.apply(tape.gradient(loss, net.trainable_variables), net.trainable_variables)
        return loss

    return step


def main():
    framework, model, *flags = sys.argv[1:]
    step = globals()[f"{framework}_step"](model, bool(flags))
    random = np.random.default_rng(0)
    inputs = random.normal(size=(64, BATCH, *SHAPES[model])).astype(np.float32)
    batches = itertools.cycle(zip(inputs, random.integers(CLASSES, size=(64, BATCH)), strict=True))
    for line in sys.stdin:
        start = time.process_time()
        for batch in itertools.islice(batches, int(line)):
            loss = step(*batch)
        float(loss)  # Waits for the last step.
        print(time.process_time() - start, psutil.Process().memory_info().rss / 1e6, flush=True)


if __name__ == "__main__":
    main()
