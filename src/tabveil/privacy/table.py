"""What a generator gets under a guarantee: a table that it can only ask, and only for a price."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tabveil.columns import Field, Table
from tabveil.privacy.gate import EncodedGate
from tabveil.privacy.levels import Levels
from tabveil.stored import Floats, Ints


@dataclass(frozen=True)
class Steps:
    """Paid-for steps of DP-SGD. This is the only way in which real rows leave the gate.

    For each batch, the trainer clips every row's gradient to a norm C, sums them, adds Gaussian noise of
    `noise_multiplier` * C from the system's entropy, and divides by `expected_batch`. It does so for an empty batch
    too. Nothing else about `table` may reach the model, a message or a progress call: not even its length.
    """

    noise_multiplier: float
    expected_batch: float
    table: Table
    batches: Iterator[Ints]
    """For each step, positions in `table`: one random row from each unit of a Poisson sample."""


@dataclass(frozen=True)
class PrivateTable:
    """All its attributes are public or paid for."""

    fields: tuple[Field, ...]
    columns: tuple[Levels, ...]
    """One for each of the user's columns that has fields."""
    rows: int
    """Noisy."""
    target: int | None
    """The target's position in `columns`."""
    gate: EncodedGate

    @property
    def rho(self) -> float:
        """What is left of the budget."""
        return self.gate.mechanisms.account.left

    def stand_in(self, rows: int, rng: np.random.Generator) -> Table:
        """Draw each column on its own from its noisy counts. Scalers and class weights fitted to this cost nothing."""
        return self._table([each.draw(rows, rng) for each in self.columns], [None] * len(self.columns), rows, rng)

    def steps(self, purpose: str, rate: float, steps: int, share: float = 1.0) -> Steps:
        """Spend a share of what is left on `steps` steps, each of which takes every unit with probability `rate`."""
        noise_multiplier, table, batches = self.gate.steps(purpose, rate, steps, share * self.rho, self._table)
        # Units cannot be fewer than this, and any public divisor is sound.
        units = self.rows / self.gate.mechanisms.rows_per_unit
        return Steps(noise_multiplier, max(1.0, rate * units), table, batches)

    def _table(
        self,
        levels: Sequence[Ints],
        numbers: Sequence[Floats | None],
        rows: int,
        rng: np.random.Generator | None = None,
    ) -> Table:
        parts = zip(self.columns, levels, numbers, strict=True)
        rng = rng or np.random.default_rng()
        arrays = [array for column, own, given in parts for array in column.arrays(self.fields, own, rng, given)]
        return Table(self.fields, tuple(arrays), rows)
