"""The order in which columns are generated, and which of them are derived from others by a law."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from tabveil.generators.boosted.formulas import Formula
from tabveil.generators.boosted.law_search import find_law
from tabveil.generators.boosted.training import Training
from tabveil.seeds import stream
from tabveil.workers import Workers

_TIGHT_SHARE = 0.1
_BOUND_ROWS = 5000
_FINE = 200
_DERIVED_SHARE = 0.1


@dataclass(frozen=True)
class Plan:
    order: list[int]
    laws: dict[int, Formula]


def plan(training: Training, seed: int, workers: Workers, given: Collection[int] = ()) -> Plan:
    """Put the coarse columns first, by their distinct values, and a law's result right after its inputs.

    Fine columns keep the table's order, which tends to put causes before their effects. That does not hold where many
    columns are computed, as in a table of flow statistics: there the finer ones follow from the coarser.
    """
    laws = find_laws(training, seed, workers, given)
    waits_for = {column: list(law.inputs) for column, law in laws.items()}
    for column in laws:
        # A result cannot give way to a bound, so the bound has to follow it: a mean before its maximum.
        for other in tight_bounds(training, column):
            if other not in laws and other not in given and other not in _ancestors(waits_for, column):
                waits_for.setdefault(other, []).append(column)
    fine = np.inf if len(laws) > max(2, _DERIVED_SHARE * len(training.columns)) else _FINE
    wanted = sorted(range(len(training.columns)), key=lambda index: min(training.columns[index].distinct, fine))
    order = dict.fromkeys(given)
    for column in [*(index for index in wanted if index not in laws), *laws]:
        waiting = [column]
        while waiting:
            if missing := [each for each in waits_for.get(waiting[-1], ()) if each not in order]:
                waiting.append(min(missing, key=wanted.index))
                continue
            order[waiting.pop()] = None
            waiting += [each for each in laws if each not in order and set(waits_for[each]) <= order.keys()][:1]
    return Plan(list(order), laws)


def find_laws(training: Training, seed: int, workers: Workers, given: Collection[int] = ()) -> dict[int, Formula]:
    """Derive finer columns from coarser ones where possible: a mean from a total, and not a total from a mean."""

    def fineness(index: int) -> tuple[bool, float, int, int]:
        return index not in given, -training.tolerance(index).spacing, training.columns[index].distinct, index

    numbers = sorted(training.numbers(range(len(training.columns))), key=fineness)
    coarser = [(column, [] if column in given else numbers[:place]) for place, column in enumerate(numbers)]
    found = workers.map("Looking for formulas", partial(_law, training, seed), coarser)
    laws = {column: law for column, law in zip(numbers, found, strict=True) if law}
    # A rounded result, such as a body mass index, is coarser than its inputs.
    inputs = {column: law.inputs for column, law in laws.items()}
    ancestors = {column: {column, *_ancestors(inputs, column)} for column in numbers}
    rest = [
        (each, [other for other in numbers if each not in ancestors[other]])
        for each in numbers
        if each not in laws and each not in given
    ]
    for (column, _), law in zip(
        rest, workers.map("Looking for formulas", partial(_law, training, seed), rest), strict=True
    ):
        if law and not any(column in _ancestors(inputs, each) for each in law.inputs):
            laws[column], inputs[column] = law, law.inputs
    return laws


def _law(training: Training, seed: int, job: tuple[int, list[int]]) -> Formula | None:
    column, among = job
    return find_law(training.search(column, training.nearest(column, among, 64), stream(seed, "law", column)))


def _ancestors(parents: Mapping[int, Collection[int]], column: int) -> set[int]:
    found, waiting = set(), list(parents.get(column, ()))
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += parents.get(each, ())
    return found


def tight_bounds(training: Training, column: int) -> list[int]:
    """Give the columns that stay on one side of this one, and often come near it."""
    rows = np.flatnonzero(training.columns[column].telling)[:_BOUND_ROWS]
    values, found = training.columns[column].array[rows], []
    for index, other in training.numbers(training.nearest(column, range(len(training.columns)), 64)).items():
        gaps = other[rows] / 2 - values / 2
        is_one_sided = not (gaps < 0).any() or not (gaps > 0).any()
        if index != column and is_one_sided and np.mean(np.abs(gaps) < np.abs(values) / 4) > _TIGHT_SHARE:
            found.append(index)
    return found
