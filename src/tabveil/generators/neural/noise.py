"""Random tensors from a private generator, so that torch's global state is neither read nor changed."""

import numpy as np
import torch
from torch import Tensor


class Noise:
    def __init__(self, rng: np.random.Generator, device: torch.device) -> None:
        self.device = device
        self._source = torch.Generator(device).manual_seed(int(rng.integers(2**63)))

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._source, device=self.device)

    def normal_columns(self, rows: int, width: int) -> Tensor:
        """As `normal`, with each column together in memory."""
        return self.normal(width, rows).T

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self._source, device=self.device)

    def within(self, bound: float, *shape: int) -> Tensor:
        return (2 * self.uniform(*shape) - 1) * bound

    def gumbel(self, *shape: int) -> Tensor:
        return self.uniform(*shape).clamp_(min=1e-12).log_().neg_().log_().neg_()

    def below(self, high: int | Tensor, *shape: int) -> Tensor:
        """Draw whole numbers from 0 to `high` - 1."""
        return torch.randint(2**62, shape, generator=self._source, device=self.device) % high

    def permutation(self, size: int) -> Tensor:
        return torch.randperm(size, generator=self._source, device=self.device)

    def choose(self, weights: Tensor, count: int) -> Tensor:
        """Draw positions in proportion to their weights."""
        return torch.multinomial(weights, count, replacement=True, generator=self._source)
