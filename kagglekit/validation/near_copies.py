"""Which rows of one table are copies of another's, perhaps rounded, jittered or with gaps.

No distance marks a copy in every table. So each test compares how near the new rows come to the
known rows with how near the known rows come to each other.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kagglekit.validation.cuts import SEED

_DIMENSIONS = 24
_NEIGHBOURS = 3
_PROBES = 2_000
_RARE = 0.02
"""A match means a copy if at most this share of the known rows match each other as closely."""
_SIGNIFICANCE = 1e-3
_RADII = np.array([0, *2.0 ** np.arange(-10, 0), 0.7, 0.9])
"""The distances to try, as shares of the median distance from a known row to its nearest."""
_MOST_SEARCHED_ROWS = 1_000_000
"""Each pattern of missing values costs a search of the known rows. This limits their total."""


def copied_units(known: pl.DataFrame, unit: np.ndarray, new: pl.DataFrame) -> np.ndarray:
    """For each new row, the lowest and the highest unit of the known rows that it copies, or -1."""
    found = np.full((new.height, 2), -1, np.int64)
    filled = [name for name in new.columns if new[name].count() and known[name].count()]
    if not filled:
        return found
    pairs = [_comparable(known[name], new[name]) for name in filled]
    known, new = (pl.DataFrame(side) for side in zip(*pairs, strict=True))
    for columns, rows, all_columns in _searches(known, new):
        rows = rows & (found[:, 0] < 0)
        if columns and rows.any():
            found[rows] = _search(known[columns], unit, new[columns].filter(rows), all_columns)
    return found


def _comparable(known: pl.Series, new: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Both as numbers with the fewer decimals of the two, or as bare lower-case text."""
    both = known, new
    if known.dtype == pl.String:
        known, new = (each.str.to_lowercase().str.replace_all(r"[\W_]", "") for each in both)
    elif known.dtype == pl.Datetime:
        step = next((s for s in ("1d", "1h", "1m") if any(_is_whole(e, s) for e in both)), "1s")
        known, new = (each.dt.truncate(step).dt.epoch("s").cast(pl.Float64) for each in both)
    else:
        known, new = (each.cast(pl.Float64) for each in both)
        if (decimals := min(_decimals(known), _decimals(new))) < 10:
            known, new = known.round(decimals), new.round(decimals)
    return known, new


def _is_whole(dates: pl.Series, step: str) -> bool:
    return dates.dt.truncate(step).equals(dates)


def _decimals(numbers: pl.Series) -> int:
    """How many decimals the numbers were written with, whether or not float32 held them since."""

    def fits(values: np.ndarray, decimals: int) -> bool:
        return np.allclose(values.round(decimals), values, rtol=1e-7, atol=0)

    values = numbers.drop_nulls().to_numpy()
    return next((n for n in range(10) if fits(values[:100], n) and fits(values, n)), 10)


