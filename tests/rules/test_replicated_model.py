"""The graph that `multi_gpu_model` built, and the gradient that a loss finds in it."""

import pytest
from fixture_format import all_cases

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore")]

CASES = {
    case.name: case for case in all_cases() if case.id.startswith("disconnected-gradient:back")
}


def multi_gpu_model(model, gpus):
    """Split each batch, call the model on every part, and concatenate the outputs."""
    import tensorflow as tf
    import tf_keras

    (batch,) = model.inputs
    parts = [
        tf_keras.layers.Lambda(lambda x, index=index: tf.split(x, gpus)[index])(batch)
        for index in range(gpus)
    ]
    return tf_keras.Model(batch, tf_keras.layers.concatenate([*map(model, parts)], axis=0))


def penalty_gradients(name):
    """Return the gradient that a fixture's penalty gives the critic's weights."""
    import tensorflow as tf
    import tf_keras

    source = CASES[name].source.replace("from tf_keras.utils import multi_gpu_model\n", "")
    names = {"multi_gpu_model": multi_gpu_model}
    exec(source, names)
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        real = tf_keras.Input((2,))
        critic = tf_keras.layers.Dense(1, "tanh", kernel_initializer="ones")
        model = names["build"](critic, real)
        slopes = tf.gradients(model.total_loss, critic.kernel)
        session.run(tf.compat.v1.global_variables_initializer())
        return session.run(slopes, {real: [[0.1, 0.2], [0.3, 0.4]]})[0]


def test_replicas_output_does_not_depend_on_the_inner_tensor():
    with pytest.raises(ValueError, match="None values not supported"):
        penalty_gradients("replicas-output")


@pytest.mark.parametrize("name", ["inner-output", "one-device"])
def test_the_advice_restores_the_gradient(name):
    assert penalty_gradients(name).all()
