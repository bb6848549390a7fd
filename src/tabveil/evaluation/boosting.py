"""The boosted-tree learner behind detection and utility."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from tabveil.columns import Categories, Table
from tabveil.errors import DependencyError
from tabveil.stored import Array, Floats

_PARAMS = {"learning_rate": 0.2, "num_leaves": 31, "lambda_l2": 1, "num_threads": 1, "verbose": -1}
ROUNDS = 75


def load_lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError:
        raise DependencyError(
            "LightGBM cannot find the OpenMP library. Install it: `apt install libgomp1` or `brew install libomp`."
        ) from None
    return lightgbm


def fit_predict(
    train: Table,
    labels: Array,
    test: Table,
    inputs: Sequence[int],
    objective: dict[str, Any],
    weights: Floats | None = None,
    rounds: int = ROUNDS,
) -> Floats:
    """Learn the labels from some fields of one table, and predict them for another."""
    lightgbm = load_lightgbm()
    categories = [place for place, index in enumerate(inputs) if isinstance(train.fields[index], Categories)]
    params = {**_PARAMS, "force_col_wise": True, "deterministic": True, "feature_pre_filter": False, **objective}
    known, asked = (np.array([table.arrays[index] for index in inputs], np.float64).T for table in (train, test))
    data = lightgbm.Dataset(known, labels, weight=weights, categorical_feature=categories, params=params)
    return np.asarray(lightgbm.train(params, data, rounds).predict(asked, num_threads=1))
