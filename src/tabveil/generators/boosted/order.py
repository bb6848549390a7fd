"""The order in which columns are generated."""

from functools import partial

import numpy as np

from tabveil.columns import Numbers
from tabveil.generators.boosted.formulas import Formula
from tabveil.generators.boosted.orderings import find_orderings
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
        is_result = laws[last] is None or _spacing(training, column) < _spacing(training, last)
        if order.index(last) > order.index(column) and is_result:
            order.remove(column)
            order.insert(order.index(last) + 1, column)
    inputs = {index for law in laws.values() if law for index in law.inputs}
    for column, law in laws.items():
        if law and max(map(order.index, law.inputs)) < order.index(column):
            # A result cannot give way to a bound, so the bound has to follow it: a mean before its maximum.
            earlier = training.numbers([index for index in order[: order.index(column)] if index not in inputs])
            for bound in find_orderings(training.columns[column].array, earlier, stream(seed, "bounds", column)):
                order.remove(bound.other)
                order.insert(order.index(column) + 1, bound.other)
    return order


def _spacing(training: Training, column: int) -> float:
    field = training.table.fields[column]
    return field.spacing if isinstance(field, Numbers) else 1


def _law(training: Training, seed: int, column: int) -> Formula | None:
    others = [index for index in range(len(training.columns)) if index != column]
    search = training.search(column, others, stream(seed, "order", column))
    best = search.find_best(np.flatnonzero(search.telling_rows())[:2000], _PROBE)
    return best[0] if best and best[1] >= _LAW else None
