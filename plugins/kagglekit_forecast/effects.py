"""Effects that add up, each a table of groups of series by the values of a factor."""

from dataclasses import dataclass

import numpy as np

from kagglekit import Context, Table
from kagglekit_forecast.factors import Factor, year_and_place
from kagglekit_forecast.grids import precision, trend
from kagglekit_forecast.history import History, series_of
from kagglekit_forecast.seasons import shrunk_means

# An effect that explains a smaller share of the residual is dropped.
LEAST_GAIN = 1e-3
# In more groups than this, a column with many values mostly learns the season or noise.
FEW_GROUPS = 12


@dataclass
class Effect:
    """What each value of a factor adds, in each group of series."""

    factor: Factor
    groups: np.ndarray
    """For each series, its group."""

    def __post_init__(self) -> None:
        self.group_count = int(self.groups.max()) + 1
        self.table = np.zeros(self.group_count * self.factor.size)

    def cells(self, number: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return self.groups[number] * self.factor.size + codes

    def refit(
        self,
        residual: np.ndarray,
        weight: np.ndarray,
        cells: np.ndarray,
        in_second_half: np.ndarray,
    ) -> float:
        """Fits the effect and subtracts it, in place. Returns the sum of squares it explains."""
        from scipy.ndimage import uniform_filter1d

        before, size = self.table, len(self.table)
        index = np.where(in_second_half, cells + size, cells)
        counts = np.bincount(index, weight, 2 * size).reshape(2, size)
        sums = np.bincount(index, residual * weight, 2 * size).reshape(2, size) + counts * before
        totals = np.stack([sums, counts]).reshape(2, 2, self.group_count, -1)
        if self.factor.width > 1:
            for _ in range(2):
                totals = uniform_filter1d(totals, self.factor.width, mode="wrap")
            totals[:, totals[1] < 1e-9] = 0  # The filter leaves rounding errors in empty cells.
        self.table = shrunk_means(totals[0], totals[1], self.factor.years == 1).ravel()
        residual -= (self.table - before)[cells]
        return float(counts.sum(axis=0) @ self.table**2)


def possible_effects(factors: list[Factor], groupings: list[np.ndarray], rows: int) -> list[Effect]:
    """Broad effects first, so that narrow ones learn only what those leave."""
    early, late = [], []
    for groups in groupings:
        count = groups.max() + 1
        for factor in sorted(factors, key=lambda factor: factor.size / factor.width):
            # A two-year season looks like a change of level, unless only a group has it.
            if factor.years == 2 and count in (1, len(groups)):
                continue
            if count * factor.size > 4 * rows + 1000:
                continue
            if count == 1 or not factor.has_many_values:
                early.append(Effect(factor, groups))
            elif count <= FEW_GROUPS:
                late.append(Effect(factor, groups))
    return early + late


def backfit(
    effects: list[Effect],
    grid: np.ndarray,
    table: Table,
    history: History,
    sweeps: int,
    context: Context,
) -> list[Effect]:
    """Fits each effect in turn, beside a trend. Subtracts the effects it keeps from the grid."""
    timeline, series = history.timeline, series_of(table)
    number, step = series.number.astype(np.intp), series.step
    codes = {
        factor: factor.codes(table).astype(np.min_scalar_type(factor.size))
        for factor in {effect.factor for effect in effects}
    }
    halves = Halves(table, history, context.seed)
    window = max(4 * max(timeline.cycles, default=1), history.steps // 8)
    if history.spans_a_year:
        window = round(timeline.year)
    for sweep in range(sweeps):
        if sweep and context.seconds_left < 0:
            break
        weight = precision(grid).astype(np.float64)[number]
        level = trend(grid, window)[number, step]
        residual = grid[number, step].astype(np.float64) - level
        kept = []
        for effect in effects:
            cells = effect.cells(number, codes[effect.factor])
            gain = effect.refit(residual, weight, cells, halves.of(effect))
            if gain > LEAST_GAIN * np.einsum("i,i,i", weight, residual, residual):
                kept.append(effect)
            elif gain:
                residual += effect.table[cells]
        effects = kept
        grid[number, step] = residual + level
    return effects


class Halves:
    """The rows cut in two, so that an effect must show in both halves to be believed."""

    def __init__(self, table: Table, history: History, seed: int) -> None:
        series, year = series_of(table), history.timeline.year
        # Thirds of a year put the same date of the next year in the other half.
        block = year / 3 if history.spans_a_year else history.steps / 4
        self.by_years = {0: series.step // block % 2 == 1}
        self.by_series = None
        if history.spans_a_year:
            years = year_and_place(table, history.steps)[0]
            self.by_years |= {length: years // length % 2 == 1 for length in (1, 2)}
            # Too few dates have come twice to compare years, so compare halves of the series.
            if history.steps < 1.5 * year:
                coins = np.random.default_rng(seed).permutation(len(history.values)) % 2 == 1
                self.by_series = coins[series.number]

    def of(self, effect: Effect) -> np.ndarray:
        """For each row, whether it is in the second half."""
        is_shared = effect.group_count < len(effect.groups) - 1
        if effect.factor.years and is_shared and self.by_series is not None:
            return self.by_series
        return self.by_years[effect.factor.years]
