"""The boosted-tree learner behind detection and utility."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from tabveil.columns import Categories, Table
from tabveil.errors import DependencyError
from tabveil.stored import Array, Floats

_PARAMS = {"learning_rate": 0.1, "num_leaves": 31, "lambda_l2": 1, "num_threads": 1, "verbose": -1}
_ROUNDS = 150


def load_lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError:
        raise DependencyError(
            "LightGBM cannot find the OpenMP library. Install it: `apt install libgomp1` or `brew install libomp`."
        ) from None
    return lightgbm


def fit_predict(
    train: Table, labels: Array, test: Table, inputs: Sequence[int], objective: dict[str, Any], rounds: int = _ROUNDS
) -> Floats:
    """Learn the labels from some fields of one table, and predict them for another."""
    lightgbm = load_lightgbm()
    categories = [place for place, index in enumerate(inputs) if isinstance(train.fields[index], Categories)]
    params = {**_PARAMS, "force_col_wise": True, "deterministic": True, "feature_pre_filter": False, **objective}
    data = lightgbm.Dataset(train.matrix()[:, inputs], labels, categorical_feature=categories, params=params)
    booster = lightgbm.train(params, data, rounds)
    return np.asarray(booster.predict(test.matrix()[:, inputs], num_threads=1))


def auc(is_positive: Array, scores: Floats) -> float:
    """Give the chance that a positive outscores a negative, with ties counting half.

    >>> auc(np.array([False, False, True, True]), np.array([0.1, 0.4, 0.4, 0.8]))
    0.875
    """
    return float(placements(scores[is_positive], scores[~is_positive]).mean())


def placements(scores: Floats, others: Floats) -> Floats:
    """Give the share of `others` that lie below each score, with ties counting half."""
    others = np.sort(others)
    return (np.searchsorted(others, scores) + np.searchsorted(others, scores, side="right")) / (2 * len(others))
