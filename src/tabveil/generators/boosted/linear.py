"""Linear models of the earlier columns' normal scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabveil.compiled import lean_kernel
from tabveil.generators.boosted.forest import CODES
from tabveil.stored import Array, Floats, Ints

_PENALTIES = (0.1, 3, 10, 30, 100, 300, 1000)
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class Linear:
    effects: Array
    """What each code of each of the first features adds, shaped (features, codes)."""
    intercept: float

    def predict(self, features: Array) -> Floats:
        if self.effects.shape[1:] != (CODES,) or len(self.effects) > features.shape[1]:
            raise ValueError("A linear model was asked about features that it does not have.")
        totals = np.full(len(features), self.intercept)
        _add_effects(self.effects, features, totals)
        return totals


def ridge(features: Array, tables: Sequence[Floats], rows: Ints, targets: Floats) -> Linear:
    """Fit to each feature's scores, then again with less weight on the rows that were far off."""
    rows, targets = rows[:_MOST_ROWS], targets[:_MOST_ROWS].astype(np.float32)
    scores = np.zeros((len(tables), CODES), np.float32)
    for own, table in zip(scores, tables, strict=True):
        own[: len(table)] = table
    design = np.ones((len(rows), len(tables) + 1), np.float32)
    _look_up(scores, features, rows, design)
    weights = np.ones(len(rows), np.float32)
    for _ in range(3):
        slopes = _solve(design * weights[:, None], targets * weights)
        errors = np.abs(targets - design @ slopes)
        weights = (1 + (errors / (np.median(errors) + 1e-3)) ** 2) ** -0.25
        weights /= np.sqrt(np.mean(weights**2))
    return Linear(scores * slopes[:-1, None], float(slopes[-1]))


def _solve(design: Array, targets: Array) -> Array:
    """Choose the penalty by generalised cross-validation."""
    variances, axes = np.linalg.eigh((design.T @ design).astype(np.float64))
    variances, along, total = variances.clip(0), axes.T @ (design.T @ targets), float(targets @ targets)

    def error(penalty: float) -> float:
        left = total - along**2 @ ((variances + 2 * penalty) / (variances + penalty) ** 2)
        return float(left / max(1.0, len(targets) - (variances / (variances + penalty)).sum()) ** 2)

    return np.asarray(axes @ (along / (variances + min(_PENALTIES, key=error))), np.float32)


@lean_kernel
def _look_up(scores: Array, features: Array, rows: Ints, design: Array) -> None:
    for index in range(len(rows)):
        for feature in range(len(scores)):
            design[index, feature] = scores[feature, features[rows[index], feature]]


@lean_kernel
def _add_effects(effects: Array, features: Array, totals: Floats) -> None:
    for row in range(len(features)):
        total = 0.0
        for feature in range(len(effects)):
            total += effects[feature, features[row, feature]]
        totals[row] += total
