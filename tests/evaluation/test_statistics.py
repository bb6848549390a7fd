"""Our statistics against independent answers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from tabveil.evaluation.attacks.estimates import excess_risk, wilson
from tabveil.evaluation.attacks.permutation import adjusted_p
from tabveil.evaluation.fidelity import correlations, kolmogorov_smirnov
from tabveil.evaluation.ranks import auc

samples = st.lists(st.integers(0, 9).map(float), min_size=3, max_size=30).map(np.array)


@given(samples, samples)
def test_ks(first, second):
    assert kolmogorov_smirnov(first, second) == pytest.approx(stats.ks_2samp(first, second, method="asymp").statistic)


@given(samples, samples)
def test_auc(first, second):
    labels, scores = np.arange(len(first) + len(second)) < len(first), np.append(first, second)
    assert auc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))


def test_correlations_with_gaps():
    rng = np.random.default_rng(0)
    matrix = np.where(rng.random((200, 5)) < 0.3, np.nan, rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5)))
    np.testing.assert_allclose(correlations(matrix), pd.DataFrame(matrix).corr(), atol=1e-9)


@given(st.integers(0, 40))
def test_wilson(hits):
    expected = stats.binomtest(hits, 40).proportion_ci(0.9, "wilson")
    assert (wilson(hits, 40).low, wilson(hits, 40).high) == pytest.approx(tuple(expected), abs=1e-9)


def test_the_bounds_of_excess_risk_cover_the_truth():
    rng = np.random.default_rng(0)
    found = [excess_risk(rng.binomial(300, 0.4), 300, rng.binomial(200, 0.2), 200) for _ in range(600)]
    assert np.mean([each.low <= 0.25 <= each.high for each in found]) == pytest.approx(0.9, abs=0.035)


def test_many_attacks_share_one_false_alarm_rate():
    rng, is_member = np.random.default_rng(0), np.arange(40) < 20
    alarms = [adjusted_p(rng.normal(size=(40, 10)), is_member, rng).min() <= 0.1 for _ in range(300)]
    assert np.mean(alarms) == pytest.approx(0.1, abs=0.05)
