"""What the classifier is told about a question besides the row: its features, and its starting score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tabveil.generators.boosted.boosting import Feature
from tabveil.generators.boosted.coding import LAST_CODE, normal_scores
from tabveil.generators.boosted.guide import log_odds, squash
from tabveil.generators.boosted.questions import Examples, Questions
from tabveil.stored import Array, Floats, Ints

CERTAIN = 40.0
"""The log-odds of a question that always has the same answer."""
_LEAN_LIMIT = 8.0


def logistic(scores: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-scores.clip(-CERTAIN, CERTAIN))))


@dataclass(frozen=True)
class Asker:
    """Describes questions about some rows."""

    questions: Questions
    is_category: bool
    expected: tuple[Floats, Floats] | None = None
    """The guide's centre and spread for each row."""

    @cached_property
    def _by_node(self) -> Array:
        """Each node's number, the rank of its threshold and the logarithm of its width."""
        tree = self.questions
        width = tree.quantiles[tree.stop] - tree.quantiles[tree.start]
        threshold = (tree.cut - 1) * min(1, LAST_CODE / len(tree))
        columns = (np.arange(len(tree)).clip(max=LAST_CODE), threshold, (-4 * np.log2(width + 1e-9)).clip(0, 63))
        return np.column_stack(columns).astype(np.uint8)

    @cached_property
    def _cuts(self) -> Floats:
        return normal_scores(self.questions.quantiles)

    @property
    def kinds(self) -> list[Feature]:
        number, threshold, width = (int(most) + 1 for most in self._by_node.max(axis=0))
        guided = [Feature(128)] * 2 if self.expected else []
        return [Feature(number, self.is_category and number > 2), Feature(threshold), Feature(width), *guided]

    def describe(self, rows: Ints, nodes: Ints) -> tuple[Array, Floats]:
        """Give the questions' features, and how far the guide leans towards yes."""
        if self.expected is None:
            return self._by_node[nodes], np.zeros(len(rows))
        tree = self.questions
        centre, spread = (each[rows] for each in self.expected)
        cut = tree.cut[nodes]
        lean = log_odds(self._cuts, centre, spread, tree.start[nodes], cut, tree.stop[nodes])
        lean = np.where(nodes < tree.leads, 0, lean.clip(-_LEAN_LIMIT, _LEAN_LIMIT))
        gap = np.where(nodes < tree.leads, centre, self._cuts[cut] - centre)
        return np.column_stack([self._by_node[nodes], squash(gap, 0.03, 5), squash(lean, 0.5, _LEAN_LIMIT)]), lean


@dataclass(frozen=True)
class Prior:
    """The score before any tree: for each node, a logistic regression on the guide's lean."""

    intercept: Floats
    slope: Floats

    @classmethod
    def learn(cls, questions: Questions, examples: Examples, lean: Floats) -> Self:
        """Without a guide this is each node's overall log-odds, so that no trees give the right marginal."""

        def total(weights: Array | None) -> Floats:
            return np.bincount(examples.nodes, weights, minlength=len(questions)).astype(np.float64)

        asked, yes = total(None), total(examples.answers)
        below = questions.quantiles
        share = (below[questions.stop] - below[questions.cut] + 1e-12) / (
            below[questions.stop] - below[questions.start] + 2e-12
        )
        is_lead = np.arange(len(questions)) < questions.leads
        share[is_lead] = 0.5
        plain = np.log((yes + share) / (asked - yes + 1 - share))
        intercept, slope = plain.copy(), np.zeros(len(questions))
        if lean.any():
            slope += 0.5
            intercept -= slope * total(lean) / np.maximum(asked, 1)
            for _ in range(5):  # Newton's method, with a weak pull towards the plain odds and the guide's own slope.
                chance = logistic(intercept[examples.nodes] + slope[examples.nodes] * lean)
                error, weight = examples.answers - chance, chance * (1 - chance)
                g0, g1 = total(error) - 0.1 * (intercept - plain), total(error * lean) - 5 * (slope - 0.8)
                h00, h01, h11 = total(weight) + 0.1, total(weight * lean), total(weight * lean**2) + 5
                determinant = h00 * h11 - h01**2
                step = np.array([h11 * g0 - h01 * g1, h00 * g1 - h01 * g0]) / determinant
                step /= np.maximum(1, np.abs(step * [[0.5], [2]]).max(axis=0))
                intercept, slope = intercept + step[0], slope + step[1]
        intercept[is_lead & (yes == 0)] = -CERTAIN
        return cls(intercept, slope)

    def score(self, nodes: Ints, lean: Floats) -> Floats:
        return self.intercept[nodes] + self.slope[nodes] * lean
