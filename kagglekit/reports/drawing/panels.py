"""The pictures of a page. Names are laid out by the browser, so any script and length fits."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

# Told apart under the common kinds of colour blindness. The grey at the end is for "the rest".
COLOURS = ("#2f6fb7", "#e8833a", "#2a9d78", "#c8508f", "#7a5cc7", "#d9b52b", "#63b8e3", "#a3acb9")


@dataclass(frozen=True)
class Panel:
    """One figure of a page. `page.html` has a macro for each subclass, under its name."""

    title: str
    _: KW_ONLY
    note: str = ""
    legend: Sequence[str] = ()
    """What each of `COLOURS` stands for."""
    wide: bool = False


@dataclass(frozen=True)
class Bars(Panel):
    """A row for each label, with a bar for each series, side by side or stacked."""

    labels: Sequence[str]
    values: np.ndarray
    """Labels by series, or one value for each label."""
    texts: Sequence[str]
    stacked: bool = False

    @property
    def spans(self) -> list[list[tuple[float, float]]]:
        """Each bar's start and length, in percent of the room."""
        values = np.nan_to_num(np.asarray(self.values, float)).reshape(len(self.labels), -1)
        if self.stacked:
            return [[(0, 100 * share) for share in row] for row in values]
        low = values.min(initial=0)
        scale = 100 / ((values.max(initial=0) - low) or 1)
        return [[((min(v, 0) - low) * scale, abs(v) * scale) for v in row] for row in values]


@dataclass(frozen=True)
class Dots(Panel):
    """A row for each label, with a dot for each series, on a scale that need not start at 0."""

    labels: Sequence[str]
    values: np.ndarray
    """Labels by series."""
    texts: Sequence[str]
    ends: Sequence[str]
    """The lowest and the highest value, in words."""

    @property
    def places(self) -> list[list[float]]:
        """In percent of the room."""
        if not (span := np.ptp(self.values)):
            return np.full(self.values.shape, 50).tolist()
        return (100 * (self.values - self.values.min()) / span).tolist()


@dataclass(frozen=True)
class Heatmap(Panel):
    """A grid of shaded cells, such as a confusion matrix."""

    rows: Sequence[str]
    columns: Sequence[str]
    shades: np.ndarray
    """From 0 to 1."""
    texts: Sequence[Sequence[str]]

    @property
    def crowded(self) -> bool:
        """Whether the column names must stand upright to fit."""
        return len(self.columns) * max(map(len, self.columns)) > (100 if self.wide else 36)


@dataclass(frozen=True)
class Listing(Panel):
    """A table of text."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Verbatim(Panel):
    """Text as a terminal shows it."""

    text: str


@dataclass(frozen=True)
class Histograms(Panel):
    """Small histograms, one over the other, light enough to draw for every column."""

    shares: np.ndarray
    """Series by bins."""
    ends: Sequence[str]

    @property
    def paths(self) -> list[str]:
        heights = 100 - 96 * self.shares / (self.shares.max() or 1)
        return [f"M0 100{''.join(f'V{top:.0f}h1' for top in row)}V100" for row in heights]


@dataclass(frozen=True)
class Picture(Panel):
    """A rendered plot."""

    url: str
    across: Sequence[str] = ()
    down: Sequence[str] = ()
    """With `across`, the names of the axes: one for each panel."""


@dataclass(frozen=True)
class Gallery(Panel):
    """Small multiples."""

    panels: Sequence[Panel]
