"""Running every method of a comparison on the same rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from tabveil.columns import Schema, as_schema
from tabveil.errors import InputError
from tabveil.evaluation import Plan
from tabveil.search.bench import Bench
from tabveil.search.design import Design, Fit, Table
from tabveil.search.optimising import Optimiser
from tabveil.search.ranking import Ranking
from tabveil.search.runner import Runner
from tabveil.search.spaces import Candidate
from tabveil.search.splitting import Opened, without
from tabveil.search.stages import tune_generators, tune_learners
from tabveil.search.standings import Result, Run
from tabveil.seeds import stream
from tabveil.stored import Mask


@dataclass(frozen=True)
class Contest:
    """The methods on one table."""

    table: Table
    opened: Opened
    declared: Schema
    is_control: Mask
    fits: Sequence[Fit]
    design: Design
    most: int
    device: str

    @classmethod
    def of(cls, table: Table, fits: Sequence[Fit], design: Design, most: int, device: str) -> Self:
        """Read the table, and refuse now what would spoil all its trials."""
        try:
            opened = Opened.of(table.data, table.entry.target, table.entry.unit)
            if kept := [name for name in table.entry.drop if name in (opened.target, opened.unit)]:
                raise InputError(f"Column {kept[0]!r} is the target or the unit, so it cannot be dropped.")
            whole = as_schema(table.schema)
            kinds = {name: kind for name, kind in whole.columns.items() if name not in table.entry.drop}
            declared, is_control = replace(whole, columns=kinds), opened.controls(design.seed)
            contest = cls(table, opened, declared, is_control, fits, design, most, device)
            _ = contest._first
        except InputError as error:
            raise InputError(f"In the table {table.name!r}: {error}") from None
        return contest

    @cached_property
    def _first(self) -> tuple[Bench, Bench | None]:
        return self._benches(self.design.seed)

    @property
    def pieces(self) -> int:
        """What one run tells of in all: each method's fit, and its trials."""
        return sum(1 + fit.trials for fit in self.fits)

    def _benches(self, seed: int) -> tuple[Bench, Bench | None]:
        """Give the bench of the test rows and, if any method is tuned, that of the validation rows."""
        entry, opened, is_tuned = self.table.entry, self.opened, any(fit.trials for fit in self.fits)
        parts = opened.divide(self.is_control, 1 + is_tuned, self.most, seed)
        training, *held_out = (without(part, entry.drop) for part in parts)

        def bench(part: int, thorough: bool, seed: int) -> Bench:
            plan = Plan.of(training, entry.known, entry.sensitive, thorough)
            return Bench.of(
                training, held_out[part], self.declared, opened.target, opened.unit, plan, seed, self.device
            )

        # The search has a seed of its own, so that the settings are judged and not one lucky fit.
        own = int(stream(seed, "tuning").integers(2**31))
        return bench(0, self.design.thorough, seed), bench(1, False, own) if is_tuned else None

    def run(self, seed: int, runner: Runner, tell: Callable[[int], None]) -> Run:
        test, validation = self._first if seed == self.design.seed else self._benches(seed)
        learning = Optimiser(self.design.learner_trials, Ranking(), seed, self.design.at_once)
        test = replace(test, learners=tune_learners(test, learning, runner, lambda *_: None))
        validation = validation and replace(validation, learners=test.learners, ranks_budget=True)
        started = []
        for fit in self.fits:
            candidate = self._tuned(fit, validation, runner, tell) if fit.trials and validation else fit.space.untuned()
            started.append((fit, candidate, runner.submit(test.job(candidate, list(fit.noises.values())))))
        results = {}
        for fit, candidate, future in started:
            finished = future.result()
            assert finished is not None
            tell(1)
            for name, outcome in zip(fit.noises, finished.outcomes, strict=True):
                results[name] = Result(candidate, outcome, finished.cpu_seconds)
        return Run(self.table.name, seed, len(test.real), len(test.held_out), results)

    def _tuned(self, fit: Fit, validation: Bench, runner: Runner, tell: Callable[[int], None]) -> Candidate:
        optimiser, told = Optimiser(fit.trials, fit.ranking, validation.seed, self.design.at_once), 0

        def progress(stage: str, done: int, total: int) -> None:
            nonlocal told
            tell(done - told)
            told = done

        trials = tune_generators(validation, [fit.space], optimiser, runner, progress)
        tell(fit.trials - told)  # A search may end early.
        return trials[optimiser.best(trials)].point
