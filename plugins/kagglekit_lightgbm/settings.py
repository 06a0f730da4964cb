"""LightGBM's defaults by data size, its portfolio for `auto` and its search space."""

from collections.abc import Mapping, Sequence
from typing import Any

from kagglekit import Candidate, Range, Shape


def is_vast(shape: Shape) -> bool:
    """Many rows and many classes: few rounds are affordable, and rare classes overfit in them."""
    return shape.rows >= 100_000 and shape.task.classes > 10


def native_levels(shape: Shape) -> int:
    """A category with more values than this overfits as a set, so its codes count as numbers."""
    return 32 if is_vast(shape) else 256


def default_params(shape: Shape) -> dict[str, Any]:
    """By LightGBM's main names, never its aliases."""
    rows, many_classes = shape.rows, shape.task.classes > 2
    columns = shape.numbers + len(shape.cardinalities)
    params = {
        "num_leaves": min(max(round(0.25 * rows**0.5), 6), 63 if many_classes else 127),
        "min_data_in_leaf": min(max(rows // 300, 3), 20),
        "feature_fraction": 0.4 if columns > 8 else 0.8,
        "lambda_l2": 2.0 if rows < 100_000 else 20.0,
        "max_bin": 63 if rows < 3_000 else 127 if many_classes else 255,
        "cat_l2": 10.0 if rows < 3_000 else 50.0,
        "min_data_per_group": min(max(rows // 200, 5), 100),
    }
    if shape.numbers > 300:
        # Finding the bins would take longer than growing the trees.
        params |= {"bin_construct_sample_cnt": 2_000, "max_bin": 31, "feature_fraction": 0.25}
    if rows < 3_000:
        params["bagging_fraction"] = 0.8
    if shape.timeline:
        # The rows of one step share its noise, which a small leaf would learn.
        params |= {"min_data_in_leaf": min(max(rows // 100, 5), 50), "max_bin": 63}
    if shape.task.classes:
        # A rare class has almost no curvature, so its unbounded steps would be huge.
        params |= {"max_delta_step": 3.0, "min_sum_hessian_in_leaf": min(rows / 100_000, 5.0)}
    if is_vast(shape):
        params |= {"lambda_l2": 200.0, "min_sum_hessian_in_leaf": 20.0, "feature_fraction": 0.3}
    elif many_classes and rows < 20 * shape.task.classes:
        # A class of a few rows needs tiny trees, and the usual penalty would outweigh it.
        params |= {"num_leaves": 3, "max_bin": 15, "lambda_l2": 0.1}
        params["feature_fraction"] = min(0.8, 1.5 / max(columns, 1) ** 0.5)
    return params


def candidates(shape: Shape, rate: float, seconds: float) -> Sequence[Candidate]:
    leaves = default_params(shape)["num_leaves"]
    leaf = default_params(shape)["min_data_in_leaf"]
    random_cuts = {"extra_trees": True, "feature_fraction": 0.6, "max_cat_to_onehot": 8}
    shallow = {"num_leaves": max(4, leaves // 3), "feature_fraction": 0.25, "lambda_l2": 10}
    slow = {"learning_rate": round(rate / 2, 4), "num_leaves": 2 * leaves, "lambda_l1": 0.5}
    found = [
        Candidate({}, 1.0),
        Candidate(random_cuts | {"min_data_in_leaf": max(2, leaf // 4)}, 0.7),
        Candidate(shallow, 0.55),
        Candidate(slow | {"feature_fraction": 0.25, "cat_smooth": 50}, 0.25),
    ]
    if seconds > 8 and rate < 0.125:
        # Under a tight budget, half the rounds leave time for a model that errs differently.
        found.append(Candidate({"learning_rate": 2 * rate}, 0.8))
    if shape.cardinalities:
        one_at_a_time = {"max_cat_to_onehot": native_levels(shape), "min_data_in_leaf": 3}
        found += [Candidate(one_at_a_time, 0.6), Candidate({"leave_out": "target"}, 0.3)]
    return found


def search_space(shape: Shape) -> Mapping[str, Range]:
    space = {
        "num_leaves": Range(3, 4 * default_params(shape)["num_leaves"], log=True),
        "min_data_in_leaf": Range(1, min(max(shape.rows // 20, 4), 200), log=True),
        "feature_fraction": Range(0.15, 1.0),
        "bagging_fraction": Range(0.6, 1.0),
        "lambda_l1": Range(0.001, 5.0, log=True),
        "lambda_l2": Range(0.01, 50.0, log=True),
    }
    if shape.cardinalities:
        space["cat_smooth"] = Range(1.0, 100.0, log=True)
    return space
