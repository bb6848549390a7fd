import zipfile

import numpy as np
from tables import beside_ordinary

import tabveil


def test_a_rare_category_reaches_neither_output_nor_model(tmp_path):
    model = tabveil.fit(beside_ordinary(label=["benign"] * 1896 + ["scan"] * 100 + ["one-off"] * 4))
    counts = model.sample(2000, seed=0)["label"].value_counts()
    assert set(counts.index) == {"benign", "scan"}
    assert 80 <= counts["scan"] <= 130
    model.save(tmp_path / "model")
    assert b"one-off" not in zipfile.ZipFile(tmp_path / "model").read("model.json")


def test_rarity_is_counted_in_units_but_for_the_target_in_rows():
    label = ["one person's"] * 20 + ["usual"] * 1980
    real = beside_ordinary(person=np.arange(2000) // 20, drug=label, outcome=label)
    synthetic = tabveil.fit(real, unit="person", target="outcome").sample(seed=0)
    assert set(synthetic["drug"]) == {"usual"}
    assert set(synthetic["outcome"]) == set(label)


def test_identifiers_get_new_distinct_values():
    real = beside_ordinary(name=[f"syn-{number:06d}" for number in range(2000)], key=np.arange(2000))
    synthetic = tabveil.fit(real).sample(20_000, seed=0)
    for name in ("name", "key"):
        assert synthetic[name].is_unique
        assert not synthetic[name].isin(real[name]).any()


def test_an_extreme_number_is_smoothed_away():
    income = np.append(np.random.default_rng(0).lognormal(10, 0.5, 1999).round(), 98_765_432)
    assert tabveil.fit(beside_ordinary(income=income)).sample(20_000, seed=0)["income"].max() < income.max() / 4
