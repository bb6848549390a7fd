"""The one pass over all pairs of a target and a synthetic row, from which several attacks read."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tabveil.compiled import kernel
from tabveil.evaluation.attacks.attacker import Attacker
from tabveil.evaluation.attacks.distance import blocks, gaps, pieces
from tabveil.evaluation.levels import distinct_rows
from tabveil.stored import Array, Floats, Ints, Mask
from tabveil.workers import Workers

_TIE = 1e-5
"""Sums that differ by less are equal but for rounding."""


@dataclass(frozen=True)
class Neighbours:
    """One entry for each target."""

    nearest: Floats
    second: Floats
    density: Floats
    """The logarithm of the mean of exp(−distance / width)."""
    is_linked: Mask
    """The same row is the nearest on each half of the fields."""
    guesses: Ints
    """For each field, the row that is nearest on what the attacker knows besides it."""


@dataclass(frozen=True)
class _Others:
    rows: Array
    halves: tuple[Array, Array]
    counts: Ints


def survey(
    points: Array, others: Array, width: float, attacker: Attacker, rng: np.random.Generator, workers: Workers
) -> Neighbours:
    """Search all the others. Equal ones are searched once, and ties go to the first in one shuffled order."""
    kept, _, counts = distinct_rows(others)
    order = rng.permutation(len(kept))
    rows = others[kept[order]]
    first, second = (np.ascontiguousarray(rows[:, half].T) for half in (attacker.half, ~attacker.half))
    work = partial(_survey_piece, _Others(rows, (first, second), counts[order]), width, attacker)
    found = [block for piece in workers.map("Attacking", work, pieces(points)) for block in piece]
    nearest, runner_up, density, is_linked, guesses = map(np.concatenate, zip(*found, strict=True))
    return Neighbours(nearest, runner_up, density, is_linked, kept[order][guesses])


def _survey_piece(others: _Others, width: float, attacker: Attacker, points: Array) -> list[tuple[Array, ...]]:
    found: list[tuple[Array, ...]] = []
    fields, weights = points.shape[1], (others.counts / others.counts.sum()).astype(np.float32)
    for block in blocks(points, len(others.rows)):
        sums, rest = (
            gaps(np.ascontiguousarray(block[:, half]), columns, 1.0)
            for half, columns in zip((attacker.half, ~attacker.half), others.halves, strict=True)
        )
        on_known = sums.argmin(axis=1)
        is_linked = on_known == rest.argmin(axis=1)
        sums += rest
        place = (np.arange(len(block)), sums.argmin(axis=1))
        least = sums[place]
        if attacker.is_known.all():
            guesses = _nearest_without_each(block, others.rows, sums, least)
        else:
            guesses = np.broadcast_to(on_known[:, None], block.shape)
        sums[place] = np.where(others.counts[place[1]] > 1, least, fields)
        second = sums.min(axis=1)
        sums[place] = least
        density = log_density(sums, least, weights, width * fields)
        found.append((least.astype(float) / fields, second.astype(float) / fields, density, is_linked, guesses))
    return found


def log_density(distances: Array, least: Array, weights: Array, width: float) -> Floats:
    """Give the logarithm of the weighted mean of exp(−distance / width). It overwrites the distances."""
    distances -= least[:, None]
    distances *= np.float32(-1 / width)
    np.exp(distances.clip(min=-60, out=distances), out=distances)  # Denormal numbers are slow.
    return np.asarray(np.log(distances @ weights) - least / width, np.float64)


@kernel
def _nearest_without_each(points: Array, rows: Array, sums: Array, least: Array) -> Array:
    """One term is at most 1, so only rows within 1 of the nearest can be the nearest without it."""
    guesses = np.zeros(points.shape, np.int32)
    best, one, tie = np.empty(points.shape[1], np.float32), np.float32(1), np.float32(_TIE)
    for point in range(len(points)):
        best[:] = np.inf
        own, guess, reach = points[point], guesses[point], least[point] + one + tie
        for row in range(len(rows)):
            total = sums[point, row]
            if total <= reach:
                for field in range(len(own)):
                    without = total - min(abs(rows[row, field] - own[field]), one)
                    is_nearer = without < best[field] - tie
                    best[field] = without if is_nearer else best[field]
                    guess[field] = np.int32(row) if is_nearer else guess[field]
    return guesses
