import numpy as np
import pandas as pd
import pytest

import tabveil


def days(count):
    return pd.to_timedelta(count, unit="D")


@pytest.fixture(scope="module")
def stays():
    rng = np.random.default_rng(0)
    is_severe = rng.random(3000) < 0.3
    admitted = pd.Timestamp("2000-01-01") + days(rng.integers(0, 7300, 3000))
    left = admitted + days(rng.poisson(np.where(is_severe, 9, 2)))
    return pd.DataFrame({"severe": is_severe, "admitted": admitted, "left": left})


@pytest.mark.parametrize("order", [["admitted", "left"], ["left", "admitted"]])
def test_a_stay_of_days_survives_in_twenty_years_of_dates(stays, order, tmp_path):
    tabveil.fit(stays[["severe", *order]], out=tmp_path / "model")
    synthetic = tabveil.load(tmp_path / "model").sample(seed=0)
    stay = (synthetic.left - synthetic.admitted).dt.days
    assert stay.min() == 0
    assert stay.groupby(synthetic.severe).mean().tolist() == pytest.approx([2, 9], abs=0.4)


@pytest.mark.parametrize("given", ["admitted", "left"])
def test_a_date_beyond_the_real_ones_keeps_its_stay(stays, given):
    rows = tabveil.fit(stays).sample(500, where={given: "2021-02-03"}, seed=0)
    assert 2 <= (rows.left - rows.admitted).dt.days.median() <= 4


def test_a_date_that_few_rows_have_keeps_its_gap(stays):
    real = stays.assign(left=stays.left.where(stays.index < 150))
    rows = tabveil.fit(real).sample(seed=0)
    assert 2 <= (rows.left - rows.admitted).dt.days.median() <= 4


def test_visits_with_missing_dates_keep_their_order_and_spacing():
    rng = np.random.default_rng(0)
    offsets = rng.integers(0, 7300, (2000, 1)) + rng.integers(1, 18, (2000, 4)).cumsum(axis=1)
    real = pd.DataFrame({f"v{i}": pd.Timestamp("2000-01-01") + days(offsets[:, i]) for i in range(4)})
    rows = tabveil.fit(real.mask(rng.random(real.shape) < 0.2)).sample(seed=0)
    assert not any((rows[f"v{late}"] < rows[f"v{early}"]).any() for late in range(4) for early in range(late))
    assert (rows.v3 - rows.v0).dt.days.quantile(0.9) == pytest.approx(38, abs=6)


def test_timestamps_keep_their_hours_and_their_day(stays):
    hours = pd.to_timedelta(np.random.default_rng(0).integers(8 * 3600, 16 * 3600, len(stays)), unit="s")
    rows = tabveil.fit(stays.assign(admitted=stays.admitted + hours)).sample(seed=0)
    assert rows.admitted.dt.hour.between(8, 15).mean() > 0.99
    assert (rows.left >= rows.admitted.dt.normalize()).all()


def test_a_gap_that_ends_on_a_day_without_rows_stays_short():
    rng = np.random.default_rng(0)
    start = rng.integers(0, 1500, 20_000)
    working = pd.DataFrame({"start": start, "end": start + rng.integers(1, 3, 20_000)})
    synthetic = tabveil.fit(working // 5 * 7 + working % 5, settings={"effort": "quick"}).sample(seed=0)
    assert (synthetic.end - synthetic.start).between(0, 25).mean() > 0.98
