"""The one gate between real rows and anything that is fitted. Every answer is paid for before it is given.

The gate keeps the rows, and gives out neither them, their number nor their types.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tabveil.columns import Table
from tabveil.files import Source
from tabveil.privacy.accounting import Account
from tabveil.privacy.cells import Cells, read_cells
from tabveil.privacy.levels import Levels
from tabveil.privacy.noise import Mechanisms, secret_subset, secret_uniform
from tabveil.privacy.units import capped, units_of
from tabveil.stored import Floats, Ints, Mask


class Gate:
    """Questions about one column of cells at a time. `PrivateTable` asks about encoded rows."""

    def __init__(self, source: Source, unit: str | None, rows_per_unit: int, account: Account) -> None:
        self.columns: tuple[str, ...] = tuple(source.frame.columns)
        self.mechanisms = Mechanisms(account, rows_per_unit)
        units = units_of(source, unit)
        kept = capped(units, rows_per_unit)
        self.__units = units[kept]
        self.__source, self.__kept = source, kept
        self.__last: tuple[str, Ints, Cells] | None = None

    def __cells(self, column: str) -> tuple[Ints, Cells]:
        if self.__last is None or self.__last[0] != column:
            series = self.__source.frame[column].take(self.__kept)
            self.__last = (column, *read_cells(series))
        return self.__last[1:]

    def rows(self, rho: float) -> float:
        return float(self.mechanisms.counts("number of rows", (), np.array([len(self.__units)]), rho)[0])

    def histogram(self, purpose: str, column: str, place: Callable[[Cells], Ints], size: int, rho: float) -> Floats:
        """Count a column's cells in `size` public places. A cell placed outside them is not counted."""
        codes, cells = self.__cells(column)
        places = place(cells)[codes]
        counts = np.bincount(places[(places >= 0) & (places < size)], minlength=size)
        return self.mechanisms.counts(purpose, (column,), counts, rho)

    def common(self, purpose: str, column: str, min_count: int, rho: float, delta: float) -> dict[str, int]:
        """Give a column's common texts, with noisy counts. A text that fewer than `min_count` units hold is not one."""
        codes, cells = self.__cells(column)
        distinct = cells.texts.dictionary_encode()
        # Taking a constant off every count changes no sensitivity, and spares drawing noise for each rare value.
        allowance = (min_count - 1) * self.mechanisms.rows_per_unit
        excess = np.bincount(np.asarray(distinct.indices)[codes]) - allowance
        held = np.flatnonzero(excess > 0)
        counts = dict(zip(distinct.dictionary.take(held).to_pylist(), excess[held].tolist(), strict=True))
        found = self.mechanisms.common(purpose, (column,), counts, rho, delta)
        return {text: count + allowance for text, count in found.items()}

    def encoded(self, coders: Sequence["Coder"]) -> "EncodedGate":
        """Put every row into paid-for levels, still behind the gate."""
        levels: list[Ints] = []
        numbers = []
        for coder in coders:
            codes, cells = self.__cells(coder.levels.column)
            found, number = coder.read(cells)
            found = found[codes]
            strays = found < 0  # A cell that has no level gets a random one.
            shares = np.cumsum(coder.levels.counts) / coder.levels.counts.sum()
            found[strays] = np.searchsorted(shares, secret_uniform(int(strays.sum()))).clip(max=len(shares) - 1)
            levels.append(found.astype(np.int32))
            numbers.append(None if number is None else number[codes])
        return EncodedGate(self.mechanisms, [coder.levels.column for coder in coders], levels, numbers, self.__units)


class Coder(Protocol):
    """How one column's cells become levels."""

    @property
    def levels(self) -> Levels: ...

    def read(self, cells: Cells) -> tuple[Ints, Floats | None]:
        """Give each cell's level or -1, and its number if the column has a scale."""


@dataclass(frozen=True)
class Marginal:
    """The joint histogram of some columns, each with its levels merged into groups."""

    columns: tuple[int, ...]
    groups: tuple[Ints, ...]
    """For each of the columns, the group of each level."""
    shape: tuple[int, ...]


class Errors:
    """Secret scores, of which one row moves each by at most its weight."""

    def __init__(self, mechanisms: Mechanisms, scores: Floats, weights: Floats) -> None:
        self.__mechanisms, self.__scores, self.__weights = mechanisms, scores, weights

    def worst(self, among: Mask, rho: float) -> int:
        """Choose one with a high score, by the exponential mechanism."""
        scores, weight = self.__scores[among], float(self.__weights[among].max())
        return int(np.flatnonzero(among)[self.__mechanisms.best("choice of marginals", scores, weight, rho)])


class EncodedGate:
    """Questions about rows of levels."""

    def __init__(
        self, mechanisms: Mechanisms, names: list[str], levels: list[Ints], numbers: list[Floats | None], units: Ints
    ) -> None:
        self.mechanisms = mechanisms
        self.__names, self.__levels, self.__numbers, self.__units = names, levels, numbers, units

    def __counts(self, marginal: Marginal) -> Ints:
        cells = np.zeros(len(self.__units), np.intp)
        for column, groups, size in zip(marginal.columns, marginal.groups, marginal.shape, strict=True):
            cells *= size
            cells += groups.take(self.__levels[column])
        return np.bincount(cells, minlength=int(np.prod(marginal.shape)))

    def measure(self, marginal: Marginal, rho: float) -> Floats:
        names = tuple(self.__names[column] for column in marginal.columns)
        purpose = "one-way counts" if len(names) == 1 else "joint counts"
        return self.mechanisms.counts(purpose, names, self.__counts(marginal), rho).reshape(marginal.shape)

    def errors(
        self, marginals: Sequence[Marginal], estimates: Iterator[Floats], weights: Floats, penalties: Floats
    ) -> "Errors":
        """Score some estimates by weight * (L1 error - penalty). The scores stay behind the gate."""
        pairs = zip(marginals, estimates, strict=True)
        errors = np.array([np.abs(self.__counts(marginal) - estimate.ravel()).sum() for marginal, estimate in pairs])
        return Errors(self.mechanisms, weights * (errors - penalties), np.abs(weights))

    def steps(
        self,
        purpose: str,
        rate: float,
        steps: int,
        rho: float,
        tabulate: Callable[[Sequence[Ints], Sequence[Floats | None], int], Table],
    ) -> tuple[float, Table, Iterator[Ints]]:
        """Pay for clipped, noisy gradient steps. Give the noise multiplier, the rows and each step's batch."""
        noise_multiplier = self.mechanisms.account.charge_steps(purpose, rate, steps, rho)
        _, starts, sizes = np.unique(self.__units, return_index=True, return_counts=True)

        def batches() -> Iterator[Ints]:
            for _ in range(steps):
                chosen = secret_subset(len(starts), rate)
                yield starts[chosen] + np.ceil(secret_uniform(len(chosen)) * sizes[chosen]).astype(np.intp) - 1

        return noise_multiplier, tabulate(self.__levels, self.__numbers, len(self.__units)), batches()
