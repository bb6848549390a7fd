"""The real, synthetic and control rows on one encoding, with nothing withheld."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tabveil.columns import Encoding, Schema, Table, unit_codes
from tabveil.errors import InputError


@dataclass(frozen=True)
class Part:
    """Some rows as written, and as a table."""

    frame: pd.DataFrame
    table: Table


@dataclass(frozen=True)
class Rows:
    real: Part
    synthetic: Part
    controls: Part | None
    """Real rows that had no influence on the synthetic ones."""
    encoding: Encoding
    min_count: int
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
        frames = [real, _conform(synthetic, real, "synthetic", optional)]
        if controls is not None:
            frames.append(_conform(controls, real, "holdout", optional=[name for name in optional if name != unit]))
        together = pd.DataFrame({name: _join([frame[name] for frame in frames]) for name in real.columns})
        columns = list(replace(schema, min_count=1).examine(together, target))
        encoding = Encoding.learn(schema, columns)
        table = encoding.encode(columns)
        parts, start = [], 0
        for index, frame in enumerate(frames):
            own = together.iloc[start : start + len(frame)].reset_index(drop=True)
            units = None if index == 1 else unit_codes(own, unit)
            parts.append(Part(own, replace(table.take(np.arange(start, start + len(frame))), units=units)))
            start += len(frame)
        return cls(parts[0], parts[1], None if controls is None else parts[2], encoding, schema.min_count, target, unit)


def _conform(frame: pd.DataFrame, real: pd.DataFrame, what: str, optional: Sequence[str]) -> pd.DataFrame:
    lacking = [name for name in real.columns if name not in frame.columns and name not in optional]
    extra = [name for name in frame.columns if name not in real.columns]
    for names, problem in ((lacking, "lacks"), (extra, "has, unlike the real one,")):
        if names:
            listed = ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
            # A table without a header row has its first cells for names.
            shown = f"{len(names)} columns" if len(extra) == frame.shape[1] and names is extra else listed
            raise InputError(f"The {what} table {problem} {shown}. Give both tables the same columns.")
    if frame.empty:
        raise InputError(f"The {what} table has no rows. Give a table with a header row and its data.")
    return frame.reindex(columns=real.columns)


def _join(parts: Sequence[pd.Series]) -> pd.Series:
    """Put one column's parts end to end. Parts of different types meet as text, so that 1, 1.0 and "1" agree."""
    parts = [
        part.astype(part.cat.categories.dtype if part.notna().all() else object) if part.dtype == "category" else part
        for part in parts
    ]
    parts = [part.astype("str").astype(float) if "float32" in str(part.dtype).lower() else part for part in parts]
    filled = [part for part in parts if part.notna().any()]
    kinds = {pd.api.types.infer_dtype(part) for part in filled}
    if len(kinds) > 1 and not kinds <= {"integer", "floating", "mixed-integer-float"}:
        parts = [part.astype("str").str.replace(r"^(-?\d+)\.0$", r"\1", regex=True) for part in parts]
    elif filled:
        parts = [
            part if part.notna().any() else filled[0].iloc[:0].convert_dtypes().reindex(part.index) for part in parts
        ]
    return pd.concat(parts, ignore_index=True)
