"""Free text as TF-IDF. In polars it takes about a quarter of the CPU time of scikit-learn's."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from kagglekit.features.codes import codes_of

Vocabulary = dict[str, Any]
"""For one group of terms, such as word pairs: its `vocabulary`, and each term's `idf`."""

_MOST_TERMS = 100_000
_MOST_CHARACTERS_FOR_PIECES = 20_000_000
_PIECE_LENGTHS = (3, 4, 5)
_PIECES = "word pieces"


def fit_tfidf(text: pl.Series) -> dict[str, tuple[Vocabulary, sparse.csr_matrix]]:
    """For words, word pairs and character n-grams: the terms, and each text's weights."""
    counted = {group: _counts(found, len(text), None) for group, found in _words(text).items()}
    if text.str.len_bytes().sum() <= _MOST_CHARACTERS_FOR_PIECES:
        counted[_PIECES] = _piece_counts(text, None)
    fitted = {}
    for group, (vocabulary, counts) in counted.items():
        if len(vocabulary):
            texts_with = np.bincount(counts.indices, minlength=len(vocabulary))
            idf = (1 + np.log((1 + len(text)) / (1 + texts_with))).astype(np.float32)
            fitted[group] = {"vocabulary": vocabulary, "idf": idf}, _weighted(counts, idf)
    return fitted


def apply_tfidf(text: pl.Series, fitted: dict[str, Vocabulary]) -> list[sparse.csr_matrix]:
    words, weights = _words(text), []
    for group, terms in fitted.items():
        if group == _PIECES:
            _, counts = _piece_counts(text, terms["vocabulary"])
        else:
            _, counts = _counts(words[group], len(text), terms["vocabulary"])
        weights.append(_weighted(counts, terms["idf"]))
    return weights


def side_by_side(weights: list[sparse.csr_matrix]) -> sparse.csr_matrix:
    return sparse.hstack(weights, format="csr", dtype=np.float32)


def _weighted(counts: sparse.csr_matrix, idf: np.ndarray) -> sparse.csr_matrix:
    weights = counts.copy()
    weights.data = (1 + np.log(weights.data)) * idf[weights.indices]
    lengths = np.sqrt(np.asarray(weights.power(2).sum(1)).ravel())
    weights.data /= np.repeat(lengths, np.diff(weights.indptr))
    return weights


def _words(text: pl.Series) -> dict[str, pl.DataFrame]:
    term, row = pl.col("term"), pl.col("row")
    words = _explode(text.str.to_lowercase().str.extract_all(r"\w+|[^\w\s]"))
    pairs = words.with_columns(term + " " + term.shift(-1)).filter(row == row.shift(-1))
    return {"words": words, "word pairs": pairs}


def _counts(
    found: pl.DataFrame, rows: int, vocabulary: pl.Series | None
) -> tuple[pl.Series, sparse.csr_matrix]:
    """Rows by terms. Without a vocabulary, the commonest terms make one."""
    if vocabulary is None:
        vocabulary = _commonest(found["term"].value_counts())
    codes = codes_of(found["term"], vocabulary)
    kept = codes > 0
    cells = (found["row"].to_numpy()[kept], codes[kept] - 1)
    ones = np.ones(kept.sum(), np.float32)
    return vocabulary, sparse.csr_matrix((ones, cells), (rows, len(vocabulary)))


def _piece_counts(
    text: pl.Series, vocabulary: pl.Series | None
) -> tuple[pl.Series, sparse.csr_matrix]:
    """Each distinct word is cut up once, which is many times quicker than cutting each text."""
    term = pl.col("term")
    words = _explode(text.str.extract_all(r"\S+"))
    uses = words["term"].value_counts().sort("term")
    padded = uses.with_row_index("row").with_columns(term=" " + term + " ")
    starts = padded.with_columns(start=pl.int_ranges(term.str.len_chars().clip(0, 40)))
    starts = starts.explode("start")
    pieces = pl.concat(
        starts.with_columns(term.str.slice("start", length)).filter(term.str.len_chars() == length)
        for length in _PIECE_LENGTHS
    )
    if vocabulary is None:
        vocabulary = _commonest(pieces.group_by("term").agg(pl.col("count").sum()))
    _, texts_by_words = _counts(words, len(text), uses["term"])
    _, words_by_pieces = _counts(pieces, len(uses), vocabulary)
    return vocabulary, (texts_by_words @ words_by_pieces).sorted_indices()


def _explode(lists: pl.Series) -> pl.DataFrame:
    return lists.to_frame("term").with_row_index("row").explode("term").drop_nulls()


def _commonest(counted: pl.DataFrame) -> pl.Series:
    repeated = counted.filter(pl.col("count") > 1)
    return repeated.sort("count", "term", descending=[True, False])["term"].head(_MOST_TERMS)
