"""Free text as TF-IDF, and as a few scores that trees can use."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from kagglekit.contracts.table import INNER_PARTS
from kagglekit.features.columns import Column, codes_of
from kagglekit.features.target_encoding import Labels, from_other_parts

_MOST_TERMS = 100_000
_MOST_CHARACTERS_FOR_PIECES = 20_000_000
_PIECE_LENGTHS = (3, 4, 5)
_MOST_SCORED_CLASSES = 12
_VALUE_BANDS = 4
_BAYES_SMOOTHING = 0.1


@dataclass(frozen=True)
class Terms:
    """Rows by terms of one sort."""

    name: str
    counts: sparse.csr_matrix
    known: int

    def tfidf(self) -> sparse.csr_matrix:
        seen = self.counts.indices[: self.counts.indptr[self.known]]
        rows_with = np.bincount(seen, minlength=self.counts.shape[1])
        rarity = (1 + np.log((1 + self.known) / (1 + rows_with))).astype(np.float32)
        weights = self.counts.copy()
        weights.data = (1 + np.log(weights.data)) * rarity[weights.indices]
        lengths = np.sqrt(np.asarray(weights.power(2).sum(1)).ravel())
        weights.data /= np.repeat(lengths, np.diff(weights.indptr))
        return weights


def terms_of(text: Column) -> list[Terms]:
    """Words, pairs of words, and pieces of words."""
    rows, term = len(text.values), pl.col("term")
    words = _explode(text.values.str.to_lowercase().str.extract_all(r"\w+|[^\w\s]"))
    pairs = words.with_columns(term + " " + term.shift(-1)).filter(
        pl.col("row") == pl.col("row").shift(-1)
    )
    found = {
        "words": _count(words, rows, text.known),
        "word pairs": _count(pairs, rows, text.known),
    }
    if text.seen.str.len_bytes().sum() <= _MOST_CHARACTERS_FOR_PIECES:
        found["word pieces"] = _pieces(text)
    return [
        Terms(f"{text.name}: {name}", counts, text.known)
        for name, counts in found.items()
        if counts.shape[1]
    ]


def tfidf(terms: list[Terms]) -> sparse.csr_matrix:
    return sparse.hstack([each.tfidf() for each in terms], format="csr", dtype=np.float32)


def bayes_scores(terms: Terms, labels: Labels) -> Iterator[tuple[str, np.ndarray]]:
    """Naive Bayes' evidence for each class, or for each band of a value, out of fold."""
    classes = _few_classes(labels)
    members = np.eye(classes.max() + 1, dtype=np.float32)[classes]
    if members.shape[1] < 2:
        return
    present = terms.counts.sign()
    own = [labels.part == each for each in range(INNER_PARTS)]
    blocks = [present[labels.rows[inside]] for inside in own]
    tallies = [block.T @ members[inside] for block, inside in zip(blocks, own, strict=True)]
    *known, total = from_other_parts(np.stack(tallies))

    def evidence(tally: np.ndarray) -> np.ndarray:
        share = (tally.sum(0) + 1) / (tally.sum(0) + 1).sum()
        logs = np.log(tally / share + _BAYES_SMOOTHING * len(share))
        return logs - logs.mean(1, keepdims=True)

    scores = present @ evidence(total)
    for block, inside, tally in zip(blocks, own, known, strict=True):
        scores[labels.rows[inside]] = block @ evidence(tally)
    # Terms repeat one another's evidence, so long texts would be far too sure.
    scores /= np.sqrt(np.diff(present.indptr) + 1)[:, None]
    for place in range(1 if scores.shape[1] == 2 else 0, scores.shape[1]):
        rivals = np.delete(scores, place, axis=1).max(1)
        yield f"{terms.name}, evidence {place + 1}", scores[:, place] - rivals


def _few_classes(labels: Labels) -> np.ndarray:
    if labels.is_classes:
        rank = np.argsort(np.argsort(-np.bincount(labels.target), kind="stable"))
        classes = np.where(rank[labels.target] < _MOST_SCORED_CLASSES, labels.target, -1)
    else:
        edges = np.quantile(labels.target, np.linspace(0, 1, _VALUE_BANDS + 1)[1:-1])
        classes = np.searchsorted(edges, labels.target)
    return np.unique(classes, return_inverse=True)[1]


def _explode(lists: pl.Series) -> pl.DataFrame:
    return lists.to_frame("term").with_row_index("row").explode("term").drop_nulls()


def _matrix(found: pl.DataFrame, vocabulary: pl.Series, rows: int) -> sparse.csr_matrix:
    codes = codes_of(found["term"], vocabulary)
    kept = codes > 0
    cells = (found["row"].to_numpy()[kept], codes[kept] - 1)
    return sparse.csr_matrix((np.ones(kept.sum(), np.float32), cells), (rows, len(vocabulary)))


def _commonest(counted: pl.DataFrame) -> pl.Series:
    repeated = counted.filter(pl.col("count") > 1)
    return repeated.sort("count", "term", descending=[True, False])["term"].head(_MOST_TERMS)


def _count(found: pl.DataFrame, rows: int, known: int) -> sparse.csr_matrix:
    seen = found.filter(pl.col("row") < known)
    return _matrix(found, _commonest(seen["term"].value_counts()), rows)


def _pieces(text: Column) -> sparse.csr_matrix:
    """Each distinct word is cut up once, which is many times quicker than cutting each text."""
    words = _explode(text.values.str.extract_all(r"\S+"))
    uses = words.group_by("term").agg(count=(pl.col("row") < text.known).sum()).sort("term")
    padded = uses.with_row_index("row").with_columns(term=" " + pl.col("term") + " ")
    starts = padded.with_columns(start=pl.int_ranges(pl.col("term").str.len_chars().clip(0, 40)))
    starts = starts.explode("start")
    pieces = pl.concat(
        starts.with_columns(pl.col("term").str.slice("start", length)).filter(
            pl.col("term").str.len_chars() == length
        )
        for length in _PIECE_LENGTHS
    )
    vocabulary = _commonest(pieces.group_by("term").agg(pl.col("count").sum()))
    rows_by_words = _matrix(words, uses["term"], len(text.values))
    return (rows_by_words @ _matrix(pieces, vocabulary, len(uses))).sorted_indices()
