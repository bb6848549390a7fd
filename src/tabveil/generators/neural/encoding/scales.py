"""Increasing maps from a column's values to the numbers that a network learns."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats
from scipy.special import ndtr, ndtri

from tabveil.generators.neural.encoding.distribution import Distribution
from tabveil.stored import Floats

Family = Literal["beta", "normal", "truncated_normal", "uniform", "gamma", "kde"]
_LEAST_SHARE = 1.2e-7
_GRID = np.linspace(0, 1, 257)
_LONG_TAIL = 3.0
"""The skewness above which a column is long-tailed."""


@dataclass(frozen=True)
class Scale:
    """Linear between (value, image) points, and flat beyond them.

    A repeated value owns an interval of images: it maps to the middle, and the whole interval maps back to it.
    """

    values: Floats
    images: Floats

    def forward(self, x: Floats) -> Floats:
        x = x.clip(self.values[0], self.values[-1])
        return (np.interp(x, self.values, self.images) + np.interp(-x, -self.values[::-1], self.images[::-1])) / 2

    def inverse(self, z: Floats) -> Floats:
        return np.interp(z, self.images, self.values).clip(self.values[0], self.values[-1])


def linear(column: Distribution) -> Scale:
    return Scale(column.values[[0, -1]], np.array([0.0, 1.0]))


def quantile(column: Distribution) -> Scale:
    """The distribution function, followed by the normal quantile function."""
    least = 0.5 / (column.rows + 1)
    return Scale(column.values, ndtri(least + column.shares * (1 - 2 * least)))


def logarithmic(column: Distribution) -> Scale:
    """log x, or log(x − low + 1) if the column is not positive. One without a long tail stays linear."""
    unit = linear(column).forward(column.stand_in())
    if np.mean((unit - unit.mean()) ** 3) <= _LONG_TAIL * unit.std() ** 3:
        return linear(column)
    low, high = column.values[[0, -1]]
    offset = low if low > 0 else 1.0
    values = np.geomspace(offset, high - low + offset, len(_GRID)) - offset + low
    return Scale(np.append(values[:-1].clip(low, high), high), _GRID)


def parametric(column: Distribution, family: Family) -> Scale:
    """A fitted distribution function, followed by the normal quantile function. A failed fit falls back to normal."""
    span = linear(column)
    sample = span.forward(column.stand_in())
    grid = np.union1d(_GRID, np.quantile(sample, _GRID))
    for each in (family, "normal"):
        with suppress(stats.FitError), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            shares = _fitted_shares(each, sample, grid).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
            if np.isfinite(shares).all() and np.ptp(shares) > 0.5:
                # The added slope keeps the map invertible where the fitted function is flat.
                return Scale(span.inverse(grid), ndtri(shares) + grid / 1000)
    return span


def _fitted_shares(family: Family, sample: Floats, grid: Floats) -> Floats:
    """Fit a family to values in [0, 1] and give its distribution function on the grid.

    The fit is by moments. For beta, whose ends are free, they only start a search for the likeliest parameters.
    """
    mean, sd, margin = sample.mean(), sample.std(), 1 / len(sample)
    match family:
        case "beta":
            mean, sd = (mean + margin) / (1 + 2 * margin), sd / (1 + 2 * margin)
            size = mean * (1 - mean) / sd**2 - 1
            found = stats.beta.fit(sample[2::4], mean * size, (1 - mean) * size, loc=-margin, scale=1 + 2 * margin)
            shares = stats.beta.cdf(grid, *found)
        case "gamma":
            shares = stats.gamma.cdf(grid, ((mean + margin) / sd) ** 2, -margin, sd**2 / (mean + margin))
        case "truncated_normal":
            shares = stats.truncnorm.cdf(grid, (-margin - mean) / sd, (1 + margin - mean) / sd, mean, sd)
        case "uniform":
            shares = (grid + margin) / (1 + 2 * margin)
        case "kde":
            shares = ndtr((grid[:, None] - sample) / (sd * len(sample) ** -0.2)).mean(1)  # Scott's bandwidth.
        case "normal":
            shares = ndtr((grid - mean) / sd)
    return np.asarray(shares)
