import pytest
import torch

from tabveil.generators.neural.losses import Matching, Statistics, correlation_loss, distribution_loss

X = torch.tensor([[1, 2], [2, 1], [3, 5], [6, 4]], dtype=torch.float64)
Y = torch.tensor([[1, 4], [3, 3], [4, 1], [4, 2]], dtype=torch.float64)


def close(value):
    return pytest.approx(value, abs=1e-5)


def test_the_correlation_loss_has_its_known_value():
    x, y = Statistics(X), Statistics(Y)
    assert float(x.correlations[0, 1]) == close(0.443701)
    assert float(y.correlations[0, 1]) == close(-0.684643)
    assert float(correlation_loss(x, y)) == close(1.273161)


@pytest.mark.parametrize(
    ("form", "expected"),
    [("ratio", [0.013889, 0.158021, 0.955924, 0.961222]), ("stable", [0.013889, 0.158022, 0.317009, 0.320109])],
)
def test_the_distribution_loss_has_its_known_values(form, expected):
    assert [float(distribution_loss(Statistics(X), Statistics(Y), h, form)) for h in (1, 2, 3, 4)] == close(expected)


def test_only_the_ratio_explodes_at_a_mean_of_zero():
    x = torch.tensor([[-1.0], [0.0], [1.0]], dtype=torch.float64)
    assert float(Matching(0, 1, 1, "ratio")(x, x + 0.1)) == pytest.approx(1e8)
    assert float(Matching(0, 1, 1, "stable")(x, x + 0.1)) == close(0.01)


def test_the_weights_multiply_the_two_losses():
    assert float(Matching(0.5, 2, 4, "stable")(X, Y)) == close(0.5 * 1.273161 + 2 * 0.320109)


def test_a_constant_real_column_counts_only_by_its_mean_and_variance():
    x = torch.cat([X, torch.zeros(4, 1)], 1)
    y = torch.cat([Y, torch.tensor([[0.0], [0], [0], [1]])], 1)
    assert float(Matching(1, 0, 4, "stable")(x, y)) == close(1.273161)
    assert float(Matching(0, 1, 4, "stable")(x, y)) == close((2 * 0.320109 + 0.25**2 + 0.25**2 / 2) / 3)


def test_a_constant_generated_column_has_finite_gradients():
    y = torch.zeros(4, 2, dtype=torch.float64, requires_grad=True)
    Matching(1, 1, 4, "stable")(X, y).backward()
    assert y.grad.isfinite().all()


def test_one_row_has_no_loss_and_one_column_no_correlation():
    assert Matching(1, 1, 4, "stable")(X[:1], Y[:1]) == 0
    assert Matching(1, 0, 4, "stable")(X[:, :1], Y[:, :1]) == 0
