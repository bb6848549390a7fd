"""Membership inference: is a person's row nearer to the synthetic rows than the population would explain?"""

from functools import partial

import numpy as np

from tabveil.columns import Table
from tabveil.evaluation.attacks.distance import Space, scan
from tabveil.evaluation.attacks.estimates import auc_estimate, true_positive_rate
from tabveil.evaluation.attacks.permutation import Trial
from tabveil.evaluation.attacks.pool import Pool
from tabveil.evaluation.attacks.thresholds import AUC, TRUE_POSITIVES
from tabveil.evaluation.learners import placements
from tabveil.evaluation.results import Attack
from tabveil.stored import Array, Floats
from tabveil.workers import Workers

ETA = 0.001
_TOP = 0.01
MEMBERSHIP = tuple(
    attack
    for name in ("distance", "density")
    for attack in (
        Attack(name=name, title=f"Membership by {name}", statistic="AUC", neutral=0.5),
        Attack(name=f"{name}_top", title=f"Most exposed by {name}", statistic="TPR at 1% FPR", neutral=_TOP),
    )
)


def membership(pool: Pool, synthetic: Table, rng: np.random.Generator, workers: Workers) -> list[Trial]:
    """Score by the ratio of nearest distances, and by the ratio of kernel densities (DOMIAS; van Breugel et al.)."""
    space = Space.of(pool.reference)
    points, reference = space.place(pool.table), space.place(pool.reference)
    nearest = scan("Calibrating the attacks", points[:: max(1, len(points) // 1000)], reference, _nearest, workers)
    width = max(ETA, float(np.median(nearest)) / 2)

    def survey(stage: str, others: Array) -> Floats:
        distinct, counts = np.unique(others.view(f"V{others.strides[0]}"), return_counts=True)
        reduce = partial(_nearest_and_density, (counts / counts.sum()).astype(np.float32), width)
        return scan(stage, points, distinct.view(np.float32).reshape(len(counts), -1), reduce, workers).T

    to_real, around_real = survey("Calibrating the attacks", reference)
    to_synthetic, around_synthetic = survey("Attacking", space.place(synthetic))
    ratios = (np.log(to_real + ETA) - np.log(to_synthetic + ETA), around_synthetic - around_real)
    trials = []
    for overall, top, scores in zip(MEMBERSHIP[::2], MEMBERSHIP[1::2], map(pool.by_unit, ratios), strict=True):
        members, controls, ranks = scores[pool.is_member], scores[~pool.is_member], placements(scores, scores)
        trials += [
            Trial(overall.model_copy(update={"estimate": auc_estimate(members, controls)}), ranks, AUC),
            Trial(
                top.model_copy(update={"estimate": true_positive_rate(members, controls, _TOP, rng)}),
                (scores >= np.quantile(scores, 1 - _TOP)).astype(np.float64),
                TRUE_POSITIVES,
            ),
        ]
    return trials


def _nearest(distances: Array) -> Floats:
    return np.asarray(distances.min(axis=1), dtype=np.float64)


def _nearest_and_density(weights: Array, width: float, distances: Array) -> Floats:
    """Give the least distance, and the logarithm of the mean of exp(−distance / width)."""
    nearest = distances.min(axis=1)
    distances -= nearest[:, None]
    distances *= np.float32(-1 / width)
    np.exp(distances.clip(min=-60, out=distances), out=distances)  # Denormal numbers are slow.
    return np.column_stack([nearest, np.log(distances @ weights) - nearest / width]).astype(np.float64)
