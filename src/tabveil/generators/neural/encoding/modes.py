"""Mode-specific normalisation (Xu et al., 2019): a number becomes a mixture's component and its offset in it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import digamma, softmax

from tabveil.stored import Floats, Ints

_CONCENTRATION = 1e-3
_ITERATIONS = 100


@dataclass(frozen=True)
class Mixture:
    """How modes are fitted."""

    components: int = 10
    least_weight: float = 0.005
    must_lead: bool = False
    """Keep only the components that are the most responsible for some value."""


@dataclass(frozen=True)
class Modes:
    """In order of falling weight."""

    weights: Floats
    means: Floats
    sds: Floats

    @classmethod
    def learn(cls, sample: Floats, rows: float, mixture: Mixture, rng: np.random.Generator) -> Self:
        """Fit a sample that stands for this many rows."""
        x, counts = np.unique(sample, return_counts=True)
        if len(x) == 1:
            return cls(np.ones(1), x, np.full(1, 0.25))
        found = cls(*variational_mixture(x, counts.astype(np.float64) * rows / len(sample), mixture.components, rng))
        kept = found.weights > mixture.least_weight
        if mixture.must_lead:
            kept &= np.isin(np.arange(len(kept)), found._responsibility(x).argmax(0))
        order = np.argsort(-found.weights * kept, kind="stable")[: max(1, kept.sum())]
        return cls(found.weights[order], found.means[order], found.sds[order])

    def __len__(self) -> int:
        return len(self.means)

    def _responsibility(self, x: Floats) -> Floats:
        """(modes, values)"""
        z = (x - self.means[:, None]) / self.sds[:, None]
        return np.asarray(softmax(np.log(self.weights / self.sds)[:, None] - z**2 / 2, axis=0))

    def encode(self, x: Floats, rng: np.random.Generator) -> tuple[Floats, Ints]:
        distinct, index = np.unique(x, return_inverse=True)
        cumulative = (self._responsibility(distinct) + 1e-6).cumsum(0)
        mode = ((cumulative[:-1] / cumulative[-1])[:, index] < rng.random(len(x))).sum(0)
        return ((x - self.means[mode]) / (4 * self.sds[mode])).clip(-0.99, 0.99), mode

    def decode(self, offset: Floats, mode: Ints) -> Floats:
        return np.asarray(self.means[mode] + 4 * self.sds[mode] * offset.clip(-1, 1))


def variational_mixture(
    x: Floats, counts: Floats, components: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Give the weights, means and deviations of a Dirichlet-process Gaussian mixture of values with these counts.

    The updates are those of Bishop (2006, section 10.2), with the sticks of Blei and Jordan (2006). The prior is
    worth one row, at the data's mean and variance.
    """
    centre = np.average(x, weights=counts)
    spread = np.average((x - centre) ** 2, weights=counts)
    r = _k_means(x, counts, min(components, len(x)), rng)  # (components, values)
    for _ in range(_ITERATIONS):
        mass = r * counts
        n = mass.sum(1)
        means = (centre + mass @ x) / (1 + n)
        squares = (x - means[:, None]) ** 2
        variances = (spread + (mass * squares).sum(1) + (means - centre) ** 2) / (1 + n)
        a, b = 1 + n, _CONCENTRATION + np.append(n[:0:-1].cumsum()[::-1], 0)
        log_weights = digamma(a) - digamma(a + b) + np.append(0, (digamma(b) - digamma(a + b))[:-1].cumsum())
        log_height = log_weights + (digamma(a / 2) - np.log(a * variances) - 1 / a) / 2
        r = softmax(log_height[:, None] - squares / (2 * variances[:, None]), axis=0)
    weights = a / (a + b) * np.append(1, (b / (a + b))[:-1].cumprod())
    return weights / weights.sum(), means, np.sqrt(variances)


def _k_means(x: Floats, counts: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Give each cluster's members as a row of zeros and ones, from a k-means++ start."""
    centres, chance = np.empty(k), counts
    for index in range(k):
        centres[index] = rng.choice(x, p=chance / chance.sum())
        chance = counts * (((x - centres[: index + 1, None]) ** 2).min(0) + 1e-300)
    for _ in range(20):
        members: Floats = (np.abs(x - centres[:, None]).argmin(0) == np.arange(k)[:, None]).astype(np.float64)
        mass = members @ counts
        centres = np.divide(members @ (counts * x), mass, out=centres, where=mass > 0)
    return members
