"""Fits a rate to counts of events, until one was counted over no time at all."""

import jax
import jax.numpy as jnp
import numpy as np


def loss(log_rate, events, seconds):
    expected = jnp.exp(log_rate) * seconds
    return jnp.mean(jnp.where(expected > 0, expected - events * jnp.log(expected), 0.0))


@jax.jit
def learn(log_rate, events, seconds):
    return log_rate - 0.01 * jax.grad(loss)(log_rate, events, seconds)


random, log_rate = np.random.default_rng(0), 0.0
for _ in range(200):
    seconds = random.poisson(6, 16).astype(np.float32)
    log_rate = learn(log_rate, random.poisson(3 * seconds), seconds)
print(f"trained to a rate of {np.exp(log_rate):.3f}")
