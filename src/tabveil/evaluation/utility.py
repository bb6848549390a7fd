"""Train on synthetic rows, test on real ones."""

import numpy as np

from tabveil.columns import Numbers, Table
from tabveil.evaluation.learners import auc, fit_predict
from tabveil.evaluation.results import Measure
from tabveil.evaluation.rows import Rows
from tabveil.stored import Floats

MAX_ROWS = 50_000
MAX_CLASSES = 100
_LEAST_ROWS = 10


def train_on_synthetic(rows: Rows, rng: np.random.Generator) -> Measure:
    """Score the target on the controls. The baseline is the same learner trained on the real rows."""
    measure = Measure(name="tstr", title="Train on synthetic, test on real", better="higher")
    if rows.target is None:
        return measure.not_taken("No target column was named. Name one with --target.")
    if rows.controls is None:
        return measure.not_taken("It needs real rows that the generator never saw. Give them with --holdout.")
    own = rows.encoding.positions[rows.target]
    inputs = [index for index in range(len(rows.encoding.fields)) if index not in own]
    if not own or not inputs:
        return measure.not_taken("The target is an identifier, or the only column.")
    target = own[-1]
    tables = [part.table.take(~part.table.is_missing(target)) for part in (rows.controls, rows.synthetic, rows.real)]
    test, *sources = (table.take(rng.permutation(table.rows)[:MAX_ROWS]) for table in tables)
    if min(table.rows for table in tables) < _LEAST_ROWS:
        return measure.not_taken(f"Fewer than {_LEAST_ROWS} rows of a table have a value for the target.")
    values = len(np.unique(test.arrays[target]))
    if values < 2:
        return measure.not_taken("All controls have the same value of the target.")
    is_number = isinstance(test.fields[target], Numbers)
    if not is_number and values > MAX_CLASSES:
        return measure.not_taken(f"The target has more than {MAX_CLASSES} classes.")
    synthetic, real = ((_r2 if is_number else _macro_auc)(source, test, target, inputs) for source in sources)
    title = f"{measure.title} ({'R²' if is_number else 'AUC'})"
    return measure.model_copy(update={"title": title}).taken(synthetic, real)


def _r2(train: Table, test: Table, target: int, inputs: list[int]) -> float:
    truth: Floats = test.arrays[target]
    centre, scale = truth.mean(), truth.std()  # LightGBM holds labels in single precision.
    predicted = fit_predict(train, (train.arrays[target] - centre) / scale, test, inputs, {"objective": "l2"})
    return float(1 - np.mean((predicted - (truth - centre) / scale) ** 2))


def _macro_auc(train: Table, test: Table, target: int, inputs: list[int]) -> float:
    """Average over the real classes. One that the training rows lack scores as guessing does."""
    classes, labels = np.unique(train.arrays[target], return_inverse=True)
    chances = np.zeros((test.rows, len(classes)))
    if len(classes) == 2:
        chances = fit_predict(train, labels, test, inputs, {"objective": "binary"})[:, None] * [-1, 1]
    elif len(classes) > 2:
        objective = {"objective": "multiclass", "num_class": len(classes), "max_delta_step": 4}
        chances = fit_predict(train, labels, test, inputs, objective, rounds=max(30, min(150, 600 // len(classes))))
    by_class, truth = dict(zip(classes, chances.T, strict=True)), test.arrays[target]
    return float(
        np.mean([auc(truth == each, by_class[each]) if each in by_class else 0.5 for each in np.unique(truth)])
    )
