"""How closely single columns and pairs of columns follow the real ones."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tabveil.columns import Numbers, Table
from tabveil.evaluation.bars import bars
from tabveil.evaluation.results import ColumnFidelity, Measure, PairFidelity
from tabveil.evaluation.rows import Rows
from tabveil.stored import Floats, Ints

MAX_PAIRS = 20_000
MAX_PAIR_ROWS = 100_000
_BINS = 10


def kolmogorov_smirnov(real: Floats, synthetic: Floats) -> float:
    """Give the largest gap between two distribution functions. Gaps are left out; if one side has nothing else, 1.

    >>> kolmogorov_smirnov(np.array([1.0, 2, 3, 4]), np.array([2.0, 4, 6, 8]))
    0.5
    """
    real, synthetic = (np.sort(values[~np.isnan(values)]) for values in (real, synthetic))
    if not len(real) or not len(synthetic):
        return float(len(real) != len(synthetic))
    points = np.concatenate([real, synthetic])
    first, second = (np.searchsorted(values, points, side="right") / len(values) for values in (real, synthetic))
    return float(np.abs(first - second).max())


def total_variation(real: Ints, synthetic: Ints) -> float:
    """Compare the shares of codes: 0 is identical, 1 is disjoint. Small samples inflate it.

    >>> total_variation(np.array([0, 1]), np.array([0, 0]))
    0.5
    """
    size = max(real.max(), synthetic.max()) + 1
    if size > 8 * (len(real) + len(synthetic)):
        codes = np.unique(np.concatenate([real, synthetic]), return_inverse=True)[1]
        return total_variation(codes[: len(real)], codes[len(real) :])
    first, second = (np.bincount(codes, minlength=size) / len(codes) for codes in (real, synthetic))
    return float(np.abs(first - second).sum() / 2)


def correlations(matrix: Floats) -> Floats:
    """Give Pearson's r for all pairs of columns, each over the rows that have both. NaN where it is undefined."""
    present = ~np.isnan(matrix)
    filled = np.where(present, matrix, 0)
    filled /= np.maximum(np.abs(filled).max(axis=0), 1e-300)
    filled = np.where(present, filled - filled.sum(axis=0) / np.maximum(present.sum(axis=0), 1), 0)
    weights = present.astype(np.float64)
    with np.errstate(all="ignore"):
        count, sums, squares = weights.T @ weights, filled.T @ weights, (filled**2).T @ weights
        variance = squares - sums**2 / count
        variance[variance <= 1e-12 * squares] = np.nan
        return np.asarray((filled.T @ filled - sums * sums.T / count) / np.sqrt(variance * variance.T)).clip(-1, 1)


def compare_columns(rows: Rows) -> list[ColumnFidelity]:
    real, synthetic = rows.real.table, rows.synthetic.table
    found = []
    for index, field in enumerate(real.fields):
        distance = partial(kolmogorov_smirnov if isinstance(field, Numbers) else total_variation, real.arrays[index])
        found.append(
            ColumnFidelity(
                name=field.name,
                statistic="KS" if isinstance(field, Numbers) else "TV",
                error=distance(synthetic.arrays[index]),
                baseline=distance(rows.controls.table.arrays[index]) if rows.controls else None,
                missing_real=real.is_missing(index).mean(),
                missing_synthetic=synthetic.is_missing(index).mean(),
                bars=bars(real, synthetic, index, rows.min_count),
            )
        )
    return sorted(found, key=lambda column: -column.error)


def compare_pairs(rows: Rows, rng: np.random.Generator) -> list[PairFidelity]:
    """Two numbers differ by half their gap in correlation, and any other pair by its two-way table."""
    parts = [rows.real, rows.synthetic, *([rows.controls] if rows.controls else [])]
    tables = [part.table.take(rng.permutation(part.table.rows)[:MAX_PAIR_ROWS]) for part in parts]
    fields = tables[0].fields
    cells = [[_cells(tables[0], table, index) for index in range(len(fields))] for table in tables]
    pearson = [correlations(table.matrix()) for table in tables]
    pairs = np.column_stack(np.triu_indices(len(fields), 1))
    found = []
    for i, j in pairs[np.sort(rng.permutation(len(pairs))[:MAX_PAIRS])].tolist():
        first, second = fields[i], fields[j]
        both_numbers = isinstance(first, Numbers) and isinstance(second, Numbers)
        if first.source == second.source or (both_numbers and np.isnan(pearson[0][i, j])):
            continue
        if both_numbers:  # A column that collapsed to a constant has lost its correlations.
            errors = [abs(pearson[0][i, j] - np.nan_to_num(other[i, j])) / 2 for other in pearson[1:]]
        else:
            width = _BINS + 1 if isinstance(second, Numbers) else len(second.labels)
            joint = [own[i] * width + own[j] for own in cells]
            errors = [total_variation(joint[0], other) for other in joint[1:]]
        found.append(
            PairFidelity(
                first=first.name,
                second=second.name,
                statistic="Pearson" if both_numbers else "TV",
                error=errors[0],
                baseline=errors[1] if rows.controls else None,
            )
        )
    return sorted(found, key=lambda pair: -pair.error)


def _cells(real: Table, table: Table, index: int) -> Ints:
    """Give a category's codes, or a number's tenth of the real range with one more code for missing."""
    values = table.arrays[index]
    if not isinstance(table.fields[index], Numbers):
        return values.astype(np.int64)
    known = real.arrays[index][~real.is_missing(index)]
    edges = np.linspace(known.min(), known.max(), _BINS + 1)[1:-1] if len(known) else known
    return np.where(np.isnan(values), _BINS, np.searchsorted(edges, values, side="right"))


def mean_error(name: str, title: str, found: Sequence[ColumnFidelity] | Sequence[PairFidelity]) -> Measure:
    measure = Measure(name=name, title=title, better="lower")
    if not found:
        return measure.not_taken("The table has too few columns that can be compared.")
    baselines = [each.baseline for each in found if each.baseline is not None]
    return measure.taken(
        float(np.mean([each.error for each in found])), float(np.mean(baselines)) if baselines else None
    )
