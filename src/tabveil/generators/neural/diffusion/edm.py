"""Karras, Aittala, Aila and Laine, "Elucidating the Design Space of Diffusion-Based Generative Models", 2022.

`s` is the data's scale, and `f` the network's raw output.
"""

import math
from collections.abc import Callable

from torch import Tensor

SIGMA_MIN, SIGMA_MAX = 0.002, 80.0
RHO = 7.0


def sigma_at(t: Tensor, rho: Tensor | float = RHO) -> Tensor:
    low, high = SIGMA_MIN ** (1 / rho), SIGMA_MAX ** (1 / rho)
    sigma: Tensor = (low + t * (high - low)) ** rho
    return sigma


def time_at(sigma: Tensor, rho: Tensor | float = RHO) -> Tensor:
    low, high = SIGMA_MIN ** (1 / rho), SIGMA_MAX ** (1 / rho)
    t: Tensor = (sigma ** (1 / rho) - low) / (high - low)
    return t


def network_input(x: Tensor, sigma: Tensor, s: float) -> Tensor:
    return x * (sigma.square() + s**2).rsqrt()


def denoised(x: Tensor, f: Tensor, sigma: Tensor, s: float) -> Tensor:
    v = sigma.square() + s**2
    return s**2 / v * x + sigma * s * v.rsqrt() * f


def weighted_errors(f: Tensor, clean: Tensor, error: Tensor, sigma: Tensor, s: float) -> Tensor:
    """(v / (σs)²) · (denoised − clean)², rearranged so that a small σ loses no precision."""
    return (f - (sigma * clean - s**2 * error) * (sigma.square() + s**2).rsqrt() / s).square()


def churn(steps: int) -> float:
    """Give the factor by which the stochastic sampler raises σ before each step."""
    return 1 + min(1 / steps, math.sqrt(2) - 1)


def heun(x: Tensor, estimate: Tensor, sigma: Tensor, lower: Tensor, denoise: Callable[[Tensor], Tensor]) -> Tensor:
    """Move x from σ to a lower level, given its denoised estimate and the denoiser of that lower level."""
    slope = (x - estimate) / sigma
    moved = x + (lower - sigma) * slope
    return x + (lower - sigma) * (slope + (moved - denoise(moved)) / lower) / 2