def _searches(
    known: pl.DataFrame, new: pl.DataFrame
) -> Iterator[tuple[list[str], np.ndarray, bool]]:
    """Each search to make: its columns, its new rows, and whether those are all the columns."""
    all_rows = np.ones(new.height, bool)
    yield known.columns, all_rows, True
    # A copy may have been given new ids, or other words for its categories.
    shared = [name for name in known.columns if _overlap(known[name], new[name])]
    if len(shared) < known.width:
        yield shared, all_rows, False
    gappy = [name for name in shared if _null_share(new[name]) > 2 * _null_share(known[name])]
    if not gappy:
        return
    gaps = new.select(pl.col(gappy).is_null()).to_numpy()
    patterns, pattern, sizes = np.unique(gaps, axis=0, return_inverse=True, return_counts=True)
    commonest = [at for at in np.argsort(-sizes, kind="stable") if patterns[at].any()]
    for at in commonest[: np.clip(_MOST_SEARCHED_ROWS // known.height, 1, 100)]:
        empty = np.array(gappy)[patterns[at]]
        yield [name for name in shared if name not in empty], pattern.ravel() == at, False


def _overlap(known: pl.Series, new: pl.Series) -> bool:
    if known.dtype == pl.String:
        return known.is_in(new.drop_nulls().unique().implode()).any()
    return new.is_between(known.min(), known.max()).any()


def _null_share(column: pl.Series) -> float:
    return column.null_count() / len(column)


def _search(
    known: pl.DataFrame, unit: np.ndarray, new: pl.DataFrame, all_columns: bool
) -> np.ndarray:
    """As `copied_units`, in one set of columns. Equal rows are searched once, as one cell."""
    from scipy.spatial import KDTree

    both = pl.concat([known, new])
    _, first, cell = np.unique(both.hash_rows().to_numpy(), return_index=True, return_inverse=True)
    known_cell, new_cell = cell[: known.height], cell[known.height :]
    counts, new_counts = (
        np.bincount(side, minlength=len(first)) for side in (known_cell, new_cell)
    )
    known_cells, new_cells = np.flatnonzero(counts), np.flatnonzero(new_counts)
    points = _projected(both[first])
    tree = KDTree(points[known_cells], leafsize=32, balanced_tree=False, compact_nodes=False)
    # An exact search in many dimensions reads most of the tree. A copy lies in the first leaves.
    eps = 0 if len(known_cells) < 2_000 else 5

    probes = np.sort(known_cell)[:: max(known.height // _PROBES, 1)]
    spacing = tree.query(points[probes], 1 + _NEIGHBOURS, eps)[0][:, 1]
    typical = np.median(spacing) if len(known_cells) > 1 else 0
    if not _repeats_are_copies(known, len(known_cells)):
        spacing[counts[probes] > 1] = 0
    distance, nearest = tree.query(points[new_cells], _NEIGHBOURS, eps)
    place = np.searchsorted(new_cells, new_cell)
    radius = _radius(spacing, distance[place, 0], typical, all_columns)
    if all_columns and radius < 0 and _agree_too_well(counts, new_counts):
        radius = 0

    # A neighbour that is twice as far as the nearest is not the row that was copied.
    copied = distance <= np.minimum(radius, 2 * distance[:, :1])
    source = known_cells[np.where(copied, nearest, nearest[:, :1])]
    lowest, highest = np.full(len(first), unit.max()), np.zeros(len(first), unit.dtype)
    np.minimum.at(lowest, known_cell, unit)
    np.maximum.at(highest, known_cell, unit)
    units = np.column_stack([lowest[source].min(axis=1), highest[source].max(axis=1)])
    return np.where(copied[:, :1], units, -1)[place]


def _projected(rows: pl.DataFrame) -> np.ndarray:
    """A random projection, in which another category is about as far as one standard deviation."""
    random = np.random.default_rng(SEED)
    numbers = [column for column in rows if column.dtype != pl.String]
    scaled = [((each - each.mean()) / (each.std() or 1)).fill_null(0) for each in numbers]
    scaled += [each.is_null() for each in numbers if each.has_nulls()]
    matrix = np.array([each.to_numpy() for each in scaled], float).reshape(-1, rows.height)
    points = matrix.T @ random.normal(size=(len(scaled), _DIMENSIONS))
    for column in rows.select(pl.col(pl.String)):
        codes = column.rank("dense").fill_null(0).to_numpy()
        points += random.normal(size=(codes.max() + 1, _DIMENSIONS))[codes]
    return points


def _repeats_are_copies(known: pl.DataFrame, cells: int) -> bool:
    """Whether equal known rows are duplicates, as they must be if two columns are nearly unique."""
    if not known.height / 5 <= cells < known.height:
        return False
    return sum(column.n_unique() > cells / 2 for column in known) >= 2


def _radius(spacing: np.ndarray, distance: np.ndarray, typical: float, all_columns: bool) -> float:
    """The distance up to which a new row is a copy, or -1 where even an equal row need not be.

    A distance qualifies if known rows are hardly ever that near each other, or if new rows are that
    near far more often than known rows are. `spacing` and `distance` hold each known and each new
    row's distance to the nearest known row.
    """
    radius, inner, crowded = -1.0, -1.0, False
    for share in _RADII:
        outer = share * typical
        rare = share <= 0.5 and np.mean(spacing <= outer) <= _RARE
        # Beyond half the typical distance, an excess of matches counts only if it began further in.
        crowded = bool(
            (crowded if share > 0.5 else all_columns)
            and np.mean(spacing > outer) >= 0.1
            and _match_too_often(
                spacing[spacing > inner] <= outer, distance[distance > inner] <= outer
            )
        )
        if rare or crowded:
            radius = outer
        inner = outer
    return radius


def _match_too_often(known_matches: np.ndarray, new_matches: np.ndarray) -> bool:
    """Whether new rows' odds of a match are significantly, and 1.5 times, above known rows'."""
    from scipy.stats import hypergeom

    known, new = len(known_matches), len(new_matches)
    expected, found = int(known_matches.sum()), int(new_matches.sum())
    if found * (known - expected) <= 1.5 * expected * (new - found):
        return False
    # Known rows match in pairs, which doubles their variance: hence the square.
    return hypergeom.sf(found - 1, known + new, expected + found, new) < _SIGNIFICANCE**2


def _agree_too_well(counts: np.ndarray, new_counts: np.ndarray) -> bool:
    """Whether the counts are too alike for independent samples, by chi-squared's lower tail."""
    from scipy.special import gammainc

    sizes = counts + new_counts
    share = new_counts.sum() / sizes.sum()
    variance = sizes * share * (1 - share)
    full = variance >= 0.5
    if (freedom := full.sum() - 1) < 2:
        return False
    statistic = ((new_counts - sizes * share) ** 2 / variance)[full].sum()
    spread = (2 + (1 - 6 * share * (1 - share)) / variance[full]).mean()
    return gammainc(freedom / spread, statistic / spread) < _SIGNIFICANCE
