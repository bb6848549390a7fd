"""The audit on tables whose leakage is known."""

import numpy as np
import pytest
from tables import patients

import tabveil

REAL, HOLDOUT, FRESH = (patients(rows, seed) for seed, rows in enumerate([2000, 1000, 2000]))


def judge(synthetic, **more):
    return tabveil.evaluate(REAL, synthetic, **{"holdout": HOLDOUT, "target": "diabetes", **more})


def measures(report):
    content = report.to_dict()
    return {each["name"]: each for part in ("fidelity", "utility") for each in content[part]["measures"]}


def test_fresh_real_rows_pass_and_score_as_real_rows_do():
    report = judge(FRESH)
    assert report.verdict == "pass"
    assert measures(report)["detection"]["value"] == pytest.approx(0.5, abs=0.04)
    assert measures(report)["tstr"]["value"] == pytest.approx(measures(report)["tstr"]["baseline"], abs=0.03)


def test_a_copy_fails():
    assert judge(REAL.drop(columns="patient")).verdict == "fail"


def test_a_copy_with_noise_fails():
    noise = np.random.default_rng(0).choice([-0.1, 0.1], len(REAL))
    assert judge(REAL.drop(columns="patient").assign(weight=(REAL.weight + noise).round(1))).verdict == "fail"


def test_one_real_identifier_fails_without_being_quoted():
    report = judge(FRESH.assign(patient=[REAL.patient[0], *FRESH.patient[1:]]))
    assert report.verdict == "fail"
    assert REAL.patient[0] not in report.to_html() + str(report.to_dict())


def test_shuffled_columns_are_detected_and_useless():
    rng = np.random.default_rng(0)
    found = measures(judge(FRESH.apply(lambda column: column.sample(frac=1, random_state=rng, ignore_index=True))))
    assert found["detection"]["value"] > 0.9
    assert found["tstr"]["value"] < 0.7


@pytest.mark.parametrize("holdout", [None, HOLDOUT[:100]], ids=["none", "few"])
def test_too_few_controls_never_pass(holdout):
    report = judge(FRESH, holdout=holdout)
    assert report.verdict == "review"
    assert "Insufficient evidence" in report.reasons[-1]


def test_a_missing_column_is_named():
    with pytest.raises(tabveil.InputError, match="lacks 'age'"):
        judge(FRESH.drop(columns="age"))
