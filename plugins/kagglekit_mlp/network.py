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
        """How many inputs the first hidden layer has."""
        embedded = self.periodic_columns * self.periodic + self.codes * self.embedding
        return self.numbers + self.missing + embedded + (TERM_WIDTH if self.terms else 0)


class Network(keras.Model):
    """An ensemble whose members share no weights. A batch holds each member's rows in turn."""

    step: hardware.Step

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, members = architecture, architecture.members
        self.scaling = Scaling(architecture.numbers)
        if architecture.periodic_columns:
            self.periodic = Periodic(members, architecture.periodic_columns, architecture.periodic)
        if architecture.codes:
            self.embedding = Embedding(
                members, architecture.slots, architecture.embedding, architecture.embedding_penalty
            )
        if architecture.terms:
            self.bag = Bag(members, architecture.terms)
        self.gains = Gains(members, architecture.inputs)
        sizes = [
            architecture.inputs,
            *[architecture.width] * architecture.depth,
            architecture.outputs,
        ]
        self.dense = [Dense(members, *pair) for pair in pairwise(sizes)]
        rates = [architecture.input_dropout, *[architecture.dropout] * architecture.depth]
        self.dropouts = [Dropout(rate) for rate in rates]
        self.built = True

    def joined(self, inputs: Inputs) -> Any:
        """What the first hidden layer is given."""

        def by_member(name: str) -> Any:
            return ops.reshape(inputs[name], (self.architecture.members, -1, inputs[name].shape[1]))

        parts = [self.scaling(by_member("numbers"))]
        if self.architecture.periodic_columns:
            parts.append(self.periodic(parts[0]))
        if self.architecture.missing:
            parts.append(by_member("missing"))
        if self.architecture.codes:
            parts.append(self.embedding(by_member("codes")))
        if self.architecture.terms:
            bags = inputs["terms"], inputs["term_weights"], inputs["term_rows"]
            parts.append(self.bag(*bags, inputs["numbers"]))
        return self.gains(ops.concatenate(parts, axis=2))

    def call(self, inputs: Inputs, training: bool = False) -> Any:
        hidden = self.joined(inputs)
        for dropout, dense in zip(self.dropouts, self.dense, strict=True):
            hidden = dense(dropout(hidden, training=training))
            if dense is not self.dense[-1]:
                hidden = getattr(ops, self.architecture.activation)(hidden)
        return ops.reshape(hidden, (-1, self.architecture.outputs))

    def set_columns(self, encoder: Encoder) -> None:
        """Set what the layers must know of the encoder's columns."""
        spreads = np.tile(np.array([0, 1, 0, 1], np.float32), (self.architecture.numbers, 1))
        spreads[: len(encoder.spreads)] = encoder.spreads
        self.scaling.spreads.assign(spreads.T)
        if self.architecture.periodic_columns:
            self.periodic.columns.assign(encoder.periodic.astype(np.float32))

    def trainable_values(self) -> Weights:
        return [variable.numpy() for variable in self.trainable_variables]

    def set_trainable_values(self, weights: Weights) -> None:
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
        self.set_trainable_values(weights)
        for variable in self.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))
        for dropout in self.dropouts:
            state = dropout.seeds.state
            state.assign(np.array([rng.integers(2**31), 0], state.dtype))

    def importance(self, encoder: Encoder, sample: Table) -> np.ndarray:
        """How much each number column, each category column and all text move the first layer."""
        rows = np.tile(np.arange(len(sample)), (self.architecture.members, 1))
        batch = encoder.batch([sample] * len(rows), encoder.codes(sample), rows)
        joined = ops.convert_to_numpy(self.joined(batch))
        power = joined.var(axis=1) * np.square(self.dense[0].kernel.numpy()).sum(axis=2)
        numbers, text = len(encoder.spreads), len(encoder.spreads) + len(sample.cardinalities)
        column = np.concatenate(
            [
                # The padding is constant, so it adds nothing to the column that it is put with.
                np.arange(self.architecture.numbers).clip(max=text),
                encoder.periodic.repeat(self.architecture.periodic),
                encoder.gappy,
                np.append(numbers + encoder.embedded, encoder.recast).repeat(
                    self.architecture.embedding
                ),
                np.full(TERM_WIDTH if self.architecture.terms else 0, text),
            ]
        )
        return np.sqrt(np.bincount(column, power.mean(axis=0), text + 1))


@lru_cache(maxsize=3)
def network(architecture: Architecture, device: str) -> Network:
    """Call it under `running_on(device)`. The argument gives each device its own cache entry."""
    model = Network(architecture)
    optimizer = keras.optimizers.AdamW(weight_decay=architecture.weight_decay, beta_2=0.99)
    optimizer.exclude_from_weight_decay(var_names=["bias", "frequency", "phase", "gain"])
    optimizer.build(model.trainable_variables)
    loss = _loss(architecture.objective, architecture.quantile)
    model.step = hardware.compile_step(model, optimizer, loss, architecture.xla)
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
