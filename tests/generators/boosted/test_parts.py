import lightgbm
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tabveil.columns import Numbers
from tabveil.generators.boosted.forest import Forest
from tabveil.generators.boosted.marginal import Bins, Marginal
from tabveil.generators.boosted.questions import Questions, answer_systematically

seeds = st.integers(0, 2**32 - 1)


def test_the_forest_predicts_what_lightgbm_does():
    rng = np.random.default_rng(0)
    features = rng.integers(0, [255, 40, 3, 200], (4000, 4)).astype(np.uint8)
    labels = np.sin(features[:, 0] / 20) + rng.normal(size=40)[features[:, 1]] * features[:, 2]
    data = lightgbm.Dataset(features.astype(float), labels, categorical_feature=[1])
    booster = lightgbm.train({"num_leaves": 64, "verbose": -1, "min_data_per_group": 5, "num_threads": 1}, data, 20)
    predicted = Forest.parse(booster.model_to_string()).predict(features)
    np.testing.assert_allclose(predicted, booster.predict(features, num_threads=1), atol=1e-5)


@given(st.lists(st.floats(0.01, 1000), min_size=2, max_size=40), st.integers(0, 1))
def test_the_answers_on_a_path_lead_to_its_outcome(mass, leads):
    questions = Questions.build(np.array(mass), leads)
    examples = questions.expand(np.arange(len(mass)), None)
    for outcome in range(len(mass)):
        node = 0
        for answer in examples.answers[examples.rows == outcome]:
            node = questions.children[node, int(answer)]
        assert ~node == outcome


def test_systematic_answers_keep_each_chance_and_the_total():
    rng, chances = np.random.default_rng(0), np.linspace(0, 1, 21)
    answers = np.array([answer_systematically(np.zeros(21, int), chances, rng) for _ in range(3000)])
    np.testing.assert_allclose(answers.mean(axis=0), chances, atol=0.03)
    assert set(answers.sum(axis=1)) <= {10, 11}


@given(seeds, st.integers(10, 3000))
def test_a_marginal_stores_no_rare_value(seed, rows):
    values = np.random.default_rng(seed).lognormal(size=rows)
    marginal = Marginal.learn(values, None, min_count=5)
    assert not np.isin(np.append(marginal.atoms, marginal.knots), values).any()
    assert values.min() < marginal.knots[0] < marginal.knots[-1] < values.max()


@given(seeds, st.integers(0, 2))
def test_a_draw_stays_in_its_bin(seed, decimals):
    rng, field = np.random.default_rng(seed), Numbers("x", "x", decimals)
    marginal = Marginal.learn(field.round(rng.lognormal(2, 2, 800)), None, min_count=5)
    bins = Bins.cut(marginal, field, 64)
    drawn = marginal.draw(field, bins.low, bins.high, rng)
    assert (bins.find(drawn) == np.arange(len(bins))).all()
    assert (field.round(drawn) == drawn).all()
