"""Buying one column's encoding. Its layout depends on declarations and paid answers, and on nothing else."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from tabveil.columns.encoding import EncodedColumn
from tabveil.columns.kinds import Codec, Kind
from tabveil.columns.kinds.category import MAX_LEVELS, Category, CategoryCodec
from tabveil.columns.kinds.datetime import DateTime, DateTimeCodec
from tabveil.columns.kinds.identifier import Identifier, IdentifierCodec
from tabveil.columns.kinds.measure import Measure, MeasureCodec
from tabveil.columns.kinds.number import Integer, Number, NumberCodec
from tabveil.files.text_cells import MISSING_WORDS
from tabveil.privacy import dates
from tabveil.privacy.cells import DATE, TEXT, ZONED, Cells
from tabveil.privacy.declarations import bounds_on_scale
from tabveil.privacy.levels import Levels
from tabveil.privacy.ranges import RangeBuyer
from tabveil.privacy.survey import SEEN, Survey
from tabveil.stored import Floats, Ints

OTHER = "(other)"
_FIRST_SURROGATE = 9 * 10**14
"""Above real keys, yet within the 15 digits that spreadsheets keep."""
_LEAST_COUNT = 1e-3
_NONE = np.empty(0)
_GAPS = sorted({"NaN", "None", *MISSING_WORDS, *map(str.upper, MISSING_WORDS)})


@dataclass(frozen=True)
class Bought:
    """One column's encoding, and how its cells become levels."""

    kind: Kind
    encoded: EncodedColumn
    levels: Levels
    texts: tuple[str, ...]
    """The text of each level that is not a range."""
    rest: int = -1
    """The level of any other cell, or -1 for a random one."""
    scale: Callable[[Cells], Floats] | None = None
    missing_text: str = ""
    threshold: int | None = None
    """The rows that a category needed, if the categories were bought."""

    def read(self, cells: Cells) -> tuple[Ints, Floats | None]:
        listed = cells.among(self.texts)
        numbers = None if self.scale is None else self.scale(cells)
        rest = self.rest if numbers is None else np.where(np.isnan(numbers), self.rest, self.levels.locate(numbers))
        return np.where(listed >= 0, listed + len(self.levels.lows), rest), numbers


