"""The parameters, values for them that suit the amount of data, and what they cost."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from kagglekit import ModelError, Shape

# On fewer rows, one network depends too much on its seed, and more members cost next to nothing.
SMALL = 10_000
# From this many rows, a few passes are all there is time for, and too few to overfit.
BIG = 100_000
# From this many rows, two folds score a Run as well as five.
HUGE = 400_000
WIDE = 40  # Columns.
MANY_CLASSES = 10
# Every step updates every embedding, so their number sets its cost.
MOST_CODES = 60_000
MOST_TERMS = 50_000
PREDICTING = 0.5  # What it costs to predict a row, as a share of learning from it.
ACTIVATIONS = ("silu", "relu", "gelu", "selu")


@dataclass(frozen=True)
class Settings:
    """The network's parameters, with those left open chosen for the data."""

    width: int
    depth: int
    activation: str
    embedding: int
    embedding_penalty: float
    min_count: int
    embedded_numbers: int
    periodic: int
    sharpness: float
    numbers_as_categories: bool
    text: bool
    input_gain: float
    dropout: float
    input_dropout: float
    weight_decay: float
    learning_rate: float
    batch_size: int
    epochs: int
    early_stopping: bool
    members: int


def settings_for(shape: Shape, params: Mapping[str, Any]) -> Settings:
    for field in fields(Settings):
        if field.name in params:
            _check(field.name, field.type, params[field.name])
    implied = {"input_dropout": params["dropout"] / 3} if "dropout" in params else {}
    usual = _defaults_for(shape)
    if params.get("text"):
        usual = _for_text(usual, shape.rows)
    return replace(usual, **implied | dict(params))


def seconds_to_fit(shape: Shape, settings: Settings) -> float:
    """A guess at one fit and its predictions, from timings on one x86-64 core."""
    embedded = min(shape.numbers, settings.embedded_numbers)
    waves = embedded if settings.periodic else 0
    codes = len(shape.cardinalities) - shape.category_roles.count("pair")
    codes += embedded if settings.numbers_as_categories else 0
    inputs = shape.numbers + waves * settings.periodic + codes * settings.embedding
    links = settings.width * (inputs + (settings.depth - 1) * settings.width + shape.task.classes)
    per_row = 4e-11 * links + 6e-9 * inputs + 2e-8 * waves
    slots = min(sum(shape.cardinalities), codes * shape.rows / settings.min_count, MOST_CODES)
    per_step = 2e-9 * (links + slots * settings.embedding)
    if settings.text and shape.sparse_columns:
        per_row, per_step = per_row + 3e-5, per_step + 5e-3
    steps = settings.epochs * math.ceil(shape.rows / settings.batch_size)
    rows = steps * settings.batch_size + PREDICTING * shape.rows_to_predict
    return 0.3 + 6e-4 * steps + settings.members * (steps * per_step + rows * per_row)


def _check(name: str, kind: Any, value: Any) -> None:
    if kind is bool:
        wanted, valid = "true or false", isinstance(value, bool)
    elif kind is str:
        wanted, valid = f"one of {', '.join(ACTIVATIONS)}", value in ACTIVATIONS
    elif kind is int:
        least = 0 if name in ("periodic", "embedded_numbers") else 1
        wanted, valid = f"a whole number from {least}", type(value) is int and value >= least
    else:
        is_share = name.endswith("dropout")
        wanted = "a number from 0" + (" and below 1" if is_share else "")
        valid = isinstance(value, int | float) and 0 <= value < (1 if is_share else math.inf)
    if not valid:
        raise ModelError(f"its parameter {name} must be {wanted}, not {value!r}.")


def _for_text(usual: Settings, rows: int) -> Settings:
    """Thousands of terms learn the training rows by heart within a few passes."""
    return replace(
        usual,
        periodic=0,
        numbers_as_categories=False,
        input_gain=1.0,
        dropout=0.2,
        input_dropout=0.1,
        weight_decay=0.05,
        learning_rate=0.005,
        batch_size=usual.batch_size if rows < SMALL else max(usual.batch_size, 512),
        early_stopping=True,
    )


def _defaults_for(shape: Shape) -> Settings:
    rows, columns = shape.rows, shape.numbers + len(shape.cardinalities)
    usual = Settings(
        width=128,
        depth=2,
        activation="silu",
        embedding=4,
        embedding_penalty=150.0,
        min_count=20 if rows >= HUGE else 10,
        embedded_numbers=32,
        periodic=4,
        sharpness=5.0,
        numbers_as_categories=True,
        text=False,
        input_gain=1.0,
        dropout=0.0,
        input_dropout=0.0,
        weight_decay=0.1,
        learning_rate=0.015,
        batch_size=2 ** round(math.log2(min(max(1.5 * rows**0.5, 128), 1024))),
        epochs=max(round(105 * rows**-0.25), 2),
        early_stopping=False,
        members=1,
    )
    if rows < SMALL:
        return replace(
            usual,
            width=64,
            embedding_penalty=60.0,
            sharpness=3.0,
            numbers_as_categories=False,
            input_gain=0.3,
            dropout=0.2,
            input_dropout=0.15,
            weight_decay=0.4,
            learning_rate=0.01,
            epochs=round(1.6 * usual.epochs),
            early_stopping=True,
            # Among very many columns, further members are no longer cheap.
            members=min(max(2_500 // max(columns, 1), 1), 5),
        )
    if rows < BIG and columns > WIDE:
        usual = replace(usual, input_gain=0.5, dropout=0.2, input_dropout=0.05, weight_decay=0.2)
    if shape.task.classes > MANY_CLASSES:
        # The few rows that share a value say little about each class, and categories say more.
        return replace(
            usual,
            embedding=8,
            embedding_penalty=60.0,
            embedded_numbers=8,
            sharpness=3.0,
            numbers_as_categories=False,
            input_gain=0.3,
        )
    # In later passes, the embeddings of exact values only memorise their own rows' labels.
    return replace(usual, epochs=max(round(0.75 * usual.epochs), 2))
