"""Which of the side tables' summaries a fold keeps, by what they gain on its training rows."""

from collections.abc import Sequence

import numpy as np

from kagglekit.contracts.feature import Column, Frame
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.out_of_fold import CrossFitted
from kagglekit.features.target.residuals import Residuals, coarse_codes

FEWEST_KEPT = 40
_MOST_KEPT = 200
_CELLS = 40_000_000
_OTHERS_EXPLAINED = 30
_STANDARD_ERRORS = 1.5


class SummaryChoice(CrossFitted):
    """Hides a fold's weak summaries of side tables from its models. It adds no column."""

    name = "summary-choice"

    def __init__(self, summaries: Sequence[str]) -> None:
        self._summaries = set(summaries)

    def cross_fit(self, rows: Frame, labels: Labels) -> list[list[np.ndarray]]:
        table = rows.encoded
        assert table is not None
        names = [*table.number_names, *table.category_names]
        residuals = Residuals.of(labels, _CELLS // len(names))
        sample = [*table.numbers[residuals.rows].T, *table.categories[residuals.rows].T]
        codes = dict(zip(names, (coarse_codes(values)[0] for values in sample), strict=True))
        summaries = [name for name in names if self._is_summary(name)]
        alone = {name: residuals.signal(each) for name, each in codes.items()}
        ranked = sorted(names, key=lambda name: -alone[name])
        others = [name for name in ranked if name not in summaries and alone[name] > 1]
        residuals.subtract_means([codes[name] for name in others[:_OTHERS_EXPLAINED]])
        # First those that add to all before them, and then those that are the strongest alone.
        adding = residuals.select([codes[name] for name in summaries], _MOST_KEPT, _STANDARD_ERRORS)
        kept = dict.fromkeys(summaries[place] for place in adding)
        strongest = [name for name in ranked if name in summaries and name not in kept]
        kept |= dict.fromkeys(strongest[: max(FEWEST_KEPT - len(kept), len(kept) // 2)])
        self.left_out = tuple(name for name in summaries if name not in kept)
        return [[] for _ in labels.inner.label_masks]

    def _is_summary(self, name: str) -> bool:
        """A summary, or what another block made of one."""
        source = name.removesuffix(" as a category").partition(": ")[0]
        return name in self._summaries or source in self._summaries

    def transform(self, rows: Frame) -> list[Column]:
        return []
