"""Dividing a table for trials. The controls of a later release are set aside first, and no trial sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabveil.columns import unit_codes
from tabveil.errors import InputError
from tabveil.evaluation import choose_controls
from tabveil.files import Data, Source
from tabveil.files.batches import open_large
from tabveil.model import MIN_ROWS, check_size
from tabveil.model.settings import rows_digest
from tabveil.model.subsample import TRAIN_ROWS
from tabveil.privacy import CONTROL_SHARE, as_written, secret_controls
from tabveil.seeds import stream
from tabveil.stored import Mask

HELD_OUT_SHARE = 0.25
LEAST_HELD_OUT, MOST_HELD_OUT = 2_000, 10_000
"""As many rows are scored on as may be trained on, within these limits and if the share has them."""


@dataclass(frozen=True)
class Opened:
    """A table as `run` opens it."""

    source: Source
    target: str | None
    unit: str | None

    @classmethod
    def of(cls, data: Data, target: str | int | None, unit: str | int | None, is_formal: bool = False) -> Self:
        source = open_large(data, None if is_formal else TRAIN_ROWS, (target, unit), digests=unit is None)
        check_size(source, 0 if is_formal else MIN_ROWS)
        return cls(source, source.column(target), source.column(unit))

    def controls(self, salt: int) -> Mask:
        return choose_controls(self.source.frame, self.unit, salt)

    def formal_controls(self, data: Data, salt: int) -> tuple[Mask, Source]:
        """Give the controls of a release with a guarantee, and the table as such a release reads it."""
        written = as_written(data, self.source)
        return secret_controls(written, self.unit, CONTROL_SHARE, salt), written

    def digest(self, rows: Mask | None = None) -> str:
        return rows_digest(self.source.frame if rows is None else self.source.frame[rows])

    def divide(self, is_control: Mask, held_out: int, most: int, seed: int) -> list[Source]:
        """Give the training rows, and then so many parts to score on. A unit's rows stay together."""
        rng, rows = stream(seed, "trial rows"), np.flatnonzero(~is_control)
        units = unit_codes(self.source.frame, self.unit)
        distinct, units = np.unique(rows if units is None else units[rows], return_inverse=True)
        places = rng.permutation(len(distinct))[units] / len(distinct)
        # Each part takes its share of what the earlier ones leave.
        edges = [1 - (1 - HELD_OUT_SHARE) ** part for part in range(1, held_out + 1)]
        parts = np.searchsorted(edges, places, side="right")
        chosen = np.full(len(is_control), -1)
        for part in range(held_out + 1):
            size = most if part == held_out else min(max(most, LEAST_HELD_OUT), MOST_HELD_OUT)
            own = rng.permutation(rows[parts == part])[:size]
            if len(own) < MIN_ROWS:
                few = f"rows, or too few values of {self.unit!r}," if self.unit else "rows"
                raise InputError(
                    f"The table has too few {few} for trials: the training rows and the rows that they are scored on "
                    f"need {MIN_ROWS} each. Give more, or use `tabveil run` with its defaults."
                )
            chosen[own] = part
        read = self.source.take(chosen >= 0)
        return [read.take(chosen[chosen >= 0] == part) for part in (held_out, *range(held_out))]


def without(source: Source, columns: Sequence[str]) -> Source:
    frame = source.frame.drop(columns=[source.column(name) or "" for name in columns])
    return Source(frame, tuple(frame.columns), None if columns else source.format, source.paths)


def cells_digest(frame: pd.DataFrame) -> str:
    """Name a table's columns and cells, in their order."""
    return rows_digest(frame.reset_index(drop=True).rename_axis("\0row").reset_index())
