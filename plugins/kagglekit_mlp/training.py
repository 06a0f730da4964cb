"""Training a network's members, and running them over rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from keras import ops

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
    tables: Sequence[Table]
    """For each member, the rows with target means that know none of its validation labels."""
    target: np.ndarray
    weight: np.ndarray | None
    validation: np.ndarray
    """A mask of members by rows: the rows held out to choose each member's best epoch."""


@dataclass
class Trained:
    """Each member's weights at its best epoch, and each epoch's mean losses."""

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
    encoder, tables, size = examples.encoder, examples.tables, settings.batch_size
    codes, learn = encoder.codes(tables[0]), [np.flatnonzero(~each) for each in examples.validation]
    steps = math.ceil(max(map(len, learn)) / size)
    steps_to_predict = PREDICTING * context.rows_to_predict / size
    schedule = Schedule(steps * settings.epochs, context.deadline, steps_to_predict)
    trained, validates = Trained(model.trainable_values()), examples.validation.any()
    lowest = _validation_losses(model, examples, codes) if validates else np.empty(0)
    for epoch in range(settings.epochs):
        context.progress(schedule.done, f"epoch {epoch + 1}/{settings.epochs}")
        # Batches of one size are traced once, so the last wraps round to the epoch's first rows.
        orders = [np.resize(rng.permutation(rows), (steps, size)) for rows in learn]
        losses = []
        for rows in np.stack(orders, axis=1):
            rate = settings.learning_rate * schedule.advance()
            weight = None if examples.weight is None else examples.weight[rows.ravel()]
            inputs = encoder.batch(tables, codes, rows)
            losses.append(model.step(inputs, examples.target[rows.ravel()], weight, rate))
            if schedule.finished:
                break
        trained.training_loss.append(float(np.mean(losses)))
        if validates:
            found = _validation_losses(model, examples, codes)
            trained.validation_loss.append(float(found.mean()))
            for kept, now in zip(trained.weights, model.trainable_values(), strict=True):
                kept[found < lowest] = now[found < lowest]
            lowest = np.fmin(lowest, found)
        if schedule.finished:
            break
    if not validates:
        trained.weights = model.trainable_values()
    return trained


def mean_outputs(model: Network, encoder: Encoder, table: Table) -> np.ndarray:
    """The members' mean, rows by outputs: of probabilities, or of standardised values."""
    rows = np.broadcast_to(np.arange(len(table)), (model.architecture.members, len(table)))
    found = [np.empty((0, model.architecture.outputs), np.float32)]
    for each in _outputs(model, encoder, [table] * len(rows), encoder.codes(table), rows):
        if model.architecture.objective == "logloss":
            each = np.exp(each - each.max(axis=2, keepdims=True))
            each /= each.sum(axis=2, keepdims=True)
        found.append(each.mean(axis=0))
    return np.concatenate(found)


def _outputs(
    model: Network, encoder: Encoder, tables: Sequence[Table], codes: np.ndarray, rows: np.ndarray
) -> Iterator[np.ndarray]:
    """Batch by batch, members by rows by outputs. The arguments are `Encoder.batch`'s."""
    size = math.ceil(PREDICTION_BATCH / len(rows))
    for start in range(0, rows.shape[1], size):
        some = rows[:, start : start + size]
        # Batches of one size are traced once.
        batch = encoder.batch(tables, codes, np.pad(some, [(0, 0), (0, size - some.shape[1])]))
        yield model.predict_on_batch(batch).reshape(len(rows), size, -1)[:, : some.shape[1]]


def _validation_losses(model: Network, examples: Examples, codes: np.ndarray) -> np.ndarray:
    """Each member's loss on its own validation rows."""
    counts = examples.validation.sum(axis=1)
    rows = np.array([np.resize(np.flatnonzero(each), counts.max()) for each in examples.validation])
    found = np.hstack(list(_outputs(model, examples.encoder, examples.tables, codes, rows)))
    losses = model.loss.call(examples.target[rows], found)
    weight = np.arange(counts.max()) < counts[:, None]
    if examples.weight is not None:
        weight = weight * examples.weight[rows]
    return np.average(ops.convert_to_numpy(losses), axis=1, weights=weight)
