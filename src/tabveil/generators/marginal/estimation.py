"""The graphical model that best explains some noisy marginals (Private-PGM; McKenna et al., 2019).

Importing this module imports JAX. None of its global settings is changed.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tabveil.generators.marginal.network import Clique
from tabveil.privacy.libraries import library
from tabveil.stored import Floats

with warnings.catch_warnings(action="ignore"):  # On import, mbi advises on JAX's global settings.
    jax, mbi = library("jax"), library("mbi")

_MOMENTUM = 0.9


def estimate(
    sizes: Sequence[int],
    noisy: Mapping[Clique, tuple[Floats, float]],
    start: Mapping[Clique, Floats],
    iterations: int,
) -> dict[Clique, Floats]:
    """Give the model's log factors, from the marginals with their precisions and the factors of an earlier model."""
    measured = [
        mbi.LinearMeasurement(counts.ravel(), clique, stddev=precision**-0.5)
        for clique, (counts, precision) in noisy.items()
    ]
    total = mbi.estimation.minimum_variance_unbiased_total(measured)
    targets = np.concatenate([counts.ravel() / total for counts, _ in noisy.values()])
    weights = np.concatenate([np.full(counts.size, precision) for counts, precision in noisy.values()])
    theta = np.concatenate([start.get(clique, 0 * counts).ravel() for clique, (counts, _) in noisy.items()])
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        marginals = partial(_marginals, tuple(sizes), tuple(noisy))
        theta = _descend(lambda theta: np.asarray(marginals(theta)), theta, targets, weights, iterations)
    return _by_clique(sizes, tuple(noisy), theta)


def _descend(
    marginals: Callable[[Floats], Floats], theta: Floats, targets: Floats, weights: Floats, iterations: int
) -> Floats:
    """Lower the weighted squared error by mirror descent. A step that fails loses its momentum, and then its length."""
    weights = weights / weights.max()
    mu, velocity, length = marginals(theta), np.zeros_like(theta), 1.0
    loss = weights @ (mu - targets) ** 2
    for _ in range(iterations):
        step = _MOMENTUM * velocity - length * weights * (mu - targets)
        new_mu = marginals(theta + step)
        if (new_loss := weights @ (new_mu - targets) ** 2) < loss:
            theta, mu, loss, velocity, length = theta + step, new_mu, new_loss, step, 1.02 * length
        else:
            velocity, length = np.zeros_like(theta), (0.8 if velocity.any() else 0.5) * length
    return theta


def _by_clique(sizes: Sequence[int], cliques: Sequence[Clique], flat: Any) -> dict[Clique, Any]:
    shapes = [[sizes[variable] for variable in clique] for clique in cliques]
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    return {
        clique: flat[end - np.prod(shape) : end].reshape(shape)
        for clique, shape, end in zip(cliques, shapes, ends, strict=True)
    }


def _quick_to_compile() -> dict[str, bool | int]:
    """Give options that quarter the time to compile and double that to run, unless this JAX no longer knows them."""
    options = {"xla_cpu_use_fusion_emitters": False, "xla_backend_optimization_level": 0}
    try:
        with jax.default_device(jax.devices("cpu")[0]):
            jax.jit(lambda x: x, compiler_options=options)(0)
    except jax.errors.JaxRuntimeError:
        return {}
    return options


@partial(jax.jit, static_argnums=(0, 1), compiler_options=_quick_to_compile())
def _marginals(sizes: tuple[int, ...], cliques: tuple[Clique, ...], theta: Any) -> Any:
    """Pass messages, by mbi. Compiling is most of a fit's cost, so nothing else is compiled."""
    variables = sorted({variable for clique in cliques for variable in clique})
    domain = mbi.Domain(variables, [sizes[variable] for variable in variables])
    factors = {
        clique: mbi.Factor(domain.project(clique), values)
        for clique, values in _by_clique(sizes, cliques, theta).items()
    }
    found = mbi.marginal_oracles.message_passing_hugin(mbi.CliqueVector(domain, cliques, factors))
    return jax.numpy.concatenate([found[clique].transpose(clique).values.ravel() for clique in cliques])
