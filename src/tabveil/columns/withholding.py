"""Taking rare values out of a table before any generator sees it.

A withheld cell takes the value of a similar row, drawn from among the column's less common values. So a rare
host name becomes another host name, and not the "-" that fills most of its column.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabveil.columns.table import Numbers, Table
from tabveil.stored import Array, Ints, Mask

_CANDIDATES = 32
_MAX_COMPARED = 64


@dataclass(frozen=True)
class Withheld:
    """How much of one column was too rare to release."""

    column: str
    values: int
    cells: int


def replace_cells(table: Table, own: Sequence[int], cells: Mask, codes: Ints, rng: np.random.Generator) -> None:
    """Overwrite some cells of the fields `own`, which stand for one source column with these value codes."""
    rows = np.flatnonzero(cells)
    donors = np.flatnonzero(~cells & (codes >= 0))
    if not len(donors):
        for index in own:
            field = table.fields[index]
            table.arrays[index][rows] = np.nan if isinstance(field, Numbers) else field.missing or 0
        return
    weights = 1 / np.bincount(codes[donors])[codes[donors]]  # Every kept value is as likely as any other.
    candidates = rng.choice(donors, (len(rows), _CANDIDATES), p=weights / weights.sum())
    likeness = np.zeros(candidates.shape, np.int16)
    for index in [index for index in rng.permutation(len(table.fields)) if index not in own][:_MAX_COMPARED]:
        likeness += _alike(table, index, rows, candidates)
    chosen = candidates[np.arange(len(rows)), likeness.argmax(axis=1)]
    for index in own:
        table.arrays[index][rows] = table.arrays[index][chosen]


def _alike(table: Table, index: int, rows: Ints, candidates: Ints) -> Mask:
    """Say which candidates share their row's category, or its fifth of the numbers."""
    array = table.arrays[index]
    mine: Array = array[rows, None]
    theirs: Array = array[candidates]
    if isinstance(table.fields[index], Numbers):
        sample = np.sort(array[:: max(1, table.rows // 1000)])
        edges = np.append(sample[np.arange(1, 5) * len(sample) // 5], np.inf)  # NaN sorts after infinity.
        mine, theirs = np.searchsorted(np.sort(edges), mine), np.searchsorted(np.sort(edges), theirs)
    return np.asarray(mine == theirs)
