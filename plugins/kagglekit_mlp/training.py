"""Training one network, and running it over rows."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import keras
import numpy as np

from kagglekit import Table
from kagglekit_mlp.encoder import Encoder
from kagglekit_mlp.network import Weights
from kagglekit_mlp.settings import Settings

WARM_UP = 0.1
PREDICTION_BATCH = 2048
# Before 3.15, a batch's loss comes back as the mean of all batches since the last reset.
RUNNING_LOSS = tuple(map(int, keras.__version__.split(".")[:2])) < (3, 15)


@dataclass(frozen=True)
class Examples:
    """Training rows, with the encoder that turns them into the network's inputs."""

    encoder: Encoder
    table: Table
    target: np.ndarray
    weight: np.ndarray | None


@dataclass
class Trained:
    """The weights of the best epoch, and each epoch's losses."""

    weights: Weights = field(default_factory=list)
    training_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)


def train(
    model: keras.Model,
    examples: Examples,
    validation: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
    deadline: float,
    on_epoch: Callable[[int], None],
) -> Trained:
    """Keep the epoch that does best on the rows marked in `validation`, and learn from the rest."""
    learn, check = np.flatnonzero(~validation), np.flatnonzero(validation)
    steps = math.ceil(len(learn) / settings.batch_size)
    schedule = _Schedule(steps * settings.epochs, deadline)
    trained = Trained()
    for epoch in range(settings.epochs):
        on_epoch(epoch)
        # Batches of one size are traced once, so the last wraps round to the epoch's first rows.
        batches = np.resize(rng.permutation(learn), (steps, settings.batch_size))
        losses = []
        for rows in batches:
            model.optimizer.learning_rate = settings.learning_rate * schedule.advance()
            weight = None if examples.weight is None else examples.weight[rows]
            inputs = examples.encoder.batch(examples.table, rows)
            if RUNNING_LOSS:
                model.reset_metrics()
            losses.append(model.train_on_batch(inputs, examples.target[rows], weight))
            if schedule.done >= 1:
                break
        trained.training_loss.append(float(np.mean(losses)))
        if check.size:
            trained.validation_loss.append(_loss(model, examples, check))
            if np.argmin(trained.validation_loss) == epoch:
                trained.weights = model.get_weights()
        if schedule.done >= 1:
            break
    trained.weights = trained.weights or model.get_weights()
    return trained


def outputs(model: keras.Model, encoder: Encoder, table: Table, rows: np.ndarray) -> np.ndarray:
    found = np.empty((len(rows), model.output_shape[-1]), np.float32)
    for start in range(0, len(rows), PREDICTION_BATCH):
        some = rows[start : start + PREDICTION_BATCH]
        # XLA compiles anew for each size of batch.
        padded = np.resize(some, PREDICTION_BATCH) if model.jit_compile else some
        predicted = model.predict_on_batch(encoder.batch(table, padded))
        found[start : start + len(some)] = predicted[: len(some)]
    return found


def _loss(model: keras.Model, examples: Examples, rows: np.ndarray) -> float:
    weight = None if examples.weight is None else examples.weight[rows]
    predicted = outputs(model, examples.encoder, examples.table, rows)
    return float(model.loss(examples.target[rows], predicted, weight))


class _Schedule:
    """The share of the top learning rate: up, then down to nothing.

    It follows the clock when that runs ahead of the steps, so a fit short of time still settles.
    """

    def __init__(self, steps: int, deadline: float) -> None:
        self.steps, self.deadline = steps, deadline
        self.step, self.began, self.done = 0, 0.0, 0.0

    def advance(self) -> float:
        now = time.monotonic()
        if self.step < 2:  # The first step's tracing says nothing about the pace.
            self.began = now
        self.step += 1
        spent = (now - self.began) / (self.deadline - self.began) if now < self.deadline else 1
        self.done = max(self.step / self.steps, spent)
        return min(self.done / WARM_UP, (1 - self.done) / (1 - WARM_UP))
