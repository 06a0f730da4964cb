"""AutoGluon on one holdout, written as a submission. Run it with AutoGluon's own Python.

python benchmarks/autogluon_peer.py FOLDER LAYOUT.json PRESET SECONDS OUT.csv
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

METRICS = {
    "accuracy": "accuracy",
    "auc": "roc_auc",
    "f1": "f1",
    "logloss": "log_loss",
    "map@3": "log_loss",
    "qwk": "quadratic_kappa",
    "r2": "r2",
    "rmsle": "root_mean_squared_error",
}
FLAT = {"num_stack_levels": 0, "dynamic_stacking": False}


def main(folder: Path, layout: dict, preset: str, seconds: float, out: Path) -> None:
    train, test = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test"))
    submission = pd.read_csv(folder / "sampleSubmission.csv", dtype=str)
    features = [name for name in test if name.lower() != layout["id"].lower()]
    for target in layout["targets"]:
        form, columns, rows = target["form"], target["columns"], train[features].copy()
        labels = train[target["name"]]
        rows["label"] = np.log1p(labels) if form == "value" else labels.astype(str)
        if form == "ordinal":
            rows["label"] = labels
        with tempfile.TemporaryDirectory() as models:
            predictor = TabularPredictor(
                "label",
                problem_type="regression" if form == "value" else None,
                eval_metric=METRICS[layout["metric"]],
                path=models,
                verbosity=0,
            )
            flat = FLAT if preset.startswith("best") else {}
            predictor.fit(rows, presets=preset, time_limit=seconds / len(layout["targets"]), **flat)
            if form in ("value", "label", "ordinal"):
                answers = predictor.predict(test[features])
                submission[columns[0]] = np.expm1(answers.clip(0)) if form == "value" else answers
                continue
            shares = predictor.predict_proba(test[features])
        shares = shares.reindex(columns=target["classes"], fill_value=0).clip(1e-6)
        if form == "top-k":
            best = np.array(target["classes"])[np.argsort(-shares.to_numpy())[:, :3]]
            submission[columns[0]] = [" ".join(row) for row in best]
        else:
            submission[columns] = shares.to_numpy()[:, -len(columns) :]
    submission.to_csv(out, index=False)


if __name__ == "__main__":
    folder, layout, preset, seconds, out = sys.argv[1:]
    main(Path(folder), json.loads(Path(layout).read_bytes()), preset, float(seconds), Path(out))
