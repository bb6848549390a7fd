"""Which cells are empty, and which are empty together."""

import numpy as np

from tabveil.columns import Table
from tabveil.columns.table import count_holders
from tabveil.evaluation.fidelity.distances import total_variation
from tabveil.evaluation.levels import row_keys
from tabveil.evaluation.results import Measure, Pattern
from tabveil.evaluation.rows import Rows, figures
from tabveil.stored import Mask

_SHOWN = 8
_MEASURES = (
    Measure(name="missing_rates", title="Gap in the share of empty cells", better="lower"),
    Measure(name="missing_patterns", title="Total variation of the patterns of empty cells", better="lower"),
)


def empty_cells(table: Table, only: str | None = None) -> dict[str, Mask]:
    """Say which cells of each of the user's columns are empty. A marker, such as `<0.3`, is not."""
    empty: dict[str, Mask] = {}
    for index, field in enumerate(table.fields):
        if only in (None, field.source):
            empty[field.source] = table.is_missing(index) & empty.get(field.source, True)
    return empty


def compare_missingness(rows: Rows) -> tuple[list[Measure], list[Pattern], list[Pattern]]:
    """Give the two measures, each column's share of empty cells, and the commonest real patterns."""
    empty = [empty_cells(table) for table in rows.tables]
    names = [name for name in empty[0] if empty[0][name].any() or empty[1][name].any()]
    if not names:
        return [measure.not_taken("No cell is empty.") for measure in _MEASURES], [], []
    rates = np.array([[own[name].mean() for name in names] for own in empty])
    keys = [row_keys([own[name] for name in names]) for own in empty]
    _, first, codes = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
    real, *others = np.split(codes, np.cumsum([len(own) for own in keys[:-1]]))
    gaps = (np.abs(rates[1:] - rates[0]).mean(axis=1).tolist(), [total_variation(real, other) for other in others])
    holders = count_holders(real, len(first), rows.real.table.units)
    patterns = [
        Pattern(
            columns=tuple(name for name in names if empty[0][name][first[code]]),
            share=figures((own == code).mean() for own in (real, *others)),
        )
        for code in np.argsort(-holders, kind="stable")[:_SHOWN]
        if holders[code] >= rows.min_count
    ]
    measures = [
        each.taken(gap[0], gap[1] if rows.controls else None) for each, gap in zip(_MEASURES, gaps, strict=True)
    ]
    units = rows.real.table.row_units()
    columns = [
        Pattern(columns=(names[place],), share=figures(rates[:, place]))
        for place in np.argsort(-np.abs(rates[1] - rates[0]), kind="stable")
        if not any(0 < len(np.unique(units[empty[0][names[place]] == side])) < rows.min_count for side in (False, True))
    ]
    return measures, columns, patterns
