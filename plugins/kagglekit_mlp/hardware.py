"""Threads and devices: the only part that knows which back end Keras runs on."""

from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import keras

from kagglekit import ModelError


def claim(threads: int, device: str) -> str:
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
