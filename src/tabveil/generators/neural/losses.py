"""The correlation-aware and distribution-aware losses of Vu et al., "A Unified Framework for Tabular Generative
Modeling". X is real and Y generated; both are (rows, encoded columns).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

Form = Literal["stable", "ratio"]
_E = 1e-5
_LEAST_VARIANCE = 1e-12


class Statistics:
    """Each is computed when first asked for, and then kept."""

    def __init__(self, x: Tensor) -> None:
        self.rows, self.columns = x.shape
        self.mean = x.mean(0)
        centred = x - self.mean
        self.variance = centred.square().sum(0) / max(1, self.rows - 1)
        self.varies = self.variance > _LEAST_VARIANCE
        self._z = centred / (self.variance.clamp(min=_LEAST_VARIANCE).sqrt() + _E)

    @cached_property
    def correlations(self) -> Tensor:
        return self._z.T @ self._z / self.rows

    @cached_property
    def moments(self) -> Tensor:
        """(4, columns): the mean, the variance, the skewness and the kurtosis."""
        cubes = self._z**3
        return torch.stack([self.mean, self.variance, cubes.mean(0), (cubes * self._z).mean(0)])


def correlation_loss(x: Statistics, y: Statistics) -> Tensor:
    """The mean squared gap in correlation, over the pairs of columns that vary in X."""
    pairs = (x.varies[:, None] & x.varies).triu(1)
    return ((x.correlations - y.correlations).square() * pairs).sum() / pairs.sum().clamp(min=1)


def distribution_loss(x: Statistics, y: Statistics, moments: int, form: Form) -> Tensor:
    """The relative gaps in the first moments. The published ratio explodes where a real moment is near zero."""
    real, fake = x.moments[:moments], y.moments[:moments]
    gaps = (real - fake) / (real + _E if form == "ratio" else real.abs().clamp(min=1))
    order = torch.arange(1, moments + 1, device=real.device)[:, None]
    return (torch.where(x.varies | (order <= 2), gaps, 0).square() / order).sum(0).mean()


@dataclass(frozen=True)
class Matching:
    """alpha · L_cor + beta · L_dis. It is false when both weights are zero."""

    alpha: float
    beta: float
    moments: int
    form: Form

    def __bool__(self) -> bool:
        return bool(self.alpha or self.beta)

    def __call__(self, real: Tensor | Statistics, generated: Tensor) -> Tensor:
        x, y = real if isinstance(real, Statistics) else Statistics(real.detach()), Statistics(generated)
        loss = generated.new_zeros(())
        if min(x.rows, y.rows) < 2 or not x.columns:
            return loss
        if self.alpha:
            loss = loss + self.alpha * correlation_loss(x, y)
        if self.beta:
            loss = loss + self.beta * distribution_loss(x, y, self.moments, self.form)
        return loss
