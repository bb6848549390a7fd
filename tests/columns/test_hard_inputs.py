"""Inputs that break other tools. One model is fitted to all the awkward columns side by side."""

import numpy as np
import pandas as pd
import pytest
from tables import beside_ordinary

import tabveil

ROWS = 2000


def awkward_columns():
    rng = np.random.default_rng(0)

    def share(*shares):
        return rng.choice(len(shares), ROWS, p=shares)

    def days(first, span):
        return pd.Series(pd.Timestamp(first) + pd.to_timedelta(rng.integers(0, span, ROWS), "D"))

    smoker = rng.random(ROWS) < 0.1
    amounts = rng.lognormal(1, 0.5, ROWS).round(2)
    born = days("1950-01-01", 25_500).dt.strftime("%Y-%m-%d")
    born[:3] = "1604-05-09"
    moments = days("2031-01-01", 300) + pd.to_timedelta(rng.integers(0, 86_400 * 10**6, ROWS), "us")
    return {
        "no_floats": np.nan,
        "no_text": pd.Series([None] * ROWS, dtype="str"),
        "no_times": pd.Series(pd.NaT, range(ROWS), "datetime64[us]"),
        "smoker": np.where(smoker, "yes", "no"),
        "packs_per_week": np.where(smoker, rng.integers(1, 15, ROWS), np.nan),
        "digit": pd.Series(rng.integers(0, 10, ROWS), dtype="Int64").mask(share(0.8, 0.2) == 1),
        "flag": pd.Series(rng.random(ROWS) < 0.5, dtype="boolean").mask(share(0.8, 0.2) == 1),
        "loose_flag": np.array([True, False, None])[share(0.4, 0.4, 0.2)],
        "site": "north",
        "batch": 7,
        "crp": [
            (x, "<0.3", "not done", str(x))[k]
            for x, k in zip(amounts.tolist(), share(0.85, 0.05, 0.05, 0.05), strict=True)
        ],
        "rate": np.choose(share(0.97, 0.02, 0.01), [rng.lognormal(5, 1, ROWS), np.inf, -np.inf]),
        "bytes_sent": (rng.lognormal(10, 3, ROWS) * share(0.7, 0.3)).astype(np.int64),
        "day": rng.integers(1, 32, ROWS),
        "fee": rng.uniform(0.05, 900, ROWS).round(2),
        "trace": rng.uniform(1e-9, 1e-6, ROWS),
        "stamp": moments.dt.strftime("%Y%m%d%H%M%S%f"),
        "counter": rng.integers(2**63 + 1, 2**64 - 1, ROWS, dtype=np.uint64),
        "born": born,
        "ended": days("2000-01-01", 7300).dt.strftime("%Y-%m-%d").mask(share(0.7, 0.3) == 1, "9999-12-31"),
        "drinks": np.choose(share(0.9, 0.05, 0.049, 0.001), [rng.integers(0, 60, ROWS), 777, 999, 9999]),
        "age": rng.integers(20, 95, ROWS).clip(max=80),
    }


@pytest.fixture(scope="module")
def fitted():
    real = beside_ordinary(**awkward_columns())
    before = real.copy()
    model = tabveil.fit(real, schema={"columns": {"stamp": {"kind": "datetime", "format": "%Y%m%d%H%M%S%f"}}}, jobs=1)
    pd.testing.assert_frame_equal(real, before)
    return real, model.sample(ROWS, seed=0), " ".join(model.schema.warnings)


def assert_share(real, synthetic, of):
    assert of(synthetic).mean() == pytest.approx(of(real).mean(), abs=0.03)
    assert of(synthetic).any()


def test_columns_keep_their_order_and_types(fitted):
    real, synthetic, _ = fitted
    pd.testing.assert_series_equal(synthetic.dtypes, real.dtypes)
    assert synthetic[["no_floats", "no_text", "no_times"]].isna().all(axis=None)
    assert synthetic[["site", "batch"]].drop_duplicates().to_numpy().tolist() == [["north", 7]]


