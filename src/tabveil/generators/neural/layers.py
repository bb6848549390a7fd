"""Layers that take their randomness from a `Noise`."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tabveil.generators.neural.noise import Noise

_MAX_LOG_VARIANCE = 20


class Linear(nn.Module):
    def __init__(self, inputs: int, outputs: int, noise: Noise, bias: bool = True) -> None:
        super().__init__()
        bound = max(1, inputs) ** -0.5
        self.weight = nn.Parameter(noise.within(bound, outputs, inputs))
        self.bias = nn.Parameter(noise.within(bound, outputs)) if bias else None

    def forward(self, x: Tensor, transposed: bool = False) -> Tensor:
        """Give xWᵀ + b, or if `transposed`, xW: what the layer does to a gradient."""
        return x @ self.weight if transposed else F.linear(x, self.weight, self.bias)


class ColumnLinear(Linear):
    """Keeps each column of its output together in memory, so that a range of columns is used without a copy."""

    def forward(self, x: Tensor, transposed: bool = False) -> Tensor:
        if transposed or self.bias is None:
            return super().forward(x, transposed)
        return (self.weight @ x.T).add_(self.bias[:, None]).T


class MLP(nn.Module):
    """Linear layers between these widths, with an activation after all but the last."""

    def __init__(
        self, widths: Sequence[int], activation: Callable[[Tensor], Tensor], noise: Noise, kind: type[Linear] = Linear
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(kind(inputs, outputs, noise) for inputs, outputs in pairwise(widths))
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        for index, layer in enumerate(self.layers):
            x = layer(self.activation(x) if index else x)
        return x


class LeakyMLP(nn.Module):
    """Rounds of Linear, LeakyReLU(0.2) and Dropout(0.5), then a last Linear."""

    def __init__(self, widths: Sequence[int], noise: Noise) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(Linear(inputs, outputs, noise) for inputs, outputs in pairwise(widths[:-1]))
        self.last = Linear(widths[-2], widths[-1], noise)

    def _run(self, x: Tensor, noise: Noise) -> tuple[Tensor, list[Tensor]]:
        """Give the last hidden features, and each round's slopes: its activation and dropout only multiply."""
        slopes = []
        for layer in self.hidden:
            x = layer(x)
            kept = noise.uniform(*x.shape).lt_(0.5)
            slopes.append(x.detach().sign().mul_(0.8).add_(1.2).mul_(kept))  # 2 or 0.4, where kept.
            x = x * slopes[-1]
        return x, slopes

    def forward(self, x: Tensor, noise: Noise) -> Tensor:
        out: Tensor = self.last(self._run(x, noise)[0])
        return out

    def input_gradient(self, x: Tensor, noise: Noise) -> Tensor:
        """Give the gradient of a single output at x, written out, so that training on it needs one backward pass."""
        with torch.no_grad():
            _, slopes = self._run(x, noise)
        gradient: Tensor = self.last(x.new_ones(len(x), 1), True)
        for layer, slope in zip(reversed(self.hidden), reversed(slopes), strict=True):
            gradient = layer(gradient * slope, True)
        return gradient


class _Reparameterised(torch.autograd.Function):
    """The gradient is written out, which saves passes over memory. It also pulls a capped variance back down."""

    @staticmethod
    def forward(context: Any, mean: Tensor, log_variance: Tensor, normal: Tensor) -> tuple[Tensor, Tensor]:
        sd = log_variance.clamp(max=_MAX_LOG_VARIANCE).mul_(0.5).exp_()
        step, excess = sd * normal, sd.square_().sub_(1)
        context.save_for_backward(mean, step, excess)
        return mean + step, (excess - log_variance).addcmul_(mean, mean).sum(-1) / 2

    @staticmethod
    def backward(context: Any, by_draw: Tensor, by_kl: Tensor) -> tuple[Tensor, Tensor, None]:
        (mean, step, excess), by_kl = context.saved_tensors, by_kl[..., None]
        return by_draw.addcmul(mean, by_kl), (excess * (by_kl / 2)).addcmul_(step, by_draw, value=0.5), None


def reparameterise(mean: Tensor, log_variance: Tensor, normal: Tensor) -> tuple[Tensor, Tensor]:
    """Give a draw from each Gaussian, and its KL divergence from N(0, 1), summed over the last axis."""
    drawn: tuple[Tensor, Tensor] = _Reparameterised.apply(mean, log_variance, normal)  # type: ignore[no-untyped-call]
    return drawn
