"""A column as a short list of levels, with noisy counts: all that is known of it under a guarantee."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabveil.columns import Field, Numbers
from tabveil.stored import Array, Floats, Ints


@dataclass(frozen=True)
class Levels:
    """The levels are categories, or for a number rising ranges and then the markers, such as an empty cell."""

    column: str
    counts: Floats
    """Positive."""
    lows: Floats
    highs: Floats
    """The least and greatest value in each range."""

    def locate(self, numbers: Floats) -> Ints:
        """Give the range that holds each number, or else the nearest."""
        return np.searchsorted(self.highs[:-1] / 2 + self.lows[1:] / 2, numbers)

    def draw(self, rows: int, rng: np.random.Generator) -> Ints:
        return rng.choice(len(self.counts), rows, p=self.counts / self.counts.sum())

    def arrays(
        self, fields: Sequence[Field], levels: Ints, rng: np.random.Generator, numbers: Floats | None = None
    ) -> list[Array]:
        """Give the arrays of this column's fields. Numbers are drawn evenly from their ranges, unless given."""
        *marker, scale = (field for field in fields if field.source == self.column)
        if not isinstance(scale, Numbers):
            return [levels.astype(np.int32)]
        ranges = len(self.lows)
        low, high = (np.append(ends, np.nan)[levels.clip(max=ranges)] for ends in (self.lows, self.highs))
        drawn = low - scale.spacing / 2 + rng.random(len(levels)) * (high - low + scale.spacing)
        values = scale.round(drawn if numbers is None else np.where(np.isnan(numbers), drawn, numbers).clip(low, high))
        return [*((levels - ranges + 1).clip(0).astype(np.int32) for _ in marker), values.clip(low, high)]
