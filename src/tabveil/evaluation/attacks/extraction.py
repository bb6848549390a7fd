"""Real rows and rare values that reappear as they are. All members are compared with all controls."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from tabveil.columns import Numbers, Table
from tabveil.columns.table import count_holders
from tabveil.evaluation.attacks.catalogue import FISHER_LEVELS
from tabveil.evaluation.attacks.identifiers import comparable_identifiers
from tabveil.evaluation.attacks.judging import Judge, conclude
from tabveil.evaluation.attacks.pool import Pool
from tabveil.evaluation.levels import row_keys
from tabveil.evaluation.results import Attack, Result
from tabveil.evaluation.rows import Rows
from tabveil.stored import Array, Ints, Mask

RARE = 3
"""A value is rare if at most this many units hold it, members and controls together."""
_MOST_DECIMALS = 6


def at_real_precision(synthetic: Table, real: Table) -> Table:
    """Round numbers as the real ones are rounded, so that digits which a tool made up cannot hide a copy."""
    arrays = list(synthetic.arrays)
    for index, field in enumerate(real.fields):
        if isinstance(field, Numbers):
            known = real.arrays[index][~real.is_missing(index)]
            with np.errstate(over="ignore", invalid="ignore"):
                exact = (n for n in range(_MOST_DECIMALS + 1) if len(known) and (known.round(n) == known).all())
                if (decimals := next(exact, None)) is not None and decimals != field.decimals:
                    arrays[index] = arrays[index].round(decimals)
    return replace(synthetic, arrays=tuple(arrays))


def extraction(rows: Rows, synthetic: Table, pool: Pool, is_rare: Mask, judge: Judge) -> Iterator[Attack]:
    assert rows.controls is not None
    members, controls = rows.real.table, rows.controls.table
    first, second = (np.unique(table.row_units(), return_inverse=True)[1] for table in (members, controls))
    units = np.concatenate([first, first.max() + 1 + second])
    is_member = np.arange(units.max() + 1) <= first.max()
    identifiers = dict(comparable_identifiers(rows))
    tests = len(members.fields) + len(identifiers)

    def result(name: str, hits: Mask, column: str | None = None) -> Result:
        by_unit = np.bincount(units, hits) > 0
        everyone = judge.contrast(name, by_unit.astype(np.float64), is_member)
        assert everyone is not None
        p = hypergeom.sf(by_unit[is_member].sum() - 1, len(by_unit), by_unit.sum(), is_member.sum())
        p, level = (p, FISHER_LEVELS[name]) if column is None else (min(1, p * tests), FISHER_LEVELS["columns"])
        rarest = judge.contrast(name, pool.by_unit(hits[pool.origins]), pool.is_member, is_rare)
        outcome = judge.outcome(name, everyone, p <= level)
        return Result(column=column, everyone=everyone, rarest=rarest, p=p, outcome=outcome)

    def attack(name: str, hits: Mask, by_column: dict[str, Mask]) -> Attack:
        """Test each column too: in a wide table nearly everyone has some match by chance, which hides a leaky one."""
        columns = [result(name, own, column) for column, own in by_column.items()]
        columns.sort(key=lambda each: (each.p, each.everyone.on_controls.value - each.everyone.on_members.value))
        return conclude(name, [result(name, hits), *columns])

    keys = np.concatenate([row_keys(members.arrays), row_keys(controls.arrays)])
    yield attack("copies", np.isin(keys, row_keys(synthetic.arrays)), {})
    found: dict[str, dict[str, Mask]] = {"rare_values": {}, "rare_numbers": {}}
    for index, field in enumerate(members.fields):
        real = np.concatenate([members.arrays[index], controls.arrays[index]])
        if (hits := _rare_and_repeated(real, synthetic.arrays[index], units)).any():
            found["rare_numbers" if isinstance(field, Numbers) else "rare_values"][field.name] = hits
    for name, (ours, made, theirs) in identifiers.items():
        if (hits := _rare_and_repeated(np.concatenate([ours, theirs]), made, units)).any():
            found["rare_values"][name] = hits
    for name, by_column in found.items():
        yield attack(name, np.any([np.zeros(len(units), bool), *by_column.values()], axis=0), by_column)


def _rare_and_repeated(real: Array, synthetic: Array, units: Ints) -> Mask:
    codes, values = pd.factorize(real)
    is_hit = (count_holders(codes + 1, len(values) + 1, units)[1:] <= RARE) & np.isin(values, synthetic)
    return np.asarray(np.append(is_hit, False)[codes])


def shared_extremes(real: Table, synthetic: Table) -> Iterator[str]:
    """Name the numbers whose least or greatest synthetic value is a rare real extreme, as clipping leaves them."""
    for index, field in enumerate(real.fields):
        ours, theirs = real.arrays[index], synthetic.arrays[index]
        if isinstance(field, Numbers) and not real.is_missing(index).all() and not synthetic.is_missing(index).all():
            shared = [end(ours) for end in (np.nanmin, np.nanmax) if end(ours) == end(theirs)]
            if any(len(np.unique(real.row_units()[ours == value])) <= RARE for value in shared):
                yield field.name


def whole_rows_copied(real: Table, synthetic: Table) -> int:
    """Count the copied rows, if each half of the columns tells all real rows apart: then none matches by chance."""
    halves = (real.arrays[0::2], real.arrays[1::2])
    if not all(half and len(np.unique(row_keys(half))) == real.rows for half in halves):
        return 0
    return int(np.isin(row_keys(real.arrays), row_keys(synthetic.arrays)).sum())
