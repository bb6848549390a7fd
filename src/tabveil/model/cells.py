"""Finding columns and cells that a user names, however they are typed, among those that a model knows."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd

from tabveil.columns import Encoding
from tabveil.columns.column import Column
from tabveil.columns.encoding import EncodedColumn
from tabveil.columns.kinds.measure import MeasureCodec
from tabveil.errors import unknown
from tabveil.stored import Floats, Ints

_ISO_LOCAL = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?"
_TRUTH = {"true": Decimal(1), "false": Decimal(0)}


def find_column(encoding: Encoding, label: object) -> EncodedColumn:
    """Give the column of this name, or else the only one that differs from it in case or outer spaces."""
    name = str(label)
    exact = [column for column in encoding.columns if column.name == name]
    found = exact or [each for each in encoding.columns if each.name.strip().casefold() == name.strip().casefold()]
    if len(found) != 1:
        raise unknown("column", label, encoding.positions)
    return found[0]


def find_levels(levels: Sequence[Any], cells: Iterable[Any]) -> Ints:
    """Give each cell's position among the levels, or -1. Another spelling counts if it fits only one level.

    >>> find_levels(["Male", 1, "a", "A"], [" male", "1.0", "A", "a ", "other"]).tolist()
    [0, 1, 3, -1, -1]
    """
    exact = {str(level): position for position, level in enumerate(levels) if level is not None}
    loose: dict[object, int] = {}
    for text, position in exact.items():
        loose[_meaning(text)] = -1 if _meaning(text) in loose else position
    return np.array([exact.get(text, loose.get(_meaning(text), -1)) for text in map(str, cells)], np.int32)


def _meaning(text: str) -> object:
    text = text.strip().casefold()
    with suppress(InvalidOperation):
        if Decimal(text).is_finite():
            return Decimal(text)
    return _TRUTH.get(text, text.removesuffix(" 00:00:00"))


def find_numbers(codec: MeasureCodec, column: Column) -> Floats:
    """Place each distinct value on a column's scale, or give NaN.

    A date may be spelled as the column spells it, or in ISO 8601. Without an offset, it is in the column's zone.
    """
    numbers = codec.numbers(column)
    if not codec.scale(column.name).is_time:
        return numbers
    texts = pd.Series(column.values.astype("str")).str.strip()
    local = pd.to_datetime(texts.where(texts.str.fullmatch(_ISO_LOCAL)), format="ISO8601", errors="coerce")
    zone, first = getattr(codec, "zone", None), np.ones(len(local), bool)
    moments = Column(column.name, local.dt.tz_localize(zone, ambiguous=first, nonexistent="NaT"))
    return np.where(local.notna(), moments.by_row(codec.numbers(moments), np.nan), numbers)
