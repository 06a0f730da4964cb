"""The Keras network. It is built and traced once for each architecture, and reused by fits."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import keras
import numpy as np
from keras import ops

from kagglekit_mlp.encoder import Encoder, Inputs
from kagglekit_mlp.layers import TERM_WIDTH, Bag, Dropout, Periodic, Scaling

Weights = list[np.ndarray]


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
    embedding_penalty: float
    xla: bool
    quantile: float | None = None


@lru_cache(maxsize=4)
def network(shape: Architecture, device: str) -> keras.Model:
    """Call it on `device`, which is here to keep one device's networks from another."""
    inputs: dict[str, Any] = {}

    def feed(name: str, *columns: int, dtype: str = "float32") -> Any:
        inputs[name] = keras.Input(columns, dtype=dtype, name=name)
        return inputs[name]

    parts = [Scaling(shape.numbers)(feed("numbers", shape.numbers))]
    if shape.periodic:
        parts.append(Periodic(shape.numbers, shape.periodic)(parts[0]))
    if shape.missing:
        parts.append(feed("missing", shape.missing))
    if shape.codes:
        # Adam moves a rare code as fast as a common one. Unlike weight decay, a penalty in the
        # loss holds each code back by how few rows speak for it.
        penalty = keras.regularizers.L2(shape.embedding_penalty)
        table = keras.layers.Embedding(shape.slots, shape.embedding, "zeros", penalty)
        embedded = table(feed("codes", shape.codes, dtype="int32"))
        parts.append(ops.reshape(embedded, (-1, shape.codes * shape.embedding)))
    if shape.terms:
        bags = feed("terms", dtype="int32"), feed("term_weights"), feed("term_rows", dtype="int32")
        parts.append(Bag(shape.terms)(*bags))

    hidden = keras.layers.Concatenate(name="joined")(parts)
    if shape.dropout:
        hidden = Dropout(shape.dropout / 3)(hidden)
    for level in range(shape.depth):
        hidden = keras.layers.Dense(shape.width, "silu", name=f"hidden_{level}")(hidden)
        if shape.dropout:
            hidden = Dropout(shape.dropout)(hidden)
    model = keras.Model(inputs, keras.layers.Dense(shape.outputs)(hidden))

    optimizer = keras.optimizers.AdamW(weight_decay=shape.weight_decay, beta_2=0.99)
    optimizer.exclude_from_weight_decay(var_names=["bias", "frequency", "phase"])
    optimizer.build(model.trainable_variables)
    model.compile(optimizer, _loss(shape.objective, shape.quantile), jit_compile=shape.xla)
    return model


def restart(
    model: keras.Model,
    encoder: Encoder,
    prior: np.ndarray,
    sharpness: float,
    rng: np.random.Generator,
) -> None:
    """Forget every earlier fit, and begin near the outputs `prior`."""
    if encoder.spreads.size:
        model.get_layer("scaling").set_weights([encoder.spreads.T])
    spreads = {"embeddings": 0.02, "frequency": sharpness, "phase": np.pi, "bias": 0}
    for variable in model.trainable_variables:
        spread = variable.shape[-2] ** -0.5 if variable.name == "kernel" else spreads[variable.name]
        variable.assign(np.float32(spread) * rng.standard_normal(variable.shape, np.float32))
    head = model.layers[-1]
    head.kernel.assign(0.1 * head.kernel)
    head.bias.assign(prior)
    for variable in model.optimizer.variables:
        variable.assign(np.zeros(variable.shape, variable.dtype))
    for layer in model.layers:
        if isinstance(layer, Dropout):
            state = layer.seeds.state
            state.assign(np.array([rng.integers(2**31), 0], state.dtype))


def influence(
    model: keras.Model, shape: Architecture, encoder: Encoder, sample: Inputs, categories: int
) -> np.ndarray:
    """How far each number column, each category column and all text move the first layer."""
    joined = keras.Model(model.input, model.get_layer("joined").output)(sample)
    kernel = model.get_layer("hidden_0").get_weights()[0]
    power = ops.convert_to_numpy(joined).var(axis=0) * np.square(kernel).sum(axis=1)
    numbers, text = len(encoder.spreads), len(encoder.spreads) + categories
    column = np.concatenate(
        [
            np.arange(shape.numbers),
            np.arange(shape.numbers).repeat(shape.periodic),
            encoder.gappy,
            (numbers + encoder.embedded).repeat(shape.embedding),
            np.full(TERM_WIDTH if shape.terms else 0, text),
        ]
    )
    return np.sqrt(np.bincount(column, power, text + 1))


def without_optimizer(model: keras.Model) -> keras.Model:
    """The same layers, whose saved weights take a third of the space."""
    return keras.Model(model.input, model.output)


class _Pinball(keras.losses.Loss):
    def __init__(self, quantile: float) -> None:
        super().__init__()
        self.quantile = quantile

    def call(self, y_true: Any, y_pred: Any) -> Any:
        miss = y_true - y_pred
        return ops.mean(ops.maximum(self.quantile * miss, (self.quantile - 1) * miss), axis=-1)


def _loss(objective: str, quantile: float | None) -> keras.losses.Loss:
    if quantile:
        return _Pinball(quantile)
    if objective == "logloss":
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    if objective == "squared":
        return keras.losses.MeanSquaredError()
    return keras.losses.MeanAbsoluteError()