def test_gaps_keep_their_share_and_their_pattern(fitted):
    real, synthetic, _ = fitted
    for name in ("packs_per_week", "digit", "flag", "loose_flag"):
        assert_share(real[name], synthetic[name], pd.isna)
    assert (synthetic["packs_per_week"].notna() == (synthetic["smoker"] == "yes")).mean() >= 0.98


def test_markers_and_infinities_recur(fitted):
    real, synthetic, warnings = fitted
    for name, marker in (("crp", "<0.3"), ("crp", "not done"), ("rate", np.inf), ("rate", -np.inf)):
        assert_share(real[name], synthetic[name], lambda cells, marker=marker: cells == marker)
    assert synthetic["crp"].notna().all()
    assert synthetic["rate"].median() == pytest.approx(real["rate"].median(), rel=0.1)
    assert "'crp'" in warnings


def test_numbers_keep_their_range_and_precision(fitted):
    real, synthetic, _ = fitted
    assert_share(real["bytes_sent"], synthetic["bytes_sent"], lambda cells: cells == 0)
    assert synthetic["bytes_sent"].min() == 0
    assert synthetic["day"].between(1, 31).all()
    assert (synthetic["fee"] == synthetic["fee"].round(2)).all()
    assert synthetic["trace"].between(1e-9, 1e-6).all()
    assert synthetic["counter"].min() > 2**63


def test_long_timestamps_keep_their_format(fitted):
    stamps = fitted[1]["stamp"]
    assert stamps.str.fullmatch(r"\d{20}").all()
    assert (pd.to_datetime(stamps, format="%Y%m%d%H%M%S%f").dt.year == 2031).all()


def test_mistyped_and_placeholder_dates_stretch_nothing(fitted):
    real, synthetic, warnings = fitted
    assert synthetic["born"].between("1950", "2020").all()
    assert "'born': A few dates lie far" in warnings
    assert_share(real["ended"], synthetic["ended"], lambda cells: cells == "9999-12-31")
    assert not synthetic["ended"].between("2020", "9999-12-30").any()


def test_refusal_codes_and_top_codes_stay_exact(fitted):
    real, synthetic, _ = fitted
    assert set(synthetic["drinks"]) - set(range(60)) == {777, 999}
    assert synthetic["age"].max() == 80
    assert_share(real["age"], synthetic["age"], lambda cells: cells == 80)


@pytest.mark.parametrize("zone", ["Europe/Oslo", "UTC"])
def test_zoned_times_keep_their_zone_and_their_rule(zone):
    rng = np.random.default_rng(0)
    opened = pd.Timestamp("2021-03-26", tz=zone) + pd.to_timedelta(rng.integers(0, 4 * 86_400, 500), "s")
    real = beside_ordinary(500, opened=opened, closed=opened + pd.to_timedelta(rng.integers(0, 7200, 500), "s"))
    synthetic = tabveil.fit(real, schema={"rules": ["opened <= closed"]}, jobs=1).sample(seed=0)
    pd.testing.assert_series_equal(synthetic.dtypes, real.dtypes)
    assert (synthetic["opened"] <= synthetic["closed"]).all()


def test_a_table_of_constants_is_released_and_audited():
    release = tabveil.run(pd.DataFrame({"site": ["north"] * 300, "batch": 7}), jobs=1)
    assert release.synthetic.drop_duplicates().to_numpy().tolist() == [["north", 7]]


def test_a_column_of_300_000_keys_is_replaced_or_refused(pass_through):
    real = pd.DataFrame({"record": [f"rec-{number:06d}" for number in range(300_000)]})
    keys = pass_through(real)["record"]
    assert keys.is_unique
    assert keys.str.fullmatch(r"rec-\d{6}").all()
    assert not keys.isin(real["record"]).any()
    assert pass_through(real, {"columns": {"record": {"kind": "category"}}})["record"].isna().all()
