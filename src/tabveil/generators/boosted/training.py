"""The training table, prepared once and shared by the fits of all columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from tabveil.columns import Numbers, Table
from tabveil.generators.boosted.coding import Coding
from tabveil.generators.boosted.formula_search import Search
from tabveil.generators.boosted.formulas import Tolerance
from tabveil.generators.boosted.marginal import Marginal
from tabveil.stored import Array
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


@dataclass(frozen=True)
class Training:
    table: Table
    columns: tuple[Prepared, ...]

    @classmethod
    def prepare(cls, table: Table, workers: Workers) -> Self:
        return cls(table, tuple(workers.map("Preparing", partial(_prepare, table), range(len(table.fields)))))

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

    def search(self, column: int, among: Sequence[int], rng: np.random.Generator) -> Search:
        field, own = self.table.fields[column], self.columns[column]
        assert isinstance(field, Numbers)
        return Search(own.array, self.numbers(among), Tolerance.of(field, *own.span), rng)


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
    return Prepared(array, coding, coding.apply(array), len(np.unique(array)), marginal, span)
