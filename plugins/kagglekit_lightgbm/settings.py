"""LightGBM's defaults by data size, its portfolio for `auto` and its search space."""

from collections.abc import Mapping, Sequence
from typing import Any

from kagglekit import Candidate, Range, Shape

_QUICK_RATE = 0.11
_MOST_STEPS = 50  # Rounds times their rate.
_NARROW = {"feature_fraction": 0.2, "max_bin": 63}
# From the portfolio that AutoGluon learnt on TabArena's tables, rounded, each after its value.
_LEARNT_KEYS = (
    *("num_leaves", "min_data_in_leaf", "feature_fraction", "bagging_fraction"),
    *("lambda_l1", "lambda_l2", "extra_trees", "cat_l2", "cat_smooth", "max_cat_to_onehot"),
)
_LEARNT = (
    (0.5, 16, 1, 0.58, 0.96, 0.94, 1.0, False, 1.9, 0.02, 27),
    (0.45, 64, 28, 0.55, 1.0, 0.9, 1.9, True, 0.01, 1.9, 18),
    (0.35, 8, 15, 0.43, 0.72, 0.11, 0.26, True, 1.9, 0.03, 9),
    (0.3, 180, 12, 0.4, 0.95, 0.77, 1.6, True, 0.2, 0.06, 11),
    (0.25, 39, 3, 0.46, 0.88, 0.24, 0.36, True, 0.3, 15.0, 16),
    (0.25, 84, 3, 0.53, 1.0, 0.03, 0.84, False, 0.16, 0.01, 42),
)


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
    else:
        params["bin_construct_sample_cnt"] = 30_000
    if rows < 3_000:
        params["bagging_fraction"] = 0.8
    if shape.timeline:
        # The rows of one step share its noise, which a small leaf would learn.
        params |= {"min_data_in_leaf": min(max(rows // 100, 5), 50), "max_bin": 63}
    if shape.has_margin:
        params |= {"num_leaves": min(params["num_leaves"], 24), "extra_trees": True}
        params["min_data_in_leaf"] = min(max(rows // 100, 3), 100)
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
    defaults = default_params(shape)
    leaves, leaf = defaults["num_leaves"], defaults["min_data_in_leaf"]
    narrow = {key: min(most, defaults[key]) for key, most in _NARROW.items()}
    narrow |= {"num_leaves": max(4, min(leaves, round(0.4 * leaves) + 12))}
    random_cuts = {"extra_trees": True, "feature_fraction": 0.5, "max_cat_to_onehot": 8}
    random_cuts |= {
        "num_leaves": max(6, round(0.6 * leaves)),
        "min_data_in_leaf": max(2, leaf // 4),
    }
    shallow = narrow | {"num_leaves": max(4, leaves // 3), "lambda_l2": 10.0}
    others = [(narrow, 0.95), (random_cuts, 0.6), (shallow, 0.4)]
    if shape.cardinalities:
        one_at_a_time = {"max_cat_to_onehot": native_levels(shape), "min_data_in_leaf": 3}
        others.append((one_at_a_time | {"feature_fraction": 0.3}, 0.65))
    # A blend of few rows keeps its weights near equal, so many boosters would crowd others out.
    for value, *row in _LEARNT[: 0 if is_vast(shape) else shape.rows // 2_000]:
        params = dict(zip(_LEARNT_KEYS, row, strict=True))
        others.append((params | {"num_leaves": min(params["num_leaves"], 3 * leaves)}, value))
    # A quick fit loses little, and leaves time for others. With time to spare, `auto` slows it.
    quick = min(2.5 * rate, _QUICK_RATE if seconds < 8 else 2 * _QUICK_RATE)
    faster = {"learning_rate": round(quick, 4)} if seconds > 1 and quick > 1.3 * rate else {}
    # Their trees learn less each, so they may need more rounds than the default stops at.
    rounds = {"num_iterations": round(_MOST_STEPS / faster.get("learning_rate", rate))}
    shared = faster if is_vast(shape) else faster | rounds
    # The data's own columns alone, finely cut: made ones can drown them, and it errs differently.
    own = {"leave_out": "target,count", "feature_fraction": 0.75 * defaults["feature_fraction"]}
    own["max_bin"] = 4 * defaults["max_bin"] + 3
    if "pair" in shape.category_roles:
        # Codes alone say too little. With their counts, it errs least like the target means.
        own = {"leave_out": "target", "feature_fraction": 0.25, "num_leaves": 2 * leaves}
    found = [Candidate(faster, 1.0), *(Candidate(each | shared, value) for each, value in others)]
    return [*found, Candidate(own | shared, 0.8, with_generated=False)]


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
