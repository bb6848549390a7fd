"""One exact test for all attacks on the pool (the max-T method of Westfall and Young, 1993)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabveil.evaluation.attacks.thresholds import POOL_LEVEL, Thresholds
from tabveil.evaluation.results import Attack
from tabveil.stored import Floats, Mask

PERMUTATIONS = 1999
_BATCH = 250


@dataclass(frozen=True)
class Trial:
    """An attack that has its estimate, and awaits its test."""

    attack: Attack
    scores: Floats
    """One for each unit of the pool, made without knowing which are members."""
    thresholds: Thresholds


def adjusted_p(scores: Floats, is_member: Mask, rng: np.random.Generator) -> Floats:
    """For each column of scores, give the chance that shuffled labels favour members as much in any column."""
    spread = scores.std(axis=0)
    standard = (scores - scores.mean(axis=0)) / np.where(spread > 0, spread, 1)
    observed = is_member @ standard
    sizes = np.diff([*range(0, PERMUTATIONS, _BATCH), PERMUTATIONS])
    shuffles = (rng.permuted(np.tile(is_member.astype(np.float64), (size, 1)), axis=1) for size in sizes)
    largest = np.concatenate([(labels @ standard).max(axis=1) for labels in shuffles])
    return np.asarray((1 + (largest[:, None] >= observed - 1e-7).sum(axis=0)) / (PERMUTATIONS + 1))


def judge_together(trials: Sequence[Trial], is_member: Mask, rng: np.random.Generator) -> list[Attack]:
    chances = adjusted_p(np.column_stack([trial.scores for trial in trials]), is_member, rng)
    return [
        trial.thresholds.judge(trial.attack, p, POOL_LEVEL) for trial, p in zip(trials, chances.tolist(), strict=True)
    ]
