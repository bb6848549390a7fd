"""Can a classifier tell synthetic rows from real ones?"""

from dataclasses import replace

import numpy as np

from tabveil.evaluation.learners import auc, fit_predict
from tabveil.evaluation.results import Measure
from tabveil.evaluation.rows import Rows

MAX_ROWS = 10_000
_LEAST_ROWS = 50
_FOLDS = 3


def detection(rows: Rows, rng: np.random.Generator) -> Measure:
    """Cross-validate against the controls. Against the training rows, a copy of them would look perfect."""
    measure = Measure(name="detection", title="Detection AUC", better="lower")
    real, synthetic = (rows.controls or rows.real).table, rows.synthetic.table
    count = min(real.rows, synthetic.rows, MAX_ROWS)
    if count < _LEAST_ROWS or not real.fields:
        return measure.not_taken(f"It needs {_LEAST_ROWS} real and {_LEAST_ROWS} synthetic rows.")
    real, synthetic = (table.take(rng.permutation(table.rows)[:count]) for table in (real, synthetic))
    arrays = tuple(map(np.concatenate, zip(real.arrays, synthetic.arrays, strict=True)))
    both = replace(real, arrays=arrays, rows=2 * count, units=None)
    is_synthetic = np.arange(both.rows) >= count
    # A unit's rows stay in one fold, or the classifier would recognise the unit and not the realism.
    units = np.unique(real.row_units(), return_inverse=True)[1] if real.row_units().max() >= 50 else np.arange(count)
    folds = np.tile(units % _FOLDS, 2)
    scores = np.empty(both.rows)
    for held in (folds == fold for fold in np.unique(folds)):
        inputs = range(len(both.fields))
        scores[held] = fit_predict(
            both.take(~held), is_synthetic[~held], both.take(held), inputs, {"objective": "binary"}
        )
    return measure.taken(auc(is_synthetic, scores), 0.5)
