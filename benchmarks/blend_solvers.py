"""The CPU time that a blend's weights take under our Newton solver and under SciPy's minimisers."""

import time
from functools import partial
from unittest.mock import patch

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import softmax

from kagglekit.blending import newton, pooling, regression
from kagglekit.blending.blend import blend
from kagglekit.data.layout import Layout, Target
from kagglekit.metrics.catalog import find_metric
from kagglekit.scoring.evaluation import evaluate
from kagglekit.validation.folds import Folds

# The metric, the classes, the rows and the members.
CASES = [
    ("logloss", 2, 900, 6),
    ("auc", 2, 165_000, 8),
    ("mae", 0, 165_000, 8),
    ("logloss", 39, 700_000, 4),
]
# Loose enough to stop about where ours does.
OPTIONS = {
    "L-BFGS-B": {"ftol": 1e-7, "maxcor": 30},
    "SLSQP": {"ftol": 0.02},
    "trust-constr": {"gtol": 1, "xtol": 1e-3, "maxiter": 60},
}


def with_scipy(method, loss, start, ridge, lowest, deadline):
    """`trust-constr` gets our curvature, and the others are scaled by its diagonal."""
    exact = method == "trust-constr"
    scale = 1 if exact else np.sqrt(loss(start)[2]().diagonal() + ridge)

    def scaled(at):
        value, gradient, _ = loss(point := at / scale)
        pull = ridge * (point - start)
        return value + pull @ (point - start) / 2, (gradient + pull) / scale

    hessian = (lambda point: loss(point)[2]() + np.diag(ridge)) if exact else None
    bounds, options = Bounds(lowest * scale, np.inf), OPTIONS[method]
    found = minimize(
        scaled, start * scale, (), method, True, hessian, bounds=bounds, options=options
    )
    return np.maximum(found.x / scale, lowest)


def simulated(classes, rows, count):
    """The truth, and members whose errors are partly shared."""
    random = np.random.default_rng(0)
    normal = partial(random.standard_normal, (rows, classes) if classes else rows, np.float32)
    signal, shared, prior = normal(), normal(), -0.12 * np.arange(classes, dtype=np.float32)
    guesses = (
        (0.9 + 0.04 * at) * (signal + (0.3 + 0.03 * at) * shared + (0.1 + 0.05 * at) * normal())
        for at in range(count)
    )
    if not classes:
        return signal + random.normal(size=rows), [(each.astype(float),) for each in guesses]
    truth = (signal + prior + random.gumbel(size=signal.shape)).argmax(axis=1)
    return truth, [(softmax(each + prior, axis=1),) for each in guesses]


def compare(metric, classes, rows, count):
    form = {0: "value", 2: "probability"}.get(classes, "probabilities")
    target = Target("y", form, ("y",), tuple(map(str, range(classes))))
    layout = Layout(("id", "y"), "id", (target,), find_metric(metric))
    folds = Folds((np.arange(rows) % 5).astype(np.int16), np.arange(rows), "5 folds")
    truth, members = simulated(classes, rows, count)
    solvers = {"ours": newton.descend} | {name: partial(with_scipy, name) for name in OPTIONS}
    for name, solver in solvers.items():
        with patch.object(pooling, "descend", solver), patch.object(regression, "descend", solver):
            times = []
            for _ in range(3):
                started = time.process_time()
                oof = blend("hill-climb", layout, [truth], members, folds, 5).oof
                times.append(time.process_time() - started)
        score = evaluate(layout, [truth], oof, folds, 5).score
        print(f"{rows:,} x {classes or 1}, {metric} | {name} | {min(times):.3f} s | {score:.5f}")


if __name__ == "__main__":
    for case in CASES:
        compare(*case)
