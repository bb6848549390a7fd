"""What a generator supplies: its settings, and the mathematics of fitting and sampling."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Protocol

import numpy as np

from tabveil.columns import Field, Table
from tabveil.stored import Array, Frozen
from tabveil.workers import Workers


class Fitted(Protocol):
    """A frozen dataclass of plain values and `stored` arrays, which is all that saving needs. It holds no real row."""

    def sample(self, fields: Sequence[Field], rows: int, rng: np.random.Generator) -> list[Array]:
        """Draw one array for each field. Several threads may call this at once."""


class Generator(Frozen):
    """A method. Its fields are the settings that `--set` reaches."""

    name: ClassVar[str]
    summary: ClassVar[str]
    """What the method is, in a phrase for the people who receive its output."""
    fitted: ClassVar[type[Fitted]]

    @abstractmethod
    def fit(self, table: Table, seed: int, workers: Workers) -> Fitted:
        """Learn a table from which rare categories have been withheld."""
