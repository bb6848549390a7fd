"""The graphical model that best explains some noisy marginals (Private-PGM; McKenna et al., 2019), by mbi.

Importing this module imports JAX. None of its global settings is changed.
"""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tabveil.generators.marginal.network import Clique
from tabveil.privacy.libraries import library
from tabveil.stored import Floats

with warnings.catch_warnings(action="ignore"):  # On import, mbi advises on JAX's global settings.
    jax, mbi = library("jax"), library("mbi")

_BLOCK = mbi.estimation.CALLBACK_EVERY


def estimate(
    sizes: Sequence[int],
    noisy: Mapping[Clique, tuple[Floats, float]],
    start: Mapping[Clique, Floats],
    iterations: int,
) -> dict[Clique, Floats]:
    """Give the model's log factors, from the marginals with their precisions and the factors of an earlier model."""
    variables = sorted({variable for clique in noisy for variable in clique})
    domain = mbi.Domain(variables, [sizes[variable] for variable in variables])
    measured = [
        mbi.LinearMeasurement(counts.ravel(), clique, stddev=precision**-0.5)
        for clique, (counts, precision) in noisy.items()
    ]
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        loss = mbi.marginal_loss.from_linear_measurements(measured, domain)
        total = mbi.estimation.minimum_variance_unbiased_total(measured)
        found = _descend(domain, loss, total, dict(start), iterations // _BLOCK)
        return {clique: np.asarray(values) for clique, values in found.items()}


@partial(jax.jit, static_argnums=0)
def _descend(domain: Any, loss: Any, total: float, start: dict[Clique, Any], blocks: int) -> dict[Clique, Any]:
    """Run mirror descent as one program. Compiling is most of the cost, and mbi alone compiles hundreds."""

    class Descent(mbi.estimation.MirrorDescent):  # type: ignore[misc,name-defined]
        def _step(self, state: Any, *arguments: Any) -> Any:
            step = super()._step
            return jax.lax.fori_loop(0, blocks, lambda _, state: step(state, *arguments), state)

    factors = {clique: mbi.Factor(domain.project(clique), values) for clique, values in start.items()}
    model = Descent().estimate(
        domain, loss, known_total=total, iters=_BLOCK, warm_start=mbi.CliqueVector(domain, list(factors), factors)
    )
    return {clique: model.potentials[clique].transpose(clique).values for clique in model.potentials.cliques}
