"""Find and fix NaN gradients in PyTorch, JAX, TensorFlow and Keras code without running it."""

__version__ = "0.1.0"
