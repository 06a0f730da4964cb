"""Quick models, and models that go wrong in each way that a plugin can."""

import ctypes
import os
import sys
import time
from pathlib import Path

import numpy as np

from kagglekit import Model, Plan, Range


class Ridge(Model):
    """Least squares on the numbers. It notes each fit in the file that TOY_LOG names."""

    defaults = {"penalty": 1.0, "columns": 1000, "pause": 0.0, "fits": None, "noise": 0.0}

    def fit(self, rows, context):
        if log := os.environ.get("TOY_LOG"):
            with Path(log).open("a") as file:
                print(os.getpid(), os.getppid(), file=file)
        time.sleep(self.params["pause"])
        self.classes = context.task.classes
        numbers = np.nan_to_num(rows.table.numbers[:, : self.params["columns"]]).astype(float)
        self.centre, self.scale = numbers.mean(axis=0), numbers.std(axis=0) + 1e-9
        wanted = np.eye(self.classes)[rows.target] if self.classes else rows.target
        self.mean, inputs = wanted.mean(axis=0), self._inputs(rows.table)
        weighted = inputs.T * (1 if rows.weight is None else rows.weight)
        gram = weighted @ inputs + self.params["penalty"] * np.eye(inputs.shape[1])
        self.weights = np.linalg.solve(gram, weighted @ (wanted - self.mean))
        random = np.random.default_rng(context.seed)
        self.weights += random.normal(0, self.params["noise"], self.weights.shape)

    def predict(self, table):
        values = self.mean + self._inputs(table) @ self.weights
        if not self.classes:
            return values
        return np.exp(3 * values) / np.exp(3 * values).sum(axis=1, keepdims=True)

    def plan(self, shape):
        return Plan(0.01, self.params["fits"])

    def search_space(self, shape):
        return {"penalty": Range(0.1, 1e4, log=True), "columns": [1, 2, 1000]}

    def _inputs(self, table):
        numbers = np.nan_to_num(table.numbers[:, : self.params["columns"]])
        return (numbers - self.centre) / self.scale


class Noisy(Ridge):
    def fit(self, rows, context):
        print("from Python")
        os.write(1, b"from C\n")
        assert sys.stdin.read() == ""
        super().fit(rows, context)


class Raises(Ridge):
    def fit(self, rows, context):
        raise ZeroDivisionError("no luck")


class GivesNan(Ridge):
    def predict(self, table):
        return super().predict(table) * np.nan


class WrongShape(Ridge):
    def predict(self, table):
        return super().predict(table)[1:]


class NoProbabilities(Ridge):
    def predict(self, table):
        return super().predict(table) * 3


class Exits(Ridge):
    def fit(self, rows, context):
        os._exit(3)


class Crashes(Ridge):
    def fit(self, rows, context):
        ctypes.string_at(0)


class Certain(Ridge):
    def predict(self, table):
        return np.eye(self.classes)[super().predict(table).argmax(axis=1)]


class Calls(Ridge):
    """Calls what its parameter `call` holds."""

    defaults = Ridge.defaults | {"call": None}

    def fit(self, rows, context):
        self.params["call"]()
        super().fit(rows, context)


class ChecksItsSplits(Ridge):
    """For data with a column `day`. It fails unless it validates on later rows than it fits on."""

    def fit(self, rows, context):
        day = rows.table.numbers[:, rows.table.number_names.index("day")]
        [(validation, _)] = rows.splits(2)
        assert day[~validation].max() < day[validation].min()
        super().fit(rows, context)


class Hasty(Ridge):
    """Does worse under any deadline, though it ends long before it."""

    def fit(self, rows, context):
        if context.seconds_left < 1e6:
            self.params["columns"] = 1
        super().fit(rows, context)


class ReadsText(Ridge):
    wants_text = True

    def predict(self, table):
        share = np.array([0.9 if "good" in text else 0.1 for text in table.texts["note"]])
        return np.column_stack([1 - share, share])
