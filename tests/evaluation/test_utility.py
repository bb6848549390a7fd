import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from tables import patients

import tabveil
from tabveil.evaluation import Plan, Rows, measure_utility
from tabveil.evaluation.utility.scores import classification_scores, regression_scores
from tabveil.files import open_source
from tabveil.workers import open_workers

REAL, FRESH, HOLDOUT = (patients(400, seed)[["sex", "age", "bmi", "weight", "diabetes"]] for seed in range(3))


def measure(synthetic, target="diabetes", real=REAL, holdout=HOLDOUT, **plan):
    rows = Rows.align(real, synthetic, holdout, tabveil.infer_schema(real, target=target), target, None)
    with open_workers(1) as workers:
        return measure_utility(rows, Plan.of(open_source(real), **plan), 0, workers)


def test_the_published_scores():
    truth = np.array([0] * 8 + [1] * 2)
    found = classification_scores(truth, np.eye(2)[[0, 0, 0, 0, 0, 0, 1, 1, 1, 0]])
    assert [found[name] for name in ("balanced_accuracy", "precision", "recall", "f1", "g_mean")] == pytest.approx(
        [0.625, 0.752381, 0.7, 0.72, 0.612372], abs=1e-6
    )
    assert classification_scores(truth, np.eye(2)[[0] * 10])["balanced_accuracy"] == 0.5


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth, chances = rng.integers(0, 4, 200), rng.dirichlet(np.ones(4), 200)
    found = classification_scores(truth, chances)
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, chances, multi_class="ovr"))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(truth, chances.argmax(axis=1), average="macro"))
    pair = chances[:, :2].T
    expected = (metrics.r2_score(*pair), metrics.mean_absolute_error(*pair), metrics.mean_squared_error(*pair))
    assert tuple(regression_scores(*pair).values()) == pytest.approx(expected)


@pytest.mark.parametrize(("target", "score"), [("diabetes", "auc"), ("weight", "r2")])
def test_all_learners_lose_what_shuffling_the_target_destroys(target, score):
    found = [
        each for each in measure(FRESH.assign(**REAL[[target]]), target, thorough=True).scores if each.name == score
    ]
    assert len(found) == 6
    for each in found:
        assert each.real > 0.75
        assert each.synthetic < each.augmented
        assert each.gap < -0.1


def test_a_lost_class_is_still_tested():
    found = measure(FRESH.assign(diabetes="no"))
    assert found.measures[0].value == 0.5
    assert {each.label: (each.recall.synthetic, each.false_alarms.synthetic) for each in found.classes} == {
        "no": (1, 1),
        "yes": (0, 0),
    }
    assert found.measures[1].value == 0


def test_a_linear_coefficient_and_its_interval():
    real, fresh = REAL[["bmi", "weight"]], FRESH[["bmi", "weight"]]
    (found,) = measure(fresh, "weight", real, None).regression.coefficients
    expected = stats.linregress(*stats.zscore(real.to_numpy()).T)
    assert (found.real.value, found.real.high) == pytest.approx(
        (expected.slope, expected.slope + 1.96 * expected.stderr), abs=1e-5
    )
    assert found.overlap > 0.3


def test_logistic_coefficients():
    real = REAL[["age", "bmi", "diabetes"]]
    found = measure(real, real=real, holdout=None).regression
    expected = LogisticRegression(C=1e9, tol=1e-9).fit(stats.zscore(real[["age", "bmi"]].to_numpy()), real.diabetes)
    assert found.outcome == "diabetes is yes"
    assert [each.real.value for each in found.coefficients] == pytest.approx(expected.coef_[0], abs=1e-4)
    assert [each.overlap for each in found.coefficients] == [1, 1]


def test_survival_agrees_with_scipy():
    rng = np.random.default_rng(0)
    real, synthetic = (
        pd.DataFrame({"days": rng.exponential(scale, 400).round(), "status": rng.choice(["dead", "alive"], 400)})
        for scale in (100, 80)
    )
    found = measure(synthetic, None, real, None, time="days", event="status=Dead").survival
    first, second = (stats.CensoredData.right_censored(each.days, each.status == "alive") for each in (real, synthetic))
    assert [each.synthetic for each in found.surviving] == pytest.approx(stats.ecdf(second).sf.evaluate(found.times))
    assert found.p == pytest.approx(stats.logrank(first, second).pvalue)
    assert np.histogram(real.days[real.status == "dead"] - 1e-9, [-1, *found.times])[0].min() >= 5