@dataclass(frozen=True)
class Buyer:
    survey: Survey
    delta: float
    min_count: int
    rows: float
    is_target: bool

    def buy(self, declared: Kind | None) -> Bought:
        if isinstance(declared, Category):
            return self._listed(declared) if declared.categories else self._categories()
        if isinstance(declared, Measure):
            return self._dates(declared) if isinstance(declared, DateTime) else self._numbers(declared)
        kind = "identifier" if declared else self.survey.kind()
        if kind == "datetime":
            return self._dates(DateTime())
        if kind == "identifier":
            return self._identifier()
        if (kind == "category" or self.survey.is_named_like_a_key) and not self.is_target:
            all_rare = all(text.lower() in MISSING_WORDS for text in self._common)
            if all_rare and self.survey.empty_and_filled()[1]:
                return replace(self._identifier(), threshold=self._threshold if kind == "category" else None)
        if kind == "category":
            return self._categories()
        decimals = self.survey.decimals()
        return self._numbers(Integer() if decimals == 0 else Number(decimals=decimals))

    @cached_property
    def _common(self) -> dict[str, int]:
        survey = self.survey
        found = survey.gate.common("common values", survey.column, self.min_count, survey.rho, self.delta)
        return dict(sorted(sorted(found.items(), key=lambda item: -item[1])[:MAX_LEVELS]))

    @property
    def _threshold(self) -> int:
        mechanisms = self.survey.gate.mechanisms
        return mechanisms.threshold(self.survey.rho, self.delta) + (self.min_count - 1) * mechanisms.rows_per_unit

    def _bought(
        self, kind: Kind, codec: Codec, dtype: str, counts: Sequence[float], texts: Sequence[str], **more: Any
    ) -> Bought:
        name = self.survey.column
        levels = Levels(name, np.maximum(counts, _LEAST_COUNT), more.pop("lows", _NONE), more.pop("highs", _NONE))
        encoded = EncodedColumn(name=name, kind=kind.name, dtype=dtype, codec=codec)
        return Bought(kind, encoded, levels, tuple(texts), **more)

    def _identifier(self) -> Bought:
        empty, filled = self.survey.empty_and_filled()
        is_number = self.survey.kind() == "number"
        codec = IdentifierCodec(
            first=_FIRST_SURROGATE if is_number else None, prefix="" if is_number else "syn-", has_missing=empty > 0
        )
        dtype = "str" if not is_number else "Int64" if empty else "int64"
        bought = self._bought(Identifier(), codec, dtype, [filled, empty], ())
        return _Presence(**vars(bought))

    def _listed(self, kind: Category) -> Bought:
        """Count declared categories. Cells that are empty, or not listed, get a level if there are many."""
        listed = kind.categories or ()
        values = dict(zip(Cells.of(listed).texts.to_pylist(), listed, strict=True))
        values.pop("", None)
        spelled = list(dict.fromkeys([*values, *_GAPS]))
        survey, size = self.survey, len(spelled) + 1
        counts = survey.gate.histogram(
            "one-way counts", survey.column, lambda cells: cells.among(spelled) % size, size, survey.rho
        )
        found = {
            text: count
            for text, count in zip([*spelled, OTHER], counts.tolist(), strict=True)
            if text in values or count > SEEN * survey.sigma
        }
        shrunk = _to_total(np.array(list(found.values())), self.rows).tolist()
        return self._category_levels(kind, dict(zip(found, shrunk, strict=True)), values)

    def _categories(self) -> Bought:
        found: dict[str, float] = dict(self._common)
        rest = self.rows - sum(found.values())
        if rest > SEEN * self.survey.sigma * math.sqrt(len(found) + 1):
            found[OTHER] = found.get(OTHER, 0) + rest
        return replace(self._category_levels(Category(), found, {}), threshold=self._threshold)

    def _category_levels(self, kind: Category, found: dict[str, float], declared: dict[str, Any]) -> Bought:
        values = {text: declared.get(text, _typed(text)) for text in found if text != OTHER or text in declared}
        words = [text for text in values if text.lower() in MISSING_WORDS and text not in declared]
        types = {type(value) for text, value in values.items() if text not in words}
        dtype = _DTYPES.get(frozenset(types), "str") if len(words) <= 1 else "str"
        gap = words[0] if words and dtype != "str" else ""
        if dtype == "str":
            values = {text: str(declared.get(text, text)) for text in found}
        if not values:
            values, found = {"": None}, {"": self.rows}
        texts = sorted(values, key=lambda text: text == gap)
        levels = tuple(None if text == gap else values[text] for text in texts)
        return self._bought(
            kind,
            CategoryCodec(levels=levels),
            _NULLABLE.get(dtype, dtype) if gap in values else dtype,
            [found[text] for text in texts],
            texts,
            rest=texts.index(OTHER) if OTHER in texts else -1,
            missing_text=gap,
        )

    def _numbers(self, kind: Measure) -> Bought:
        decimals = kind.decimals if isinstance(kind, Number) else 0
        if decimals is None:
            decimals = self.survey.decimals()
        codec = NumberCodec(decimals=decimals, cells="int" if isinstance(kind, Integer) else "float")
        return self._measure(kind, codec, "int64" if codec.cells == "int" else "float64", lambda cells: cells.numbers)

    def _dates(self, kind: DateTime) -> Bought:
        storage = self.survey.date_storage()
        pattern = (kind.format or self.survey.date_pattern()) if storage == TEXT else None
        decimals, step = self.survey.date_resolution(pattern)
        if pattern and decimals and not kind.format:
            pattern = pattern.replace("%S", "%S.%f")
        cells: Literal["timestamp", "date", "text"] = "text" if pattern else "date" if storage == DATE else "timestamp"
        zone = "UTC" if storage == ZONED else None
        codec = DateTimeCodec(
            cells=cells, format=pattern, fraction=decimals or 6, zone=zone, decimals=decimals, step=step
        )
        dtype = {"text": "str", "date": "object"}.get(cells, "datetime64[us, UTC]" if zone else "datetime64[us]")
        kind = kind.model_copy(update={"format": pattern})
        return self._measure(kind, codec, dtype, lambda cells: dates.seconds(cells.texts, pattern))

    def _measure(self, kind: Measure, codec: MeasureCodec, dtype: str, read: Callable[[Cells], Floats]) -> Bought:
        """Buy the common values, which are markers or points on the scale, and then the ranges around them."""
        survey, field = self.survey, codec.scale(self.survey.column)
        bounds, placeholders = bounds_on_scale(survey.column, kind), Cells.of(kind.missing).texts.to_pylist()

        def count(purpose: str, lows: Floats, highs: Floats) -> Floats:
            def place(cells: Cells) -> Ints:
                numbers = on_scale(cells)
                found = np.searchsorted(highs, numbers).clip(max=len(highs) - 1)
                return np.where((lows[found] <= numbers) & (numbers <= highs[found]), found, -1)

            return survey.gate.histogram(purpose, survey.column, place, len(lows), survey.rho)

        buyer = RangeBuyer(field, count, survey.sigma)
        limits = buyer.within(bounds) if bounds else (-1e100, 1e100)

        def on_scale(cells: Cells) -> Floats:
            return np.where(cells.among(placeholders) >= 0, np.nan, field.round(read(cells).clip(*limits)))

        common = on_scale(Cells.of(list(self._common)))
        markers = {text: n for (text, n), number in zip(self._common.items(), common, strict=True) if np.isnan(number)}
        ranges = buyer.buy(bounds, common[~np.isnan(common)])
        if not len(ranges.lows) and not markers:
            markers = {"": round(self.rows)}
        # One word for "missing" is an empty cell, as the reader would have it. Anything more is kept as markers.
        gap = next(iter(markers), "") if len(markers) == 1 and isinstance(codec, NumberCodec) else ""
        gap = gap if gap.lower() in MISSING_WORDS else ""
        texts = sorted(markers, key=lambda text: text == gap)
        if texts not in ([], [gap]):
            codec = codec.model_copy(update={"markers": tuple(None if text == gap else _typed(text) for text in texts)})
            are_numbers = all(text == gap or not isinstance(_typed(text), str | bool) for text in texts)
            is_whole = all(text == gap or isinstance(_typed(text), int) for text in texts)
            if dtype != "str":
                numeric = isinstance(codec, NumberCodec) and are_numbers
                dtype = "object" if not numeric else dtype if is_whole else "float64"
        return self._bought(
            kind,
            codec,
            _NULLABLE.get(dtype, dtype) if gap in markers else dtype,
            [*ranges.counts, *(markers[text] for text in texts)],
            texts,
            lows=ranges.lows,
            highs=ranges.highs,
            scale=on_scale if len(ranges.lows) else None,
            missing_text=gap,
        )


