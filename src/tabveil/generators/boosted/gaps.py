"""Gaps: a value that lies just beside an earlier one, as a discharge does beside its admission.

Trees see the earlier column in bins that are far wider than such a gap. The gap is therefore drawn as a hidden column
of its own, which is missing in the rows where the two are not near, and then added.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tabveil.columns import Numbers
from tabveil.generators.boosted.formulas import Formula, Term
from tabveil.generators.boosted.training import Training
from tabveil.stored import Floats, Ints

HIDDEN = -1
"""The index of the hidden column."""
_BASES, _PROBE = 16, 5000
_REACH = 4
"""Two values are near if they are at most this many bins of the earlier one apart."""
_LEAST_ROWS, _LEAST_SHARE = 50, 0.015
_HEAVY_SHARE = 0.004


@dataclass(frozen=True)
class Gap:
    field: Numbers
    values: Floats
    formulas: tuple[Formula, ...]
    """The column's formulas, the first of which adds the gap."""

    @classmethod
    def find(cls, training: Training, column: int, earlier: Sequence[int], formulas: Sequence[Formula]) -> Self | None:
        """Choose the earlier column beside which most values crowd, if enough do."""
        values = _unexplained(training, column, formulas)
        probe = np.arange(min(_PROBE, len(values)))
        best, most = None, max(_LEAST_ROWS, _LEAST_SHARE * len(probe))
        for base in training.nearest(column, earlier, _BASES):
            apart = np.abs(_in_bins(training, base, values, probe))
            crowd = (
                np.count_nonzero((apart > 0) & (apart < 1 / 4)) - np.count_nonzero((apart >= 1 / 4) & (apart < 1)) / 3
            )
            if crowd > most:
                best, most = base, crowd
        if best is None:
            return None
        others = tuple(formula for formula in formulas if not (formula.is_copy and formula.inputs == (best,)))
        values = _unexplained(training, column, others)
        is_near = np.abs(_in_bins(training, best, values, np.arange(len(values)))) <= _REACH
        field = _field(training.number(column), training.number(best))
        added = Formula((Term("({0} + {1})", (best, HIDDEN)),))
        return cls(field, np.where(is_near, values, np.nan) - training.columns[best].array, (added, *others))


def _unexplained(training: Training, column: int, formulas: Sequence[Formula]) -> Floats:
    """Give a column without the values that are drawn exactly anyway: heavy ones, and the results of formulas."""
    own = training.columns[column]
    assert own.marginal is not None
    is_exact = np.isin(own.array, own.marginal.atoms[np.diff(own.marginal.atom_mass) > _HEAVY_SHARE * len(own.array)])
    for formula in formulas:
        results = formula.apply(training.arrays)
        is_exact |= own.array == results if formula.is_copy else training.tolerance(column).matches(own.array, results)
    return np.where(is_exact, np.nan, own.array)


def _in_bins(training: Training, base: int, values: Floats, rows: Ints) -> Floats:
    """Give the distance from an earlier column in widths of its bins, or NaN."""
    own = training.columns[base]
    if len(own.coding.edges) < 2 * _REACH:
        return np.full(len(rows), np.nan)
    with np.errstate(all="ignore"):
        widths = np.pad(np.diff(own.coding.edges), (2, 1), "edge")
        return np.asarray((values[rows] - own.array[rows]) / widths[own.codes[rows]])


def _field(value: Numbers, base: Numbers) -> Numbers:
    if value.decimals is None or base.decimals is None:
        return Numbers(value.name, value.source, None)
    step = math.gcd(value.step, base.step) if value.decimals == base.decimals else 1
    return Numbers(value.name, value.source, max(value.decimals, base.decimals), step)
