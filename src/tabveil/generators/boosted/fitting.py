"""Fitting one column's step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabveil.columns import Numbers
from tabveil.generators.boosted.asking import CERTAIN, Asker, Prior
from tabveil.generators.boosted.boosting import Batch, gains, grow
from tabveil.generators.boosted.chain import Step, stack_codes
from tabveil.generators.boosted.coding import normal_scores
from tabveil.generators.boosted.forest import Forest
from tabveil.generators.boosted.formulas import Formula
from tabveil.generators.boosted.guide import Guide, learn_guide
from tabveil.generators.boosted.marginal import Bins
from tabveil.generators.boosted.orderings import find_orderings
from tabveil.generators.boosted.outcomes import Levels, Values
from tabveil.generators.boosted.questions import Examples, Questions
from tabveil.generators.boosted.training import Training
from tabveil.stored import Array, Floats, Ints, Mask

_CLASSIFIER = {"objective": "binary", "max_delta_step": 4, "min_sum_hessian_in_leaf": 0.05}
_SCREEN_EXAMPLES = 20_000
_CANDIDATES, _FORMULA_COLUMNS = 128, 32
_HELD_OUT = 0.1
_LEAST_GUIDED_BINS = 4


@dataclass(frozen=True)
class Effort:
    """How much work goes into each column."""

    bins: int = 256
    inputs: int = 16
    rounds: int = 200
    rate: float = 0.25
    leaves: int = 64
    least_gain: float = 2e-5
    examples: int = 400_000


@dataclass(frozen=True)
class ColumnFit:
    training: Training
    column: int
    earlier: Sequence[int]
    law: Formula | None
    effort: Effort
    rng: np.random.Generator

    def run(self) -> Step:
        table = self.training.table
        outcomes, found, mass = self._numbers() if isinstance(table.fields[self.column], Numbers) else self._levels()
        questions = Questions.build(mass, outcomes.leads)
        allowed = outcomes.allow(table.fields[self.column], self.training.arrays, table.rows)
        examples = questions.expand(found, allowed)
        prior = Prior.learn(questions, examples, np.zeros(len(examples)))
        unsure = examples.take(np.abs(prior.intercept[examples.nodes]) < CERTAIN)
        candidates = [index for index in self.earlier if self.training.columns[index].distinct > 1]
        candidates = self.training.nearest(self.column, candidates, _CANDIDATES)
        held_out = self._held_out()
        if not candidates or held_out[unsure.rows].all() or not held_out[unsure.rows].any():
            return Step(self.column, outcomes, questions, (), None, prior, Forest.parse(""))

        asker = Asker(questions, isinstance(outcomes, Levels))
        inputs = self._screen(candidates, asker, prior, unsure)
        features = stack_codes(self.training.codes, inputs, table.rows)
        guide = None
        if isinstance(outcomes, Values) and len(outcomes.bins) >= _LEAST_GUIDED_BINS:
            guide = self._guide(questions, found, held_out, candidates, inputs, features)
        if guide:
            asker = Asker(questions, False, guide.predict(self.training.codings, self.training.codes, features))
            prior = Prior.learn(questions, examples, asker.describe(examples.rows, examples.nodes)[1])

        check = held_out[unsure.rows]
        train = _batch(features, asker, prior, self._some(unsure.take(~check), self.effort.examples))
        params = {**_CLASSIFIER, "learning_rate": self.effort.rate, "num_leaves": self.effort.leaves}
        kinds = [self.training.columns[index].coding.feature for index in inputs] + asker.kinds
        checking = _batch(features, asker, prior, unsure.take(check))
        forest = grow(kinds, train, checking, params, self.effort.rounds, self.effort.least_gain)
        return Step(self.column, outcomes, questions, tuple(inputs), guide, prior, forest)

    def _levels(self) -> tuple[Levels, Ints, Floats]:
        codes = self.training.columns[self.column].array
        counts = np.bincount(codes)
        levels = np.argsort(-counts, kind="stable")
        kept = levels[: np.count_nonzero(counts)].astype(np.int32)
        return Levels(kept), np.argsort(levels)[codes], counts[kept].astype(np.float64)

    def _numbers(self) -> tuple[Values, Ints, Floats]:
        table, own = self.training.table, self.training.columns[self.column]
        field, nothing = table.fields[self.column], np.empty(0)
        assert isinstance(field, Numbers)
        assert own.marginal is not None
        if own.marginal.is_empty:
            always_missing = Values(True, (), (), own.marginal, Bins(nothing, nothing), nothing, own.span)
            return always_missing, np.zeros(table.rows, int), np.ones(1)
        laws, numbers = (self.law,) if self.law else (), list(self.training.numbers(self.earlier))
        among = [*self.training.nearest(self.column, numbers, _FORMULA_COLUMNS), *(laws[0].inputs if laws else ())]
        formulas = self.training.search(self.column, among, self.rng).find_all(laws)
        bounding = self.training.numbers(self.training.nearest(self.column, numbers, _CANDIDATES))
        orderings = find_orderings(own.array, bounding, self.rng)
        frequent = own.marginal.atoms if formulas else nothing
        has_missing = bool(np.isnan(own.array).any())
        values = Values(has_missing, formulas, orderings, own.marginal, Bins(nothing, nothing), frequent, own.span)
        return values.settle(field, own.array, self.training.arrays, table.units, table.min_count, self.effort.bins)

    def _held_out(self) -> Mask:
        """Choose the units that stop the boosting. With very few, such as a handful of hosts, choose rows."""
        units = self.training.table.row_units()
        if units.max() < 200:
            units = np.arange(len(units))
        return np.asarray(self.rng.permutation(units.max() + 1)[units] < _HELD_OUT * (units.max() + 1))

    def _some(self, examples: Examples, most: int) -> Examples:
        if len(examples) <= most:
            return examples
        return examples.take(self.rng.random(len(examples)) < most / len(examples))

    def _screen(self, candidates: list[int], asker: Asker, prior: Prior, examples: Examples) -> list[int]:
        """Keep the earlier columns that gain most in a short, coarse fit."""
        if len(candidates) <= self.effort.inputs:
            return candidates
        features = stack_codes(self.training.codes, candidates, self.training.table.rows)
        kinds = [self.training.columns[index].coding.feature for index in candidates] + asker.kinds
        batch = _batch(features, asker, prior, self._some(examples, _SCREEN_EXAMPLES))
        gain = gains(kinds, batch, {**_CLASSIFIER, "learning_rate": 0.5, "num_leaves": 24}, rounds=8)
        return [
            candidates[place] for place in np.argsort(-gain[: len(candidates)], kind="stable")[: self.effort.inputs]
        ]

    def _guide(
        self, questions: Questions, found: Ints, held_out: Mask, terms: list[int], inputs: list[int], features: Array
    ) -> Guide | None:
        middles = normal_scores((questions.quantiles[:-1] + questions.quantiles[1:]) / 2)
        scores = np.where(found >= questions.leads, middles[found], np.nan)
        kinds = [self.training.columns[index].coding.feature for index in inputs]
        return learn_guide(scores, held_out, terms, self.training.codings, self.training.codes, features, kinds)


def _batch(features: Array, asker: Asker, prior: Prior, examples: Examples) -> Batch:
    extra, lean = asker.describe(examples.rows, examples.nodes)
    return Batch(np.hstack([features[examples.rows], extra]), examples.answers, prior.score(examples.nodes, lean))
