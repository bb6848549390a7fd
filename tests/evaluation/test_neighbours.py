"""The compiled searches against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from tabveil.evaluation.attacks import distance, neighbours
from tabveil.evaluation.attacks.attacker import Attacker
from tabveil.evaluation.attacks.singling import _sole_matches
from tabveil.workers import open_workers

seeds = st.integers(0, 10_000)


@given(seeds, st.sampled_from([2, 5]), st.sampled_from([7, 40, 100]), st.integers(2, 4))
def test_the_shared_pass(seed, known, piece, values):
    rng, is_known = np.random.default_rng(seed), np.arange(5) < known
    points, others = (np.float32(rng.integers(0, values, (rows, 5)) * [1, 0.5, 0.25, 1, 0.125]) for rows in (9, 70))
    terms = np.abs(points[:, None] - others).clip(max=1)
    distances = terms.mean(axis=2)
    with open_workers(1) as workers, pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "_PIECE_ROWS", piece)
        patch.setattr(distance, "_BLOCK_CELLS", 1)
        found = neighbours.survey(points, others, 0.05, Attacker(is_known, [4]), rng, workers)
    np.testing.assert_allclose([found.nearest, found.second], np.sort(distances)[:, :2].T, atol=1e-6)
    np.testing.assert_allclose(found.density, logsumexp(-distances / 0.05, axis=1, b=1 / 70), atol=1e-4)
    is_nearest = distances == distances.min(axis=0)
    np.testing.assert_allclose(found.credit, (is_nearest / is_nearest.sum(axis=0)).sum(axis=1), atol=1e-5)
    for secret in range(known % 5, 5):
        on_known = terms[:, :, is_known & (np.arange(5) != secret)].sum(axis=2)
        assert (on_known[np.arange(9), found.guesses[:, secret]] == on_known.min(axis=1)).all()


@given(seeds)
def test_predicates_that_fit_one_unit(seed):
    rng = np.random.default_rng(seed)
    columns, units = rng.integers(0, 25, (4, 600)).astype(float), np.arange(600) // 2
    fields, low = rng.integers(0, 4, (40, 2)), rng.integers(0, 25, (40, 2)).astype(float)
    fits = ((columns[fields] >= low[..., None]) & (columns[fields] <= low[..., None] + 0.5)).all(axis=1)
    expected = [units[own][0] if len(set(units[own])) == 1 else -1 for own in fits]
    assert _sole_matches(fields, low, low + 0.5, columns, units, 40).tolist() == expected
