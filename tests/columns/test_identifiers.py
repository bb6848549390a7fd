import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabveil

RNG = np.random.default_rng(0)
NUMBERS = RNG.choice(10**4, 60, replace=False).tolist()
WORDS = ["".join(RNG.choice(list("abdeiklmnorstu"), 6)).title() for _ in range(120)]
REPEATED = {
    "contact": ([f"{word.lower()}@clinic.test" for word in WORDS[:60]], r"[a-z]+@example\.org"),
    "reach": ([f"+47 22 {n // 100:02d} {n % 100:02d} 00" for n in NUMBERS], r"\+\d\d \d\d \d\d \d\d \d\d"),
    "citizen": ([f"123-45-{n:04d}" for n in NUMBERS], r"\d{3}-\d\d-\d{4}"),
    "Patient name": ([f"{a} {b}" for a, b in zip(WORDS[:60], WORDS[60:], strict=True)], r"[A-Z][a-z]+ [A-Z][a-z]+"),
    "surname": (WORDS[:60], r"[A-Z][a-z]+"),
    "SampleID": ([f"S-{n:05d}" for n in NUMBERS], r"S-\d{5}"),
    "guid": ([str(uuid.UUID(bytes=RNG.bytes(16))) for _ in NUMBERS], r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    "patient_nbr": ([100_000 + n for n in NUMBERS], r"\d{6}"),
    "phone": ([22_000_000 + n for n in NUMBERS], r"\d{8}"),
}


@pytest.mark.parametrize("name", REPEATED)
def test_an_identifier_is_replaced_in_its_shape_however_often_it_repeats(name, pass_through):
    values, shape = REPEATED[name]
    real = pd.DataFrame({name: values * 10})
    out = pass_through(real)[name]
    assert out.dtype == real[name].dtype
    assert out.is_unique
    assert out.astype("str").str.fullmatch(shape).all()
    assert not out.isin(values).any()
    assert "pass it as --unit" in tabveil.infer_schema(real).warnings[0]


def test_free_text_is_replaced_but_words_for_none_stay(pass_through):
    notes = [f"Seen by {word} at home" for word in WORDS] + ["-"] * 900 + [None] * 10
    out = pass_through({"note": notes})["note"]
    assert out[:120].str.fullmatch(r"Syn\w+( [a-z]+){4}").all()
    assert (out[120:1020] == "-").all()
    assert out[1020:].isna().all()


@pytest.mark.parametrize("name", ["NO", "PT08.S4(NO2)", "PT", "drug_name", "admission_type_id"])
def test_a_name_that_only_resembles_a_key_s_is_modelled(name):
    values = WORDS[:20] if name == "drug_name" else list(range(26 if name.endswith("id") else 200))
    assert tabveil.infer_schema(pd.DataFrame({name: values * 10})).columns[name].name != "identifier"


@given(st.sets(st.text("ab01-", min_size=1, max_size=4), min_size=5, max_size=80))
def test_no_surrogate_is_a_real_key(pass_through, keys):
    keys = sorted(keys - {"-", "--"})
    out = pass_through({"key": pd.Series(keys, dtype="str")}, {"columns": {"key": {"kind": "identifier"}}})["key"]
    assert out.is_unique
    assert not out.isin(keys).any()


def test_few_units_and_lost_histories_are_announced(patients):
    warnings = " ".join(tabveil.infer_schema(patients.assign(host=patients.index % 51), unit="host").warnings)
    assert "only 51 units" in warnings
    assert "history is not modelled" in warnings
