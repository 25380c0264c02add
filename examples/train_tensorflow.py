"""Pulls a point towards others, until it is asked for its distance from itself."""

import tensorflow as tf

centre = tf.Variable([1.0, 2.0])


@tf.function
def learn(points):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.sqrt(tf.reduce_sum((points - centre) ** 2, axis=-1)))
    centre.assign_sub(0.1 * tape.gradient(loss, centre))


for step in range(20):
    learn(tf.stack([tf.zeros(2), centre if step == 12 else tf.ones(2)]))
print(f"trained to {centre.numpy()}")