@dataclass(frozen=True)
class _Presence(Bought):
    """An identifier's levels: a value, and none."""

    def read(self, cells: Cells) -> tuple[Ints, Floats | None]:
        return cells.are_missing().astype(np.int32), None


_DTYPES = {
    frozenset(types): dtype
    for types, dtype in (([bool], "bool"), ([int], "int64"), ([float], "float64"), ([int, float], "float64"))
}
_NULLABLE = {"int64": "Int64", "bool": "boolean"}


def _to_total(counts: Floats, total: float) -> Floats:
    """Take the same off every count until they fit the total. Else a long list's empty levels would add up.

    >>> _to_total(np.array([10.0, 3, -2, 1]), 9).tolist()
    [8.0, 1.0, 0.0, 0.0]
    """
    excess = (np.sort(counts)[::-1].cumsum() - total) / np.arange(1, len(counts) + 1)
    return np.asarray((counts - excess.max(initial=0)).clip(0))


def _typed(text: str) -> str | bool | int | float:
    """Give the value that a cell's text stands for.

    >>> [_typed(text) for text in ("7", "0.5", "007", "true", "-inf")]
    [7, 0.5, '007', True, -inf]
    """
    number = float(text) if text in ("inf", "-inf") else float(Cells.of([text]).numbers[0])
    if math.isnan(number):
        return {"true": True, "false": False}.get(text, text)
    return int(number) if number.is_integer() and abs(number) < 2**63 else number
