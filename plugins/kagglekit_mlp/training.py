"""Training a network's members, and running them over rows."""

import math
from dataclasses import dataclass, field

import numpy as np

from kagglekit import Context, Table
from kagglekit_mlp.encoder import Encoder
from kagglekit_mlp.network import Network, Weights
from kagglekit_mlp.schedule import Schedule
from kagglekit_mlp.settings import PREDICTING, Settings

PREDICTION_BATCH = 2048  # Rows of all members together.


@dataclass(frozen=True)
class Examples:
    """Training rows, with the encoder that turns them into the network's inputs."""

    encoder: Encoder
    table: Table
    target: np.ndarray
    weight: np.ndarray | None
    validation: np.ndarray
    """Marks the rows that choose the best epoch, and are not learnt from."""


@dataclass
class Trained:
    """The weights of the best epoch, and each epoch's losses."""

    weights: Weights = field(default_factory=list)
    training_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)


def train(
    model: Network,
    examples: Examples,
    settings: Settings,
    context: Context,
    rng: np.random.Generator,
) -> Trained:
    """All members learn in one pass, each from the rows in an order of its own."""
    encoder, table, size = examples.encoder, examples.table, settings.batch_size
    learn, codes = np.flatnonzero(~examples.validation), encoder.codes(table)
    steps = math.ceil(len(learn) / size)
    steps_to_predict = PREDICTING * context.rows_to_predict / size
    schedule = Schedule(steps * settings.epochs, context.deadline, steps_to_predict)
    trained = Trained()
    for epoch in range(settings.epochs):
        context.progress(schedule.done, f"epoch {epoch + 1}/{settings.epochs}")
        # Batches of one size are traced once, so the last wraps round to the epoch's first rows.
        orders = [np.resize(rng.permutation(learn), (steps, size)) for _ in range(settings.members)]
        losses = []
        for rows in np.hstack(orders):
            rate = settings.learning_rate * schedule.advance()
            weight = None if examples.weight is None else examples.weight[rows]
            inputs = encoder.batch(table, codes, rows)
            losses.append(model.step(inputs, examples.target[rows], weight, rate))
            if schedule.finished:
                break
        trained.training_loss.append(float(np.mean(losses)))
        if examples.validation.any():
            trained.validation_loss.append(_validation_loss(model, examples))
            if np.argmin(trained.validation_loss) == epoch:
                trained.weights = model.learnt()
        if schedule.finished:
            break
    trained.weights = trained.weights or model.learnt()
    return trained


def mean_outputs(model: Network, encoder: Encoder, table: Table) -> np.ndarray:
    """The members' mean, rows by outputs: of probabilities, or of standardised values."""
    members, codes = model.shape.members, encoder.codes(table)
    size = math.ceil(PREDICTION_BATCH / members)
    found = np.empty((len(table), model.shape.outputs), np.float32)
    for start in range(0, len(table), size):
        rows = np.arange(start, min(start + size, len(table)))
        # Batches of one size are traced once.
        batch = encoder.batch(table, codes, np.tile(np.resize(rows, size), members))
        each = model.predict_on_batch(batch).reshape(members, size, -1)[:, : len(rows)]
        if model.shape.objective == "logloss":
            each = np.exp(each - each.max(axis=2, keepdims=True))
            each /= each.sum(axis=2, keepdims=True)
        found[rows] = each.mean(axis=0)
    return found


def _validation_loss(model: Network, examples: Examples) -> float:
    rows = examples.validation
    predicted = mean_outputs(model, examples.encoder, examples.table.take(rows))
    if model.shape.objective == "logloss":
        predicted = np.log(np.maximum(predicted, 1e-30))
    weight = None if examples.weight is None else examples.weight[rows]
    return float(model.loss(examples.target[rows], predicted, weight))
