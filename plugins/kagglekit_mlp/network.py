"""The Keras network. It is built and traced once for each architecture, and reused by fits."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import keras
import numpy as np
from keras import ops

from kagglekit import Table
from kagglekit_mlp import hardware
from kagglekit_mlp.encoder import Encoder, Inputs
from kagglekit_mlp.layers import (
    FREQUENCIES,
    GAIN_PACE,
    TERM_WIDTH,
    USUAL_INPUTS,
    Bag,
    Dense,
    Dropout,
    Embedding,
    Gains,
    Periodic,
    Scaling,
)
from kagglekit_mlp.settings import Settings

Weights = list[np.ndarray]


@dataclass(frozen=True)
class Architecture:
    """Everything that shapes the traced training step."""

    members: int
    numbers: int
    missing: int
    periodic_columns: int
    codes: int
    slots: int
    terms: int
    outputs: int
    objective: str
    quantile: float | None
    width: int
    depth: int
    activation: str
    embedding: int
    periodic: int
    dropout: float
    input_dropout: float
    weight_decay: float
    embedding_penalty: float
    xla: bool

    @property
    def inputs(self) -> int:
        """Of the first hidden layer."""
        embedded = self.periodic_columns * self.periodic + self.codes * self.embedding
        return self.numbers + self.missing + embedded + (TERM_WIDTH if self.terms else 0)


class Network(keras.Model):
    """Members that share no weights. A batch holds the first one's rows, then the second's."""

    step: hardware.Step

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape, members = shape, shape.members
        self.scaling = Scaling(shape.numbers)
        if shape.periodic_columns:
            self.periodic = Periodic(members, shape.periodic_columns, shape.periodic)
        if shape.codes:
            self.embedding = Embedding(
                members, shape.slots, shape.embedding, shape.embedding_penalty
            )
        if shape.terms:
            self.bag = Bag(members, shape.terms)
        self.gains = Gains(members, shape.inputs)
        sizes = [shape.inputs, *[shape.width] * shape.depth, shape.outputs]
        self.dense = [Dense(members, *pair) for pair in pairwise(sizes)]
        rates = [shape.input_dropout, *[shape.dropout] * shape.depth]
        self.dropouts = [Dropout(rate) for rate in rates]
        self.built = True

    def joined(self, inputs: Inputs) -> Any:
        """What the first hidden layer is given."""

        def by_member(name: str) -> Any:
            return ops.reshape(inputs[name], (self.shape.members, -1, inputs[name].shape[1]))

        parts = [self.scaling(by_member("numbers"))]
        if self.shape.periodic_columns:
            parts.append(self.periodic(parts[0]))
        if self.shape.missing:
            parts.append(by_member("missing"))
        if self.shape.codes:
            parts.append(self.embedding(by_member("codes")))
        if self.shape.terms:
            bags = inputs["terms"], inputs["term_weights"], inputs["term_rows"]
            parts.append(self.bag(*bags, inputs["numbers"]))
        return self.gains(ops.concatenate(parts, axis=2))

    def call(self, inputs: Inputs, training: bool = False) -> Any:
        hidden = self.joined(inputs)
        for dropout, dense in zip(self.dropouts, self.dense, strict=True):
            hidden = dense(dropout(hidden, training=training))
            if dense is not self.dense[-1]:
                hidden = getattr(ops, self.shape.activation)(hidden)
        return ops.reshape(hidden, (-1, self.shape.outputs))

    def take_columns(self, encoder: Encoder) -> None:
        """Set what the layers must know of the encoder's columns."""
        spreads = np.tile(np.array([0, 1, 0, 1], np.float32), (self.shape.numbers, 1))
        spreads[: len(encoder.spreads)] = encoder.spreads
        self.scaling.spreads.assign(spreads.T)
        if self.shape.periodic_columns:
            self.periodic.columns.assign(encoder.periodic.astype(np.float32))

    def learnt(self) -> Weights:
        return [variable.numpy() for variable in self.trainable_variables]

    def recall(self, weights: Weights) -> None:
        for variable, values in zip(self.trainable_variables, weights, strict=True):
            variable.assign(values)

    def random_weights(
        self, prior: np.ndarray, settings: Settings, rng: np.random.Generator
    ) -> Weights:
        """Weights to start from, whose outputs lie near `prior`."""
        spreads = {
            "embeddings": 0.02,
            "frequency": settings.sharpness,
            "phase": np.pi,
            "mix": FREQUENCIES**-0.5,
            "kernel": USUAL_INPUTS**-0.5,
        }
        weights = []
        for variable in self.trainable_variables:
            values = rng.standard_normal(variable.shape, np.float32)
            values *= spreads.get(variable.name, 0)
            if variable is self.gains.gain:
                values += settings.input_gain / GAIN_PACE
            if variable is self.dense[-1].kernel:
                values *= 0.1
            if variable is self.dense[-1].bias:
                values += prior
            weights.append(values)
        return weights

    def restart(self, weights: Weights, rng: np.random.Generator) -> None:
        """Forget every earlier fit."""
        self.recall(weights)
        for variable in self.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))
        for dropout in self.dropouts:
            state = dropout.seeds.state
            state.assign(np.array([rng.integers(2**31), 0], state.dtype))

    def influence(self, encoder: Encoder, sample: Table) -> np.ndarray:
        """How far each number column, each category column and all text move the first layer."""
        rows = np.tile(np.arange(len(sample)), (self.shape.members, 1))
        batch = encoder.batch([sample] * len(rows), encoder.codes(sample), rows)
        joined = ops.convert_to_numpy(self.joined(batch))
        power = joined.var(axis=1) * np.square(self.dense[0].kernel.numpy()).sum(axis=2)
        numbers, text = len(encoder.spreads), len(encoder.spreads) + len(sample.cardinalities)
        column = np.concatenate(
            [
                # The padding is constant, so it adds nothing to the column that it is put with.
                np.arange(self.shape.numbers).clip(max=text),
                encoder.periodic.repeat(self.shape.periodic),
                encoder.gappy,
                np.append(numbers + encoder.embedded, encoder.recast).repeat(self.shape.embedding),
                np.full(TERM_WIDTH if self.shape.terms else 0, text),
            ]
        )
        return np.sqrt(np.bincount(column, power.mean(axis=0), text + 1))


@lru_cache(maxsize=3)
def network(shape: Architecture, device: str) -> Network:
    """Call it on `device`, which is here to keep one device's networks from another."""
    model = Network(shape)
    optimizer = keras.optimizers.AdamW(weight_decay=shape.weight_decay, beta_2=0.99)
    optimizer.exclude_from_weight_decay(var_names=["bias", "frequency", "phase", "gain"])
    optimizer.build(model.trainable_variables)
    loss = _loss(shape.objective, shape.quantile)
    model.step = hardware.compile_step(model, optimizer, loss, shape.xla)
    return model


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
