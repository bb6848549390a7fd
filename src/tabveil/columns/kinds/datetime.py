"""Dates and timestamps, whether stored as such or as text. On the scale they are seconds since 1970."""

import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pydantic import field_validator

from tabveil.columns.column import Column
from tabveil.columns.kinds.base import Guess
from tabveil.columns.kinds.measure import Measure, MeasureCodec
from tabveil.columns.table import Numbers
from tabveil.errors import InputError
from tabveil.files.spelling import matches
from tabveil.stored import Floats, Ints

_DAY = 86_400
_LOOKS_LIKE_A_DATE = r"^\s*\d{1,4}[-/. ]?(\d{1,2}[-/.]|[A-Za-z]{3,9}[-/ ]?)\d{1,4}"
_DATES = (
    *(f"%Y{gap}%m{gap}%d" for gap in "-/."),
    *(f"{a}{gap}{b}{gap}{year}" for year in ("%Y", "%y") for gap in "/.-" for a, b in (("%d", "%m"), ("%m", "%d"))),
    *(f"%d{gap}%b{gap}%Y" for gap in ("-", " ", "")),
    "%d %B %Y",
)
_TIMES = ("", *(gap + time for gap in " T" for time in ("%H:%M:%S", "%H:%M:%S.%f", "%H:%M")), " %I:%M:%S %p")
_FORMATS = tuple(date + time + zone for date in _DATES for time in _TIMES for zone in (("", "Z") if time else ("",)))


def _parse(texts: pd.Index, pattern: str) -> pd.DatetimeIndex:
    texts = texts.astype("str").str.strip()
    times = pd.to_datetime(texts, format=pattern, errors="coerce", utc=True)
    if ".%f" in pattern and times.hasnans:  # Writers commonly leave out a fraction of zero.
        times = times.where(times.notna(), _parse(texts, pattern.replace(".%f", "")))
    return times


def _find_format(column: Column) -> str | None:
    """Give the pattern that reads nearly all of a column's text, or None if it is not dates."""
    if column.holds != "string" or not column.present:
        return None
    probe = np.linspace(0, len(column.values) - 1, min(len(column.values), 200), dtype=int)
    likely = matches(column.texts.take(probe), _LOOKS_LIKE_A_DATE)
    if likely.mean() < 0.5:
        return None
    sample = column.values[probe[likely]]
    read = {pattern: len(_parse(sample, pattern).dropna()) for pattern in _FORMATS if _may_fit(pattern, sample[0])}
    if not read or max(read.values()) < 0.9 * len(sample):
        return None
    best = max(read, key=lambda pattern: read[pattern])
    swapped = best.replace("%d", "\0").replace("%m", "%d").replace("\0", "%m")
    if swapped not in _FORMATS:
        return best
    first, second = (len(_parse(column.values, pattern).dropna()) for pattern in (best, swapped))
    if first == second:
        raise InputError(
            f"The dates in column {column.name!r} could have the day or the month first. In a schema file, give it "
            f'kind = "datetime" and format = "{best}" or format = "{swapped}".'
        )
    return best if first > second else swapped


def _may_fit(pattern: str, text: str) -> bool:
    """Rule out most patterns by their punctuation, which is much quicker than parsing."""
    return set(re.findall("[-/:]", pattern)) == set(re.findall("[-/:]", text))


