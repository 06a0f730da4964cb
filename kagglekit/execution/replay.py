"""A stored fit predicts rows of the table that it learnt from, as they are or shuffled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from kagglekit.contracts.table import Table
from kagglekit.execution.fold_data import FoldData
from kagglekit.execution.jobs import PredictJob, Progress

Shuffles = Mapping[str, Mapping[str, np.ndarray]]
"""For each column to shuffle: the change that this causes in each stacked Run's column."""


@dataclass(frozen=True)
class ReplayJob(PredictJob):
    """Returns the rows' predictions as they are, then with each column `shuffled` in turn."""

    fold: Path
    rows: np.ndarray
    shuffled: Shuffles

    def run(self, progress: Progress) -> np.ndarray:
        table = FoldData(self.fold).view(self.read_table(), self.rows)
        donors = np.random.default_rng(0).permutation(len(table))
        copies = 1 + len(self.shuffled)
        # All copies as one long table, since some models pay much for each call.
        found = self.from_all_seeds(
            partial(_shuffled_copies, table, self.shuffled, donors), copies * len(table)
        )
        return found.reshape(copies, len(table), *found.shape[1:])


def _shuffled_copies(
    table: Table, shuffled: Shuffles, donors: np.ndarray, places: np.ndarray
) -> Table:
    """Those places of the table's copies, where copy n + 1 takes column n from the `donors`."""
    copy, rows = np.divmod(places, len(table))
    made, text_rows = table.take(rows), dict.fromkeys(table.text_names, rows)
    for number, (name, changes) in enumerate(shuffled.items(), start=1):
        if not (here := copy == number).any():
            continue
        for stacked in changes.keys() & set(table.number_names):
            made.numbers[here, table.number_names.index(stacked)] += changes[stacked][rows[here]]
        if name in table.number_names:
            at = table.number_names.index(name)
            made.numbers[here, at] = table.numbers[donors[rows[here]], at]
        elif name in table.category_names:
            at = table.category_names.index(name)
            made.categories[here, at] = table.categories[donors[rows[here]], at]
        elif name in text_rows:
            text_rows[name] = np.where(here, donors[rows], rows)
    if table.sparse is None:
        return made
    from scipy.sparse import hstack

    terms = [table.sparse[:, span][text_rows[name]] for name, span in table.term_spans()]
    texts = {name: text[text_rows[name]] for name, text in table.texts.items()}
    return replace(made, sparse=hstack(terms, format="csr"), texts=texts)
