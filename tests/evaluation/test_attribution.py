import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabveil.columns import Categories, Table
from tabveil.evaluation.attacks.attribution import attribution, disclosure_protection


def table(*rows):
    fields = tuple(Categories(name, name, ("0", "1", "2")) for name in "ky")
    return Table(fields, tuple(np.array(rows).T), len(rows))


@pytest.mark.parametrize(("unmatched", "protection"), [("skip", 2 / 3), ("wrong", 0.75), ("nearest", 0.625)])
def test_the_three_variants(unmatched, protection):
    real, synthetic = table((0, 0), (0, 1), (1, 0), (2, 1)), table((0, 0), (0, 0), (0, 1), (1, 1))
    found = disclosure_protection(real, synthetic, [0], [1], unmatched)
    assert (found.protection, found.score) == pytest.approx((protection, 1))


def test_nothing_matched_is_no_score():
    assert disclosure_protection(table((0, 0)), table((1, 0)), [0], [1], "skip").protection is None


@given(st.integers(0, 10_000), st.sampled_from([2, 4]))
def test_against_brute_force(seed, known):
    rng = np.random.default_rng(seed)
    targets, rows, is_known = rng.integers(0, 3, (8, 4)), rng.integers(0, 3, (25, 4)), np.arange(4) < known
    chances, matched = attribution(list(zip(targets.T, rows.T, strict=True)), is_known)
    for secret in range(known % 4, 4):
        for place, target in enumerate(targets):
            distances = (rows != target)[:, is_known & (np.arange(4) != secret)].sum(axis=1)
            expected = (rows[distances == distances.min(), secret] == target[secret]).mean()
            assert (chances[place, secret], matched[place, secret]) == (pytest.approx(expected), distances.min() == 0)
