"""The contract of a competition adapter: what the files alone don't say."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from kagglekit.contracts.charts import Chart
    from kagglekit.contracts.past import Past


@dataclass(frozen=True)
class Tables:
    """A competition's files as tables, before any column has a type or a role."""

    train: pl.DataFrame
    test: pl.DataFrame
    sample: pl.DataFrame
    others: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Side tables by file name. Those that relate to train and test are joined."""
    answers: pl.DataFrame | None = None
    """A practice competition's test labels. They never reach features or a model."""
    unused: tuple[str, ...] = ()
    """The names of files that were found and not read, to tell the user."""


class Adapter:
    """One competition. Whatever a subclass leaves unset is worked out from the files."""

    slug: str | None = None
    """Kaggle's name for it. None for a practice competition."""
    metric: str | None = None
    other_metrics: tuple[str, ...] = ()
    """Shown beside the metric."""
    id: str | None = None
    target: str | None = None
    positive: str | None = None
    """The label whose probability is asked for, where there are two."""

    series: tuple[str, ...] | None = None
    """In a forecast, the columns that tell its series apart."""

    test_size: float | None = None
    """Set for a practice competition: the share of `labelled` that becomes the test set."""
    split_seed: int = 42

    automatic_features: bool = True
    """Whether the automatic features are added to those of `features`."""
    target_encoded: tuple[str, ...] = ()
    """Category columns of `features` to encode by the target, out of fold."""

    joins: Mapping[str, Any] = {}
    """Joins that are stated or forbidden, as in the competition file."""

    demo_rows: int = 5_000

    def labelled(self, table: pl.DataFrame | None) -> pl.DataFrame | None:
        """A practice competition's rows, from the user's file (as text) if they gave one."""
        return table

    def groups(self, rows: pl.DataFrame) -> pl.Series | None:
        """For each training row, the unit that the host kept whole, such as its week."""
        return None

    def features(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Features for train and test together, row for row. `rows` never holds the target.

        Numeric columns become numbers; text and categorical ones become categories. Add a
        parameter `ids`, `is_train` or `side_tables` to be given that too.
        """
        return rows

    def past_features(self, rows: pl.DataFrame, past: Past) -> Any:
        """In a forecast, more number columns from the target's `past`, row for row."""
        return {}

    def plots(self, rows: pl.DataFrame) -> Sequence[Chart]:
        """Charts of the target for `explore`, from the training rows' typed columns."""
        return []

    def demo(self, rows: int) -> Tables | pl.DataFrame | None:
        """Seeded, generated data shaped like the real files, or like `labelled`'s table."""
        return None
