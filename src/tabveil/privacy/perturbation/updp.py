"""UP-DP: noise sized by smooth sensitivity, and then a return to a reference's distribution by rank.

Its paper gives the steps and the families of noise. The formulas and constants are Tabveil's.
"""

import math

import numpy as np

from tabveil.stored import Floats

DELTA = 1e-6
KS_LIMIT = 0.05
_LAMBDA = math.log(2 / DELTA)
_FIRST_BINS, _PASSES = 10, 5


def smooth_sensitivity(values: Floats, low: float, high: float, beta: float) -> float:
    """Give that of the median (Nissim, Raskhodnikova and Smith, 2007).

    >>> smooth_sensitivity(np.array([4.0, 5, 7]), 0, 10, beta=100)
    2.0
    """
    size = len(values)
    x = np.concatenate([np.full(size + 1, low), np.sort(values), np.full(size + 1, high)])
    m, best = size + 1 + (size - 1) // 2, 0.0
    for k in range(size + 1):
        fading = math.exp(-k * beta)
        if fading * (high - low) <= best or fading < 1e-12:
            break
        best = max(best, fading * float((x[m : m + k + 2] - x[m - k - 1 : m + 1]).max()))
    return best


def smooth_noise(
    values: Floats, low: float, high: float, are_codes: bool, epsilon: float, rng: np.random.Generator
) -> Floats:
    """Add Gaussian noise to numbers, and rounded Laplace noise to codes."""
    if are_codes:
        scale = 2 * smooth_sensitivity(values, low, high, epsilon / (2 * _LAMBDA)) / epsilon
        return np.rint(values + rng.laplace(0, scale, len(values)))
    sensitivity = smooth_sensitivity(values, low, high, epsilon / (4 * (1 + _LAMBDA)))
    return values + rng.normal(0, 5 * sensitivity * math.sqrt(2 * _LAMBDA) / epsilon, len(values))


def quantiles(ordered: Floats, u: Floats, are_codes: bool) -> Floats:
    """Read a sorted reference: stepwise for codes, and between neighbours for numbers."""
    if are_codes:
        return ordered.take((u * len(ordered)).astype(np.intp), mode="clip")
    return np.asarray(np.interp(u, np.linspace(0, 1, len(ordered)), ordered))


def match(values: Floats, reference: Floats, are_codes: bool, rng: np.random.Generator) -> Floats:
    """Give each value the reference's quantile at its jittered rank. Ties are broken at random."""
    ordered = np.sort(reference)
    ranks = np.lexsort((rng.random(len(values)), values)).argsort()
    u = (ranks + 1 - rng.random(len(values))) / len(values)
    return adjust(quantiles(ordered, u, are_codes), u, ordered, are_codes)


def adjust(values: Floats, u: Floats, ordered: Floats, are_codes: bool) -> Floats:
    """While the KS distance is too large, clamp each value into its rank's bin of the reference, with finer bins."""
    for bins in _FIRST_BINS * 2 ** np.arange(_PASSES):
        if _ks(values, ordered) <= KS_LIMIT:
            break
        b = np.ceil(bins * u).clip(1)
        values = values.clip(quantiles(ordered, (b - 1) / bins, are_codes), quantiles(ordered, b / bins, are_codes))
    return values


def _ks(values: Floats, ordered: Floats) -> float:
    points = np.concatenate([values, ordered])
    own, other = (np.searchsorted(each, points, side="right") / len(each) for each in (np.sort(values), ordered))
    return float(np.abs(own - other).max())
