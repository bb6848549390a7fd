"""Files under a guarantee: their cells as written, and a format that says nothing of the rows.

No format or setting gets through unless it is listed here.
"""

import os
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from tabveil.errors import InputError
from tabveil.files import Data, Format, Source, open_source
from tabveil.files.delimited import Delimited
from tabveil.files.excel import Excel
from tabveil.files.notation import Notation
from tabveil.files.origins import Origin
from tabveil.files.statistical import Statistical, Variable
from tabveil.files.text_cells import CellStyle

_LAYOUT = {"titles", "has_header", "headers", "spacers"}
_TEXT = {"bom", "newline"}  # One accented letter decides the encoding, so the output is UTF-8.
_PUBLIC: dict[str, dict[str, bool | set[str]]] = {
    "delimited": {"text": _TEXT, "layout": _LAYOUT}
    | dict.fromkeys(("delimiter", "declares_delimiter", "database_table"), True),
    "excel": {"sheet": True, "layout": _LAYOUT},
    "parquet": {},  # Writers choose column types by the cells.
    "statistical": {"package": True, "table": True},
    "zeek": {"text": _TEXT, "separator": True, "settings": True, "types": True, "is_closed": True},
}
_TYPED_BY_COLUMN = ("delimited", "excel", "zeek")
_SIGNS = r"[$€£¥%]"


def check_format(found: Format | None) -> None:
    if found is not None and found.name not in _PUBLIC:
        raise InputError(
            f"Under --epsilon the columns must be public, but in a {found.name} file they depend on the rows. "
            "Save the columns that you need as CSV or Parquet."
        )


def as_written(data: Data, source: Source) -> Source:
    """Give the same rows without the reader's judgement of whole columns, which one odd cell can change."""
    check_format(source.format)
    if source.format is None or source.format.name not in _TYPED_BY_COLUMN:
        return source
    if not isinstance(data, Origin | str | os.PathLike | list | tuple):
        # The frame is the input. Its gaps would have stayed text, had one cell been a word.
        styles = source.format.styles if isinstance(source.format, Delimited) else {}
        gaps = {name: style.missing for name, style in styles.items() if style.missing and name in source.frame}
        return replace(source, frame=source.frame.astype(dict.fromkeys(gaps, object)).fillna(gaps))
    origin = data if isinstance(data, Origin) else Origin.of(data)
    if origin.url:
        return source
    reading = origin.reading.model_copy(update={"text": tuple(source.frame.columns)})
    frame = open_source(replace(origin, reading=reading)).frame
    mark = reading.decimal or _decimal_mark(source.format)
    plain = {name: frame[name] if name in origin.reading.text else _plain(frame[name], mark) for name in frame.columns}
    return replace(source, frame=pd.DataFrame(plain, copy=False))


def _decimal_mark(found: Format) -> str:
    """Give the mark of most columns that have one. It is part of the dialect."""
    styles = found.styles.values() if isinstance(found, Delimited) else ()
    marks = [style.notation.decimal if style.notation else "." for style in styles if style.numbers.point]
    return "," if 2 * marks.count(",") > len(marks) else "."


def _plain(texts: pd.Series, mark: str) -> pd.Series:
    """Write each number plainly.

    >>> _plain(pd.Series(["1.234,5 €", "<0,3", "1.2.3", "0.125"]), ",").tolist()
    ['1234.5', '<0.3', '1.2.3', '0.125']
    """
    gap = "[{}'’ \u00a0\u202f]".format("." if mark == "," else ",")
    number = rf"[<>]?-?{_SIGNS}? ?-?(0|[1-9]\d*|[1-9]\d{{0,2}}({gap}\d{{3}})+)([{mark}]\d+)?([eE][+-]?\d+)? ?{_SIGNS}?"
    plain = texts.str.replace(f"{gap}|{_SIGNS}", "", regex=True).str.replace(mark, ".")
    return texts.mask(texts.str.fullmatch(number), plain)


def public_format(found: Format | None, missing_texts: Mapping[str, str]) -> Format | None:
    """Keep the header and the dialect, and add each column's bought spelling of an empty cell."""
    if found is None:
        return None
    public = type(found)(suffix=found.suffix, **found.model_dump(include=_PUBLIC[found.name]))
    if isinstance(found, Delimited):
        notation = Notation(decimal=",") if _decimal_mark(found) == "," else None
        styles = {name: CellStyle(missing=text, notation=notation) for name, text in missing_texts.items()}
        return public.model_copy(update={"styles": styles})
    if isinstance(found, Excel):
        return public.model_copy(update={"missing": {name: text for name, text in missing_texts.items() if text}})
    if isinstance(found, Statistical):
        variables = {name: Variable(label=each.label) for name, each in found.variables.items()}
        return public.model_copy(update={"variables": variables})
    return public
