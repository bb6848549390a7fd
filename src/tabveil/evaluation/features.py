"""A table as a matrix for learners that need one: scaled numbers, and one column for each common level."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from tabveil.columns import Numbers, Table
from tabveil.stored import Array, Floats, Ints

_MOST_LEVELS = 40
_FARTHEST = 20
"""In standard deviations. One wild value would otherwise decide a linear model."""


@dataclass(frozen=True)
class Features:
    encoders: dict[int, Callable[[Array], Array]]

    @classmethod
    def of(cls, table: Table, inputs: Sequence[int]) -> Self:
        encoders: dict[int, Callable[[Array], Array]] = {}
        for index in inputs:
            values = table.arrays[index]
            if isinstance(table.fields[index], Numbers):
                encoders[index] = partial(_scaled, *location(values), bool(np.isnan(values).any()))
            else:
                counts = np.bincount(values)
                commonest = np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(counts))]
                encoders[index] = partial(_indicators, commonest)
        return cls(encoders)

    def matrix(self, table: Table) -> Array:
        return np.hstack([encode(table.arrays[index]) for index, encode in self.encoders.items()], dtype=np.float32)


def location(values: Floats) -> tuple[float, float]:
    """Give the mean and the standard deviation of the values that are present, or 1 if they do not vary."""
    known = values[~np.isnan(values)]
    size = float(np.abs(known).max(initial=0))  # The squares of very large numbers would overflow.
    return (float((known / size).mean()) * size, float((known / size).std()) * size or 1) if size else (0, 1)


def standardised(values: Floats, mean: float, spread: float, farthest: float = 1e12) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray((values - mean) / spread).clip(-farthest, farthest)


def _scaled(mean: float, spread: float, has_gaps: bool, values: Floats) -> Array:
    scaled = np.nan_to_num(standardised(values, mean, spread, _FARTHEST))
    return np.column_stack([scaled, np.isnan(values)] if has_gaps else [scaled])


def _indicators(levels: Ints, codes: Ints) -> Array:
    return np.asarray(codes[:, None] == levels)
