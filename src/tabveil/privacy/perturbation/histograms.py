"""A reference made of noisy counts, for matching a table that has no guarantee. Its bins are the synthetic column's."""

import numpy as np

from tabveil.stored import Floats

_MOST_BINS = 256
_SCALES_IN_A_BIN = 20


def noisy_reference(
    synthetic: Floats, real: Floats, are_codes: bool, epsilon: float, rng: np.random.Generator
) -> Floats:
    """Redraw the synthetic values so that each bin has the real rows' share, counted with discrete Laplace noise."""
    ordered = np.sort(synthetic)
    bins = int(np.clip(len(ordered) * epsilon / _SCALES_IN_A_BIN, 2, _MOST_BINS))
    lows = np.unique(ordered if are_codes else ordered[np.arange(bins) * len(ordered) // bins])
    counts = np.bincount((np.searchsorted(lows, real, side="right") - 1).clip(0), minlength=len(lows))
    up, down = rng.geometric(-np.expm1(-epsilon), (2, len(lows)))
    weights = (counts + up - down).clip(1e-9)
    starts = np.append(np.searchsorted(ordered, lows), len(ordered))
    shares = np.append(0, weights.cumsum() / weights.sum())
    places = np.interp((np.arange(len(ordered)) + 0.5) / len(ordered), shares, starts)
    return np.asarray(ordered.take(places.astype(np.intp), mode="clip"))
