"""The targets of the attacks: equally many members and controls, and the attacker's knowledge of the population."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tabveil.columns import Table
from tabveil.evaluation.rows import stacked
from tabveil.stored import Array, Floats, Ints, Mask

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
    origins: Ints
    """Each row's position among all members' rows followed by all controls' rows."""
    reference: Table
    """Real rows of units outside the pool. Members and controls stand in the same relation to them."""

    @classmethod
    def draw(
        cls, members: Table, controls: Table, rng: np.random.Generator, most: int = MAX_UNITS, share: float = 0.5
    ) -> Self:
        """Take at most `most` units of each, and at most this share of the members."""
        first, second = (_shuffled_units(table, rng) for table in (members, controls))
        count = min(most, int(share * (first.max() + 1)), int(second.max() + 1))
        units = np.concatenate([np.where(first < count, first, -1), np.where(second < count, count + second, -1)])
        inside = np.flatnonzero(units >= 0)
        origins = np.sort(inside[_spread_over_units(units[inside], rng)[:MAX_ROWS]])
        own, theirs = origins[origins < members.rows], origins[origins >= members.rows] - members.rows
        table = replace(stacked(members.take(own), controls.take(theirs)), units=units[origins])
        outside = rng.permutation(np.flatnonzero(first >= count))[:MAX_REFERENCE_ROWS]
        return cls(table, np.arange(2 * count) < count, origins, members.take(outside))

    @property
    def member_rows(self) -> Mask:
        return self.is_member[self.table.row_units()]

    def by_unit(self, scores: Array) -> Floats:
        """A unit takes the highest score among its rows."""
        highest = np.full(len(self.is_member), -np.inf)
        np.maximum.at(highest, self.table.row_units(), scores.astype(np.float64))
        return highest


def _shuffled_units(table: Table, rng: np.random.Generator) -> Ints:
    distinct, units = np.unique(table.row_units(), return_inverse=True)
    return rng.permutation(len(distinct))[units]


def _spread_over_units(units: Ints, rng: np.random.Generator) -> Ints:
    """Order rows so that every unit has had one before any has had two."""
    order = np.lexsort((rng.random(len(units)), units))
    turn = np.arange(len(units)) - np.searchsorted(units[order], units[order])
    return order[np.lexsort((rng.random(len(units)), turn))]
