import numpy as np
import pandas as pd
import pytest

import tabveil


def entry(values, name="x", **options):
    return tabveil.infer_schema(pd.DataFrame({name: values}), **options).to_dict()["columns"][name]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2, 7, 9], {"kind": "category"}),
        ([*range(1, 16), 77, 99], {"kind": "integer", "missing": [77, 99]}),
        ([-1, *range(100, 200)], {"kind": "integer", "missing": [-1]}),
        ([-200, *np.arange(-5, 30, 0.5)], {"kind": "number", "missing": [-200]}),
        ([*range(100)], {"kind": "integer"}),
        ([*range(10)], {"kind": "integer"}),
        ([*range(-3, 50)], {"kind": "integer"}),
        ([-1, 0, 1], {"kind": "integer"}),
    ],
)
def test_a_code_is_found_only_where_it_stands_apart(values, expected):
    assert entry(values * 5) == expected


def test_a_rare_code_is_withheld_and_not_named(pass_through):
    values = [*range(200), *range(200), 9999]
    assert entry(values) == {"kind": "integer"}
    assert pass_through({"x": values})["x"].max() < 200


def test_a_generator_that_blurs_numbers_cannot_blur_codes_or_ports(pass_through):
    rng = np.random.default_rng(0)
    real = pd.DataFrame(
        {
            "age": rng.integers(20, 95, 1000).clip(max=80),
            "drinks": np.where(rng.random(1000) < 0.1, 999, rng.integers(0, 40, 1000)),
            "dst_port": np.where(rng.random(1000) < 0.5, 443, rng.integers(60_000, 65_536, 1000)),
        }
    )
    blurred = pass_through(real, disturb=lambda numbers: numbers + rng.integers(1, 300, len(numbers)) // 50)
    for name, value in (("age", 80), ("drinks", 999), ("dst_port", 443)):
        assert (blurred[name] == value).equals(real[name] == value)
    assert blurred["age"].max() == 80
    assert blurred["dst_port"].max() <= 65_535


def test_a_rare_diagnosis_falls_back_to_its_parent(pass_through):
    codes = [
        *["250.83"] * 2,
        *["250.81"] * 3,
        "250.1",
        "250.10",
        "250.2",
        "250.3",
        "250",
        "V45.1",
        *[f"4{n}1" for n in range(8)] * 5,
    ]
    out = pass_through({"diag": codes})["diag"].tolist()
    assert out[:10] == ["250.8"] * 5 + ["250"] * 5
    assert not out[10].startswith("V")
    assert out[11:] == codes[11:]


def test_a_parent_needs_enough_units(pass_through):
    codes = [f"E11.{n}" for n in range(10)] + ["I10"] * 90
    out = pass_through({"icd": codes, "person": [0] * 10 + list(range(1, 91))}, unit="person")
    assert set(out["icd"]) == {"I10"}


def test_declared_bounds_and_categories_hold(pass_through):
    days = pd.date_range("2020-01-01", periods=100)
    real = {
        "x": np.arange(100) / 2,
        "seen": days,
        "arm": ["a"] * 48 + ["b"] * 48 + ["c"] * 4,
        "stage": [1, 2, 3, 4] * 25,
    }
    columns = {
        "x": {"kind": "number", "bounds": [10.01, 20]},
        "seen": {"kind": "datetime", "bounds": ["2020-02-01", "2020-02-29"]},
        "arm": {"kind": "category", "categories": ["a", "c", "d"]},
        "stage": {"kind": "category", "categories": ["1", 2.0]},
    }
    out = pass_through(real, {"columns": columns})
    assert (out["x"].min(), out["x"].max()) == (10.5, 20)
    assert set(out["seen"].dt.month) == {2}
    assert set(out["arm"]) == {"a"}
    assert set(out["stage"]) == {1, 2}


@pytest.mark.parametrize(
    "declared",
    [
        {"kind": "integer", "bounds": [9, 1]},
        {"kind": "integer", "bounds": ["low", "high"]},
        {"kind": "integer", "bounds": [1.2, 1.8]},
        {"kind": "category", "categories": []},
        {"kind": "category", "categories": ["other"]},
    ],
)
def test_senseless_declarations_are_refused(declared, pass_through):
    with pytest.raises(tabveil.InputError, match=r"bounds|categories"):
        pass_through({"x": [1, 2, 3] * 20}, {"columns": {"x": declared}})


def test_an_external_cause_of_icd_9_is_not_cut_to_a_code_that_does_not_exist(pass_through):
    causes, others = [f"E93{n}" for n in range(10)], [f"4{n}1" for n in range(8)] * 10
    assert set(pass_through({"diag": causes + others})["diag"]) == set(others)
    diabetes, others = [f"E11{n}" for n in range(10)], [f"I{n}1" for n in range(8)] * 10
    assert set(pass_through({"diag": diabetes + others})["diag"]) == {"E11", *others}
