"""Comparing two groups of scores by their order alone."""

import numpy as np

from tabveil.stored import Array, Floats


def auc(is_positive: Array, scores: Floats) -> float:
    """Give the chance that a positive outscores a negative, with ties counting half.

    >>> auc(np.array([False, False, True, True]), np.array([0.1, 0.4, 0.4, 0.8]))
    0.875
    """
    return float(placements(scores[is_positive], scores[~is_positive]).mean())


def placements(scores: Floats, others: Floats) -> Floats:
    """Give the share of `others` that lie below each score, with ties counting half."""
    others = np.sort(others)
    return (np.searchsorted(others, scores) + np.searchsorted(others, scores, side="right")) / (2 * len(others))
