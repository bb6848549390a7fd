import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import jensenshannon
from tables import patients

import tabveil
from tabveil.columns import as_schema
from tabveil.evaluation import Rows, evaluate_rows, measure_fidelity
from tabveil.evaluation.fidelity import distances, resemblance
from tabveil.evaluation.fidelity.bars import bars
from tabveil.evaluation.fidelity.pairs import compare_pairs
from tabveil.evaluation.fidelity.skips import find_skips
from tabveil.workers import open_workers

REAL, FRESH = patients(800, 0), patients(800, 1)
samples = st.lists(st.integers(0, 9).map(float), min_size=3, max_size=30).map(np.array)


def align(real, synthetic):
    return Rows.align(real, synthetic, None, tabveil.infer_schema(real), None, None)


def measure(real, synthetic):
    with open_workers(1) as workers:
        return measure_fidelity(align(real, synthetic), 0, workers)


def test_the_published_definitions():
    p, q = np.array([0.5, 0.3, 0.2]), np.array([0.4, 0.4, 0.2])
    real, synthetic = np.array([1.0, 2, 3, 4]), np.array([2.0, 4, 6, 8])
    assert [
        distances.kullback_leibler(p, q),
        distances.chi_square_distance(p, q),
        distances.from_diagonal(p, q),
        distances.gaussian_divergence(real, synthetic),
        distances.from_diagonal(real.mean(), synthetic.mean()),
        distances.jensen_shannon(p, q),
    ] == pytest.approx([0.025267, 0.05, 0.047140, 0.943147, 1.767767, jensenshannon(p, q, 2) ** 2], abs=1e-6)


@given(samples, samples)
def test_wasserstein(first, second):
    assert distances.wasserstein(first, second) == pytest.approx(stats.wasserstein_distance(first, second))


def test_the_tests_and_effect_sizes_of_columns():
    rows = align(REAL, FRESH)
    sex, height = (distances.column_distances(*rows.tables, *rows.positions(name)) for name in ("sex", "height"))
    counts = [frame.sex.value_counts().sort_index() for frame in (REAL, FRESH)]
    assert sex["p"] == pytest.approx(stats.chi2_contingency(counts, correction=False).pvalue)
    assert sex["effect"] == pytest.approx(stats.contingency.association(counts))
    assert height["p"] == pytest.approx(stats.ks_2samp(REAL.height, FRESH.height).pvalue, abs=0.01)
    assert height["effect"] == pytest.approx((FRESH.height.mean() - REAL.height.mean()) / REAL.height.std(ddof=0))


def test_associations_and_their_loss_in_a_constant_column():
    pairs = compare_pairs(align(REAL, FRESH.assign(diabetes="no")).tables, 5, np.random.default_rng(0))
    found = {(pair.first, pair.second): pair.association for pair in pairs}
    assert found["sex", "diabetes"].real == pytest.approx(
        stats.contingency.association(pd.crosstab(REAL.sex, REAL.diabetes))
    )
    assert found["age", "diabetes"].real == pytest.approx(abs(REAL.age.corr(REAL.diabetes == "yes")))
    assert found["sex", "diabetes"].synthetic == found["age", "diabetes"].synthetic == 0


def test_every_measure_prefers_fresh_rows_to_corrupted_ones():
    rng = np.random.default_rng(0)
    real, fresh = (frame.assign(old=frame.age > 60) for frame in (REAL, FRESH))
    skewed = fresh.sample(800, weights=1 + 5 * fresh.smoker + 5 * fresh.old, replace=True, random_state=0)
    corrupted = skewed.apply(lambda column: column.sample(frac=1, random_state=rng, ignore_index=True))
    for good, bad in zip(measure(real, fresh).measures, measure(real, corrupted).measures, strict=True):
        assert good.value < bad.value if good.better == "lower" else good.value > bad.value, good.name


