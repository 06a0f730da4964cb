"""The Keras network. It is built and traced once for each architecture, and reused by fits."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import keras
import numpy as np
from keras import ops

Weights = list[np.ndarray]

FREQUENCIES = 8
TERM_WIDTH = 16


@dataclass(frozen=True)
class Architecture:
    """Everything that shapes the traced training step."""

    numbers: int
    missing: int
    codes: int
    slots: int
    terms: int
    outputs: int
    objective: str
    width: int
    depth: int
    embedding: int
    periodic: int
    dropout: float
    weight_decay: float
    xla: bool


class Periodic(keras.layers.Layer):
    """Learnt waves of each number, so that a small network can draw sharp turns in it.

    After Gorishniy et al., "On Embeddings for Numerical Features in Tabular Deep Learning".
    """

    def __init__(self, columns: int, width: int) -> None:
        super().__init__()
        self.frequency = self.add_weight(shape=(columns, 1, FREQUENCIES), name="frequency")
        self.phase = self.add_weight(shape=(columns, 1, FREQUENCIES), name="phase")
        self.kernel = self.add_weight(shape=(columns, FREQUENCIES, width), name="kernel")
        self.size = columns * width

    def call(self, numbers: Any) -> Any:
        waves = ops.cos(ops.transpose(numbers)[:, :, None] * self.frequency + self.phase)
        mixed = ops.transpose(ops.matmul(waves, self.kernel), (1, 0, 2))
        return ops.reshape(mixed, (-1, self.size))


class Bag(keras.layers.Layer):
    """For each row, the weighted sum of its terms' embeddings."""

    def __init__(self, terms: int) -> None:
        super().__init__()
        self.embeddings = self.add_weight(shape=(terms, TERM_WIDTH), name="embeddings")

    def call(self, terms: Any, weights: Any, rows: Any) -> Any:
        return ops.segment_sum(ops.take(self.embeddings, terms, axis=0) * weights[:, None], rows)

    def compute_output_shape(self, terms_shape: Any) -> tuple[None, int]:
        return None, TERM_WIDTH


@lru_cache(maxsize=4)
def network(shape: Architecture) -> keras.Model:
    inputs: dict[str, Any] = {}

    def feed(name: str, *columns: int, dtype: str = "float32") -> Any:
        inputs[name] = keras.Input(columns, dtype=dtype, name=name)
        return inputs[name]

    parts = [feed("numbers", shape.numbers)]
    if shape.periodic:
        parts.append(Periodic(shape.numbers, shape.periodic)(parts[0]))
    if shape.missing:
        parts.append(feed("missing", shape.missing))
    if shape.codes:
        table = keras.layers.Embedding(shape.slots, shape.embedding)
        embedded = table(feed("codes", shape.codes, dtype="int32"))
        parts.append(ops.reshape(embedded, (-1, shape.codes * shape.embedding)))
    if shape.terms:
        bags = feed("terms", dtype="int32"), feed("term_weights"), feed("term_rows", dtype="int32")
        parts.append(Bag(shape.terms)(*bags))

    hidden = ops.concatenate(parts, axis=1)
    for _ in range(shape.depth):
        hidden = keras.layers.Dense(shape.width, activation="relu")(hidden)
        if shape.dropout:
            hidden = keras.layers.Dropout(shape.dropout)(hidden)
    model = keras.Model(inputs, keras.layers.Dense(shape.outputs)(hidden))

    optimizer = keras.optimizers.AdamW(weight_decay=shape.weight_decay, beta_2=0.99)
    optimizer.exclude_from_weight_decay(var_names=["bias", "frequency", "phase"])
    optimizer.build(model.trainable_variables)
    model.compile(optimizer, _loss(shape.objective), jit_compile=shape.xla)
    return model


def restart(
    model: keras.Model, rng: np.random.Generator, prior: np.ndarray, sharpness: float
) -> None:
    """Forget every earlier fit, and begin at the prediction `prior`."""
    for variable in model.trainable_variables:
        size = variable.shape
        spread = {
            "kernel": size[-2:][0] ** -0.5,
            "embeddings": 0.02,
            "frequency": sharpness,
            "phase": np.pi,
            "bias": 0,
        }[variable.name]
        variable.assign(spread * rng.standard_normal(size, np.float32))
    head = model.layers[-1]
    head.kernel.assign(0.1 * head.kernel)
    head.bias.assign(prior)
    for variable in model.optimizer.variables:
        variable.assign(np.zeros(variable.shape, variable.dtype))
    for layer in model.layers:
        if isinstance(layer, keras.layers.Dropout):
            state = layer.seed_generator.state
            state.assign(np.array([rng.integers(2**31), 0], state.dtype))


def _loss(objective: str) -> keras.losses.Loss:
    if objective == "logloss":
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    if objective == "squared":
        return keras.losses.MeanSquaredError()
    return keras.losses.MeanAbsoluteError()
