"""Dates and times, cell by cell. pandas chooses one resolution for a column, by which a cell can spoil others."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabveil.columns.table import DAY
from tabveil.files.spelling import matches
from tabveil.stored import Floats, Ints, Mask

_DAYS = (
    *(f"%Y{gap}%m{gap}%d" for gap in "-/."),
    *(f"{a}{gap}{b}{gap}{year}" for year in ("%y", "%Y") for gap in "/.-" for a, b in (("%d", "%m"), ("%m", "%d"))),
    *(f"%d{gap}%b{gap}%Y" for gap in ("-", " ", "")),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M:%S %p", " %H:%M:%S%z", "T%H:%M", "T%H:%M:%S", "T%H:%M:%SZ", "T%H:%M:%S%z")
PATTERNS = tuple(day + time for day in _DAYS for time in _TIMES if day.startswith("%Y-") or not time.endswith("z"))
_ISO = ("%Y-%m-%d %H:%M:%S%z", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d")
AS_STORED = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S")
"""The patterns in which a workbook's dates arrive."""
CLOCK_PATTERNS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
_CLOCK = (
    r"(?i)^(?:(?P<days>-?\d{1,5}) days?,? \+?)?(?P<hours>[01]?\d|2[0-3])[:.](?P<minutes>[0-5]\d)"
    r"(?:[:.](?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?$"
)
_FRACTION = r"(?P<before>:\d\d:\d\d)(?P<fraction>\.\d+)"
RESOLUTIONS = ((0, DAY), (0, 3600), (0, 60), (0, 1), (3, 1), (6, 1))
"""Decimals and step, from days to microseconds."""


def looks_like_date(texts: pa.Array) -> Mask:
    return matches(texts, r"^\d{1,4}([-/.]\d{1,2}[-/.]|[- ]?[A-Za-z]{3,9}[- ]?)\d{1,4}([ T]\d+:.*)?$")


def clock_pattern(texts: pa.Array) -> Ints:
    """Give each time's position in `CLOCK_PATTERNS`, or -1."""
    position = matches(texts, r"\d[:.]\d\d[:.]\d") + 2 * matches(texts, "(?i)m$")
    return np.where(matches(texts, _CLOCK), position, -1)


def clock_seconds(texts: pa.Array) -> Floats:
    """Give the seconds in each time of day or duration, and NaN for any other text.

    >>> clock_seconds(pa.array(["0:01", "12:00:01.5 AM", "1 day, 0:00:02", "noon"])).tolist()
    [60.0, 1.5, 86402.0, nan]
    """
    parts = pc.extract_regex(texts, _CLOCK)
    days, hours, minutes, rest = (
        np.asarray(pc.utf8_lpad(pc.struct_field(parts, part), 1, "0").cast(pa.float64())) for part in range(4)
    )
    half = pc.struct_field(parts, "half")
    hours = np.where(matches(half, "."), hours % 12 + 12 * matches(half, "[pP]"), hours)
    return np.asarray(((days * 24 + hours) * 60 + minutes) * 60 + rest)


def _whole_seconds(texts: pa.Array, pattern: str) -> Floats:
    times = pc.strptime(texts, pattern.replace(".%f", ""), "s", error_is_null=True)
    return np.asarray(times.cast(pa.int64()).cast(pa.float64()))


def first_pattern(texts: pa.Array) -> Ints:
    """Give the first of `PATTERNS` that reads each text, or -1."""
    texts = pc.replace_substring_regex(texts, _FRACTION, r"\1")
    found = np.full(len(texts), -1)
    unread = np.flatnonzero(looks_like_date(texts))
    for index, pattern in enumerate(PATTERNS):
        read = _whole_seconds(texts.take(unread), pattern) > -2e10  # %Y also takes two digits, as an ancient year.
        found[unread[read]] = index
        unread = unread[~read]
    return found


def seconds(texts: pa.Array, pattern: str | None) -> Floats:
    """Give the seconds since 1970 of each text that follows the pattern or ISO 8601, and NaN for the others.

    >>> seconds(pa.array(["02/01/1970", "1970-01-01 00:00:01.5", "soon"]), "%d/%m/%Y").tolist()
    [86400.0, 1.5, nan]
    """
    fractions = pc.struct_field(pc.extract_regex(texts, _FRACTION), "fraction").cast(pa.float64()).fill_null(0)
    texts = pc.replace_substring_regex(texts, _FRACTION, r"\1")
    found = np.full(len(texts), np.nan)
    for each in (pattern, *_ISO) if pattern else _ISO:
        found = np.where(np.isnan(found), _whole_seconds(texts, each), found)
    return np.asarray(found + np.asarray(fractions))
