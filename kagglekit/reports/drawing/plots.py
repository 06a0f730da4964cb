"""Plots as data URLs. They hold numbers only: the page sets every name around them."""

import base64
import io
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.ticker import MaxNLocator

from kagglekit.reports.drawing.panels import COLOURS

Line = tuple[np.ndarray, np.ndarray, int]
"""Its x, its y, and its place in `COLOURS`."""

_POINTS_IN_LINE = 400
_INK, _SOFT, _GRID = "#1c2533", "#5b6676", "#e9ecf1"
# Over matplotlib's defaults, so that a notebook's own style changes nothing.
_styled = matplotlib.style.context(
    [
        "default",
        {
            "svg.fonttype": "none",
            "svg.hashsalt": "kagglekit",
            "date.converter": "concise",
            "font.size": 9.5,
            "axes.axisbelow": True,
            "axes.edgecolor": "#c5ccd6",
            "axes.formatter.limits": (-4, 7),
            "axes.formatter.useoffset": False,
            "axes.grid": True,
            "axes.spines.right": False,
            "axes.spines.top": False,
            "grid.color": _GRID,
            "xtick.color": _SOFT,
            "xtick.major.size": 0,
            "ytick.color": _SOFT,
            "ytick.major.size": 0,
        },
    ]
)


@_styled
def curves(lines: Iterable[Line]) -> str:
    """Values by a whole number, such as losses by round."""
    figure, axes = _single()
    for x, y, colour in lines:
        axes.plot(*_thinned(x, y), "-" if len(x) > 1 else "o", color=COLOURS[colour], alpha=0.8)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return _svg_url(figure)


@_styled
def in_time(lines: Iterable[Line], shaded: tuple[Any, Any] | None = None) -> str:
    figure = Figure((8.4, 2.8), layout="constrained")
    axes = figure.subplots()
    for x, y, colour in lines:
        axes.plot(x, y, "-" if len(x) > 1 else "o", color=COLOURS[colour], linewidth=1)
    if shaded:
        axes.axvspan(*shaded, color=COLOURS[-1], alpha=0.3)
    return _svg_url(figure)


@_styled
def roc(lines: Sequence[Line], mark: tuple[float, float] | None) -> str:
    figure, axes = _single()
    _diagonal(axes, 0, 1)
    for x, y, colour in reversed(lines):
        axes.plot(*_thinned(x, y), color=COLOURS[colour], linewidth=1.2 if colour else 2)
    if mark:
        axes.plot(*mark, "o", color=_INK, markerfacecolor="white", markeredgewidth=1.6)
    return _svg_url(figure)


@_styled
def against_diagonal(x: np.ndarray, y: np.ndarray, margin: np.ndarray | None = None) -> str:
    """A few points that would ideally lie on x = y."""
    figure, axes = _single()
    _diagonal(axes, min(x.min(), y.min()), max(x.max(), y.max()))
    axes.errorbar(x, y, margin, fmt="o", color=COLOURS[0], markersize=5, elinewidth=1)
    return _svg_url(figure)


@_styled
def residuals(x: np.ndarray, y: np.ndarray, trend: tuple[np.ndarray, np.ndarray]) -> str:
    figure, axes = _single()
    axes.axhline(0, color=_SOFT, linewidth=1, linestyle="--")
    _dots(axes, x, y, np.zeros(len(x), int))
    axes.plot(*trend, color=COLOURS[1], linewidth=2)
    return _svg_url(figure)


@_styled
def histogram(values: np.ndarray) -> str:
    figure, axes = _single()
    axes.hist(values, bins=int(np.clip(len(values) ** 0.5, 10, 50)), color=COLOURS[0], rwidth=0.9)
    return _svg_url(figure)


@_styled
def pairs(columns: Sequence[np.ndarray], colours: np.ndarray) -> str:
    """Each column against each other; on the diagonal, its distribution for each colour."""
    size = len(columns)
    figure = Figure((8, 7 if size > 2 else 5), layout="constrained")
    grid = figure.subplots(size, size, sharex="col", sharey="row")
    for row, column in product(range(size), repeat=2):
        axes, x = grid[row, column], columns[column]
        axes.locator_params(nbins=3)
        if row != column:
            _dots(axes, x, columns[row], colours)
            continue
        known = np.isfinite(x)
        edges = np.histogram_bin_edges(x[known], 20)
        counts = [np.histogram(x[known & (colours == k)], edges)[0] for k in np.unique(colours)]
        for colour, count in zip(np.unique(colours), counts, strict=True):
            # In the panel's own height, since the row's scale belongs to the scatter plots.
            heights, place = 0.92 * count / (np.max(counts) or 1), axes.get_xaxis_transform()
            axes.fill_between(
                edges,
                np.append(heights, heights[-1]),
                step="post",
                transform=place,
                facecolor=to_rgba(COLOURS[colour], 1 / (1 + len(counts))),
                edgecolor=COLOURS[colour],
            )
        axes.grid(False)
    return _svg_url(figure)


def density(counts: np.ndarray) -> str:
    """A pixel for each cell, from the bottom row up."""
    shades, file = np.log1p(counts), io.BytesIO()
    top = np.quantile(shades[counts > 0], 0.995) if counts.any() else 1
    imsave(
        file,
        shades,
        vmin=0,
        vmax=top,
        cmap="magma",
        origin="lower",
        format="png",
        metadata={"Software": "kagglekit"},
    )
    return _data_url("image/png", file)


def _single() -> tuple[Figure, Axes]:
    figure = Figure((4.2, 3.1), layout="constrained")
    axes = figure.subplots()
    axes.locator_params(nbins=5)
    return figure, axes


def _diagonal(axes: Axes, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], color=_SOFT, linewidth=1, linestyle="--")


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, colours: np.ndarray) -> None:
    size, alpha = (16, 0.75) if len(x) < 500 else (7, 0.45)
    tints = np.array(COLOURS)[colours].tolist()
    axes.scatter(x, y, size, tints, alpha=alpha, linewidths=0, rasterized=True)


def _thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kept = np.linspace(0, len(x) - 1, min(len(x), _POINTS_IN_LINE)).round().astype(int)
    return x[kept], y[kept]


def _svg_url(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return _data_url("image/svg+xml", file)


def _data_url(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode('ascii')}"
