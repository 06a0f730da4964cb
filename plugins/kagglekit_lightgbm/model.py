"""LightGBM behind the Model contract."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np

from kagglekit import Batch, BoostedModel, Candidate, ModelError, Range, Rounds, Shape, Task
from kagglekit_lightgbm import forecasts, parameters, settings
from kagglekit_lightgbm.binning import dataset_of


class LightGbm(BoostedModel):
    aliases = parameters.ALIASES
    rounds_key = "num_iterations"
    patience_key = "early_stopping_round"
    seed_key = "seed"
    ignored = (
        "num_threads",
        "verbosity",
        "silent",
        "num_class",
        "categorical_feature",
        "importance_type",
    )
    objectives: Mapping[str, Sequence[str]] = {
        "binary": ("binary", "cross_entropy", "xentropy"),
        "multiclass": ("multiclass", "softmax", "multiclassova", "multiclass_ova", "ova", "ovr"),
        "squared": ("regression",),
        "absolute": ("regression_l1",),
    }
    booster_file = "model.txt"
    takes_margin = True

    def parameter_names(self, task: Task) -> set[str]:
        own = {"class_weight", "eval_metric"}
        return super().parameter_names(task) | parameters.saved_names() | own

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        if shape.timeline:
            return forecasts.candidates(shape, self.sampled(shape))
        return settings.candidates(shape, self.default_rate(shape), self.plan(shape).seconds)

    def search_space(self, shape: Shape) -> Mapping[str, Range]:
        return settings.search_space(shape)

    def quantile_params(self, quantile: float) -> dict[str, Any]:
        return {"objective": "quantile", "alpha": quantile}

    def round_seconds(self, shape: Shape) -> float:
        width = self.new_matrix(shape).width(shape)
        leaves = settings.default_params(shape)["num_leaves"]
        tree = shape.rows * (4e-8 + 8e-10 * width) + 6e-7 * leaves * (width + 15)
        return self.trees(shape) * tree * (0.65 if settings.is_vast(shape) else 1)

    def default_rate(self, shape: Shape) -> float:
        usual = super().default_rate(shape)
        return 0.25 if settings.is_vast(shape) and usual == self.highest_rate else usual

    def stops_early(self) -> bool:
        # Dart rewrites its earlier trees, and a forest's loss only wanders.
        boosting = self.given().get("boosting")
        return boosting not in ("dart", "rf", "random_forest") and super().stops_early()

    def grow(self, train: Batch, validation: Batch | None, rounds: Rounds) -> None:
        params = self._native_params(rounds)
        if self.shape.timeline and "objective" not in self.given():
            params |= forecasts.objective(params["objective"], train.y)
        # Its sparse bins are slower than dense ones unless nearly every value is zero.
        params.setdefault("is_enable_sparse", bool(np.mean(train.x[:1_000] == 0) > 0.9))
        rounds.params = params
        categories = self.matrix.code_columns(settings.native_levels(self.shape))
        try:
            data = dataset_of(replace(train, weight=self._weight(train)), categories, params)
            booster = lightgbm.Booster(params, data)
            if validation is not None:
                x, y, margin = validation.x, validation.y, validation.margin
                held_out = data.create_valid(
                    x, y, validation.weight, init_score=margin, params=params
                )
                booster.add_valid(held_out, "validation")
            for _ in range(rounds.most):
                booster.update()
                losses = [-result[2] if result[3] else result[2] for result in booster.eval_valid()]
                if rounds.done(losses[0] if losses else None):
                    break
        except lightgbm.basic.LightGBMError as error:
            on_gpu = params["device_type"] != "cpu"
            step = "Use --device cpu, or a GPU build." if on_gpu else "Check the parameters."
            raise ModelError(f"LightGBM stopped: {str(error).strip()} {step}") from error
        self.booster = lightgbm.Booster(model_str=booster.model_to_string(rounds.best))

    def predict_matrix(self, x: np.ndarray) -> np.ndarray:
        found = np.asarray(self.booster.predict(x, num_threads=self.threads))
        # The one-against-all objective's probabilities don't sum to 1.
        return found / found.sum(axis=1, keepdims=True) if found.ndim == 2 else found

    def write_booster(self, path: Path) -> None:
        # Its own writer fails on a non-ASCII path on Windows, and can miss a full disk.
        path.write_bytes(self.booster.model_to_string().encode())

    def read_booster(self, path: Path) -> Any:
        return lightgbm.Booster(model_str=path.read_text(encoding="utf-8"))

    def importance(self) -> np.ndarray:
        return self.matrix.importance(self.booster.feature_importance("gain"))

    def _native_params(self, rounds: Rounds) -> dict[str, Any]:
        context = rounds.context
        params = self.native_params(rounds, settings.default_params(self.shape))
        params.setdefault("device_type", "cpu")
        params.pop("class_weight", None)
        # With these, Runs of other seeds and leaf sizes can share the bins.
        params = {"data_random_seed": 0, "feature_pre_filter": False} | params
        if "goss" in (params.get("boosting"), params.get("data_sample_strategy")):
            params |= {"bagging_fraction": 1.0, "bagging_freq": 0}
        # Without a frequency, LightGBM silently ignores the share of rows.
        params.setdefault("bagging_freq", int("bagging_fraction" in params))
        if "force_row_wise" not in params:
            # Left to itself it chooses by a timing, and the choice changes the sums.
            params.setdefault("force_col_wise", True)
        if context.device != "auto" and (context.device == "cpu") != (
            params["device_type"] == "cpu"
        ):
            params["device_type"] = context.device
        if metric := params.pop("eval_metric", None):
            params["metric"] = metric
        return params | {
            "num_class": self.trees(self.shape),
            "num_threads": context.threads,
            "deterministic": params["device_type"] == "cpu",
            "verbosity": -1,
        }

    def _weight(self, train: Batch) -> np.ndarray | None:
        by_class = self.params.get("class_weight")
        if by_class is None:
            return train.weight
        if by_class != "balanced" or not self.shape.task.classes:
            raise ModelError(
                "class_weight can only be 'balanced', for classes: a model never sees their labels."
            )
        counts = np.bincount(train.y)
        balanced = len(train) / (np.count_nonzero(counts) * counts[train.y])
        return balanced if train.weight is None else balanced * train.weight
