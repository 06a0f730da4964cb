"""The parameters, values for them that suit the amount of data, and what they cost."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from kagglekit import ModelError, Shape
from kagglekit_mlp.encoder import MOST_CODES

# From here on, a few passes are all there is time for, and too few to overfit.
BIG = 100_000
# Below this, one network depends too much on its seed and on the rows that it stops on.
SMALL = 10_000


@dataclass(frozen=True)
class Settings:
    """The network's parameters, with those left open chosen for the data."""

    width: int
    depth: int
    embedding: int
    embedding_penalty: float
    min_count: int
    periodic: int
    sharpness: float
    text: bool
    dropout: float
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
    return replace(_suited(shape), **params)


def seconds_to_fit(shape: Shape, settings: Settings) -> float:
    """A guess, from timings on one x86-64 core."""
    a_step = 9e-4 + 3e-9 * min(sum(shape.cardinalities), MOST_CODES) * settings.embedding
    if settings.text and shape.sparse_columns:
        a_step += 5e-3
    an_epoch = shape.rows * (_seconds_a_row(shape, settings) + a_step / settings.batch_size)
    return 0.5 + settings.members * settings.epochs * an_epoch


def seconds_to_predict(shape: Shape, settings: Settings) -> float:
    return settings.members * shape.rows_to_predict * _seconds_a_row(shape, settings)


def _seconds_a_row(shape: Shape, settings: Settings) -> float:
    pairs = shape.category_roles.count("pair")
    inputs = shape.numbers * (1 + settings.periodic)
    inputs += (len(shape.cardinalities) - pairs) * settings.embedding
    links = settings.width * (inputs + (settings.depth - 1) * settings.width + shape.task.classes)
    waves = 1e-7 * shape.numbers if settings.periodic else 0
    text = 3e-5 if settings.text and shape.sparse_columns else 0
    return 7e-11 * links + waves + text


def _check(name: str, kind: Any, value: Any) -> None:
    if kind is bool:
        wanted, valid = "true or false", isinstance(value, bool)
    elif kind is int:
        least = 0 if name == "periodic" else 1
        wanted, valid = f"a whole number from {least}", type(value) is int and value >= least
    else:
        limit = 1 if name == "dropout" else math.inf
        wanted = "a number from 0" + (" and below 1" if name == "dropout" else "")
        valid = isinstance(value, int | float) and 0 <= value < limit
    if not valid:
        raise ModelError(f"its parameter {name} must be {wanted}, not {value!r}.")


def _suited(shape: Shape) -> Settings:
    big, small = shape.rows >= BIG, shape.rows < SMALL
    return Settings(
        width=128 if big or small else 256,
        depth=2,
        embedding=8,
        embedding_penalty=60.0,
        min_count=20 if big else 10,
        periodic=0 if big or shape.numbers > 60 else 3,
        sharpness=1.0,
        text=False,
        dropout=0.0 if big else 0.2,
        weight_decay=0.1 if big or small else 0.05,
        learning_rate=0.01 if big else 0.005 if small else 0.008,
        batch_size=2 ** round(math.log2(min(max(2.5 * shape.rows**0.5, 32), 1024))),
        epochs=max(round(105 * shape.rows**-0.25), 2 if big else 12),
        early_stopping=not big,
        members=3 if shape.rows < SMALL / 3 else 2 if small else 1,
    )
