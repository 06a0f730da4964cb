"""CatBoost behind the Model contract."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import catboost
import numpy as np
import pandas as pd
from catboost.core import is_maximizable_metric
from catboost.utils import get_gpu_device_count

from kagglekit import Batch, BoostedModel, Candidate, ModelError, Range, Rounds, Shape, Task


class CatBoost(BoostedModel):
    """CatBoost's trees, which get every category column as a category."""

    aliases: Mapping[str, Sequence[str]] = {
        "iterations": ("n_estimators", "num_boost_round", "num_trees"),
        "learning_rate": ("eta",),
        "early_stopping_rounds": ("od_wait",),
        "random_seed": ("random_state",),
        "objective": ("loss_function",),
        "depth": ("max_depth",),
        "l2_leaf_reg": ("reg_lambda",),
        "border_count": ("max_bin",),
        "rsm": ("colsample_bylevel",),
    }
    rounds_key = "iterations"
    patience_key = "early_stopping_rounds"
    seed_key = "random_seed"
    ignored = (
        *("thread_count", "verbose", "silent", "logging_level", "metric_period", "cat_features"),
        *("allow_writing_files", "train_dir", "save_snapshot", "use_best_model", "od_type"),
        *("od_pval", "classes_count"),
    )
    objectives: Mapping[str, Sequence[str]] = {
        "binary": ("Logloss", "CrossEntropy"),
        "multiclass": ("MultiClass", "MultiClassOneVsAll"),
        "squared": ("RMSE",),
        "absolute": ("MAE",),
    }
    # Each tree learns less than other boosters' do, and one tree serves all classes.
    highest_rate = 0.3
    takes_margin = True
    booster_file = "model.cbm"

    def parameter_names(self, task: Task) -> set[str]:
        kind = catboost.CatBoostClassifier if task.classes else catboost.CatBoostRegressor
        return super().parameter_names(task) | inspect.signature(kind).parameters.keys()

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        return [Candidate({}, 0.65)]

    def search_space(self, shape: Shape) -> Mapping[str, Range]:
        return {
            "depth": Range(3, 8),
            "l2_leaf_reg": Range(0.3, 30.0, log=True),
            "random_strength": Range(0.1, 10.0, log=True),
        }

    def quantile_params(self, quantile: float) -> dict[str, Any]:
        return {"objective": f"Quantile:alpha={quantile}"}

    def round_seconds(self, shape: Shape) -> float:
        width = self.new_matrix(shape).width(shape)
        depth = _depth(shape)
        sums = 1 + self.trees(shape) / 2
        return sums * (shape.rows * (1e-7 + 6e-10 * depth * width) + 3e-7 * 2**depth * width)

    def budget(self, shape: Shape) -> float:
        return 2 * super().budget(shape)

    def default_rate(self, shape: Shape) -> float:
        return min(2 * super().default_rate(shape), self.highest_rate)

    def grow(self, train: Batch, validation: Batch | None, rounds: Rounds) -> None:
        params = rounds.params = self._native_params(rounds)
        if not np.ptp(train.y):
            # Its default sampling of rows needs errors, and a constant target leaves none.
            params |= {"allow_const_label": True, "bootstrap_type": "Bernoulli"}
        metric = params.get("eval_metric") or params["objective"]
        eval_set = None if validation is None else self._pool(**vars(validation))

        def goes_on(losses: Mapping[str, Sequence[float]] | None, at: int) -> bool:
            """Report round `at` to `rounds`, and say whether to grow another."""
            if not losses:
                return not rounds.done()
            # A reported name may carry options, as in `AUC:use_weights=true`.
            name = next(name for name in losses if name.split(":")[0] == metric.split(":")[0])
            return not rounds.done(losses[name][at] * (-1 if is_maximizable_metric(metric) else 1))

        watcher = SimpleNamespace(
            after_iteration=lambda info: goes_on(info.metrics.get("validation"), -1)
        )
        on_gpu = params["task_type"] == "GPU"
        try:
            self.booster = catboost.CatBoost(params).fit(
                self._pool(**vars(train)),
                eval_set=eval_set,
                use_best_model=False,
                # On a GPU it takes no callbacks, so it stops early by itself.
                callbacks=None if on_gpu else [watcher],
                early_stopping_rounds=rounds.patience if on_gpu and eval_set else None,
            )
        except catboost.CatBoostError as error:
            raise ModelError(f"CatBoost stopped: {error} Check the parameters.") from error
        # Report the rounds that no callback saw.
        for at in range(rounds.count, self.booster.tree_count_):
            goes_on(self.booster.get_evals_result().get("validation"), at)
        if rounds.best < self.booster.tree_count_:
            self.booster.shrink(rounds.best)

    def predict_matrix(self, x: np.ndarray) -> np.ndarray:
        classes = self.shape.task.classes
        kind = {"prediction_type": "Probability"} if classes else {}
        if not classes and self.given().get("objective", "").startswith(("Poisson", "Tweedie")):
            kind = {"prediction_type": "Exponent"}
        found = self.booster.predict(self._pool(x), thread_count=self.threads, **kind)
        return found / found.sum(axis=1, keepdims=True) if classes else found

    def write_booster(self, path: Path) -> None:
        # It saves only to a path, and native code may fail on a non-ASCII one on Windows.
        with chdir(path.parent):
            self.booster.save_model(path.name)

    def read_booster(self, path: Path) -> catboost.CatBoost:
        return catboost.CatBoost().load_model(blob=path.read_bytes())

    def importance(self) -> np.ndarray:
        weights = self.booster.get_feature_importance(thread_count=self.threads)
        return self.matrix.importance(np.nan_to_num(weights))

    def _pool(
        self,
        x: np.ndarray,
        y: np.ndarray | None = None,
        weight: np.ndarray | None = None,
        margin: np.ndarray | None = None,
    ) -> catboost.Pool:
        categories = self.matrix.code_columns(most_levels=2**24)
        frame = pd.DataFrame(x).astype(dict.fromkeys(categories, np.int32))
        return catboost.Pool(
            frame, y, categories, weight=weight, baseline=margin, thread_count=self.threads
        )

    def _native_params(self, rounds: Rounds) -> dict[str, Any]:
        shape, device = self.shape, rounds.context.device
        defaults = {
            "depth": _depth(shape),
            "border_count": 63 if shape.rows < 3_000 else 127,
            "one_hot_max_size": 10,
            # Its own combinations of categories triple the time; the table already has pairs.
            "max_ctr_complexity": 1,
            "task_type": "CPU",
        }
        params = self.native_params(rounds, defaults)
        if device != "auto":
            params["task_type"] = device.upper()
        if params["task_type"] == "GPU" and not get_gpu_device_count():
            raise ModelError("CatBoost finds no GPU that it can use. Use --device cpu.")
        return params | {
            "iterations": rounds.most,
            "thread_count": self.threads,
            "logging_level": "Silent",
            "allow_writing_files": False,
        }


def _depth(shape: Shape) -> int:
    return 4 if shape.rows < 3_000 else 6 if shape.rows < 100_000 else 7
