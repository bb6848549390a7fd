"""The order in which columns are generated."""

from functools import partial

import numpy as np

from tabveil.generators.boosted.formulas import Formula
from tabveil.generators.boosted.training import Training
from tabveil.seeds import stream
from tabveil.workers import Workers

_PROBE = 16
_LAW = 0.9
"""The share of rows that a formula must explain to move its result."""


def choose_order(training: Training, seed: int, workers: Workers) -> list[int]:
    """Put the columns with fewest distinct values first, but a formula's result after its inputs."""
    order = sorted(range(len(training.columns)), key=lambda index: training.columns[index].distinct)
    numbers = list(training.numbers(order))
    laws = dict(zip(numbers, workers.map("Looking for formulas", partial(_law, training, seed), numbers), strict=True))
    for column, law in laws.items():
        if law is None:
            continue
        last = max(law.inputs, key=order.index)
        # A sum can be solved for any of its parts, but a rounded result does not give its inputs back.
        if order.index(last) > order.index(column) and laws[last] is None:
            order.remove(column)
            order.insert(order.index(last) + 1, column)
    return order


def _law(training: Training, seed: int, column: int) -> Formula | None:
    others = [index for index in range(len(training.columns)) if index != column]
    search = training.search(column, others, stream(seed, "order", column))
    best = search.find_best(np.flatnonzero(search.telling_rows())[:2000], _PROBE)
    return best[0] if best and best[1] >= _LAW else None