class DateTimeCodec(MeasureCodec):
    cells: Literal["timestamp", "date", "text"] = "timestamp"
    format: str | None = None
    fraction: int = 6
    """The digits that %f writes."""
    zone: str | None = None
    wall_clock: bool = False
    """The scale follows local time, because all values are local midnights."""
    decimals: int = 0
    step: int = 1

    def scale(self, name: str) -> Numbers:
        return Numbers(name, name, self.decimals, self.step, is_time=True)

    def read(self, column: Column) -> Floats:
        if self.format and column.holds not in ("datetime64", "datetime", "date"):
            times = _parse(column.values, self.format)
        else:
            times = pd.to_datetime(column.values, errors="coerce", utc=True, format="ISO8601")
        local = times.tz_convert(self.zone if self.wall_clock else "UTC").tz_localize(None)
        return np.where(local.isna(), np.nan, local.as_unit("us").to_numpy().astype(np.int64) / 1e6)

    def write(self, numbers: Floats) -> pd.Series:
        whole = np.floor(np.nan_to_num(numbers))
        micros = whole.astype(np.int64) * 10**6 + np.rint((np.nan_to_num(numbers) - whole) * 1e6).astype(np.int64)
        times: pd.Series[pd.Timestamp] = pd.Series(micros.astype("datetime64[us]")).mask(np.isnan(numbers))
        if self.cells == "date":
            return times.dt.date.astype(object).where(times.notna(), None)
        if self.format and self.cells == "text":
            return self._texts(times, self.format)
        if self.zone and self.wall_clock:
            return times.dt.tz_localize(self.zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")
        return times.dt.tz_localize("UTC").dt.tz_convert(self.zone) if self.zone else times

    def _texts(self, times: pd.Series, pattern: str) -> pd.Series:
        if "%z" in pattern:
            times = times.dt.tz_localize("UTC")
        before, found, after = pattern.partition("%f")
        texts: pd.Series[str] = times.dt.strftime(before)
        if found:
            texts += times.dt.strftime("%f").str[: self.fraction].str.ljust(self.fraction, "0")
        return texts + times.dt.strftime(after) if after else texts


class DateTime(Measure):
    name = "datetime"
    codec = DateTimeCodec

    format: str | None = None
    """The strftime pattern of dates written as text."""

    @field_validator("format")
    @classmethod
    def _readable(cls, pattern: str | None) -> str | None:
        try:
            if pattern is None or ("%" in pattern and _parse(pd.Index(["0"]), pattern) is not None):
                return pattern
        except (ValueError, re.error):
            pass
        raise ValueError('Give a strftime pattern such as "%d/%m/%Y"')

    @classmethod
    def detect(cls, column: Column) -> Guess | None:
        if column.holds in ("datetime64", "datetime", "date"):
            return Guess(cls(), "stored as dates or timestamps")
        pattern = _find_format(column)
        return Guess(cls(format=pattern), "text that reads as dates") if pattern else None

    def learn(self, column: Column) -> DateTimeCodec:
        codec = DateTimeCodec(missing=self.missing, format=self.format)
        if column.holds == "date":
            codec = codec.model_copy(update={"cells": "date"})
        elif isinstance(column.values, pd.DatetimeIndex) and column.values.tz is not None:
            midnights = bool((column.values == column.values.normalize()).all())
            codec = codec.model_copy(update={"zone": str(column.values.tz), "wall_clock": midnights})
        elif column.present and column.holds not in ("datetime64", "datetime"):
            pattern = self.format or _find_format(column)
            if pattern is None:
                raise InputError(
                    f"The dates in column {column.name!r} cannot be read. Give their format in the schema."
                )
            codec = codec.model_copy(
                update={"cells": "text", "format": pattern, "fraction": _fraction(column, pattern)}
            )
        seconds = codec.numbers(column)
        on_scale = ~np.isnan(seconds)
        decimals, step = _resolution(seconds[on_scale], column.holders[on_scale], column.min_count)
        return codec.model_copy(update={"decimals": decimals, "step": step}).with_markers(column, "dates in its format")


def _fraction(column: Column, pattern: str) -> int:
    if ".%f" not in pattern:
        return 6
    digits = pc.extract_regex(column.texts, r":\d\d\.(?P<digits>\d+)").field("digits")
    return int(pc.max(pc.utf8_length(digits)).as_py() or 6)


def _resolution(seconds: Floats, holders: Ints, min_count: int) -> tuple[int, int]:
    """Give the coarsest decimals and step that all but a few odd values keep to."""
    allowed = min(min_count - 1, 0.01 * holders.sum())
    for decimals, step in ((0, _DAY), (0, 3600), (0, 60), (0, 1), (3, 1)):
        if holders[Numbers("", "", decimals, step).round(seconds) != seconds].sum() <= allowed:
            return decimals, step
    return 6, 1
