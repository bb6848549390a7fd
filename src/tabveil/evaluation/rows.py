"""The real, synthetic and control rows on one encoding, with nothing withheld."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tabveil.columns import Categories, Encoding, Numbers, Schema, Table, comparable, unit_codes
from tabveil.evaluation.alignment import conform, join
from tabveil.evaluation.results import Figures
from tabveil.stored import Mask


@dataclass(frozen=True)
class Part:
    """Some rows as written, and as a table."""

    frame: pd.DataFrame
    table: Table

    def take(self, rows: Mask) -> "Part":
        return Part(self.frame[rows].reset_index(drop=True), self.table.take(rows))


@dataclass(frozen=True)
class Rows:
    real: Part
    synthetic: Part
    controls: Part | None
    """Real rows that had no influence on the synthetic ones."""
    schema: Schema
    encoding: Encoding
    target: str | None
    unit: str | None

    @classmethod
    def align(
        cls,
        real: pd.DataFrame,
        synthetic: pd.DataFrame,
        controls: pd.DataFrame | None,
        schema: Schema,
        target: str | None,
        unit: str | None,
    ) -> Self:
        """Encode all rows together under the real rows' complete schema. Other tools may have dropped identifiers."""
        optional = [name for name, kind in schema.columns.items() if not kind.codec.keeps_values]
        frames = [real, conform(synthetic, real, "synthetic", optional)]
        if controls is not None:
            frames.append(conform(controls, real, "holdout", optional=[name for name in optional if name != unit]))
        reals, made = comparable(schema, frames[::2], frames[1], target, unit)
        frames = [reals[0], made, *reals[1:]]
        together = pd.DataFrame(
            {name: join([frame[name] for frame in frames], schema.columns[name]) for name in real.columns}, copy=False
        )
        columns = list(replace(schema, min_count=1).examine(together, target))
        encoding = Encoding.learn(schema, columns)
        table = encoding.encode(columns)
        # A tool that dropped an identifier has said nothing about where it is empty.
        kept = [index for index, field in enumerate(table.fields) if _is_compared(field.source, frames, optional)]
        parts, start = [], 0
        for index, frame in enumerate(frames):
            rows = slice(start, start + len(frame))
            own = together.iloc[rows].reset_index(drop=True)
            fields, arrays = tuple(table.fields[i] for i in kept), tuple(table.arrays[i][rows] for i in kept)
            parts.append(Part(own, Table(fields, arrays, len(own), None if index == 1 else unit_codes(own, unit))))
            start += len(frame)
        return cls(parts[0], parts[1], None if controls is None else parts[2], schema, encoding, target, unit)

    @property
    def min_count(self) -> int:
        return self.schema.min_count

    @property
    def tables(self) -> list[Table]:
        """The real table, the synthetic one and, if there are any, the controls."""
        return [part.table for part in (self.real, self.synthetic, self.controls) if part]

    def positions(self, *columns: str) -> list[int]:
        """Give the fields that stand for these columns."""
        return [index for index, field in enumerate(self.real.table.fields) if field.source in columns]

    @property
    def main_fields(self) -> list[int]:
        """All fields but those that only say why a number is absent, and so would give each other away."""
        fields = self.real.table.fields
        measured = {field.source for field in fields if isinstance(field, Numbers)}
        return [i for i, field in enumerate(fields) if not (isinstance(field, Categories) and field.source in measured)]


def _is_compared(name: str, frames: Iterable[pd.DataFrame], optional: Iterable[str]) -> bool:
    return name not in optional or all(frame[name].notna().any() for frame in frames)


def figures(values: Iterable[float | None]) -> Figures:
    """Name one value for each of `Rows.tables`."""
    return Figures(**dict(zip(Figures.model_fields, values, strict=False)))


def some(table: Table, most: int, rng: np.random.Generator) -> Table:
    """Give at most so many rows, in a random order."""
    return table.take(rng.permutation(table.rows)[:most])


def stacked(first: Table, second: Table) -> Table:
    arrays = tuple(map(np.concatenate, zip(first.arrays, second.arrays, strict=True)))
    return Table(first.fields, arrays, first.rows + second.rows)


def selected(table: Table, fields: Iterable[int]) -> Table:
    fields = list(fields)
    return replace(table, fields=tuple(table.fields[i] for i in fields), arrays=tuple(table.arrays[i] for i in fields))
