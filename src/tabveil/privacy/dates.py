"""Dates, read cell by cell. pandas chooses a resolution for a whole column, by which one cell can spoil others."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
_FRACTION = r"(?P<before>:\d\d:\d\d)(?P<fraction>\.\d+)"
RESOLUTIONS = ((0, 86_400), (0, 3600), (0, 60), (0, 1), (3, 1), (6, 1))
"""Decimals and step, from days to microseconds."""


def looks_like_date(texts: pa.Array) -> Mask:
    return matches(texts, r"^\d{1,4}([-/.]\d{1,2}[-/.]|[- ]?[A-Za-z]{3,9}[- ]?)\d{1,4}([ T]\d+:.*)?$")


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
