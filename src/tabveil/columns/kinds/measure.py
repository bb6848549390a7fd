"""What numbers and dates share: a value on a scale, or else a marker such as `<0.3`, `?` or infinity."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabveil.columns.column import Cell, Column
from tabveil.columns.kinds.base import Codec, Kind
from tabveil.columns.kinds.category import cells_at, label_of, positions_in, sorted_cells
from tabveil.columns.table import Categories, Field, Numbers
from tabveil.errors import InputError
from tabveil.files.spelling import parse_numbers
from tabveil.stored import Array, Floats, Ints, Mask

FEW_VALUES = 30
"""A column with no more distinct values than this is a list of codes or counts, with nothing in between."""


Missing = tuple[str | int | float, ...]


class Measure(Kind):
    missing: Missing = ()
    """Values that stand for no measurement, such as -200. They recur as they are, off the scale."""
    bounds: tuple[float, float] | tuple[str, str] | None = None
    """The least and greatest possible values, as public knowledge. Only the user sets them. Dates are ISO text."""


class MeasureCodec(Codec):
    """One `Numbers` field, after a `Categories` field that says which marker, if any, stands in its place."""

    missing: Missing = ()
    markers: tuple[Cell, ...] = ()
    """The common cells that are off the scale. None, in last place, stands for an empty cell."""

    @abstractmethod
    def scale(self, name: str) -> Numbers:
        """Describe the `Numbers` field."""

    @abstractmethod
    def read(self, column: Column) -> Floats:
        """Place each distinct value on the scale, or give NaN."""

    @abstractmethod
    def write(self, numbers: Floats) -> pd.Series:
        """Give the cells for numbers on the scale, and an empty one for NaN."""

    def numbers(self, column: Column) -> Floats:
        """Give each distinct value's place on the scale, and NaN for all that are markers."""
        numbers = self.read(column)
        off_scale = ~np.isfinite(numbers)
        if self.missing:
            texts = pa.array([str(marker) for marker in self.missing])
            off_scale |= np.isin(np.asarray(column.texts), np.asarray(texts))
            off_scale |= np.isin(parse_numbers(column.texts), parse_numbers(texts))
        return np.where(off_scale, np.nan, numbers)

    def with_markers(self, column: Column, expected: str) -> Self:
        """Learn the markers, unless the column is mostly something other than the `expected` values."""
        off_scale = np.isnan(self.numbers(column))
        if column.min_count > 1 and off_scale.sum() > max(FEW_VALUES, len(off_scale) / 2):
            raise InputError(f"Most values of column {column.name!r} are not {expected}. Correct it in the schema.")
        markers = sorted_cells(column.values[off_scale & column.common])
        if markers and column.has_missing:
            markers.append(None)
        return self.model_copy(update={"markers": tuple(markers)})

    def fields(self, name: str) -> list[Field]:
        if not self.markers:
            return [self.scale(name)]
        labels = ("(a value)", *map(label_of, self.markers))
        missing = len(self.markers) if self.markers[-1] is None else None
        return [Categories(f"{name} (marker)", name, labels, missing), self.scale(name)]

    def encode(self, column: Column) -> list[Array]:
        numbers = self.numbers(column)
        values = column.by_row(numbers, np.nan)
        if not self.markers:
            return [values]
        return [column.by_row(positions_in(self.markers, column) + 1, len(self.markers)), values]

    def decode(self, arrays: Sequence[Array], row_numbers: Ints, rng: np.random.Generator) -> pd.Series:
        cells = self.write(arrays[-1])
        if not self.markers:
            return cells
        # Where the arrays disagree a marker wins, and a value that is absent takes the last marker.
        marked = (arrays[0] > 0) | np.isnan(arrays[-1])
        return cells.astype(object).mask(marked, cells_at(self.markers, arrays[0] - 1))

    def withheld(self, column: Column) -> Mask:
        """Withhold rare markers, and rare numbers that cannot be smoothed: too few, or among a few codes."""
        rare = ~column.common
        on_scale = ~np.isnan(self.numbers(column))
        holders = column.holders[on_scale & rare].sum()
        among_codes = on_scale.sum() <= FEW_VALUES and holders < 0.1 * column.holders[on_scale].sum()
        return rare if among_codes or holders < 2 * column.min_count else rare & ~on_scale


def common_step(multiples: Floats) -> int:
    """Give the largest whole number that divides all these whole numbers, if they are enough to show one.

    >>> common_step(np.arange(60.0, 200, 2))
    2
    """
    if len(multiples) < 10 or np.abs(multiples).max() > 2**53:
        return 1
    return max(1, int(np.gcd.reduce(multiples.astype(np.int64))))
