"""The training table, prepared once and shared by the fits of all columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np

from tabveil.columns import Numbers, Table
from tabveil.generators.boosted.association import associate
from tabveil.generators.boosted.coding import Coding
from tabveil.generators.boosted.formula_search import Search, telling_rows
from tabveil.generators.boosted.formulas import Tolerance
from tabveil.generators.boosted.marginal import Marginal
from tabveil.stored import Array, Mask
from tabveil.workers import Workers


@dataclass(frozen=True)
class Prepared:
    """One column."""

    array: Array
    coding: Coding
    codes: Array
    distinct: int
    marginal: Marginal | None = None
    """None for a category."""
    span: tuple[float, float] = (0.0, 0.0)
    telling: Mask = field(default_factory=lambda: np.empty(0, bool))
    """The rows on which formulas are tried."""


@dataclass(frozen=True)
class Training:
    table: Table
    columns: tuple[Prepared, ...]
    association: Array
    """For each pair of columns, a cheap measure of how much one says about the other."""

    @classmethod
    def prepare(cls, table: Table, workers: Workers) -> Self:
        columns = tuple(workers.map("Preparing", partial(_prepare, table), range(len(table.fields))))
        return cls(table, columns, associate([(column.coding, column.codes) for column in columns]))

    @property
    def arrays(self) -> list[Array]:
        return [column.array for column in self.columns]

    @property
    def codings(self) -> list[Coding]:
        return [column.coding for column in self.columns]

    @property
    def codes(self) -> list[Array]:
        return [column.codes for column in self.columns]

    def numbers(self, among: Sequence[int]) -> dict[int, Array]:
        """Give those of some columns that are numbers and vary."""
        chosen = [index for index in among if self.columns[index].marginal and self.columns[index].distinct > 1]
        return {index: self.columns[index].array for index in chosen}

    def nearest(self, column: int, among: Sequence[int], most: int) -> list[int]:
        """Keep the columns most associated with one, so that its cost does not grow with the table's width."""
        kept = np.argsort(-self.association[column, np.array(among, int)], kind="stable")[:most]
        return [among[place] for place in np.sort(kept)]

    def tolerance(self, column: int) -> Tolerance:
        own = self.table.fields[column]
        assert isinstance(own, Numbers)
        return Tolerance.of(own, *self.columns[column].span)

    def search(self, column: int, among: Sequence[int], rng: np.random.Generator) -> Search:
        own = self.columns[column]
        return Search(own.array, self.numbers(among), self.tolerance(column), own.telling, rng)


def _prepare(table: Table, column: int) -> Prepared:
    field, array = table.fields[column], table.arrays[column]
    if not isinstance(field, Numbers):
        coding = Coding.of_levels(array, len(field.labels))
        return Prepared(array, coding, coding.apply(array), len(np.unique(array)))
    array = field.round(array)
    present = ~np.isnan(array)
    marginal = Marginal.learn(array[present], None if table.units is None else table.units[present], table.min_count)
    coding = Coding.of_numbers(array[present], marginal, field)
    ends = np.concatenate([marginal.atoms, marginal.knots])
    span = (float(ends.min()), float(ends.max())) if len(ends) else (0.0, 0.0)
    return Prepared(array, coding, coding.apply(array), len(np.unique(array)), marginal, span, telling_rows(array))