def test_a_table_resembles_itself():
    found = resemblance(*align(REAL, REAL).tables)
    assert (found["sdv"], found["kst"], found["jsd"], found["wasserstein"]) == (1, 1, 0, 0)


def test_rules_are_found_and_their_breaches_counted():
    broken = FRESH.assign(packs=FRESH.packs.fillna(3), bmi=FRESH.bmi.mask(FRESH.index < 200, 99.0))
    rules = {rule.kind: rule for rule in reversed(measure(REAL, broken).rules)}
    assert rules["skip logic"].text == "packs is empty where smoker is False"
    assert (rules["skip logic"].holds.real, rules["skip logic"].holds.synthetic) == (1, 0)
    assert rules["formula"].holds.synthetic == pytest.approx(0.75, abs=0.03)


def test_declared_rules_are_checked_in_another_tools_table():
    synthetic = FRESH.drop(columns="patient").assign(age=FRESH.age.mask(FRESH.index < 80, 5))
    report = tabveil.evaluate(REAL, synthetic, schema={"rules": ["age >= 18"]})
    rule = report.to_dict()["fidelity"]["rules"][0]
    assert (rule["text"], rule["holds"]["real"], rule["holds"]["synthetic"]) == ("age >= 18", 1, 0.9)
    with pytest.raises(tabveil.InputError, match="Rule 1"):
        tabveil.evaluate(REAL, synthetic, schema={"rules": ["ages >= 18"]})


def test_a_rule_that_cannot_be_read_against_the_rows_is_announced_and_spares_the_others():
    real, fresh = REAL[["age", "sex"]], FRESH[["age", "sex"]]
    schema = as_schema({"rules": ["age >= 18", "if sex = 'unrecorded' then age > 30"]}).complete(real)
    with open_workers(1) as workers:
        evaluation = evaluate_rows(Rows.align(real, fresh, None, schema, None, None), 0, workers)
    assert [rule.holds.synthetic for rule in evaluation.fidelity.rules] == [1, None]
    assert evaluation.findings[-1].startswith("Rule 2 of the schema could not be checked")
    assert "unrecorded" not in evaluation.findings[-1]


def test_a_question_that_is_asked_from_an_age_on():
    real = REAL[["age", "sex"]].assign(
        pension=REAL.weight.where(REAL.age >= 65), noise=REAL.bmi.where(REAL.index % 3 > 0)
    )
    assert [skip.text for skip in find_skips(align(real, real).real.table, 5)] == [
        "pension is empty where age is under 65"
    ]


def test_a_limit_is_a_round_number_and_not_one_persons_value():
    real = pd.DataFrame({"income": (REAL.height * 77.77).where(REAL.smoker, 0), "tax": REAL.bmi.where(REAL.smoker)})
    assert find_skips(align(real, real).real.table, 5)[0].text == "tax is empty where income is under 10,000"


def test_bars_of_dates_are_equally_wide_and_single_values_are_named():
    real = pd.DataFrame({"day": pd.date_range("2001-01-01", "2014-12-31", 800).normalize(), "n": np.arange(800) % 4})
    table = align(real, real).real.table
    days, counts = (bars(table, table, index, 5) for index in range(2))
    assert [bar.label for bar in days[1:3]] == ["from 2002-01-01", "from 2004-01-01"]
    assert [bar.real for bar in days[1:-1]] == pytest.approx([1 / 7] * 6, abs=0.003)
    assert [bar.label for bar in counts] == ["0", "1", "2", "3"]


def test_gaps_that_no_longer_go_together():
    real = REAL[["height", "weight", "age"]].astype(float)
    together, apart = real.copy(), real.copy()
    together.loc[:399, ["height", "weight"]] = apart.loc[:399, "height"] = apart.loc[400:, "weight"] = np.nan
    found = {each.name: each.value for each in measure(together, apart).measures}
    assert (found["missing_rates"], found["missing_patterns"]) == (0, 1)
