"""Deriving bins for numbers: about equally full, between round edges."""

import math
from decimal import ROUND_FLOOR, Decimal
from itertools import combinations, count

import numpy as np

from tabveil.stored import Floats, Ints

MOST_BINS = 10
_LEEWAY = 0.08
"""How far an edge may move for the sake of being round, as a share of the people."""


def roundest(low: float, high: float, near: float) -> float:
    """Give the roundest number above `low` and up to `high`; of equally round ones, the nearest to `near`.

    >>> roundest(1946, 1953, 1947), roundest(24.2, 25.9, 24.3), roundest(0.31, 0.34, 0.331)
    (1950.0, 25.0, 0.33)
    """
    lowest, highest, wanted = (Decimal(repr(float(each))) for each in (low, high, near))
    for power in count(max(abs(lowest), abs(highest)).adjusted() + 1, -1):
        for step in (Decimal(10).scaleb(power - 1), Decimal(5).scaleb(power - 1)):
            below = (wanted / step).to_integral_value(ROUND_FLOOR) * step
            if inside := [each for each in (below, below + step) if low < float(each) <= high]:
                return float(min(inside, key=lambda each: abs(each - wanted))) + 0.0
    raise AssertionError


def derive_edges(values: Floats, counts: Ints, k: int) -> list[tuple[float, ...]]:
    """Give binnings of rising distinct values, from fine to coarse. Each keeps some edges of the first."""
    total = int(counts.sum())
    bins = min(MOST_BINS, total // k, len(values))
    if bins < 2:
        return [()]
    below = np.cumsum(counts)[:-1] / total  # The share below each gap between two values.
    finest: set[float] = set()
    for share in np.arange(1, bins) / bins:
        nearest = int(np.abs(below - share).argmin())
        first, last = np.searchsorted(below, [share - _LEEWAY, share + _LEEWAY])
        finest.add(roundest(values[min(first, nearest)], values[max(last, nearest + 1)], values[nearest + 1]))
    shares = {edge: float(below[np.searchsorted(values, edge) - 1]) for edge in sorted(finest)}

    def merit(edges: tuple[float, ...]) -> float:
        """The entropy of the bins, less a little for each digit that the edges need."""
        sizes = np.diff([0, *(shares[edge] for edge in edges), 1])
        digits = sum(len(Decimal(repr(edge)).normalize().as_tuple().digits) for edge in edges) / len(edges)
        return -sum(size * math.log(size) for size in sizes if size > 0) - 0.05 * digits

    return [max(combinations(shares, size), key=merit) for size in range(len(shares), 0, -1)]
