"""Growing a `Forest` with LightGBM. It sees byte codes only, so its dumps hold no real value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from tabveil.errors import DependencyError
from tabveil.generators.boosted.forest import Forest
from tabveil.stored import Array, Floats

_BINNING = {
    "max_bin": 256,
    "min_data_in_bin": 1,
    "feature_pre_filter": False,
    "enable_bundle": False,
    "is_enable_sparse": False,
    "use_missing": False,
    "num_threads": 1,
    "verbose": -1,
}
_TREES = {
    "min_data_in_leaf": 20,
    "lambda_l2": 3,
    "cat_smooth": 20,
    "min_data_per_group": 20,
    "boost_from_average": False,
    "force_row_wise": True,
    "deterministic": True,
}


def load_lightgbm() -> ModuleType:
    try:
        import lightgbm
    except OSError:
        raise DependencyError(
            "LightGBM cannot find the OpenMP library. Install it: `apt install libgomp1` or `brew install libomp`."
        ) from None
    return lightgbm


@dataclass(frozen=True)
class Feature:
    codes: int
    """Its values run from 0 up to this."""
    is_category: bool = False


@dataclass(frozen=True)
class Batch:
    features: Array
    """Byte codes, shaped (examples, features)."""
    labels: Array
    start: Floats
    """The score to which the trees add."""


def grow(
    kinds: Sequence[Feature], train: Batch, check: Batch, params: Mapping[str, Any], rounds: int, least_gain: float
) -> Forest:
    """Add trees until the loss on `check` has gained less than `least_gain` for four rounds."""
    lightgbm = load_lightgbm()
    training, checking = _datasets(kinds, [train, check])
    booster = lightgbm.Booster({**_BINNING, **_TREES, **params}, training)
    booster.add_valid(checking, "check")
    losses = [booster.eval_valid()[0][2]]
    last_gain = 0
    while len(losses) <= min(rounds, last_gain + 4) and not booster.update():
        losses.append(booster.eval_valid()[0][2])
        if losses[-1] < losses[last_gain] - least_gain:
            last_gain = len(losses) - 1
    best = int(np.argmin(losses))
    return Forest.parse(booster.model_to_string(num_iteration=best) if best else "")


def gains(kinds: Sequence[Feature], train: Batch, params: Mapping[str, Any], rounds: int) -> Floats:
    """Give how much each feature lowers the loss in a few rounds."""
    booster = load_lightgbm().Booster({**_BINNING, **_TREES, **params}, _datasets(kinds, [train])[0])
    for _ in range(rounds):
        if booster.update():
            break
    return np.asarray(booster.feature_importance("gain"), dtype=np.float64)


def _datasets(kinds: Sequence[Feature], batches: Sequence[Batch]) -> list[Any]:
    """Bin by a small table that holds every code, which is exact and skips LightGBM's search for bin edges."""
    lightgbm = load_lightgbm()
    options = {"params": _BINNING, "categorical_feature": [i for i, kind in enumerate(kinds) if kind.is_category]}
    every_code = np.arange(1024)[:, None] % np.array([max(2, kind.codes) for kind in kinds])
    reference = lightgbm.Dataset(every_code.astype(np.float32), np.zeros(1024), **options).construct()
    return [
        lightgbm.Dataset(
            batch.features.astype(np.float32), batch.labels, reference, init_score=batch.start, **options
        ).construct()
        for batch in batches
    ]
