"""XGBoost behind the Model contract."""

import inspect
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xgboost

from kagglekit import Batch, BoostedModel, Candidate, ModelError, Range, Rounds, Shape, Task

NATIVE_LEVELS = 64  # A category with more values is split as a number, by its codes.
NOT_PARAMETERS = {"callbacks", "feature_weights", "kwargs"}
HIGHER_IS_BETTER = ("auc", "aucpr", "map", "ndcg", "pre")
# Native parameters that the scikit-learn interface takes only as further keywords.
NATIVE_ONLY = (
    *("updater", "refresh_leaf", "process_type", "max_cached_hist_node"),
    *("sample_type", "normalize_type", "rate_drop", "one_drop", "skip_drop"),
    *("tweedie_variance_power", "huber_slope", "quantile_alpha", "feature_selector", "top_k"),
)


class XgBoost(BoostedModel):
    """XGBoost's trees, with defaults that follow the size of the data."""

    aliases: Mapping[str, Sequence[str]] = {
        "n_estimators": ("num_boost_round", "num_round"),
        "learning_rate": ("eta",),
        "seed": ("random_state",),
        "reg_lambda": ("lambda",),
        "reg_alpha": ("alpha",),
        "gamma": ("min_split_loss",),
    }
    rounds_key = "n_estimators"
    patience_key = "early_stopping_rounds"
    seed_key = "seed"
    ignored = (
        *("n_jobs", "nthread", "verbosity", "verbose", "silent", "num_class", "missing"),
        *("enable_categorical", "feature_types", "use_label_encoder", "importance_type"),
        *("predictor", "gpu_id"),
    )
    objectives: Mapping[str, Sequence[str]] = {
        "binary": ("binary:logistic", "reg:logistic"),
        "multiclass": ("multi:softprob", "multi:softmax"),
        "squared": ("reg:squarederror",),
        "absolute": ("reg:absoluteerror",),
    }
    takes_margin = True
    booster_file = "model.ubj"

    def parameter_names(self, task: Task) -> set[str]:
        usual = inspect.signature(xgboost.XGBModel).parameters.keys() - NOT_PARAMETERS
        return super().parameter_names(task) | usual | set(NATIVE_ONLY)

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        return [Candidate({}, 0.4)]

    def search_space(self, shape: Shape) -> Mapping[str, Range]:
        return {
            "max_depth": Range(2, _depth(shape) + 3),
            "min_child_weight": Range(0.1, 30.0, log=True),
            "colsample_bytree": Range(0.2, 1.0),
            "subsample": Range(0.6, 1.0),
            "reg_alpha": Range(0.001, 5.0, log=True),
            "reg_lambda": Range(0.01, 50.0, log=True),
        }

    def quantile_params(self, quantile: float) -> dict[str, Any]:
        return {"objective": "reg:quantileerror", "quantile_alpha": quantile}

    def round_seconds(self, shape: Shape) -> float:
        width = self.new_matrix(shape).width(shape)
        nodes = 2 ** _depth(shape)
        return self.trees(shape) * (
            shape.rows * (6e-8 + 1.5e-9 * width) + 6e-7 * nodes * (width + 15)
        )

    def stops_early(self) -> bool:
        # Only plain trees can be cut back to an earlier round.
        return self.given().get("booster", "gbtree") == "gbtree" and super().stops_early()

    def grow(self, train: Batch, validation: Batch | None, rounds: Rounds) -> None:
        params = rounds.params = self._native_params(rounds)
        if train.margin is not None:
            # Training replaces the base score with the margin, but predicting adds it again.
            # At 0.5 it changes no probability.
            params["base_score"] = 0.5
        try:
            data = self._labelled(train)
            eval_set = None if validation is None else self._labelled(validation)
            booster = xgboost.Booster(params, [data] if eval_set is None else [data, eval_set])
            used = json.loads(booster.save_config())["learner"]["generic_param"]["device"]
            # XGBoost falls back on the CPU without an error.
            if used == "cpu" and params["device"] != "cpu":
                raise ModelError("XGBoost finds no GPU that it can use. Use --device cpu.")
            for number in range(rounds.most):
                booster.update(data, number)
                if rounds.done(None if eval_set is None else _loss(booster.eval(eval_set))):
                    break
        except xgboost.core.XGBoostError as error:
            reason = str(error).split("Stack trace")[0].strip()
            step = "Check the parameters." if params["device"] == "cpu" else "Use --device cpu."
            raise ModelError(f"XGBoost stopped: {reason} {step}") from error
        self.booster = booster[: rounds.best] if rounds.best < rounds.count else booster

    def predict_matrix(self, x: np.ndarray) -> np.ndarray:
        return self.booster.predict(self._data(x))

    def write_booster(self, path: Path) -> None:
        # Python opens the file, since native code may fail on a non-ASCII path on Windows.
        path.write_bytes(self.booster.save_raw("ubj"))

    def read_booster(self, path: Path) -> xgboost.Booster:
        return xgboost.Booster(model_file=bytearray(path.read_bytes()))

    def importance(self) -> np.ndarray | None:
        if self.given().get("booster") == "gblinear":
            return None
        gains = self.booster.get_score(importance_type="total_gain")
        columns = range(self.booster.num_features())
        return self.matrix.importance(np.array([gains.get(f"f{i}", 0.0) for i in columns]))

    def _labelled(self, rows: Batch) -> xgboost.DMatrix:
        return self._data(rows.x, label=rows.y, weight=rows.weight, base_margin=rows.margin)

    def _data(self, x: np.ndarray, **more: Any) -> xgboost.DMatrix:
        types = ["q"] * x.shape[1]
        if self.given().get("booster") != "gblinear":
            for column in self.matrix.code_columns(NATIVE_LEVELS):
                types[column] = "c"
        return xgboost.DMatrix(
            x, feature_types=types, enable_categorical=True, nthread=self.threads, **more
        )

    def _native_params(self, rounds: Rounds) -> dict[str, Any]:
        shape, device = self.shape, rounds.context.device
        defaults = {
            "max_depth": _depth(shape),
            "subsample": 0.8,
            "colsample_bytree": 0.5 if shape.numbers + len(shape.cardinalities) > 8 else 1.0,
            "reg_lambda": 2.0 if shape.rows < 100_000 else 20.0,
            "min_child_weight": min(shape.rows / 1_000, 1.0 if shape.rows < 100_000 else 5.0),
            "max_bin": 64 if shape.rows < 3_000 else 256,
            "device": "cpu",
        }
        params = self.native_params(rounds, defaults)
        if params.get("tree_method") == "gpu_hist":  # How older versions asked for a GPU.
            params |= {"tree_method": "hist", "device": "cuda"}
        if device != "auto":
            params["device"] = "cuda" if device == "gpu" else "cpu"
        if shape.task.kind == "multiclass":
            params |= {"objective": "multi:softprob", "num_class": shape.task.classes}
        return params | {"nthread": self.threads, "verbosity": 0}


def _depth(shape: Shape) -> int:
    return min(max(round(math.log2(shape.rows) / 2) - 1, 3), 8)


def _loss(report: str) -> float:
    """From a line such as `[0] eval-auc:0.91`. The last metric counts, as it does in XGBoost."""
    name, value = report.rpartition("eval-")[2].rsplit(":", 1)
    return -float(value) if name.partition("@")[0] in HIGHER_IS_BETTER else float(value)
