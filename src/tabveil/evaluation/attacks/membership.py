"""Membership inference: is a person's row nearer to the synthetic rows than the population would explain?"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from tabveil.evaluation.attacks.distance import scan
from tabveil.evaluation.attacks.judging import Trial
from tabveil.evaluation.attacks.neighbours import Neighbours, log_density
from tabveil.evaluation.attacks.pool import Pool
from tabveil.evaluation.levels import distinct_rows
from tabveil.stored import Array, Floats, Mask
from tabveil.workers import Workers

ETA = 0.001
RAREST = 0.1
MAX_VOTERS = 50_000


@dataclass(frozen=True)
class Population:
    """How near each target lies to real rows outside the pool."""

    nearest: Floats
    density: Floats
    width: float

    @classmethod
    def around(cls, points: Array, reference: Array, workers: Workers) -> Self:
        stage, probes = "Calibrating the attacks", points[:: max(1, len(points) // 1000)]
        width = max(ETA, float(np.median(scan(stage, probes, reference, partial(np.min, axis=1), workers))) / 2)
        nearest, density = scan(stage, points, reference, partial(_nearest_and_density, width), workers).T
        return cls(nearest, density, width)

    def rarest(self, pool: Pool) -> Mask:
        """Give the units that lie farthest from anyone else."""
        distances = pool.by_unit(self.nearest)
        return np.asarray(distances >= np.quantile(distances, 1 - RAREST))


def _nearest_and_density(width: float, distances: Array) -> Floats:
    least, weights = distances.min(axis=1), np.full(distances.shape[1], 1 / distances.shape[1], np.float32)
    return np.column_stack([least, log_density(distances, least, weights, width)])


def membership(pool: Pool, population: Population, neighbours: Neighbours) -> list[Trial]:
    """Score by the ratio of nearest distances, and by the ratio of kernel densities, as DOMIAS does."""
    by_distance = pool.by_unit(np.log(population.nearest + ETA) - np.log(neighbours.nearest + ETA))
    by_density = pool.by_unit(neighbours.density - population.density)
    return [
        Trial("distance", by_distance),
        Trial("distance_top", by_distance),
        Trial("density", by_density),
        Trial("density_top", by_density),
        Trial("rarest", by_distance, among=population.rarest(pool)),
    ]


def nearest_share(pool: Pool, points: Array, synthetic: Array, rng: np.random.Generator, workers: Workers) -> Trial:
    """Let each synthetic row give one credit to the target that it is nearest to, in equal parts if they tie."""
    kept, kinds, counts = distinct_rows(points)
    voters = synthetic[rng.permutation(len(synthetic))[:MAX_VOTERS]]
    credit = scan("Attacking", voters, points[kept], partial(_credit, counts), workers).sum(axis=0)
    return Trial("nearest_share", np.bincount(pool.table.row_units(), credit[kinds]).astype(np.float64))


def _credit(counts: Array, distances: Array) -> Floats:
    voters, targets = np.divmod(np.flatnonzero(distances == distances.min(axis=1, keepdims=True)), len(counts))
    return np.bincount(targets, 1 / np.bincount(voters, counts[targets])[voters], len(counts))[None].astype(np.float64)
