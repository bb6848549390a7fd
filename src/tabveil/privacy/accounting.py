"""What each answer costs, and the account that refuses one too many.

Later questions depend on earlier answers, and so do their prices. That is sound under a Rényi filter (Feldman and
Zrnic, 2021), provided that the order is fixed beforehand. So the order follows from epsilon and delta alone, and a
cost is the divergence at that order, divided by the order. For Gaussian noise and selections this is zCDP's rho.
"""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np

from tabveil.privacy.libraries import library
from tabveil.stored import Floats, Frozen

_ORDERS = (*(1 + tenths / 10 for tenths in range(1, 100)), *range(11, 64), *(round(64 * 1.1**n) for n in range(45)))
_MARGIN = 1 - 1e-9
"""Libraries round costs up, so a little is kept back."""


class Charge(Frozen):
    """One paid answer. All of it is covered by the guarantee."""

    purpose: str
    columns: tuple[str, ...] = ()
    mechanism: Literal["gaussian", "gaussian threshold", "exponential", "sampled gaussian"]
    parameters: dict[str, int | float]
    rho: float
    delta: float = 0.0


@cache
def rho_for(epsilon: float, delta: float) -> tuple[float, float]:
    """Give the largest rho that implies (epsilon, delta), and the Rényi order at which it does."""
    convert = library("dp_accounting.rdp.rdp_privacy_accountant").compute_epsilon
    # At one order, epsilon is order * rho plus a constant, which rho = 1 reveals.
    return max((float(1 + (epsilon - convert([order], [order], delta)[0]) / order), order) for order in _ORDERS)


def _divergences(orders: Sequence[float], rate: float, noise_multiplier: float, steps: int) -> Floats:
    """Price Poisson-sampled Gaussian steps. Where a fractional order's series fails, the next whole order bounds it."""
    accounting, logger = library("dp_accounting"), logging.getLogger("absl")
    step = accounting.PoissonSampledDpEvent(rate, accounting.GaussianDpEvent(noise_multiplier))

    def at(orders: Sequence[float]) -> Floats:
        return np.asarray(accounting.rdp.RdpAccountant(orders).compose(step, steps).rdp)

    def is_news(record: logging.LogRecord) -> bool:
        return "failed to converge" not in str(record.msg)

    logger.addFilter(is_news)
    try:
        found = at(orders)
    finally:
        logger.removeFilter(is_news)
    return np.asarray(np.minimum(found, at([math.ceil(order) for order in orders])))


def epsilon_of(charges: Iterable[Charge], delta: float) -> float:
    """Price a list of charges from their parameters, apart from the account. Thresholds' deltas are extra."""
    total = np.zeros(len(_ORDERS))
    for charge in charges:
        given = charge.parameters
        if charge.mechanism == "sampled gaussian":
            total += _divergences(_ORDERS, given["rate"], given["noise_multiplier"], int(given["steps"]))
        else:
            total += charge.rho * np.array(_ORDERS)
    return float(library("dp_accounting.rdp.rdp_privacy_accountant").compute_epsilon(_ORDERS, total, delta)[0])


@dataclass
class Account:
    """The budget of one release. `threshold_delta` of its delta is set aside for finding unknown values."""

    epsilon: float
    delta: float
    threshold_delta: float
    charges: list[Charge] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.rho, self.order = rho_for(self.epsilon, self.delta - self.threshold_delta)

    @property
    def left(self) -> float:
        return max(0.0, self.rho * _MARGIN - math.fsum(charge.rho for charge in self.charges))

    def charge(self, charge: Charge) -> None:
        """Book an answer before it is computed."""
        after = [*self.charges, charge]
        within = math.fsum(each.rho for each in after) <= self.rho
        if not (within and charge.rho >= 0 and math.fsum(each.delta for each in after) <= self.threshold_delta):
            raise OverflowError(f"The privacy budget does not cover {charge.purpose}.")
        self.charges.append(charge)

    def charge_steps(self, purpose: str, rate: float, steps: int, rho: float) -> float:
        """Book Poisson-sampled Gaussian steps, and give the least noise multiplier that `rho` pays for."""

        def cost(noise_multiplier: float) -> float:
            return float(_divergences([self.order], rate, noise_multiplier, steps)[0]) / self.order

        # Without sampling, this much noise would be enough.
        low, high = 0.1, max(0.1, 1.001 * math.sqrt(steps * math.ceil(self.order) / (2 * rho * self.order)))
        while high > low * 1.0001:
            middle = math.sqrt(low * high)
            low, high = (low, middle) if cost(middle) <= rho else (middle, high)
        parameters = {"noise_multiplier": high, "rate": rate, "steps": steps}
        self.charge(Charge(purpose=purpose, mechanism="sampled gaussian", parameters=parameters, rho=cost(high)))
        return high
