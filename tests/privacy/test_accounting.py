"""Prices, against published values and closed forms, and the noise that they pay for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from tabveil.privacy.accounting import Account, Charge, epsilon_of, rho_for
from tabveil.privacy.noise import Mechanisms, noise_bound, secret_subset

STEPS = Charge(
    purpose="", mechanism="sampled gaussian", parameters={"rate": 0.01, "noise_multiplier": 1, "steps": 1000}, rho=0
)


def gaussian(rho, delta=0.0):
    return Charge(purpose="a test", mechanism="gaussian", parameters={}, rho=rho, delta=delta)


@pytest.mark.parametrize(("epsilon", "delta", "rho"), [(1, 1e-6, 0.02436), (1, 1e-9, 0.01497), (3, 1e-6, 0.18507)])
def test_rho_for_a_budget(epsilon, delta, rho):
    assert rho_for(epsilon, delta)[0] == pytest.approx(rho, abs=1e-5)


def test_the_price_of_sampled_steps():
    assert epsilon_of([STEPS], 1e-6) == pytest.approx(2.437, abs=1e-3)
    assert epsilon_of([gaussian(0.005), STEPS], 1e-6) == pytest.approx(2.476, abs=1e-3)


def test_the_noise_that_epsilon_one_needs():
    steps = STEPS.model_copy(update={"parameters": STEPS.parameters | {"noise_multiplier": 1.812}})
    assert epsilon_of([gaussian(0.005), steps], 1e-6) == pytest.approx(1, abs=1e-4)


def test_noise_is_calibrated_to_what_is_left():
    """The account fixes its Rényi order beforehand, which takes a little more noise than the best order's 1.812."""
    account = Account(1, 1e-6, threshold_delta=0)
    account.charge(gaussian(0.005))
    assert account.charge_steps("training", 0.01, 1000, account.left) == pytest.approx(1.8131, abs=2e-4)
    assert 0.999 < epsilon_of(account.charges, 1e-6) <= 1


@pytest.mark.parametrize(("epsilon", "rate"), [(100, 0.5), (100, 0.1), (30, 0.5), (0.01, 1)])
def test_steps_are_priced_in_silence_at_any_budget(epsilon, rate, caplog):
    account = Account(epsilon, 1e-6, threshold_delta=0)
    account.charge_steps("training", rate, 2000, account.left)
    assert epsilon / 2 < epsilon_of(account.charges, 1e-6) <= epsilon
    assert not caplog.records


@given(st.floats(0.01, 100), st.floats(1e-10, 1e-3))
def test_the_whole_rho_converts_back_to_epsilon(epsilon, delta):
    assert epsilon_of([gaussian(rho_for(epsilon, delta)[0])], delta) == pytest.approx(epsilon, rel=1e-9)


@pytest.mark.parametrize("charge", [gaussian(0.02), gaussian(0, 4e-7), gaussian(-0.01), gaussian(float("nan"))])
def test_a_charge_past_the_budget_is_refused(charge):
    account = Account(1, 1e-6, threshold_delta=5e-7)
    account.charge(gaussian(0.01, 2e-7))
    with pytest.raises(OverflowError):
        account.charge(charge)
    assert len(account.charges) == 1


@pytest.mark.parametrize("cap", [1, 3])
def test_counts_get_the_noise_that_was_paid_for(cap):
    account = Account(1, 1e-6, threshold_delta=5e-7)
    noisy = Mechanisms(account, cap).counts("a test", (), np.full(4000, 7), rho=0.005)
    assert account.charges[0].rho == pytest.approx(0.005)
    assert noisy.std() == pytest.approx(10 * cap, rel=0.08)
    assert noisy.mean() == pytest.approx(7, abs=1.2 * cap)


@given(st.floats(0.3, 50), st.sampled_from([4.5, 5]))
def test_whole_noise_passes_its_bound_no_more_often_than_normal_noise(sigma, deviations):
    noise = np.arange(-1000, 1001)
    weights = np.exp(-(noise**2) / (2 * sigma**2))
    assert weights[noise > noise_bound(deviations, sigma)].sum() / weights.sum() <= norm.sf(deviations)


@pytest.mark.parametrize(("cap", "delta"), [(1, 1e-7), (20, 1e-7), (200, 1e-13)])
def test_thresholds_stay_within_their_delta(cap, delta):
    account = Account(1, 1e-6, threshold_delta=delta)
    found = Mechanisms(account, cap).common("a test", (), {"z": 10**6, "one": cap, "a": 10**6}, 0.005, delta)
    assert list(found) == ["a", "z"]
    assert account.charges[0].rho == pytest.approx(0.005)


def test_selection_follows_the_exponential_mechanism():
    mechanisms = Mechanisms(Account(100, 1e-6, threshold_delta=0), 2)
    epsilon = 0.4  # It costs epsilon squared over 8, and the scores differ by 5 sensitivities.
    chosen = [mechanisms.best("a test", np.array([0.0, 30]), 3, epsilon**2 / 8) for _ in range(600)]
    assert np.mean(chosen) == pytest.approx(1 / (1 + np.exp(-epsilon * 5 / 2)), abs=0.11)


def test_batches_are_poisson_samples():
    batches = [secret_subset(50, 0.1) for _ in range(4000)]
    assert np.bincount(np.concatenate(batches)) == pytest.approx(np.full(50, 400), abs=125)
    assert np.var([len(batch) for batch in batches]) == pytest.approx(4.5, rel=0.2)
