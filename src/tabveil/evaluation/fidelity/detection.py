"""Can a classifier tell two tables apart?"""

import numpy as np

from tabveil.columns import Table
from tabveil.evaluation.boosting import fit_predict
from tabveil.evaluation.ranks import auc
from tabveil.evaluation.rows import some, stacked

MAX_ROWS = 10_000
LEAST_ROWS = 50
_FOLDS = 3


def detection_auc(first: Table, second: Table, rng: np.random.Generator) -> float | None:
    """Cross-validate boosted trees on equally many rows of each. None if there are too few."""
    count = min(first.rows, second.rows, MAX_ROWS)
    if count < LEAST_ROWS or not first.fields:
        return None
    first, second = some(first, count, rng), some(second, count, rng)
    both, is_second = stacked(first, second), np.arange(2 * count) >= count
    # A unit's rows stay in one fold, or the classifier would recognise the unit and not the table.
    units = [np.unique(table.row_units(), return_inverse=True)[1] for table in (first, second)]
    folds = np.concatenate([own if own.max() >= LEAST_ROWS else np.arange(count) for own in units]) % _FOLDS
    scores = np.empty(both.rows)
    for held in (folds == fold for fold in range(_FOLDS)):
        train, test = both.take(~held), both.take(held)
        scores[held] = fit_predict(train, is_second[~held], test, range(len(both.fields)), {"objective": "binary"})
    return auc(is_second, scores)
