"""Typing the columns of a text file, in a way that can be undone.

A column becomes numbers or booleans only if all its cells are such, apart from one spelling of "missing".
Anything else stays text, for the schema's kinds to interpret.
"""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabveil.files.spelling import INFINITY, NUMBER, WHOLE, Spelling, matches
from tabveil.stored import Frozen

MISSING_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", ".", "\\n"})


class CellStyle(Frozen):
    """How one typed column was written."""

    missing: str = ""
    numbers: Spelling = Spelling(point=True)
    true: str = "True"
    false: str = "False"


def parse_column(cells: pa.ChunkedArray) -> tuple[pd.Series, CellStyle | None]:
    """Give a column of text its natural type, with the style that restores it (None if it stays text)."""
    encoded = cells.combine_chunks().dictionary_encode()
    texts = pc.utf8_trim_whitespace(encoded.dictionary)
    absent = np.asarray(pc.is_in(pc.utf8_lower(texts), pa.array(MISSING_WORDS)))
    missing = pc.unique(texts.filter(absent)).to_pylist() or [""]
    if len(missing) == 1 and (typed := _parse_distinct(pc.if_else(absent, None, texts), missing[0])):
        values, style = typed
        nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}
        return values.take(encoded.indices).to_pandas(types_mapper=nullable.get if absent.any() else None), style
    return pc.if_else(pc.equal(cells, ""), None, cells).to_pandas(), None


def _parse_distinct(texts: pa.Array, missing: str) -> tuple[pa.Array, CellStyle] | None:
    present = texts.drop_null()
    if len(present) and matches(present, WHOLE).all():
        for integers in (pa.int64(), pa.uint64()):
            with suppress(pa.ArrowInvalid):
                return texts.cast(integers), CellStyle(missing=missing, numbers=Spelling())
        return None  # Too long for any integer type, and a float would lose digits.
    if matches(present, f"{NUMBER}|{INFINITY}").all():
        return texts.cast(pa.float64()), CellStyle(missing=missing, numbers=Spelling.of(present))
    if matches(present, "(?i)^(true|false)$").all():
        words = {word.lower(): word for word in present.to_pylist()}
        return pc.equal(pc.utf8_lower(texts), "true"), CellStyle(missing=missing, **words)
    return None


def write_column(column: pd.Series, style: CellStyle | None) -> pd.Series:
    """Give a column as the text that a file should hold."""
    style = style or CellStyle()
    if pd.api.types.is_bool_dtype(column.dtype):
        texts = pc.if_else(pa.array(column), style.true, style.false)
    elif pd.api.types.is_float_dtype(column.dtype):
        texts = style.numbers.write(column.to_numpy(na_value=np.nan))
    else:
        texts = pa.array(column if pd.api.types.is_integer_dtype(column.dtype) else column.astype("str"))
    written: pd.Series = texts.cast(pa.large_string()).fill_null(style.missing).to_pandas()
    return written
