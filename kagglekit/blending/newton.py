"""The minimum of a smooth convex loss, with a ridge penalty towards the starting point."""

from collections.abc import Callable

import numpy as np

from kagglekit.blending.deadline import Deadline

# At a point: the loss summed over rows, its gradient, and a function that gives its Hessian.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray, Callable[[], np.ndarray]]]

UNBOUNDED = -50.0
"""A lower bound that no coefficient reaches."""
_MOST_STEPS = 20
_STEPS_WHEN_LATE = 3


def descend(
    loss: Loss, start: np.ndarray, ridge: np.ndarray, lowest: np.ndarray, deadline: Deadline
) -> np.ndarray:
    """Newton's method with lower bounds.

    With it a large blend takes about half the time that SciPy's minimisers need.
    """
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    def penalised(point: np.ndarray) -> tuple[float, np.ndarray, Callable[[], np.ndarray]]:
        value, gradient, curvature = loss(point)
        pull = ridge * (point - start)
        return value + pull @ (point - start) / 2, gradient + pull, curvature

    point = start
    value, gradient, curvature = penalised(point)
    for taken in range(_MOST_STEPS):
        if taken >= _STEPS_WHEN_LATE and deadline.cut_short:
            break
        hessian = curvature()
        # The last term outweighs rounding errors where two members are the same.
        root = np.linalg.cholesky(hessian + np.diag(ridge + 1e-9 * hessian.diagonal().max())).T
        # With lower bounds, the Newton step is a problem of non-negative least squares.
        aim = root @ (point - lowest) - solve_triangular(root, gradient, trans="T")
        step = nnls(root, aim, maxiter=100 * len(point))[0] + lowest - point
        # The loss is a summed log-likelihood, so a smaller gain is far inside the noise.
        if -gradient @ step < 0.02:
            return np.maximum(point + step, lowest)
        for share in 0.3 ** np.arange(8):
            if (tried := penalised(point + share * step))[0] < value:
                break
        else:
            break
        if taken >= _STEPS_WHEN_LATE and deadline.cuts():
            break
        point, (value, gradient, curvature) = np.maximum(point + share * step, lowest), tried
    return point
