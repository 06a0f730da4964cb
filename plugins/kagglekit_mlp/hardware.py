"""Threads, devices and compiling: the only part that knows which back end Keras runs on."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import keras
import numpy as np

from kagglekit import ModelError

Step = Callable[[Any, np.ndarray, np.ndarray | None, float], float]
"""Learns from a batch's inputs, targets and weights at a learning rate, and gives its loss."""


def configure(threads: int, device: str) -> str:
    """Set TensorFlow's threads, and say whether to run on the `cpu` or the `gpu`."""
    if keras.backend.backend() != "tensorflow":
        return device
    import tensorflow as tf

    with suppress(RuntimeError):  # The first fit of a process fixes them for good.
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)
    has_gpu = bool(tf.config.list_physical_devices("GPU"))
    if device == "gpu" and not has_gpu:
        raise ModelError(
            "TensorFlow sees no GPU. Use --device cpu, or install its CUDA libraries with "
            "pip install 'tensorflow[and-cuda]'."
        )
    return "gpu" if has_gpu and device != "cpu" else "cpu"


def running_on(device: str) -> AbstractContextManager[Any]:
    return nullcontext() if device == "auto" else keras.device(f"{device}:0")


def compile_step(model: keras.Model, optimizer: Any, loss: Any, xla: bool) -> Step:
    """`xla` says whether TensorFlow should compile the step with XLA. JAX always does."""
    on_tensorflow = keras.backend.backend() == "tensorflow"
    model.compile(optimizer, loss, jit_compile=False if on_tensorflow else "auto")

    def step(inputs: Any, target: Any, weight: Any, rate: Any) -> Any:
        optimizer.learning_rate = rate
        model.reset_metrics()
        if on_tensorflow:
            return model.train_step((inputs, target, weight))["loss"]
        return model.train_on_batch(inputs, target, weight)

    if on_tensorflow:
        import tensorflow as tf

        # The Python around `train_on_batch` takes as long as a small network's arithmetic.
        step = tf.function(step, jit_compile=xla, reduce_retracing=True, autograph=False)
    return lambda inputs, target, weight, rate: float(
        step(inputs, target, weight, np.array(rate, np.float32))
    )
