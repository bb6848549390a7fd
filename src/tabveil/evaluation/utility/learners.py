"""The learners that stand in for an analyst. Each classifier weighs every class alike."""

from collections.abc import Mapping, Sequence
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
    settings: Mapping[str, Any]
    """As scikit-learn or XGBoost names them."""

    def predict(self, train: Table, test: Table, target: int, inputs: Sequence[int]) -> Floats:
        """Give the predicted numbers, or the confidence in each class, shaped (rows, codes)."""
        field, values = train.fields[target], train.arrays[target]
        if not isinstance(field, Categories):
            mean, spread = location(values)
            return mean + spread * self._fit(train, standardised(values, mean, spread), None, test, inputs)
        classes, labels, sizes = np.unique(values, return_inverse=True, return_counts=True)
        confidence = np.full((test.rows, len(field.labels)), _NEVER)
        weights = (train.rows / (len(classes) * sizes))[labels]
        confidence[:, classes] = self._fit(train, labels, weights, test, inputs) if len(classes) > 1 else 1
        return confidence

    def _fit(self, train: Table, labels: Array, weights: Floats | None, test: Table, inputs: Sequence[int]) -> Floats:
        if self == BOOSTED_TREES:
            return _boosted_trees(train, labels, weights, test, inputs)
        features = Features.of(train, inputs)
        model = self._build(weights is not None).fit(features.matrix(train), labels, sample_weight=weights)
        if weights is None:
            return np.asarray(model.predict(features.matrix(test)), np.float64)
        if hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(features.matrix(test)))
        margins = model.decision_function(features.matrix(test))
        return np.column_stack([-margins, margins]) if margins.ndim == 1 else np.asarray(margins)

    def _build(self, classify: bool) -> Any:
        from sklearn import ensemble, linear_model, svm

        own = {**self.settings, "random_state": 0}
        if self.name == "XGBoost":
            from xgboost import XGBClassifier, XGBRegressor

            return (XGBClassifier if classify else XGBRegressor)(**own, n_jobs=1)
        if self.name == "random forest":
            return (ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor)(**own)
        if self.name == "linear SVM":
            return (svm.LinearSVC if classify else svm.LinearSVR)(**own)
        linear = (linear_model.LogisticRegression if classify else linear_model.ElasticNet)(**own)
        if self.name == "linear":
            return linear
        bagging = ensemble.BaggingClassifier if classify else ensemble.BaggingRegressor
        return bagging(linear, n_estimators=3, max_samples=1 / 3, random_state=0)


def _boosted_trees(train: Table, labels: Array, weights: Floats | None, test: Table, inputs: Sequence[int]) -> Floats:
    if weights is None:
        return fit_predict(train, labels, test, inputs, {**_COARSE, "objective": "l2"})
    classes = int(labels.max()) + 1
    if classes == 2:
        chances = fit_predict(train, labels, test, inputs, {**_COARSE, "objective": "binary"}, weights)
        return np.column_stack([1 - chances, chances])
    objective = {**_COARSE, "objective": "multiclass", "num_class": classes, "max_delta_step": 4}
    return fit_predict(train, labels, test, inputs, objective, weights, max(20, 2 * ROUNDS // classes))


BOOSTED_TREES = Learner("boosted trees", {})


def the_five(classify: bool) -> list[list[Learner]]:
    """Give each of the five learners with the few settings that a report chooses from."""
    penalties, loss = (1, 10, 100), "squared_hinge" if classify else "squared_epsilon_insensitive"
    linear = [{"C": 1 / each, "max_iter": 200} if classify else {"alpha": each / 1000} for each in penalties]
    forest = {"n_estimators": 60, "max_features": "sqrt" if classify else 0.3}
    choices: dict[str, Sequence[Mapping[str, Any]]] = {
        "linear": linear,
        "linear SVM": [{"C": 1 / each, "loss": loss, "dual": False, "tol": 1e-3} for each in penalties],
        "random forest": [forest | {"min_samples_leaf": leaf} for leaf in (2, 10)],
        "bagging": linear,
        "XGBoost": [{"n_estimators": 60, "learning_rate": 0.2, "max_depth": depth} for depth in (3, 6)],
    }
    return [[Learner(name, settings) for settings in own] for name, own in choices.items()]
