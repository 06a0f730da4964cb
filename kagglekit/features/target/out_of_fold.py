"""A target block's columns, each row's from labels that may inform it."""

import json
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Feature, Frame
from kagglekit.errors import DataError, listed
from kagglekit.features import calling
from kagglekit.features.block import Block
from kagglekit.features.encoding import number_matrix
from kagglekit.features.returned import is_number, is_unchanged
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.left_out import write_left_out


class CrossFitted(Block):
    """A block that describes its own training rows in one pass, without a fit for each part."""

    uses_target = True
    left_out: tuple[str, ...] = ()
    """Columns of the table that the models of this fold are not to see."""

    @abstractmethod
    def cross_fit(self, rows: Frame, labels: Labels) -> list[list[np.ndarray]]:
        """Fit on all the labels, and return the training rows' columns under each label mask."""


def write_out_of_fold(
    new_block: Callable[[], Feature], rows: Frame, labels: Labels, folder: Path
) -> None:
    """Fit a block, and write its `state` and its `columns` into the folder.

    `columns/0.npy` is for `labels.described`. Any further arrays hold the training rows, as each
    holdout sees them.
    """
    block = new_block()
    if isinstance(block, CrossFitted):
        training = block.cross_fit(rows, labels)
        made = block.transform(rows.take(labels.predicted)) if training[0] else []
        inner = [number_matrix(list(map(pl.Series, each)), len(labels.rows)) for each in training]
    else:
        made, inner = _by_refitting(block, new_block, rows, labels)
    whole = np.empty((len(labels.described), len(made)), np.float32)
    trained, predicted = map(labels.described.searchsorted, (labels.rows, labels.predicted))
    whole[trained] = inner[0]
    whole[predicted] = number_matrix([each.values for each in made], len(predicted))
    (columns := folder / "columns").mkdir()
    for number, array in enumerate([whole, *inner[1:]]):
        np.save(columns / f"{number}.npy", array)
    (columns / "names.json").write_text(json.dumps([each.name for each in made]), encoding="utf-8")
    (state := folder / "state").mkdir()
    calling.write_schema(state, made)
    if isinstance(block, CrossFitted) and block.left_out:
        for place in (columns, state):
            write_left_out(place, block.left_out)
    if made:
        with calling.blamed(block):
            block.save(state)


def _by_refitting(
    block: Feature, new_block: Callable[[], Feature], rows: Frame, labels: Labels
) -> tuple[list[Column], list[np.ndarray]]:
    """Fits `block` on all the labels, and a new block for each inner part."""
    training, part = rows.take(labels.rows), labels.inner.part
    pieces: list[list[tuple[np.ndarray, pl.DataFrame]]] = []
    for mask in labels.inner.label_masks:
        pieces.append([])
        # Parts that may learn from the same parts share a fit.
        for allowed in np.unique(mask, axis=0):
            described = np.flatnonzero((mask == allowed).all(axis=1)[part])
            if len(described) and len(known := np.flatnonzero(allowed[part])):
                made = _columns(
                    new_block(), training.take(known), labels.y[known], training.take(described)
                )
                pieces[-1].append((described, made))
    predicted = _columns(block, training, labels.y, rows.take(labels.predicted))
    names = predicted.columns
    inner = [np.full((len(part), len(names)), np.nan, np.float32) for _ in pieces]
    for matrix, found in zip(inner, pieces, strict=True):
        for described, made in found:
            places = [place for place, name in enumerate(names) if name in made.columns]
            values = [made[names[place]] for place in places]
            matrix[described[:, None], places] = number_matrix(values, len(described))
    return [Column(each.name, each, "number", "target") for each in predicted], inner


def _columns(block: Feature, known: Frame, y: np.ndarray, described: Frame) -> pl.DataFrame:
    calling.fit(block, known, y.copy())
    made = calling.transform(block, described)
    assert isinstance(made, pl.DataFrame)
    return added_numbers(made, described)


def added_numbers(made: pl.DataFrame, rows: Frame) -> pl.DataFrame:
    """What a block adds to the rows. One that returns the whole frame adds only what is new."""
    given = rows.columns
    added = [
        each
        for each in made
        if each.name not in given or not is_unchanged(each, given[each.name].values)
    ]
    if wrong := [each.name for each in added if not is_number(each)]:
        raise DataError(
            f"The columns of a feature that uses the target must be numbers, but {listed(wrong)} "
            "is not. Make categories in a function of the rows alone."
        )
    return pl.DataFrame(added).cast(pl.Float64)
