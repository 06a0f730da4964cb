"""A layout from a submission and its answers alone, for scoring with no competition data."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import polars as pl

from kagglekit.data.labels import flags
from kagglekit.data.layout import KEY_MARK, Layout, Target
from kagglekit.data.summaries import is_id_name
from kagglekit.data.targets import describe_target, match_targets
from kagglekit.errors import DataError, listed
from kagglekit.io.discovery import USAGE
from kagglekit.io.headers import is_unnamed, matched
from kagglekit.io.tables import read_table
from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.metric import Metric

if TYPE_CHECKING:
    from kagglekit.io.tables import Source

_MOST_KEYS = 5


def layout_from_files(
    submission: "Source",
    answers: "Source",
    metric: str,
    target: tuple[str, ...] = (),
    positive: str | None = None,
    find_metric: Callable[[str], Metric] = find_metric,
) -> Layout:
    """The submission stands in for the sample, and the answers for the training file."""
    scorer, known = find_metric(metric), read_table(answers)
    table = read_table(submission, known.columns)
    header = tuple(name for name in table.columns if not is_unnamed(name))
    keys = _keys([name for name in header if name in known.columns], len(header), known)
    if not keys or len(header) < 2:
        raise DataError(
            f"The submission ({listed(header)}) and the answers ({listed(known.columns)}) need an "
            "id column of one name, with no id twice, and a column of predictions."
        )
    asked = tuple(name for name in header if name not in keys)
    spare = matched(known.columns, [*keys, USAGE])
    id_name, several = KEY_MARK.join(keys), keys if len(keys) > 1 else ()
    candidates = [name for name in known.columns if name not in spare and not is_unnamed(name)]
    if scorer.name == "logloss" and len(asked) > 1 and set(asked) <= set(candidates):
        for classes in (asked, tuple(candidates)):
            if (pl.DataFrame([flags(known[name]) for name in classes]).sum_horizontal() == 1).all():
                by_class = Target(classes[0], "probabilities", classes, classes)
                return Layout((*keys, *classes), id_name, (by_class,), scorer, several)
    targets = tuple(
        describe_target(match, known[match.name], table[match.columns[0]], scorer, positive, None)
        for match in match_targets(known, candidates, asked, target, None)
    )
    return Layout(header, id_name, targets, scorer, several)


def _keys(shared: list[str], width: int, answers: pl.DataFrame) -> tuple[str, ...]:
    """An id column, or else the fewest leading columns that tell the answers' rows apart."""
    alone = [(name,) for name in shared]
    leading = [tuple(shared[:count]) for count in range(1, min(width, _MOST_KEYS + 1))]
    ranked = [*(each for each in alone if is_id_name(each[0])), *leading, *alone]
    fitting = (each for each in ranked if each and answers[list(each)].is_unique().all())
    return next(fitting, ())
