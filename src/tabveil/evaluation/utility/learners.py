"""The learners that stand in for an analyst. Each classifier weighs every class alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabveil.columns import Categories, Table
from tabveil.evaluation.boosting import ROUNDS, fit_predict
from tabveil.evaluation.features import Features, location, standardised
from tabveil.stored import Array, Floats

_COARSE = {"max_bin": 63}
_NEVER = -1e30
"""The confidence in a class that the training rows lack."""


@dataclass(frozen=True)
class Learner:
    name: str
    build: Callable[[bool, float], Any] | None = None
    """Makes a scikit-learn classifier or regressor with one setting. None for LightGBM, which reads tables."""
    settings: tuple[float, ...] = (0,)
    """What cross-validation chooses from."""

    def predict(self, setting: float, train: Table, test: Table, target: int, inputs: Sequence[int]) -> Floats:
        """Give the predicted numbers, or the confidence in each class, shaped (rows, codes)."""
        field, values = train.fields[target], train.arrays[target]
        if not isinstance(field, Categories):
            mean, spread = location(values)
            return mean + spread * self._fit(setting, train, standardised(values, mean, spread), None, test, inputs)
        classes, labels, sizes = np.unique(values, return_inverse=True, return_counts=True)
        confidence = np.full((test.rows, len(field.labels)), _NEVER)
        weights = (train.rows / (len(classes) * sizes))[labels]
        confidence[:, classes] = self._fit(setting, train, labels, weights, test, inputs) if len(classes) > 1 else 1
        return confidence

    def _fit(
        self, setting: float, train: Table, labels: Array, weights: Floats | None, test: Table, inputs: Sequence[int]
    ) -> Floats:
        if self.build is None:
            return _boosted_trees(train, labels, weights, test, inputs)
        features = Features.of(train, inputs)
        model = self.build(weights is not None, setting).fit(features.matrix(train), labels, sample_weight=weights)
        if weights is None:
            return np.asarray(model.predict(features.matrix(test)), np.float64)
        if hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(features.matrix(test)))
        margins = model.decision_function(features.matrix(test))
        return np.column_stack([-margins, margins]) if margins.ndim == 1 else np.asarray(margins)


def _boosted_trees(train: Table, labels: Array, weights: Floats | None, test: Table, inputs: Sequence[int]) -> Floats:
    if weights is None:
        return fit_predict(train, labels, test, inputs, {**_COARSE, "objective": "l2"})
    classes = int(labels.max()) + 1
    if classes == 2:
        chances = fit_predict(train, labels, test, inputs, {**_COARSE, "objective": "binary"}, weights)
        return np.column_stack([1 - chances, chances])
    objective = {**_COARSE, "objective": "multiclass", "num_class": classes, "max_delta_step": 4}
    return fit_predict(train, labels, test, inputs, objective, weights, max(20, 2 * ROUNDS // classes))


def _linear(classify: bool, penalty: float) -> Any:
    from sklearn.linear_model import ElasticNet, LogisticRegression

    return LogisticRegression(C=1 / penalty, max_iter=200) if classify else ElasticNet(alpha=penalty / 1000)


def _svm(classify: bool, penalty: float) -> Any:
    from sklearn.svm import LinearSVC, LinearSVR

    if classify:
        return LinearSVC(C=1 / penalty, dual=False, tol=1e-3)
    return LinearSVR(C=1 / penalty, loss="squared_epsilon_insensitive", dual=False, tol=1e-3)


def _forest(classify: bool, leaf: float) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = RandomForestClassifier if classify else RandomForestRegressor
    return forest(60, min_samples_leaf=int(leaf), max_features="sqrt" if classify else 0.3, random_state=0)


def _bagging(classify: bool, penalty: float) -> Any:
    from sklearn.ensemble import BaggingClassifier, BaggingRegressor

    bagging = BaggingClassifier if classify else BaggingRegressor
    return bagging(_linear(classify, penalty), n_estimators=3, max_samples=1 / 3, random_state=0)


def _xgboost(classify: bool, depth: float) -> Any:
    from xgboost import XGBClassifier, XGBRegressor

    return (XGBClassifier if classify else XGBRegressor)(
        n_estimators=60, learning_rate=0.2, max_depth=int(depth), n_jobs=1
    )


BOOSTED_TREES = Learner("boosted trees")
THE_FIVE = (
    Learner("linear", _linear, (1, 10, 100)),
    Learner("linear SVM", _svm, (1, 10, 100)),
    Learner("random forest", _forest, (2, 10)),
    Learner("bagging", _bagging, (1, 10, 100)),
    Learner("XGBoost", _xgboost, (3, 6)),
)
