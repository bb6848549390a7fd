"""Identifiers: keys, names and other text that points at one person. They are replaced, never modelled."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabveil.columns.column import Column
from tabveil.columns.kinds.base import Codec, Guess, Kind
from tabveil.columns.kinds.category import MISSING_LABEL
from tabveil.columns.kinds.number import numbers_in, read_numbers
from tabveil.columns.table import Categories, Field
from tabveil.files.spelling import matches
from tabveil.stored import Array, Ints

_KEY_WORDS = frozenset({"id", "idx", "index", "key", "no", "nr", "nbr", "seqn", "uid", "pid", "eid", "mrn", "ssn"})
_ENOUGH_TO_TELL = 30


class IdentifierCodec(Codec):
    """Numbers the output's rows in a range, or under a prefix, that no real value uses."""

    keeps_values = False

    first: int | None = None
    """The first surrogate of a numeric column."""
    prefix: str = ""
    has_missing: bool = False

    def fields(self, name: str) -> list[Field]:
        return [Categories(f"{name} (present)", name, ("(a value)", MISSING_LABEL), 1)] if self.has_missing else []

    def encode(self, column: Column) -> list[Array]:
        return [(column.codes < 0).astype(np.int32)] if self.has_missing else []

    def decode(self, arrays: Sequence[Array], row_numbers: Ints, rng: np.random.Generator) -> pd.Series:
        numbers = pd.Series(row_numbers, dtype="Int64")
        if self.first is None:
            cells = self.prefix + (numbers + 1).astype("str").str.zfill(6)
        else:
            cells = numbers.astype(object) + self.first
        return cells.mask(arrays[0] == 1) if self.has_missing else cells


class Identifier(Kind):
    name = "identifier"
    codec = IdentifierCodec

    @classmethod
    def detect(cls, column: Column) -> Guess | None:
        if column.is_unit:
            return Guess(cls(), "it names the unit")
        distinct = len(column.values)
        if column.is_target or distinct < _ENOUGH_TO_TELL:
            return None
        numbers = numbers_in(column)
        if numbers is None:
            mostly_rare = column.counts[column.counts < 5].sum() > 0.8 * column.present
            return Guess(cls(), "nearly every value is rare") if mostly_rare else None
        if not len(numbers) or (numbers != np.rint(numbers)).any():
            return None
        if column.words and column.words[-1] in _KEY_WORDS and distinct > 0.2 * column.present:
            return Guess(cls(), "whole numbers with the name of a key")
        if distinct == column.present and _too_dense_for_chance(numbers):
            return Guess(cls(), "whole numbers that never repeat")
        return None

    def learn(self, column: Column) -> IdentifierCodec:
        if pd.api.types.is_numeric_dtype(column.series.dtype) or column.holds == "integer":
            return IdentifierCodec(first=_first_unused(column), has_missing=column.has_missing)
        prefix = "syn-"
        while matches(column.texts, f"^{prefix}\\d").any():
            prefix = f"syn{hashlib.sha256(prefix.encode()).hexdigest()[:3]}-"
        return IdentifierCodec(prefix=prefix, has_missing=column.has_missing)


def _too_dense_for_chance(numbers: Array) -> bool:
    """Say whether measurements this closely packed would have repeated about 20 times."""
    return bool(len(numbers) / np.median(np.diff(np.sort(numbers))).clip(1) > 40)


def _first_unused(column: Column) -> int:
    """Start at the next power of ten, which says no more about the real keys than their length."""
    numbers = read_numbers(column)
    largest = int(numbers[np.isfinite(numbers)].max(initial=0))
    first = 10 ** len(str(largest))
    # Keys that fill 64 bits leave no room above. They are sparse, so the lowest numbers are nearly always free.
    return int(first if first <= 10**18 or numbers.min() < 10**9 else 1)
