"""Real rows and identifiers that reappear as they are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from tabveil.columns import Table
from tabveil.evaluation.attacks.estimates import excess_risk, wilson
from tabveil.evaluation.attacks.thresholds import EXTRACTION, FISHER_LEVEL
from tabveil.evaluation.results import Attack
from tabveil.evaluation.rows import Rows
from tabveil.stored import Array

COPIES = Attack(name="copies", title="Exact copies", statistic="excess risk", neutral=0)


def row_keys(table: Table, columns: slice = slice(None)) -> Array:
    """Hash each row's values, so that equal rows have equal keys however they were spelled."""
    arrays = {
        index: np.where(np.isnan(array), np.nan, array + 0.0) for index, array in enumerate(table.arrays[columns])
    }
    return pd.util.hash_pandas_object(pd.DataFrame(arrays), index=False).to_numpy()


def exact_copies(members: Table, controls: Table, synthetic: Table) -> Attack:
    """Compare how many members and controls have a row in the synthetic table, by Fisher's one-sided test."""
    keys = row_keys(synthetic)
    (a, n), (c, m) = (
        (len(np.unique(table.row_units()[np.isin(row_keys(table), keys)])), len(np.unique(table.row_units())))
        for table in (members, controls)
    )
    # If every control's row appears too, a match says nothing about membership.
    estimate = excess_risk(a, n, c, m) or wilson(0, m)
    attack = COPIES.model_copy(update={"estimate": estimate, "on_members": wilson(a, n), "on_controls": wilson(c, m)})
    return EXTRACTION.judge(attack, float(hypergeom.sf(a - 1, n + m, a + c, n)), FISHER_LEVEL)


def breaches(rows: Rows) -> Iterator[str]:
    """Give the findings that need no controls."""
    for column in rows.encoding.columns:
        real, synthetic = (part.frame[column.name].dropna() for part in (rows.real, rows.synthetic))
        if not column.codec.keeps_values and not _is_a_counter(synthetic):
            counts = real.value_counts()
            private = counts.index if column.name == rows.unit else counts.index[counts < rows.min_count]
            if repeated := int(private.isin(synthetic).sum()):
                yield f"{repeated:,} real values of the identifier {column.name!r} appear in the synthetic table."
    table = rows.real.table
    halves = (slice(0, None, 2), slice(1, None, 2))
    if len(table.fields) > 1 and all(len(np.unique(row_keys(table, half))) == table.rows for half in halves):
        copied = np.isin(row_keys(table), row_keys(rows.synthetic.table)).sum()
        if copied:
            yield f"{copied:,} real rows are copied whole, in a table where rows do not match by chance."


def _is_a_counter(values: pd.Series) -> bool:
    """Say whether a column just numbers its rows, as many tools' surrogate keys do."""
    return pd.api.types.is_numeric_dtype(values.dtype) and bool((np.diff(values.to_numpy(float)) == 1).all())
