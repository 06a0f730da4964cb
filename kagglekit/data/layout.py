"""What a submission holds: its columns, and the target and classes behind each."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from kagglekit.io.headers import matched
from kagglekit.io.tables import as_text
from kagglekit.metrics.metric import Form, Metric

KEY_MARK = "|"
_PLAIN, _ESCAPED = ["%", KEY_MARK], ["%25", "%7C"]


@dataclass(frozen=True)
class Target:
    """One thing to predict."""

    name: str
    """Its column in the training file."""
    form: Form
    columns: tuple[str, ...]
    """Its columns in the sample; for `probabilities`, in the order of `classes`."""
    classes: tuple[str, ...] = ()
    """Labels as the training file spells them. Of two, the positive one is second."""

    @property
    def is_numeric(self) -> bool:
        """Whether models predict one number for it, and not a probability for each class."""
        return self.form in ("value", "ordinal")


@dataclass(frozen=True)
class Layout:
    """The shape of a submission, and the metric that scores it."""

    header: tuple[str, ...]
    """The sample's columns, in its order and spelling."""
    id: str
    """The sample's id column, or the name under which its `keys` are joined."""
    targets: tuple[Target, ...]
    metric: Metric
    keys: tuple[str, ...] = ()
    """The columns that name a row together, where the sample has several."""

    @property
    def id_names(self) -> tuple[str, ...]:
        return self.keys or (self.id,)

    def id_columns(self, ids: pl.Series) -> pl.DataFrame:
        """Ids as the host writes them. A row's number stays in one column."""
        if not self.keys or not ids.str.contains(KEY_MARK, literal=True).all():
            return ids.to_frame(self.id)
        parts = ids.str.splitn(KEY_MARK, len(self.keys)).struct.rename_fields(self.keys)
        return parts.struct.unnest().select(pl.all().str.replace_many(_ESCAPED, _PLAIN))

    def with_id(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table with the column `id` in place of the keys, if it has them all."""
        own = matched(self.keys, table.columns)
        if not self.keys or len(own) < len(self.keys):
            return table
        names = [own[key] for key in self.keys]
        return pl.DataFrame([joined_keys(table[names]).alias(self.id), *table.drop(names)])

    def to_json(self) -> dict[str, Any]:
        """The metric is stored as its name."""
        return {
            **vars(self),
            "targets": list(map(asdict, self.targets)),
            "metric": self.metric.name,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any], metric: Metric) -> Self:
        targets = tuple(
            Target(each["name"], each["form"], tuple(each["columns"]), tuple(each["classes"]))
            for each in saved["targets"]
        )
        return cls(
            tuple(saved["header"]), saved["id"], targets, metric, tuple(saved.get("keys", ()))
        )


def joined_keys(keys: pl.DataFrame) -> pl.Series:
    """One text for each row, which `Layout.id_columns` takes apart again."""
    if keys.width == 1:
        return as_text(keys.to_series())
    parts = pl.DataFrame([as_text(key).str.replace_many(_PLAIN, _ESCAPED) for key in keys])
    joined = parts.select(pl.concat_str(pl.all().fill_null(""), separator=KEY_MARK))
    return joined.to_series().alias(KEY_MARK.join(keys.columns))


def known(truth: np.ndarray) -> np.ndarray:
    """The rows that have a target's label. Only one of several targets can have gaps."""
    return ~np.isnan(truth) if truth.dtype.kind == "f" else truth >= 0
