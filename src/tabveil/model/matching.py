"""Meeting conditions with any generator: draw freely, and hand each draw to a waiting row whose values it shares."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tabveil.columns import Field, Numbers
from tabveil.columns.kinds.measure import FEW_VALUES
from tabveil.stored import Array, Floats, Ints


def match(
    fields: Sequence[Field], wanted: Mapping[int, Array], drawn: Sequence[Array], slices: int
) -> tuple[Ints, Ints]:
    """Pair wanted rows with drawn ones, each at most once and earlier ones first.

    Categories must be equal. Numbers must fall in the same of `slices` equally likely ranges.
    """
    keys = {}
    for position, values in wanted.items():
        both = np.concatenate([values, drawn[position]])
        keys[position] = _slice_of(both, drawn[position], slices) if isinstance(fields[position], Numbers) else both
    groups = pd.DataFrame(keys).groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    count = len(next(iter(wanted.values())))
    _, rows, draws = np.intersect1d(_tickets(groups[:count]), _tickets(groups[count:]), True, return_indices=True)
    return rows, draws


def _slice_of(values: Floats, drawn: Floats, slices: int) -> Floats:
    """Give each value's range among the drawn ones. Codes and small counts stand for themselves."""
    known = np.sort(drawn[~np.isnan(drawn)])
    if len(np.unique(known)) <= FEW_VALUES:
        return values
    nearby = known[np.searchsorted(known, values).clip(max=len(known) - 1)]
    ranks = (np.searchsorted(known, nearby, "left") + np.searchsorted(known, nearby, "right")) / (2 * len(known))
    return np.where(np.isnan(values), np.nan, np.floor(ranks * slices))


def _tickets(groups: Ints) -> Ints:
    """Join each row's group and its place in that group's queue into one number."""
    places = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    return np.asarray(groups.astype(np.int64) << 32 | places)
