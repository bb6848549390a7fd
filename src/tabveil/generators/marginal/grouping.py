"""Merging a column's levels into groups that stand out from the noise. Only noisy counts decide."""

import numpy as np

from tabveil.privacy import Levels
from tabveil.stored import Floats, Ints

_MOST_CATEGORIES = 100


def group_levels(levels: Levels, bins: int, sigma: float, is_target: bool) -> Ints:
    """Give each level's group: neighbouring ranges share a bin, and rare categories share a pool."""
    ranges, others = np.split(levels.counts, [len(levels.lows)])
    limit = 6 * sigma
    while (merged := _merge(ranges, limit)).max(initial=0) >= bins:
        limit *= 1.1
    ranks = np.argsort(np.argsort(-others))
    pooled = (ranks >= _MOST_CATEGORIES) | ((others < 3 * sigma) & (not is_target))
    return np.unique(np.append(merged, bins + np.where(pooled, len(others), ranks)), return_inverse=True)[1]


def _merge(counts: Floats, limit: float) -> Ints:
    """Fill each bin up to the limit. A larger count, such as that of zero, stays alone.

    >>> _merge(np.array([90.0, 2, 3, 4, 6]), 10).tolist()
    [0, 1, 1, 1, 2]
    """
    groups, group, held = [], -1, np.inf
    for count in counts:
        group, held = (group + 1, count) if held + count > limit else (group, held + count)
        groups.append(group)
    return np.array(groups, np.intp)
