"""The parameters, and values for them that suit the amount of data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from kagglekit import Shape

# From here on, a few passes are all there is time for, and too few to overfit.
BIG = 100_000


@dataclass(frozen=True)
class Settings:
    width: int
    depth: int
    embedding: int
    periodic: int
    sharpness: float
    min_count: int
    dropout: float
    weight_decay: float
    learning_rate: float
    batch_size: int
    epochs: int
    early_stopping: bool
    members: int
    text: bool


def settings_for(shape: Shape, params: Mapping[str, Any]) -> Settings:
    return replace(_suited(shape), **params)


def _suited(shape: Shape) -> Settings:
    big = shape.rows >= BIG
    batch = 2 ** round(math.log2(min(max(2 * shape.rows**0.5, 32), 1024)))
    return Settings(
        width=128,
        depth=2,
        embedding=8,
        periodic=0 if big or shape.numbers > 300 else 3,
        sharpness=1.0,
        min_count=10 if big else 3,
        dropout=0.0 if big else 0.15,
        weight_decay=0.1,
        learning_rate=0.01 if big else 0.005,
        batch_size=batch,
        epochs=3 if big else 15,
        early_stopping=not big,
        members=1,
        text=False,
    )
