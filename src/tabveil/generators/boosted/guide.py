"""The guide: where a number is expected to lie, given the earlier columns, on the scale of normal scores.

It turns a tight diagonal relation, which trees follow badly, into one feature and a starting score.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabveil.generators.boosted.boosting import Batch, Feature, grow
from tabveil.generators.boosted.coding import LAST_CODE, Coding
from tabveil.generators.boosted.forest import Forest
from tabveil.stored import Array, Floats, Ints, Mask

_LEAST_EXPLAINED = 0.1
_LEAST_ROWS = 40
_MOST_ROWS = 30_000
_PENALTIES = (0.1, 3, 10, 30, 100, 300, 1000)
_CENTRE = {"objective": "l2", "num_leaves": 16, "learning_rate": 0.25}
_SPREAD = {"objective": "gamma", "num_leaves": 8, "learning_rate": 0.4, "min_data_in_leaf": 50, "max_delta_step": 1}
_LEAST_SPREAD = 0.004
SQUASHED = Feature(LAST_CODE + 1)


def squash(values: Floats, unit: float, limit: float) -> Array:
    """Give byte codes that are finest around zero, where they step by a fraction of `unit`."""
    scaled = np.arcsinh(values.astype(np.float32) / unit) * (63 / np.arcsinh(limit / unit))
    return np.asarray((scaled + 63.5).clip(0, 126).astype(np.uint8))


def score_codes(scores: Floats) -> Array:
    return (scores * 20 + 63.5).clip(0, 126).astype(np.uint8)


@dataclass(frozen=True)
class Guide:
    """A ridge regression on normal scores, trees on what it leaves, and trees for the size of the error."""

    terms: tuple[int, ...]
    weights: Floats
    intercept: float
    centre: Forest
    log_spread: float
    spread: Forest

    def predict(self, codings: Sequence[Coding], codes: Sequence[Array], features: Array) -> tuple[Floats, Floats]:
        """Give each row's expected normal score, and its expected absolute error."""
        linear = _linear(self.terms, self.weights, self.intercept, codings, codes, len(features))
        centre = linear + self.centre.predict(np.column_stack([features, score_codes(linear)]))
        return centre, np.exp(self.log_spread + self.spread.predict(np.column_stack([features, score_codes(centre)])))


def _linear(
    terms: Sequence[int],
    weights: Floats,
    intercept: float,
    codings: Sequence[Coding],
    codes: Sequence[Array],
    rows: int,
) -> Floats:
    total = np.full(rows, intercept)
    for term, weight in zip(terms, weights, strict=True):
        total += (weight * codings[term].scores)[codes[term]]
    return total


def learn_guide(
    scores: Floats,
    held_out: Mask,
    terms: Sequence[int],
    codings: Sequence[Coding],
    codes: Sequence[Array],
    features: Array,
    kinds: Sequence[Feature],
) -> Guide | None:
    """Fit to the rows whose score is not NaN. Give None if that explains little of the held-out variance."""
    train, check = (np.flatnonzero(~np.isnan(scores) & (held_out == side))[:_MOST_ROWS] for side in (False, True))
    if len(train) < _LEAST_ROWS or len(check) < 4:
        return None
    design = np.array([codings[term].scores.astype(np.float32)[codes[term][train]] for term in terms]).T
    weights, intercept = _ridge(design, scores[train])
    linear = _linear(terms, weights, intercept, codings, codes, len(scores))

    def boost(
        last: Floats, labels: Floats, start: Floats, params: dict[str, object], rounds: int, gain: float
    ) -> tuple[Forest, Floats]:
        inputs = np.column_stack([features, score_codes(last)])
        batches = (Batch(inputs[rows], labels[rows], start[rows]) for rows in (train, check))
        forest = grow([*kinds, SQUASHED], next(batches), next(batches), params, rounds, gain)
        return forest, start + forest.predict(inputs)

    error = float(np.mean((scores - linear)[check] ** 2))
    trees, centre = boost(linear, scores, linear, _CENTRE, 50, 0.004 * error)
    if np.mean((scores - centre)[check] ** 2) > (1 - _LEAST_EXPLAINED) * scores[check].var():
        return None
    errors = np.abs(scores - centre) + _LEAST_SPREAD
    log_spread = float(np.log(errors[check].mean()))
    spread, _ = boost(centre, errors, np.full(len(scores), log_spread), _SPREAD, 20, 0.002)
    return Guide(tuple(terms), weights, intercept, trees, log_spread, spread)


def _ridge(design: Array, targets: Floats) -> tuple[Floats, float]:
    """Choose the penalty by generalised cross-validation (Golub, Heath and Wahba, 1979)."""
    means = design.mean(axis=0, dtype=np.float64)
    design, centred = design - means.astype(np.float32), targets - targets.mean()
    variances, axes = np.linalg.eigh((design.T @ design).astype(np.float64))
    variances, along = variances.clip(0), axes.T @ (design.T @ centred.astype(np.float32))

    def error(penalty: float) -> float:
        left = centred @ centred - along**2 @ ((variances + 2 * penalty) / (variances + penalty) ** 2)
        return float(left / max(1.0, len(targets) - 1 - (variances / (variances + penalty)).sum()) ** 2)

    weights = axes @ (along / (variances + min(_PENALTIES, key=error)))
    return weights, float(targets.mean() - means @ weights)


def log_odds(cuts: Floats, centre: Floats, spread: Floats, start: Ints, cut: Ints, stop: Ints) -> Floats:
    """Give the log-odds of the upper part of each range of outcomes, if errors are logistic.

    `cuts` holds the normal score below each outcome. With F the logistic function,
    F(b) − F(a) = sinh((b − a)/2) / (2 cosh(a/2) cosh(b/2)), so the cut's own cosh cancels.
    """
    scale = 2 * np.log(2) / spread
    low, middle, high = (((cuts[each] - centre) * scale).astype(np.float32) for each in (start, cut, stop))

    def log_part(width: Array, end: Array) -> Array:
        size = np.abs(end)
        return np.asarray((width - size) / 2 + np.log(-np.expm1(-np.maximum(width, 1e-6)) / (1 + np.exp(-size))))

    return np.asarray(log_part(high - middle, high) - log_part(middle - low, low), dtype=np.float64)
