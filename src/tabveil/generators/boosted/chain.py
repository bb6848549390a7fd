"""The fitted generator: one step for each column, and sampling through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pydantic

from tabveil.columns import Field
from tabveil.generators.boosted.asking import Asker, Prior, logistic
from tabveil.generators.boosted.coding import Coding
from tabveil.generators.boosted.forest import Forest
from tabveil.generators.boosted.guide import Guide
from tabveil.generators.boosted.outcomes import Levels, Values
from tabveil.generators.boosted.questions import OPEN, Questions, answer_systematically
from tabveil.stored import Array, Ints


def stack_codes(codes: Sequence[Array], inputs: Sequence[int], rows: int) -> Array:
    """Give some columns' byte codes, shaped (rows, inputs)."""
    return np.array([codes[index] for index in inputs], np.uint8).reshape(len(inputs), rows).T.copy()


@dataclass(frozen=True)
class Step:
    """The distribution of one column, given those before it."""

    column: int
    outcomes: Annotated[Levels | Values, pydantic.Field(discriminator="kind")]
    questions: Questions
    inputs: tuple[int, ...]
    guide: Guide | None
    prior: Prior
    forest: Forest


@dataclass(frozen=True)
class Chain:
    codings: tuple[Coding, ...]
    steps: tuple[Step, ...]
    systematic: bool

    def sample(self, fields: Sequence[Field], rows: int, rng: np.random.Generator) -> list[Array]:
        arrays: list[Array] = [np.empty(0)] * len(fields)
        codes = list(arrays)
        for step in self.steps:
            arrays[step.column] = self._draw(step, fields[step.column], arrays, codes, rows, rng)
            codes[step.column] = self.codings[step.column].apply(arrays[step.column])
        return arrays

    def _draw(
        self, step: Step, field: Field, arrays: list[Array], codes: list[Array], count: int, rng: np.random.Generator
    ) -> Array:
        """Move all rows down the tree of questions together."""
        allowed = step.outcomes.allow(field, arrays, count)
        outcomes = np.zeros(count, np.int32)
        if not len(step.questions):
            return step.outcomes.draw(field, outcomes, allowed, rng)
        features = stack_codes(codes, step.inputs, count)
        expected = step.guide.predict(self.codings, codes, features) if step.guide else None
        asker = Asker(step.questions, isinstance(step.outcomes, Levels), expected)
        forest = step.forest.bind(features, len(asker.kinds))
        rows: Ints = np.arange(count)
        nodes: Ints = np.zeros(count, np.int32)
        while len(rows):
            answers = step.questions.settled(allowed, rows, nodes)
            is_open = np.flatnonzero(answers == OPEN)
            extra, lean = asker.describe(rows[is_open], nodes[is_open])
            chances = logistic(step.prior.score(nodes[is_open], lean) + forest.predict(rows[is_open], extra))
            if self.systematic:
                answers[is_open] = answer_systematically(nodes[is_open], chances, rng)
            else:
                answers[is_open] = rng.random(len(chances)) < chances
            nodes = step.questions.children[nodes, answers]
            outcomes[rows] = ~nodes
            rows, nodes = rows[nodes >= 0], nodes[nodes >= 0]
        return step.outcomes.draw(field, outcomes, allowed, rng)
