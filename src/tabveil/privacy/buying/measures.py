"""Numbers, dates and times: how they are written, their markers, and the ranges in which they lie."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from tabveil.columns.kinds.datetime import EPOCH_DIGITS, DateTime, DateTimeCodec
from tabveil.columns.kinds.measure import Measure, MeasureCodec
from tabveil.columns.kinds.number import Integer, Number, NumberCodec
from tabveil.columns.kinds.time import Time, TimeCodec
from tabveil.files.text_cells import MISSING_WORDS
from tabveil.privacy import dates
from tabveil.privacy.buying.bought import NULLABLE, Bought, typed
from tabveil.privacy.buying.ranges import RangeBuyer
from tabveil.privacy.buying.survey import Survey
from tabveil.privacy.cells import CLOCK, DATE, SPAN, TEXT, TIMESTAMP, ZONED, Cells
from tabveil.privacy.declarations import bounds_on_scale
from tabveil.stored import Floats, Ints

Read = Callable[[Cells], Floats]


def buy_numbers(survey: Survey, kind: Measure) -> Bought:
    decimals = kind.decimals if isinstance(kind, Number) else 0
    if decimals is None and survey.decimals == 0:  # One odd cell can make `tabveil schema` write "number".
        return buy_numbers(survey, Integer(bounds=kind.bounds, missing=kind.missing))
    is_whole = isinstance(kind, Integer)
    codec = NumberCodec(
        decimals=survey.decimals if decimals is None else decimals, cells="int" if is_whole else "float"
    )
    return _buy(survey, kind, codec, "int64" if is_whole else "float64", lambda cells: cells.numbers)


def buy_dates(survey: Survey, kind: DateTime, stores_dates: bool) -> Bought:
    if kind.epoch:
        return _buy_epochs(survey, kind, EPOCH_DIGITS[kind.epoch])
    storage = survey.date_storage
    pattern = (kind.format or survey.date_pattern()) if storage == TEXT else None
    if stores_dates and pattern in dates.AS_STORED:
        storage, pattern = TIMESTAMP, None

    def read(cells: Cells) -> Floats:
        return dates.seconds(cells.texts, pattern)

    decimals, step = survey.resolution(read)
    written = pattern.replace("%S", "%S.%f") if pattern and decimals and not kind.format else pattern
    cells: Literal["timestamp", "date", "text"] = "text" if pattern else "date" if storage == DATE else "timestamp"
    zone = "UTC" if storage == ZONED else None
    codec = DateTimeCodec(cells=cells, format=written, fraction=decimals or 6, zone=zone, decimals=decimals, step=step)
    dtype = {"text": "str", "date": "object"}.get(cells, "datetime64[us, UTC]" if zone else "datetime64[us]")
    return _buy(survey, kind.model_copy(update={"format": written}), codec, dtype, read)


def _buy_epochs(survey: Survey, kind: DateTime, digits: int) -> Bought:
    def read(cells: Cells) -> Floats:
        return cells.numbers / 10.0**digits

    decimals, step = survey.resolution(read)
    codec = DateTimeCodec(epoch=kind.epoch, decimals=decimals, step=step)
    return _buy(survey, kind, codec, "int64" if decimals <= digits else "float64", read)


def buy_times(survey: Survey, kind: Time) -> Bought:
    def read(cells: Cells) -> Floats:
        return dates.clock_seconds(cells.texts)

    storage, (decimals, step) = survey.time_storage, survey.resolution(read)
    cells: Literal["time", "duration", "text"] = (
        "time" if storage == CLOCK else "duration" if storage == SPAN else "text"
    )
    pattern = None
    if cells == "text":
        pattern = kind.format or survey.clock_pattern().replace("%S", "%S.%f" if decimals else "%S")
    codec = TimeCodec(cells=cells, format=pattern, fraction=decimals or 6, decimals=decimals, step=step)
    dtype = {"text": "str", "time": "object", "duration": "timedelta64[us]"}[cells]
    return _buy(survey, kind.model_copy(update={"format": pattern}), codec, dtype, read)


def _buy(survey: Survey, kind: Measure, codec: MeasureCodec, dtype: str, read: Read) -> Bought:
    """Buy the common values, which are markers or points on the scale, and then the ranges around them."""
    field, bounds = codec.scale(survey.column), bounds_on_scale(survey.column, kind)
    placeholders = Cells.of(kind.missing)

    def count(purpose: str, lows: Floats, highs: Floats) -> Floats:
        def place(cells: Cells) -> Ints:
            numbers = on_scale(cells)
            found = np.searchsorted(highs, numbers).clip(max=len(highs) - 1)
            return np.where((lows[found] <= numbers) & (numbers <= highs[found]), found, -1)

        return survey.histogram(purpose, place, len(lows))

    buyer = RangeBuyer(field, count, survey.sigma)
    limits = buyer.within(bounds) if bounds else None

    def on_scale(cells: Cells) -> Floats:
        numbers = read(cells)
        is_placeholder = (cells.among(placeholders.texts.to_pylist()) >= 0) | np.isin(numbers, read(placeholders))
        return np.where(is_placeholder, np.nan, field.round(numbers.clip(*limits or (-1e100, 1e100))))

    common = on_scale(Cells.of(list(survey.common)))
    markers = {text: n for (text, n), number in zip(survey.common.items(), common, strict=True) if np.isnan(number)}
    ranges = buyer.buy(bounds, common[~np.isnan(common)])
    if not len(ranges.lows) and not markers:
        markers = {"": round(survey.rows)}
    # One word for "missing" is an empty cell, as the reader would have it. Anything more is kept as markers.
    is_numeric = dtype in ("int64", "float64")
    gap = next(iter(markers)) if len(markers) == 1 and is_numeric else ""
    gap = gap if gap.lower() in MISSING_WORDS else ""
    texts = tuple(sorted(markers, key=lambda text: text == gap))
    values = tuple(None if text == gap else typed(text) for text in texts) if texts != (gap,) else ()
    types = {type(value) for value in values if value is not None}
    if types and dtype != "str":
        dtype = "object" if not (is_numeric and types <= {int, float}) else "float64" if float in types else dtype
    return Bought.of(
        survey.column,
        kind,
        codec.model_copy(update={"markers": values, "bounds": limits}),
        NULLABLE.get(dtype, dtype) if gap in markers else dtype,
        [markers[text] for text in texts],
        ranges,
        texts=texts,
        scale=on_scale if len(ranges.lows) else None,
        missing_text=gap,
    )
