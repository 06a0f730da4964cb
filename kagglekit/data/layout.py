"""What a submission holds: its columns, and the target and classes behind each."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from kagglekit.metrics.metric import Form, Metric


@dataclass(frozen=True)
class Target:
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
    header: tuple[str, ...]
    """The sample's columns, in its order and spelling."""
    id: str
    """The sample's id column."""
    targets: tuple[Target, ...]
    metric: Metric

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
        return cls(tuple(saved["header"]), saved["id"], targets, metric)
