"""A cheap measure of dependence between all pairs of columns, for choosing which to look at closely."""

from collections.abc import Sequence

import numpy as np

from tabveil.generators.boosted.coding import Coding
from tabveil.stored import Array

_ROWS = 5000
_VIEWS = 4


def associate(columns: Sequence[tuple[Coding, Array]]) -> Array:
    """Give the largest squared correlation between any views of two columns."""
    if not columns:
        return np.empty((0, 0))
    views = np.array([_views(coding, codes[:_ROWS]) for coding, codes in columns], np.float32)
    views -= views.mean(axis=2, keepdims=True)
    views /= np.linalg.norm(views, axis=2, keepdims=True).clip(1e-6)
    flat = views.reshape(len(columns) * _VIEWS, -1)
    return np.asarray(((flat @ flat.T) ** 2).reshape(len(columns), _VIEWS, len(columns), _VIEWS).max(axis=(1, 3)))


def _views(coding: Coding, codes: Array) -> list[Array]:
    """See a category by its commonest levels, and a number by its rank, its extremity, its gaps and its mode."""
    if len(coding.ranks):
        return [codes == rank for rank in range(_VIEWS)]
    scores = coding.scores[codes]
    return [scores, np.abs(scores), codes == 0, codes == 1 + np.bincount(codes, minlength=2)[1:].argmax()]
