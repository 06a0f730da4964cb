"""Multilayer perceptrons in Keras, with embeddings for categories, numbers and text."""

import os

from kagglekit import hidden_from

# TensorFlow reads these as it loads. Workers share a GPU, so none may claim all its memory.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

with hidden_from(__name__, "sklearn", "pandas", "pyarrow", "scipy", "matplotlib", "IPython"):
    import keras  # noqa: F401

from kagglekit_mlp.model import Mlp as Mlp
