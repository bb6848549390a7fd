"""Categories and booleans: columns whose values are kept as they are, from a list."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabveil.columns.column import Cell, Column, plain_cell
from tabveil.columns.kinds.base import Codec, Guess, Kind
from tabveil.columns.table import Categories, Field
from tabveil.errors import InputError
from tabveil.stored import Array, Ints, Mask

MAX_LEVELS = 20_000
MISSING_LABEL = "(missing)"
_WORD_PAIRS = ({"true", "false"}, {"yes", "no"}, {"t", "f"}, {"y", "n"})


def positions_in(levels: Sequence[Cell], column: Column) -> Ints:
    """Give each distinct value's position among the levels, or -1."""
    position = {level: index for index, level in enumerate(levels)}
    return np.array([position.get(plain_cell(value), -1) for value in column.values.tolist()], dtype=np.int32)


def sorted_cells(values: pd.Index) -> list[Cell]:
    """Sort values of any types, so that the order says nothing about the rows."""
    cells = [plain_cell(value) for value in values.tolist()]
    return sorted(cells, key=lambda cell: (0, cell) if isinstance(cell, int | float) else (1, str(cell)))


def label_of(cell: Cell) -> str:
    return MISSING_LABEL if cell is None else str(cell)


def cells_at(levels: Sequence[Cell], codes: Ints) -> pd.Series:
    return pd.Series(np.array(levels, dtype=object)[codes], dtype=object)


class CategoryCodec(Codec):
    levels: tuple[Cell, ...]
    """The common values. None, in last place, stands for an empty cell."""
    ordered: bool | None = None
    """Whether a pandas Categorical was ordered; None for any other type."""

    def fields(self, name: str) -> list[Field]:
        missing = len(self.levels) - 1 if self.levels[-1] is None else None
        return [Categories(name, name, tuple(map(label_of, self.levels)), missing)]

    def encode(self, column: Column) -> list[Array]:
        return [column.by_row(positions_in(self.levels, column).clip(0), len(self.levels) - 1)]

    def decode(self, arrays: Sequence[Array], row_numbers: Ints, rng: np.random.Generator) -> pd.Series:
        cells = cells_at(self.levels, arrays[0])
        if self.ordered is None:
            return cells
        return cells.astype(pd.CategoricalDtype([level for level in self.levels if level is not None], self.ordered))

    def withheld(self, column: Column) -> Mask:
        return ~column.common


class Category(Kind):
    name = "category"
    codec = CategoryCodec

    categories: tuple[str | bool | int | float, ...] | None = None
    """All possible values, as public knowledge. Only the user sets them."""

    @classmethod
    def detect(cls, column: Column) -> Guess | None:
        return Guess(cls(), f"{len(column.values):,} distinct values" if column.present else "no values at all")

    def learn(self, column: Column) -> CategoryCodec:
        common = column.values[column.common]
        if column.min_count > 1 and len(common) > MAX_LEVELS:
            raise InputError(
                f"Column {column.name!r} has {len(common):,} categories, and the limit is {MAX_LEVELS:,}. "
                'Group them, or set kind = "identifier" for it in the schema.'
            )
        dtype = column.series.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            levels, ordered = dtype.categories[dtype.categories.isin(common)].tolist(), bool(dtype.ordered)
        else:
            levels, ordered = sorted_cells(common), None
        if column.has_missing or not levels:
            levels.append(None)
        return CategoryCodec(levels=tuple(levels), ordered=ordered)


class Boolean(Category):
    name = "boolean"

    @classmethod
    def detect(cls, column: Column) -> Guess | None:
        if column.holds == "boolean":
            return Guess(cls(), "true or false")
        if len(column.values) == 2 and {text.lower() for text in column.texts.to_pylist()} in _WORD_PAIRS:
            return Guess(cls(), "two words for yes and no")
        return None
