"""The time-conditioned MLP of all three diffusion models."""

from collections.abc import Callable

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from tabveil.generators.neural.base import Neural
from tabveil.generators.neural.layers import MLP, Linear
from tabveil.generators.neural.noise import Noise


class Diffusion(Neural):
    embedding: int = Field(ge=2, le=8192, multiple_of=2)
    diffusion_steps: int = Field(ge=2, le=10_000)


class Denoiser(nn.Module):
    frequencies: Tensor

    def __init__(
        self, width: int, settings: Diffusion, noise: Noise, activation: Callable[[Tensor], Tensor] = F.silu
    ) -> None:
        super().__init__()
        embedding, half = settings.embedding, settings.embedding // 2
        self.register_buffer("frequencies", 10_000 ** -(torch.arange(half) / half), persistent=False)
        self.project = Linear(width, embedding, noise)
        self.time = MLP([embedding] * 3, F.silu, noise)
        self.body = MLP([embedding, *settings.layers, width], activation, noise)

    def embed(self, time: Tensor) -> Tensor:
        """(rows, 1) -> (rows, embedding). Rows that share a time need it embedded only once."""
        angles = time * self.frequencies
        return self.time.forward(torch.cat([angles.cos(), angles.sin()], 1))

    def forward(self, x: Tensor, embedded: Tensor) -> Tensor:
        return self.body.forward(self.project(x) + embedded)
