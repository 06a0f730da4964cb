"""Sentence embeddings of free text, reduced to their principal components."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.contracts.table import Table
from kagglekit.errors import DataError
from kagglekit.features.block import Block
from kagglekit.features.codes import codes_of
from kagglekit.features.sentence_model import (
    FOLDER_VARIABLE,
    MOST_TOKENS,
    ModelFiles,
    SentenceModel,
    library_versions,
)
from kagglekit.features.steps import EMBEDDINGS
from kagglekit.resources import cores

# More components gave linear models no better local score, and slow trees down.
_COMPONENTS = 64
_TEXTS_AT_ONCE = 20_000
_CPU_SECONDS_A_TOKEN = 1e-4
_CHARACTERS_A_TOKEN = 4


class Embeddings(Block):
    """What each free text means, as numbers that lie close for texts that mean the same."""

    name = EMBEDDINGS

    def __init__(self, model: str, libraries: Mapping[str, str]) -> None:
        """`libraries` only count towards the ids of Runs and of cached columns."""
        self._fingerprint = model
        self._known: dict[str, np.ndarray] = {}

    @staticmethod
    def params() -> dict[str, Any]:
        """For its step. Downloads the model if need be, and raises if it can't be had."""
        return {"model": ModelFiles.find().fingerprint, "libraries": library_versions()}

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        self.projections_ = {}
        for column in rows.of_kind("text"):
            if distinct := _distinct(column.values).to_list():
                some = distinct[:: len(distinct) // _TEXTS_AT_ONCE + 1]
                vectors = self._vectors(some)
                self._known |= zip(some, vectors, strict=True)
                self.projections_[column.name] = _principal_axes(vectors)
        if not self.projections_:
            raise DataError(
                "There is no free text to embed. Leave out --features embeddings, or set a "
                'column to "text" under types in the competition file.'
            )

    def transform(self, rows: Frame) -> list[Column]:
        made = []
        for name, (centre, axes) in self.projections_.items():
            text = rows.columns[name].values
            distinct = _distinct(text)
            parts = [np.full((1, axes.shape[1]), np.nan)]  # For code 0, a missing text.
            for start in range(0, len(distinct), _TEXTS_AT_ONCE):
                vectors = self._vectors(distinct.slice(start, _TEXTS_AT_ONCE).to_list())
                parts.append(((vectors - centre) @ axes).astype(np.float32))
            components, codes = np.concatenate(parts, dtype=np.float32), codes_of(text, distinct)
            made += [
                Column(f"{name}: embedding {number}", pl.Series(values[codes]), "number")
                for number, values in enumerate(components.T, start=1)
            ]
        return made

    @cached_property
    def _model(self) -> SentenceModel:
        files = ModelFiles.find()
        if files.fingerprint != self._fingerprint:
            raise DataError(
                f"This Run embedded its text with another model than {files.network}. Set "
                f"{FOLDER_VARIABLE} as it was then, or rebuild the Run with `train --like`."
            )
        return SentenceModel(files)

    def _vectors(self, texts: list[str]) -> np.ndarray:
        new = [text for text in texts if text not in self._known]
        vectors = self._known | dict(zip(new, self._model.vectors(new), strict=True))
        return np.array([vectors[text] for text in texts])


def why_unavailable() -> str | None:
    """A sentence for the user, or None if the block can be used. It may download the model."""
    try:
        SentenceModel(ModelFiles.find())
    except DataError as error:
        return str(error)
    return None


def seconds_to_embed(table: Table) -> float:
    """A guess at the wall time on all cores. The table must hold its `texts`."""
    tokens = sum(
        min(2 + len(text) / _CHARACTERS_A_TOKEN, MOST_TOKENS)
        for texts in table.texts.values()
        for text in set(texts) - {None}
    )
    return tokens * _CPU_SECONDS_A_TOKEN / cores()


def _distinct(text: pl.Series) -> pl.Series:
    return text.drop_nulls().unique().sort()


def _principal_axes(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre, and the axes as columns. Few texts span few axes, and the rest are noise."""
    centre = vectors.mean(axis=0, dtype=float)
    variances, axes = np.linalg.eigh((vectors - centre).T @ (vectors - centre))
    count = min(_COMPONENTS, np.count_nonzero(variances > 1e-9))
    return centre, axes[:, ::-1][:, :count]
