"""A layout from a submission and its answers alone, for scoring with no competition data."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import polars as pl

from kagglekit.data.layout import Layout, Target
from kagglekit.data.targets import describe_target, match_targets
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import is_unnamed, matched
from kagglekit.io.tables import read_table
from kagglekit.metrics.catalog import Metric, find_metric
from kagglekit.submission.grading import USAGE, flags

if TYPE_CHECKING:
    from kagglekit.io.tables import Source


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
    shared = [name for name in header if name in known.columns and known[name].is_unique().all()]
    if not shared or len(header) < 2:
        raise DataError(
            f"The submission ({listed(header)}) and the answers ({listed(known.columns)}) need an "
            "id column of one name, with no id twice, and a column of predictions."
        )
    asked = tuple(name for name in header if name != shared[0])
    spare = matched(known.columns, [shared[0], USAGE])
    candidates = [name for name in known.columns if name not in spare and not is_unnamed(name)]
    if scorer.name == "logloss" and len(asked) > 1 and set(asked) <= set(candidates):
        for classes in (asked, tuple(candidates)):
            if (pl.DataFrame([flags(known[name]) for name in classes]).sum_horizontal() == 1).all():
                by_class = Target(classes[0], "probabilities", classes, classes)
                return Layout((shared[0], *classes), shared[0], (by_class,), scorer)
    targets = tuple(
        describe_target(match, known[match.name], table[match.columns[0]], scorer, positive, None)
        for match in match_targets(known, candidates, asked, target, None)
    )
    return Layout(header, shared[0], targets, scorer)
