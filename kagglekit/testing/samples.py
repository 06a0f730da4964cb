"""Small generated problems, as models and feature blocks receive them."""

from __future__ import annotations

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from kagglekit.contracts.model import Task
from kagglekit.contracts.table import INNER_PARTS, Rows, Table

TASKS = {
    "binary": Task("logloss", 2),
    "multiclass": Task("logloss", 4),
    "regression": Task("squared"),
}
LEVELS = 6


def easy_rows(task: Task, count: int = 240, seed: int = 0) -> Rows:
    """Rows whose target shows in two of three numbers, one of two categories, and the text.

    Later classes are commoner, and no row has category code 0 or the highest code.
    """
    random = np.random.default_rng(seed)
    groups = task.classes or 4
    shares = np.arange(2, groups + 2)
    group = random.choice(groups, count, p=shares / shares.sum())
    group[:groups] = np.arange(groups)[:count]
    angle = 2 * np.pi * group / groups
    centres = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(count)])
    numbers = (centres + random.normal(0, 0.3, (count, 3))) * [1, 50, 0.1] + [0, 1000, 0]
    codes = random.integers(0, LEVELS - 2, (count, 2))
    codes[:, 0] = np.where(random.random(count) < 0.7, group % (LEVELS - 2), codes[:, 0])
    text = random.random((count, 30)) * (random.random((count, 30)) < 0.1)
    text[np.arange(count), group % 30] = 1
    table = Table(
        numbers.astype(np.float32),
        (codes + 1).astype(np.int32),
        (LEVELS, LEVELS),
        ("plain",) * 3,
        ("plain",) * 2,
        csr_matrix(text, dtype=np.float32),
        number_names=("x", "y", "noise"),
        category_names=("kind", "other"),
        term_groups={"note: words": 30},
        texts={"note": np.array([f"group {each}" for each in group], object)},
    )
    values = 500 + 100 * (centres[:, 0] + 2 * centres[:, 1] + random.normal(0, 0.2, count))
    target = group.astype(np.int32) if task.classes else values
    return Rows(table, target, None, random.permutation(count) % INNER_PARTS)


def mixed_rows(count: int, seed: int = 0) -> pl.DataFrame:
    """Numbers, categories, a structured string, a date and free text."""
    random = np.random.default_rng(seed)
    words = np.array([f"w{i}rd" for i in range(60)])
    return pl.DataFrame(
        {
            "x": random.normal(size=count),
            "price": random.integers(0, 60, count) * 1.5,
            "shop": [f"shop {i}" for i in random.zipf(1.3, count) % 80],
            "seat": [
                f"{'ABC'[i % 3]}/{i // 3}/{'PS'[i % 2]}" for i in random.integers(0, 400, count)
            ],
            "when": [
                datetime(2020, 1, 1) + timedelta(hours=int(h))
                for h in random.integers(0, 9_000, count)
            ],
            "note": [" ".join(random.choice(words, 8)) for _ in range(count)],
        }
    )
