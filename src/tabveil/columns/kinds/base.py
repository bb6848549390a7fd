"""What a column kind supplies.

A `Kind` is an entry of schema.toml: what the user may say about a column. It learns a `Codec` from the rows,
which turns the column into `Table` arrays and back. A codec is saved in the model, so it must hold no rare value.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from tabveil.columns.column import Column
from tabveil.columns.table import Field
from tabveil.stored import Array, Frozen, Ints, Mask


class Codec(Frozen):
    keeps_values: ClassVar[bool] = True
    """False if the output holds surrogates, so that no real value of the column may reappear."""

    @abstractmethod
    def fields(self, name: str) -> list[Field]:
        """Describe the `Table` columns that stand for the column: none, one or several."""

    @abstractmethod
    def encode(self, column: Column) -> list[Array]:
        """Give one array for each field. What a withheld cell becomes does not matter."""

    @abstractmethod
    def decode(self, arrays: Sequence[Array], row_numbers: Ints, rng: np.random.Generator) -> pd.Series:
        """Give the cells for any valid arrays, even ones that disagree. Row numbers are unique in a sample."""

    def withheld(self, column: Column) -> Mask:
        """Say which distinct values are too rare for a generator to see."""
        return np.zeros(len(column.values), bool)


class Kind(Frozen):
    name: ClassVar[str]
    codec: ClassVar[type[Codec]]

    @classmethod
    @abstractmethod
    def detect(cls, column: Column) -> "Guess | None":
        """Claim a column, or leave it to the kinds that follow."""

    @abstractmethod
    def learn(self, column: Column) -> Codec:
        """Fit the codec. A few cells that do not suit the kind must not stop this."""


@dataclass(frozen=True)
class Guess:
    kind: Kind
    reason: str
    """Why, in a few words that quote no cell."""
    doubt: str | None = None
    """What deserves a look, in words that suit every column for which it holds."""
