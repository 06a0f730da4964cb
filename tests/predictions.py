"""Layouts, targets and predictions of a chosen quality, for every form of submission."""

import numpy as np
import polars as pl

from kagglekit.data.layout import Layout, Target
from kagglekit.metrics.catalog import find_metric
from kagglekit.scoring.rules import fit_rule
from kagglekit.validation.folds import Folds

# Every metric with a number of classes that it takes; 0 for values.
CASES = [
    ("logloss", 4),
    ("logloss", 2),
    ("auc", 2),
    ("auc", 3),
    ("accuracy", 3),
    ("f1", 2),
    ("f1-macro", 3),
    ("balanced-accuracy", 3),
    ("mcc", 2),
    ("qwk", 5),
    ("map@3", 5),
    ("balanced-logloss", 2),
    ("balanced-logloss", 3),
    ("brier", 2),
    ("brier", 3),
    ("average-precision", 2),
    ("gini", 2),
    ("f1-micro", 3),
    *[(name, 0) for name in ("mse", "rmspe", "gini", "pearson", "spearman", "pinball@0.8")],
    *[(name, 0) for name in ("rmse", "rmsle", "mae", "medae", "mape", "smape", "r2")],
]


def layout_for(metric, classes=0, targets=1):
    labels = tuple(f"c{k}" for k in range(classes)) if isinstance(classes, int) else tuple(classes)
    form = find_metric(metric).forms[0]
    if not labels:
        form = "value"
    elif form.startswith("probabilit"):
        form = "probability" if len(labels) == 2 else "probabilities"
    names = ["y"] if targets == 1 else [f"y{at}" for at in range(targets)]
    made = tuple(
        Target(name, form, labels if form == "probabilities" else (name,), labels) for name in names
    )
    return Layout(
        ("id", *(name for each in made for name in each.columns)), "id", made, find_metric(metric)
    )


def softmax(logits):
    shares = np.exp(logits - logits.max(axis=1, keepdims=True))
    return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)


def simulate(layout, rows, noises=(0.0,), seed=0, rarity=0.5):
    """The truth, and a member for each noise. Without noise, a member is calibrated."""
    random = np.random.default_rng(seed)
    truth, members = [], [[] for _ in noises]
    for target in layout.targets:
        classes = len(target.classes)
        signal = random.normal(size=rows if target.is_numeric else (rows, classes))
        guesses = [signal + noise * random.normal(size=signal.shape) for noise in noises]
        if target.form == "value":
            truth.append(np.exp(3 + 0.3 * signal + 0.2 * random.normal(size=rows)))
            guesses = [np.exp(3 + 0.3 * guess) for guess in guesses]
        elif target.form == "ordinal":
            middle = (classes - 1) / 2
            drawn = middle + 0.5 * signal + 0.7 * random.normal(size=rows)
            truth.append(np.clip(drawn.round(), 0, classes - 1).astype(np.int32))
            guesses = [middle + 0.5 * guess for guess in guesses]
        else:
            prior = -rarity * np.arange(classes)
            drawn = signal + prior + random.gumbel(size=signal.shape)
            truth.append(drawn.argmax(axis=1).astype(np.int32))
            guesses = [softmax(guess + prior) for guess in guesses]
        for member, guess in zip(members, guesses, strict=True):
            member.append(guess)
    return tuple(truth), [tuple(member) for member in members]


def plain_folds(rows, count=5, group=1):
    unit = np.arange(rows, dtype=np.int32) // group
    return Folds((unit % count).astype(np.int16), unit, f"{count} folds")


def time_folds(rows, count=4, gap=0):
    """Ten rows a day. The first stretch only trains."""
    fold = np.arange(rows) * (count + 1) // rows - 1
    return Folds(fold.astype(np.int16), np.arange(rows, dtype=np.int32) // 10, "days", True, gap)


def fit_rules(layout, predictions, truth):
    each = zip(layout.targets, predictions, truth, strict=True)
    return [fit_rule(target, layout.metric, *rows) for target, *rows in each]


def own_metric(folder, body, form="value", takes="y_true, y_pred", higher_is_better=False):
    source = f"import numpy as np\ndef own({takes}):\n    return {body}\n"
    source += f"own.form, own.higher_is_better, own.k = {form!r}, {higher_is_better}, 2\n"
    (folder / "metric.py").write_text(source, encoding="utf-8")
    return f"{folder / 'metric.py'}:own"


def sample_for(layout, ids):
    filler = {
        name: target.classes[0] if target.form in ("label", "ordinal", "top-k") else "0.125"
        for target in layout.targets
        for name in target.columns
    }
    return pl.DataFrame({layout.id: pl.Series(ids, dtype=pl.String)}).with_columns(
        pl.lit(value).alias(name) for name, value in filler.items()
    )


def with_other_labels(truth, rows):
    """The same truth, with the given rows' targets moved around among themselves and bunched."""
    changed = tuple(each.copy() for each in truth)
    for each in changed:
        each[rows] = np.sort(each[rows])
        each[rows[: len(rows) // 2]] = each.max()
    return changed
