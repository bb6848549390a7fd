import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabveil.columns import Numbers
from tabveil.generators.boosted.boosting import Feature, Growth, classify
from tabveil.generators.boosted.critic import keep
from tabveil.generators.boosted.marginal import Bins, Marginal
from tabveil.generators.boosted.prior import logistic
from tabveil.generators.boosted.questions import Questions, answer_systematically
from tabveil.generators.boosted.splitting import pack

seeds = st.integers(0, 2**32 - 1)


GROWTH = Growth(rounds=20, depth=6, rate=0.5, evidence=6.0)
KINDS = [Feature(255), Feature(40, is_category=True), Feature(3), Feature(200)]


def classified(chances, rng, groups=2):
    features = rng.integers(0, [kind.codes for kind in KINDS], (8000, 4)).astype(np.uint8)
    rows, nodes = np.arange(8000), np.repeat(np.arange(groups), 8000 // groups)
    truth = chances(features, nodes)
    forest, scores = classify(
        features, KINDS, rows, np.bincount(nodes), rng.random(8000) < truth, np.zeros(8000), GROWTH
    )
    np.testing.assert_allclose(forest.predict(features, rows, nodes), scores, atol=1e-4)
    return forest, np.abs(logistic(scores) - truth).mean()


def test_each_question_learns_its_own_chances():
    def chances(features, nodes):
        return np.where(nodes == 0, features[:, 0] / 255, 0.1 + 0.8 * (features[:, 1] % 3 == 0))

    assert classified(chances, np.random.default_rng(0))[1] < 0.04


def test_noise_grows_hardly_a_tree():
    forest, _ = classified(lambda features, nodes: np.full(len(nodes), 0.5), np.random.default_rng(0), groups=20)
    assert len(forest) < 10


@given(seeds, st.integers(1, 5000))
def test_packed_sums_are_the_sums(seed, rows):
    rng, packed = np.random.default_rng(seed), np.empty(rows, np.int64)
    gradients, curvatures = -(rng.random(rows) ** 8), rng.random(rows)
    high, low, per_gradient, per_curvature = pack(gradients, curvatures, packed)
    total = sum(packed.tolist())
    assert abs(total) < 2**63
    found = (total >> high) * per_gradient, (total % 2**high >> low) * per_curvature, total % 2**low
    np.testing.assert_allclose(found, (gradients.sum(), curvatures.sum(), rows), rtol=1e-3)


def test_the_critic_keeps_rows_in_proportion_to_their_weights():
    rng, weights = np.random.default_rng(0), np.array([1.0, 2, 3, 4, 100])
    kept = np.array([keep(weights, np.arange(5), 3, rng) for _ in range(2000)])
    assert (np.diff(kept) > 0).all()
    np.testing.assert_allclose(np.bincount(kept.ravel()) / 2000, [0.2, 0.4, 0.6, 0.8, 1], atol=0.04)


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


@pytest.mark.parametrize("visits", [1, 20, 400])
def test_one_unit_with_many_extreme_values_never_makes_a_knot(visits):
    rng = np.random.default_rng(0)
    values = np.append(rng.uniform(50, 110, 1000), rng.uniform(240, 245, visits))
    marginal = Marginal.learn(values, np.append(np.arange(1000), [1000] * visits), min_count=5)
    assert marginal.knots.max() < (245 + 4 * 110) / 5


def test_numbers_next_to_zero_are_drawn():
    values = 10.0 ** -np.random.default_rng(0).uniform(0, 323, 2000)
    ends = np.full(5000, -np.inf), np.full(5000, 1e-305)
    drawn = Marginal.learn(values, None, 5).draw(Numbers("p", "p", None), *ends, np.random.default_rng(0))
    assert ((drawn >= 0) & (drawn <= 1e-305)).all()
