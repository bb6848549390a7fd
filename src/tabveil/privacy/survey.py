"""Buying what inference would read for free: a column's kind, its decimals, and its dates' pattern and resolution."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tabveil.columns import Numbers
from tabveil.files.spelling import matches
from tabveil.privacy import dates
from tabveil.privacy.cells import DATE, TEXT, TIMESTAMP, ZONED, Cells
from tabveil.privacy.gate import Gate
from tabveil.stored import Floats, Ints

SEEN = 4.5
"""A count this many standard deviations above zero is taken as real. Noise gets there 3 times in a million."""
_MOST_DECIMALS = 9
_WRITTEN_DATE, _ADDRESS, _EMPTY, _NUMBER = range(4, 8)
_SORTS = _NUMBER + _MOST_DECIMALS + 2
_ADDRESSES = r"(?i)^(\d{1,3}(\.\d{1,3}){3}|[0-9a-f]*::[0-9a-f:]*|([0-9a-f]{1,4}[:-]){5,7}[0-9a-f]{1,4}|\S+@\S+\.\w+)$"
_KEY_NAME = re.compile(r"(?i:(^|[^a-z])(id|idx|key|nr|nbr|seqn|uid|pid|eid|mrn|ssn))$|[a-z]I[Dd]$")


def _coarsest(numbers: Floats, grids: list[Numbers]) -> Ints:
    """Give the first grid that each number lies on, or one past the last."""
    numbers = np.nan_to_num(numbers).clip(-1e18, 1e18)
    on_grid = np.array([*(grid.round(numbers) == numbers for grid in grids), np.ones(len(numbers), bool)])
    return np.asarray(on_grid.argmax(axis=0))


def _sort(cells: Cells) -> Ints:
    """Say what each cell is. The first four sorts are the ways in which it can be stored."""
    decimals = _coarsest(cells.numbers, [Numbers("", "", count) for count in range(_MOST_DECIMALS + 1)])
    return np.select(
        [
            cells.stored != TEXT,
            ~np.isnan(cells.numbers),
            cells.are_missing(),
            dates.looks_like_date(cells.texts),
            matches(cells.texts, _ADDRESSES),
        ],
        [cells.stored, _NUMBER + decimals, _EMPTY, _WRITTEN_DATE, _ADDRESS],
        TEXT,
    )


@dataclass(frozen=True)
class Survey:
    """Questions about one column, each at the price `rho`."""

    gate: Gate
    column: str
    rho: float

    @property
    def sigma(self) -> float:
        return self.gate.mechanisms.sigma(self.rho)

    def _seen(self, purpose: str, place: Callable[[Cells], Ints], size: int) -> Floats:
        counts = self.gate.histogram(purpose, self.column, place, size, self.rho)
        return np.where(counts > SEEN * self.sigma, counts, 0)

    @cached_property
    def _sorts(self) -> Floats:
        return self._seen("kind of cells", _sort, _SORTS)

    def kind(self) -> str:
        """Give the kind that suits most cells."""
        votes = {
            "category": self._sorts[TEXT],
            "number": self._sorts[_NUMBER:].sum(),
            "datetime": self._sorts[DATE : _WRITTEN_DATE + 1].sum(),
            "identifier": self._sorts[_ADDRESS],
        }
        return max(votes, key=lambda kind: votes[kind])

    @property
    def is_named_like_a_key(self) -> bool:
        return bool(_KEY_NAME.search(self.column.strip()))

    def empty_and_filled(self) -> tuple[float, float]:
        return float(self._sorts[_EMPTY]), float(self._sorts.sum() - self._sorts[_EMPTY])

    def decimals(self) -> int | None:
        """Give the most decimals that many cells have, or None for unrounded numbers."""
        most = int(np.flatnonzero(self._sorts[_NUMBER:]).max(initial=0))
        return most if most <= _MOST_DECIMALS else None

    def date_storage(self) -> int:
        """Say how most dates are stored: as TEXT, DATE, TIMESTAMP or ZONED."""
        return int(self._sorts[[_WRITTEN_DATE, DATE, TIMESTAMP, ZONED]].argmax())

    def date_pattern(self) -> str:
        counts = self._seen("date format", lambda cells: dates.first_pattern(cells.texts), len(dates.PATTERNS))
        # A date that reads both ways is counted with the day first, so any other count settles the matter.
        month_first = np.array([pattern.startswith("%m") for pattern in dates.PATTERNS])
        return dates.PATTERNS[int((counts * (1 + month_first)).argmax())]

    def date_resolution(self, pattern: str | None) -> tuple[int, int]:
        """Give the finest decimals and step that many dates need."""
        grids = [Numbers("", "", *each) for each in dates.RESOLUTIONS[:-1]]
        counts = self._seen(
            "date resolution", lambda cells: _coarsest(dates.seconds(cells.texts, pattern), grids), len(grids) + 1
        )
        return dates.RESOLUTIONS[int(np.flatnonzero(counts).max(initial=0))]
