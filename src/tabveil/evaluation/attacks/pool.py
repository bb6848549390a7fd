"""The targets of the attacks: equally many members and controls, and the attacker's knowledge of the population."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tabveil.columns import Table
from tabveil.stored import Floats, Ints, Mask

LEAST_UNITS = 5
MAX_UNITS = 5_000
MAX_ROWS = 20_000
MAX_REFERENCE_ROWS = 10_000


@dataclass(frozen=True)
class Pool:
    table: Table
    """Its units are numbered from 0, members first."""
    is_member: Mask
    """One entry for each unit."""
    reference: Table
    """Real rows of units outside the pool. Members and controls stand in the same relation to them."""

    @classmethod
    def draw(cls, members: Table, controls: Table, rng: np.random.Generator) -> Self:
        first, second = (_shuffled_units(table, rng) for table in (members, controls))
        count = min(MAX_UNITS, int(first.max() + 1) // 2, int(second.max() + 1))
        inside = [np.flatnonzero(units < count) for units in (first, second)]
        units = np.concatenate([first[inside[0]], count + second[inside[1]]])
        parts = zip(members.take(inside[0]).arrays, controls.take(inside[1]).arrays, strict=True)
        table = replace(members, arrays=tuple(map(np.concatenate, parts)), rows=len(units), units=units)
        if table.rows > MAX_ROWS:
            table = table.take(_spread_over_units(units, rng)[:MAX_ROWS])
        outside = rng.permutation(np.flatnonzero(first >= count))[:MAX_REFERENCE_ROWS]
        return cls(table, np.arange(2 * count) < count, members.take(outside))

    def by_unit(self, scores: Floats) -> Floats:
        """A unit takes the highest score among its rows."""
        highest = np.full(len(self.is_member), -np.inf)
        np.maximum.at(highest, self.table.row_units(), scores)
        return highest


def _shuffled_units(table: Table, rng: np.random.Generator) -> Ints:
    distinct, units = np.unique(table.row_units(), return_inverse=True)
    return rng.permutation(len(distinct))[units]


def _spread_over_units(units: Ints, rng: np.random.Generator) -> Ints:
    """Order rows so that every unit has had one before any has had two."""
    order = np.lexsort((rng.random(len(units)), units))
    turn = np.arange(len(units)) - np.searchsorted(units[order], units[order])
    return order[np.lexsort((rng.random(len(units)), turn))]
