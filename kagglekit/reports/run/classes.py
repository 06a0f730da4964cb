"""Where a classifier goes wrong: confusion, calibration and ROC."""

from collections.abc import Mapping

import numpy as np

from kagglekit.reports.drawing import plots
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.drawing.panels import Bars, Heatmap, Listing, Picture
from kagglekit.reports.levels import Levels, levels_of, shares_of
from kagglekit.reports.run.outcome import TargetOutcome
from kagglekit.wording import counted, number, percent

_CLASSES, _COUNTED = 20, 10
_MISCALIBRATED = 0.03


def add_confusion(section: Section, outcome: TargetOutcome) -> None:
    actual, chosen = outcome.actual, outcome.chosen
    by_rule = outcome.target.form in ("label", "ordinal")
    note = "Answers as the file would give them." if by_rule else "By the likeliest class."
    section.panels.append(_confusion("Confusion matrix", actual, chosen, note))
    wrong = actual.codes != chosen.codes
    subject = "answer" if by_rule else "likeliest class"
    text = f"The {subject} is right in {percent(1 - wrong.mean())} of the rows."
    if wrong.any():
        pairs = actual.codes[wrong].astype(np.int64) * len(actual.names) + chosen.codes[wrong]
        distinct, counts = np.unique(pairs, return_counts=True)
        true, taken = divmod(distinct[counts.argmax()], len(actual.names))
        text += (
            f" The commonest mistake takes {outcome.name} = {actual.names[true]} for "
            f"{actual.names[taken]}, in {counted(counts.max(), 'row')}."
        )
    section.findings.append(Finding("note", "confusion", text))


def add_calibration(section: Section, outcome: TargetOutcome) -> None:
    if len(outcome.classes) == 2:
        said, came = outcome.predictions[:, 1], outcome.truth == 1
        subject = f"{outcome.name} = {outcome.classes[1]}"
    else:
        said, came = (
            outcome.predictions.max(axis=1),
            outcome.predictions.argmax(axis=1) == outcome.truth,
        )
        subject = "the likeliest class"
    levels = levels_of(said, int(np.clip(len(said) / 30, 3, 12)))
    x, y, counts = levels.means(said), levels.means(came), levels.counts
    noise = np.sqrt(np.clip(x * (1 - x), 0, None) / counts)
    note = (
        f"Rows grouped by the probability of {subject}. Bars: what chance allows, 19 times in 20."
    )
    url = plots.against_diagonal(x, y, 1.96 * noise)
    section.panels.append(Picture("Calibration", url, ["predicted"], ["observed"], note=note))
    if outcome.target.form not in ("probability", "probabilities"):
        return
    beyond = abs(x - y) - 3 * noise - 1 / counts
    if beyond[worst := beyond.argmax()] > _MISCALIBRATED:
        text = (
            f"The probabilities are off: where it gives {subject} {percent(x[worst])}, that comes "
            f"true in {percent(y[worst])} of the rows. Calibrating them should help."
        )
        section.findings.append(Finding("check", "calibration", text))
    else:
        text = (
            "The probabilities show no clear fault: predicted and observed shares differ by "
            f"{100 * np.average(abs(x - y), weights=counts):.1f} points on average."
        )
        section.findings.append(Finding("clear", "calibration", text))


def add_places(section: Section, outcome: TargetOutcome) -> None:
    """For answers that list several classes in order."""
    hits = outcome.answers == outcome.truth[:, None]
    shares = np.append(hits.mean(axis=0), 1 - hits.any(axis=1).mean())
    labels = [*(f"place {place + 1}" for place in range(hits.shape[1])), "not listed"]
    section.panels.append(
        Bars("Where the true class stands", labels, shares, [*map(percent, shares)])
    )
    text = (
        f"The true class comes first in {percent(shares[0])} of the rows, and is not listed in "
        f"{percent(shares[-1])}."
    )
    section.findings.append(Finding("note", "places", text))


def add_roc(
    section: Section, outcome: TargetOutcome, runs: Mapping[str, np.ndarray], with_threshold: bool
) -> None:
    """`runs` holds probabilities for the outcome's rows by each Run's label, its own first."""
    from sklearn.metrics import auc, roc_curve

    truth = outcome.truth
    if truth.min() == truth.max():
        return
    # Near 1 a float32 ties rows that the other class's small probability still tells apart.
    shares = [each[:, 1] / each.sum(axis=1, dtype=np.float64) for each in runs.values()]
    curves = [roc_curve(truth, each, drop_intermediate=False) for each in shares]
    areas = [number(auc(false, true)) for false, true, _ in curves]
    # The first point, at which no row counts as positive, has no threshold.
    false, true, thresholds = (each[1:] for each in curves[0])
    best = np.hypot(false, 1 - true).argmin()
    lines = [(x, y, colour) for colour, (x, y, _) in enumerate(curves)]
    section.panels.append(
        Picture(
            "ROC curves",
            plots.roc(lines, (false[best], true[best]) if with_threshold else None),
            ["false positive rate"],
            ["true positive rate"],
            note="The ring marks the threshold nearest the top-left corner."
            if with_threshold
            else "",
            legend=[f"{name}: AUC {area}" for name, area in zip(runs, areas, strict=True)],
        )
    )
    if with_threshold:
        _add_threshold(section, outcome, shares[0], thresholds[best], areas[0])


def _add_threshold(
    section: Section, outcome: TargetOutcome, shares: np.ndarray, cut: float, area: str
) -> None:
    said, truth, threshold = shares >= cut, outcome.truth, f"{cut:.4g}"
    rates = {
        "true positive rate": said[truth == 1].mean(),
        "false positive rate": said[truth == 0].mean(),
        "accuracy": (said == truth).mean(),
    }
    chosen = Levels(said.astype(int), outcome.classes)
    note = f"{outcome.classes[1]} wherever its probability is at least {threshold}."
    section.panels += [
        _confusion("At the threshold nearest the corner", outcome.actual, chosen, note),
        Listing(
            "Rates at that threshold",
            ["Measure", "Value"],
            [["threshold", threshold], *([name, f"{rate:.1%}"] for name, rate in rates.items())],
            note="Chosen and measured on the same rows, so slightly flattering.",
        ),
    ]
    text = (
        f"AUC for {outcome.name} = {outcome.classes[1]} is {area}. The threshold nearest "
        f"the ROC curve's top-left corner is {threshold}: "
        f"{', '.join(f'{name} {rate:.1%}' for name, rate in rates.items())}."
    )
    section.findings.append(Finding("note", "threshold", text))


def _confusion(title: str, actual: Levels, chosen: Levels, note: str) -> Heatmap:
    total = len(actual.names)
    actual, chosen = actual.commonest(_CLASSES), chosen.commonest(_CLASSES, by=actual)
    shares = shares_of(counts := actual.crossed(chosen))
    texts = [[f"{count:,}" for count in row] for row in counts]
    note += " Rows are the true class, columns the predicted one."
    if total > _COUNTED:
        texts = [
            [f"{100 * share:.0f}" if share >= 0.005 else "" for share in row] for row in shares
        ]
        note += " In percent of each true class."
    wide = total > 5 or max(map(len, actual.names)) > 14
    return Heatmap(title, actual.names, chosen.names, shares, texts, note=note, wide=wide)
