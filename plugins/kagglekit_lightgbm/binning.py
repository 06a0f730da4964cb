"""A matrix is binned once in each worker, whatever Runs learn from it."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import lightgbm
import numpy as np

from kagglekit import Batch

# A binned cell takes about a byte.
_MOST_CELLS = 150_000_000
_FEWEST_CELLS = 200_000
_binned: dict[object, lightgbm.Dataset] = {}


def dataset_of(
    rows: Batch, categories: Sequence[int], params: Mapping[str, Any]
) -> lightgbm.Dataset:
    """`params` must fix `data_random_seed`, or each seed would have bins of its own."""
    data = lightgbm.Dataset(
        rows.x,
        rows.y,
        weight=rows.weight,
        init_score=rows.margin,
        categorical_feature=list(categories),
        params=dict(params),
    )
    if not _FEWEST_CELLS <= rows.x.size <= _MOST_CELLS:
        return data
    arrays = (each for each in vars(rows).values() if each is not None)
    content = tuple((each.shape, zlib.crc32(np.ascontiguousarray(each).data)) for each in arrays)
    key = content, tuple(categories), repr(sorted(data.get_params().items()))
    _binned[key] = _binned.pop(key, data).construct()
    while sum(each.num_data() * each.num_feature() for each in _binned.values()) > _MOST_CELLS:
        del _binned[next(iter(_binned))]
    return _binned[key]
