"""The default generator: a chain of boosted trees, each of which answers yes/no questions about one column."""

from functools import partial
from typing import Literal

from tabveil.columns import Table
from tabveil.generators.base import Generator
from tabveil.generators.boosted.boosting import load_lightgbm
from tabveil.generators.boosted.chain import Chain, Step
from tabveil.generators.boosted.fitting import ColumnFit, Effort
from tabveil.generators.boosted.order import Plan, plan
from tabveil.generators.boosted.training import Training
from tabveil.seeds import stream
from tabveil.workers import Workers


class Boosted(Generator):
    name = "boosted"
    summary = "a chain of gradient-boosted trees, one for each column"
    fitted = Chain

    draws: Literal["systematic", "independent"] = "systematic"
    """Systematic draws take the sampling noise out of totals. Statistical inference needs that noise."""

    def fit(self, table: Table, seed: int, workers: Workers) -> Chain:
        load_lightgbm()
        training = Training.prepare(table.take(stream(seed, "shuffle").permutation(table.rows)), workers)
        planned = plan(training, seed, workers)
        # The last columns cost most, so starting with them leaves small pieces to even out the end.
        places = range(len(planned.order))[::-1]
        steps = workers.map("Fitting", partial(_fit_step, training, planned, Effort(), seed), places)
        return Chain(tuple(training.codings), tuple(reversed(steps)), self.draws == "systematic")


def _fit_step(training: Training, planned: Plan, effort: Effort, seed: int, place: int) -> Step:
    column, earlier = planned.order[place], planned.order[:place]
    return ColumnFit(training, column, earlier, planned.laws.get(column), effort, stream(seed, "column", column)).run()
