"""The baseline: the same answer for every row."""

import numpy as np

from kagglekit import Candidate, Context, Model, Plan, Rows, Shape, Table


class Prior(Model):
    """The class shares, the mean, or under absolute error the median or the quantile."""

    extrapolates = True

    def fit(self, rows: Rows, context: Context) -> None:
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        if context.task.classes:
            self.answer = np.bincount(rows.target, weight, context.task.classes) / weight.sum()
        elif context.task.objective == "absolute":
            order = np.argsort(rows.target)
            below = weight.sum() * (context.task.quantile or 0.5)
            self.answer = rows.target[order[np.searchsorted(np.cumsum(weight[order]), below)]]
        else:
            self.answer = np.average(rows.target, weights=weight)

    def predict(self, table: Table) -> np.ndarray:
        return np.broadcast_to(self.answer, (len(table), *np.shape(self.answer)))

    def plan(self, shape: Shape) -> Plan:
        return Plan(seconds=0)

    def candidates(self, shape: Shape) -> list[Candidate]:
        return []
